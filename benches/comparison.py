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
        command = [str(EBMC), *arguments, "--threads", str(len(cores)), "--json", "--quiet"]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    finally:
        os.sched_setaffinity(0, own)


def ferrotherm_seconds(file: Path, chains: int) -> float:
    """At one temperature, in the middle of the schedule, so its energies are not compared."""
    manifest, target = BENCHES / "ferrotherm" / "Cargo.toml", BENCHES.parent / "target" / "ferrotherm"
    command = ["cargo", "run", "--release", "--quiet", "--ignore-rust-version", "--manifest-path", str(manifest)]
    command += ["--example", "multispin", "--target-dir", str(target)]
    command += ["--", str(file), str(chains), str(math.sqrt(10 / 3))]
    native = os.environ | {"RUSTFLAGS": "-C target-cpu=native"}
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE, env=native).stdout)


def final_energies(work: Workload, spec: list[str], folder: str, cores: list[int]) -> Array:
    """Of enough chains to show their spread."""
    more = ["--set", "chains=16"] if work.chains == 1 else []
    run_ebmc(["simulate", *spec, *more, "--out", folder], cores)
    return work.energies(np.load(Path(folder) / "run" / "states.npy"))


def compare_one(work: Workload, cores: list[int], simd: str | None, repeats: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        file = work.save(Path(folder))
        spec = [str(BENCHES / "specs" / f"{work.spec}.ebm"), "--set", f"file={file}"]
        spec += ["--simd", simd] if simd else []
        spec += ["--set", f"chains={work.chains}"] if work.chains else []
        level = json.loads(run_ebmc(["explain", *spec], cores[:1]))["simd"]
        ours = final_energies(work, spec, folder, cores)
        calls = {name: prepare() for name, prepare in work.peers.items()}
        energies = {name: work.energies(call()) for name, call in calls.items()}
        # Taking turns exposes all of them to the same spells of a busy machine.
        times = dict.fromkeys(calls, math.inf)
        one = two = math.inf
        for _ in range(repeats):
            times = {name: min(times[name], seconds(call)) for name, call in calls.items()}
            for _ in range(RUNS_FOR_EACH_PEER_RUN):
                one = min(one, seconds(lambda: run_ebmc(["simulate", *spec], cores[:1])))
                two = min(two, seconds(lambda: run_ebmc(["simulate", *spec], cores[:2])))
        if work.spec == "sparse" and work.chains and work.chains >= 64:
            times["ferrotherm"] = min(ferrotherm_seconds(file, work.chains) for _ in range(repeats))

    name = min(calls, key=lambda name: times[name])
    peer, theirs = times[name], energies[name]
    our_error, their_error = (float(ours.std(ddof=1) / np.sqrt(len(side))) for side in (ours, theirs))
    target = work.target if level == "avx512" else work.target / 2
    misses = [
        *(["speed"] if peer / one < target else []),
        *(["threads"] if len(cores) > 1 and work.chains != 1 and one / two < TWO_THREAD_TARGET else []),
        *(["energy"] if ours.mean() - theirs.mean() > NOISE * np.hypot(our_error, their_error) else []),
    ]
    cells = [
        work.title,
        name,
        f"{peer:.3g} s",
        f"{one:.3f} s ({level})",
        f"{peer / one:.1f}x",
        f"{target:g}x",
        f"{one / two:.2f}x" if len(cores) > 1 else "one core",
        f"{ours.mean():.1f} ± {our_error:.1f}",
        f"{theirs.mean():.1f} ± {their_error:.1f}",
        ", ".join(f"{other} {time:.3g} s, {time / one:.1f}x" for other, time in times.items() if other != name),
        ", ".join(misses) or "none",
    ]
    print("| " + " | ".join(cells) + " |", flush=True)
    return not misses


def compare(workloads: list[Workload], cores: list[int], simd: str | None, repeats: int) -> bool:
    """Whether every target was met."""
    titles = ["work", "peer", "its time", "ebmc", "ratio", "target", "two threads", "energy", "peer's energy"]
    titles += ["other peers", "missed"]
    print("| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|", flush=True)
    results = [compare_one(work, cores, simd, repeats) for work in workloads]
    return all(results)
