"""scikit-learn estimators for one site."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from halk import _halk
from halk._notices import progress_line, warn
from halk._settings import SiteSettings

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils.multiclass import check_classification_targets, unique_labels
    from sklearn.utils.validation import check_array, check_is_fitted, validate_data
except ModuleNotFoundError as error:
    error.add_note("halk.sklearn needs scikit-learn: pip install 'halk[sklearn]'")
    raise

__all__ = ["EXPECTED_FAILED_CHECKS", "Classifier", "Regressor"]

EXPECTED_FAILED_CHECKS = {
    "check_sample_weight_equivalence_on_dense_data": (
        "The check shuffles the weighted rows and not the repeated ones, and an online learner depends on "
        "the order of its rows. In the same order, its weights and repeats give the same model."
    )
}
"""For the `expected_failed_checks` of scikit-learn's `check_estimator`."""

_FEATURES = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


@dataclass(kw_only=True, eq=False, repr=False)
class _Estimator(SiteSettings, BaseEstimator):
    shuffle: bool | None = None
    verbose: bool = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_learner")

    @contextmanager
    def _afresh(self) -> Iterator[None]:
        """Forgets the model, and brings it back if the new one is not finished."""
        before = vars(self).copy()
        self.__dict__.pop("_learner", None)
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _validated(self, X: ArrayLike, y: ArrayLike) -> tuple[NDArray[np.float64], NDArray[Any]]:
        X, y = validate_data(self, X, y, reset=not self.__sklearn_is_fitted__(), **_FEATURES)
        return np.asarray(X), np.asarray(y)

    def _learn(
        self,
        X: NDArray[np.float64],
        labels: NDArray[Any],
        sample_weight: ArrayLike | None,
        *,
        is_whole: bool,
        classes: int | None = None,
    ) -> Self:
        weights = _weights(sample_weight, len(X))
        if is_whole and not weights.any():
            raise ValueError("every sample weight is zero, so there is nothing to learn")
        if not self.__sklearn_is_fitted__():
            # A table orders its features by name, and the same order gives the same numbers.
            names = getattr(self, "feature_names_in_", range(X.shape[1]))
            order = sorted(range(X.shape[1]), key=names.__getitem__)
            self._learner = _halk.ArrayLearner(self._checked(), order, classes, self.shuffle)
        with progress_line(self.verbose) as progress:
            wild = self._learner.learn(X, labels.astype(np.float64), weights, is_whole, progress)
        if wild:
            warn(
                [f"{wild} of the labels lay out of bounds or far from all others, and were not learned"],
                depth=2,
            )
        return self

    def _answers(self, X: ArrayLike, classes: int | None = None) -> NDArray[np.float64]:
        return self._learner.predict(validate_data(self, X, reset=False, **_FEATURES), classes)


class Regressor(RegressorMixin, _Estimator):
    """Kernel regression that learns row by row, in bounded memory, and needs no scaling or tuning.

    Keywords are the flags of `halk fit`, and `verbose` shows progress. NaN is a missing feature. A sample
    weight is the number of times that its row is learned, once `fit` has scaled the weights to a mean of 1.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Starts afresh. Rows are learned in their order unless they are sorted, or `shuffle` decides."""
        with self._afresh():
            return self._learn(*self._validated(X, y), sample_weight, is_whole=True)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learns more rows. The result does not depend on how the rows are cut into calls."""
        return self._learn(*self._validated(X, y), sample_weight, is_whole=False)

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        """The learned function's value at each row."""
        check_is_fitted(self)
        return self._answers(X)[:, 0].copy()

    def predict_interval(self, X: ArrayLike) -> NDArray[np.float64]:
        """The lower and upper end of each row's interval, which aims to hold `level` of the labels."""
        check_is_fitted(self)
        if self.method != "auto":
            raise ValueError(f'method {self.method!r} gives no intervals; use method="auto"')
        return self._answers(X)[:, 1:].copy()


class Classifier(ClassifierMixin, _Estimator):
    """Kernel classification that learns row by row, in bounded memory, and needs no scaling or tuning.

    Keywords are the flags of `halk fit`, and `verbose` shows progress. NaN is a missing feature. A sample
    weight is the number of times that its row is learned, once `fit` has scaled the weights to a mean of 1.
    """

    classes_: NDArray[Any]

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Starts afresh. Rows are learned in their order unless they are sorted, or `shuffle` decides."""
        with self._afresh():
            X, y = self._validated(X, y)
            check_classification_targets(y)
            self.classes_, labels = np.unique(y, return_inverse=True)
            return self._learn(X, labels, sample_weight, is_whole=True, classes=self._declared())

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learns more rows. The first call needs `classes`: every label that will come."""
        X, y = self._validated(X, y)
        if not self.__sklearn_is_fitted__():
            if classes is None:
                raise ValueError("classes must be passed on the first call to partial_fit")
            self.classes_ = unique_labels(classes)
        elif classes is not None and not np.array_equal(unique_labels(classes), self.classes_):
            raise ValueError(f"classes {classes!r} are not those of the first call, {self.classes_!r}")
        if len(strays := y[~np.isin(y, self.classes_)]):
            raise ValueError(
                f"the label {strays.tolist()[0]!r} is not among the classes {self.classes_.tolist()!r}"
            )
        return self._learn(
            X, np.searchsorted(self.classes_, y), sample_weight, is_whole=False, classes=self._declared()
        )

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Each row's probability of each of `classes_`. A class that has had no row may get 0."""
        check_is_fitted(self)
        return self._answers(X, len(self.classes_))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Each row's most probable class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def _declared(self) -> int:
        """The classes that the site knows in advance: as in a table, only 0 and 1 or false and true."""
        return 2 if self.classes_.tolist() == [0, 1] else 0


def _weights(sample_weight: ArrayLike | None, rows: int) -> NDArray[np.float64]:
    if sample_weight is None or np.isscalar(sample_weight):
        return np.full(rows, 1.0 if sample_weight is None else sample_weight, dtype=np.float64)
    weights = np.asarray(
        check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    )
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, and there are {rows} rows")
    return weights
