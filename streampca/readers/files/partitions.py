"""Partition keys: the columns that folders such as year=2024 stand for."""

import datetime
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import numpy as np

from ...errors import StreamPCAError
from ...immutable import immutable
from ...messages.wording import quote
from ..block import Floats
from ..schema import Kind

if TYPE_CHECKING:
    import pyarrow as pa

Keys = Mapping[str, Any]  # text from a folder's name, or a value of any type from a Delta table's log

_PARTITION = re.compile(r"([^=\[\]]+)=(.*)", re.S)
_NULLS = ("__HIVE_DEFAULT_PARTITION__", "NULL", "")
_WHOLE = re.compile(r"-?[0-9]+")
_NUMBER = re.compile(r"-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")


def key_of(folder_name: str) -> dict[str, str | None]:
    if not (found := _PARTITION.fullmatch(folder_name)):
        return {}
    return {unquote(found[1]): None if found[2] in _NULLS else unquote(found[2])}


def keys_ending(folder: str) -> dict[str, str | None]:
    """Of the partitions that a path ends in."""
    found = list(takewhile(bool, map(key_of, reversed(re.split(r"[/\\]", folder.rstrip("/\\"))))))
    return {name: value for key in reversed(found) for name, value in key.items()}


def as_number(text: str | None) -> int | float | str | None:
    """Or as it is, if it is none."""
    if text is None or len(text) > 30 or not _NUMBER.fullmatch(text):
        return text
    return int(text) if _WHOLE.fullmatch(text) else float(text)


@immutable
class Key:
    name: str
    is_number: bool
    type: "pa.DataType | str"  # in which it is carried
    is_declared: bool = False  # so its values are not text

    @classmethod
    def of(cls, name: str, texts: Iterable[str | None]) -> "Key":
        """A number is carried as one only if that gives back its text, which 007 would not."""
        numbers = {text: as_number(text) for text in texts if text is not None}
        if not numbers or any(isinstance(number, str) for number in numbers.values()):
            return cls(name, False, "string")
        if any(text != str(number) or abs(float(text)) >= 2**63 for text, number in numbers.items()):
            return cls(name, True, "string")
        return cls(name, True, "int64" if all(isinstance(n, int) for n in numbers.values()) else "double")

    @classmethod
    def declared(cls, name: str, kind: "pa.DataType") -> "Key":
        from pyarrow import types

        return cls(name, types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind), kind, True)

    @property
    def kind(self) -> Kind | None:
        return None if self.is_number else Kind.BOOLEAN if str(self.type) == "bool" else Kind.TEXT

    def comparable(self, value: Any) -> Any:
        if type(value) is datetime.date:  # which a condition writes as text
            return value.isoformat()
        return as_number(value) if self.is_number and isinstance(value, str) else value

    def numbers(self, values: Sequence[Any], counts: Sequence[int]) -> Floats:
        """Each value, for so many rows."""
        read = [as_number(value) if isinstance(value, str) else value for value in values]
        if strays := [value for value in read if isinstance(value, str | bytes | datetime.date)]:
            raise StreamPCAError(f"the partition key {quote(self.name)} is {quote(strays[0])}, which is not a number")
        return np.repeat(np.array(read, np.float64), counts)

    def cells(self, values: Sequence[Any], counts: Sequence[int]) -> "pa.Array":
        import pyarrow as pa

        from ..cells.arrow_arrays import string_array

        def cell(value: Any) -> pa.Array:
            if isinstance(value, str):
                return string_array([value]).cast(self.type)
            return pa.nulls(1).cast(self.type) if value is None else pa.array([value]).cast(self.type)

        return pa.concat_arrays([pa.repeat(cell(v)[0], count) for v, count in zip(values, counts, strict=True)])


@dataclass
class SeenKeys:
    """A key's type follows from all of its values, in the folders that are read and in those that are not."""

    texts: dict[str, set[str | None]] = field(default_factory=dict)
    declared: dict[str, Key] = field(default_factory=dict)

    def add(self, keys: Keys) -> None:
        for name, text in keys.items():
            self.texts.setdefault(name, set()).add(text)

    def settled(self) -> dict[str, Key]:
        return {name: Key.of(name, texts) for name, texts in self.texts.items()} | self.declared
