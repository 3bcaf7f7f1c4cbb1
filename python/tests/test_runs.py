"""Runs from Python give what the command gives."""

import json
import math
import os
import pickle
from pathlib import Path

import networkx
import numpy as np
import pytest

import ebmc
from conftest import RING, SPECS, STUCK, command, timeless

RBM = """
units v: binary[size(rows)]
units h: hidden binary[3]
connect vh = bipartite(v, h)
learn pcd(epochs = 30) on rows
evaluate energy on rows
simulate draw = gibbs(sweeps = 200)
"""
ROWS = np.eye(5).repeat(4, axis=0)


@pytest.mark.filterwarnings("ignore::ebmc.Warning")
@pytest.mark.parametrize("name", ["recall", "boltzmann", "cooling", "glass", "knapsack", "potts", "rbm", "gaussian"])
def test_a_spec_gives_the_arrays_and_summary_of_the_command(name):
    spec = SPECS / f"{name}.ebm"
    printed = command("simulate", spec, "--seed=5", "--out=run", "--json").stdout
    results = ebmc.open(spec, seed=5).simulate(threads=1)
    assert timeless(results.summary) == timeless(json.loads(printed))
    arrays = {f"run/{step}/{path}.npy": array for step in results for path, array in results[step].arrays.items()}
    assert set(map(Path, arrays)) == set(Path("run").rglob("*.npy")) != set()
    # `progress` holds times.
    for path in (path for path in arrays if not path.endswith("progress.npy")):
        np.testing.assert_array_equal(arrays[path], np.load(path), strict=True)
    file = Path("run/weights.safetensors")
    stored = ebmc.Weights.load(file) if file.exists() else {}
    assert stored.keys() == results.weights.keys()
    assert all(np.array_equal(stored[name], results.weights[name]) for name in stored)


@pytest.mark.parametrize("task", ["exact", "verify", "explain"])
def test_the_other_commands_give_the_same_summary(task, ring):
    Path("ring.ebm").write_text(RING)
    printed = command(task, "ring.ebm", "--seed=3", "--json").stdout
    assert timeless(getattr(ring, task)().summary) == timeless(json.loads(printed))


def test_exact_takes_a_temperature(ring):
    log_z = math.log((2 * math.cosh(0.5)) ** 16 + (2 * math.sinh(0.5)) ** 16)
    assert ring.exact(2).summary["log_z"] == pytest.approx(log_z, rel=1e-9)
    for temperature in 0, -1, math.nan:
        with pytest.raises(ebmc.Error, match="give a number above 0"):
            ring.exact(temperature)


def test_arrays_are_attributes_that_rust_handed_over(ring):
    step = ring.simulate()["gibbs"]
    assert step.samples.shape == (64, 3, 16)
    assert step.measures["walls"].shape == step.trace.shape
    np.testing.assert_array_equal(step.trace, 2 * step.measures["walls"] - 16)
    assert not step.samples.flags.owndata and not step.samples.base.flags.owndata
    assert {"states", "measures"} <= set(dir(step))
    with pytest.raises(AttributeError, match=r"no array 'state'; it has .*states"):
        _ = step.state
    with pytest.raises(KeyError, match="the steps are gibbs"):
        ring.simulate()["metropolis"]


def test_a_mistake_raises_the_diagnostic_of_the_command():
    Path("bad.ebm").write_text("units x: spn[4]\n")
    with pytest.raises(ebmc.Error, match="did you mean `spin`") as raised:
        ebmc.open("bad.ebm")
    assert str(raised.value) == command("simulate", "bad.ebm").stderr.strip()
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_warnings_come_once_and_point_at_the_caller():
    with pytest.warns(ebmc.Warning, match="nothing uses the data set `spare`") as caught:
        program = ebmc.compile(STUCK, data={"spare": [1]}, params={"T": 0.1})
    assert [warning.filename for warning in caught] == [__file__]
    with pytest.warns(ebmc.Warning) as caught:
        results = program.simulate(only="gibbs")
    assert [str(warning.message) for warning in caught] == [f"gibbs: {w}" for w in results["gibbs"].summary["warnings"]]


def test_params_take_numbers_lists_and_paths():
    np.save("b.npy", [1.0, 2.0])
    spec = """
    param a = 1
    param list = [0]
    param file = "none"
    param periodic = true
    units x: binary[2]
    connect w = lattice(x, periodic = periodic)
    energy = a * dot(list, x) + bias(x, values = load(file)) + coupling(w, weights = 0)
    """
    params = {"a": np.float32(-0.5), "list": np.array([1e-7, 8]), "file": Path("b.npy"), "periodic": np.False_}
    assert ebmc.compile(spec, params=params).exact().summary["ground_energy"] == -2
    with pytest.raises(ebmc.Error, match="sets `b`, and the spec has no such `param`"):
        ebmc.compile(RING, params={"b": 1})
    for bad in None, math.nan, {}, 1j, [[[1]]]:
        with pytest.raises(TypeError, match="the parameter `T`"):
            ebmc.compile(RING, params={"T": bad})


@pytest.mark.filterwarnings("ignore::ebmc.Warning")
def test_weights_go_in_as_arrays_or_as_a_file():
    program = ebmc.compile(RBM, data={"rows": ROWS})
    trained = program.train(out="run")
    assert list(trained) == ["pcd", "energy"]
    trained.weights.save("copy.safetensors")
    assert Path("copy.safetensors").read_bytes() == Path("run/weights.safetensors").read_bytes()
    transposed = {name: np.asfortranarray(array, float) for name, array in trained.weights.items()}
    for weights in trained.weights, transposed, "copy.safetensors", pickle.loads(pickle.dumps(trained)).weights:
        again = program.simulate(weights=weights, only="energy")
        assert list(again) == ["energy"]
        np.testing.assert_allclose(again["energy"].values, trained["energy"].values, rtol=1e-6)
    assert not np.array_equal(program.train(weights=trained.weights).weights["vh"], trained.weights["vh"])
    for bad, cause in (np.zeros((3, 5)), r"has the shape \[3, 5\]"), (np.full((5, 3), np.nan), "not finite"):
        with pytest.raises(ebmc.Error, match=cause):
            program.simulate(weights=trained.weights | {"vh": bad})


def test_declared_weights_are_fitted_to_a_networkx_graph():
    spec = """units y: binary[pairs(size(g))]
    weight density
    weight unused[2, 3] = 1
    measure m = unused[1, 2]
    energy = -density * sum(y)
    learn fit on g
    simulate gibbs(sweeps = 50)"""
    program = ebmc.compile(spec, data={"g": networkx.cycle_graph(4)})
    weights = program.train().weights
    assert weights["density"].shape == () and weights["density"] == pytest.approx(math.log(4 / 2))
    np.testing.assert_array_equal(weights["unused"], np.ones((2, 3)))
    full = program.simulate(weights=weights | {"density": 50.0}, only="gibbs")
    assert full["gibbs"].states.all()


def test_weights_at_compile_time_need_no_training_data():
    weights = ebmc.compile(RBM, data={"rows": ROWS}).train().weights
    spec = RBM.replace("size(rows)", "5").replace("30) on rows", '30) on load("gone.csv")')
    assert "draw" in ebmc.compile(spec, data={"rows": ROWS}, weights=weights).simulate()


def test_out_writes_a_run_that_the_command_replays():
    Path("ring.ebm").write_bytes(RING.replace("\n", "\r\n").encode())
    results = ebmc.open("ring.ebm", params={"T": 3}, seed=9).simulate(out="run")
    assert results.report == Path("run/report.html").read_text()
    replay = command("simulate", "ring.ebm", "--params=run/run.toml", "--json")
    assert (timeless(json.loads(replay.stdout)), replay.stderr) == (timeless(results.summary), "")


def test_a_replay_warns_of_data_that_came_from_memory():
    Path("rbm.ebm").write_text(f"data rows = {ROWS.tolist()}\n{RBM}")
    ebmc.open("rbm.ebm", data={"rows": 1 - ROWS}).train(out="run")
    assert "`data rows` from memory" in command("train", "rbm.ebm", "--params=run/run.toml").stderr


def test_a_program_keeps_its_text_and_its_folder(folder):
    os.mkdir("specs")
    np.save("specs/b.npy", [1, -3])
    Path("specs/a.ebm").write_text('units x: binary[2]\nenergy = bias(x, values = load("b.npy"))')
    program = ebmc.open("specs/a.ebm")
    os.remove("specs/a.ebm")
    os.chdir(folder.parent)
    for each in program, pickle.loads(pickle.dumps(program)):
        assert each.exact().summary["ground_energy"] == -3


def test_the_report_is_drawn_on_request(ring):
    assert ring.simulate().report is None
    drawn = ring.simulate(report=True)
    assert "<svg" in drawn.report and "<svg" not in drawn._repr_html_() and "&lt;svg" in drawn._repr_html_()
    assert repr(drawn).startswith("Boltzmann machine: 16 units")


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_arviz_takes_the_chains(ring):
    step = ring.simulate()["gibbs"]
    posterior = step.to_arviz().posterior
    np.testing.assert_array_equal(posterior["walls"], step.measures["walls"])
    assert posterior["energy"].dims == ("chain", "draw")
    assert dict(step.to_arviz(samples=True).posterior["state"].sizes) == {"chain": 64, "draw": 3, "unit": 16}


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::ebmc.Warning")
def test_arviz_gets_a_dimension_for_clamped_rows_and_every_measure():
    spec = """units a: spin[2]
    units s: spin[4]
    connect c = bipartite(a, s)
    energy = -coupling(c, weights = 1)
    measure chain = a[1]
    measure measure_chain = 2 * a[1]
    measure row = a[i] for i in range(2)
    simulate gibbs(temperature = 3, chains = 4, sweeps = 40, samples = 5, clamp = {a: [[1, 1], [1, -1]]})
    simulate started = gibbs(temperature = 3, chains = 4, sweeps = 40, start = {a: [[1, 1], [1, -1]]})"""
    results = ebmc.compile(spec).simulate()
    posterior = results["gibbs"].to_arviz().posterior
    assert dict(posterior["energy"].sizes) == {"chain": 4, "draw": 30, "row": 2}
    assert (posterior["measure_measure_chain"] == [1, -1]).all() and (posterior["measure_chain"] == [2, -2]).all()
    assert (posterior["measure_row"] == [[1, 1], [1, -1]]).all()
    states = results["gibbs"].to_arviz(samples=True).posterior["state"]
    assert states.dims == ("chain", "draw", "row", "unit") and (states.sel(unit=1) == [1, -1]).all()
    assert dict(results["started"].to_arviz().posterior["energy"].sizes) == {"chain": 8, "draw": 30}


def test_an_unfinished_run_is_kept_until_it_is_discarded():
    spec = "data rows = [[1, 1], [1, 1], [1, 0], [0, 1], [0, 0]]\n"
    spec += "param r = 1e30\nunits x: spin[2]\nconnect c = full(x)\nlearn first = cd(epochs = 1) on rows\n"
    spec += "learn cd(rate = r, weight_decay = 1, epochs = 40) on rows"
    with pytest.raises(ebmc.Error, match="diverged"):
        ebmc.compile(spec).train(out="run")
    program = ebmc.compile(spec, params={"r": 0.1})
    with pytest.raises(ebmc.Error, match="holds an unfinished run"):
        program.train(out="run")
    program.train(out="run", discard=True)
    assert Path("run/summary.json").exists()


def test_bare_weights_warn_that_they_have_lost_their_scaling():
    spec = RBM.replace("v: binary", "v: gaussian").replace("on rows", "on standardize(rows)")
    program = ebmc.compile(spec, data={"rows": np.random.default_rng(0).normal(50, 5, (40, 2))})
    weights = program.train().weights
    program.simulate(weights=weights | {"h.bias": np.zeros(3)}, only="energy")
    with pytest.warns(ebmc.Warning, match="do not say how their data was standardised"):
        program.simulate(weights=dict(weights), only="energy")


def test_bare_weights_warn_that_they_have_lost_their_labels():
    spec = RBM.replace("connect vh = bipartite(v, h)", "units y: categorical(3)\nconnect vh = layered(v, h, y)")
    spec = spec.replace("binary[3]", "binary[4]")
    weights = ebmc.compile(spec, data={"rows": ebmc.labelled(np.eye(3), ["a", "b", "c"])}).train().weights
    with pytest.warns(ebmc.Warning, match="do not name their labels, so these 2 take the first classes"):
        ebmc.compile(spec, data={"rows": ebmc.labelled(np.eye(3)[1:], ["b", "c"])}, weights=dict(weights))
