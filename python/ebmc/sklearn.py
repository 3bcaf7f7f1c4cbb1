"""ebmc's RBM as a scikit-learn transformer.

>>> import numpy as np, ebmc.sklearn
>>> rows = np.eye(6).repeat(20, axis=0)
>>> ebmc.sklearn.RBM(n_components=3, random_state=0).fit_transform(rows).shape
(120, 3)
"""

import os
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import needing, warn
from ._program import compile

with needing("sklearn"):
    import joblib
    from sklearn.exceptions import DataConversionWarning
    from sklearn.neural_network import BernoulliRBM
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
    from threadpoolctl import threadpool_info

__all__ = ["RBM"]

# `score_samples` flips every bit of a model with this few features, or this few weights.
MAX_EXACT_FEATURES = 64
MAX_EXACT_WEIGHTS = 2**14
# Of a larger model, it flips this many in each row.
FLIPPED_BITS = 4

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
    updates. It keeps to the threads that `threadpoolctl` and `OMP_NUM_THREADS` allow. `partial_fit` is
    scikit-learn's own single update. Every method clips a value outside [0, 1], with a warning.
    """

    def fit(self, X: Any, y: Any = None) -> "RBM":
        """Learns from the rows of `X`, whose values are bits or probabilities. `y` is ignored."""
        self._validate_params()
        if self.n_iter == 0:
            super().fit(X)
            return self
        rows = clipped(dense(validate_data(self, X, accept_sparse="csr", dtype=(np.float64, np.float32))))
        random = check_random_state(self.random_state)
        params = {
            "components": self.n_components,
            "passes": self.n_iter,
            "batch_size": self.batch_size,
            "learning_rate": self.learning_rate,
        }
        program = compile(SPEC, data={"rows": rows}, params=params, seed=random.randint(2**31))
        results = program._run("train", 1, False, report=False, progress=bool(self.verbose), threads=allowed_threads())
        # A pixel that is always blank harms no feature, and a pipeline's user reads no weight as an estimate.
        warn(warning for warning in results["pcd"].summary["warnings"] if "no finite estimate" not in warning)
        if self.verbose:
            print(results)
        self.components_ = results.weights["vh"].T.astype(rows.dtype)
        self.intercept_visible_ = results.weights["v.bias"].astype(rows.dtype)
        self.intercept_hidden_ = results.weights["h.bias"].astype(rows.dtype)
        self._n_features_out = self.n_components
        means = self._mean_hiddens(rows[random.randint(len(rows), size=self.batch_size)])
        self.h_samples_ = (random.uniform(size=means.shape) < means).astype(rows.dtype)
        return self

    def transform(self, X: Any) -> NDArray[Any]:
        """The probability that each hidden unit is on, given each row."""
        check_is_fitted(self)
        rows = validate_data(self, X, accept_sparse="csr", reset=False, dtype=(np.float64, np.float32))
        return np.asarray(self._mean_hiddens(clipped(rows)))

    def gibbs(self, v: Any) -> Any:
        """The rows after one step of Gibbs sampling."""
        return super().gibbs(clipped(dense(v)))

    def _fit(self, v_pos: Any, rng: Any) -> None:
        super()._fit(clipped(v_pos), rng)

    def score_samples(self, X: Any) -> NDArray[Any]:
        """Each row's pseudo-likelihood. It is exact for up to 64 features, or up to 16,384 weights.

        For more, it is an unbiased estimate from 4 bits, which are drawn for each row on its own.
        """
        check_is_fitted(self)
        rows = clipped(dense(validate_data(self, X, accept_sparse="csr", reset=False, dtype=np.float64)))
        count, width = rows.shape
        is_exact = width <= MAX_EXACT_FEATURES or self.components_.size <= MAX_EXACT_WEIGHTS
        flips = width if is_exact else FLIPPED_BITS
        # The bits are evenly spaced from a random first one, so each is as likely as any other.
        first = np.zeros(count, int) if is_exact else check_random_state(self.random_state).randint(width, size=count)
        fields = rows @ self.components_.T + self.intercept_hidden_
        unflipped = np.logaddexp(0, fields).sum(axis=1)
        scores = np.zeros(count)
        for flip in range(flips):
            bits = (first + flip * width // flips) % width
            change = 1 - 2 * rows[np.arange(count), bits]
            flipped = np.logaddexp(0, fields + change[:, np.newaxis] * self.components_.T[bits]).sum(axis=1)
            # log P(v_i | the rest) = -log(1 + exp(F(v) - F(v with i flipped)))
            scores -= np.logaddexp(0, change * self.intercept_visible_[bits] + flipped - unflipped)
        return np.asarray(scores * (width / flips))


def allowed_threads() -> int:
    """The fewest that BLAS, OpenMP or the machine allow."""
    pools: dict[str, int] = {}
    for pool in threadpool_info():
        # One library of a kind may have been built without threads, which is no limit on the others.
        pools[pool["user_api"]] = max(pools.get(pool["user_api"], 1), pool["num_threads"] or 1)
    # OpenMP reads its variable only when it is loaded. A list there is for nested levels.
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if asked.isdecimal() and int(asked) > 0:
        pools["environment"] = int(asked)
    return int(min([joblib.cpu_count(), *pools.values()]))


def clipped(rows: Any) -> Any:
    """A sparse matrix stays sparse, unless it has a value to clip."""
    if rows.min() >= 0 and rows.max() <= 1:
        return rows
    message = f"X runs from {rows.min():g} to {rows.max():g}, and is clipped to [0, 1]; scale it first"
    warnings.warn(message, DataConversionWarning, stacklevel=3)
    return dense(rows).clip(0, 1)


def dense(rows: Any) -> NDArray[Any]:
    return np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows)
