"""How fast a CSV file loads, beside pandas.read_csv."""

import contextlib
import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Context, Figure, fastest

REPEATS = 5


def compare(context: Context, name: str, path: Path, target: str, goal: float | None) -> Iterator[Figure]:
    # The cheapest model keeps the runs short; only the time of reading is used.
    model = ("--method", "halk", "--max-atoms", 2, "--neighbours", 0)
    ours = min(context.fit(path, "--target", target, *model)["seconds"]["read"] for _ in range(REPEATS))
    peers: dict[str, contextlib.AbstractContextManager[object]] = {
        "pandas.read_csv": contextlib.nullcontext()
    }
    # Recent releases of pandas parse on every core.
    with contextlib.suppress(pd.errors.OptionError):
        pd.get_option("mode.max_threads")
        peers["pandas.read_csv on one thread"] = pd.option_context("mode.max_threads", 1)
    for peer, setting in peers.items():
        with setting:
            theirs = fastest(lambda: pd.read_csv(path), REPEATS)
        detail = f"{ours * 1e3:.0f} ms against {theirs * 1e3:.0f} ms"
        yield Figure(f"reading {name}, over {peer}", theirs / ours, "x", at_least=goal, detail=detail)


def run(context: Context) -> Iterator[Figure]:
    if context.data is not None:
        path = context.scratch / "beijing_full.csv"
        path.write_bytes(gzip.decompress((context.data / "raw/beijing_full.csv.gz").read_bytes()))
        yield from compare(context, "beijing_full", path, "pm25", goal=2)

    rows, sites = 200_000, 10
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 9)), columns=[*"abcdefgh", "y"])
    frame = frame.assign(time=np.arange(rows) // sites, site=np.arange(rows) % sites)
    path = context.scratch / "doubles.csv"
    frame.to_csv(path, index=False)
    yield from compare(context, "17-digit numbers", path, "y", goal=None)
