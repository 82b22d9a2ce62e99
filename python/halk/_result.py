"""What a replay and a comparison give back."""

import html
import io
import json
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from halk import _halk
from halk._frames import Frame, number_sites, records

LINK_COLUMNS = ("from", "to", "multiplier", "disagreement", "tolerance", "weight")


class _Reported:
    summary: dict[str, Any]
    """The object that `--json` prints."""

    def __init__(self, report: _halk.Report, is_polars: bool) -> None:
        self.summary = json.loads(report.json())
        self._report, self._is_polars = report, is_polars

    @cached_property
    def trace(self) -> Frame:
        """Loss, violation, multipliers and atoms over time, as `--trace` writes them."""
        points = pd.read_csv(io.StringIO(self._report.trace()))
        return records(points.to_dict("records"), list(points.columns), self._is_polars)

    @cached_property
    def report(self) -> str:
        """The report, as one HTML page that needs no network."""
        return self._report.page()

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Writes the report to a file."""
        Path(path).write_text(self.report, encoding="utf-8")

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and script apart from the notebook's.
        style = "width:100%;height:900px;border:0"
        return (
            f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.report)}"></iframe>'
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"trace": self.trace, "report": self.report, "_report": None}


class Result(_Reported):
    """The outcome of replaying one table. A notebook shows it as the report."""

    predictions: Frame
    """For each input row: `time`, `site`, `observed`, `prediction`, then intervals or probabilities."""
    _numbered_sites = False

    @property
    def score(self) -> dict[str, float]:
        """The score of the predictions, without the first tenth of the rows."""
        return dict(self.summary["score"])

    @property
    def sites(self) -> Frame:
        """Each site's rows, atoms and score."""
        sites = number_sites(self.summary["sites"], self._numbered_sites)
        for site in sites:
            site.update(site.pop("score"))
        return records(sites, ["site"], self._is_polars)

    @property
    def links(self) -> Frame:
        """Each link's multiplier, disagreement, tolerance and weight."""
        return records(
            number_sites(self.summary["links"], self._numbered_sites), LINK_COLUMNS, self._is_polars
        )

    def __repr__(self) -> str:
        summary = self.summary
        size = f"sites={len(summary['sites'])}, rows={summary['rows']['read']}"
        score = "".join(f", {name}={value:.4g}" for name, value in self.score.items() if value is not None)
        return f"Result(target={summary['target']!r}, {size}{score})"


class Comparison(_Reported):
    """Every method and baseline on the same rounds. A notebook shows it as the report."""

    @property
    def results(self) -> Frame:
        """One row for each method: its `name`, its score, and what it cost."""
        rows = [
            {
                "name": entry["name"],
                **entry["score"],
                "atoms": entry["atoms"]["mean"],
                "bytes": entry["messages"]["bytes"],
                "seconds": entry["seconds"]["learn"],
            }
            for entry in self.summary["results"]
        ]
        error = "rmse" if self.summary["results"][0]["classes"] is None else "log_loss"
        return records(rows, ["name", error], self._is_polars)

    @property
    def verdict(self) -> str:
        """What the results mean, in a few sentences."""
        return " ".join(self.summary["verdict"])

    def __repr__(self) -> str:
        return f"{self.results}\n\n{self.verdict}"
