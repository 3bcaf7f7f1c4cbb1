"""Fits a Potts model to the protein family PF00014, beside adabmDCA, and scores the contacts that it predicts."""

import csv
import json
import os
import tempfile
import time
from pathlib import Path
from typing import Any

from comparison import BENCHES, run_ebmc

PEARSON_TARGET, SECONDS_TARGET, PEER_TARGET = 0.94, 30, 10
PSEUDOLIKELIHOOD_SECONDS, CONTACT_TARGETS, CONTACT_ANGSTROMS = 10, {53: 0.96, 106: 0.82}, 8
SITE_UPDATES = 53 * 256 * 2000


def timed_steps(command: str, spec: str, file: Path, cores: list[int], flags: list[str]) -> tuple[float, Any]:
    """The seconds of the whole process, and its steps."""
    arguments = [command, str(BENCHES / "specs" / f"{spec}.ebm"), "--set", f"file={file}"]
    start = time.perf_counter()
    steps = json.loads(run_ebmc(arguments + flags, cores))["steps"]
    return time.perf_counter() - start, steps


def peer_progress(file: Path, cores: list[int], limit: float) -> tuple[float, float]:
    """The seconds that adabmDCA ran, and its Pearson correlation by then. It is stopped after `limit` seconds."""
    own = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    import torch
    from adabmDCA.api.exceptions import OperationCancelledError
    from adabmDCA.api.training import train_model

    torch.set_num_threads(len(cores))
    # adabmDCA compiles its sampler with this function, which PyTorch no longer exports.
    torch.jit.script = torch.jit._script.script
    correlations, start = [0.0], time.perf_counter()
    try:
        train_model(
            file,
            target_pearson=PEARSON_TARGET,
            device="cpu",
            progress=lambda progress: correlations.append(progress.metrics["Pearson"]),
            is_cancelled=lambda: time.perf_counter() - start > limit,
        )
    except OperationCancelledError:
        print("adabmDCA was stopped before it reached the target.")
    os.sched_setaffinity(0, own)
    return time.perf_counter() - start, max(correlations)


def contact_shares(pairs: Path, distances: Path) -> dict[int, float]:
    """The share of contacts among each number of the strongest pairs."""
    with distances.open() as table:
        angstroms = {(row["i"], row["j"]): float(row["angstroms"]) for row in csv.DictReader(table)}
    with pairs.open() as table:
        are_contacts = [angstroms[row["i"], row["j"]] < CONTACT_ANGSTROMS for row in csv.DictReader(table)]
    return {count: sum(are_contacts[:count]) / count for count in CONTACT_TARGETS}


def compare_families(folder: Path, cores: list[int], repeats: int) -> bool:
    """Whether every target was met."""
    file, sampling = folder / "PF00014.fasta.gz", ["simulate", str(BENCHES / "specs" / "classes.ebm")]
    sweeps = min(json.loads(run_ebmc(sampling, cores[:1]))["steps"][0]["seconds"] for _ in range(repeats))
    print(f"Gibbs sweeps of 53 sites x 21 classes: {SITE_UPDATES / sweeps / 1e6:.1f} million updates a second.")
    with tempfile.TemporaryDirectory() as out:
        fitting, _ = timed_steps("train", "contacts", file, cores[:1], ["--out", out])
        shares = contact_shares(Path(out) / "couplings" / "pairs.csv", folder / "PF00014-distances.csv")
    contacts = ", ".join(f"{share:.0%} of the top {count}" for count, share in shares.items())
    print(f"pseudolikelihood: {fitting:.1f} s; contacts are {contacts}.")
    ours, (_, moments, *_) = timed_steps("simulate", "family", file, cores[:2], [])
    print(f"family.ebm: {ours:.1f} s, for a Pearson correlation of {moments['pearson']:.3f} from fresh chains.")
    theirs, pearson = peer_progress(file, cores[:2], 1.5 * PEER_TARGET * ours)
    print(f"adabmDCA: {pearson:.3f} after {theirs:.0f} s, which is {theirs / ours:.1f}x; the target is {PEER_TARGET}x.")
    is_fitted = fitting <= PSEUDOLIKELIHOOD_SECONDS and all(shares[top] >= CONTACT_TARGETS[top] for top in shares)
    return is_fitted and moments["pearson"] >= PEARSON_TARGET and ours <= min(SECONDS_TARGET, theirs / PEER_TARGET)
