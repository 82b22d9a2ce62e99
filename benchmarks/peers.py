"""River's and Vowpal Wabbit's online learners on a task, each in three arrangements.

Their features and labels are standardised in hindsight, which favours them.
"""

import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import vowpalwabbit
from harness import ROOT
from river import forest, linear_model, neighbors
from tasks import Floats, Task

# The peers take a quarter of an hour, and their errors change only with the data and their versions.
CACHE = ROOT / "target/peers"
MOST_ONE_HOT = 30


class Quadratic:
    """Vowpal Wabbit with every product of two features, behind River's two calls."""

    def __init__(self) -> None:
        self.workspace = vowpalwabbit.Workspace(quadratic="xx", bit_precision=14, quiet=True)

    def predict_one(self, x: dict[int, float]) -> Any:
        return self.workspace.predict(self.example("", x))

    def learn_one(self, x: dict[int, float], y: float) -> None:
        self.workspace.learn(self.example(y, x))

    def example(self, label: object, x: dict[int, float]) -> str:
        return " ".join([f"{label} |x", *(f"k{key}:{value}" for key, value in x.items())])


LEARNERS: dict[str, Callable[[], Any]] = {
    "ARF": lambda: forest.ARFRegressor(seed=1),
    "AMF": lambda: forest.AMFRegressor(seed=1),
    "KNN": lambda: neighbors.KNNRegressor(n_neighbors=10, engine=neighbors.LazySearch(window_size=256)),
    "Bayesian linear": linear_model.BayesianLinearRegression,
    "VW quadratic": Quadratic,
}


def standardised(table: pd.DataFrame) -> pd.DataFrame:
    """Numbers with a mean of 0 and a deviation of 1. Columns of true and false stay 1 and 0."""
    numbers = table.select_dtypes("number")
    return table.astype(float).assign(**((numbers - numbers.mean()) / numbers.std(ddof=0)).fillna(0.0))


def replay(learner: str, table: pd.DataFrame) -> tuple[Floats, float]:
    """Test-then-train by rounds, with one model for each site. Returns the guesses, and seconds per row."""
    values = table.drop(columns=["time", "site"])
    features = standardised(values.iloc[:, :-1]).assign(constant=1.0)
    inputs = [dict(enumerate(row)) for row in features.to_numpy().tolist()]
    labels, sites = standardised(values).iloc[:, -1].tolist(), table.site.tolist()
    models: dict[Hashable, Any] = defaultdict(LEARNERS[learner])
    rounds = [rows.tolist() for rows in table.groupby("time", sort=False).indices.values()]
    guesses, start = np.zeros(len(table)), time.perf_counter()
    for rows in rounds:
        guesses[rows] = [models[sites[row]].predict_one(inputs[row]) or 0.0 for row in rows]
        for row in rows:
            models[sites[row]].learn_one(inputs[row], labels[row])
    seconds = (time.perf_counter() - start) / len(table)
    return guesses * values.iloc[:, -1].std(ddof=0) + values.iloc[:, -1].mean(), seconds


def last_labels(task: Task) -> Floats:
    """Each row's previous label at its site."""
    previous = task.table.groupby("site")[task.table.columns[-1]].shift()
    return np.asarray(previous.fillna(task.labels.mean()), dtype=float)


def arrangements(task: Task) -> dict[str, pd.DataFrame]:
    inputs, target = task.table.iloc[:, :-1], task.table.iloc[:, -1]
    if task.places and inputs.site.nunique() > MOST_ONE_HOT:
        places = pd.read_csv(task.places, dtype={"site": str}, index_col="site")
        identity = places.loc[inputs.site].reset_index(drop=True)
    else:
        identity = pd.get_dummies(inputs.site, prefix="at")
    return {
        "per site": task.table,
        "per site with the last label": pd.concat([inputs.assign(last=last_labels(task)), target], axis=1),
        "central": pd.concat([inputs.assign(site="all"), identity, target], axis=1),
    }


def errors(task: Task) -> dict[str, float]:
    """The error of every learner in every arrangement, and of persistence."""
    versions = version("river") + version("vowpalwabbit")
    digest = hashlib.sha256((task.folder / "samples.csv").read_bytes() + versions.encode()).hexdigest()
    cached = CACHE / f"{task.name}-{digest[:16]}.json"
    if not cached.exists():
        found = {"persistence": task.error(last_labels(task))}
        for arrangement, table in arrangements(task).items():
            found |= {f"{name}, {arrangement}": task.error(replay(name, table)[0]) for name in LEARNERS}
        CACHE.mkdir(parents=True, exist_ok=True)
        cached.write_text(json.dumps(found))
    return dict(json.loads(cached.read_text()))
