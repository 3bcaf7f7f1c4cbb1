import itertools

import numpy as np
import pytest
import scipy.sparse
import threadpoolctl
from scipy.special import logsumexp
from sklearn.datasets import load_digits
from sklearn.exceptions import DataConversionWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import ebmc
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


@pytest.mark.parametrize("rows", [BITS, np.hstack([BITS, BITS[::-1, :20]])[:400]], ids=["exact", "estimated"])
def test_score_samples_gives_the_pseudo_likelihood(rows):
    rbm = RBM(n_components=12 if rows is BITS else 200, n_iter=2, random_state=0).fit(rows)
    gaps = np.array([rbm._free_energy(rows) - rbm._free_energy(abs(rows - flip)) for flip in np.eye(rows.shape[1])])
    errors = rbm.score_samples(rows) + np.logaddexp(0, gaps).sum(axis=0)
    if rows is BITS:
        assert abs(errors).max() < 1e-9
    else:
        assert abs(errors.mean()) < 5 * errors.std() / np.sqrt(len(errors))


@pytest.mark.parametrize("components", [8, 200], ids=["exact", "estimated"])
def test_equal_rows_do_not_share_their_error(components):
    rows = np.zeros((1000, 100))
    rows[:, :3] = np.random.default_rng(0).random((1000, 3)) < 0.5
    rbm = RBM(components, n_iter=2, random_state=0).fit(rows)
    kinds, counts = np.unique(rows, axis=0, return_counts=True)
    gaps = np.array([rbm._free_energy(kinds) - rbm._free_energy(abs(kinds - flip)) for flip in np.eye(100)])
    exact = -np.average(np.logaddexp(0, gaps).sum(axis=0), weights=counts)
    for seed in range(5):
        scores = rbm.set_params(random_state=seed).score_samples(rows)
        assert abs(scores.mean() - exact) < (1e-9 if components == 8 else 5 * scores.std() / np.sqrt(len(rows)))


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("method", ["fit_transform", "transform", "score_samples", "gibbs", "partial_fit"])
def test_every_method_clips_as_fit_does(method, form):
    def outcome(rows):
        rbm = RBM(3, n_iter=1, random_state=0).fit(BITS[:50])
        result = getattr(rbm, method)(form(rows))
        return rbm.components_ if method == "partial_fit" else result

    with pytest.warns(DataConversionWarning, match="from 0 to 255"):
        np.testing.assert_allclose(outcome(255 * BITS[:50]), outcome(BITS[:50]))


def test_it_keeps_to_the_limits_on_threads(monkeypatch):
    asked, run = [], ebmc.Program._run

    def recorded(program, *arguments, **options):
        asked.append(options["threads"])
        return run(program, *arguments, **options)

    monkeypatch.setattr(ebmc.Program, "_run", recorded)
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    rbm = RBM(2, n_iter=1)
    with threadpoolctl.threadpool_limits(3):
        rbm.fit(BITS[:20])
        with threadpoolctl.threadpool_limits(1, user_api="blas"):
            rbm.fit(BITS[:20])
        monkeypatch.setenv("OMP_NUM_THREADS", "2,1")
        rbm.fit(BITS[:20])
    assert asked == [3, 1, 2]


def test_other_forms_of_the_rows_give_the_same_weights():
    def weights(rows):
        return RBM(n_components=4, n_iter=2, random_state=1).fit(rows).components_

    for rows in scipy.sparse.csr_array(BITS), BITS.astype(bool), BITS.astype(np.float32):
        np.testing.assert_array_equal(weights(rows), weights(BITS))
    with pytest.warns(DataConversionWarning, match="from 0 to 255"):
        np.testing.assert_array_equal(weights(255 * BITS), weights(BITS))
