"""Keywords as the command line's settings."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from halk import _halk

_COLUMNS = ("target", "site", "time", "features", "ignore", "categories")
_OUTPUTS = {
    "out": "call save(path) after fit",
    "resume": "call Network.load(path), and then resume",
    "predictions": "fit returns a result that has predictions",
    "trace": "fit returns a result that has a trace",
    "json": "fit returns a result that has a summary",
    "report": "fit returns a result that has save_report(path)",
}


def encode(keywords: Mapping[str, Any]) -> str:
    """The keywords as JSON, which the compiled part checks as it does flags."""
    return json.dumps({name: _setting(name, value) for name, value in keywords.items()})


def names(setting: Any) -> list[str]:
    """The items of a setting that may be a list, or text with commas."""
    if isinstance(setting, str):
        return [name.strip() for name in setting.split(",")]
    return [] if setting is None else list(map(str, setting if isinstance(setting, Iterable) else [setting]))


def _setting(name: str, value: Any) -> Any:
    if name in _OUTPUTS:
        raise ValueError(f"{name} is not a setting in Python; {_OUTPUTS[name]}")
    value = _limits(value) if name == "bounds" else _plain(value)
    if name == "features" and value == []:
        raise ValueError("features is empty; to predict from lags alone, list the other columns in ignore")
    # A search over settings often gives 64.0 for 64.
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if is_whole and name not in _COLUMNS else value


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, Iterable):
        return [_plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _limits(value: Any) -> Any:
    """A pair of numbers becomes `LOW:HIGH`, with `None` or infinity as an open end."""
    if isinstance(value, Mapping):
        return {str(column): _limits(pair) for column, pair in value.items()}
    value = _plain(value)
    ends = [None if end in ("inf", "-inf") else end for end in value] if isinstance(value, list) else []
    if len(ends) == 2 and not any(isinstance(end, str | list | dict) for end in ends):
        return ":".join("" if end is None else str(end) for end in ends)
    return value


@dataclass(kw_only=True, eq=False, repr=False)
class SiteSettings:
    """The settings that mean something to a site on its own. `None` leaves a setting to the method."""

    method: str = "auto"
    level: float | None = None
    track: bool | Literal["on", "off"] | None = None
    half_life: float | None = None
    max_atoms: int | None = None
    scale: Literal["auto", "none"] | None = None
    seed: int = 0
    bounds: tuple[float | None, float | None] | str | None = None
    kernel: str | None = None
    bandwidth: float | None = None
    degree: int | None = None
    offset: float | None = None
    loss: str | None = None
    quantile: float | None = None
    ridge: float | None = None
    step: float | None = None
    budget: float | None = None
    parsimony: float | None = None
    block: int | None = None

    def _checked(self) -> _halk.Settings:
        return _halk.Settings(
            encode({field.name: getattr(self, field.name) for field in fields(SiteSettings)})
        )
