"""Times each kind of model beside a loop in C that was written for it, or beside the nearest work in ebmc."""

import json
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from comparison import BENCHES, run_ebmc, seconds

# The most that the mean energies of the two sides may differ by, relatively.
ENERGY_TOLERANCE = 0.005
SAME_ENERGY = ("magnet", "potts", "gas", "xy", "blume-capel")
PCD_SECONDS = 3.0


@dataclass(frozen=True)
class Work:
    updates: float
    # Returns the mean energy of a unit, if both sides should agree on it.
    run: Callable[[], float | None]


@dataclass(frozen=True)
class Row:
    title: str
    ours: Work
    against: str
    theirs: Work
    # The least ratio of their speeds, with AVX-512.
    target: float


@dataclass(frozen=True)
class Bench:
    loops: Path
    cores: list[int]
    flags: list[str]

    def ebmc(self, command: str, spec: str, *flags: str) -> str:
        return run_ebmc([command, str(BENCHES / "specs" / "loops" / f"{spec}.ebm"), *flags, *self.flags], self.cores)

    def step(self, spec: str, name: str, units: int, chains: int, sweeps: int, replicas: int = 1) -> Work:
        def run() -> float | None:
            flags = ["--only", name, "--set", f"chains={chains}", "--set", f"sweeps={sweeps}"]
            step = json.loads(self.ebmc("simulate", spec, *flags))["steps"][0]
            return float(step["energy"]["mean"]) / units if spec in SAME_ENERGY else None

        return Work(units * chains * replicas * sweeps, run)

    def loop(self, model: str, units: int, sweeps: int) -> Work:
        command = [str(self.loops), model, str(sweeps)]
        return Work(units * sweeps, lambda: float(subprocess.run(command, check=True, capture_output=True).stdout))

    def beside_loop(self, title: str, model: str, units: int, chains: int, sweeps: list[int], target: float) -> Row:
        """`sweeps` are ebmc's, and the loop's."""
        ours = self.step(model, "gibbs" if model == "blume-capel" else "metropolis", units, chains, sweeps[0])
        return Row(title, ours, "C", self.loop(model, units, sweeps[1]), target)

    def tempering(self, chains: int) -> Row:
        rules = ("tempering", "metropolis")
        ours, plain = (self.step("glass", name, 12**3, chains, 128_000 // chains, 32) for name in rules)
        return Row(f"tempering on a 12³ ±1 glass, 32 replicas x {chains} chains", ours, "`metropolis`", plain, 0.5)

    def rows(self) -> list[Row]:
        count, pairs = (self.step(spec, "gibbs", 50, 64, 200_000) for spec in ("count", "pairs"))
        ais, gibbs = (self.step("ais", name, 256, 64, 50_000) for name in ("likelihood", "gibbs"))
        return [
            self.beside_loop("2048 x 2048 ferromagnet, one chain", "magnet", 2048**2, 1, [2000, 100], 25),
            self.beside_loop("64 x 64 Potts model of 10 classes, 64 chains", "potts", 64**2, 64, [4000, 40_000], 8),
            self.beside_loop("64 x 64 half-filled lattice gas, 64 chains", "gas", 64**2, 64, [4000, 40_000], 3),
            self.beside_loop("the same, one chain", "gas", 64**2, 1, [20_000, 40_000], 0.5),
            self.beside_loop("cubic memory, 400 x 1,000, 64 chains", "memory", 400, 64, [1000, 40_000], 1),
            self.beside_loop("32 x 32 XY model, 64 chains", "xy", 32**2, 64, [2000, 50_000], 2),
            self.beside_loop("16 x 16 Blume-Capel model, 64 chains", "blume-capel", 16**2, 64, [30_000, 1_000_000], 2),
            self.tempering(16),
            self.tempering(2),
            Row("50 fully connected bits and `V[sum(x)]`, 64 chains", count, "the pairs alone", pairs, 0.5),
            Row("AIS on a 16 x 16 lattice, 64 chains", ais, "`gibbs`", gibbs, 0.25),
        ]


def compare_row(row: Row, share: float, repeats: int) -> bool:
    """Whether the row reaches this share of its target, and both sides agree on the energy."""
    energies: list[float | None] = []

    def speed(work: Work) -> float:
        return work.updates / seconds(lambda: energies.append(work.run())) / 1e6

    turns = [(speed(row.ours), speed(row.theirs)) for _ in range(repeats)]
    ours, theirs = (max(speeds) for speeds in zip(*turns, strict=True))
    own, other = energies[:2]
    misses = ["speed"] if ours / theirs < share * row.target else []
    if own is not None and other is not None and abs(own / other - 1) > ENERGY_TOLERANCE:
        misses.append(f"energy {own:.4f} against {other:.4f}")
    cells = [row.title, f"{ours:,.0f}", row.against, f"{theirs:,.0f}", f"{ours / theirs:.2f}x"]
    print("| " + " | ".join([*cells, f"{share * row.target:g}x", ", ".join(misses) or "none"]) + " |", flush=True)
    return not misses


def compare_loops(cores: list[int], simd: str | None, repeats: int) -> bool:
    """Whether every target was met. Speeds are in millions of updates a second, for each whole process."""
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder) / "loops", cores[:1], ["--simd", simd] if simd else [])
        machine = "-march=haswell" if simd == "avx2" else "-march=native"
        subprocess.run(["cc", "-O3", machine, BENCHES / "loops.c", "-o", bench.loops, "-lm"], check=True)
        level = json.loads(bench.ebmc("explain", "gas"))["simd"]
        share = 1.0 if level == "avx512" else 0.5
        print(f"| work | ebmc ({level}) | against | its speed | ratio | target | missed |\n" + "|---" * 7 + "|")
        are_met = [compare_row(row, share, repeats) for row in bench.rows()]
        learning = min(seconds(lambda: bench.ebmc("train", "pcd")) for _ in range(repeats))
    print(f"\n`learn pcd` on 100 spins takes {learning:.1f} s; the target is {PCD_SECONDS / share:g} s.")
    return all(are_met) and learning <= PCD_SECONDS / share
