"""Runs `minimize` beside dwave-samplers and CP-SAT, each for the same time on the same cores.

The peers' times leave out building their models.
"""

import json
import math
import multiprocessing
import os
import statistics
import time
from functools import partial
from pathlib import Path
from typing import Any

from comparison import BENCHES, run_ebmc, seconds
from problems import Model, Problem, all_problems, merged, value

SEEDS, FEWEST_SOLVED = 10, 9
# One core spends its time on a few long runs, and the other on many short ones.
READS = (2, 20)
# The tabu sampler holds a dense matrix.
MAX_TABU_BITS = 10_000
# CP-SAT runs more kinds of search when it has more workers.
PORTFOLIO_WORKERS = 8


def minimize(problem: Problem, limit: float, seed: int, cores: list[int], flags: list[str], **more: float) -> Any:
    """The step's summary, with the time of the whole process as `process`."""
    params = problem.model.params | {"time": limit} | more
    spec = BENCHES / "specs" / "minimize" / f"{problem.model.spec}.ebm"
    arguments = ["simulate", str(spec), f"--seed={seed}", *flags, *(f"--set={k}={v}" for k, v in params.items())]
    start = time.perf_counter()
    return json.loads(run_ebmc(arguments, cores))["steps"][0] | {"process": time.perf_counter() - start}


def reliability(problem: Problem, cores: list[int], flags: list[str]) -> tuple[str, bool]:
    """How many seeds reach the target in time, and whether they are enough."""
    if problem.known is None:
        runs = [minimize(problem, 1, seed, cores, flags) for seed in range(SEEDS)]
        return "", not any(run["feasible"] for run in runs)
    spec = str(BENCHES / "specs" / "potts.ebm")
    is_wide = json.loads(run_ebmc(["explain", spec, *flags], cores))["simd"] == "avx512"
    target, limit = problem.known + problem.slack, problem.seconds * (1 if is_wide or problem.seconds < 1 else 2)
    runs = [minimize(problem, limit, seed, cores, flags, target=target) for seed in range(SEEDS)]
    times = [run["process"] for run in runs if run["feasible"] and run["energy"]["best"] <= target]
    spread = f"; median {statistics.median(times):.2f} s, slowest {max(times):.2f} s" if times else ""
    return f"{len(times)} of {SEEDS} reach {math.floor(target)}{spread}", len(times) >= FEWEST_SOLVED


def anneal(bqm: Any, limit: float, reads: int) -> Any:
    from dwave.samplers import SimulatedAnnealingSampler

    sample = partial(SimulatedAnnealingSampler().sample, bqm, seed=reads)
    overhead, sweeps = seconds(lambda: sample(num_sweeps=2)), 16
    while (elapsed := seconds(partial(sample, num_sweeps=sweeps)) - overhead) < limit / 20:
        sweeps *= 2
    return sample(num_reads=reads, num_sweeps=max(2, int(sweeps * limit / elapsed / reads)))


def tabu(bqm: Any, limit: float, reads: int) -> Any:
    from dwave.samplers import TabuSampler

    return TabuSampler().sample(bqm, num_reads=reads, timeout=int(1000 * limit / reads), seed=reads)


def dwave(model: Model, limit: float, cores: list[int]) -> float:
    """The lowest energy of a feasible state from either sampler. Each has the whole time."""
    import dimod

    energy = model.energy()
    terms = merged(energy + model.penalty())
    if max(map(len, terms)) > 2:
        strength = 2 * max(abs(weight) for units, weight in terms.items() if len(units) > 2)
        bqm = dimod.make_quadratic(terms, strength, "BINARY")
    else:
        bqm = dimod.BQM.from_qubo({(units[0], units[-1]): weight for units, weight in terms.items() if units})
    samplers = [anneal, tabu] if len(bqm.variables) <= MAX_TABU_BITS else [anneal]
    with multiprocessing.get_context("fork").Pool(len(cores)) as pool:
        results = [result for sampler in samplers for result in pool.map(partial(sampler, bqm, limit), READS, 1)]
    states = [dict(state) for result in results for state in result.samples(5)]
    return min((value(energy, state) for state in states if model.is_feasible(state)), default=math.inf)


def cp_sat(model: Model, limit: float, workers: int) -> tuple[float, float]:
    """The lowest energy, and the seconds to prove it, or inf."""
    from ortools.sat.python import cp_model

    program, solver = cp_model.CpModel(), cp_model.CpSolver()
    program.minimize(model.for_cp_sat(program))
    solver.parameters.max_time_in_seconds, solver.parameters.num_workers = limit, workers
    status = solver.solve(program)
    best = solver.objective_value if status in (cp_model.OPTIMAL, cp_model.FEASIBLE) else math.inf
    return best, solver.wall_time if status in (cp_model.OPTIMAL, cp_model.INFEASIBLE) else math.inf


def best_of_cp_sat(model: Model, limit: float, cores: list[int]) -> str:
    """Each number of workers has the whole time, on the same cores."""
    best, proved_in = min(cp_sat(model, limit, workers) for workers in (len(cores), PORTFOLIO_WORKERS))
    return shown(best) + (f", proved in {proved_in:.2g} s" if math.isfinite(proved_in) else "")


def shown(energy: float | None) -> str:
    return "none" if energy is None or math.isinf(energy) else str(round(energy))


def compare_optimisers(folder: Path, cores: list[int], simd: str | None, with_peers: bool) -> bool:
    """Whether every target was met."""
    os.sched_setaffinity(0, cores)
    flags, are_met = ["--simd", simd] if simd else [], []
    titles = ["problem", "best known", "ebmc's seeds", *["ebmc", "dwave-samplers", "CP-SAT"] * with_peers]
    print("\n| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|", flush=True)
    for problem in all_problems(folder):
        seeds, is_met = reliability(problem, cores, flags)
        cells = [problem.name, shown(problem.known), seeds + ("" if is_met else " (missed)")]
        if with_peers:
            own = minimize(problem, problem.seconds, SEEDS, cores, flags)
            cells.append(shown(own["energy"]["best"]) + (f", proved in {own['process']:.2g} s" * own["proved"]))
            cells += [
                shown(dwave(problem.model, problem.seconds, cores)),
                best_of_cp_sat(problem.model, problem.seconds, cores),
            ]
        print("| " + " | ".join(cells) + " |", flush=True)
        are_met.append(is_met)
    return all(are_met)
