"""However the rows come, the predictions are those of the command line, to the last bit."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import halk


def read(source):
    return pl.read_csv(source).to_pandas()


def assert_same(ours, theirs):
    assert list(ours.columns) == list(theirs.columns)
    for name in ours.columns.drop("time", errors="ignore"):
        a, b = (
            frame[name].astype(object).where(frame[name].notna(), None).tolist() for frame in (ours, theirs)
        )
        assert a == b, name


def chunks(frame, size=7):
    return [frame.iloc[start : start + size] for start in range(0, len(frame), size)]


@pytest.fixture
def replay(command, tmp_path):
    """Runs `halk fit` on a frame. Returns its predictions, its summary and what `halk predict` gives."""

    def run(frame, *flags):
        data, model, predictions = (tmp_path / name for name in ("data.csv", "model.halk", "predictions.csv"))
        frame.to_csv(data, index=False)
        summary = command(
            "fit", data, "--target=power", *flags, "--out", model, "--predictions", predictions, "--json"
        )
        return read(predictions), json.loads(summary), read(io.StringIO(command("predict", model, data)))

    return run


def test_frames_and_paths_give_the_results_of_the_command_line(labelled, replay, tmp_path):
    predictions, summary, saved = replay(labelled)
    del summary["seconds"]
    for data in labelled, pl.from_pandas(labelled), tmp_path / "data.csv":
        network = halk.Network(target="power")
        result, function = network.fit(data), network.predict(data)
        frames = [
            frame.to_pandas() if isinstance(data, pl.DataFrame) else frame
            for frame in (result.predictions, function)
        ]
        assert_same(frames[0], predictions)
        assert_same(frames[1], saved)
        assert {name: result.summary[name] for name in summary} == summary


def test_model_files_pass_both_ways(labelled, replay, command, tmp_path):
    first, rest = labelled[:301], labelled[301:]
    whole, _, saved = replay(labelled)
    network = halk.Network(target="power")
    network.fit(labelled)
    network.save(tmp_path / "python.halk")
    assert_same(read(io.StringIO(command("predict", tmp_path / "python.halk", tmp_path / "data.csv"))), saved)
    replay(first)
    assert_same(halk.Network.load(tmp_path / "model.halk").resume(rest).predictions, whole[301:])


@pytest.mark.filterwarnings("ignore::halk.DataWarning")
@pytest.mark.parametrize(
    "settings", [{}, {"method": "halk", "tolerance": 0.01}, {"delay": 2, "lags": 2}], ids=str
)
def test_chunks_and_single_rows_equal_the_whole_frame_through_pickles(farm, settings):
    settings |= {"target": "power", "features": ["wind", "air", "mode"]}
    whole = halk.Network(**settings)
    expected = whole.fit(farm).predictions

    in_chunks, parts = halk.Network(**settings), []
    for chunk in chunks(farm):
        parts.append(in_chunks.resume(chunk).predictions)
        if len(parts) % 20 == 0:
            in_chunks = pickle.loads(pickle.dumps(in_chunks))
    assert_frame_equal(pd.concat(parts), expected, check_exact=True)

    by_row, predictions = halk.Network(**settings), []
    for row in farm.to_dict("records"):
        site, time, label = row.pop("site"), row.pop("time"), row.pop("power")
        predictions.append(by_row.predict_one(row, site=site, time=time))
        if "lower" in expected and len(predictions) == 500:
            assert by_row.predict_interval_one(row, site=site, time=time) == tuple(
                expected.loc[499, ["lower", "upper"]]
            )
        by_row.learn_one(row, label, site=site, time=time)
        if len(predictions) % 100 == 0:
            by_row = pickle.loads(pickle.dumps(by_row))
    assert_array_equal(predictions, expected.prediction)
    for network in in_chunks, by_row:
        assert_frame_equal(network.predict(farm), whole.predict(farm), check_exact=True)


@pytest.mark.parametrize("task", ["flags", "words"])
def test_single_rows_of_classes_go_on_from_a_table(labelled):
    expected = halk.Network(target="power").fit(labelled).predictions[100:]
    network, labels, probabilities = halk.Network(target="power"), [], []
    network.fit(labelled[:100])
    for row in labelled[100:].to_dict("records"):
        labels.append(network.predict_one(row))
        probabilities.append(network.predict_proba_one(row)[network.classes[-1]])
        network.learn_one(row)
    assert labels == expected.prediction.tolist()
    assert_array_equal(probabilities, expected.iloc[:, -1])


def test_a_second_fit_starts_afresh(farm):
    other = farm[::-1].drop(columns="air").assign(power=farm.power * 100, site=farm.site + "2")
    network = halk.Network(target="power")
    network.fit(other)
    assert_frame_equal(
        network.fit(farm).predictions, halk.Network("power").fit(farm).predictions, check_exact=True
    )


def test_river_estimators_predict_as_the_command_line_does(labelled, task, replay):
    frame = labelled.drop(columns=["time", "site"])
    expected = replay(frame)[0].iloc[:, 3 if task == "numbers" else -1]
    model, predictions = halk.river.Regressor() if task == "numbers" else halk.river.Classifier(), []
    for x in frame.to_dict("records"):
        y = x.pop("power")
        last = True if task == "flags" else "mid"
        predictions.append(
            model.predict_one(x) if task == "numbers" else model.predict_proba_one(x).get(last, 0.0)
        )
        model.learn_one(x, y)
        if len(predictions) % 100 == 0:
            model = pickle.loads(pickle.dumps(model))
    # Before the first row, a table already knows that its classes are false and true.
    assert_array_equal(predictions[1:], expected[1:])


def test_sklearn_estimators_predict_as_the_command_line_does(labelled, task, replay):
    frame = labelled[["wind", "air", "power"]]
    saved, (X, y) = replay(frame)[2], (frame[["wind", "air"]], frame.power)
    kind = halk.sklearn.Regressor if task == "numbers" else halk.sklearn.Classifier
    classes = {} if task == "numbers" else {"classes": y.unique()}
    models = [kind().fit(X, y), kind().fit(X[["air"]], y[::-1]).fit(X, y)]
    for size in 1, 7:
        model = kind()
        for count, chunk in enumerate(chunks(frame, size)):
            model.partial_fit(chunk[X.columns], chunk.power, **classes)
            if count % 50 == 0:
                model.predict(X[:1])
                model = pickle.loads(pickle.dumps(model))
        models.append(model)
    for model in models:
        assert_array_equal(model.predict(X), saved.prediction)
        if task == "numbers":
            assert_array_equal(model.predict_interval(X), saved[["lower", "upper"]])
        else:
            assert_array_equal(model.predict_proba(X)[:, -1], saved.iloc[:, -1])


def test_arrays_equal_frames(farm):
    frame = farm[["time", "site", "air", "wind", "power"]]
    expected = halk.Network("power").fit(frame).predictions
    X, beside = (
        frame[["air", "wind"]].to_numpy(),
        {"site": frame.site.to_numpy(), "time": frame.time.to_numpy()},
    )
    forms = [
        halk.Network().fit(X, frame.power.to_numpy(), **beside),
        halk.Network(features=["wind", "air"]).fit(
            np.asfortranarray(X)[:, ::-1], list(frame.power), **beside
        ),
        halk.Network("power").fit(frame.to_records(index=False)),
        halk.Network("power").fit({name: column.to_numpy() for name, column in frame.items()}),
        halk.Network("power").fit(frame.set_index(["time", "site"])),
        halk.Network("power").fit(
            frame.set_index("time").rename_axis(None).tz_localize("UTC").tz_convert("Asia/Tokyo")
        ),
        halk.Network("power").fit(frame.convert_dtypes()),
        halk.Network("power").fit(frame.convert_dtypes(dtype_backend="pyarrow")),
        halk.Network("power").fit(frame.astype(object)),
        halk.Network("power").fit(frame.astype({"site": "category"})),
        halk.Network("power").fit(pl.from_pandas(frame).to_arrow()),
        halk.Network("power").fit(io.StringIO(frame.to_csv(index=False))),
    ]
    for result in forms:
        assert_same(result.predictions, expected)


def test_a_comparison_is_that_of_the_command_line(farm, command, tmp_path):
    farm.to_csv(tmp_path / "farm.csv", index=False)
    only = ["alone", "persistence"]
    theirs = json.loads(
        command("compare", tmp_path / "farm.csv", "--target=power", "--only", ",".join(only), "--json")
    )
    ours = halk.Network("power").compare(farm, only=only)
    assert ours.results["name"].tolist() == ["auto", *only]
    assert ours.results.rmse.tolist() == [entry["score"]["rmse"] for entry in theirs["results"]]
    assert ours.summary["verdict"] == theirs["verdict"]
