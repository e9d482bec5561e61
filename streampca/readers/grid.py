"""The shape of one row of an N-D array, such as an image or a map, and how the cells of two such rows match."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import field
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import StreamPCAError
from ..immutable import immutable
from ..messages.message import Option
from ..messages.wording import listing, quote
from .names import check_width, unique_names

Positions = NDArray[np.intp]


@immutable
class Coordinate:
    """Labels along one dimension or several. One that is named after its dimension identifies the positions on it."""

    name: str
    dims: tuple[str, ...]
    values: NDArray[Any]
    attributes: Mapping[str, str] = field(default_factory=dict)


@immutable
class Grid:
    shape: tuple[int, ...]
    dims: tuple[str, ...] | None = None
    coordinates: tuple[Coordinate, ...] = ()
    sample_axes: tuple[int, ...] = (0,)  # where the axes that counted rows lay in the array

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_field(self) -> bool:
        return len(self.shape) > 1

    def labels(self, axis: int) -> NDArray[Any] | None:
        dim = self.dims and self.dims[axis]
        return next((each.values for each in self.coordinates if each.name == dim and each.dims == (dim,)), None)

    @property
    def is_list_of_names(self) -> bool:
        """Such columns are matched as a table's are."""
        labels = self.labels(0)
        return not self.is_field and labels is not None and labels.dtype.kind == "U"

    def cell_names(self) -> tuple[str, ...] | None:
        """Such as "lat=10 lon=20", whatever the order of the dimensions. None if there is nothing to go by."""
        check_width(self.size, "one row of the array")
        if not self.is_field:
            return None if (labels := self.labels(0)) is None else unique_names(labels)
        if self.dims is None:
            return None
        labels_by_axis = (self.labels(axis) for axis in range(len(self.shape)))
        keys = (
            label_keys(np.arange(size) if labels is None else labels)
            for size, labels in zip(self.shape, labels_by_axis, strict=True)
        )
        return _cell_names(self.dims, tuple(keys))

    def __str__(self) -> str:
        return shape_in_words(self.shape, self.dims)

    def cells_in(self, other: "Grid", place: str) -> Positions | None:
        """Where each of our cells is in the other grid, or None if the two are to be matched as tables."""
        if not self.is_field and not other.is_field:
            ours, theirs = self.labels(0), other.labels(0)
            if ours is None or theirs is None or self.is_list_of_names or other.is_list_of_names:
                return None
            return self._along(0, other, 0, place)
        if self.dims is None or other.dims is None:
            is_flattened = self.size == other.size and self.is_field != other.is_field
            if self.shape != other.shape and not is_flattened:
                raise self._mismatch(other, place)
            return np.arange(self.size)
        if set(self.dims) != set(other.dims):
            raise self._mismatch(other, place)
        axes = [other.dims.index(dim) for dim in self.dims]
        along = [self._along(ours, other, theirs, place) for ours, theirs in enumerate(axes)]
        cells = np.arange(other.size).reshape(other.shape).transpose(axes)[np.ix_(*along)].ravel()
        self._check_same_places(other, cells, place)
        return cells

    def _along(self, axis: int, other: "Grid", their_axis: int, place: str) -> Positions:
        if self.shape[axis] != other.shape[their_axis]:
            raise self._mismatch(other, place)
        ours, theirs = self.labels(axis), other.labels(their_axis)
        if ours is None or theirs is None:
            return np.arange(self.shape[axis])
        assert self.dims is not None
        return find_labels(ours, theirs, f"{place} is on another grid: its {quote(self.dims[axis])}")

    def _check_same_places(self, other: "Grid", cells: Positions, place: str) -> None:
        """On a curved grid, the dimensions only count cells, and two-dimensional coordinates say where those lie."""
        theirs = {each.name: each for each in other.coordinates if each.values.dtype.kind == "f"}
        for ours in self.coordinates:
            if ours.name in theirs and ours.values.dtype.kind == "f" and ours.dims != (ours.name,):
                expected, found = self.spread(ours), other.spread(theirs[ours.name])[cells]
                if not np.allclose(expected, found, rtol=1e-6, atol=1e-9, equal_nan=True):
                    raise StreamPCAError(f"{place} is on another grid: its coordinate {quote(ours.name)} differs")

    def spread(self, coordinate: Coordinate) -> NDArray[Any]:
        """Its value for each cell."""
        assert self.dims is not None
        return broadcast(coordinate, self.dims, self.shape).ravel()

    def _mismatch(self, other: "Grid", place: str) -> StreamPCAError:
        return StreamPCAError(
            f"{place} is on another grid: one row has the shape {other}, where {self} is needed. "
            "If other axes count the rows, name them with ",
            Option("sample_dims"),
        )


def broadcast(coordinate: Coordinate, dims: Sequence[str], shape: Sequence[int]) -> NDArray[Any]:
    """As a view with all of these dimensions."""
    own = coordinate.dims
    values = coordinate.values.transpose([own.index(dim) for dim in dims if dim in own])
    return np.broadcast_to(values[(*(slice(None) if dim in own else None for dim in dims), ...)], shape)


def shape_in_words(shape: Sequence[int], dims: Sequence[str] | None) -> str:
    sizes = map(str, shape) if dims is None else (f"{dim}: {size}" for dim, size in zip(dims, shape, strict=True))
    return f"({', '.join(sizes)})"


def label_keys(labels: NDArray[Any]) -> tuple[str, ...]:
    """Text that is the same for the same place, whether it was stored as an integer, a float32 or a float64."""
    if labels.dtype.kind == "M":
        return unique_names(np.datetime_as_string(labels, unit="auto"))
    if labels.dtype.kind != "f":
        return unique_names(labels)
    # A range such as arange(-1, 1, 0.1) misses zero by a rounding error.
    labels = np.where(np.abs(labels) < 1e-13 * np.abs(labels).max(initial=0), 0, labels) + 0.0
    with np.errstate(over="ignore"):
        narrow = labels.astype(np.float32)
    is_enough = len(set(narrow.tolist())) == len(set(labels.tolist())) and np.abs(narrow).max(initial=0) < 1 << 24
    return unique_names(np.format_float_positional(label, trim="-") for label in (narrow if is_enough else labels))


def find_labels(wanted: NDArray[Any], labels: NDArray[Any], whose: str) -> Positions:
    positions = {key: position for position, key in enumerate(label_keys(labels))}
    keys = label_keys(wanted)
    if absent := [key for key in keys if key not in positions]:
        raise StreamPCAError(f"{whose} lacks {listing(absent, 3)}, and has {listing(positions, 3)}")
    return np.array([positions[key] for key in keys], np.intp)


@lru_cache(maxsize=2)  # each file of a series has the same
def _cell_names(dims: tuple[str, ...], keys: tuple[tuple[str, ...], ...]) -> tuple[str, ...]:
    parts = [[f"{dim}={key}" for key in own] for dim, own in zip(dims, keys, strict=True)]
    template = " ".join(f"{{{dims.index(dim)}}}" for dim in sorted(dims))
    return tuple(template.format(*cell) for cell in product(*parts))
