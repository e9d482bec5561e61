"""Comoments to a covariance matrix, with every way that this can fail named."""

import math
from collections.abc import Sequence

import numpy as np

from ..errors import StreamPCAError
from ..messages.message import Option
from ..messages.wording import listing, plural, quote
from .comoments import VANISHING, Comoments, Floats, diagonal, every, ratio

LARGEST = 1e150


def divisor(totals: Floats, ddof: float) -> Floats:
    """As in np.cov, which is n - ddof without weights."""
    if totals.ndim == 1 and totals[0]:
        return totals[0] - ddof * (totals[1] / totals[0])
    return totals[0] - ddof * ratio(totals[1], totals[0])


def check_range(state: Comoments, names: Sequence[str], is_start: bool = False) -> None:
    """At the start of a stream, a huge value has no spread yet, but would overflow with every row that follows."""
    if state.n_rows and not 1e-290 < state.totals[1] < math.inf and not 1e-140 < state.totals[0] < 1e140:
        raise StreamPCAError("the weights are so far from 1 that their squares do not fit float64. Rescale them.")
    squares = state.column_squares
    if is_start:
        squares = np.where(np.abs(state.anchor) > LARGEST, math.inf, squares)
    if not every(np.isfinite(squares)):
        huge = [names[index] for index in np.flatnonzero(~np.isfinite(squares)).tolist()]
        raise StreamPCAError(
            f"the values in {listing(huge)} are too large: their squares overflow float64. Rescale them."
        )


def _check(state: Comoments, ddof: float, names: Sequence[str]) -> None:
    check_range(state, names)
    if state.n_rows < 1 or divisor(state.totals, ddof) <= 1e-12 * state.totals[0]:
        weighted = state.totals[0] != state.n_rows
        raise StreamPCAError(
            f"too few rows: {plural(state.n_rows, 'usable row')}"
            + (f" with a total weight of {state.totals[0]:g}" if weighted else "")
            + f" cannot give a covariance with ddof={ddof:g}"
        )
    if not state.complete and len(unseen := np.flatnonzero(state.observed == 0)):
        raise StreamPCAError(
            f"{listing([names[i] for i in unseen.tolist()])} has no values. Leave it out with ", Option("exclude")
        )


def check_not_vanishing(state: Comoments, names: Sequence[str], standardize: bool) -> None:
    squares = state.column_squares
    if every(squares >= VANISHING):
        return
    lost = (squares > 0) & (squares < VANISHING)
    # Unscaled and beside ordinary columns, such a column has no share in any component.
    if lost.any() and (standardize or squares.max() < VANISHING * 1e30):
        raise StreamPCAError(
            f"the values in {listing([names[i] for i in np.flatnonzero(lost).tolist()])} are too small: "
            "their squares underflow float64. Rescale them."
        )


def variances(state: Comoments, ddof: float, pairwise: bool, names: Sequence[str]) -> Floats:
    _check(state, ddof, names)
    by = diagonal(divisor(state.pairs, ddof)) if pairwise else divisor(state.totals, ddof)
    return ratio(state.column_squares, by)


def covariance(state: Comoments, ddof: float, pairwise: bool, names: Sequence[str]) -> Floats:
    """With gaps and not `pairwise`, the covariance after filling each gap with its column's mean."""
    _check(state, ddof, names)
    if state.complete:
        return state.products / divisor(state.totals, ddof)
    if not pairwise:
        # A filled cell sits at the mean and adds nothing, so only move each pair's sums to that mean.
        offsets = state.residual - diagonal(state.residual)[:, None]
        return (state.products + offsets * offsets.T * state.pairs[0]) / divisor(state.totals, ddof)
    by = divisor(state.pairs, ddof)
    if len(thin := np.argwhere(by <= 1e-12 * state.pairs[0])):
        first, second = (quote(names[index]) for index in thin[0])
        raise StreamPCAError(
            f"too few rows hold both {first} and {second} for a pairwise covariance. Pass ",
            Option("missing", "mean"),
            ", or leave one of them out with ",
            Option("exclude"),
        )
    return state.products / by
