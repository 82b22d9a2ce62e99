"""How time and memory grow with sites, rows, features and threads, for each method and command."""

import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import tasks
from harness import ROOT, Context, Figure, fastest


def network(folder: Path, sites: int, rounds: int, features: int = 2, classes: int = 0) -> list[object]:
    """Writes sites on a plane whose curves vary with their place, and returns the arguments that fit them."""
    rng = np.random.default_rng(1)
    name = f"{sites}-{rounds}-{features}-{classes}"
    samples, places = folder / f"samples-{name}.csv", folder / f"sites-{name}.csv"
    where = rng.uniform(0, sites**0.5, (sites, 2))
    pd.DataFrame({"site": range(sites), "x": where[:, 0], "y": where[:, 1]}).to_csv(places, index=False)
    step = max(1, 500_000 // sites)
    for start in range(0, rounds, step):
        row = np.arange(start * sites, min(rounds, start + step) * sites)
        x, site = rng.normal(size=(len(row), features)), row % sites
        y = (
            np.sin(x[:, 0] + where[site, 0] / 10)
            + x[:, -1] * x[:, features // 2] / 3
            + rng.normal(size=len(row)) / 10
        )
        target = np.digitize(y, np.linspace(-1, 1, classes + 1)[1:-1]) if classes else y.round(4)
        table = pd.DataFrame(
            {"time": row // sites, "site": site, **{f"f{k}": x[:, k].round(4) for k in range(features)}}
        )
        table.assign(target=target).to_csv(
            samples, index=False, header=start == 0, mode="a" if start else "w"
        )
    return [samples, "--target", "target", "--sites", places, "--task", "classify" if classes else "regress"]


def measure(context: Context, *arguments: object, repeats: int = 2) -> tuple[float, float]:
    """The least wall time of the whole process in seconds, and its peak memory in MiB (it needs GNU time)."""
    runs = []
    for _ in range(repeats):
        command = ["time", "-f", "%M", str(context.halk), *map(str, arguments)]
        start = time.perf_counter()
        done = subprocess.run(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=True
        )
        runs.append((time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024))
    return min(runs)


def growth(context: Context) -> Iterator[Figure]:
    (small, _), (large, memory) = (
        measure(context, "fit", *network(context.scratch, n, 100)) for n in (1000, 10_000)
    )
    yield Figure("10,000 sites of 100 rows: peak memory", memory, "MiB", at_most=2048)
    yield Figure(
        "10,000 sites: time over 1,000 sites", large / small, "x", at_most=12, detail=f"{large:.1f} s"
    )
    short, long = (measure(context, "fit", *network(context.scratch, 10, n)) for n in (100_000, 1_000_000))
    yield Figure(
        "10 million rows: time over 1 million", long[0] / short[0], "x", at_most=11, detail=f"{long[0]:.1f} s"
    )
    yield Figure(
        "10 million rows: memory over 1 million",
        long[1] / short[1],
        "x",
        at_most=1.2,
        detail=f"{long[1]:.0f} MiB",
    )


def threads(context: Context) -> Iterator[Figure]:
    if (os.cpu_count() or 1) < 2:
        raise RuntimeError("timing two threads needs two cores")
    sizes = [(10, 20_000, 8), (100, 2000, 4), (1000, 200, 2)]
    cases = {f"{size[0]} sites": network(context.scratch, *size) for size in sizes}
    for case, arguments in (cases | {task.name: task.arguments() for task in tasks.given(context)}).items():
        for method in ("auto", "halk"):
            runs = [
                [context.fit(*arguments, "--method", method, "--threads", n)["seconds"] for n in (1, 2)]
                for _ in range(3)
            ]
            learn, total = (
                min(run[0][part] for run in runs) / min(run[1][part] for run in runs)
                for part in ("learn", "total")
            )
            name = f"{case}, {method}: two threads over one"
            yield Figure(name, learn, "x", at_least=1.7, detail=f"{total:.2f}x with reading")


def shapes(context: Context) -> Iterator[Figure]:
    """The cost of a row on one thread, whole process."""
    cases: list[tuple[str, tuple[int, int, int, int], Sequence[object]]] = [
        ("1 site, 1 feature", (1, 200_000, 1, 0), []),
        ("1 site, 10 features", (1, 200_000, 10, 0), []),
        ("1 site, 100 features", (1, 50_000, 100, 0), []),
        ("30 sites, 2 neighbours", (30, 3000, 4, 0), ["--neighbours", 2]),
        ("30 sites, all linked", (30, 3000, 4, 0), ["--neighbours", 29]),
        ("30 sites, 2 classes", (30, 3000, 4, 2), []),
        ("30 sites, 5 classes", (30, 3000, 4, 5), []),
        *(
            (f"30 sites, {method}", (30, 3000, 4, 0), ["--method", method])
            for method in ("auto", "halk", "penalty", "consensus", "diffusion")
        ),
    ]
    for name, shape, extra in cases:
        seconds, _ = measure(context, "fit", *network(context.scratch, *shape), *extra, "--threads", 1)
        yield Figure(f"{name}: a row", 1e6 * seconds / (shape[0] * shape[1]), "us")


def commands(context: Context) -> Iterator[Figure]:
    airports, model = ROOT / "examples/airports", context.scratch / "visib.halk"
    example = [airports / "weather.csv", "--target", "visib", "--sites", airports / "sites.csv"]
    report = ["--report", context.scratch / "visib.html", "--out", model]
    yield Figure(
        "the README example with its report",
        fastest(lambda: context.run("fit", *example, *report)),
        "s",
        at_most=1,
    )
    yield Figure(
        "the size of that report", (context.scratch / "visib.html").stat().st_size / 1e6, "MB", at_most=2
    )
    yield Figure("compare on the README example", fastest(lambda: context.run("compare", *example)), "s")
    one = context.scratch / "one.csv"
    pd.read_csv(airports / "weather.csv").head(1).to_csv(one, index=False)
    yield Figure(
        "predict, one row", 1e3 * fastest(lambda: context.run("predict", model, one), 10), "ms", at_most=10
    )
    yield Figure(
        "predict, 26,115 rows", 1e3 * fastest(lambda: context.run("predict", model, example[0])), "ms"
    )
    tiny = network(context.scratch, 1, 100)
    yield Figure("fit, 100 rows", 1e3 * fastest(lambda: context.run("fit", *tiny), 10), "ms")


def run(context: Context) -> Iterator[Figure]:
    for part in (commands, shapes, threads, growth):
        yield from part(context)
