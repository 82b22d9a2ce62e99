"""The default method's speed beside River's forests: halk's whole process on one core, against their loop."""

import gzip
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import pandas as pd
import peers
import tasks
from harness import Context, Figure, fastest

# The forests slow down as their trees grow, so timing them on the first rows favours them.
PEER_ROWS = {"AMF": 60_000, "ARF": 5_000}


@contextmanager
def one_core() -> Iterator[None]:
    """Holds this process and its children to one core, since reading a table has threads of its own."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def race(
    context: Context, name: str, table: pd.DataFrame, arguments: list[object], peer: str, goal: float
) -> Figure:
    with one_core():
        ours = fastest(partial(context.run, "fit", *arguments, "--threads", 1)) / len(table)
        theirs = peers.replay(peer, table.dropna()[: PEER_ROWS[peer]])[1]
    detail = f"{ours * 1e6:.2f} us a row against {theirs * 1e6:.0f} us"
    return Figure(
        f"{name}: speed over River's {peer}Regressor", theirs / ours, "x", at_least=goal, detail=detail
    )


def run(context: Context) -> Iterator[Figure]:
    if context.data is not None:
        path = context.scratch / "beijing_full.csv"
        path.write_bytes(gzip.decompress((context.data / "raw/beijing_full.csv.gz").read_bytes()))
        table = pd.read_csv(path).drop(columns="wind_dir")
        yield race(context, "beijing_full", table, [path, "--target", "pm25"], "AMF", goal=10)
    for task in tasks.given(context):
        yield race(context, task.name, task.table, task.arguments(), "ARF", goal=2)
