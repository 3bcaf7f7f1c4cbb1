"""Weights, as `weights.safetensors` holds them."""

import os
from collections.abc import Mapping
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._data import real_array
from ._errors import within

Path: TypeAlias = str | os.PathLike[str]


def absolute(path: Path) -> str:
    return os.path.abspath(os.path.expanduser(path))


class Weights(dict[str, NDArray[Any]]):
    """A dict of arrays: one for each connection, `LAYER.bias` for each layer, and any others of the file.

    `metadata` is the JSON that describes the layers, labels and scaling. A plain dict lacks it, and `weights | {...}`
    keeps it.
    """

    __module__ = "ebmc"

    def __init__(self, arrays: Mapping[str, NDArray[Any]] | None = None, metadata: str = "") -> None:
        super().__init__(arrays or {})
        self.metadata = metadata

    @classmethod
    def load(cls, path: Path) -> "Weights":
        """Reads a safetensors file."""
        return cls(*_native.load_weights(absolute(path)))

    def save(self, path: Path) -> None:
        """Writes a file that `weights=` and the command's `--weights` take."""
        _native.save_weights(flattened(self), absolute(path))

    def copy(self) -> "Weights":
        return Weights(self, self.metadata)

    def __or__(self, other: Any) -> Any:
        return Weights({**self, **other}, self.metadata)

    def __missing__(self, name: str) -> NoReturn:
        known = f"they are {', '.join(self)}" if self else "only a run with a `learn` step gives weights"
        raise KeyError(f"no weights are named {name!r}; {known}")


FlatWeights: TypeAlias = tuple[dict[str, tuple[tuple[int, ...], NDArray[Any]]], str]


def flattened(weights: Mapping[str, ArrayLike]) -> FlatWeights:
    """A copy, as each array's shape and elements. Edges stay int32."""
    arrays = {}
    for name, values in weights.items():
        with within(f"the weights `{name}`"):
            array = real_array(values)
        arrays[name] = array.shape, array.astype(np.int32 if array.dtype == np.int32 else np.float64, "C").ravel()
    return arrays, weights.metadata if isinstance(weights, Weights) else ""
