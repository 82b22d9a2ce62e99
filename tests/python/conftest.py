import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def airports():
    return Path(__file__).parents[2] / "examples" / "airports"


@pytest.fixture(scope="session")
def command():
    """Runs the command line, and returns its standard output."""

    def run(*arguments):
        done = subprocess.run(
            [sys.executable, "-m", "halk", *map(str, arguments)], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def farm():
    """Three sites over 200 hours, with a category, gaps, and columns out of alphabetical order."""
    rng, rows = np.random.default_rng(0), 600
    frame = pd.DataFrame(
        {
            "time": pd.date_range("2024-01-01", periods=rows // 3, freq="h").repeat(3),
            "site": np.tile(["east", "north", "west"], rows // 3),
            "wind": rng.uniform(0, 12, rows),
            "air": rng.normal(10, 3, rows),
            "mode": rng.choice(["quiet", "full"], rows),
        }
    )
    frame["power"] = (
        np.sin(frame.wind / 3) + 0.05 * frame.air + (frame["mode"] == "full") + rng.normal(0, 0.1, rows)
    )
    frame.loc[[0, 50, 51, 300], "air"] = np.nan
    frame.loc[[70, 400], "power"] = np.nan
    return frame


@pytest.fixture(params=["numbers", "flags", "words"])
def task(request):
    return request.param


@pytest.fixture
def labelled(farm, task):
    """The farm, with each kind of target in turn."""
    farm = farm.dropna(subset="power", ignore_index=True)
    words = np.select([farm.power < 1, farm.power < 1.8], ["low", "mid"], "high")
    return farm.assign(power={"numbers": farm.power, "flags": farm.power > 1.5, "words": words}[task])
