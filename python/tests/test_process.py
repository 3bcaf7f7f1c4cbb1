"""Threads, signals, forks and the terminal."""

import contextlib
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ebmc
from conftest import ENDLESS, RING, SPECS, command

posix = pytest.mark.skipif(os.name != "posix", reason="it needs fork, signals or a pseudo-terminal")


@contextlib.contextmanager
def interrupted():
    """Another thread sends the signal, which it can do only if the run has released the GIL."""
    timer = threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    with pytest.raises(KeyboardInterrupt) as raised:
        yield raised
    signal.signal(signal.SIGINT, previous)


def test_ctrl_c_stops_a_run_and_leaves_the_program_usable():
    program = ebmc.compile(f"{ENDLESS}\nsimulate brief = gibbs(temperature = 9, sweeps = 200)")
    with interrupted():
        program.simulate()
    assert "brief" in program.simulate(only="brief")


def test_ctrl_c_keeps_the_best_state_of_minimize():
    program = ebmc.compile(ENDLESS.replace("gibbs(sweeps = 1e10)", "minimize(seconds = 1e5)"))
    with interrupted() as raised:
        program.simulate()
    step = raised.value.results["endless"]
    assert (step.summary["stopped"], step.best.shape) == ("interrupted", (1600,))


@pytest.mark.parametrize("executor", [contextlib.nullcontext, ThreadPoolExecutor])
def test_ctrl_c_keeps_the_finished_runs_of_a_scan(executor):
    program = ebmc.compile("param n = 1" + ENDLESS.replace("sweeps = 1e10", "temperature = 9, sweeps = n"))
    with interrupted() as raised, executor() as pool:
        program.scan({"n": [200, 1e10]}, executor=pool)
    assert (len(raised.value.results.runs), raised.value.results.summary["finished"]) == (1, False)


def test_threads_share_a_program(ring):
    with ThreadPoolExecutor(4) as pool:
        states = list(pool.map(lambda _: ring.simulate()["gibbs"].states, range(8)))
    np.testing.assert_equal(states, [ring.simulate()["gibbs"].states] * 8)


def test_results_survive_a_pickle(ring):
    results = ring.simulate(report=True)
    copy = pickle.loads(pickle.dumps(results))
    assert (copy.summary, copy.text, copy.report) == (results.summary, results.text, results.report)
    np.testing.assert_equal(copy["gibbs"].arrays, results["gibbs"].arrays)


@posix
@pytest.mark.filterwarnings("ignore::ebmc.Warning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("name", ["rbm", "glass", "knapsack"])
def test_a_program_runs_after_a_fork(name):
    program, context = ebmc.open(SPECS / f"{name}.ebm"), multiprocessing.get_context("fork")

    def last_states():
        return list(program.simulate(threads=2, report=True).steps.values())[-1].states

    expected = last_states()
    child = context.Process(target=lambda: np.testing.assert_equal(last_states(), expected), daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\0",
        "(" * 100_000,
        "units x: spin[2]\nenergy = " + "-" * 100_000 + "x[0] * x[1]",
        "units x: spin[1e9]\nconnect w = full(x)",
        "units x: spin[1000]\nenergy = bias(x, values = 1)\nsimulate gibbs(samples = 1e7, sweeps = 1e8)",
        "#" * 5_000_000,
    ],
    ids=range(7),
)
def test_hostile_text_raises_an_error_or_runs(text):
    with contextlib.suppress(ebmc.Error):
        assert ebmc.compile(text).simulate().summary["model"]["units"] == 2


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda ring: ebmc.compile(b"units"), TypeError),
        (lambda ring: ebmc.compile("\ud800"), (TypeError, UnicodeError)),
        (lambda ring: ebmc.compile(RING, seed=-1), ValueError),
        (lambda ring: ebmc.compile(RING, seed=0.5), TypeError),
        (lambda ring: ebmc.compile(RING, data={1: [1]}), TypeError),
        (lambda ring: ebmc.open("none.ebm"), ebmc.Error),
        (lambda ring: ring.simulate(threads=0), ValueError),
        (lambda ring: ring.simulate(sweeps=1), TypeError),
        (lambda ring: ring.simulate(only="none"), ebmc.Error),
        (lambda ring: ring.simulate(resume=True), ebmc.Error),
        (lambda ring: ring.simulate(weights={}), ebmc.Error),
        (lambda ring: ring.simulate(weights=ebmc.Weights({}, "[")), ebmc.Error),
        (lambda ring: ring.simulate(only=[]), ValueError),
        (lambda ring: ebmc.compile(RING, data=np.eye(2)), TypeError),
        (lambda ring: ring.train(), ebmc.Error),
    ],
)
def test_a_bad_call_raises(call, error, ring):
    with pytest.raises(error):
        call(ring)


@posix
def test_a_terminal_shows_progress():
    import pty

    master, terminal = pty.openpty()
    script = f"import ebmc; ebmc.compile({ENDLESS!r}).simulate()"
    with subprocess.Popen([sys.executable, "-c", script], stderr=terminal) as child:
        os.close(terminal)
        shown = os.read(master, 200)
        child.kill()
    os.close(master)
    assert b"0% ..." in shown and b"endless" in shown


def test_the_package_has_the_command():
    assert command("--version").stdout == f"ebmc {ebmc.__version__}\n"
    assert [command(*arguments).returncode for arguments in (["new", "rbm"], ["check", "none"], ["none"])] == [0, 1, 2]


def test_importing_needs_only_numpy():
    script = "import sys, ebmc; print({'dimod', 'sklearn', 'pandas', 'scipy', 'IPython'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
