"""What the HTML report costs on the airports example."""

from collections.abc import Iterator

from harness import ROOT, Context, Figure, fastest

REPEATS = 7


def run(context: Context) -> Iterator[Figure]:
    example, page = ROOT / "examples/airports", context.scratch / "airports.html"
    fit = ("fit", example / "weather.csv", "--target", "visib", "--sites", example / "sites.csv")
    plain = fastest(lambda: context.run(*fit), REPEATS)
    reported = fastest(lambda: context.run(*fit, "--report", page), REPEATS)
    yield Figure("the airports example with its report", reported, "s", at_most=1)
    yield Figure("the same, over a run with no report", reported / plain, "x")
    yield Figure("the size of that report", page.stat().st_size / 1e6, "MB", at_most=2)
