"""The HTML report, as Chromium shows it. HALK names the program, and `chromium` must be on PATH."""

import csv
import json
import math
import os
import random
import re
import shutil
import statistics
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
HALK = Path(os.environ.get("HALK", ROOT / "target/debug/halk")).resolve()
AIRPORTS = [
    ROOT / "examples/airports/weather.csv",
    "--target=visib",
    "--sites",
    ROOT / "examples/airports/sites.csv",
]
CHEAP = ["--method=halk", "--max-atoms=4"]
PHONE, DESK = 360, 1200
MOST_BYTES = 2_000_000
MARKUP = [
    "</script><script>document.title='x'</script>",
    "<img src=x onerror=alert(1)>",
    "<!--<script>",
    "a&amp;b \"c\" 'd' \\ {{ e }} ${f}",
    "__proto__",
    "北京 🌧",
]


@pytest.fixture(scope="session")
def browser():
    program = shutil.which("chromium")
    assert program, "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def halk(tmp_path):
    """Runs a command with --report in a scratch folder, and returns its JSON."""

    def run(*arguments):
        command = [HALK, *arguments, "--threads=1", "--json", "--report=report.html"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False)
        assert done.returncode == 0, done.stderr
        assert (tmp_path / "report.html").stat().st_size < MOST_BYTES
        return json.loads(done.stdout)

    return run


@pytest.fixture
def show(browser, tmp_path):
    """Opens the report. The test then fails on any console message, dialog, request or broken layout."""
    address, faults, pages = (tmp_path / "report.html").as_uri(), [], []

    def open_page(width=DESK, **options):
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True, **options)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.goto(address)
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert not re.findall(r"NaN|undefined|Infinity|\bnull\b|\bfalse\b|\[object", page.inner_html("main"))
        page.close()
    assert faults == []


@pytest.fixture
def write(tmp_path):
    def write_table(name, header, rows):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *rows])
        return name

    return write_table


def waves(sites, rounds, label=lambda value: value):
    """Rows of time, site, a feature, noise, and the sine of the feature."""
    generator = random.Random(1)
    for time in range(rounds):
        for site in sites:
            x = generator.uniform(-3, 3)
            yield time, site, x, generator.random(), label(math.sin(x) + generator.gauss(0, 0.1))


HEADER = ["time", "site", "wind", "noise", "power"]


def data(page):
    return json.loads(page.text_content("#data"))


def figure(page, name):
    return page.locator(".figures div", has_text=name).locator("dd").inner_text().split("\n")[0]


def try_every_choice(page):
    for menu in range(page.locator("select").count()):
        for index in range(min(page.locator("select").nth(menu).locator("option").count(), 10)):
            page.locator("select").nth(menu).select_option(index=index)
            assert "NaN" not in page.inner_html("main")


def test_the_page_agrees_with_the_predictions_file(halk, show, tmp_path):
    summary = halk("fit", *AIRPORTS, "--predictions=predictions.csv")
    with (tmp_path / "predictions.csv").open() as file:
        rows = list(csv.DictReader(file))
    scored = rows[len(rows) // 10 :]
    errors = [float(row["prediction"]) - float(row["observed"]) for row in scored]
    held = sum(float(row["lower"]) <= float(row["observed"]) <= float(row["upper"]) for row in scored)
    labels = [
        [float(row["observed"]) for row in scored if row["site"] == site] for site in ("EWR", "JFK", "LGA")
    ]
    spread = math.sqrt(sum(len(own) * statistics.pvariance(own) for own in labels) / len(scored))

    page = show()
    assert f"{math.hypot(*errors) / math.sqrt(len(errors)):#.4g}" in page.inner_text("h1")
    assert figure(page, "MAE") == f"{statistics.fmean(map(abs, errors)):#.4g}"
    assert f"against {spread:#.4g}" in page.inner_text(".findings")
    assert summary["warnings"][0] in page.inner_text("#input")
    overview, details = data(page).values()
    assert sum(stretch["hits"] for _, stretch in overview["bins"]) == held
    assert len(details) == 3
    by_key = {(row["site"], row["time"].removesuffix("Z")): row for row in rows}
    for detail in details:
        for part in (detail["spread"], detail["latest"]):
            written = [by_key[overview["map"]["name"][detail["site"]], time] for time in part["time"]]
            assert len(written) >= 150
            for ours, theirs in [
                ("observed",) * 2,
                ("predicted", "prediction"),
                ("lower",) * 2,
                ("upper",) * 2,
            ]:
                assert part[ours] == pytest.approx([float(row[theirs]) for row in written], abs=0.01)


@pytest.mark.parametrize("width", [PHONE, DESK])
def test_every_plot_is_drawn_and_follows_the_picked_site(halk, show, width):
    halk("fit", *AIRPORTS)
    page = show(width)
    for name in [
        "Map",
        "Observed and predicted",
        "What it learned",
        "Objective",
        "Disagreement",
        "Atoms",
        "coverage",
    ]:
        assert page.get_by_role("img", name=name).bounding_box()["width"] > 280
    page.locator("#list").get_by_role("button", name="LGA").click()
    assert page.inner_text("#site h2") == "Site LGA"
    # EWR is the westernmost airport, so the map's leftmost mark is its own.
    page.locator("#map").scroll_into_view_if_needed()
    marks = [mark.bounding_box() for mark in page.locator("#map .canvas path[fill^='#']").all()]
    west = min(marks, key=lambda box: box["x"])
    page.mouse.click(west["x"] + 5, west["y"] + west["height"] / 2)
    assert page.inner_text("#site h2") == "Site EWR"
    page.get_by_role("img", name="Observed and predicted").hover()
    assert re.match(r"2013-12-.*predicted: \d", page.inner_text("#site .tip:visible"), re.DOTALL)
    try_every_choice(page)


def test_the_words_need_no_script(halk, browser, tmp_path):
    halk("fit", *AIRPORTS)
    page = browser.new_page(java_script_enabled=False)
    page.goto((tmp_path / "report.html").as_uri())
    for words in ["was predicted with", "The intervals", "Sent in all", "--target=visib"]:
        assert words in page.inner_text("main")


def test_the_curve_is_the_learned_function(halk, show, write):
    halk("fit", write("waves.csv", HEADER, waves("abc", 500)), "--target=power", "--features=wind")
    for detail in data(show())["details"]:
        truth = pytest.approx([math.sin(x) for x in detail["grid"]], abs=0.2)
        assert [detail["curve"]] + [neighbour["curve"] for neighbour in detail["neighbours"]] == [truth] * 3


def test_the_feature_that_matters_comes_first(halk, show, write):
    halk("fit", write("waves.csv", HEADER, waves("abc", 300)), "--target=power")
    assert show().get_by_label("Feature").locator("option").all_inner_texts() == ["wind", "noise"]


@pytest.mark.parametrize("width", [PHONE, DESK])
def test_a_comparison_lists_every_method_and_maps_the_gain(halk, show, write, width):
    comparison = halk("compare", write("waves.csv", HEADER, waves(range(20), 30)), "--target=power")
    results = {result["name"]: result for result in comparison["results"]}
    page = show(width)
    shown = [row.split("\t") for row in page.locator("#methods tbody tr").all_inner_texts()]
    errors = {cells[0].split()[0]: float(cells[1]) for cells in shown}
    assert errors == pytest.approx(
        {name: result["score"]["rmse"] for name, result in results.items()}, rel=1e-3
    )
    assert list(errors.values()) == sorted(errors.values())
    assert all(sentence in page.inner_text(".findings") for sentence in comparison["verdict"][1:])
    pairs = zip(results["auto"]["sites"], results["alone"]["sites"], strict=True)
    gains = [1 - linked["score"]["rmse"] / alone["score"]["rmse"] for linked, alone in pairs]
    assert data(page)["overview"]["map"]["gain"] == pytest.approx(gains, abs=1e-3)
    assert page.inner_text("#map h3") == "Gain over learning alone"
    try_every_choice(page)


def test_the_verdict_says_when_the_two_measures_disagree(halk, show):
    auto, latest = (result["score"] for result in halk("compare", *AIRPORTS, "--only=persistence")["results"])
    disagree = auto["rmse"] < latest["rmse"] and latest["mae"] < 0.99 * auto["mae"]
    assert ("By MAE, repeating the latest label wins" in show().inner_text(".findings")) == disagree


@pytest.mark.parametrize("classes", [2, 3])
def test_classes(halk, show, write, classes):
    rows = waves("abc", 400, lambda value: MARKUP[min(int(max(value + 1, 0) * classes / 2), classes - 1)])
    summary = halk("fit", write("classes.csv", HEADER, rows), "--target=power")
    page = show(PHONE)
    assert f"correctly in {summary['score']['accuracy']:.1%}" in page.inner_text("h1")
    assert page.get_by_role("img", name="Do the probabilities hold?").is_visible()
    bands = [band for _, band in data(page)["overview"]["bins"]]
    assert sum(band["rows"] for band in bands) == 1080
    assert sum(band["promised"] for band in bands) == pytest.approx(
        sum(band["hits"] for band in bands), rel=0.15
    )
    assert page.locator("main img, main script").count() == 0
    try_every_choice(page)


def test_accuracy_does_not_lead_when_a_class_is_rare(halk, show, write):
    rows = ((*row[:-1], int(index % 25 == 0)) for index, row in enumerate(waves("abc", 300)))
    halk("fit", write("rare.csv", HEADER, rows), "--target=power")
    page = show()
    assert "log loss" in page.inner_text("h1")
    assert "No better than a constant guess" in page.inner_text(".findings")
    assert "Accuracy says little" in page.inner_text(".findings")


def test_names_stay_text(halk, show, write):
    target, feature = MARKUP[1], MARKUP[0]
    table = write("names.csv", ["time", "site", feature, "noise", target], waves(MARKUP, 60))
    halk("compare", table, f"--target={target}", "--only=alone")
    page = show()
    assert page.title() == f"{target} · halk report"
    assert page.inner_text("h1 bdi") == target
    for name in MARKUP:
        page.locator("#list").get_by_role("button", name=name, exact=True).click()
        assert page.text_content("#site h2 bdi") == name
    assert page.locator("script").count() == 2
    assert page.locator("img").count() == 0


def test_a_shell_repeats_the_run_from_the_command(halk, show, write, tmp_path):
    target = "it's $HOME; `x`  *"
    table = write("-my data (1).csv", [*HEADER[:-1], target], waves("abc", 60))
    summary = halk(
        "fit", f"./{table}", f"--target={target}", "--max-atoms=9", "--delay=2", "--out=model.halk"
    )
    command = show().inner_text("#command")
    assert "model.halk" not in command
    shell = f'halk() {{ "$0" "$@" --json; }}; {command}'
    again = subprocess.run(["sh", "-c", shell, HALK], cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(again.stdout)["sites"] == summary["sites"]


def test_ten_thousand_sites(halk, show, write):
    names = [f"meter-{index}" for index in range(10_000)]
    places = write(
        "sites.csv", ["site", "x", "y"], ((name, k % 125, k // 125) for k, name in enumerate(names))
    )
    summary = halk(
        "fit", write("many.csv", HEADER, waves(names, 4)), "--target=power", "--sites", places, *CHEAP
    )
    page = show(PHONE)
    assert "of 10,000" in page.inner_text("#list")
    worst = max(summary["sites"], key=lambda site: site["score"]["rmse"])
    assert page.inner_text("#site h2 bdi") == worst["site"]
    page.get_by_label("Find a site").fill("meter-9876")
    page.locator("#list").get_by_role("button", name="meter-9876").click()
    assert page.inner_text("#site h2 bdi") == "meter-9876"
    page.get_by_label("Zoom").select_option(index=3)
    assert "meter-9876" in page.locator("#map .label").all_text_contents()


def test_the_size_limit_holds_for_many_long_names_that_need_escaping(halk, show, write):
    names = [f"{'<' * 300}{index}" for index in range(12_000)]
    unused = [f"{'<&' * 400}{index}" for index in range(100)]
    rows = ([*row, *[""] * len(unused)] for row in waves(names, 2, lambda value: value * 1e14))
    halk("fit", write("long.csv", HEADER + unused, rows), "--target=power", *CHEAP)
    page = show(PHONE)
    assert "10,000 of 12,000 sites are shown" in page.inner_text("#map")
    assert len(set(data(page)["overview"]["map"]["name"])) == 10_000
    assert data(page)["details"]


EDGES = {
    "one site": (["wind", "power"], [row[2::2] for row in waves("a", 300)]),
    "one row": (HEADER, [[1, "a", 0.5, 0.5, 2.5]]),
    "a constant target": (HEADER, list(waves("ab", 50, lambda _: 7))),
    "constant features": (HEADER, [(*row[:2], 1, 2, row[4]) for row in waves("ab", 50)]),
    "one round": (HEADER, [(0, *row[1:]) for row in waves("ab", 50)]),
    "a site with no labels": (
        HEADER,
        [(*row[:4], row[4] if row[1] == "a" else "") for row in waves("ab", 50)],
    ),
    "huge numbers": (HEADER, list(waves("ab", 50, lambda value: value * 1e100))),
    "tiny changes": (HEADER, list(waves("ab", 50, lambda value: 1e9 + value * 1e-5))),
    "one class": (HEADER, list(waves("ab", 50, lambda _: "dry"))),
}


@pytest.mark.parametrize("case", EDGES)
@pytest.mark.parametrize("command", ["fit", "compare"])
def test_odd_tables(halk, show, write, command, case):
    halk(command, write("odd.csv", *EDGES[case]), "--target=power")
    page = show(PHONE)
    assert page.locator("#site svg[role=img]").count() > 0
    assert page.is_visible("#map") == (case not in ("one site", "one row"))


def test_a_resumed_run_with_a_new_site_and_one_without_rows(halk, show, write):
    places = write("sites.csv", ["site", "lat", "lon"], [("a", 50, 8), ("b", 51, 9)])
    halk(
        "fit", write("old.csv", HEADER, waves("ab", 50)), "--target=power", "--sites", places, "--out=m.halk"
    )
    halk("fit", write("new.csv", HEADER, list(waves("ac", 100))[100:]), "--resume=m.halk")
    page = show()
    assert "without coordinates are at the bottom (1)" in page.inner_text("#map")
    assert "--resume=m.halk" in page.inner_text("#command")
    page.locator("#list").get_by_role("button", name="b", exact=True).click()
    assert page.inner_text(".facts").startswith("0 rows")


def test_the_report_never_replaces_an_input(write, tmp_path):
    table = tmp_path / write("waves.csv", HEADER, waves("ab", 20))
    before = table.read_bytes()
    done = subprocess.run(
        [HALK, "fit", table, "--target=power", "--report", table], capture_output=True, check=False
    )
    assert (done.returncode, table.read_bytes()) == (2, before)
