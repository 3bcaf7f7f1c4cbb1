"""Data from memory gives what the same values in a file give."""

import pickle
from fractions import Fraction

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse

import ebmc

CELLS = np.random.default_rng(0).integers(0, 100, (6, 4))

# Each row's energy is a number whose digits, in base 100, are its cells.
READER = """
units x: categorical(100)[4]
energy = sum(100^i * x[i] for i in range(4))
evaluate energy on rows
"""

GRAPH = """
units x: binary[size(g)]
connect links = edges(x, g)
energy = quadratic(links)
simulate gibbs(temperature = 3, correlations = true)
"""


def read(rows, spec=READER):
    program = ebmc.compile(spec, data={"rows": rows})
    values = [each.train()["energy"].values for each in (program, pickle.loads(pickle.dumps(program)))]
    np.testing.assert_array_equal(*values)
    return values[0]


def unaligned(cells):
    records = np.zeros(cells.shape, [("pad", "u1"), ("cell", "f8")])
    records["cell"] = cells
    return records["cell"]


DTYPES = ["i1", "u1", "i2", ">u2", ">i4", "u8", "f2", "f4", ">f8", "g", "O"]
LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda cells: cells.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "reversed": lambda cells: cells[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": unaligned,
    "list": np.ndarray.tolist,
    "fractions": lambda cells: [[Fraction(int(cell)) for cell in row] for row in cells],
    "pictures": lambda cells: np.asfortranarray(cells.reshape(6, 2, 2)),
    "frame": pd.DataFrame,
    "saved index": lambda cells: pd.DataFrame(cells).reset_index(names="Unnamed: 0"),
    "polars": pl.DataFrame,
    "arrow": lambda cells: pa.table(pd.DataFrame(cells, index=[5, 3, 9, 1, 0, 2])),
    "mixed frame": lambda cells: pd.DataFrame(cells).astype({0: "Int64", 1: "float32", 2: "category", 3: object}),
} | {dtype: lambda cells, dtype=dtype: cells.astype(dtype) for dtype in DTYPES}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_type_order_or_stride_gives_the_same_cells(layout):
    np.testing.assert_array_equal(read(LAYOUTS[layout](CELLS)), CELLS @ 100 ** np.arange(4))


def test_booleans_lists_and_arrays_of_many_chunks():
    bits = np.random.default_rng(1).random((4, 30_000)).T < 0.5
    np.testing.assert_array_equal(read(bits), bits @ 100 ** np.arange(4))
    assert read([1, 2, 3, 4]).tolist() == [4030201]


@pytest.mark.parametrize(
    "cue",
    [
        [[1, np.nan, -1]],
        [[1, None, -1]],
        np.ma.array([[1, 1, -1]], mask=[[0, 1, 0]]),
        pd.DataFrame([[1, pd.NA, -1]], dtype="Int8"),
        pl.DataFrame({"a": [True], "b": pl.Series([None], dtype=pl.Int8), "c": [-1]}),
        pa.table({"a": [True], "b": pa.array([None], pa.bool_()), "c": [-1]}),
    ],
)
def test_unknown_cells_are_those_of_a_file(cue):
    spec = "units x: spin[3]\nenergy = bias(x, values = 0.1)\nsimulate gibbs(clamp = cue, chains = 64)"
    np.save("cue.npy", [[1, np.nan, -1]])
    from_file = ebmc.compile(f'data cue = load("cue.npy")\n{spec}').simulate()["gibbs"].states
    np.testing.assert_array_equal(ebmc.compile(spec, data={"cue": cue}).simulate()["gibbs"].states, from_file)
    assert set(from_file[:, 1]) == {-1, 1}


def test_data_replaces_a_definition_and_is_copied():
    cells = CELLS.copy()
    program = ebmc.compile(f'param file = "gone.csv"\ndata rows = load(file)\n{READER}', data={"rows": cells})
    cells[:] = 0
    assert pickle.loads(pickle.dumps(program)).train()["energy"].values.all()
    with pytest.raises(ebmc.Error, match="gives data named `x`, and that is no `data` here"):
        ebmc.compile(READER, data={"rows": CELLS, "x": CELLS})


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_a_frame_keeps_its_column_names(frame):
    items = frame({"size": [1, 2], "prix é": [-3.5, 4.0]})
    spec = 'units x: binary[2]\nenergy = sum(items[i, "prix é"] * x[i] for i in range(2))'
    assert ebmc.compile(spec, data={"items": items}).exact().summary["ground_energy"] == -3.5


@pytest.mark.parametrize("labels", [["cat", "dog", "emu"], [10, 9, 8], [0.0, 1.0, 2.0]])
def test_labels_are_those_of_a_file(labels):
    frame = pd.DataFrame(np.eye(3, dtype=int).repeat(5, axis=0), columns=list("abc")).assign(kind=np.repeat(labels, 5))
    frame.to_csv("rows.csv", index=False)
    spec = """
    data rows = load("rows.csv", labels = "kind")
    units v: binary[3]
    units h: hidden binary[4]
    connect vh = bipartite(v, h)
    learn backprop(epochs = 5) on rows
    evaluate accuracy on rows
    """
    from_file = ebmc.compile(spec).train()
    for rows in ebmc.labelled(frame, "kind"), ebmc.labelled(frame[list("abc")], frame.kind.to_numpy()):
        results = ebmc.compile(spec, data={"rows": rows}).train()
        assert results.weights.metadata == from_file.weights.metadata
        np.testing.assert_equal(results.weights, from_file.weights)
    with pytest.raises(ebmc.Error, match="2 labels, for 15 rows"):
        ebmc.labelled(np.zeros((15, 3)), [1, 2])


def label_counts(rows):
    """The rows of each label, without those whose label is unknown."""
    spec = """
    units v: binary[3]
    units h: hidden binary[2]
    connect w = bipartite(v, h)
    learn backprop(epochs = 1) on drop_unknown(rows)
    evaluate accuracy on drop_unknown(rows)
    """
    summary = ebmc.compile(spec, data={"rows": rows}).train()["accuracy"].summary
    return dict(zip(summary["labels"], np.sum(summary["confusion"], axis=1), strict=True))


@pytest.mark.parametrize(
    "labels", [["1.1", "1.10", "1.2"], [2**60, 2**60 + 1, 5], ["none", "1", "2"], ["NA", "1", "2"]]
)
def test_labels_are_kept_as_written(labels):
    assert label_counts(ebmc.labelled(np.eye(3), labels)) == {str(label): 1 for label in labels}


def test_labels_in_an_array_of_large_integers_stay_apart():
    np.save("rows.npy", np.eye(3))
    np.save("labels.npy", [2**60, 2**60 + 1, 5])
    spec = 'data d = load("rows.npy", labels = "labels.npy")\nunits x: binary[count(d)]\nenergy = -x[1] + x[0] + x[2]'
    assert str(2**60 + 1) in str(ebmc.compile(f"{spec}\nsimulate minimize").simulate())


@pytest.mark.parametrize(
    "labels",
    [
        np.ma.array([1, 7, 2], mask=[0, 1, 0]),
        [1, np.ma.masked, 2],
        pd.Series([1, None, 2], dtype="Int64"),
        pl.Series([1, None, 2]),
        pa.array([1, None, 2]),
    ],
)
def test_a_missing_label_is_no_class(labels):
    assert label_counts(ebmc.labelled(np.eye(3), labels)) == {"1": 1, "2": 1}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_any_frame_may_hold_its_labels(frame):
    rows = frame({"a": [1, 0, 0], "kind": ["x", "y", "x"], "b": [0, 1, 0], "c": [0, 0, 1]})
    assert label_counts(ebmc.labelled(rows, "kind")) == {"x": 2, "y": 1}


def test_equal_numbers_are_one_label():
    assert label_counts(ebmc.labelled(np.eye(3), [1, 1.0, 2.5])) == {"1": 2, "2.5": 1}


def test_a_square_frame_is_read_by_its_names():
    distances = pd.DataFrame([[0, 1, 2], [3, 0, 4], [5, 6, 0]], index=list("abc"), columns=list("abc"))
    with pytest.warns(ebmc.Warning, match="put in the columns' order"):
        program = ebmc.compile("units x: binary\nenergy = -d[0, 1] * x", data={"d": distances.loc[list("cab")]})
    assert program.exact().summary["ground_energy"] == -1


@pytest.mark.parametrize("cells", [[2**53 + 1, 0], [2**53 + 1, None], pd.DataFrame({"a": [2**53 + 1], "b": [0.5]})])
def test_an_integer_is_not_rounded_in_silence(cells):
    with pytest.warns(ebmc.Warning, match="rounds to 9007199254740992"):
        ebmc.compile("units x: binary\nenergy = d[0] * x", data={"d": cells})


@pytest.mark.parametrize(
    ("definition", "dropped"),
    [
        ('data rows = load("f", scale = 16)', "`scale`"),
        ('data all = load("f", binarize = 8)\ndata rows = take(all, 5)', "`binarize`"),
        ('data rows = standardize(load("f"))', "`standardize`"),
    ],
)
def test_data_does_not_drop_its_preparation_in_silence(definition, dropped):
    with pytest.warns(ebmc.Warning, match=f"without the {dropped}"):
        ebmc.compile(f"{definition}\n{READER}", data={"rows": CELLS})


def test_states_need_no_binarize():
    assert read([1, 0, 0, 1], f'data rows = load("f", binarize = 8)\n{READER}').tolist() == [1000001]


def test_a_repeated_boolean_entry_is_true():
    matrix = scipy.sparse.coo_array(([True, True], ([0, 0], [1, 1])), shape=(2, 2))
    spec = "units x: binary[2]\nconnect c = edges(x, g)\nenergy = -quadratic(c)"
    assert ebmc.compile(spec, data={"g": matrix}).exact().summary["ground_energy"] == -1
    assert matrix.nnz == 2


def test_a_loop_keeps_the_arcs_of_a_directed_graph():
    spec = "units t: categorical(3)[3]\nconstraint before = t[i] < t[j] for i, j in g\nenergy = t[0] + 10 * t[1]"
    assert ebmc.compile(spec, data={"g": nx.DiGraph([(2, 0), (0, 1)])}).exact().summary["ground_energy"] == 21


def sampled(graph=None, definition=""):
    program = ebmc.compile(f"{definition}\n{GRAPH}", data={} if graph is None else {"g": graph})
    return pickle.loads(pickle.dumps(program)).simulate()["gibbs"].arrays


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "dia"])
@pytest.mark.parametrize("half", [np.triu, np.tril, np.array])
def test_a_sparse_matrix_is_read_as_an_mtx_file(form, half):
    dense = np.triu(np.random.default_rng(2).integers(-2, 3, (6, 6)))
    matrix = scipy.sparse.coo_array(half(dense + np.triu(dense, 1).T)).asformat(form)
    scipy.io.mmwrite("g.mtx", matrix, symmetry="general")
    np.testing.assert_equal(sampled(matrix), sampled(definition='data g = graph("g.mtx", format = mtx)'))


def test_a_networkx_graph_keeps_its_numbers_or_its_order():
    np.savetxt("g.coo", [[2, 0, 1], [0, 1, -2], [1, 1, 3]], fmt="%d")
    from_file = sampled(definition='data g = graph("g.coo", format = coo)')
    numbered = nx.Graph([(2, 0), (0, 1, {"weight": -2}), (1, 1, {"weight": 3})])
    named = nx.MultiGraph()
    named.add_nodes_from("cab")
    named.add_weighted_edges_from([("b", "c", 1), ("c", "a", -5), ("a", "c", 3), ("a", "a", 3)])
    for graph in numbered, named:
        arrays = sampled(graph)
        np.testing.assert_equal([arrays["states"], arrays["trace"]], [from_file["states"], from_file["trace"]])


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (np.zeros((0, 4)), r"its shape \[0, 4\] is empty"),
        (pd.DataFrame(), "is empty"),
        ([[1, 2], [3]], "differ in length"),
        ([[1, np.inf]], "row 1, column 2 is infinite"),
        ([10**400], "is infinite"),
        ("rows.csv", "it holds text"),
        ({"a": 1}, "no real number"),
        (np.ones(3, complex), "it holds complex128"),
        (np.zeros(3, "datetime64[D]"), "it holds datetime64"),
        (pd.DataFrame({"a": [1], "name": ["x"]}), "its column 'name' holds 'x'"),
        (np.broadcast_to(1.0, (10**8, 10**8)), "of memory"),
        (scipy.sparse.csr_array((2, 3)), r"the shape \(2, 3\)"),
        (scipy.sparse.csr_array([[0, 1], [2, 0]]), "no undirected graph"),
        (scipy.sparse.csr_array([[0, np.nan], [0, 0]]), r"the entry \(0, 1\) has the weight NaN"),
        (scipy.sparse.coo_array((10**10, 10**10)), "10,000,000,000 nodes"),
        (nx.Graph(), "0 nodes"),
        (nx.Graph([(0, 1, {"weight": "heavy"})]), "holds text"),
    ],
)
def test_bad_data_is_refused_by_name(value, cause):
    with pytest.raises(ebmc.Error, match=f"the data `rows`: .*{cause}"):
        ebmc.compile(READER, data={"rows": value})
