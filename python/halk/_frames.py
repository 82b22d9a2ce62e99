"""Results as frames of the library that the data came in."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from halk import _halk
from halk._tables import Data

Frame: TypeAlias = Any
"""A Polars frame where the data was one, and otherwise a pandas frame."""


def typed(texts: Sequence[str]) -> list[Any]:
    """Truth values or numbers if every text is how Python writes one, and otherwise the texts."""
    if all(text in ("True", "False", "true", "false") for text in texts):
        return [text.lower() == "true" for text in texts]
    with contextlib.suppress(ValueError):
        whole = [int(text) for text in texts]
        if list(map(str, whole)) == list(texts):
            return whole
    with contextlib.suppress(ValueError):
        numbers = [float(text) for text in texts]
        if all(
            text in (str(number), str(number).removesuffix(".0"))
            for text, number in zip(texts, numbers, strict=True)
        ):
            return numbers
    return list(texts)


def number_sites(rows: Sequence[Mapping[str, Any]], wanted: bool) -> list[dict[str, Any]]:
    """Copies of rows about sites or links. If `wanted`, sites are numbers again, as they were in the data."""
    keys = ("site", "from", "to")
    texts = list({row[key] for row in rows for key in keys if key in row}) if wanted else []
    names = dict(zip(texts, typed(texts), strict=True))
    return [
        {key: names.get(value, value) if key in keys else value for key, value in row.items()} for row in rows
    ]


def predictions(answers: _halk.Predictions, data: Data, echoed: Sequence[str], text_labels: bool) -> Frame:
    """The columns of a predictions file: those of `echoed`, then `prediction` and its extras."""
    columns = {}
    for name in echoed:
        given = data.columns.get(answers.source_of(name) or "")
        if name == "observed":
            columns[name] = _column(answers.observed(), data, text_labels)
        elif given is None:
            columns[name] = _column(answers.written(name), data, as_text=name == "site")
        else:
            columns[name] = given if data.is_polars else given.array.copy()
    columns |= {name: _column(values, data, text_labels) for name, values in answers.take()}
    if data.is_polars:
        return sys.modules["polars"].DataFrame(columns, nan_to_null=True)
    return pd.DataFrame(columns, index=data.index, copy=False)


def _column(values: _halk._Floats | _halk._Coded, data: Data, as_text: bool) -> Any:
    if not isinstance(values, tuple):
        return values
    codes, texts = values
    distinct = texts if as_text else typed(texts)
    # The code of a missing value is -1, which picks the last.
    padded = [*distinct, None]
    if data.is_polars:
        return sys.modules["polars"].Series(padded).gather(codes)
    return (pd.array(padded) if np.any(codes < 0) else pd.Series(distinct).array).take(codes)


def records(rows: Sequence[Mapping[str, Any]], first: Sequence[str], is_polars: bool = False) -> Frame:
    """A frame of rows that may lack some columns. Those of `first` are there even if there are no rows."""
    names = dict.fromkeys([*first, *(name for row in rows for name in row)])
    if is_polars:
        columns = {name: [row.get(name) for row in rows] for name in names}
        return sys.modules["polars"].DataFrame(columns, strict=False, nan_to_null=True)
    known = [{name: value for name, value in row.items() if value is not None} for row in rows]
    return pd.DataFrame(known, columns=list(names))
