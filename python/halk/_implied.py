"""What a frame's types and index say, as the settings that its CSV file would need."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

import pandas as pd

from halk._settings import names
from halk._tables import Data


def settings(table: Data, given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings to lay over those that were `given`."""
    implied: dict[str, Any] = {}
    if table.dated_index is not None and not _has_time(table, given):
        implied["time"] = [table.dated_index]
    categorical = [name for name, column in table.columns.items() if _is_categorical(column)]
    if given.get("task") is None and _keys(given, "target") & set(map(_key, categorical)):
        implied["task"] = "classify"
    # Naming a column makes it a feature, so those with another purpose are left alone.
    taken = _keys(given, "target", "site", "time", "ignore", "cyclic", "categories")
    taken |= {role for role in ("site", "time") if given.get(role) is None}
    listed, tests = _keys(given, "features"), _keys(given, "where")
    codes = [
        name
        for name in categorical
        if _key(name) not in taken
        and (_key(name) in listed if listed else _key(name) not in tests)
        and _has_numbers(table.columns[name])
    ]
    if codes:
        implied["categories"] = names(given.get("categories")) + codes
    return implied


def unused_time(table: Data, given: Mapping[str, Any]) -> list[str]:
    """A warning if the rows are taken in their order, though a column of dates may give another."""
    if _has_time(table, given):
        return []
    taken = _keys(given, "target", "site", "ignore", "features")
    dates = [name for name, column in table.columns.items() if _is_dates(column) and _key(name) not in taken]
    return [
        f"there is no time column, so the rows are taken in their order; did you mean time={name!r}?"
        for name in dates[:1]
    ]


def _key(name: str) -> str:
    """A name as tables match it: without letter case, spaces or punctuation."""
    return "".join(filter(str.isalnum, name)).lower() or name


def _keys(given: Mapping[str, Any], *keywords: str) -> set[str]:
    """The columns that these settings name, perhaps as in `COL=VALUE` or `COL!=VALUE`."""
    return {_key(item.partition("=")[0]) for keyword in keywords for item in names(given.get(keyword))}


def _has_time(table: Data, given: Mapping[str, Any]) -> bool:
    return bool(names(given.get("time"))) or "time" in set(map(_key, table.columns)) - _keys(given, "target")


def _is_categorical(column: Any) -> bool:
    if isinstance(column, pd.Series):
        return isinstance(column.dtype, pd.CategoricalDtype)
    return column.dtype in (sys.modules["polars"].Categorical, sys.modules["polars"].Enum)


def _is_dates(column: Any) -> bool:
    if isinstance(column, pd.Series):
        return bool(column.dtype.kind == "M")
    return column.dtype in (sys.modules["polars"].Date, sys.modules["polars"].Datetime)


def _has_numbers(column: Any) -> bool:
    values = pd.Series(list(column.unique()), dtype=object)
    return bool(pd.to_numeric(values.astype(str), errors="coerce").notna().any())
