"""Frames, arrays, files and graphs, in the form that the compiled part reads."""

from __future__ import annotations

import numbers
import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from halk import _halk


@dataclass
class Data:
    """What was given as a table: files, or else named columns."""

    files: list[_halk._Input] = field(default_factory=list)
    columns: dict[str, Any] = field(default_factory=dict)
    index: Any = None
    is_polars: bool = False
    dated_index: str | None = None
    """The column that came from the index, if that has one level of dates."""
    width: int | None = None
    """The number of columns, if they came with no names."""

    def inputs(self) -> list[_halk._Input]:
        return self.files or [[(name, _values(name, column)) for name, column in self.columns.items()]]

    def add(self, names: Sequence[str], values: Any, role: str) -> None:
        """Adds a column by position, or one value for every row. `names` is what the settings call it."""
        if self.files or len(names) > 1:
            raise ValueError(f"the {role} can be given apart only as one column, beside a frame or an array")
        if self.is_polars:
            rows = max(map(len, self.columns.values()), default=0)
            column = sys.modules["polars"].Series([values] * rows if np.ndim(values) == 0 else values)
        else:
            column = pd.Series(values, index=self.index) if np.ndim(values) == 0 else pd.Series(values)
        self.columns[names[0]] = column

    def is_text(self, name: str) -> bool:
        """Whether a column holds strings, even if they look like numbers."""
        return isinstance(self.first(name), str)

    def first(self, name: str) -> Any:
        """A column's first value that is not missing."""
        return next((value for value in self.columns.get(name, ()) if not pd.isna(value)), None)


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def read(data: Any, features: Sequence[str] = ()) -> Data:
    """Takes a table in any accepted form. `features` names the columns of a plain array."""
    if is_path(data):
        return Data(files=[data])
    if hasattr(data, "readline"):
        content = data.read()
        return Data(files=[content.encode() if isinstance(content, str) else content])
    if isinstance(data, list | tuple) and data and all(map(is_path, data)):
        return Data(files=list(data))
    if (polars := sys.modules.get("polars")) and isinstance(data, polars.DataFrame | polars.LazyFrame):
        return Data(columns=dict(data.lazy().collect().to_dict()), is_polars=True)
    width = None
    if isinstance(data, np.ndarray | list | tuple):
        data = pd.DataFrame(data, copy=False)
        if isinstance(data.columns, pd.RangeIndex):
            width = data.shape[1]
            data.columns = _column_names(width, features)
    elif isinstance(data, Mapping):
        data = pd.DataFrame(dict(data), copy=False)
    elif hasattr(data, "to_pandas"):
        data = data.to_pandas()
    if not isinstance(data, pd.DataFrame):
        raise TypeError(
            f"a table is a pandas or Polars frame, an array or a path, not a {type(data).__name__}"
        )
    columns = {str(name): column for name, column in data.items()}
    if len(columns) < data.shape[1]:
        raise ValueError(
            f"the frame has two columns called {str(data.columns[data.columns.map(str).duplicated()][0])!r}"
        )
    # A named index is part of the table, as it is in the frame's CSV file. Unnamed dates are the time.
    dated = []
    for level, name in enumerate(data.index.names):
        values, column = data.index.get_level_values(level), "time" if name is None else str(name)
        if isinstance(values, pd.DatetimeIndex):
            dated.append(column)
        if name is not None or column in dated:
            columns.setdefault(column, pd.Series(values, index=data.index))
    return Data(
        columns=columns, index=data.index, dated_index=dated[0] if len(dated) == 1 else None, width=width
    )


def _column_names(width: int, features: Sequence[str]) -> list[str]:
    if features and len(features) != width:
        raise ValueError(f"the array has {width} columns, and features names {len(features)}")
    # Features are ordered by name, and padding keeps that the order of the columns.
    return list(features) or [f"x{column:0{len(str(width - 1))}}" for column in range(width)]


def array_width(columns: Sequence[str]) -> int | None:
    """The width of the narrowest plain array that has the columns of these names, if any is such a name."""
    return max((int(name[1:]) + 1 for name in columns if re.fullmatch("x[0-9]+", name)), default=None)


def _values(name: str, column: Any) -> _halk._Values:
    if not isinstance(column, pd.Series):
        return _from_polars(name, column)
    kind = column.dtype.kind
    if kind == "M":
        return np.asarray(column.to_numpy(dtype="datetime64[us]", na_value=np.datetime64("NaT", "us")))
    if column.dtype in (np.float64, np.int64):
        return np.asarray(column.to_numpy())
    if kind == "f":
        return np.asarray(column.to_numpy(dtype=np.float64, na_value=np.nan))
    if kind == "m":
        return np.asarray(column.dt.total_seconds().to_numpy(dtype=np.float64, na_value=np.nan))
    if kind == "i":
        whole = column.astype("Int64") if column.hasnans else column
        return np.asarray(whole.to_numpy(dtype=np.int64, na_value=np.iinfo(np.int64).min))
    if kind == "c":
        raise TypeError(f"column {name!r} holds complex numbers")
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:
        raise TypeError(
            f"column {name!r} holds lists or other things that are neither numbers nor text"
        ) from None
    texts = distinct.tolist()
    if not isinstance(column.dtype, pd.StringDtype):
        texts = [text.decode() if isinstance(text, bytes) else str(text) for text in texts]
    return codes.astype(np.int32), texts


def _from_polars(name: str, column: Any) -> _halk._Values:
    polars = sys.modules["polars"]
    if column.dtype in (polars.String, polars.Categorical, polars.Enum):
        # One long text is much quicker to hand over than one for each row.
        texts = column.cast(polars.String).fill_null("")
        return texts.str.join("").item(), texts.str.len_bytes().to_numpy()
    if column.dtype.is_float():
        return np.asarray(column.to_numpy(), dtype=np.float64)
    return _values(name, pd.Series(column.to_list() if column.dtype.is_nested() else column.to_numpy()))


def graph_tables(sites: Any, edges: Any) -> tuple[_halk._Input | None, _halk._Input | None]:
    """The tables of coordinates and of edges. A networkx graph in either place may give both."""
    networkx = sys.modules.get("networkx")
    if networkx and isinstance(sites, networkx.Graph):
        sites, edges = None, sites if edges is None else edges
    if networkx and isinstance(edges, networkx.Graph):
        sites = _places(edges) if sites is None else sites
        edges = [(str(a), str(b), tolerance) for a, b, tolerance in edges.edges(data="tolerance")]
    if isinstance(edges, list | tuple) and all(isinstance(edge, list | tuple) for edge in edges):
        edges = pd.DataFrame([(*edge, None)[:3] for edge in edges], columns=["from", "to", "tolerance"])
    return _one_table(sites), _one_table(edges)


def _one_table(table: Any) -> _halk._Input | None:
    return None if table is None or is_path(table) else read(table).inputs()[0]


def _places(graph: Any) -> list[dict[str, Any]] | None:
    nodes = [{**node, "site": str(name)} for name, node in graph.nodes(data=True)]
    nodes = [dict(zip("xy", node.get("pos", ()), strict=False)) | node for node in nodes]
    for axes in ("lat", "lon"), ("x", "y"):
        if nodes and all(axis in node for node in nodes for axis in axes):
            return [{key: node[key] for key in ("site", *axes)} for node in nodes]
    return None
