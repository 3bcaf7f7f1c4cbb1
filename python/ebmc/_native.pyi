from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

__all__ = ["VERSION", "Data", "Program", "Run", "load_weights", "main", "save_weights"]

VERSION: str

_Arrays: TypeAlias = dict[str, NDArray[Any]]
_Axes: TypeAlias = Sequence[tuple[str, list[str]]]
_Show: TypeAlias = Callable[[str, float], None]
_FlatWeights: TypeAlias = tuple[dict[str, tuple[tuple[int, ...], NDArray[Any]]], str]

@type_check_only
class RawResults(TypedDict):
    summary: str
    text: str
    report: str | None
    warnings: list[str]
    arrays: _Arrays
    weights: tuple[_Arrays, str] | None
    tables: dict[str, str]

@final
class Data:
    @staticmethod
    def rows(
        shape: Sequence[int], chunks: Iterator[Any], columns: list[str] | None, labels: list[str] | None
    ) -> Data: ...
    @staticmethod
    def graph(
        nodes: int, i: NDArray[np.uintp], j: NDArray[np.uintp], values: NDArray[np.float64], is_matrix: bool
    ) -> Data: ...
    def values(self) -> NDArray[np.float64]: ...

@final
class Run:
    def __new__(
        cls,
        command: str,
        temperature: float,
        threads: int | None,
        out: str | None,
        resume: bool,
        discard: bool,
        report: bool,
    ) -> Run: ...

@final
class Program:
    def __new__(cls, source: dict[str, Any]) -> Program: ...
    def text(self) -> str: ...
    def warnings(self) -> list[str]: ...
    def run(self, run: Run, show: _Show) -> tuple[RawResults, BaseException | None]: ...
    def check_scan(self, run: Run, show: _Show, axes: _Axes) -> tuple[int, list[str]]: ...
    def run_point(self, run: Run, show: _Show, axes: _Axes, index: int) -> tuple[RawResults, bytes]: ...
    def summarize_scan(self, run: Run, show: _Show, axes: _Axes, records: list[bytes]) -> RawResults: ...

def load_weights(path: str) -> tuple[_Arrays, str]: ...
def save_weights(weights: _FlatWeights, path: str) -> None: ...
def main(arguments: list[str]) -> int: ...
