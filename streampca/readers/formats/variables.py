"""The variables of a NetCDF file or a Zarr store, with their coordinates as the CF conventions give them.

xarray would tell the same, but importing it takes more time and memory than many a fit.
"""

import posixpath
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import require
from ..cells.conventions import Packing
from ..grid import Coordinate
from ..objects.cube import Cube
from ..objects.datasets import Held, named_in
from ..objects.labelled import plain_coordinate
from ..objects.stored import StoredCells, chunks_of
from ..quantity import Quantity

_OUR_CALENDAR = ("standard", "gregorian", "proleptic_gregorian")
FIRST_GREGORIAN_YEAR = 1583


class Variable(NamedTuple):
    array: Any  # the library's own, which gives the cells as they are stored
    dims: tuple[str, ...]
    attributes: Mapping[str, Any]
    packing: Packing | None


class Variables:
    """By their paths. Those of a group may be described by variables in the groups around it."""

    def __init__(self, variables: Mapping[str, Variable]) -> None:
        self._all, attributes = variables, [each.attributes for each in variables.values()]
        self._coordinates = named_in(attributes, "coordinates")
        self._bounds = named_in(attributes, "bounds", "climatology")

    def _is_coordinate(self, path: str) -> bool:
        name = posixpath.basename(path)
        return name in self._coordinates or self._all[path].dims[:1] == (name,)

    def held(self) -> dict[str, Held]:
        return {
            path: Held(
                each.array.shape, np.dtype(each.array.dtype), each.dims, posixpath.basename(path) in self._bounds
            )
            for path, each in self._all.items()
            if not self._is_coordinate(path)
        }

    def cube(self, path: str, cells: StoredCells) -> Cube:
        variable, found = self._all[path], dict[str, Coordinate]()
        sizes = dict(zip(variable.dims, cells.shape, strict=True))
        for other in sorted(filter(self._is_coordinate, self._all), key=lambda other: other.count("/")):
            (group, name), each = posixpath.split(other), self._all[other]
            dims = each.dims[:-1] if _is_spelled_out(each) else each.dims
            fits = len(dims) < len(sizes) and all(map(lambda dim, size: sizes.get(dim) == size, dims, each.array.shape))
            if fits and (not group or path.startswith(f"{group}/")):
                found[name] = plain_coordinate(name, dims, _values(each), each.attributes)
        # A file's other variables may lie at other levels.
        own = [each for name, each in found.items() if name in named_in([variable.attributes], "coordinates")]
        quantity = Quantity.of(path, variable.attributes, own)
        return Cube(
            cells, variable.dims, [*found.values()], chunks_of(variable.array), variable.packing, quantity=quantity
        )


def _is_spelled_out(variable: Variable) -> bool:
    """Text as NetCDF 3 holds it, with one more dimension for the letters."""
    return variable.array.dtype == np.dtype("S1") and len(variable.dims) > 0


def _values(variable: Variable) -> NDArray[Any]:
    values, packing, units = np.asarray(variable.array[...]), variable.packing, variable.attributes.get("units")
    if _is_spelled_out(variable):
        return np.ascontiguousarray(values).view(f"S{values.shape[-1]}")[..., 0]
    if values.dtype.kind not in "iuf":
        return values
    if packing and (packing := replace(packing, valid=None)):  # a range of longitudes is often left out of date
        values = packing.unpack(values) if packing.changes_values else packing.fills.blank(values)
    if isinstance(units, str) and " since " in units and np.isfinite(values).any():
        return _times(values, units, str(variable.attributes.get("calendar", "standard")).lower())
    return values


def _times(values: NDArray[Any], units: str, calendar: str) -> NDArray[Any]:
    """They stay numbers if their unit has no fixed length, as months do not."""
    num2date, numbers = require("cftime", "zarr").num2date, values.astype(np.float64)
    if units.startswith("nanoseconds"):
        units, numbers = units.replace("nano", "micro", 1), numbers / 1000
    start = np.floor(np.nanmin(numbers))
    try:
        first, second = num2date([start, start + 1], units, calendar)
    except (ValueError, OverflowError):
        return values
    if calendar not in _OUR_CALENDAR or not FIRST_GREGORIAN_YEAR <= first.year <= 9999:
        return np.asarray(num2date(numbers, units, calendar), object)
    microseconds = np.rint((numbers - start) * round((second - first).total_seconds() * 1e6))
    return np.asarray(np.datetime64(first.isoformat(), "us") + microseconds.astype("m8[us]"))
