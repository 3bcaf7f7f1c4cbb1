"""Times both sides of each workload, and prints a table."""

import json
import math
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from workloads import Array, Workload

BENCHES = Path(__file__).resolve().parent
EBMC = BENCHES.parent / "target" / "release" / "ebmc"

TWO_THREAD_TARGET = 1.7
RUNS_FOR_EACH_PEER_RUN = 3
# How many standard errors above the peer's mean energy count as worse.
NOISE = 3.0


def seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def run_ebmc(arguments: list[str], cores: list[int]) -> str:
    """Runs on one thread for each core given. The child inherits this thread's cores."""
    own = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        command = [str(EBMC), *arguments, "--threads", str(len(cores)), "--json"]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    finally:
        os.sched_setaffinity(0, own)


def mean_and_error(energies: Array) -> tuple[float, float]:
    return float(energies.mean()), float(energies.std(ddof=1) / np.sqrt(len(energies)))


def compare_one(work: Workload, cores: list[int], simd: str | None, repeats: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        spec = [str(BENCHES / "specs" / f"{work.name}.ebm"), "--set", f"file={work.save(Path(folder))}"]
        spec += ["--simd", simd] if simd else []
        level = json.loads(run_ebmc(["explain", *spec], cores[:1]))["simd"]
        run_ebmc(["simulate", *spec, "--out", folder], cores[:1])
        ours, our_error = mean_and_error(work.energies(np.load(Path(folder) / "run" / "states.npy")))
        call = work.prepare_peer()
        theirs, their_error = mean_and_error(work.energies(call()))
        # Taking turns exposes all three to the same spells of a busy machine.
        peer = one = two = math.inf
        for _ in range(repeats):
            peer = min(peer, seconds(call))
            for _ in range(RUNS_FOR_EACH_PEER_RUN):
                one = min(one, seconds(lambda: run_ebmc(["simulate", *spec], cores[:1])))
                two = min(two, seconds(lambda: run_ebmc(["simulate", *spec], cores[:2])))

    target = work.target if level == "avx512" else work.target / 2
    misses = [
        *(["speed"] if peer / one < target else []),
        *(["threads"] if len(cores) > 1 and one / two < TWO_THREAD_TARGET else []),
        *(["energy"] if ours - theirs > NOISE * np.hypot(our_error, their_error) else []),
    ]
    cells = [
        work.title,
        work.peer,
        f"{peer:.2f} s",
        f"{one:.3f} s ({level})",
        f"{peer / one:.1f}x",
        f"{target:g}x",
        f"{one / two:.2f}x" if len(cores) > 1 else "one core",
        f"{ours:.1f} ± {our_error:.1f}",
        f"{theirs:.1f} ± {their_error:.1f}",
        ", ".join(misses) or "none",
    ]
    print("| " + " | ".join(cells) + " |", flush=True)
    return not misses


def compare(workloads: list[Workload], cores: list[int], simd: str | None, repeats: int) -> bool:
    """Whether every target was met."""
    titles = ["work", "peer", "its time", "ebmc", "ratio", "target", "two threads", "energy", "peer's energy", "missed"]
    print("| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|", flush=True)
    results = [compare_one(work, cores, simd, repeats) for work in workloads]
    return all(results)
