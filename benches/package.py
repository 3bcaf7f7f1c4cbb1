"""Times the Python package on one core, beside the classes that it stands in for. All conversion is counted."""

import gzip
import os
import statistics
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from comparison import seconds
from problems import Cut

SAMPLER_TARGET, RBM_TARGET, LOOP_TARGET_SECONDS = 40, 4, 0.002
READS = 256

SMALL = """
param T = 2
units x: spin[16]
connect w = full(x)
energy = -coupling(w, weights = normal(0, 0.25))
simulate gibbs(temperature = T, sweeps = 100)
"""

SCORE = """
units v: binary[size(test)]
units h: hidden binary[256]
connect vh = bipartite(v, h)
evaluate likelihood(steps = 30000) on test
"""


def timed(run: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = run()
    return time.perf_counter() - start, result


def time_loop() -> bool:
    import ebmc

    def run(seed: int) -> None:
        ebmc.compile(SMALL, seed=seed).simulate()

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ebmc.Warning)
        median = statistics.median(seconds(partial(run, seed)) for seed in range(1000))
    print(f"Compiling and running 16 units for 100 sweeps, on {len(os.sched_getaffinity(0))}: {1000 * median:.2f} ms")
    return median < LOOP_TARGET_SECONDS


def compare_samplers(gset: Path, repeats: int, target: float) -> bool:
    import dimod
    from dwave.samplers import SimulatedAnnealingSampler

    import ebmc.dimod

    bqm = dimod.BQM.from_ising({}, {(i, j): weight for i, j, weight in Cut(gset / "G22.txt").edges})
    times, energies = [], []
    for kind in ebmc.dimod.Sampler, SimulatedAnnealingSampler:
        runs = [timed(partial(kind().sample, bqm, num_reads=READS, seed=seed)) for seed in range(repeats)]
        times.append(min(elapsed for elapsed, _ in runs))
        energies.append([float(samples.first.energy) for _, samples in runs])
        mean = np.mean([samples.record.energy for _, samples in runs])
        print(f"G22, {kind.__name__}: {times[-1]:.3f} s; best energies {energies[-1]}, mean {mean:.1f}")
    print(f"That is {times[1] / times[0]:.1f}x; the target is {target:g}x.")
    return times[1] / times[0] >= target and sum(energies[0]) <= sum(energies[1])


def compare_rbms(mnist: Path, target: float) -> bool:
    """Both have their default arguments. The likelihood is that of thresholded test images, by AIS."""
    from sklearn.neural_network import BernoulliRBM

    import ebmc.sklearn

    def images(part: str) -> Any:
        pixels = np.frombuffer(
            gzip.decompress((mnist / f"{part}-images-idx3-ubyte.gz").read_bytes()), np.uint8, offset=16
        )
        return (pixels.reshape(-1, 784) >= 128).astype(np.float32)

    train, test, times, scores = images("train"), images("t10k"), [], []
    for kind in ebmc.sklearn.RBM, BernoulliRBM:
        elapsed, rbm = timed(partial(kind(random_state=0).fit, train))
        weights = {"vh": rbm.components_.T, "v.bias": rbm.intercept_visible_, "h.bias": rbm.intercept_hidden_}
        score = ebmc.compile(SCORE, data={"test": test}, weights=weights).train()["likelihood"].summary
        print(f"MNIST, {kind.__name__}: {elapsed:.1f} s; log-likelihood {score['mean']:.1f} ± {score['stderr']:.1f}")
        times.append(elapsed)
        scores.append(score["mean"])
    print(f"That is {times[1] / times[0]:.1f}x; the target is {target:g}x.")
    return bool(times[1] / times[0] >= target and scores[0] >= scores[1])


def compare_package(gset: Path | None, mnist: Path | None, cores: list[int], repeats: int) -> bool:
    """Whether every target was met."""
    import ebmc

    level = ebmc.compile(SMALL).explain().summary["simd"]
    share = 1 if level == "avx512" else 0.5
    print(f"\nThe Python package, with {level}")
    os.sched_setaffinity(0, cores[:2])
    is_met = time_loop()
    os.sched_setaffinity(0, cores[:1])
    is_met &= time_loop()
    is_met &= not gset or compare_samplers(gset, repeats, share * SAMPLER_TARGET)
    is_met &= not mnist or compare_rbms(mnist, share * RBM_TARGET)
    return is_met
