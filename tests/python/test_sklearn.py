from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import halk
from halk.sklearn import EXPECTED_FAILED_CHECKS, Classifier, Regressor

X, y = make_friedman1(600, n_features=5, noise=1, random_state=0)
classes = np.digitize(y, [12, 17])
both = pytest.mark.parametrize(
    ("model", "y"), [(Regressor(), y), (Classifier(), classes)], ids=["numbers", "classes"]
)


def answers(model):
    return model.predict_proba(X) if isinstance(model, Classifier) else model.predict(X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("model", [Regressor(), Classifier()], ids=repr)
def test_scikit_learns_own_checks_pass(model):
    check_estimator(model, expected_failed_checks=EXPECTED_FAILED_CHECKS)


@pytest.mark.parametrize("shuffle", [None, True])
@both
def test_whole_weights_equal_repeated_and_omitted_rows(model, y, shuffle):
    model = clone(model).set_params(shuffle=shuffle)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    repeated = clone(model).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_array_equal(answers(clone(model).fit(X, y, sample_weight=weights)), answers(repeated))


def test_fractions_add_up_across_calls():
    model = Regressor()
    for start in range(0, len(y), 7):
        model.partial_fit(X[start : start + 7], y[start : start + 7], sample_weight=0.5)
    assert_array_equal(answers(model), answers(Regressor().fit(X[::2], y[::2])))


@pytest.mark.parametrize("weight", [1 / len(y), 2, 50, 1e9])
@both
def test_equal_weights_change_nothing(model, y, weight):
    weighted = clone(model).fit(X, y, sample_weight=np.full(len(y), weight))
    assert_array_equal(answers(weighted), answers(clone(model).fit(X, y)))


def test_survey_weights_fit_as_well_as_none_and_heavy_rows_count_for_more():
    weights = np.random.default_rng(0).uniform(10, 100, 400)
    plain, weighted = (Regressor().fit(X[:400], y[:400], w).score(X[400:], y[400:]) for w in (None, weights))
    assert weighted > plain - 0.03
    is_heavy = np.random.default_rng(0).random(len(y)) < 0.5
    model = Regressor().fit(X, 1.0 * is_heavy, np.where(is_heavy, 90, 10))
    assert model.predict(X).mean() == pytest.approx(0.9, abs=0.06)


def test_a_weight_that_is_no_number_of_repeats_is_refused():
    with pytest.raises(ValueError, match="not negative"):
        Regressor().fit(X, y, sample_weight=-1)
    for weight in -1, 1e9:
        with pytest.raises(ValueError, match="must be from 0 to 10000"):
            Regressor().partial_fit(X, y, sample_weight=weight)


def test_sorted_files_that_were_joined_are_mixed():
    order = np.r_[np.argsort(y[:300]), 300 + np.argsort(y[300:])]
    assert_array_equal(*(answers(Regressor(shuffle=it).fit(X[order], y[order])) for it in (None, True)))


@both
def test_an_interrupted_fit_leaves_the_model_as_it_was(model, y, monkeypatch):
    @contextmanager
    def interrupted(_):
        yield None
        raise KeyboardInterrupt

    fresh, fitted = clone(model), clone(model).fit(X, y)
    before = answers(fitted)
    monkeypatch.setattr(halk.sklearn, "progress_line", interrupted)
    for estimator in fresh, fitted:
        with pytest.raises(KeyboardInterrupt):
            estimator.fit(X[:50, :2], y[:50] + 1)
    assert vars(fresh) == vars(clone(model))
    assert_array_equal(answers(fitted), before)


def test_it_is_tuned_in_a_pipeline_and_beats_a_line():
    search = GridSearchCV(
        make_pipeline(StandardScaler(), Regressor()), {"regressor__max_atoms": [1, 64]}, cv=3
    )
    assert search.fit(X, y).best_params_ == {"regressor__max_atoms": 64}
    assert search.best_score_ > cross_val_score(Ridge(), X, y, cv=3).mean() + 0.1


@pytest.mark.parametrize("key", ["label", "feature"])
@both
def test_sorted_rows_are_learned_as_well_as_any(model, y, key):
    keys = {"label": (y + 1) % 3 if y is classes else y, "feature": -X[:, 3]}
    order = np.argsort(keys[key][:400], kind="stable")
    scores = [clone(model).fit(X[rows], y[rows]).score(X[400:], y[400:]) for rows in (np.arange(400), order)]
    assert scores[1] > scores[0] - 0.05
    in_order = clone(model).partial_fit(
        X[order], y[order], **({"classes": [0, 1, 2]} if y is classes else {})
    )
    assert_array_equal(
        answers(clone(model).set_params(shuffle=False).fit(X[order], y[order])), answers(in_order)
    )


@pytest.mark.parametrize("level", [0.6, 0.9])
def test_intervals_hold_their_share_of_new_labels(level):
    X, y = make_friedman1(4000, n_features=5, noise=1, random_state=1)
    lower, upper = Regressor(level=level).fit(X[:2000], y[:2000]).predict_interval(X[2000:]).T
    assert np.mean((lower <= y[2000:]) & (y[2000:] <= upper)) == pytest.approx(level, abs=0.07)


def test_a_wild_label_is_left_out_with_a_warning():
    with pytest.warns(halk.DataWarning, match="1 of the labels"):
        model = Regressor().fit(X, np.where(np.arange(len(y)) == 300, -9999, y))
    assert model.score(X, y) > 0.85


def test_bad_calls_are_refused():
    with pytest.raises(ValueError, match="--max-atoms must be from 1"):
        Regressor(max_atoms=0).fit(X, y)
    with pytest.raises(ValueError, match="gives no intervals"):
        Regressor(method="halk").fit(X, y).predict_interval(X)
    with pytest.raises(ValueError, match="label 2 is not among"):
        Classifier().partial_fit(X, classes, classes=[0, 1])
    with pytest.raises(ValueError, match="more than 256 classes"):
        Classifier().fit(X, np.arange(len(y)) // 2)
    with pytest.raises(ValueError, match="the limit is 1024"):
        Regressor().fit(np.eye(2, 1025), [1, 2])
