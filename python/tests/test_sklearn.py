import itertools

import numpy as np
import pytest
import scipy.sparse
from scipy.special import logsumexp
from sklearn.datasets import load_digits
from sklearn.exceptions import DataConversionWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from ebmc.sklearn import RBM

PIXELS, DIGITS = load_digits(return_X_y=True)
BITS = (PIXELS >= 8).astype(float)


def likelihood(rbm, rows):
    """Exact, by summing over the hidden states."""
    weights, visible, hidden = rbm.components_, rbm.intercept_visible_, rbm.intercept_hidden_
    states = np.array(list(itertools.product([0, 1], repeat=len(hidden))))
    log_z = logsumexp(states @ hidden + np.logaddexp(0, states @ weights + visible).sum(axis=1))
    return (rows @ visible + np.logaddexp(0, rows @ weights.T + hidden).sum(axis=1)).mean() - log_z


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning", "ignore::ebmc.Warning")
def test_scikit_learns_own_checks():
    assert len(check_estimator(RBM(n_components=8, n_iter=3))) > 40


def test_a_grid_search_tunes_it_in_a_pipeline():
    pipeline = make_pipeline(RBM(n_iter=30, random_state=0), LogisticRegression(max_iter=500))
    search = GridSearchCV(pipeline, {"rbm__n_components": [2, 48]}, cv=2, n_jobs=2).fit(PIXELS / 16, DIGITS)
    assert search.best_params_ == {"rbm__n_components": 48}
    assert search.best_score_ > 0.8


def test_it_fits_no_worse_than_bernoulli_rbm_and_has_its_attributes():
    ours, theirs = (kind(n_components=12, random_state=0).fit(BITS[:1400]) for kind in (RBM, BernoulliRBM))
    assert likelihood(ours, BITS[1400:]) >= likelihood(theirs, BITS[1400:])
    assert {name: np.shape(value) for name, value in vars(ours).items()} == {
        name: np.shape(value) for name, value in vars(theirs).items()
    }
    before = ours.components_.copy()
    ours.partial_fit(BITS[:10])
    assert 0 < abs(ours.components_ - before).max() < 0.2
    assert ours.gibbs(BITS[:3]).shape == (3, 64)


@pytest.mark.parametrize("rows", [BITS, np.hstack([BITS, BITS[::-1, :20]])], ids=["exact", "estimated"])
def test_score_samples_gives_the_pseudo_likelihood(rows):
    rbm = RBM(n_components=12, random_state=0).fit(rows)
    gaps = np.array([rbm._free_energy(rows) - rbm._free_energy(abs(rows - flip)) for flip in np.eye(rows.shape[1])])
    errors = rbm.score_samples(rows) + np.logaddexp(0, gaps).sum(axis=0)
    if rows is BITS:
        assert abs(errors).max() < 1e-9
    else:
        assert abs(errors.mean()) < 5 * errors.std() / np.sqrt(len(errors))


def test_other_forms_of_the_rows_give_the_same_weights():
    def weights(rows):
        return RBM(n_components=4, n_iter=2, random_state=1).fit(rows).components_

    for rows in scipy.sparse.csr_array(BITS), BITS.astype(bool), BITS.astype(np.float32):
        np.testing.assert_array_equal(weights(rows), weights(BITS))
    with pytest.warns(DataConversionWarning, match="from 0 to 255"):
        np.testing.assert_array_equal(weights(255 * BITS), weights(BITS))
