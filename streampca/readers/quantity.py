"""What an array measures. Two arrays on one grid have the same cell names, so only this tells them apart."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..errors import StreamPCAError
from ..messages.message import Option
from ..messages.wording import quote
from .grid import Coordinate, label_keys

_UNNAMED = "__xarray_dataarray_variable__"
_VERTICAL = re.compile(r"(?i)p?lev(el)?|pressure([ _]?level)?|isobaric\w*|depth\w*|height|altitude")
_SPELLINGS = (
    (r"[ _*^.]", ""),
    (r"^(deg(rees?)?|°)?(k|kelvins?)$", "k"),
    (r"^((deg(rees?)?|°)c|(deg(rees?)?|°)?(celsius|centigrade))$", "c"),
    (r"met(er|re)s?", "m"),
    (r"sec(onds?)?", "s"),
    (r"days?", "d"),
    (r"^(mb|mbar|millibars?)$", "hpa"),
    (r"^pascals?$", "pa"),
    (r"^percent$", "%"),
    (r"^(1|none|-|dimensionless|unitless|unknown)$", ""),
    (r"(?:/|per)([a-z]+)([0-9])", r"\1-\2"),
    (r"(?:/|per)([a-z]+)", r"\1-1"),
)


def _spelled_alike(units: str | None) -> str:
    units = (units or "").casefold()
    for pattern, usual in _SPELLINGS:
        units = re.sub(pattern, usual, units)
    return units


def _is_level(coordinate: Coordinate) -> bool:
    attributes = coordinate.attributes
    is_vertical = attributes.get("axis") == "Z" or "positive" in attributes or _VERTICAL.fullmatch(coordinate.name)
    return bool(is_vertical) and not coordinate.dims


@dataclass(frozen=True)
class Quantity:
    """Whatever is None agrees with anything."""

    name: str | None = None
    units: str | None = None
    level: tuple[str, ...] | None = None  # the name and the value of the coordinate that a map was taken at

    @classmethod
    def of(cls, name: object, attributes: Mapping[str, Any], coordinates: Iterable[Coordinate]) -> "Quantity":
        units = attributes.get("units")
        levels = ((each.name, *label_keys(each.values.ravel())) for each in coordinates if _is_level(each))
        return cls(
            str(name) if name and name != _UNNAMED else None,
            units if isinstance(units, str) else None,
            next(levels, None),
        )

    @property
    def unnamed(self) -> "Quantity":
        return self if self.name is None else replace(self, name=None)

    def check_same(self, other: "Quantity", place: str) -> None:
        """`other` is what that place holds."""
        if self.name and other.name and posixpath.basename(self.name) != posixpath.basename(other.name):
            raise StreamPCAError(
                f"{place} holds {quote(other.name)}, where the rows before it are of {quote(self.name)}. "
                "If that is the same quantity, give the arrays one name, or add it with update and ",
                Option("dataset", other.name),
            )
        if self.units != other.units and len({*map(_spelled_alike, (self.units, other.units)), ""}) == 3:
            raise StreamPCAError(
                f"{place} is in {quote(other.units)}, where {quote(self.units)} is needed. "
                "Convert it, or correct its attribute 'units'."
            )
        if self.level and other.level and self.level[0] == other.level[0] and self.level != other.level:
            raise StreamPCAError(
                f"{place} lies at {quote('='.join(other.level))}, where {quote('='.join(self.level))} is needed. "
                f"If the levels are to be mixed, drop the coordinate {quote(self.level[0])}."
            )


ANY_QUANTITY = Quantity()
