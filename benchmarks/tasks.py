"""The real tasks that accuracy is measured on, and their score."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from harness import ROOT, Context
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Task:
    """A folder with `samples.csv` (time, site, features, target; in time order), and perhaps `sites.csv`."""

    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def table(self) -> pd.DataFrame:
        return pd.read_csv(self.folder / "samples.csv", dtype={"site": str})

    @property
    def labels(self) -> Floats:
        return np.asarray(self.table.iloc[:, -1], dtype=float)

    @property
    def classifies(self) -> bool:
        return set(self.labels) == {0, 1}

    @property
    def places(self) -> Path | None:
        return self.folder / "sites.csv" if (self.folder / "sites.csv").exists() else None

    def arguments(self, samples: Path | None = None) -> list[object]:
        """The arguments of `halk fit` for this task, or for other samples at its sites."""
        graph = ["--sites", self.places] if self.places else []
        return [samples or self.folder / "samples.csv", "--target", self.table.columns[-1], *graph]

    def error(self, guesses: Floats) -> float:
        """The RMSE, or 1 − AUC for two classes, after the first tenth of the rows."""
        labels, guesses = (values[len(values) // 10 :] for values in (self.labels, guesses))
        if self.classifies:
            return 1 - float(roc_auc_score(labels, guesses))
        return float(np.sqrt(np.mean((labels - guesses) ** 2)))


def given(context: Context) -> list[Task]:
    """The tasks in the data folder."""
    return [Task(folder) for folder in sorted((context.data / "tasks").iterdir())] if context.data else []


def derived(context: Context) -> Iterator[Task]:
    """Other targets and periods, cut from the example and from the data folder's raw files."""

    def task(name: str, table: pd.DataFrame, features: str, target: str, places: Path | None) -> Task:
        folder = context.scratch / name
        folder.mkdir(exist_ok=True)
        table[["time", "site", *features.split(), target]].dropna().to_csv(
            folder / "samples.csv", index=False
        )
        if places:
            (folder / "sites.csv").write_bytes(places.read_bytes())
        return Task(folder)

    weather, airports = (
        pd.read_csv(ROOT / "examples/airports/weather.csv"),
        ROOT / "examples/airports/sites.csv",
    )
    weather = weather[weather.wind_speed < 200]
    yield task("visibility", weather, "temp dewp humid wind_speed precip", "visib", airports)
    yield task("humidity", weather, "temp dewp wind_speed precip pressure", "humid", airports)
    weather = weather.assign(rain=(weather.precip > 0).astype(int))
    yield task("rain", weather, "temp dewp humid wind_speed visib", "rain", airports)
    if context.data is None:
        return
    raw, stations = context.data / "raw", {task.name: task.places for task in given(context)}

    air = pd.read_csv(raw / "beijing_full.csv.gz")
    spring, autumn = (
        air[air.time.between(*span)] for span in [("2015-02", "2015-06"), ("2016-09", "2016-11")]
    )
    yield task("ozone", spring, "temp pres dewp rain wind_speed no2", "o3", stations["beijing"])
    yield task("nitrogen", autumn, "temp pres dewp wind_speed so2 co o3 pm25", "no2", stations["beijing"])

    days = pd.read_csv(raw / "Bias_correction_ucl.csv").dropna(subset="station")
    days = days.assign(time=pd.to_datetime(days.Date, format="%m/%d/%y"), site=days.station.astype(int))
    forecasts = " ".join(days.filter(regex="^(Present|LDAPS)").columns)
    yield task("heat", days, forecasts, "Next_Tmax", stations["seoul"])

    lines = (raw / "a03_hy1.csv").read_text().splitlines()
    header = next(number for number, line in enumerate(lines) if line.startswith("EXPOCODE"))
    casts = pd.read_csv(raw / "a03_hy1.csv", skiprows=[*range(header), header + 1], na_values=[-999])
    casts = casts.dropna(subset="STNNBR").sample(frac=1, random_state=0)
    casts = casts.assign(site=casts.STNNBR.astype(int), time=casts.groupby("STNNBR").cumcount())
    casts = casts.sort_values(["time", "site"])
    yield task("oxygen", casts, "CTDPRS CTDTMP CTDSAL", "OXYGEN", stations["ocean"])
    yield task("salinity", casts, "CTDPRS CTDTMP", "CTDSAL", stations["ocean"])
