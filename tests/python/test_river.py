import math
import pickle
import random

import numpy as np
import pandas as pd
import pytest
from river import checks, datasets, evaluate, linear_model, metrics, preprocessing

from halk.river import Classifier, Regressor


def stream(rows, seed=0):
    rng = random.Random(seed)
    for _ in range(rows):
        x = {"a": rng.uniform(-2, 2), "b": rng.uniform(-2, 2)}
        yield x, math.sin(2 * x["a"]) + x["b"] + rng.gauss(0, 0.05)


def replay(model, rows):
    """Each prediction's error."""
    errors = []
    for x, y in rows:
        errors.append(abs(model.predict_one(x) - y))
        model.learn_one(x, y)
    return errors


@pytest.mark.parametrize("model", [Regressor(), Classifier()], ids=str)
def test_rivers_own_checks_pass_with_no_exemption(model):
    assert not model._unit_test_skips()
    checks.check_estimator(model)


@pytest.mark.parametrize(
    ("model", "peer", "dataset", "metric"),
    [
        (Regressor(), linear_model.LinearRegression(intercept_lr=0.1), datasets.TrumpApproval(), metrics.MAE),
        (Classifier(), linear_model.LogisticRegression(), datasets.Phishing(), metrics.LogLoss),
    ],
    ids=["numbers", "classes"],
)
def test_it_beats_a_linear_model_in_a_pipeline(model, peer, dataset, metric):
    ours, theirs = (
        evaluate.progressive_val_score(dataset, preprocessing.StandardScaler() | last, metric()).get()
        for last in (model, peer)
    )
    assert ours < theirs


def test_the_order_and_kind_of_names_and_values_change_nothing():
    rows = list(stream(300))
    expected = replay(Regressor(), rows)
    assert replay(Regressor(), [(dict(random.sample(list(x.items()), 2)), y) for x, y in rows]) == expected
    assert (
        replay(Regressor(), [({1: x["a"], ("z", 2): None, "b": str(x["b"])}, y) for x, y in rows]) == expected
    )
    assert replay(Regressor(), [(pd.Series(x), np.float64(y)) for x, y in rows]) == expected


def test_a_feature_that_comes_after_a_long_run_is_learned_and_the_rest_is_kept():
    model = Regressor()
    before = replay(model, stream(5000))
    rows = [({**x, "late": k % 2}, y + k % 2) for k, (x, y) in enumerate(stream(3000, seed=1))]
    model.learn_one(*rows[0])
    assert np.mean(replay(pickle.loads(pickle.dumps(model)), stream(200, seed=2))) < 1.5 * np.mean(
        before[-200:]
    )
    assert np.mean(replay(model, rows)[-300:]) < 0.2


def test_a_feature_that_vanishes_is_missing_and_may_return():
    model = Regressor()
    replay(model, stream(1000))
    assert (
        model.predict_one({"a": 1})
        == model.predict_one({"a": 1, "b": None})
        == model.predict_one({"a": 1, "b": math.nan})
    )
    replay(model, [({"a": x["a"]}, y) for x, y in stream(100, seed=1)])
    assert np.mean(replay(model, stream(600, seed=2))[-200:]) < 0.2


def test_predicting_changes_nothing():
    quiet, asked = Regressor(), Regressor()
    for x, y in stream(200):
        asked.predict_one(x)
        asked.predict_one({"a": 0.5, "unknown": 3})
        quiet.learn_one(x, y)
        asked.learn_one(x, y)
    assert replay(quiet, stream(100, seed=1)) == replay(asked, stream(100, seed=1))


def test_sparse_rows_with_ever_new_names_are_learned():
    rng = random.Random(0)
    words = [rng.randrange(min(40, 1 + row // 5)) for row in range(1500)]
    rows = [({f"is_{word}": 1}, word % 3) for word in words]
    assert np.mean(replay(Regressor(sparse=True), rows)[-300:]) < 0.2


def test_a_row_is_learned_as_it_is_given_after_a_prediction_nearby():
    quiet, asked = Regressor(), Regressor()
    for a in np.random.default_rng(0).normal(size=500):
        asked.predict_one({"a": a + 0.05})
        for model in quiet, asked:
            model.learn_one({"a": a}, 3 * a)
    assert asked.predict_one({"a": 0.0}) == quiet.predict_one({"a": 0.0}) == pytest.approx(0, abs=0.03)


@pytest.mark.parametrize("kind", [pd.Timestamp.date, pd.Timestamp.to_pydatetime, pd.Timestamp.to_numpy, str])
def test_dates_are_left_out(kind):
    rows, days = list(stream(100)), pd.date_range("2024-01-01", periods=100)
    dated = [({**x, "when": kind(day)}, y) for (x, y), day in zip(rows, days, strict=True)]
    assert replay(Regressor(), dated) == replay(Regressor(), rows)


def test_late_labels_are_learned_with_their_own_rows():
    rows = [({"a": math.sin(day / 30)}, math.sin(day / 30) ** 2) for day in range(1000)]
    quiet, asked = Regressor(), Regressor()
    for (ahead, _), (x, y) in zip(rows[3:], rows, strict=False):
        asked.predict_one(ahead)
        asked.learn_one(x, y)
        quiet.learn_one(x, y)
    assert [asked.predict_one(x) for x, _ in rows] == [quiet.predict_one(x) for x, _ in rows]


def test_weights_are_repeats():
    weighted, repeated = Regressor(), Regressor()
    for k, (x, y) in enumerate(stream(200)):
        weighted.learn_one(x if k % 3 else {"unseen": 1}, y, w=k % 3)
        for _ in range(k % 3):
            repeated.learn_one(x, y)
    assert replay(weighted, stream(100, seed=1)) == replay(repeated, stream(100, seed=1))


@pytest.mark.parametrize("labels", [[False, True], [1, 2, 3], [1, 0, 7], ["b", ("a", 1), 2.5]], ids=str)
def test_classes_are_the_labels_that_came(labels):
    model = Classifier()
    assert model.predict_one({"a": 0}) is None
    for k in range(300):
        model.learn_one({"a": k % len(labels)}, labels[k % len(labels)])
    assert model.predict_proba_one({"a": 0}).keys() == set(labels)
    assert [repr(model.predict_one({"a": k})) for k in range(len(labels))] == list(map(repr, labels))


def test_bad_rows_are_refused_and_harm_nothing():
    model = Regressor()
    replay(model, stream(50))
    before = pickle.dumps(model)
    for x, y, kind, message in [
        ({"many": [1, 2]}, 1, TypeError, "feature 'many' is a list"),
        ([1, 2], 1, TypeError, "a row is a dictionary"),
        ({"a": 1}, "high", TypeError, "must be real number"),
        (dict.fromkeys(range(2000), 1), 1, ValueError, "the limit is 1024"),
    ]:
        with pytest.raises(kind, match=message):
            model.learn_one(x, y)
    assert pickle.dumps(model) == before
    with pytest.raises(ValueError, match="--loss hinge needs --task classify"):
        Regressor(loss="hinge")
