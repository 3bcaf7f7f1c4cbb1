import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ebmc
from conftest import RING, STUCK, command, timeless

AXES = {"seed": range(3), "T": np.array([2, 2.5])}

EXECUTORS = {
    "none": lambda: None,
    "threads": lambda: ThreadPoolExecutor(2),
    "processes": lambda: ProcessPoolExecutor(2, multiprocessing.get_context("spawn")),
}


@pytest.mark.parametrize("executor", EXECUTORS)
def test_a_scan_gives_the_tables_of_the_command(executor, ring):
    Path("ring.ebm").write_text(RING)
    printed = command("simulate", "ring.ebm", "--scan=seed=0,1,2", "--scan=T=2,2.5", "--out=run", "--json").stdout
    scan = ring.scan(AXES, executor=EXECUTORS[executor]())
    assert timeless(scan.summary) == timeless(json.loads(printed))
    for table, file in (scan.table, "run/scan.csv"), (scan.means, "run/scan-means.csv"):
        frames = pd.DataFrame(table), pd.read_csv(file, float_precision="round_trip")
        pd.testing.assert_frame_equal(*(frame.filter(regex="^(?!.*seconds)") for frame in frames), check_exact=True)
    assert [(run.params["T"], run.summary["seed"]) for run in scan.runs[2:4]] == [(2, 2), (2.5, 0)]
    np.testing.assert_array_equal(scan.runs[4]["gibbs"].states, np.load("run/scan/4/gibbs/states.npy"))


def test_exact_scans_its_temperature(ring):
    scan = ring.scan({"temperature": [1, np.inf]}, command="exact", report=True)
    assert scan.table["log_z"].tolist() == [ring.exact(1).summary["log_z"], pytest.approx(16 * np.log(2))]
    assert "<h2>scan</h2>" in scan.report and "18.04357765" in scan.report and not scan.means


def test_a_warning_names_its_point():
    with pytest.warns(ebmc.Warning, match=r"gibbs at T = 0\.1"):
        ebmc.compile(STUCK).scan({"T": [0.1]}, executor=ThreadPoolExecutor(1))


@pytest.mark.parametrize(
    ("axes", "cause"),
    [
        ({"T": [2, -1]}, "refused at T = -1"),
        ({"L": [2]}, "no such `param`"),
        ({"T": []}, "one value or more"),
        ({"seed": [0.5]}, "is no seed"),
        ({"T": range(1000), "seed": range(1000)}, "the limit is 100,000"),
    ],
)
def test_a_bad_scan_is_refused_before_it_runs(axes, cause, ring):
    with pytest.raises(ebmc.Error, match=cause):
        ring.scan(axes)


def test_the_table_keeps_large_seeds_and_text():
    program = ebmc.compile(f'param tag = "a"\nmeasure width = size(load(tag))\n{RING}', params={"tag": save("007")})
    table = program.scan({"tag": ["007", save("1e3")], "seed": [5, 2**64 - 1]}).table
    assert (table["tag"].tolist(), table["seed"].tolist()) == (["007", "007", "1e3", "1e3"], [5, 2**64 - 1] * 2)


def save(name):
    Path(name).write_text("1,2")
    return name


@pytest.mark.filterwarnings("ignore::ebmc.Warning")
def test_a_scan_of_the_disorder_averages_each_temperature_of_a_ladder():
    spec = STUCK.replace("gibbs(temperature = T,", "tempering(9, 5, 3, overlap = true,")
    scan = ebmc.compile(spec, seed=1).scan({"disorder": [4, 5]})
    alone = ebmc.compile(spec, seed=1, disorder=5).simulate()
    assert scan.runs[1].params == {"seed": 1, "disorder": 5}
    np.testing.assert_array_equal(scan.runs[1]["tempering"].overlap, alone["tempering"].overlap)
    assert scan.by_temperature["temperature"].tolist() == alone["tempering"].summary["temperatures"]
