"""A block of scores and its carried columns as output. This runs on the workers."""

import io
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..immutable import immutable
from ..messages.wording import printable
from ..process.lazy_polars import pl

if TYPE_CHECKING:
    import pyarrow as pa

Scores = NDArray[np.floating[Any]]  # float64 or float32, with a row of NaN where there is no score

_FORMULA = r"^(?:[\t\r]|\s*[-+=@])"
_NUMBER = r"^\s*[-+](?:[0-9.,]+(?:[eE][-+]?[0-9]+)?%?)?\s*$"  # or a bare sign, which runs nothing


class Encoded(NamedTuple):
    payload: Any
    n_made_inert: int = 0


def _inert(text: "pl.Series") -> tuple["pl.Series", int]:
    """A leading apostrophe makes a spreadsheet show a would-be formula as text."""
    risky = text.str.contains(_FORMULA)
    if risky.any() and (risky := (risky & ~text.str.contains(_NUMBER)).fill_null(False)).any():
        return ("'" + text).zip_with(risky, text), int(risky.sum())
    return text, 0


def _arrow_scores(numbers: Scores, vector_length: int) -> "list[pa.Array]":
    """From buffers, since pa.array would import pandas."""
    import pyarrow as pa

    kind, known = pa.from_numpy_dtype(numbers.dtype), ~np.isnan(numbers[:, 0])
    validity = None if known.all() else pa.py_buffer(np.packbits(known, bitorder="little"))
    columns = np.ascontiguousarray(numbers[:, vector_length:].T)
    arrays = [pa.Array.from_buffers(kind, len(known), [validity, pa.py_buffer(column)]) for column in columns]
    if not vector_length:
        return arrays
    # Not a list of fixed size, which many readers of Parquet cannot take with nulls in it.
    items = (numbers if validity is None else numbers[known])[:, :vector_length].ravel()
    offsets = pa.py_buffer(np.cumulative_sum(known, dtype=np.int32, include_initial=True) * np.int32(vector_length))
    values = pa.Array.from_buffers(kind, len(items), [None, pa.py_buffer(items)])
    return [pa.Array.from_buffers(pa.list_(kind), len(known), [validity, offsets], children=[values]), *arrays]


def _polars_scores(numbers: Scores) -> "list[pl.Series]":
    if not numbers.shape[1]:
        return []
    frame = pl.from_numpy(numbers, orient="row")
    return (frame.fill_nan(None) if np.isnan(numbers[:, 0]).any() else frame).get_columns()


@immutable
class Encoder:
    format: str
    names: Sequence[str]  # the carried columns, then the numbers
    raw_text: bool = False
    for_terminal: bool = False
    vector_length: int = 0  # so many of the numbers, from the first, make one column of lists
    order: Sequence[int] = ()  # in which the columns are written, if not that of `names`

    def header(self) -> Encoded:
        if self.format not in ("csv", "tsv"):
            return Encoded(b"")
        names, count = self._safe(pl.Series(self.names, dtype=pl.String))
        return Encoded(self._delimited([names[at : at + 1] for at in range(len(names))]), count)

    def __call__(self, carried: Sequence["pa.Array"], numbers: Scores) -> Encoded:
        if self.format == "npy":
            return Encoded(np.ascontiguousarray(numbers))
        if self.format == "parquet":
            return Encoded(self._arrow(carried, numbers))
        if self.format == "jsonl":
            return Encoded(self._json_lines(carried, self._scores(numbers)))
        texts = [self._safe(column) for column in _series(carried, flat=True)]
        columns = [*(column for column, _ in texts), *self._scores(numbers)]
        return Encoded(self._delimited(columns), sum(count for _, count in texts))

    def _arrow(self, carried: Sequence["pa.Array"], numbers: Scores) -> "pa.RecordBatch":
        import pyarrow as pa

        from .carried import for_parquet

        columns = [*map(for_parquet, carried), *_arrow_scores(numbers, self.vector_length)]
        batch = pa.RecordBatch.from_arrays(columns, list(self.names))
        return batch.select(self.order) if self.order else batch

    def _scores(self, numbers: Scores) -> "list[pl.Series]":
        if not (length := self.vector_length):
            return _polars_scores(numbers)
        vectors = pl.Series(_arrow_scores(numbers[:, :length], length)[0])
        if self.format != "jsonl":
            vectors = "[" + vectors.cast(pl.List(pl.String)).list.join(",") + "]"
        return [vectors, *_polars_scores(numbers[:, length:])]

    def _safe(self, column: "pl.Series") -> tuple["pl.Series", int]:
        if column.dtype != pl.String:
            return column, 0
        if (empty := column.str.len_bytes() == 0).any():
            column = column.set(empty.fill_null(False), None)  # or it would be written as ""
        if self.for_terminal:
            column = pl.Series([text and printable(text) for text in column], dtype=pl.String)
        return (column, 0) if self.raw_text else _inert(column)

    def _frame(self, columns: Sequence["pl.Series"]) -> "pl.DataFrame":
        return pl.DataFrame([column.alias(name) for name, column in self._named(columns)])

    def _named(self, cells: Sequence[Any]) -> list[tuple[str, Any]]:
        pairs = list(zip(self.names, cells, strict=True))
        return [pairs[at] for at in self.order] or pairs

    def _delimited(self, columns: Sequence["pl.Series"]) -> bytes:
        out, separator = io.BytesIO(), "," if self.format == "csv" else "\t"
        # A lone empty field would make a blank line, which readers skip.
        empty = '""' if len(columns) == 1 else ""
        self._frame(columns).write_csv(out, include_header=False, separator=separator, null_value=empty)
        return out.getvalue()

    def _json_lines(self, carried: Sequence["pa.Array"], scores: "list[pl.Series]") -> bytes:
        from .carried import as_json_values, needs_python_for_json

        out = io.BytesIO()
        if not self.for_terminal and not any(map(needs_python_for_json, carried)):
            self._frame([*_series(carried, flat=False), *scores]).write_ndjson(out)
            return out.getvalue()
        for row in zip(*map(as_json_values, carried), *(column.to_list() for column in scores), strict=True):
            record = dict(self._named(row))
            line = json.dumps(record, default=str, ensure_ascii=self.for_terminal, separators=(",", ":"))
            out.write(line.encode("utf-8", "backslashreplace") + b"\n")
        return out.getvalue()


def _series(carried: Sequence["pa.Array"], flat: bool) -> "list[pl.Series]":
    if not carried:  # and Arrow need not be imported
        return []
    from .carried import as_series

    return [as_series(cells, flat) for cells in carried]
