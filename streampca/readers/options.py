"""The reading flags."""

import codecs
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from numbers import Integral, Number
from typing import TYPE_CHECKING, Any

from ..errors import UsageError, check_count, check_one_of, check_switches, check_type, wrong_argument
from ..messages.message import Option

if TYPE_CHECKING:
    from .where import Condition

FORMATS = ("csv", "tsv", "jsonl", "parquet", "arrow", "npy", "netcdf", "hdf5", "zarr")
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


def _byte_count(size: object) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([kmg])(i?))?b?", str(size).strip().lower())
    power = " kmg".index(found[2] or " ") if found else 0
    count = int(float(found[1]) * (1024 if found[3] else 1000) ** power) if found else 0
    if not 1 <= count <= MAX_CHUNK_BYTES:
        raise wrong_argument("chunk_size", "1 byte to 1 GiB, such as 4096 or 8MB", size)
    return count


def as_strings(na: object) -> tuple[str, ...]:
    if na is None:
        return ()
    items = list(na) if isinstance(na, Iterable) and not isinstance(na, str) else [na]
    if isinstance(na, Mapping | bytes) or not all(
        isinstance(i, str | Number) and not isinstance(i, bool) for i in items
    ):
        raise wrong_argument("na", "a number or a text, or a list of them", na)
    return tuple(dict.fromkeys(str(item).strip() for item in items))


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `streampca.read`. None leaves the choice to the data."""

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
    header_line: int | None = None
    lines: str | None = None
    quotes: bool | None = None
    escape: str | None = None
    where: str | None = None
    dataset: str | None = None
    sample_dims: tuple[str | int, ...] | None = None
    transpose: bool = False
    storage_options: Mapping[str, Any] | None = field(default=None, repr=False, compare=False)  # may hold secrets
    remembered: tuple[str | None, str | None] = (None, None)  # the decimal and thousands marks that a model was given

    def __post_init__(self) -> None:
        for name, allowed in (("format", FORMATS), ("decimal", (".", ",")), ("thousands", (",", ".", " ", "'", "_"))):
            if (value := getattr(self, name)) is not None:
                check_one_of(name, value, allowed)
        check_one_of("on_bad_rows", self.on_bad_rows, ("error", "skip"))
        check_switches(**{name: value for name in ("quotes", "header") if (value := getattr(self, name)) is not None})
        if self.storage_options is not None and not isinstance(self.storage_options, Mapping):
            raise UsageError(Option("storage_options"), " takes a mapping")  # the value is not shown
        if self.decimal and self.decimal == self.thousands:
            raise UsageError(Option("decimal"), " and ", Option("thousands"), " must differ")
        if self.where is not None:
            check_type("where", self.where, str, "a condition in SQL")
        check_switches(transpose=self.transpose)
        if self.dataset is not None:
            check_type("dataset", self.dataset, str, "the name of an array")
        if self.sample_dims is not None:
            object.__setattr__(self, "sample_dims", _axes(self.sample_dims))
        self._check_layout()
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except (LookupError, TypeError):
                raise wrong_argument("encoding", "a known text encoding, such as utf-8", self.encoding) from None
        object.__setattr__(self, "delimiter", _delimiter(self.delimiter or ("\t" if self.format == "tsv" else None)))
        object.__setattr__(self, "header", None if self.header is None else bool(self.header))
        object.__setattr__(self, "quotes", None if self.quotes is None else bool(self.quotes))
        object.__setattr__(self, "na", as_strings(self.na))
        self.chunk_bytes, self.condition  # noqa: B018 (fail now, not in the middle of a pass)

    @cached_property
    def given(self) -> dict[str, Any]:
        """The options that are not at their defaults."""
        values = ((each.name, getattr(self, each.name), each.default) for each in fields(self))
        return {name: value for name, value, default in values if value != default}

    def _check_layout(self) -> None:
        if self.skip_rows is not None:
            check_count("skip_rows", self.skip_rows, 0)
        if self.header_line is not None:
            check_count("header_line", self.header_line, 1)
            if self.header is not None and not self.header:
                raise UsageError(Option("header_line"), " and ", Option("header", False), " contradict each other")
        if self.lines is not None:
            is_range = isinstance(self.lines, str) and re.fullmatch(
                r"([1-9][0-9]{0,17})?:([1-9][0-9]{0,17})?", self.lines
            )
            if not is_range or (self.first_line or 1) > (self.last_line or math.inf):
                raise wrong_argument("lines", "FIRST:LAST, counted from 1, such as '5:120', '5:' or ':120'", self.lines)
        above = max(self.header_line or 0, self.skip_rows or 0)
        if self.last_line and self.last_line <= above:
            raise UsageError(Option("lines", self.lines), f" ends before the table starts, below line {above}")
        if self.escape is not None and not (
            isinstance(self.escape, str) and re.fullmatch(r"(?![\w.,;|+-])[!-~]", self.escape)
        ):
            raise wrong_argument("escape", "one punctuation mark, such as a backslash", self.escape)
        if self.escape == '"':  # a doubled quote always stands for one
            object.__setattr__(self, "escape", None)

    @property
    def first_line(self) -> int | None:
        return int((self.lines or ":").partition(":")[0] or 0) or None

    @property
    def last_line(self) -> int | None:
        return int((self.lines or ":").partition(":")[2] or 0) or None

    def refuse_text_layout(self, what: str) -> None:
        """For input that is no text table, where these options would be passed over."""
        for name in ("header_line", "lines", "escape"):
            if getattr(self, name) is not None:
                raise UsageError(Option(name), f" describes a text table, and {what}")

    @cached_property
    def condition(self) -> "Condition | None":
        if self.where is None:
            return None
        from .where import Condition

        return Condition(self.where)

    @property
    def decimal_mark(self) -> str | None:
        """As given, or as it follows from the thousands separator."""
        return self.decimal or {",": ".", ".": ","}.get(self.thousands or "")

    @cached_property
    def chunk_bytes(self) -> int | None:
        return None if self.chunk_size is None else _byte_count(self.chunk_size)


def _axes(given: object) -> tuple[str | int, ...]:
    """Names and numbers, in a list or between commas."""
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
    if not items or not all(isinstance(item, str | Integral) and not isinstance(item, bool) for item in items):
        raise wrong_argument("sample_dims", "axes by name or number, such as 'time' or [0, 1]", given)
    parts = (part.strip() for item in items for part in str(item).split(","))
    return tuple(int(part) if re.fullmatch(r"-?[0-9]+", part) else part for part in parts)


def _delimiter(given: object) -> str | None:
    mark = _DELIMITER_NAMES.get(given, given) if isinstance(given, str) else given
    if mark is None or (isinstance(mark, str) and re.fullmatch(r'(?![\r\n".0-9])[\x01-\x7f]', mark)):
        return mark
    raise wrong_argument("delimiter", "one ASCII character, 'tab' or 'space'", given)


DEFAULT_OPTIONS = ReadOptions()
