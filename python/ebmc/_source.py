"""All that a program is compiled from, in a form that can be pickled."""

import math
import numbers
import operator
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._data import Graph, Rows, is_missing
from ._weights import FlatWeights, Path, absolute, flattened

Only: TypeAlias = str | Iterable[str] | None
GivenWeights: TypeAlias = Mapping[str, ArrayLike] | Path | None


@dataclass(frozen=True)
class Source:
    # None until it is read from `path`.
    text: str | None
    path: str
    folder: str
    seed: int
    disorder: int | None
    params: list[tuple[str, str]]
    data: dict[str, Rows | Graph]
    only: tuple[str, ...] = ()
    weights: FlatWeights | str | None = None

    def choosing(self, only: Only, weights: GivenWeights) -> "Source":
        source = self
        if only is not None:
            source = replace(source, only=(only,) if isinstance(only, str) else tuple(only))
            if not source.only:
                raise ValueError("`only` names no step; None takes them all")
        if weights is not None:
            if not isinstance(weights, Mapping | str | os.PathLike):
                raise TypeError("`weights` takes a dict of arrays, such as `results.weights`, or a path")
            given = flattened(weights) if isinstance(weights, Mapping) else absolute(weights)
            source = replace(source, weights=given)
        return source

    def compile(self) -> _native.Program:
        return _native.Program(vars(self) | {"data": [(name, data.native) for name, data in self.data.items()]})


def checked_seed(seed: SupportsIndex) -> int:
    if not 0 <= operator.index(seed) < 2**64:
        raise ValueError(f"the seed is {seed}, and must be from 0 to 2**64 - 1")
    return operator.index(seed)


def setting(name: str, value: Any) -> str:
    """A parameter's value, as `--set` takes it."""
    if isinstance(value, str | os.PathLike):
        text = os.fsdecode(value)
        # `--set` removes one pair of quotes.
        return f'"{text}"' if text.startswith('"') else text
    return literal(name, value)


def literal(name: str, value: Any, depth: int = 0) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if is_missing(value) and depth:
        return "?"
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real) and not math.isnan(value):
        return repr(float(value))
    if isinstance(value, str):
        return f'"{value}"'
    if hasattr(value, "tolist") and not is_missing(value) and depth <= 2:
        return literal(name, value.tolist(), depth + np.isscalar(value))
    if isinstance(value, list | tuple | range) and depth < 2:
        return f"[{', '.join(literal(name, item, depth + 1) for item in value)}]"
    raise TypeError(f"the parameter `{name}` holds {value!r:.60}; it takes a number, a string, a bool or a list")
