"""A network of sites, as Python users drive it."""

from __future__ import annotations

import json
import math
import os
import threading
from collections.abc import Iterable, Mapping
from typing import Any, Self

import pandas as pd

from halk import _frames, _halk, _implied, _tables
from halk._frames import Frame
from halk._notices import progress_line, warn
from halk._result import LINK_COLUMNS, Comparison, Result
from halk._settings import encode, names
from halk._tables import Data

Row = Mapping[Any, Any]


class Network:
    """Sites that each learn their own model, and borrow from their neighbours.

    Keywords are the flags of `halk fit`, with `_` for `-`: `Network(target="visib", max_atoms=64)`. `sites`
    and `edges` may be paths, frames or a networkx graph. Long calls show their progress in a terminal or a
    notebook, unless `progress` says otherwise.

    A table is a pandas or Polars frame, a path, a list of paths, an open file, a dictionary of columns or a
    NumPy array. `y`, `site` and `time` add columns that it lacks, and `site` may be one name for every row.
    """

    def __init__(self, target: str | None = None, *, progress: bool | None = None, **settings: Any) -> None:
        self._settings = settings if target is None else {"target": target, **settings}
        self._progress = progress
        self._engine: _halk.Engine | None = None
        self._text_labels = self._numbered_sites = False
        # What the fitted frame's types added to the settings, and the width of the fitted array.
        self._implied: dict[str, Any] = {}
        self._width: int | None = None
        self._lock = threading.RLock()
        _checked(self._settings)

    def fit(self, data: Any, y: Any = None, *, site: Any = None, time: Any = None) -> Result:
        """Starts afresh and replays a table, predicting each row before learning it."""
        settings = self._with_target(y is not None)
        table = _table(settings, data, y, site, time)
        implied = _implied.settings(table, settings)
        with self._lock, progress_line(self._progress) as progress:
            self._engine, outcome = _halk.Engine.fit(_checked(settings | implied), table.inputs(), progress)
            self._settings, self._implied, self._width = settings, implied, table.width
            self._text_labels = self._numbered_sites = False
        result = self._result(outcome, table)
        _warn_of_time(table, settings | implied, result.summary)
        return result

    def resume(
        self, data: Any, y: Any = None, *, site: Any = None, time: Any = None, **settings: Any
    ) -> Result:
        """Replays more rows, as if they had been part of the earlier tables. A new network is fitted.

        `settings` may say how these files are written, or give new `sites` or `edges`.
        """
        with self._lock:
            if self._engine is None:
                before, self._settings = self._settings, self._settings | settings
                try:
                    return self.fit(data, y, site=site, time=time)
                finally:
                    if self._engine is None:
                        self._settings = before
            table = self._further_table(data, y, site, time)
            given = _checked({"threads": self._settings.get("threads")} | settings)
            with progress_line(self._progress) as progress:
                outcome = self._engine.resume(given, table.inputs(), progress)
            if settings.keys() & {"sites", "edges"}:
                self._settings |= {name: settings.get(name) for name in ("sites", "edges")}
        return self._result(outcome, table)

    def predict(self, data: Any, *, site: Any = None, time: Any = None, **settings: Any) -> Frame:
        """Each row's value under its site's function, as `halk predict` gives it. Nothing is learned.

        `settings` may say how these files are written.
        """
        if others := settings.keys() - {"missing", "encoding", "decimal", "time_format"}:
            raise TypeError(f"predict() got an unexpected keyword argument {others.pop()!r}")
        table = self._further_table(data, None, site, time)
        with self._lock, progress_line(self._progress) as progress:
            answers = self._fitted().predict(_checked(settings), table.inputs(), progress)
        warn(answers.warnings)
        return _frames.predictions(answers, table, ["site"], self._text_labels)

    def compare(
        self, data: Any, y: Any = None, *, site: Any = None, time: Any = None, only: Iterable[str] | str = ()
    ) -> Comparison:
        """Replays a table for every method and baseline, or `only` for some. This network is unchanged."""
        settings = self._with_target(y is not None)
        table = _table(settings, data, y, site, time)
        settings |= _implied.settings(table, settings)
        with progress_line(self._progress) as progress:
            report = _halk.compare(_checked(settings), table.inputs(), names(only), progress)
        comparison = Comparison(report, table.is_polars)
        warn(comparison.summary["warnings"])
        _warn_of_time(table, settings, comparison.summary)
        return comparison

    def learn_one(self, x: Row, y: Any = None, *, site: Any = None, time: Any = None) -> None:
        """Takes in one row. `x` may hold the label, the site and the time under their columns' names."""
        with self._lock:
            engine = self._engine or self._declared(x)
            is_labelled = engine.feed(x, y, site, time)
            if self._engine is None:
                self._engine, self._settings = engine, self._with_target(True)
                first = x.get(self._settings.get("site") or "site") if site is None else site
                self._numbered_sites = _tables.is_number(first)
        label = x.get(self._settings["target"]) if y is None else y
        if isinstance(label, str):
            self._text_labels |= is_labelled
            if not is_labelled:
                warn(['a label is text, and was not learned; for classes, give task="classify"'])

    def predict_one(self, x: Row, *, site: Any = None, time: Any = None) -> Any:
        """The next reading or class at a site, as a replay predicts it. `None` if no class is known."""
        values, _, labels = self._preview(x, site, time)
        if labels is None:
            return values[0]
        return None if not values or math.isnan(values[0]) else labels[values.index(max(values))]

    def predict_interval_one(
        self, x: Row, *, site: Any = None, time: Any = None
    ) -> tuple[float, float] | None:
        """The interval around `predict_one`, where the method gives one."""
        return self._preview(x, site, time)[1]

    def predict_proba_one(self, x: Row, *, site: Any = None, time: Any = None) -> dict[Any, float]:
        """The probability of each class."""
        values, _, labels = self._preview(x, site, time)
        if labels is None:
            raise ValueError('this network predicts numbers, not classes; see task="classify"')
        return {label: value for label, value in zip(labels, values, strict=True) if not math.isnan(value)}

    def flush(self) -> None:
        """Ends the open round, and lets every delayed label arrive."""
        with self._lock:
            self._fitted().flush()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the same model file as `halk fit --out`."""
        with self._lock:
            self._fitted().save(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, progress: bool | None = None) -> Self:
        """Reads a model file, to predict or to go on exactly where it stopped."""
        network = cls(progress=progress)
        network._engine = _halk.Engine.load(path)
        saved = network._describe()
        network._settings = saved["settings"]
        # The graph's files may be gone, so a later `fit` takes the graph from the model.
        if places := [{"site": site["name"], **site["place"]} for site in saved["graph"] if site["place"]]:
            network._settings["sites"] = pd.DataFrame(places)
        if saved["by_edges"]:
            network._settings["edges"] = [
                (saved["graph"][link["site"]]["name"], site["name"], link.get("tolerance"))
                for site in saved["graph"]
                for link in site["neighbours"]
            ]
        return network

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords that were given, or that a loaded model was fitted with."""
        return dict(self._settings)

    @property
    def features(self) -> list[str]:
        """The name of each number that a row becomes, such as `temp` or `wind_dir.sin`."""
        with self._lock:
            return self._fitted().features()

    @property
    def classes(self) -> list[Any] | None:
        """Every class so far. `None` in regression."""
        with self._lock:
            return self._classes(self._fitted())

    @property
    def sites(self) -> pd.DataFrame:
        """Each site's position, labels learned, atoms and health flag."""
        return _frames.records(self._named(_sites(self._describe())), ["site"])

    @property
    def links(self) -> pd.DataFrame:
        """Each link's multiplier, disagreement, tolerance and weight."""
        return _frames.records(self._named(self._describe()["links"]), LINK_COLUMNS)

    def atoms(self, site: Any = "site") -> pd.DataFrame:
        """A site's atoms, in the features' units, then their `weight`, or `weight_NAME` for each class."""
        with self._lock:
            points, weights, classes = self._fitted().atoms(str(site))
        columns = self.features + (["weight"] if classes is None else [f"weight_{name}" for name in classes])
        return pd.DataFrame(
            [a + b for a, b in zip(points, weights, strict=True)], columns=columns, dtype=float
        )

    def to_networkx(self) -> Any:
        """A directed graph, with the columns of `sites` and `links` as attributes."""
        import networkx

        graph, description = networkx.DiGraph(), self._describe()
        graph.add_nodes_from((site.pop("site"), site) for site in self._named(_sites(description)))
        graph.add_edges_from(
            (link.pop("from"), link.pop("to"), link) for link in self._named(description["links"])
        )
        return graph

    def __repr__(self) -> str:
        def brief(value: Any) -> str:
            text = repr(value)
            return text if len(text) < 200 and "\n" not in text else f"<{type(value).__name__}>"

        return f"Network({', '.join(f'{name}={brief(value)}' for name, value in self._settings.items())})"

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return vars(self) | {
                "_engine": self._engine and self._engine.dumps(),
                "_lock": None,
                "_settings": self.settings,
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())
        self._engine = state["_engine"] and _halk.Engine.loads(state["_engine"])

    def _fitted(self) -> _halk.Engine:
        if self._engine is None:
            raise ValueError("the network has seen no rows; call fit or learn_one first")
        return self._engine

    def _describe(self) -> Any:
        with self._lock:
            return json.loads(self._fitted().describe())

    def _with_target(self, is_apart: bool) -> dict[str, Any]:
        """The settings, with a name for labels that come apart from the table."""
        return ({"target": "target"} if is_apart else {}) | self._settings

    def _named(self, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return _frames.number_sites(rows, self._numbered_sites)

    def _classes(self, engine: _halk.Engine) -> list[Any] | None:
        texts = engine.classes()
        return texts if texts is None or self._text_labels else _frames.typed(texts)

    def _further_table(self, data: Any, y: Any, site: Any, time: Any) -> Data:
        """A table for the fitted network. Columns with no names can be matched only if they are as many."""
        with self._lock:
            table = _table(self._settings | self._implied, data, y, site, time)
            if table.width is not None and self._settings.get("features") is None:
                known = self._fitted().columns() + names(self._settings.get("ignore"))
                width = self._width or _tables.array_width(known)
                if width not in (None, table.width):
                    raise ValueError(
                        f"the array has {table.width} columns, and the network was fitted on {width}"
                    )
        return table

    def _result(self, outcome: tuple[_halk.Predictions, _halk.Report], table: Data) -> Result:
        answers, result = outcome[0], Result(outcome[1], table.is_polars)
        summary = result.summary
        if summary["classes"] is not None:
            self._text_labels |= table.is_text(summary["target"])
        self._numbered_sites |= _tables.is_number(table.first(answers.source_of("site") or ""))
        result._numbered_sites = self._numbered_sites
        warn(summary["warnings"], depth=2)
        result.predictions = _frames.predictions(
            answers, table, ["time", "site", "observed"], self._text_labels
        )
        return result

    def _declared(self, x: Row) -> _halk.Engine:
        """An engine with no table: its schema comes from the settings, and then from `x`."""
        settings = self._with_target(True)
        roles = [name for role in ("target", "site", "time") for name in names(settings.get(role)) or [role]]
        cells = {str(name): value for name, value in dict(x).items()}
        features = names(settings.get("features")) or [
            name for name, value in cells.items() if name not in roles and not _halk.is_date(value)
        ]
        named = names(settings.get("ignore")) + [
            rule.partition("=")[0] for rule in names(settings.get("cyclic"))
        ]
        words = [name for name in features if name not in named and _halk.is_word(name, cells.get(name))]
        found = {
            "features": features or None,
            "categories": list(dict.fromkeys(names(settings.get("categories")) + words)),
        }
        return _halk.Engine.declare(_checked(settings | found))

    def _preview(
        self, x: Row, site: Any, time: Any
    ) -> tuple[list[float], tuple[float, float] | None, list[Any] | None]:
        with self._lock:
            engine = self._engine or self._declared(x)
            return *engine.preview(x, site, time), self._classes(engine)


def _table(settings: Mapping[str, Any], data: Any, y: Any, site: Any, time: Any) -> Data:
    table = _tables.read(data, names(settings.get("features")))
    for role, values in ("target", y), ("site", site), ("time", time):
        if values is not None:
            table.add(names(settings.get(role)) or [role], values, role)
    return table


def _warn_of_time(table: Data, settings: Mapping[str, Any], summary: Mapping[str, Any]) -> None:
    """Points out a column of dates, unless its name has made the summary do so."""
    if not any("did you mean --time" in warning for warning in summary["warnings"]):
        warn(_implied.unused_time(table, settings), depth=2)


def _checked(settings: Mapping[str, Any]) -> _halk.Settings:
    sites, edges = _tables.graph_tables(settings.get("sites"), settings.get("edges"))
    flags = {
        name: value
        for name, value in settings.items()
        if name not in ("sites", "edges") or _tables.is_path(value)
    }
    return _halk.Settings(encode(flags), sites, edges)


def _sites(description: Mapping[str, Any]) -> list[dict[str, Any]]:
    pairs = zip(description["graph"], description["sites"], strict=True)
    return [{"site": site["name"], **(site["place"] or {}), **state} for site, state in pairs]
