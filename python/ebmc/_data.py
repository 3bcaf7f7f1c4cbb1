"""Arrays, frames, sparse matrices and NetworkX graphs as a spec's data.

The other packages are never imported here: a value of their types shows that the caller has done so.
"""

import math
import numbers
import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._errors import refusal

CHUNK_CELLS = 1 << 15
REAL_KINDS = "biuf"


class Rows:
    """A copy of an array, so that a later change to the array changes no program."""

    def __init__(self, array: NDArray[Any], columns: list[str] | None, labels: list[str] | None) -> None:
        chunks = np.nditer(
            array,
            flags=["external_loop", "buffered", "zerosize_ok"],
            op_flags=["readonly", "aligned", "nbo"],
            op_dtypes=np.float64,
            order="C",
            casting="same_kind",
            buffersize=CHUNK_CELLS,
        )
        self.native = _native.Data.rows(array.shape, map(np.ascontiguousarray, chunks), columns, labels)
        self._shape, self._columns, self._labels = array.shape, columns, labels
        # A narrower type than float64 comes back from it unchanged.
        self._dtype = array.dtype if array.itemsize < 8 else np.dtype(np.float64)

    def __reduce__(self) -> tuple[Any, ...]:
        array = self.native.values().astype(self._dtype, copy=False).reshape(self._shape)
        return Rows, (array, self._columns, self._labels)


class Graph:
    """Entries (i, j, value) of an edge list or, with `is_matrix`, of a sparse matrix."""

    def __init__(self, nodes: int, i: ArrayLike, j: ArrayLike, values: ArrayLike, is_matrix: bool = False) -> None:
        ends = np.array(i, dtype=np.uintp), np.array(j, dtype=np.uintp)
        self._arguments = nodes, *ends, np.array(real_array(values), dtype=np.float64), is_matrix
        self.native = _native.Data.graph(*self._arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, self._arguments


def labelled(rows: Any, labels: Any) -> Rows:
    """Rows with a label for each, as `load(..., labels = ...)` gives. Pass the result in `data`.

    `labels` holds numbers or words, where None and NaN are unknown. If `rows` is a pandas frame, it may be the name of
    a column, which is then no part of the rows.
    """
    if is_instance(rows, "pandas", "DataFrame") and np.ndim(labels) == 0:
        if labels not in rows.columns:
            raise refusal(f"no column is named {labels!r}", "name the column of labels, or give the labels themselves")
        rows, labels = rows.drop(columns=labels), rows[labels]
    cells = np.asarray(labels, dtype=object)
    if sum(length > 1 for length in cells.shape) > 1:
        raise refusal(f"the labels have the shape {cells.shape}", "give one label for each row")
    return to_rows(rows, [label_text(label) for label in cells.flat])


def to_data(value: Any) -> Rows | Graph:
    if isinstance(value, Rows | Graph):
        return value
    if is_instance(value, "networkx", "Graph"):
        return of_networkx(value)
    if is_sparse(value):
        if len(value.shape) != 2 or value.shape[0] != value.shape[1]:
            remedy = "a sparse matrix is taken as a graph, and so is square; for rows, give `.toarray()`"
            raise refusal(f"it has the shape {value.shape}", remedy)
        entries = value.tocoo()
        return Graph(value.shape[0], entries.row, entries.col, entries.data, is_matrix=True)
    return to_rows(value, None)


def is_instance(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_sparse(value: object) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(value))


def is_missing(cell: Any) -> bool:
    is_nan = isinstance(cell, float | np.floating) and math.isnan(cell)
    return (
        is_nan or any(cell is getattr(sys.modules.get("pandas"), name, None) for name in ("NA", "NaT")) or cell is None
    )


def label_text(label: Any) -> str:
    return "" if is_missing(label) else label.decode() if isinstance(label, bytes) else str(label)


def to_rows(value: Any, labels: list[str] | None) -> Rows:
    if not is_instance(value, "pandas", "DataFrame"):
        return Rows(real_array(value), None, labels)
    array = value.to_numpy()
    if array.dtype.kind not in REAL_KINDS and array.size:
        array = np.column_stack([real_array(cells, f"its column {name!r}") for name, cells in value.items()])
    has_names = not is_instance(value.columns, "pandas", "RangeIndex")
    return Rows(real_array(array), [str(name) for name in value.columns] if has_names else None, labels)


def real_array(value: Any, subject: str = "it") -> NDArray[Any]:
    """None, pandas' NA and a masked cell become NaN."""
    remedy = "give numbers, with NaN for unknown; `ebmc.labelled` takes labels, and a file is read in the spec"
    if is_sparse(value):
        raise refusal(f"{subject} is a sparse matrix", "give `.toarray()`")
    try:
        if isinstance(value, list | tuple) and any(isinstance(row, np.ma.MaskedArray) for row in value):
            value = np.ma.array(value)
        array = np.asarray(value)
    except ValueError:
        raise refusal("its rows differ in length", "give every row the same length") from None
    if array.dtype.kind == "O":
        array = np.array([real_cell(cell, subject, remedy) for cell in array.flat]).reshape(array.shape)
    if array.dtype.kind not in REAL_KINDS:
        raise refusal(f"{subject} holds {'text' if array.dtype.kind in 'SUT' else array.dtype}", remedy)
    return np.where(np.ma.getmask(value), np.nan, array) if np.ma.is_masked(value) else array


def real_cell(cell: Any, subject: str, remedy: str) -> float:
    if is_missing(cell):
        return math.nan
    is_complex = isinstance(cell, complex | np.complexfloating)
    if is_complex or not isinstance(cell, numbers.Number | np.bool_):
        raise refusal(f"{subject} holds {cell!r:.60}, which is no real number", remedy)
    try:
        return float(cell)  # type: ignore[arg-type]
    except OverflowError:
        return math.inf


def of_networkx(graph: Any) -> Graph:
    """Nodes that are the numbers from 0 keep them. Any others are numbered in the graph's order."""
    is_numbered = set(graph) == set(range(len(graph)))
    place = {node: int(node) if is_numbered else index for index, node in enumerate(graph)}
    edges = list(graph.edges(data="weight", default=1))
    i, j = ([place[edge[end]] for edge in edges] for end in (0, 1))
    return Graph(len(graph), i, j, [weight for _, _, weight in edges], is_matrix=graph.is_directed())
