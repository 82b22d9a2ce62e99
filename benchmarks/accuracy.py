"""The default method's error on real tasks: beside the peers, alone, and among broken neighbours."""

from collections.abc import Iterator
from statistics import geometric_mean

import numpy as np
import pandas as pd
import peers
import tasks
from harness import Context, Figure
from tasks import Floats, Task

FAULTY_SHARE = 0.1
FAULTY_DRAWS = 10


def predictions(context: Context, *arguments: object) -> pd.DataFrame:
    path = context.scratch / "predictions.csv"
    context.run("fit", *arguments, "--predictions", path)
    return pd.read_csv(path)


def guesses(table: pd.DataFrame) -> Floats:
    return np.asarray(table.get("probability", table.prediction), dtype=float)


def against_peers(context: Context, name: str, group: list[Task], goals: bool) -> Iterator[Figure]:
    ratios = []
    for task in group:
        issued = predictions(context, *task.arguments())
        error, theirs = task.error(guesses(issued)), peers.errors(task)
        untracked, alone = (
            task.error(guesses(predictions(context, *task.arguments(), *flags)))
            for flags in (["--track", "off"], ["--neighbours", 0])
        )
        best = min(theirs, key=theirs.__getitem__)
        ratios.append(error / theirs[best])
        detail = f"{error:.4g} against {theirs[best]:.4g} ({best}); persistence {theirs['persistence']:.4g}"
        goal = 0.97 if goals else None
        yield Figure(f"{task.name}: error over the best peer's", ratios[-1], "x", at_most=goal, detail=detail)
        detail = f"{alone:.4g} alone; {untracked:.4g} with neighbours and no tracking"
        yield Figure(
            f"{task.name}: error over learning alone", error / alone, "x", at_most=1.01, detail=detail
        )
        if not task.classifies:
            scored = issued[len(issued) // 10 :]
            held = 100 * scored.observed.between(scored.lower, scored.upper).mean()
            yield Figure(f"{task.name}: labels inside the 90% interval", held, "%", at_least=87, at_most=93)
            width = (scored.upper - scored.lower).mean() / error
            yield Figure(f"{task.name}: mean width over the RMSE", width, "x", at_most=4)
    goal = 0.85 if goals else None
    yield Figure(f"{name}: geometric mean over the best peers", geometric_mean(ratios), "x", at_most=goal)


def among_faulty_sites(context: Context, task: Task) -> Iterator[Figure]:
    """The healthy sites' error when a tenth of the sites are broken, over their error when none is."""
    table, labels, path = task.table, task.labels, context.scratch / "faulty.csv"
    clean, scored = guesses(predictions(context, *task.arguments())), table.index >= len(table) // 10
    rises: dict[str, list[float]] = {}
    for rng in map(np.random.default_rng, range(FAULTY_DRAWS)):
        names = table.site.unique()
        broken = table.site.isin(rng.choice(names, round(FAULTY_SHARE * len(names)), replace=False))
        faults = {
            "noise": rng.normal(labels.mean(), labels.std(), len(labels)),
            "an offset": labels + 3 * labels.std(),
            "a stuck value": np.full(len(labels), labels.mean()),
        }
        for fault, wrong in faults.items():
            table.assign(**{table.columns[-1]: np.where(broken, wrong, labels)}).to_csv(path, index=False)
            harmed = guesses(predictions(context, *task.arguments(path)))
            after, before = (np.linalg.norm((found - labels)[scored & ~broken]) for found in (harmed, clean))
            rises.setdefault(fault, []).append(float(after / before))
    for fault, ratios in rises.items():
        name, detail = (
            f"{task.name}, a tenth of sites give {fault}: error of the rest",
            f"worst {max(ratios):.3f}",
        )
        yield Figure(name, float(np.mean(ratios)), "x", at_most=1.15, detail=detail)


def traffic(context: Context, task: Task) -> Iterator[Figure]:
    def bytes_per_site_link(rows: int) -> float:
        task.table[:rows].to_csv(context.scratch / "start.csv", index=False)
        summary = context.fit(*task.arguments(context.scratch / "start.csv"))
        return float(summary["messages"]["bytes"] * len(summary["sites"]) / len(summary["links"]))

    rows = len(task.table)
    early, whole = bytes_per_site_link(rows // 2), bytes_per_site_link(rows)
    detail = f"{2 * early / rows:.0f} in the first half, {2 * (whole - early) / rows:.0f} in the second"
    yield Figure(f"{task.name}: traffic per row and link", whole / rows, "bytes", at_most=100, detail=detail)


def run(context: Context) -> Iterator[Figure]:
    if given := tasks.given(context):
        yield from against_peers(context, "the given tasks", given, goals=True)
        yield from among_faulty_sites(context, max(given, key=lambda task: task.table.site.nunique()))
        yield from traffic(context, max(given, key=lambda task: task.table.shape[1]))
    yield from against_peers(context, "the derived tasks", list(tasks.derived(context)), goals=False)
