"""Which axes of an array count its rows."""

import re
from typing import TYPE_CHECKING

from ...errors import StreamPCAError, UsageError
from ...messages.message import Option
from ...messages.wording import listing, printable, quote
from ..grid import shape_in_words
from ..source import Context

if TYPE_CHECKING:
    from .cube import Cube

_PLACE = re.compile(
    r"(?i)(nav_|grid_|r)?(lat(itude)?|lon(gitude)?)(_\w+)?|[xyz]|south_north|west_east|p?lev(el)?|depth"
)


def time_axis(cube: "Cube") -> str | None:
    """A dimension, or else the coordinate that holds the one time of a single map."""
    dated = {
        each.name for each in cube.coordinates if each.values.dtype.kind == "M" or each.attributes.get("axis") == "T"
    }
    single = sorted((each.name for each in cube.coordinates if not each.dims), key=len)  # a forecast has several
    names = (*(cube.dims or ()), *single)
    return next((name for name in names if name in dated or "time" in name.lower()), None)


def _refuse_places_as_rows(cube: "Cube", is_one_of_several: bool, described: str) -> None:
    """One row for each latitude of a field that changes in time is hardly ever meant."""
    if not cube.dims or (time := time_axis(cube)) in (None, first := cube.dims[0]):
        return
    axis = next((each.attributes.get("axis") for each in cube.coordinates if each.name == first), None)
    is_series = len(cube.dims) > 2 if time in cube.dims else is_one_of_several
    if is_series and (axis in ("X", "Y", "Z") or _PLACE.fullmatch(first)):
        raise UsageError(
            f"{described}, and its first dimension, {quote(first)}, is a place. Say which dimensions count the rows.",
            advice=[Option("sample_dims", time)],
        )


def sample_axes(cube: "Cube", context: Context, label: str) -> tuple[int, ...]:
    shape, given, fitted = cube.cells.shape, context.options.sample_dims, context.grid
    described = f"{label} has shape {printable(shape_in_words(shape, cube.dims))}"
    axes: tuple[int, ...] = (0,)
    if cube.annotations:
        if given is not None:
            raise UsageError(Option("sample_dims"), f" does not apply to {label}, whose rows are the observations")
    elif given is not None:
        axes = tuple(sorted({axis for dim in given for axis in _axis_of(dim, cube, described)}))
    elif fitted and fitted.dims and cube.dims and set(fitted.dims) <= set(cube.dims):
        return tuple(axis for axis, dim in enumerate(cube.dims) if dim not in fitted.dims)
    elif fitted and len(shape) > 2 and len(shape) == len(fitted.shape) + len(fitted.sample_axes):
        axes = fitted.sample_axes
    elif fitted and (fitted.is_field or len(shape) > 2) and tuple(shape[-len(fitted.shape) :]) == fitted.shape:
        return tuple(range(len(shape) - len(fitted.shape)))
    elif not context.options.transpose:
        _refuse_places_as_rows(cube, context.several, described)
    if len(axes) >= len(shape):
        way_out = "Reshape it, for instance with X.reshape(1, -1) for one row."
        if len(shape) > 1:
            raise UsageError(f"{described}, and ", Option("sample_dims"), " leaves no axis for the features")
        raise StreamPCAError(f"{described}, and PCA needs two dimensions: rows by columns. {way_out}")
    return axes


def _axis_of(dim: str | int, cube: "Cube", described: str) -> list[int]:
    """No axis for a coordinate with a single value, such as the time of a file that holds one map."""
    n_axes = len(cube.cells.shape)
    if cube.dims and dim in cube.dims:
        return [cube.dims.index(dim)]
    if isinstance(dim, int) and -n_axes <= dim < n_axes:
        return [dim % n_axes]
    if any(each.name == dim and not each.dims for each in cube.coordinates):
        return []
    known = listing(cube.dims) if cube.dims else f"numbers from 0 to {n_axes - 1}"
    raise UsageError(f"{described}, with no axis {quote(dim)}. ", Option("sample_dims"), f" takes {known}")
