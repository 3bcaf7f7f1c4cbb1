"""The results of a run or a scan. They are plain data, so they can be pickled."""

import html
import json
from collections.abc import Iterator, KeysView
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._errors import needing
from ._weights import Weights

if TYPE_CHECKING:
    from ._native import RawResults

Arrays = dict[str, NDArray[Any]]


def under(folder: str, arrays: Arrays) -> Arrays:
    return {path.partition("/")[2]: array for path, array in arrays.items() if path.startswith(f"{folder}/")}


class Step:
    """The results of one step. Each of its `.npy` files is an attribute, such as `states`, `samples` or `trace`.

    A folder of them is a dict, as `measures` is.
    """

    __module__ = "ebmc"

    summary: dict[str, Any]
    """The step's part of what `--json` prints."""
    arrays: Arrays
    """Every array, by its path in the step's folder."""

    def __init__(self, summary: dict[str, Any], arrays: Arrays) -> None:
        self.summary, self.arrays = summary, arrays

    def __getattr__(self, name: str) -> Any:
        # Unpickling asks for attributes before there are any.
        arrays = vars(self).get("arrays", {})
        if name in arrays:
            return arrays[name]
        if folder := under(name, arrays):
            return folder
        raise AttributeError(f"the step has no array {name!r}; it has {', '.join(arrays) or 'none'}")

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *(path.partition("/")[0] for path in self.arrays)})

    def __repr__(self) -> str:
        lines = (f"\n  {path}: {array.dtype} {list(array.shape)}" for path, array in self.arrays.items())
        return f"<step {self.summary['name']}{''.join(lines)}>"

    def to_arviz(self, *, samples: bool = False) -> Any:
        """The chains' energy, magnetization and measures, as ArviZ's posterior.

        With `samples=True`, the posterior is instead the states that the step's `samples` kept.

        Each of several rows of `clamp` is a distribution of its own, so they lie along a dimension `row`. A measure
        whose name is taken, such as `chain`, becomes `measure_chain`.
        """
        with needing("arviz"):
            import arviz
        rows = self.summary.get("clamped_rows", 1)
        if samples:
            posterior, dims = {"state": self.samples}, {"state": ["unit"]}
        else:
            posterior = {"energy": self.trace, "magnetization": self.magnetization}
            reserved = {*posterior, "chain", "draw", *(["row"] if rows > 1 else [])}
            posterior |= renamed(under("measures", self.arrays), reserved)
            dims = {name: [f"{name}_dim_0"] for name, array in posterior.items() if array.ndim == 3}
        if rows > 1:
            for name, array in posterior.items():
                # The chains of each row are together.
                posterior[name] = np.moveaxis(array.reshape(rows, len(array) // rows, *array.shape[1:]), 0, 2)
                dims[name] = ["row", *dims.get(name, [])]
        if arviz.__version__.startswith("0."):
            return arviz.from_dict(posterior=posterior, dims=dims)
        return arviz.from_dict({"posterior": posterior}, dims=dims)


def renamed(measures: Arrays, reserved: set[str]) -> Arrays:
    """Puts `measure_` before each name that is reserved, or is that of another measure's dimension."""
    reserved = reserved | {f"{name}_dim_0" for name, array in measures.items() if array.ndim == 3}
    taken, named = reserved | measures.keys(), {}
    for name, array in measures.items():
        if name in reserved:
            while name in taken:
                name = f"measure_{name}"
            taken.add(name)
        named[name] = array
    return named


class Shown:
    """What a run and a scan both have. It prints as the command's text, and a notebook shows its report."""

    summary: dict[str, Any]
    """What `--json` prints."""
    text: str
    """What the command prints."""
    report: str | None
    """The content of `report.html`, if it was drawn."""

    def __init__(self, raw: "RawResults") -> None:
        self.summary, self.text, self.report = json.loads(raw["summary"]), raw["text"], raw["report"]

    def __repr__(self) -> str:
        return self.text.rstrip()

    def _repr_html_(self) -> str | None:
        style = "width: 100%; height: 640px; border: 1px solid #ccc; resize: vertical; background: white"
        return self.report and f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.report)}"></iframe>'


class Results(Shown):
    """The results of a run. `results["gibbs"]` is the step of that name."""

    __module__ = "ebmc"

    steps: dict[str, Step]
    """The steps that ran, in order."""
    weights: Weights
    """The weights after the last `learn` step. It is empty if there was none."""
    params: dict[str, Any]
    """In a scan, the run's value of each scanned parameter, its `seed`, and any `disorder`."""

    def __init__(self, raw: "RawResults") -> None:
        super().__init__(raw)
        steps = self.summary.get("steps", [])
        self.steps = {step["name"]: Step(step, under(step["name"], raw["arrays"])) for step in steps}
        self.weights, self.params = Weights(*raw["weights"] or ()), {}

    def __getitem__(self, step: str) -> Step:
        if step not in self.steps:
            raise KeyError(f"no step named {step!r} has run; the steps are {', '.join(self.steps) or 'none'}")
        return self.steps[step]

    def __contains__(self, step: object) -> bool:
        return step in self.steps

    def __iter__(self) -> Iterator[str]:
        return iter(self.steps)

    def keys(self) -> KeysView[str]:
        return self.steps.keys()


class Scan(Shown):
    """The results of a scan."""

    __module__ = "ebmc"

    runs: list[Results]
    """One for each point. The seed changes fastest, and then the last axis."""
    table: Arrays
    """The columns of `scan.csv`, with a row for each run. `pandas.DataFrame` takes it."""
    means: Arrays
    """Those of `scan-means.csv`. It is empty unless the scan has several seeds."""
    by_temperature: Arrays
    """Those of `scan-temperatures.csv`. It is empty unless the runs share a ladder of `tempering`."""

    def __init__(self, raw: "RawResults", runs: list[Results]) -> None:
        super().__init__(raw)
        self.runs, tables = (
            runs,
            (columns(raw["tables"].get(name)) for name in ("scan", "scan-means", "scan-temperatures")),
        )
        self.table, self.means, self.by_temperature = tables
        for run, entry in zip(runs, self.summary["scan"], strict=True):
            run.params = entry["params"] | {name: entry[name] for name in ("seed", "disorder") if name in entry}


def columns(table: str | None) -> Arrays:
    return {name: column(cells) for name, cells in json.loads(table or "{}").items()}


def column(cells: list[Any]) -> NDArray[Any]:
    """An empty cell is NaN."""
    kinds = {type(cell) for cell in cells}
    if list in kinds or (str in kinds and len(kinds) > 1):
        return np.fromiter(cells, object, len(cells))
    is_unsigned = kinds == {int} and max(cells) >= 2**63
    return np.array([np.nan if cell is None else cell for cell in cells], np.uint64 if is_unsigned else None)
