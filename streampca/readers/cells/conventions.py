"""Cells as HDF5, NetCDF and Zarr store them: packed into small integers, and with fill values."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...immutable import immutable
from .codes import Codes

VALID_KEYS = ("valid_range", "valid_min", "valid_max")
NETCDF_FILLS = {"f4": 9.969209968386869e36, "f8": 9.969209968386869e36}
NETCDF_PACKED_FILLS = {"i2": -32767, "u2": 65535, "i4": -2147483647, "u4": 4294967295}


def _numbers(attributes: Mapping[str, Any], *keys: str) -> list[Any]:
    values = (np.ravel(attributes[key]) for key in keys if key in attributes)
    return [number for value in values if value.dtype.kind in "iuf" for number in value]


def _valid_range(attributes: Mapping[str, Any], dtype: np.dtype[Any], is_unsigned: bool) -> tuple[int, int] | None:
    """Whole numbers outside of it are flags, as for clouds. A range of floats is too often out of date to go by."""
    given = [_numbers(attributes, key) for key in VALID_KEYS]
    if dtype.kind == "f" or not any(given) or any(number.dtype.kind == "f" for each in given for number in each):
        return None
    whole = np.iinfo(dtype.str.replace("i", "u") if is_unsigned else dtype)
    ends = given[0] if len(given[0]) == 2 else [*(given[1] or [whole.min])[:1], *(given[2] or [whole.max])[:1]]
    low, high = (int(end) % (whole.max + 1) if is_unsigned else int(end) for end in ends)
    return (low, high) if low < high and (whole.min < low or high < whole.max) else None


@immutable
class Packing:
    """How the attributes of the CF conventions say to read an array."""

    fills: Codes
    scale: Any = None
    offset: Any = None
    is_unsigned: bool = False  # though stored as signed, which is all that NetCDF 3 has
    valid: tuple[int, int] | None = None  # the lowest and the highest stored value that is no flag

    @classmethod
    def of(
        cls, attributes: Mapping[str, Any], dtype: np.dtype[Any], fills: Sequence[Any] = (), is_netcdf: bool = False
    ) -> "Packing | None":
        if dtype.kind not in "iuf":
            return None
        scale, offset = (next(iter(_numbers(attributes, key)), None) for key in ("scale_factor", "add_offset"))
        is_scaled = scale is not None or offset is not None
        fills = [*fills, *_numbers(attributes, "_FillValue", "missing_value")]
        is_unsigned = dtype.kind == "i" and attributes.get("_Unsigned") in ("true", b"true")
        declared = attributes.get("_FillValue")
        if isinstance(declared, str) and dtype.kind == "f":  # as xarray writes Zarr 3
            fills += np.frombuffer(base64.b64decode(declared), "<f8").tolist()
        elif is_netcdf and declared is None and not is_unsigned:  # what cells hold that were never written
            unwritten = NETCDF_FILLS | NETCDF_PACKED_FILLS if is_scaled else NETCDF_FILLS
            fills += [unwritten[kind]] if (kind := dtype.str[1:]) in unwritten else []
        if is_unsigned:
            fills = [fill % (1 << 8 * dtype.itemsize) for fill in map(int, fills)]
        codes = Codes.of(tuple(str(float(fill)) for fill in fills))
        valid = _valid_range(attributes, dtype, is_unsigned)
        return cls(codes, scale, offset, is_unsigned, valid) if codes or is_scaled or is_unsigned or valid else None

    @property
    def changes_values(self) -> bool:
        return self.scale is not None or self.offset is not None or self.is_unsigned or self.valid is not None

    def unpack(self, cells: Any) -> Any:
        if self.is_unsigned:
            cells = cells.view(cells.dtype.str.replace("i", "u"))
        # The conventions give the values the type of these attributes, and so do xarray and netCDF4.
        given = [each for each in (self.scale, self.offset) if each is not None]
        values = cells.astype(np.result_type(cells.dtype, np.float32, *given))
        if self.scale is not None:
            values *= self.scale
        if self.offset is not None:
            values += self.offset
        if self.fills:
            np.copyto(values, np.nan, where=self.fills.hits(cells))
        if self.valid:
            np.copyto(values, np.nan, where=(cells < self.valid[0]) | (cells > self.valid[1]))
        return values
