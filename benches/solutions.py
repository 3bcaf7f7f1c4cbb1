"""Times annealing to the best known cuts of Gset graphs."""

import json
import math
from pathlib import Path
from typing import Any

from comparison import BENCHES, run_ebmc, seconds

# Each graph's best known cut, and the seconds allowed.
GRAPHS = {"G1": (11624, 2), "G27": (3341, 2), "G43": (6660, 2), "G22": (13359, 30)}
# The sweeps follow from the time allowed, and not from the graph.
SWEEPS_FOR_EACH_SECOND = 1500
SEEDS, FEWEST_SOLVED, WHOLE_RUNS = 10, 9, 3


def anneal(file: Path, cut: int, sweeps: int, seed: int, cores: list[int]) -> tuple[Any, float]:
    """The step's summary, and the time of the whole process."""
    settings = [f"--set=file={file}", f"--set=cut={cut}", f"--set=sweeps={sweeps}", f"--seed={seed}"]
    printed: list[str] = []
    time = seconds(lambda: printed.append(run_ebmc(["simulate", str(BENCHES / "specs" / "cut.ebm"), *settings], cores)))
    return json.loads(printed[0])["steps"][0], time


def time_graph(file: Path, cut: int, allowed: int, cores: list[int]) -> bool:
    sweeps = SWEEPS_FOR_EACH_SECOND * allowed
    runs = [anneal(file, cut, sweeps, seed, cores) for seed in range(SEEDS)]
    solved = sum(step["best_cut"] >= cut and time <= allowed for step, time in runs)

    # With a target that cannot be met, every chain runs its whole schedule.
    whole = [anneal(file, 2 * cut, sweeps, SEEDS + seed, cores) for seed in range(WHOLE_RUNS)]
    chains = sum(step["chains"] for step, _ in whole)
    share = sum(step["energy"]["chains_at_best"] for step, _ in whole if step["best_cut"] >= cut) / chains
    needed = math.log(0.01) / math.log1p(-share) if 0 < share < 1 else math.nan
    # A thread takes 64 chains at once, so fewer than that for each cost no less.
    to_solution = max(needed, 64 * len(cores)) * sum(time for _, time in whole) / chains

    slowest = max(time for _, time in runs)
    print(
        f"| {file.stem} | {cut} | {solved} of {SEEDS} | {slowest:.2f} s | {share:.1%} | {to_solution:.2f} s |",
        flush=True,
    )
    return bool(solved >= FEWEST_SOLVED)


def time_solutions(gset: Path, cores: list[int]) -> bool:
    """Whether every target was met."""
    titles = ["graph", "cut", "seeds in time", "slowest", "chains that reach it", "time to solution at 99%"]
    print("\n| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|")
    results = [time_graph(gset / f"{name}.txt", cut, allowed, cores) for name, (cut, allowed) in GRAPHS.items()]
    return all(results)
