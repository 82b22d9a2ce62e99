"""A network of sites, as Python users drive it."""

from __future__ import annotations

import json
import math
import os
import threading
from collections.abc import Iterable, Mapping
from typing import Any, Self

import pandas as pd

from halk import _frames, _halk, _tables
from halk._frames import Frame
from halk._notices import progress_line, warn
from halk._result import LINK_COLUMNS, Comparison, Result
from halk._settings import encode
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
        self._text_labels = False
        self._lock = threading.RLock()
        _checked(self._settings)

    def fit(self, data: Any, y: Any = None, *, site: Any = None, time: Any = None) -> Result:
        """Starts afresh and replays a table, predicting each row before learning it."""
        table, settings = self._table(data, y, site, time), self._with_target(y is not None)
        with self._lock, progress_line(self._progress) as progress:
            self._engine, outcome = _halk.Engine.fit(_checked(settings), table.inputs(), progress)
            self._settings, self._text_labels = settings, False
        return self._result(outcome, table)

    def resume(
        self, data: Any, y: Any = None, *, site: Any = None, time: Any = None, **settings: Any
    ) -> Result:
        """Replays more rows, as if they had been part of the earlier tables. A new network is fitted.

        `settings` may say how these files are written, or give new `sites` or `edges`.
        """
        with self._lock:
            if self._engine is None:
                _checked(self._settings | settings)
                self._settings |= settings
                return self.fit(data, y, site=site, time=time)
            table = self._table(data, y, site, time)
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
        table = self._table(data, None, site, time)
        with self._lock, progress_line(self._progress) as progress:
            answers = self._fitted().predict(_checked(settings), table.inputs(), progress)
        warn(answers.warnings)
        return _frames.predictions(answers, table, ["site"], self._text_labels)

    def compare(
        self, data: Any, y: Any = None, *, site: Any = None, time: Any = None, only: Iterable[str] | str = ()
    ) -> Comparison:
        """Replays a table for every method and baseline, or `only` for some. This network is unchanged."""
        table, settings = self._table(data, y, site, time), _checked(self._with_target(y is not None))
        with progress_line(self._progress) as progress:
            report = _halk.compare(settings, table.inputs(), _names(only), progress)
        comparison = Comparison(report, table.is_polars)
        warn(comparison.summary["warnings"])
        return comparison

    def learn_one(self, x: Row, y: Any = None, *, site: Any = None, time: Any = None) -> None:
        """Takes in one row. `x` may hold the label, the site and the time under their columns' names."""
        with self._lock:
            is_labelled = self._for_rows(x).feed(x, y, site, time)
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
            names = self._fitted().classes()
        return names if names is None or self._text_labels else _frames.typed(names)

    @property
    def sites(self) -> pd.DataFrame:
        """Each site's position, labels learned, atoms and health flag."""
        return _frames.records(_sites(self._describe()), ["site"])

    @property
    def links(self) -> pd.DataFrame:
        """Each link's multiplier, disagreement, tolerance and weight."""
        return _frames.records(self._describe()["links"], LINK_COLUMNS)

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
        graph.add_nodes_from((site.pop("site"), site) for site in _sites(description))
        graph.add_edges_from((link.pop("from"), link.pop("to"), link) for link in description["links"])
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

    def _table(self, data: Any, y: Any, site: Any, time: Any) -> Data:
        table = _tables.read(data, _names(self._settings.get("features")))
        for role, values in ("target", y), ("site", site), ("time", time):
            if values is not None:
                table.add(_names(self._settings.get(role)) or [role], values, role)
        return table

    def _result(self, outcome: tuple[_halk.Predictions, _halk.Report], table: Data) -> Result:
        answers, result = outcome[0], Result(outcome[1], table.is_polars)
        summary = result.summary
        if summary["classes"] is not None:
            self._text_labels |= table.is_text(summary["target"])
        warn(summary["warnings"], depth=2)
        result.predictions = _frames.predictions(
            answers, table, ["time", "site", "observed"], self._text_labels
        )
        return result

    def _for_rows(self, x: Row) -> _halk.Engine:
        """The engine. With no table, the schema comes from the settings, and then from the first row."""
        if self._engine is None:
            settings = self._with_target(True)
            roles = [
                name for role in ("target", "site", "time") for name in _names(settings.get(role)) or [role]
            ]
            cells = {str(name): value for name, value in dict(x).items()}
            features = _names(settings.get("features")) or [name for name in cells if name not in roles]
            named = _names(settings.get("ignore")) + [
                rule.partition("=")[0] for rule in _names(settings.get("cyclic"))
            ]
            words = [name for name in features if name not in named and _halk.is_word(name, cells.get(name))]
            found = {
                "features": features,
                "categories": list(dict.fromkeys(_names(settings.get("categories")) + words)),
            }
            self._engine, self._settings = _halk.Engine.declare(_checked(settings | found)), settings
        return self._engine

    def _preview(
        self, x: Row, site: Any, time: Any
    ) -> tuple[list[float], tuple[float, float] | None, list[Any] | None]:
        with self._lock:
            return *self._for_rows(x).preview(x, site, time), self.classes


def _checked(settings: Mapping[str, Any]) -> _halk.Settings:
    sites, edges = _tables.graph_tables(settings.get("sites"), settings.get("edges"))
    flags = {
        name: value
        for name, value in settings.items()
        if name not in ("sites", "edges") or _tables.is_path(value)
    }
    return _halk.Settings(encode(flags), sites, edges)


def _names(setting: Any) -> list[str]:
    """The items of a setting that may be a list, or text with commas."""
    if isinstance(setting, str):
        return [name.strip() for name in setting.split(",")]
    return [] if setting is None else list(map(str, setting if isinstance(setting, Iterable) else [setting]))


def _sites(description: Mapping[str, Any]) -> list[dict[str, Any]]:
    pairs = zip(description["graph"], description["sites"], strict=True)
    return [{"site": site["name"], **(site["place"] or {}), **state} for site, state in pairs]
