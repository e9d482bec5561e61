"""The scikit-learn estimator."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .core import likelihood
from .core.comoments import Floats
from .core.covariance import divisor
from .core.solution import ComponentCount, Settings, Solution
from .engine.job import Job
from .engine.running import Running
from .errors import StreamPCAError, UsageError, check_type, require
from .jobs.fit import announced_hints, fit_job
from .model.containers import like
from .model.model import Model
from .model.scorer import Scorer
from .online.batches import IncrementalFit
from .readers.adapters import is_a, is_dask, is_path
from .readers.cells.values import as_record
from .readers.input import Input
from .readers.objects.arrays import ArraySource
from .readers.options import DEFAULT_OPTIONS
from .readers.source import Context
from .recipe.choice import Choice
from .recipe.plan import plan_fit

if not TYPE_CHECKING:
    require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

# The engine finds NaN and infinity for free, and converts to float64 a tile at a time.
_CHECKS = {"accept_sparse": "csr", "dtype": "numeric", "ensure_all_finite": False}


class NotSolvableError(StreamPCAError, NotFittedError):
    """The batches so far give no model. It is an AttributeError too, so that `hasattr` says no."""


def _is_in_memory(data: Any) -> bool:
    """Whether scikit-learn's own validation applies. It would load any other source whole."""
    if isinstance(data, list | tuple):
        if not data or not (
            is_path(data[0]) or isinstance(data[0], dict) or (as_record(data[0]) is None and np.ndim(data[0]) == 2)
        ):
            return True
        if len(data) > 1 and all(type(item) is np.ndarray and item.shape == data[0].shape for item in data):
            raise UsageError(
                f"a list of {len(data):,} arrays of shape {data[0].shape} could be images or blocks of rows. "
                "Flatten images with np.reshape(X, (len(X), -1)), or pass blocks as iter(X)."
            )
        return False
    if isinstance(data, np.ndarray) or hasattr(data, "tocsr"):
        return True
    if is_a(data, "pandas.DataFrame", "pandas.Series", "polars.DataFrame", "polars.Series"):
        return True
    return hasattr(data, "__array__") and not hasattr(data, "__getitem__")


def _like_input(result: Any, data: Any) -> Any:
    return result.astype(np.float32) if getattr(data, "dtype", None) == np.float32 != result.dtype else result


class StreamingPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Exact PCA with the interface of IncrementalPCA, on any source that `streampca.fit` takes.

    `copy` and `batch_size` are accepted and change nothing: the input is never modified, and the result
    does not depend on batches. The other arguments are those of `streampca.fit`.
    """

    def __init__(
        self,
        n_components: ComponentCount = None,
        *,
        whiten: bool = False,
        copy: bool = True,
        batch_size: int | None = None,
        center: bool = True,
        standardize: bool = False,
        ddof: float = 1,
        scale_ddof: float = 0,
        missing: str | None = None,
        columns: Any = None,
        exclude: Any = None,
        normalize: str | float | None = None,
        log1p: Any = None,
        solver: str = "auto",
        float32: bool = False,
        workers: int | None = None,
        column_weights: Any = None,
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.copy = copy
        self.batch_size = batch_size
        self.center = center
        self.standardize = standardize
        self.ddof = ddof
        self.scale_ddof = scale_ddof
        self.missing = missing
        self.columns = columns
        self.exclude = exclude
        self.normalize = normalize
        self.log1p = log1p
        self.solver = solver
        self.float32 = float32
        self.workers = workers
        self.column_weights = column_weights

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """A fitted estimator, which `partial_fit` can carry on."""
        check_type("model", model, Model, "a Model")
        recipe = model._recipe
        logged = [recipe.names[at] for at in recipe.steps.log1p] or None
        estimator = cls(**vars(model.settings), missing=recipe.missing, normalize=recipe.steps.normalize, log1p=logged)
        estimator.column_weights = recipe.column_weights
        return estimator._begin(IncrementalFit(model.settings, estimator.solver, model), validated=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing not in (None, "error")
        tags.transformer_tags.preserves_dtype = ["float32"] if self.float32 else ["float64", "float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fit")

    def _settings(self) -> Settings:
        return Settings(
            self.n_components, self.standardize, self.whiten, self.ddof, self.scale_ddof, self.float32, self.center
        )

    def _choice(self, X: Any, sample_weight: Any) -> Choice:
        is_frame = hasattr(X, "columns")
        return Choice(
            self.columns,
            self.exclude,
            self.missing or "error",
            sample_weight,
            None,
            True,
            every_number=is_frame,
            normalize=self.normalize,
            log1p=self.log1p,
            column_weights=self.column_weights,
        )

    def _validates(self, X: Any, sample_weight: Any = None) -> bool:
        names_columns = self.columns is not None or self.exclude is not None or isinstance(sample_weight, str)
        return not names_columns and _is_in_memory(X)

    @contextmanager
    def _unchanged_on_error(self) -> Iterator[None]:
        """Validation records the input's columns before the fit can refuse it."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _checked(self, X: Any, reset: bool, min_samples: int = 1, sample_weight: Any = None) -> Any:
        if isinstance(X, np.ma.MaskedArray):  # validation would drop the mask
            X = np.ma.filled(X.astype(np.result_type(X.dtype, np.float32)), np.nan)
        if type(X) is np.ndarray and X.dtype.kind == "f" and X.ndim == 2 and len(X) >= min_samples and X.shape[1]:
            # scikit-learn's checks would pass, and take longer than a small batch does.
            if reset:
                self.n_features_in_ = X.shape[1]
                self.__dict__.pop("feature_names_in_", None)
            if X.shape[1] == self.n_features_in_ and not hasattr(self, "feature_names_in_"):
                return X
        if not self._validates(X, sample_weight) or (not reset and self._by_name and hasattr(X, "columns")):
            return X
        return validate_data(self, X, reset=reset, ensure_min_samples=min_samples, **_CHECKS)

    def _begin(self, fit: IncrementalFit, validated: bool) -> Self:
        self._fit, self._by_name = fit, not validated
        if not validated:
            self.n_features_in_ = len(fit.recipe.names)
            self.__dict__.pop("feature_names_in_", None)
            if fit.recipe.named:
                self.feature_names_in_ = np.array(fit.recipe.names, dtype=object)
        return self

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """`sample_weight` holds frequencies, as an array or a column's name."""
        with self._fitted(X, sample_weight, later_passes=0):
            return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """A file is parsed once, for the components and the scores."""
        if self._validates(X, sample_weight) or is_dask(Input.of(X).data):
            return self.fit(X, y, sample_weight).transform(X)
        with self._fitted(X, sample_weight, later_passes=1) as job:
            return _like_input(self._for_gaps(self.model_._scores).run(job), X)

    @contextmanager
    def _fitted(self, X: Any, sample_weight: Any, later_passes: int) -> Iterator[Job]:
        settings, choice, validated = (
            self._settings(),
            self._choice(X, sample_weight),
            self._validates(X, sample_weight),
        )
        with self._unchanged_on_error():
            plan = plan_fit(self._with_names(self._checked(X, True, 2, sample_weight), validated), choice)
            if any(not weights.any() for weights in plan.screen.weights.arrays):
                raise StreamPCAError("every sample weight is zero")
            if later_passes:
                plan = plan.carrying((), settings.count or len(plan.recipe.names))
            with Job(plan, Running(self.workers)) as job:
                model = fit_job(
                    job, settings, self.solver, () if validated else announced_hints(plan), None, later_passes
                )
                self._begin(IncrementalFit(settings, self.solver, model), validated)
                yield job

    def _for_gaps(self, scorer: Scorer) -> Scorer:
        """As in scikit-learn, a missing value is an error unless a rule for it was chosen."""
        return scorer if self.missing not in (None, "error") else scorer.strict()

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Add a batch of any size. The eigensolve waits until a result is needed."""
        is_first = not hasattr(self, "_fit")
        fit = IncrementalFit(self._settings(), self.solver) if is_first else self._fit
        settings, validated = self._settings(), is_first and self._validates(X, sample_weight)
        with self._unchanged_on_error():
            data = self._with_names(self._checked(X, is_first, 1, sample_weight), validated)
            fit.add(data, self._choice(X, sample_weight), Running(self.workers))
        fit.with_settings(settings)
        return self._begin(fit, validated) if is_first else self

    def _with_names(self, data: Any, validated: bool) -> Any:
        """Validation strips a frame's names, but the model needs them to match files and Dask frames later."""
        names = getattr(self, "feature_names_in_", None) if validated else None
        return data if names is None else ArraySource(data, Context(DEFAULT_OPTIONS), tuple(names))

    @property
    def model_(self) -> Model:
        check_is_fitted(self)
        try:
            return self._fit.model(Running(self.workers))
        except StreamPCAError as error:
            raise NotSolvableError(error.message) from None

    def transform(self, X: Any) -> Any:
        model, data = self.model_, self._checked(X, reset=False)
        scorer = self._for_gaps(model._scores)
        running = None if self.workers is None else Running(self.workers)
        scores = like(scorer, data, running) if is_dask(Input.of(data).data) else scorer.array(data, running)
        return _like_input(scores, data)

    def inverse_transform(self, X: Any) -> Any:
        model, scores = self.model_, check_array(X, dtype=[np.float64, np.float32]) if _is_in_memory(X) else X
        restored = model.inverse_transform(scores)
        return _like_input(restored, scores)

    def get_covariance(self) -> Floats:
        return likelihood.model_covariance(self._solution, self.noise_variance_)

    def get_precision(self) -> Floats:
        return likelihood.model_precision(self._solution, self.noise_variance_)

    def score_samples(self, X: Any) -> Floats:
        """The log-likelihood of each row under probabilistic PCA."""
        t2, spe = self._for_gaps(self.model_._distances).array(self._checked(X, reset=False)).T
        return likelihood.log_likelihood(self._solution, self.noise_variance_, t2, spe)

    def score(self, X: Any, y: Any = None) -> float:
        return float(np.nanmean(self.score_samples(X)))

    @property
    def _solution(self) -> Solution:
        return self.model_._solution

    @property
    def components_(self) -> Floats:
        return self.model_.components

    @property
    def explained_variance_(self) -> Floats:
        return self.model_.explained_variance

    @property
    def explained_variance_ratio_(self) -> Floats:
        return self.model_.explained_variance_ratio

    @property
    def _divisor(self) -> float:
        return float(divisor(self._solution.totals, self.model_.settings.ddof))

    @property
    def singular_values_(self) -> Floats:
        return np.sqrt(self.explained_variance_ * self._divisor)

    @property
    def mean_(self) -> Floats:
        check_is_fitted(self)
        return self._fit.mean

    @property
    def scale_(self) -> Floats:
        return self.model_.scale

    @property
    def var_(self) -> Floats:
        solution = self._solution
        return solution.column_variances * solution.spread_back**2 * self._divisor / solution.totals[0]

    @property
    def noise_variance_(self) -> float:
        n_rows = max(self.n_samples_, int(self._solution.totals[0]))
        return likelihood.noise_variance(self._solution, min(n_rows, self.n_features_in_))

    @property
    def n_components_(self) -> int:
        return self.model_.n_components

    _n_features_out = n_components_

    @property
    def n_samples_seen_(self) -> int:
        check_is_fitted(self)
        return self._fit.n_rows

    n_samples_ = n_samples_seen_

    @property
    def batch_size_(self) -> int:
        check_is_fitted(self)
        return self.batch_size or 5 * self.n_features_in_
