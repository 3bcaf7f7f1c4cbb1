"""Compiling a spec, and running it."""

import functools
import os
import threading
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import CancelledError
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Protocol, SupportsIndex, TypedDict

from . import _native
from ._data import to_data
from ._display import Progress, in_notebook
from ._errors import warn, within
from ._results import Results, Scan
from ._source import GivenWeights, Only, Source, checked_seed, setting
from ._weights import Path, absolute

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._native import RawResults


class Executor(Protocol):
    def submit(self, function: Any, /, *arguments: Any) -> Any: ...


class Options(TypedDict, total=False):
    only: Only
    weights: GivenWeights
    threads: int | None
    out: Path | None
    resume: bool
    discard: bool
    report: bool | None
    progress: bool


def compile(
    text: str,
    *,
    data: Mapping[str, Any] | None = None,
    params: Mapping[str, Any] | None = None,
    seed: SupportsIndex = 0,
    disorder: SupportsIndex | None = None,
    weights: GivenWeights = None,
) -> "Program":
    """Checks the text of a spec. Its paths are relative to the working folder.

    Args:
        data: Replaces the spec's `data` of each name, or defines it. Arrays, lists and pandas frames are rows, in
            which NaN is unknown. SciPy's sparse matrices and NetworkX's graphs are graphs. They are copied.
        params: Overrides the spec's `param` of each name.
        seed: The seed of every random choice.
        disorder: The seed of what the declarations draw, such as random weights. By default it is `seed`.
        weights: What each run starts from, unless it gives its own. The files of training data are then read only
            by `train`.

    Raises:
        ebmc.Error: If the spec or its data has a mistake.
    """
    if not isinstance(text, str):
        raise TypeError(f"`compile` takes the text of a spec, and this is a {type(text).__name__}; `open` reads a file")
    if "\n" not in text and text.endswith(".ebm") and os.path.exists(text):
        raise TypeError("`compile` takes the text of a spec, and this is a path; `open` reads a file")
    return checked(text, "spec", data, params, seed, disorder, weights)


def open(
    path: Path,
    *,
    data: Mapping[str, Any] | None = None,
    params: Mapping[str, Any] | None = None,
    seed: SupportsIndex = 0,
    disorder: SupportsIndex | None = None,
    weights: GivenWeights = None,
) -> "Program":
    """Does what `compile` does, to a spec file. Its paths are relative to its folder."""
    return checked(None, os.path.expanduser(path), data, params, seed, disorder, weights)


def checked(
    text: str | None,
    path: str,
    data: Mapping[str, Any] | None,
    params: Mapping[str, Any] | None,
    seed: SupportsIndex,
    disorder: SupportsIndex | None,
    weights: GivenWeights,
) -> "Program":
    for argument, names in ("data", data), ("params", params):
        if not isinstance(names, Mapping | None):
            raise TypeError(f'`{argument}` takes a dict from the names in the spec, as in {argument}={{"name": value}}')
    converted = {}
    for name, value in (data or {}).items():
        with within(f"the data `{name}`"):
            converted[name] = to_data(value)
    settings = [(name, setting(name, value)) for name, value in (params or {}).items()]
    seeds = checked_seed(seed), None if disorder is None else checked_seed(disorder)
    program = Program(Source(text, path, os.getcwd(), *seeds, settings, converted).choosing(None, weights))
    warn(program._native.warnings())
    return program


class Program:
    """A spec that has passed its checks. `ebmc.compile` and `ebmc.open` make one.

    It can be run many times, and from many threads. It holds its text and the data that it was given, but may read the
    spec's files again for a run, or when it is unpickled.
    """

    __module__ = "ebmc"

    def __init__(self, source: Source) -> None:
        if not isinstance(source, Source):
            raise TypeError("`ebmc.compile` and `ebmc.open` make a program")
        self._native = source.compile()
        self._source = source if source.text is not None else replace(source, text=self._native.text())

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self._source,)

    def __repr__(self) -> str:
        return f"<ebmc.Program {self._source.path!r}, seed {self._source.seed}>"

    def simulate(self, **options: "Unpack[Options]") -> Results:
        """Runs every step.

        Args:
            only: A step's name, or several. The other `evaluate` and `simulate` steps are skipped.
            weights: A dict of arrays, such as `results.weights`, or a file. The `learn` steps are then skipped.
            threads: One for each core by default. It changes no result, unless the clock ends a step.
            out: A folder to write the results to, as `--out` does.
            resume: Goes on from the checkpoints in `out`.
            discard: Drops what an unfinished run has left in `out`, apart from what `resume` can use.
            report: Whether to draw `results.report`. By default it is drawn in a notebook, or with `out`.
            progress: False hides the progress bar.

        Raises:
            KeyboardInterrupt: On Ctrl-C. In a `minimize` step, the exception's `results` has the best states so far.
        """
        return self._run("simulate", 1, **options)

    def train(self, **options: "Unpack[Options]") -> Results:
        """Runs the `learn` and `evaluate` steps. It takes the options of `simulate`, and goes on from any `weights`."""
        return self._run("train", 1, **options)

    def exact(self, temperature: float = 1, **options: "Unpack[Options]") -> Results:
        """Finds log Z, the means and the ground state, after any `learn` steps. They are in the results' `summary`."""
        return self._run("exact", temperature, **options)

    def verify(self, **options: "Unpack[Options]") -> Results:
        """Tests the samplers on this model. The verdict is the results' `summary["passed"]`."""
        return self._run("verify", 1, **options)

    def explain(self, *, only: Only = None, weights: GivenWeights = None, threads: int | None = None) -> Results:
        """Describes the energy, the graph, and each step's engine and memory."""
        return self._run("explain", 1, only=only, weights=weights, threads=threads)

    def scan(
        self,
        axes: Mapping[str, Iterable[Any]],
        *,
        command: Literal["simulate", "train", "exact", "verify"] = "simulate",
        executor: Executor | None = None,
        only: Only = None,
        weights: GivenWeights = None,
        threads: int | None = None,
        report: bool | None = None,
        progress: bool = True,
    ) -> Scan:
        """Runs once for each point of a grid, as `--scan` does.

        Args:
            axes: The values of each `param`, of `seed`, of `disorder`, or of the `temperature` of `exact`.
            command: What each run does.
            executor: Any `concurrent.futures` executor, or a Dask client. Each run then has one thread by default.
                Without one, the runs take turns.

        If a run fails or Ctrl-C is pressed, the exception's `results` is the scan of the runs before it, or None.
        """
        program, grid = self._choosing(only, weights), [(name, axis(name, values)) for name, values in axes.items()]
        threads = 1 if executor and threads is None else threads
        run, finished = native_run(command, 1, threads, report=report), list[tuple["RawResults", bytes]]()
        with Progress(progress) as show:
            count, messages = program._native.check_scan(run, show, grid)
            warn(messages)

            def summary() -> Scan:
                raw = program._native.summarize_scan(run, show, grid, [record for _, record in finished])
                return Scan(raw, [Results(results) for results, _ in finished])

            point = functools.partial(run_point, program, command, threads, grid)
            stop = Stop()
            futures = [executor.submit(point, index, stop) for index in range(count)] if executor else []
            try:
                for index in range(count):
                    title = f"run {index + 1} of {count}"
                    show(title, index / count)
                    within_run = functools.partial(show_part, show, title, index, count)
                    finished.append(awaited(futures[index]) if futures else point(index, within_run))
                    warn(finished[-1][0]["warnings"])
            except BaseException as error:
                stop.set()
                for future in futures:
                    future.cancel()
                error.results = summary() if finished else None  # type: ignore[attr-defined]
                raise
            return summary()

    def _choosing(self, only: Only, weights: GivenWeights) -> "Program":
        if only is None and weights is None:
            return self
        program, known = Program(self._source.choosing(only, weights)), self._native.warnings()
        warn(message for message in program._native.warnings() if message not in known)
        return program

    def _run(
        self,
        command: str,
        temperature: float,
        warns: bool = True,
        /,
        *,
        only: Only = None,
        weights: GivenWeights = None,
        threads: int | None = None,
        out: Path | None = None,
        resume: bool = False,
        discard: bool = False,
        report: bool | None = None,
        progress: bool = True,
        **unknown: object,
    ) -> Results:
        for name in unknown:
            remedy = "the seed and the `params` go to `ebmc.compile`, and a step's arguments go in the spec"
            raise TypeError(f"`{command}` has no option `{name}`; {remedy}")
        run = native_run(command, temperature, threads, out, resume, discard, report)
        with Progress(progress) as show:
            raw, interruption = self._choosing(only, weights)._native.run(run, show)
        results = Results(raw)
        if interruption:
            interruption.results = results  # type: ignore[attr-defined]
            raise interruption
        warn(raw["warnings"] if warns else [])
        return results


def native_run(
    command: str,
    temperature: float,
    threads: int | None,
    out: Path | None = None,
    resume: bool = False,
    discard: bool = False,
    report: bool | None = False,
) -> _native.Run:
    if threads is not None and threads < 1:
        raise ValueError(f"`threads` is {threads}, and must be 1 or more; None gives one for each core")
    folder = None if out is None else absolute(out)
    is_drawn = in_notebook() if report is None else report
    return _native.Run(command, temperature, threads, folder, resume, discard, is_drawn)


def axis(name: str, values: Iterable[Any]) -> list[str]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"the axis `{name}` is {values!r}, and takes a list of values")
    return [setting(name, value) for value in values]


def show_part(show: Progress, title: str, index: int, count: int, task: str, fraction: float) -> None:
    show(f"{title}: {task}", (index + fraction) / count)


def awaited(future: Any) -> Any:
    """Waiting in `result` can be deaf to Ctrl-C."""
    while not future.done():
        time.sleep(0.005)
    return future.result()


class Stop(threading.Event):
    """Takes the place of the progress bar in an executor's thread, and ends that run once it is set."""

    def __call__(self, task: str, fraction: float) -> None:
        if self.is_set():
            raise CancelledError

    def __reduce__(self) -> tuple[Any, ...]:
        return Stop, ()


def run_point(
    program: Program, command: str, threads: int | None, grid: list[tuple[str, list[str]]], index: int, show: Any
) -> tuple["RawResults", bytes]:
    return program._native.run_point(native_run(command, 1, threads), show, grid, index)
