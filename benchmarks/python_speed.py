"""The installed Python package: single rows beside River's forests, and whole frames beside the program."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from harness import ROOT, Context, Figure, fastest
from river import forest

import halk

ROWS = 20_000
# halk's cost for each row falls as a stream goes on, and the forests' rises.
SHORT_ROWS = 2_000
REPEATS = 5


def friedman(rows: int, sites: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(size=(rows, 8)), columns=[*"abcdefgh"])
    frame["y"] = frame.eval("10 * sin(3.14159 * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e") + rng.normal(
        size=rows
    )
    return frame.assign(time=np.arange(rows) // sites, site=[f"s{row % sites}" for row in range(rows)])


def seconds_per_row(
    make: Callable[[], Any], rows: list[tuple[dict[str, float], float]], repeats: int
) -> float:
    def replay() -> None:
        model = make()
        for x, y in rows:
            model.predict_one(x)
            model.learn_one(x, y)

    return fastest(replay, repeats) / len(rows)


def single_rows(name: str, frame: pd.DataFrame, target: str) -> Iterator[Figure]:
    frame = frame.drop(columns=["time", "site"]).dropna()[:ROWS]
    rows = list(zip(frame.drop(columns=target).to_dict("records"), frame[target], strict=True))
    amf, arf = (partial(peer, seed=0) for peer in (forest.AMFRegressor, forest.ARFRegressor))
    for count, peer, goal in (ROWS, amf, 5), (ROWS, arf, 50), (SHORT_ROWS, amf, None):
        ours = seconds_per_row(halk.river.Regressor, rows[:count], REPEATS)
        theirs = seconds_per_row(peer, rows[:count], repeats=1)
        title = f"predict_one + learn_one, {count} rows of {name}, over {peer.func.__name__}"
        detail = f"{ours * 1e6:.2f} us a row against {theirs * 1e6:.0f} us"
        yield Figure(title, theirs / ours, "x", at_least=goal, detail=detail)


def whole_frames(context: Context, name: str, frame: pd.DataFrame, target: str) -> Iterator[Figure]:
    path = context.scratch / "frame.csv"
    frame.to_csv(path, index=False)
    frames = {"pandas": frame, "Polars": pl.read_csv(path)}
    times: dict[str, list[float]] = {"program": [], "pandas": [], "Polars": []}
    shares: dict[str, list[float]] = {library: [] for library in frames}
    for _ in range(REPEATS):
        times["program"].append(context.fit(path, "--target", target, "--threads", 1)["seconds"]["total"])
        for library, data in frames.items():
            start = time.perf_counter()
            result = halk.Network(target, threads=1).fit(data)
            times[library].append(time.perf_counter() - start)
            shares[library].append(times[library][-1] / result.summary["seconds"]["total"])
    theirs = min(times["program"])
    for library in frames:
        ours, share = min(times[library]), float(np.median(shares[library]))
        detail = f"{ours * 1e3:.0f} ms against {theirs * 1e3:.0f} ms"
        yield Figure(
            f"a {library} frame, {name}, over halk fit", ours / theirs, "x", at_most=1.1, detail=detail
        )
        yield Figure(f"a {library} frame, {name}, over its own time in Rust", share, "x", at_most=1.1)


def run(context: Context) -> Iterator[Figure]:
    airports = pd.read_csv(ROOT / "examples/airports/weather.csv")
    with warnings.catch_warnings(action="ignore", category=halk.DataWarning):
        for name, frame, target in ("airports", airports, "visib"), ("Friedman", friedman(100_000, 10), "y"):
            yield from single_rows(name, frame, target)
            yield from whole_frames(context, name, frame, target)
