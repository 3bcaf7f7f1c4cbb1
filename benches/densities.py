"""Fits RBMs and a DBM to public binary data with `learn fit`, and scores them on the test rows."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from comparison import BENCHES, run_ebmc

# Each has its spec, its files, its first hidden layer, and the log-likelihood and the minutes to meet.
FITS = {
    "mushrooms": ("density", "density/mushrooms.{}.csv.gz", 200, -12.0, 2),
    "nips": ("density", "density/nips.{}.csv.gz", 200, -270.5, 2),
    "dna": ("density", "density/dna.{}.csv.gz", 200, -86.5, 2),
    "plants": ("density", "density/plants.{}.csv.gz", 200, -12.5, 2),
    "accidents": ("density", "density/accidents.{}.csv.gz", 200, -27.2, 2),
    "silhouettes": ("density", "density/caltech.{}.csv.gz", 500, -114.7, 10),
    "mnist": ("density", "binarized-mnist/{}.amat.gz", 500, -85.0, 15),
    "mnist-dbm": ("deep", "binarized-mnist/{}.amat.gz", 500, -84.6, 45),
}
# For each number of hidden units: the log-likelihood and the minutes to meet, and the seeds.
GENOMES = {16: (-420.0, 2, 10), 100: (-400.0, 5, 1)}
TRAINING_GENOMES = 4000
# The small cluster lies further than this from the mean, along the first principal component.
CLUSTER_EDGE = 4
CLUSTER_SHARES = (0.22, 0.33)


def run(spec: str, settings: dict[str, object], flags: list[str], cores: list[int]) -> Any:
    flags = flags + [f"--set={name}={value}" for name, value in settings.items()]
    file = BENCHES / "specs" / "fitting" / f"{spec}.ebm"
    return json.loads(run_ebmc(["simulate", str(file), *flags], cores))["steps"]


def is_met(name: str, steps: Any, target: float, minutes: int) -> bool:
    """The lower of the two estimates counts, and they must agree within 1%."""
    fit, score = steps[:2]
    low, high = sorted([score["mean"], score["conservative"]])
    print(
        f"{name}: {score['mean']:.2f} by {score['method']} and {score['conservative']:.2f} in reverse, after "
        f"{fit['seconds']:.0f} s and {len(fit['curve'])} rounds; the target is {target} in {minutes} min.",
        flush=True,
    )
    return bool(low >= target and high - low <= 0.01 * abs(high) and fit["seconds"] <= 60 * minutes)


def check_densities(folder: Path, cores: list[int], names: list[str]) -> bool:
    """Whether every target was met."""
    all_met = True
    for name in names:
        spec, files, features, target, minutes = FITS[name]
        settings: dict[str, object] = {
            part: folder.resolve() / files.format(part) for part in ("train", "valid", "test")
        }
        all_met &= is_met(name, run(spec, settings | {"features": features}, [], cores), target, minutes)
    return all_met


def exact_share(weights: Path, mean: Any, axis: Any) -> float:
    """The probability of the hidden states whose mean row is in the small cluster."""
    from safetensors.numpy import load_file

    tensors = load_file(weights)
    count = tensors["vh"].shape[1]
    hidden = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(np.float32)
    fields = hidden @ tensors["vh"].T + tensors["v.bias"]
    log_weights = np.logaddexp(0, fields).sum(axis=1, dtype=np.float64) + hidden @ tensors["h.bias"]
    probabilities = np.exp(log_weights - log_weights.max())
    is_small = ((1 + np.tanh(fields / 2)) / 2 - mean) @ axis > CLUSTER_EDGE
    return float(probabilities[is_small].sum() / probabilities.sum())


def check_genomes(folder: Path, cores: list[int]) -> bool:
    """Whether every target was met, the small cluster's share in nine seeds of ten."""
    file = folder.resolve() / "genomes.csv.gz"
    rows = np.loadtxt(file, delimiter=",", dtype=np.float32, max_rows=TRAINING_GENOMES)
    mean = rows.mean(axis=0)
    axis = np.linalg.eigh(np.cov(rows.T))[1][:, -1].astype(np.float32)
    axis *= np.sign((((rows - mean) @ axis) ** 3).sum())
    all_met = True
    for features, (target, minutes, seeds) in GENOMES.items():
        misses = 0
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as out:
                steps = run("genomes", {"file": file, "features": features}, [f"--seed={seed}", "--out", out], cores)
                all_met &= is_met(f"genomes, {features} hidden, seed {seed}", steps, target, minutes)
                drawn = np.load(Path(out) / "draw" / "states.npy")[:, : len(mean)]
                shares = {"drawn": float(((drawn - mean) @ axis > CLUSTER_EDGE).mean())}
                if steps[1]["method"] == "exact":
                    shares["exact"] = exact_share(Path(out) / "weights.safetensors", mean, axis)
            print("  the small cluster:", ", ".join(f"{share:.1%} {how}" for how, share in shares.items()), flush=True)
            misses += not all(CLUSTER_SHARES[0] <= share <= CLUSTER_SHARES[1] for share in shares.values())
        all_met &= misses <= seeds // 10
    return all_met
