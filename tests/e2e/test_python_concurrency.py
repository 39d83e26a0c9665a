"""The Python package under threads, fork and spawn."""

import functools
import multiprocessing
import pickle
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from support import EXAMPLES, TIMEOUT_SECONDS

import lifc

pytestmark = pytest.mark.filterwarnings("ignore::lifc.LifcWarning")
OPTIONS = {"dt": 1e-4, "reset": "zero", "steps": 12}


def work(model, x, bits, target="loihi2", device=None):
    """Returns all that a compile, a run and a check give."""
    program = lifc.compile(model, target, calibrate=x, weight_bits=bits, **OPTIONS)
    result = program.verify(x, device=device)
    raster = program.run(x, decode="none").tolist()
    return pickle.dumps(program), raster, result.agreement, device and result.device["mismatches"]


def echo(program, x):
    return program, program.run(x, decode="none"), program.verify(x)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_programs_results_and_errors_cross_processes(method, tiny, compiled):
    program, x = lifc.load(compiled), np.load(tiny.input)
    expected = program.run(x, decode="none")
    assert expected.any()
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        back, output, result = pool.submit(echo, program, x).result()
        error = pool.submit(echo, program, x * np.nan).exception()
    np.testing.assert_array_equal(output, expected)
    assert back.__getstate__() == program.__getstate__()
    assert result.passed and "agreement" in str(result)
    assert isinstance(error, lifc.Error) and "NaN" in error.message and error.help


def test_threads_compile_run_and_verify_at_once(tiny, require_device):
    require_device("qemu")
    job = functools.partial(work, tiny.model, np.load(tiny.input))
    cases = [(bits, "loihi2", None) for bits in range(3, 9)] * 3
    cases[::6] = [(bits, "spinnaker2", "qemu") for bits in (4, 6, 8)]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda case: job(*case), cases))
    alone = {case: job(*case) for case in set(cases)}
    assert together == [alone[case] for case in cases]
    assert len({program for program, *_ in together}) == len(alone)


def test_threads_share_a_program_and_keep_their_own_errors(tiny, compiled):
    program, x = lifc.load(compiled), np.load(tiny.input)
    expected = lifc.load(compiled).run(x, decode="none")

    def use(k):
        with pytest.raises(lifc.Error, match=f"'node{k}'"):
            program.run(x, record=f"node{k}")
        stepper = program.stepper()
        stepped = [stepper.step(x[k % 5]) for _ in range(program.steps)]
        np.testing.assert_array_equal(stepped, expected[k % 5])
        np.testing.assert_array_equal(program.run(x, decode="none"), expected)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(use, range(200)))


@pytest.mark.parametrize("command", ["compile", "run", "verify"])
def test_a_long_call_does_not_hold_up_another_thread(command, compiled_example, tiny):
    """Counts whole short calls inside a long one, which a busy machine does not change."""
    program, x = lifc.load(compiled_example("tutorial")), np.load(tiny.input)
    images = np.random.RandomState(0).randint(0, 256, (20000, 784), np.uint8)
    options = {"input_scale": "1/255", "threads": 1}
    long_call = {
        "compile": lambda: lifc.compile(
            EXAMPLES / "tutorial.nir", "loihi2", calibrate=images[:256], **OPTIONS, **options
        ),
        "run": lambda: program.run(images, **options),
        "verify": lambda: program.verify(images[:2000], **options),
    }[command]
    small = lifc.compile(tiny.model, "loihi2", calibrate=x, **OPTIONS)

    def timed():
        begin = time.monotonic()
        long_call()
        return begin, time.monotonic()

    ends = []
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(timed)
        while not future.done():
            small.run(x, threads=1)
            ends.append(time.monotonic())
    begin, end = future.result()
    quarter = (end - begin) / 4
    assert sum(begin + quarter < moment < end - quarter for moment in ends) >= 3


def test_a_fork_amid_compiling_threads_can_compile(tiny):
    """The child must not inherit a lock that another thread held."""
    job = functools.partial(work, tiny.model, np.load(tiny.input), 8)
    finished = threading.Event()

    def keep_busy():
        while not finished.is_set():
            job()

    job()
    with ThreadPoolExecutor(3) as pool:
        busy = [pool.submit(keep_busy) for _ in range(3)]
        try:
            for _ in range(10):
                child = multiprocessing.get_context("fork").Process(target=job)
                child.start()
                child.join(TIMEOUT_SECONDS / 30)
                child.kill()
                assert child.exitcode == 0
        finally:
            finished.set()
    for future in busy:
        future.result()
