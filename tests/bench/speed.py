"""Times lifc beside other simulators, one thread each. Exits 1 if a goal is missed."""

import sys
import tempfile
from pathlib import Path

import harness
from workloads import WORKLOADS


def measure(contenders, rounds):
    """Returns each contender's best (seconds, accuracy, setting), by name.

    The contenders take turns, so that a slow spell of the machine meets them all.
    """
    runs = {contender.name: [] for contender in contenders}
    for _ in range(rounds):
        for contender in contenders:
            for setting, run in contender.settings.items():
                seconds, accuracy = run()
                if abs(accuracy - contender.accuracy) > contender.tolerance:
                    sys.exit(
                        f"{contender.name} ({setting}) has an accuracy of {accuracy:.2%}, "
                        f"not {contender.accuracy:.2%}"
                    )
                runs[contender.name].append((seconds, accuracy, setting))
    return {name: min(results) for name, results in runs.items()}


def compare(workload, rounds):
    """Prints the workload's table, and returns whether lifc met every goal."""
    print(f"\n{workload.title}, {workload.samples:,} samples\n", flush=True)
    contenders = [workload.lifc, *workload.peers]
    best = measure(contenders, rounds)
    print("| Simulator | Setting | Accuracy | Seconds | Samples/s | lifc's lead | Goal |")
    print("|---|---|--:|--:|--:|--:|--:|")
    met = True
    for contender in contenders:
        seconds, accuracy, setting = best[contender.name]
        lead = seconds / best[workload.lifc.name][0]
        goal = ""
        if contender.goal:
            met &= lead >= contender.goal
            goal = f"{contender.goal}×" + ("" if lead >= contender.goal else ", missed")
        print(
            f"| {contender.name} | {setting} | {accuracy:.2%} | {seconds:.3f} "
            f"| {workload.samples / seconds:,.0f} | {lead:.1f}× | {goal} |"
        )
    return met


def main():
    options = harness.parse_options(__doc__, list(WORKLOADS), rounds=5)
    print(f"{harness.processor()}, one thread, best of {options.rounds}")
    met = True
    with tempfile.TemporaryDirectory() as folder:
        for name in options.only:
            met &= compare(WORKLOADS[name](options.lifc, Path(folder) / name), options.rounds)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
