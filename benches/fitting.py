"""Times `learn fit` beside R's ergm, and counts how often its 95% intervals hold planted weights."""

import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from comparison import BENCHES, run_ebmc

DATA_SETS = 200
# Of 200 true 95% intervals, a count outside this range comes once in 700 tries.
EXPECTED = range(180, 199)
PLANTED = (0.1, 0.3, -0.15)
# Each has its spec, its method, the spins along one side, and the rows.
PLANTINGS = {
    "listed states": ("chain", "newton", 10, 60),
    "exact draws": ("chain", "monte_carlo", 60, 10),
    "Markov chains": ("grid", "monte_carlo", 16, 4),
}
GRID_SWEEPS = 300
# Each has its files' prefix, and ergm's terms.
NETWORKS = {
    "triangles": ("florentine", "edges + triangle"),
    "school": ("mesa", 'edges + nodematch("grade") + nodematch("race") + gwesp(0.25, fixed = TRUE)'),
}
ERGM = """suppressMessages(library(ergm))
ties <- network(as.matrix(read.csv("{prefix}-ties.csv", header = FALSE)), directed = FALSE)
nodes <- read.csv("{prefix}-nodes.csv")
for (name in names(nodes)) ties %v% name <- nodes[[name]]
seconds <- system.time(fit <- suppressMessages(ergm(ties ~ {terms}, control = control.ergm(seed = {seed}))))
cat(seconds[["elapsed"]], coef(fit))"""


def fit(spec: str, files: dict[str, Path], cores: list[int], seed: int) -> Any:
    flags = [f"--set={name}={file.resolve()}" for name, file in files.items()]
    arguments = ["train", str(BENCHES / "specs" / "fitting" / f"{spec}.ebm"), f"--seed={seed}", *flags]
    return json.loads(run_ebmc(arguments, cores))["steps"][0]


def draw_chains(spins: int, rows: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Exact draws from chain.ebm, by a transfer matrix."""
    values = np.array([-1, 1])
    first, second, third = np.meshgrid(values, values, values, indexing="ij")
    factors = np.exp(third * (PLANTED[0] + second * (PLANTED[1] + first * PLANTED[2])))
    # Item k sums over the spins after k + 1, given that spin and the one before it.
    messages = [np.ones((2, 2))]
    for _ in range(spins - 2):
        messages.insert(0, np.einsum("abc,bc->ab", factors, messages[0]))
    start = messages[0] * np.exp(PLANTED[0] * (first + second) + PLANTED[1] * first * second)[:, :, 0]
    states = list(np.divmod(rng.choice(4, rows, p=start.ravel() / start.sum()), 2))
    for message in messages[1:]:
        odds = (factors * message)[states[-2], states[-1]]
        states.append((rng.random(rows) * odds.sum(axis=1) < odds[:, 1]).astype(int))
    return np.asarray(values[np.transpose(states)])


def draw_grids(side: int, rows: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Draws from grid.ebm, by Gibbs sweeps over four sublattices. It is far from ordered, and mixes in a few."""
    spins = rng.choice([-1, 1], (rows, side, side))
    for _ in range(GRID_SWEEPS):
        for row, column in np.ndindex(2, 2):
            field = np.full(spins.shape, PLANTED[0])
            for down, right in (1, 1), (1, -1), (-1, 1), (-1, -1):
                below, beside = np.roll(spins, down, 1), np.roll(spins, right, 2)
                field += PLANTED[1] * (below + beside) / 2 + PLANTED[2] * below * beside * np.roll(below, right, 2)
            drawn = np.where(rng.logistic(size=spins.shape) < 2 * field, 1, -1)
            spins[:, row::2, column::2] = drawn[:, row::2, column::2]
    return spins.reshape(rows, -1)


def check_coverage(cores: list[int]) -> bool:
    """Whether each weight was covered as often as it should be."""
    is_met = True
    for name, (spec, method, side, rows) in PLANTINGS.items():
        draw = draw_chains if spec == "chain" else draw_grids
        covered = np.zeros(len(PLANTED), int)
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "rows.npy"
            for seed in range(DATA_SETS):
                np.save(file, draw(side, rows, np.random.default_rng(seed)))
                step = fit(spec, {"file": file}, cores, seed)
                is_met &= step["method"] == method and step["converged"]
                found = step["weights"]["w"]
                covered += np.abs(np.subtract(found["value"], PLANTED)) <= 1.96 * np.array(found["stderr"])
        print(f"{name}: {covered} of {DATA_SETS} intervals cover", flush=True)
        is_met &= all(count in EXPECTED for count in covered)
    return is_met


def compare_networks(folder: Path, cores: list[int], repeats: int) -> bool:
    """Whether every estimate is within half a standard error of the mean of ergm's."""
    rscript = shutil.which("Rscript")
    if not rscript:
        print("`networks` needs Rscript on the PATH, with the package ergm.")
        return False
    is_met = True
    for spec, (prefix, terms) in NETWORKS.items():
        files = {"ties_file": folder / f"{prefix}-ties.csv"}
        if spec == "school":
            files["nodes_file"] = folder / f"{prefix}-nodes.csv"
        theirs = []
        for seed in range(repeats):
            script = ERGM.format(prefix=prefix, terms=terms, seed=seed)
            printed = subprocess.run([rscript, "-e", script], cwd=folder, check=True, capture_output=True).stdout
            theirs.append(np.array(printed.split(), float))
        peer_seconds, estimates = min(run[0] for run in theirs), np.mean(theirs, axis=0)[1:]
        for seed in range(repeats):
            start = time.perf_counter()
            step = fit(spec, files, cores, seed)
            whole, found = time.perf_counter() - start, step["weights"]["w"]
            apart = np.max(np.abs(found["value"] - estimates) / found["stderr"])
            times = f"{whole:.2g} s, of which the step {step['seconds']:.2g} s; ergm {peer_seconds:.2g} s"
            print(f"{spec}: {times}. The estimates are within {apart:.2f} errors of ergm's.", flush=True)
            is_met &= bool(apart <= 0.5)
    return is_met
