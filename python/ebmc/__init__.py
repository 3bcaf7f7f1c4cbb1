"""A compiler and simulator for energy-based models.

>>> import ebmc
>>> spec = '''
... units x: spin[4]
... connect w = full(x)
... learn hebbian on stored
... simulate recall = hopfield(start = [[1, -1, 1, 1]])
... '''
>>> results = ebmc.compile(spec, data={"stored": [[1, -1, 1, -1]]}).simulate()
>>> results["recall"].states.tolist()
[[1, -1, 1, -1]]

`ebmc.dimod.Sampler` is a dimod sampler, and `ebmc.sklearn.RBM` is a scikit-learn transformer.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from . import _native
from ._data import labelled
from ._display import ipython
from ._errors import Error
from ._errors import Warning as Warning
from ._magic import load_ipython_extension as load_ipython_extension
from ._program import Program
from ._program import compile as compile
from ._program import open as open
from ._results import Results, Scan, Step
from ._weights import Weights

# `compile`, `open` and `Warning` are left out, so that `import *` does not hide Python's own.
__all__ = ["Error", "Program", "Results", "Scan", "Step", "Weights", "labelled"]
__version__ = _native.VERSION


if TYPE_CHECKING:
    from . import dimod as dimod
    from . import sklearn as sklearn
else:

    def __getattr__(name: str) -> ModuleType:
        if name in ("dimod", "sklearn"):
            return importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module 'ebmc' has no attribute {name!r}")


if _shell := ipython():
    load_ipython_extension(_shell)
