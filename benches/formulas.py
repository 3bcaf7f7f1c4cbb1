"""Times formulas beside the built-in terms and beside other libraries, each on one core."""

import json
import math
import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from comparison import BENCHES, EBMC, NOISE, run_ebmc, seconds
from workloads import Array

Run = Callable[[], object]


@dataclass(frozen=True)
class Row:
    work: str
    against: str
    ours: Run
    theirs: Run
    # The most that ebmc's time may be, as a multiple of the other's.
    limit: float
    remark: str = ""
    is_sound: bool = True


@dataclass(frozen=True)
class Bench:
    folder: Path
    cores: list[int]
    flags: list[str]

    def arguments(self, spec: str, **params: object) -> list[str]:
        settings = [word for name, value in params.items() for word in ("--set", f"{name}={value}")]
        return [str(BENCHES / "specs" / f"{spec}.ebm"), *settings, *self.flags]

    def simulation(self, spec: str, **params: object) -> Run:
        return lambda: run_ebmc(["simulate", *self.arguments(spec, **params)], self.cores)

    def save(self, name: str, array: Array) -> Path:
        np.save(self.folder / name, array)
        return self.folder / name


def glass(bench: Bench) -> Row:
    formula, lattice = bench.simulation("glass-formula"), bench.simulation("glass-lattice")
    return Row("256 x 256 ±1 glass as a formula, 64 x 2,000 sweeps", "`lattice`", formula, lattice, 1.2)


def potts(bench: Bench) -> Row:
    weights = bench.save("weights.npy", np.random.default_rng(0).normal(size=2 * 64 * 64))
    classes, spins = bench.simulation("potts"), bench.simulation("lattice", file=weights)
    return Row("64 x 64 three-state Potts, 64 x 4,000 sweeps", "spins with normal weights", classes, spins, 5)


def three_spins(bench: Bench) -> Row:
    import openjij

    generator, chains = np.random.default_rng(0), 256
    triples = np.array([np.sort(generator.choice(1000, 3, replace=False)) for _ in range(3000)])
    weights = generator.choice([-1.0, 1.0], len(triples))
    file = bench.save("terms.npy", np.column_stack([triples, weights]))
    terms: dict[tuple[int, ...], float] = {}
    for triple, weight in zip(map(tuple, triples.tolist()), weights.tolist(), strict=True):
        terms[triple] = terms.get(triple, 0.0) + weight

    def theirs() -> Array:
        sampler = openjij.SASampler()
        result = sampler.sample_hubo(terms, "SPIN", num_sweeps=1000, num_reads=chains, beta_min=1 / 3, beta_max=5)
        return np.asarray(result.energies)

    ours = bench.simulation("three-spin", file=file, chains=chains)
    own, other = json.loads(str(ours()))["steps"][0]["energy"], theirs()
    other_error = float(other.std(ddof=1) / np.sqrt(chains))
    remark = f"energy {own['mean']:.1f} ± {own['stderr']:.1f} against {other.mean():.1f} ± {other_error:.1f}"
    is_sound = own["mean"] - other.mean() <= NOISE * math.hypot(own["stderr"], other_error)
    return Row("3,000 three-spin terms, 256 x 1,000 sweeps", "OpenJij", ours, theirs, 1 / 20, remark, is_sound)


def one_hot_tour(bench: Bench) -> Row:
    import pyqubo

    n, generator = 60, np.random.default_rng(0)
    places = generator.uniform(0, 700, (n, 2))
    distances = np.linalg.norm(places[:, None] - places, axis=-1).round()
    arguments = bench.arguments("one-hot-tour", file=bench.save("distances.npy", distances))

    def ours() -> bytes:
        command = [str(EBMC), "export", *arguments, "--format", "qubo", "--threads", "1"]
        return subprocess.run(command, check=True, capture_output=True).stdout

    def theirs() -> dict[tuple[str, str], float]:
        x, d, cities = pyqubo.Array.create("x", (n, n), "BINARY"), distances.tolist(), range(n)
        rows = [[x[i, t] for t in cities] for i in cities]
        steps = ((i, j, t) for i in cities for j in cities if i != j for t in cities)
        length: Any = sum(d[i][j] * rows[i][t] * rows[j][(t + 1) % n] for i, j, t in steps)
        penalty = sum((sum(rows[i]) - 1) ** 2 + (sum(row[i] for row in rows) - 1) ** 2 for i in cities)
        return dict((length + 1000 * penalty).compile().to_qubo()[0])

    def unit(name: str) -> int:
        city, time = name[2:-1].split("][")
        return int(city) * n + int(time)

    own = {(int(i), int(j)): float(value) for i, j, value in map(bytes.split, ours().splitlines()[2:])}
    other = {tuple(sorted(map(unit, pair))): value for pair, value in theirs().items()}
    remark = f"{len(own):,} entries, {'all equal' if own == other else 'which differ'}"
    return Row("building the QUBO of a 60-city tour", "PyQUBO", ours, theirs, 1 / 20, remark, own == other)


def partition(bench: Bench) -> Row:
    command = [str(EBMC), "simulate", *bench.arguments("partition", n=100_000), "--threads", "1"]
    # The child's peak would otherwise include the memory of this process, from which it is forked.
    peak = subprocess.run(["time", "-f", "%M", *command], check=True, capture_output=True).stderr.split()[-1]
    megabytes = int(peak) * 1024 / 1e6
    large, small = bench.simulation("partition", n=100_000), bench.simulation("partition", n=10_000)
    title = "partitioning 100,000 numbers, 64 x 200 sweeps"
    return Row(title, "10,000 numbers", large, small, 12, f"{megabytes:.0f} MB", megabytes < 200)


def compare_formulas(cores: list[int], simd: str | None, repeats: int) -> bool:
    """Whether every target was met."""
    os.sched_setaffinity(0, cores[:1])
    print("| work | ebmc | against | its time | ratio | limit | remark | met |\n" + "|---" * 8 + "|", flush=True)
    are_met = []
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), cores[:1], ["--simd", simd] if simd else [])
        for row in (make(bench) for make in (glass, potts, three_spins, one_hot_tour, partition)):
            turns = [(seconds(row.ours), seconds(row.theirs)) for _ in range(repeats)]
            ours, theirs = (min(times) for times in zip(*turns, strict=True))
            are_met.append(row.is_sound and ours / theirs <= row.limit)
            ratios = [f"{ratio:.3g}" if ratio >= 0.5 else f"1/{1 / ratio:.0f}" for ratio in (ours / theirs, row.limit)]
            cells = [row.work, f"{ours:.3g} s", row.against, f"{theirs:.3g} s", *ratios, row.remark]
            print("| " + " | ".join([*cells, "yes" if are_met[-1] else "no"]) + " |", flush=True)
    return all(are_met)
