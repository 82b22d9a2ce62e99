"""What `halk.Network` takes, and what it gives back."""

import datetime
import html
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import halk


def pairs(network):
    return set(zip(network.links["from"], network.links["to"], strict=True))


def test_predictions_keep_the_order_index_and_types_of_the_frame(farm):
    shuffled = farm.assign(site=farm.site.map({"east": 1, "north": 2, "west": 3})).sample(
        frac=1, random_state=0
    )
    predictions = halk.Network("power").fit(shuffled).predictions
    assert_frame_equal(predictions[["time", "site"]], shuffled[["time", "site"]])
    assert_array_equal(predictions.observed, shuffled.power)
    assert_array_equal(
        predictions.prediction.sort_index(),
        halk.Network("power").fit(shuffled.sort_index()).predictions.prediction,
    )


@pytest.mark.parametrize(
    "labels", [[False, True], [3, 10, 200], ["3", "10"], [0.5, 2.0], ["a", "=b"]], ids=str
)
def test_classes_come_back_as_they_went_in(farm, labels):
    frame = farm.assign(power=np.array(labels)[(farm.wind / 12 * len(labels)).astype(int)])
    for data in frame, pl.from_pandas(frame):
        network = halk.Network("power", task="classify")
        network.fit(data)
        predicted = network.predict(data)["prediction"].to_list()
        assert {type(label) for label in predicted} == {type(labels[0])}
        assert np.mean(frame.power == predicted) > 0.9


def test_polars_types_equal_their_csv_file(farm, tmp_path):
    frame = pl.from_pandas(farm).with_columns(
        (pl.col("site") + "é").cast(pl.Categorical),
        time=pl.date_range(datetime.date(2024, 1, 1), datetime.date(2024, 7, 18)).gather(np.arange(600) // 3),
        air=pl.col("air").cast(pl.Int16),
        mode=pl.when(pl.col("wind") < 11).then(pl.col("mode")),
        gusty=pl.when(pl.col("wind") > 1).then(pl.col("wind") > 6),
        wind=pl.col("wind").cast(pl.Decimal(6, 2)),
    )
    frame.write_csv(tmp_path / "farm.csv")
    results = [halk.Network("power").fit(data) for data in (frame.lazy(), tmp_path / "farm.csv")]
    assert_array_equal(results[0].predictions["prediction"], results[1].predictions.prediction)
    assert results[0].predictions["time"].dtype == pl.Date
    assert isinstance(results[0].sites, pl.DataFrame)


def test_a_row_without_a_site_is_skipped_with_a_warning(farm):
    farm.loc[5, "site"] = None
    with pytest.warns(halk.DataWarning, match="skipped 1 row with no site") as caught:
        predictions = halk.Network("power").fit(farm).predictions
    assert caught[0].filename == __file__
    assert predictions.index[predictions.prediction.isna()].tolist() == [5]


def test_every_form_of_a_graph_gives_the_same_links(farm, tmp_path):
    edges = pd.DataFrame({"from": ["east", "north"], "to": ["north", "west"], "tolerance": [0.5, None]})
    edges.to_csv(tmp_path / "edges.csv", index=False)
    graph = nx.Graph([("east", "north", {"tolerance": 0.5}), ("north", "west")])
    forms = [
        tmp_path / "edges.csv",
        edges,
        pl.from_pandas(edges),
        graph,
        [("east", "north", 0.5), ("north", "west")],
    ]
    networks = [halk.Network("power", edges=form) for form in forms] + [halk.Network("power", sites=graph)]
    for network in networks:
        network.fit(farm)
        assert_frame_equal(network.links, networks[0].links)
    exported = networks[0].to_networkx()
    assert set(exported.edges) == set(graph.to_directed().edges)
    assert exported.edges["north", "east"]["tolerance"] == 0.5
    assert exported.nodes["east"]["learned"] == 200


@pytest.mark.parametrize("keyword", ["sites", "edges"])
def test_a_loaded_network_keeps_its_graph_when_fitted_afresh(farm, tmp_path, keyword):
    tables = {
        "sites": pd.DataFrame({"site": ["east", "north", "west"], "x": [0, 5, 1], "y": [0, 0, 0]}),
        "edges": [("east", "west", 0.2), ("west", "east", 0.3), ("north", "west")],
    }
    network = halk.Network(
        "power", neighbours=1, cyclic={"wind": 12}, bounds=(-5, None), **{keyword: tables[keyword]}
    )
    expected = network.fit(farm).predictions
    assert pairs(network) == {("east", "west"), ("west", "east"), ("north", "west"), ("west", "north")}
    network.save(tmp_path / "farm.halk")
    assert_frame_equal(
        halk.Network.load(tmp_path / "farm.halk").fit(farm).predictions, expected, check_exact=True
    )


def test_resuming_can_redraw_the_graph(farm):
    network = halk.Network("power")
    network.fit(farm[:300])
    network.resume(farm[300:], edges=[("east", "west"), ("north", "west")])
    assert ("east", "north") not in pairs(network)
    assert network.sites.learned.sum() == farm.power.count()


def test_atoms_and_weights_rebuild_the_function(farm):
    network = halk.Network(
        "power", features="wind", method="halk", kernel="gaussian", bandwidth=2, scale="none", tolerance=0
    )
    network.fit(farm)
    atoms, wind = network.atoms("north"), np.linspace(0, 12, 9)
    by_hand = np.exp(-((wind[:, None] - atoms.wind.to_numpy()) ** 2) / 8) @ atoms.weight
    assert_allclose(network.predict({"wind": wind}, site="north").prediction, by_hand, atol=1e-9)
    assert (network.links.multiplier > 0).all()


def test_a_name_in_a_list_may_hold_a_comma(farm):
    network = halk.Network("power", features=pd.Index(["wind, m/s"]), max_atoms=np.int64(8))
    network.fit(farm.rename(columns={"wind": "wind, m/s"}))
    assert network.features == ["wind, m/s"]
    assert network.sites.atoms.max() <= 8


def test_the_first_single_row_settles_the_features(farm):
    network = halk.Network("power")
    for row in farm.to_dict("records"):
        network.learn_one(row)
    table = halk.Network("power")
    table.fit(farm)
    assert_frame_equal(network.predict(farm), table.predict(farm), check_exact=True)
    with pytest.warns(halk.DataWarning, match="was not learned"):
        network.learn_one(row, "high")


def test_a_whole_float_is_a_count(farm):
    assert halk.Network("power", max_atoms=8.0).fit(farm).sites.atoms.max() <= 8


def test_predictions_and_refused_rows_leave_no_trace(farm):
    network, x = halk.Network("power"), {"wind": 3, "air": 9}
    network.predict_one({"other": 1})
    with pytest.raises(ValueError, match="row"):
        network.learn_one({"other": 1}, 2, time="soon")
    assert pickle.dumps(network) == pickle.dumps(halk.Network("power"))
    # The last round is open.
    network.fit(farm[:301])
    before = pickle.dumps(network)
    with pytest.warns(halk.DataWarning, match='did you mean "east"') as caught:
        network.predict_one(x, site="East")
    assert caught[0].filename == __file__
    network.predict_one(x, site="south", time="2025-01-01")
    assert network.predict_one(x, site="east") == network.predict_one(x, site="east") != 0
    for call in lambda: network.predict_one(x), lambda: network.learn_one(x, 1, site="south"):
        with pytest.raises(ValueError, match=r"needs a site|has no time"):
            call()
    assert pickle.dumps(network) == before
    network.predict_one(x, site="east")
    assert_frame_equal(
        network.resume(farm[301:]).predictions,
        halk.Network("power").fit(farm).predictions[301:],
        check_exact=True,
    )


def test_a_new_site_is_predicted_as_in_a_replay(farm):
    farm.loc[(farm.index >= 300) & (farm.site == "east"), "site"] = "south"
    by_row, replayed = halk.Network("power"), halk.Network("power")
    by_row.fit(farm[:300])
    replayed.fit(farm[:300])
    predictions = []
    for row in farm[300:].to_dict("records"):
        predictions.append(by_row.predict_one(row))
        by_row.learn_one(row)
    assert_array_equal(predictions, replayed.resume(farm[300:]).predictions.prediction)


@pytest.mark.filterwarnings("error")
def test_single_rows_that_look_wrong_are_warned_of(farm):
    network = halk.Network("power")
    network.fit(farm)
    network.predict_one({"Wind": None, "note": 1}, site="east")
    with pytest.warns(halk.DataWarning, match='none of the model.s features; did you mean "wind" for "wnd"'):
        network.predict_one({"wnd": 3}, site="east")
    with pytest.warns(halk.DataWarning, match="earlier than") as caught:
        network.learn_one(farm.iloc[3])
    assert caught[0].filename == __file__


def test_a_first_single_row_has_its_dates_left_out():
    network = halk.Network()
    network.learn_one({"a": 1, "born": datetime.date(2024, 1, 1)}, 2)
    assert network.features == ["a"]


def test_an_array_must_be_as_wide_as_the_fitted_one(tmp_path):
    X, network = np.random.default_rng(0).normal(size=(50, 3)), halk.Network()
    network.fit(X[:, 1:], X[:, 0])
    network.save(tmp_path / "a.halk")
    for model in network, halk.Network.load(tmp_path / "a.halk"):
        assert len(model.predict(X[:, 1:])) == 50
        with pytest.raises(ValueError, match="has 3 columns, and the network was fitted on 2"):
            model.predict(X)
        with pytest.raises(ValueError, match="has 3 columns"):
            model.resume(X, X[:, 0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["timestamp", "date", "read at"])
def test_an_index_of_dates_is_the_time_and_a_column_of_them_is_pointed_out(farm, name):
    expected = halk.Network("power").fit(farm).predictions.prediction
    renamed, network = farm.rename(columns={"time": name}), halk.Network("power")
    backwards = renamed[:300].sort_values(name, ascending=False, kind="stable")
    first = network.fit(backwards.set_index(name)).predictions.prediction
    assert_array_equal(first, expected[backwards.index])
    assert_array_equal(network.resume(renamed[300:].set_index(name)).predictions.prediction, expected[300:])
    for data in renamed, pl.from_pandas(renamed):
        with pytest.warns(halk.DataWarning, match=f"did you mean .*{name}") as caught:
            network.fit(data)
        assert [warning.filename for warning in caught] == [__file__]


def test_a_category_type_means_categories_or_classes(farm):
    codes = farm.assign(
        site=farm.site.map({"east": "1", "north": "2", "west": "3"}),
        mode=farm["mode"].map({"quiet": "01", "full": "10"}),
        power=np.where(farm.wind > 6, "02", "10"),
    )
    expected = halk.Network("power", categories="mode", task="classify").fit(codes).predictions
    typed = codes.astype(dict.fromkeys(["site", "mode", "power"], "category"))
    for data in typed, pl.from_pandas(typed):
        network = halk.Network("power")
        assert_array_equal(network.fit(data).predictions[expected.columns[-1]], expected.iloc[:, -1])
        assert network.classes == ["02", "10"]
    for settings in {"ignore": "mode"}, {"features": ["air", "wind"]}:
        network = halk.Network("power", **settings)
        network.fit(typed)
        assert network.features == ["air", "wind"]


@pytest.mark.parametrize("sites", [[1, 2, 10], ["1", "2", "10"]], ids=str)
def test_sites_come_back_as_they_went_in(farm, sites):
    frame, network, by_row = farm.assign(site=sites * 200), halk.Network("power"), halk.Network("power")
    result = network.fit(frame)
    for row in frame[:3].to_dict("records"):
        by_row.learn_one(row)
    for found in (
        result.sites.site,
        result.links["to"],
        network.sites.site,
        network.links["from"],
        by_row.sites.site,
    ):
        assert set(found) == set(sites)
    assert set(network.to_networkx()) == set(sites)


def test_threads_may_share_a_network(farm):
    network = halk.Network("power")
    network.fit(farm)
    with ThreadPoolExecutor(4) as pool:
        for frame in pool.map(network.predict, [farm] * 16):
            assert_frame_equal(frame, network.predict(farm))


def test_an_unfitted_network_pickles(farm):
    network = pickle.loads(
        pickle.dumps(halk.Network("power", edges=nx.path_graph(["east", "north", "west"])))
    )
    assert len(network.fit(farm).links) == 4


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda farm: halk.Network(max_atom=3), ValueError, "'--max-atom'.*'--max-atoms'"),
        (lambda farm: halk.Network(out="x.halk"), ValueError, "call save"),
        (lambda farm: halk.Network(seed=-1), ValueError, "--seed.*a whole number, 0 or more"),
        (lambda farm: halk.Network(features=[], lags=2), ValueError, "features is empty"),
        (lambda farm: halk.Network(level=90), ValueError, "--level must be between 0 and 1"),
        (lambda farm: halk.Network(ridge=float("nan")), ValueError, "--ridge must be"),
        (lambda farm: halk.Network(sites="nowhere.csv"), FileNotFoundError, "cannot read nowhere.csv"),
        (lambda farm: halk.Network().fit(farm), ValueError, "--target: name the column"),
        (lambda farm: halk.Network("powr").fit(farm), ValueError, "did you mean .power"),
        (lambda farm: halk.Network("power").fit(farm[:0]), ValueError, "no rows"),
        (lambda farm: halk.Network("power").fit("nowhere.csv"), FileNotFoundError, "cannot read nowhere.csv"),
        (lambda farm: halk.Network("power").fit(3), TypeError, "a table is"),
        (
            lambda farm: halk.Network("power").fit(farm[["air", "air", "power"]]),
            ValueError,
            "two columns called 'air'",
        ),
        (
            lambda farm: halk.Network("power").fit(farm.assign(air=[[1]] * 600)),
            TypeError,
            "'air' holds lists",
        ),
        (lambda farm: halk.Network().fit(np.eye(3), [1.5, 2]), ValueError, "it has 2 rows, and the others 3"),
        (lambda farm: halk.Network("power").predict(farm), ValueError, "call fit"),
        (lambda farm: halk.Network("power").compare(farm, only="best"), ValueError, "possible values: auto"),
        (
            lambda farm: halk.Network("power", edges=[("east", "east")]).fit(farm),
            ValueError,
            "edges, row 1: .* linked to itself",
        ),
        (lambda farm: halk.Network("power", method="halk", step=1e3).fit(farm), ValueError, "--step"),
        (lambda farm: halk.Network.load(__file__), ValueError, "is not a halk model"),
    ],
)
def test_bad_calls_raise_ordinary_exceptions(farm, call, kind, message):
    with pytest.raises(kind, match=message):
        call(farm)


def test_a_refused_call_leaves_the_network_as_it_was(farm):
    network = halk.Network("power")
    network.fit(farm)
    before = network.predict(farm)
    for call, message in [
        (lambda: network.fit(farm.drop(columns="power")), "power"),
        (lambda: network.resume(farm.drop(columns="air")), "a feature of the model"),
        (lambda: network.resume(farm, max_atoms=4), "cannot be set on resuming"),
        (lambda: network.predict(farm, site="nort"), 'did you mean "north"'),
        (lambda: network.learn_one({"wind": 1}, 2, site="east"), "it has no time"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert_frame_equal(network.predict(farm), before, check_exact=True)


@pytest.mark.parametrize("call", ["fit", "compare"])
def test_a_notebook_shows_the_report_of_the_command_line(farm, command, tmp_path, call):
    farm.assign(site=farm.site + '"><b>').to_csv(tmp_path / "farm.csv", index=False)
    command(
        call,
        tmp_path / "farm.csv",
        "--target=power",
        "--report",
        tmp_path / "a.html",
        "--trace",
        tmp_path / "a.csv",
    )
    result = pickle.loads(pickle.dumps(getattr(halk.Network("power"), call)(tmp_path / "farm.csv")))
    assert_frame_equal(result.trace, pd.read_csv(tmp_path / "a.csv"))
    result.save_report(tmp_path / "b.html")
    theirs, ours = ((tmp_path / name).read_text("utf-8") for name in ("a.html", "b.html"))
    assert re.findall("<h2.*?</h2>", ours) == re.findall("<h2.*?</h2>", theirs) != []
    inline = re.fullmatch('<iframe sandbox[^<>]* srcdoc="([^"<>]*)"></iframe>', result._repr_html_())
    assert html.unescape(inline[1]) == ours
