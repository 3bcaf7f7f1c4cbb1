import subprocess
import sys
from pathlib import Path

import pytest

import ebmc

ROOT = Path(__file__).resolve().parents[2]
SPECS = ROOT / "specs"

RING = """
param T = 2
units x: spin[16]
connect w = lattice(x)
energy = -coupling(w, weights = 1)
measure walls = sum(x[i] != x[(i + 1) % 16] for i in range(16))
simulate gibbs(temperature = T, sweeps = 400, samples = 3)
"""

# When it is cold, its chains stay in different states.
STUCK = RING.replace("lattice", "full").replace("weights = 1", "weights = normal(0, 1)")

# It would run for days.
ENDLESS = """
units x: spin[40, 40]
connect w = lattice(x)
energy = -coupling(w, weights = normal(0, 1))
simulate endless = gibbs(sweeps = 1e10)
"""


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "ebmc", *map(str, arguments)], capture_output=True, text=True)


def timeless(summary):
    if isinstance(summary, dict):
        return {key: timeless(value) for key, value in summary.items() if key not in ("seconds", "found_after")}
    return [timeless(item) for item in summary] if isinstance(summary, list) else summary


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def ring():
    return ebmc.compile(RING, seed=3)
