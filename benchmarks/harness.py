"""What every benchmark shares: where things are, how to run halk, and how a figure is reported."""

import json
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Figure:
    """One measured value, and the bound that it should meet if it has one."""

    name: str
    value: float
    unit: str = ""
    at_most: float | None = None
    at_least: float | None = None
    detail: str = ""

    @property
    def met(self) -> bool:
        below = self.at_most is None or self.value <= self.at_most
        return below and (self.at_least is None or self.value >= self.at_least)

    def __str__(self) -> str:
        bounds = [(">=", self.at_least), ("<=", self.at_most)]
        goal = " ".join(f"{sign} {bound:g}" for sign, bound in bounds if bound is not None)
        verdict = ("met" if self.met else "MISSED") if goal else ""
        measured = f"{self.name:<66} {self.value:>9.4g} {self.unit:<7}"
        return f"{measured} {goal:<14} {verdict:<6} {self.detail}".rstrip()


@dataclass(frozen=True)
class Context:
    """The program under test, a folder for generated inputs, and the real data if it was given.

    `data` holds `tasks/NAME/samples.csv` (with `sites.csv` where known) and `raw/beijing_full.csv.gz`.
    """

    halk: Path
    scratch: Path
    data: Path | None = None

    def run(self, *arguments: object) -> str:
        """Runs halk and returns its standard output."""
        done = subprocess.run([self.halk, *map(str, arguments)], capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    def fit(self, *arguments: object) -> dict[str, Any]:
        """Runs `halk fit --json` and returns the summary."""
        summary: dict[str, Any] = json.loads(self.run("fit", *arguments, "--json"))
        return summary


def fastest(job: Callable[[], object], repeats: int = 3) -> float:
    """The least wall time of a few runs, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)
