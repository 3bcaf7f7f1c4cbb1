"""ebmc's RBM as a scikit-learn transformer.

>>> import numpy as np, ebmc.sklearn
>>> rows = np.eye(6).repeat(20, axis=0)
>>> ebmc.sklearn.RBM(n_components=3, random_state=0).fit_transform(rows).shape
(120, 3)
"""

import warnings
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import needing
from ._program import compile

with needing("sklearn"):
    from sklearn.exceptions import DataConversionWarning
    from sklearn.neural_network import BernoulliRBM
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data

__all__ = ["RBM"]

MAX_EXACT_FEATURES = 64

SPEC = """
param components = 1
param passes = 1
param batch_size = 1
param learning_rate = 1

units v: binary[size(rows)]
units h: hidden binary[components]
connect vh = bipartite(v, h)

# The rate falls to 0 over the last quarter, which takes the noise of small batches out of the weights.
schedule falling = steps([learning_rate * min(1, (100 - i) / 25) for i in range(100)])
learn pcd(
  epochs = passes, batch = batch_size, chains = batch_size, rate = falling,
  momentum = 0, weight_decay = 0, centered = false,
) on rows
"""


class RBM(BernoulliRBM):
    """A restricted Boltzmann machine with the arguments, methods and fitted attributes of `BernoulliRBM`.

    `fit` runs ebmc's persistent contrastive divergence. Unlike `BernoulliRBM`, it shuffles the rows for each pass,
    starts the visible biases at the data's base rates, and lets the rate fall to 0 over the last quarter of the
    updates. A value outside [0, 1] is clipped, with a warning. `partial_fit` is scikit-learn's own single update.
    """

    def fit(self, X: Any, y: Any = None) -> "RBM":
        """Learns from the rows of `X`, whose values are bits or probabilities. `y` is ignored."""
        self._validate_params()
        if self.n_iter == 0:
            super().fit(X)
            return self
        rows = dense(validate_data(self, X, accept_sparse="csr", dtype=(np.float64, np.float32)))
        if rows.min() < 0 or rows.max() > 1:
            message = f"X runs from {rows.min():g} to {rows.max():g}, and is clipped to [0, 1]; scale it first"
            warnings.warn(message, DataConversionWarning, stacklevel=2)
            rows = rows.clip(0, 1)
        random = check_random_state(self.random_state)
        params = {
            "components": self.n_components,
            "passes": self.n_iter,
            "batch_size": self.batch_size,
            "learning_rate": self.learning_rate,
        }
        program = compile(SPEC, data={"rows": rows}, params=params, seed=random.randint(2**31))
        results = program.train(report=False, progress=bool(self.verbose))
        if self.verbose:
            print(results)
        self.components_ = results.weights["vh"].T.astype(rows.dtype)
        self.intercept_visible_ = results.weights["v.bias"].astype(rows.dtype)
        self.intercept_hidden_ = results.weights["h.bias"].astype(rows.dtype)
        self._n_features_out = self.n_components
        means = self._mean_hiddens(rows[random.randint(len(rows), size=self.batch_size)])
        self.h_samples_ = (random.uniform(size=means.shape) < means).astype(rows.dtype)
        return self

    def score_samples(self, X: Any) -> NDArray[Any]:
        """Each row's pseudo-likelihood. It is exact for up to 64 features.

        For more, it is an estimate from one bit. The row's own values choose that bit, so equal rows score the same.
        """
        check_is_fitted(self)
        rows = dense(validate_data(self, X, accept_sparse="csr", reset=False, dtype=np.float64))
        if (width := rows.shape[1]) <= MAX_EXACT_FEATURES:
            return np.asarray(sum(self._conditionals(rows, np.full(len(rows), bit)) for bit in range(width)))
        salt = check_random_state(self.random_state).randint(2**31)
        return np.asarray(width * self._conditionals(rows, [zlib.crc32(row.tobytes(), salt) % width for row in rows]))

    def _conditionals(self, rows: NDArray[Any], bits: Any) -> Any:
        """log P(v_i | the rest) = -log(1 + exp(F(v) - F(v with i flipped))), with one i for each row."""
        chosen, flipped = (np.arange(len(rows)), bits), rows.copy()
        flipped[chosen] = 1 - rows[chosen]
        return -np.logaddexp(0, self._free_energy(rows) - self._free_energy(flipped))


def dense(rows: Any) -> NDArray[Any]:
    return np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows)
