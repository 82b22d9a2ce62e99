"""River estimators for one site."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from halk import _halk
from halk._settings import SiteSettings

try:
    from river import base
except ModuleNotFoundError as error:
    error.add_note("halk.river needs River: pip install 'halk[river]'")
    raise

__all__ = ["Classifier", "Regressor"]


@dataclass(kw_only=True, eq=False, repr=False)
class _Estimator(SiteSettings):
    sparse: bool = False

    def __post_init__(self) -> None:
        absent = 0.0 if self.sparse else math.nan
        self._learner = _halk.DictLearner(self._checked(), isinstance(self, base.Classifier), absent)
        # The compiled part knows a class by its position here.
        self._labels: list[Any] = []


class Regressor(_Estimator, base.Regressor):
    """Kernel regression in bounded memory, which needs no scaling or tuning.

    Keywords are the flags of `halk fit`. Features are numbers or text, and may appear, vanish and change
    order. One that a row leaves out is missing, or 0 if `sparse` is true. Dates are left out.
    """

    def learn_one(self, x: dict[Hashable, Any], y: base.typing.RegTarget, w: float = 1.0) -> None:
        """Learns a row `w` times. Fractions add up."""
        self._learner.learn(x, y, w)

    def predict_one(self, x: dict[Hashable, Any]) -> float:
        """The next reading: the learned function, corrected by the latest errors while that helps."""
        return self._learner.value(x)

    def predict_interval_one(self, x: dict[Hashable, Any]) -> tuple[float, float] | None:
        """The interval that aims to hold `level` of the labels, where the method gives one."""
        return self._learner.interval(x)


class Classifier(_Estimator, base.Classifier):
    """Kernel classification in bounded memory, which needs no scaling or tuning. It takes any classes.

    Keywords are the flags of `halk fit`. Features are numbers or text, and may appear, vanish and change
    order. One that a row leaves out is missing, or 0 if `sparse` is true. Dates are left out.
    """

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: dict[Hashable, Any], y: base.typing.ClfTarget, w: float = 1.0) -> None:
        """Learns a row `w` times. Fractions add up."""
        if y is None or y != y:
            return
        if y not in self._labels:
            self._welcome(y)
        self._learner.learn(x, self._labels.index(y), w)

    def predict_proba_one(self, x: dict[Hashable, Any], **kwargs: Any) -> dict[base.typing.ClfTarget, float]:
        """The probability of each class so far."""
        return self._learner.probabilities(x, self._labels)

    def _welcome(self, label: Any) -> None:
        # As in a table, 0 and 1 are known in advance if there are no other classes.
        if not self._labels and label in (0, 1):
            self._labels = [type(label)(0), type(label)(1)]
            self._learner.declare(2)
            return
        if self._labels == [0, 1]:
            self._learner.declare(0)
        self._labels.append(label)
