"""Times lifc beside other simulators. Exits 1 unless every goal is met."""

import math
import sys
import tempfile
import time
import warnings
from importlib.metadata import version
from pathlib import Path

import harness
from contenders import TARGETS, json_of, require_close
from deep_workloads import DEEP_WORKLOADS
from workloads import SMALL_WORKLOADS

TURN_SECONDS = 0.6
WORKLOADS = SMALL_WORKLOADS | DEEP_WORKLOADS


def take_turn(contender, setting):
    """Returns the least seconds per sample. A short run repeats, since noise moves it most."""
    best, end = math.inf, time.perf_counter() + TURN_SECONDS
    while time.perf_counter() < end:
        seconds, output = contender.settings[setting]()
        require_close(
            f"{contender.name} {setting}", output, contender.expected, contender.tolerance
        )
        best = min(best, seconds / len(output))
    return best


def measure(contenders, rounds):
    """Returns each contender's best (seconds per sample, setting), by name.

    The contenders take turns, so that a slow spell of the machine meets them all. After the first
    round, each keeps its two fastest settings.
    """
    best = {contender.name: {} for contender in contenders}
    for _ in range(rounds):
        for contender in contenders:
            times = best[contender.name]
            for setting in sorted(times, key=times.get)[:2] or contender.settings:
                times[setting] = min(take_turn(contender, setting), times.get(setting, math.inf))
    return {name: min(zip(times.values(), times, strict=True)) for name, times in best.items()}


def figure(value):
    """Formats a number to three digits."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:#.3g}"


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def report(workload, best, hertz):
    """Prints the workload's table, and returns whether lifc met every goal."""
    print_row("Simulator", workload.unit.capitalize(), "Roofline", "Measured (goal)")
    print("|---|--:|--:|---|")
    met = True
    for name, (seconds, setting) in best.items():
        verdicts = []
        for subject, other, goal in workload.goals:
            if subject != name:
                continue
            if other not in best:
                met = False
                verdicts.append(f"{other} is not installed")
                continue
            ratio = best[other][0] / seconds
            met &= ratio >= goal
            against = "1 thread" if name.startswith(other) else other.removeprefix("lifc ")
            missed = "" if ratio >= goal else ", **missed**"
            verdicts.append(f"{figure(ratio)}× {against} ({goal:,}×{missed})")
        has_roofline = name.removeprefix("lifc ") in TARGETS
        print_row(
            f"{name}, {setting}" if setting else name,
            figure(workload.per_sample / seconds),
            f"{workload.roofline_cycles / hertz / seconds:.0%}" if has_roofline else "",
            "; ".join(verdicts),
        )
    return met


def main():
    warnings.simplefilter("ignore")
    options = harness.parse_options(__doc__, list(WORKLOADS), rounds=7)
    hertz = json_of(options.lifc.with_name("bench_library"), "clock")["hertz"]
    versions = ", ".join(f"{name} {version(name)}" for name in ("torch", "snntorch", "brian2"))
    print(f"{harness.processor()} at {hertz / 1e9:.2f} GHz; {versions}; best of {options.rounds}")
    met = True
    with tempfile.TemporaryDirectory() as folder:
        for name in dict.fromkeys(options.only):
            workload = WORKLOADS[name](options.lifc.resolve(), Path(folder))
            print(f"\n**{name}**: {workload.title}\n", flush=True)
            met &= report(workload, measure(workload.contenders, options.rounds), hertz)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
