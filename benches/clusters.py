"""Times `swendsen_wang` at the critical point of a 256 x 256 lattice, beside `gibbs` and peapods, on one core."""

import json
from typing import Any

import numpy as np

from comparison import BENCHES, run_ebmc, seconds

SIDE, CRITICAL, SWEEPS = 256, 2.269185314213022, 2000
SAMPLES_TARGET, SWEEP_TARGET = 10, 2


def step(name: str, cores: list[int]) -> Any:
    spec = str(BENCHES / "specs" / "critical.ebm")
    return json.loads(run_ebmc(["simulate", spec, "--only", name], cores[:1]))["steps"][0]


def peapods_seconds(interval: int | None) -> float:
    from peapods import Ising

    model = Ising((SIDE, SIDE), temperatures=np.array([CRITICAL]))
    model.sample(100, cluster_update_interval=1, sequential=True)
    return seconds(lambda: model.sample(SWEEPS, cluster_update_interval=interval, warmup_ratio=0.995, sequential=True))


def compare_clusters(cores: list[int], repeats: int) -> bool:
    """Whether both targets were met."""
    rates = []
    for name in "clusters", "gibbs":
        run = step(name, cores)
        samples = run["magnetization"]["abs_ess"]
        print(f"{name}: {samples:.0f} effective samples of |m| in {run['seconds']:.1f} s")
        rates.append(samples / run["seconds"])
    ours = min(step("single", cores)["seconds"] for _ in range(repeats))
    # peapods makes a local sweep before each cluster update, whose time is taken off.
    both, local = (min(peapods_seconds(interval) for _ in range(repeats)) for interval in (1, None))
    print(f"That is {rates[0] / rates[1]:.0f}x the samples a second; the target is {SAMPLES_TARGET}x.")
    print(f"{SWEEPS} cluster sweeps: ebmc {ours:.2f} s, peapods {both - local:.2f} s ({both:.2f} s with local ones).")
    print(f"That is {(both - local) / ours:.1f}x; the target is {SWEEP_TARGET}x.")
    return bool(rates[0] / rates[1] >= SAMPLES_TARGET and (both - local) / ours >= SWEEP_TARGET)
