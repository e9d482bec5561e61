"""The reading flags."""

import codecs
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ..errors import UsageError, listing, quote

FORMATS = ("csv", "tsv", "jsonl", "parquet", "arrow", "npy")
WHITESPACE = " "  # as a delimiter: any run of spaces and tabs
MAX_CHUNK_BYTES = 1 << 30
_DELIMITER_NAMES = {
    **dict.fromkeys(("space", "whitespace", r"\s+"), WHITESPACE),
    **dict.fromkeys(("tab", r"\t"), "\t"),
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
}


def delimiter_name(delimiter: str) -> str:
    return next((name for name, mark in _DELIMITER_NAMES.items() if mark == delimiter), delimiter)


def _byte_count(size: int | str) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([kmg])(i?))?b?", str(size).strip().lower())
    power = " kmg".index(found[2] or " ") if found else 0
    count = int(float(found[1]) * (1024 if found[3] else 1000) ** power) if found else 0
    if not 1 <= count <= MAX_CHUNK_BYTES:
        raise UsageError(f"--chunk-size takes 1 byte to 1 GiB, such as 4096 or 8MB, not {quote(size)}")
    return count


def as_strings(na: object) -> tuple[str, ...]:
    items = na if isinstance(na, Iterable) and not isinstance(na, str) else [] if na is None else [na]
    return tuple(dict.fromkeys(str(item).strip() for item in items))


def numeric_codes(na: Iterable[str]) -> tuple[float, ...]:
    """The missing-value codes that match by value, however a cell spells them."""
    codes = []
    for text in na:
        try:
            codes.append(float(text.replace(",", ".")))
        except ValueError:
            continue
    return tuple(code for code in codes if not math.isnan(code))


@dataclass(frozen=True)
class ReadOptions:
    """None leaves the choice to the data."""

    format: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    na: tuple[str, ...] = ()
    encoding: str | None = None
    on_bad_rows: str = "error"
    chunk_size: int | str | None = None
    quotes: bool = True

    def __post_init__(self) -> None:
        delimiter = "\t" if self.format == "tsv" and not self.delimiter else self.delimiter
        object.__setattr__(self, "delimiter", _DELIMITER_NAMES.get(delimiter or "", delimiter))
        object.__setattr__(self, "na", as_strings(self.na))
        for flag, value, allowed in (
            ("--format", self.format, FORMATS),
            ("--decimal", self.decimal, (".", ",")),
            ("--thousands", self.thousands, (",", ".", " ", "'", "_")),
            ("--on-bad-rows", self.on_bad_rows, ("error", "skip")),
        ):
            if value is not None and value not in allowed:
                raise UsageError(f"{flag} takes one of {listing(allowed)}, not {quote(value)}")
        if self.delimiter is not None and not re.fullmatch(r'(?![\r\n".0-9])[\x01-\x7f]', self.delimiter):
            raise UsageError(f"--delimiter takes one ASCII character, 'tab' or 'space', not {quote(delimiter)}")
        if self.decimal and self.decimal == self.thousands:
            raise UsageError("--decimal and --thousands must differ")
        if self.skip_rows is not None and self.skip_rows < 0:
            raise UsageError("--skip-rows cannot be negative")
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except LookupError:
                raise UsageError(f"--encoding {quote(self.encoding)} is not a known text encoding") from None
        self.chunk_bytes  # noqa: B018 (fail now, not in the middle of a pass)

    @cached_property
    def chunk_bytes(self) -> int | None:
        return None if self.chunk_size is None else _byte_count(self.chunk_size)
