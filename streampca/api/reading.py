"""A source with its reading options."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..errors import UsageError
from ..messages.wording import listing
from ..readers.input import Input
from ..readers.options import ReadOptions


def read(
    source: Any,
    *,
    format: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    header_line: int | None = None,
    lines: str | None = None,
    quotes: bool | None = None,
    escape: str | None = None,
    where: str | None = None,
    dataset: str | None = None,
    sample_dims: str | int | Iterable[str | int] | None = None,
    transpose: bool = False,
    na: Any = None,
    encoding: str | None = None,
    on_bad_rows: str = "error",
    chunk_size: int | str | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Input:
    """A source with reading options, for any function that takes a source. Nothing is read yet."""
    options = {name: value for name, value in locals().items() if name != "source"}
    return Input(source, ReadOptions(**options))


def with_options(source: Any, reading: Mapping[str, Any]) -> Input:
    if unknown := [name for name in reading if name not in read.__kwdefaults__]:  # type: ignore[operator]
        raise TypeError(f"unexpected keyword argument {listing(unknown)}")
    if reading and isinstance(source, Input):
        raise UsageError(f"give {', '.join(reading)} to read(), with the other reading options")
    return read(source, **reading) if reading else Input.of(source)
