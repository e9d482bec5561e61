"""JSON Lines: one object on each line."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import json as arrow_json

from ...errors import StreamPCAError
from ...immutable import immutable
from ...messages.wording import quote
from ...process.lazy_polars import polars_works
from ..block import Block, has_empty_row
from ..cells.arrow import BatchConverter
from ..cells.record_columns import RecordColumns
from ..cells.records import RecordConverter
from ..files.content import Content
from ..files.file import DataFile
from ..files.table import Table, Template
from ..names import find_columns
from ..problems import problem
from ..schema import ABSENT, SAMPLE_ROWS, Kind, Selection
from ..source import Context, Split
from .chunks import MAX_JOINED_BYTES, Body, Chunk, count_lines, default_chunk_bytes
from .parse.json_bulk import JsonBulkReader
from .sample import Sample, Sampler, to_utf8

FEW_WORDS = 10
MIN_POLARS_BYTES = 48 << 20  # to repay the import
FEW_BYTES = 8192  # under this, starting the Arrow reader costs more than Python's json does


def _load(line: bytes) -> dict[str, Any] | str:
    """The record, or what is wrong with the line."""
    text = line.decode(errors="replace").removeprefix("\ufeff")
    try:
        record = json.loads(text)
    except (ValueError, RecursionError) as error:
        return f"not valid JSON ({getattr(error, 'msg', 'too deep or too long')}): {quote(text)}"
    return record if isinstance(record, dict) else f"not a JSON object: {quote(text)}"


@immutable
class LineParser:
    """Tries Polars, then PyArrow, and last Python's json, which alone can say what is wrong with a line."""

    records: RecordConverter
    encoding: str
    is_large: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        return LineParser, (self.records, self.encoding, self.is_large)

    @cached_property
    def _arrow(self) -> tuple[pa.Schema, BatchConverter] | None:
        """The types to ask a parser for, unless some column needs Python."""
        columns, positions = self.records.columns, self.records.positions
        typed, names = columns.typed, columns.schema.names
        # A number in a field of words makes the parser object. Digits in quotes are words too.
        watched = [column for column in positions.watched if names[column] not in columns.schema.wordy]
        types = {
            typed.origins[column][0]: pa.null() if column in watched else pa.string() for column in positions.watched
        }
        for position, item in (typed.origins[column] for column in positions.numbers):
            if typed.fields[position] in columns.has_large_integers:
                return None
            types[position] = pa.float64() if item is None else pa.list_(pa.float64())
        for column in positions.carried:
            kind = None if column == ABSENT else columns.types.get(names[column])
            if kind is None or types.setdefault(typed.origins[column][0], kind) != kind:
                return None
        schema = pa.schema({typed.fields[position]: kind for position, kind in types.items()})
        return schema, BatchConverter(typed, replace(positions, watched=watched), tuple(types))

    def __call__(self, chunk: Chunk) -> Block:
        data = to_utf8(chunk.data, self.encoding)
        # Arrow takes a line that says null for a record.
        if len(data) > FEW_BYTES and (block := self._by_library(data)) and not has_empty_row(block.values):
            return block
        lines = data.splitlines()
        places = [place for place, line in enumerate(lines) if line.strip()]
        loaded = [_load(lines[place]) for place in places]
        block = self.records([record if isinstance(record, dict) else {} for record in loaded])
        block.bad |= {row: problem(text) for row, text in enumerate(loaded) if isinstance(text, str)}
        block.places, block.extent = np.array(places, np.int64), len(lines)
        return block

    def _by_library(self, data: bytes) -> Block | None:
        if self._arrow is None:
            return None
        (schema, convert), positions = self._arrow, self.records.positions
        if self._bulk and (frame := self._bulk.read(data)) is not None:
            if not positions.carried and not self.records.columns.typed.lengths:
                numbers = [self.records.columns.typed.fields[column] for column in positions.numbers]
                values = (frame if numbers == frame.columns else frame[numbers]).to_numpy()
                return Block(convert.columns.style.codes.blank(values))
            return convert(self._bulk.as_table(frame).to_batches()[0])
        table = self._by_arrow(data, schema)
        return convert(table.combine_chunks().to_batches()[0]) if table else None

    @cached_property
    def _bulk(self) -> JsonBulkReader | None:
        if not self.is_large or self._arrow is None or not polars_works():
            return None
        schema, columns, others = self._arrow[0], self.records.columns, {}
        if self.records.wanted.known is None and pa.string() not in schema.types:
            return JsonBulkReader(schema, None)
        for position, name in enumerate(columns.typed.fields):
            if name not in schema.names:
                if columns.python_types.get(name) is dict:  # whose own keys could not be accounted for
                    return None
                is_vector = position in columns.typed.lengths
                others[name] = pa.list_(pa.float64()) if is_vector else columns.types.get(name, pa.string())
        return JsonBulkReader(schema, others)

    def _by_arrow(self, data: bytes, schema: pa.Schema) -> pa.Table | None:
        known = self.records.wanted.known
        parse = arrow_json.ParseOptions(schema, unexpected_field_behavior="ignore" if known is None else "infer")
        try:
            table = arrow_json.read_json(pa.BufferReader(data), arrow_json.ReadOptions(False, 1 << 20), parse)
            table.validate(full=True)
        except pa.ArrowException:
            return None
        extra = {name for name in table.schema.names[len(schema) :] if name not in (known or ())}
        new = extra.difference(self.records.columns.schema.groups)
        is_new = any(not pa.types.is_string(table.schema.field(name).type) for name in new)
        return None if is_new or table.num_rows != count_lines(data) else table.select(range(len(schema)))


@immutable
class JsonLinesTemplate(Template):
    columns: RecordColumns
    encoding: str

    def read_joined(self, files: Sequence[DataFile], wanted: Selection[str]) -> Block | None:
        """Only if every line has every feature. Whatever is odd about a file is found when it is read by itself."""
        if None in find_columns(wanted.numbers, self.columns.schema.names):
            return None
        bodies, joined, n_lines = [], [], 0
        for file in files:
            if (file.size or 0) > MAX_JOINED_BYTES or not (data := file.read(0, file.size or 0)).startswith(b'{"'):
                return None
            bodies.append(data if data.endswith(b"\n") else data + b"\n")
            joined.append((n_lines, file.label))
            n_lines += count_lines(bodies[-1])
        data = b"".join(bodies)
        if not data.isascii() and (self.encoding != "utf-8" or "\ufffd" in data.decode(errors="replace")):
            return None
        block = LineParser(RecordConverter(self.columns, wanted, files[0].label), self.encoding)(Chunk(data, ""))
        block.unit, block.joined = "line", joined
        is_clean = len(block) == n_lines and not block.bad and not block.fatal and not np.isnan(block.values).any()
        return block if is_clean else None


class JsonLinesTable(Table):
    def __init__(self, content: Content, context: Context) -> None:
        super().__init__(content, context)
        self._sampler = Sampler(content, context.options, self.live)
        self.sample = self._sampler.take(self._is_enough if self.live else None)
        text = to_utf8(self.sample.raw, self._sampler.encoding)
        lines = [(number, line) for number, line in enumerate(text.splitlines()[:SAMPLE_ROWS], 1) if line.strip()]
        loaded = [_load(line) for _, line in lines]
        records = [record for record in loaded if isinstance(record, dict)]
        tolerant = self.live and context.options.on_bad_rows == "skip"
        if not records and not tolerant:
            raise StreamPCAError(
                f"{self.label}, line {lines[0][0]}: {loaded[0]}. JSON Lines has one whole object on each line."
                if lines
                else f"{self.label} is empty"
            )
        assumed = context.assumed or (context.expected if tolerant else ())
        self.columns = _with_wordy_fields(RecordColumns.of(records, context, assumed), records)
        self.schema, self.template = self.columns.schema, JsonLinesTemplate(self.columns, self._sampler.encoding)
        self._row_bytes = sum(len(line) + 1 for _, line in lines) / max(len(lines), 1)
        size = None if content.file.size is None else content.file.size * (4 if content.compression else 1)
        self.estimated_rows = None if size is None else int(size / self._row_bytes)
        self._is_large = not self.live and not content.is_short and (size is None or size >= MIN_POLARS_BYTES)

    def _is_enough(self, sample: Sample) -> bool:
        """A live pipe's first line is, unless it is another kind of record, which a condition is there to leave out."""
        context = self.context
        if context.options.where is None or not context.expected:
            return bool(sample.raw.strip())
        lines = to_utf8(sample.raw, self._sampler.encoding).splitlines()
        keys = {key for record in map(_load, lines) if isinstance(record, dict) for key in record}
        found = find_columns([*context.expected, *context.vector_lengths], list(keys))
        return len(lines) >= SAMPLE_ROWS or any(at is not None for at in found)

    def splits(self, wanted: Selection[str]) -> Iterator[Split]:
        parser = LineParser(RecordConverter(self.columns, wanted, self.label), self._sampler.encoding, self._is_large)
        remote = self.content.file.filesystem is not None
        default = default_chunk_bytes(self._row_bytes, max(1, len(self.schema.names)), remote, wanted.n_scores)
        chunk_bytes = self.context.options.chunk_bytes or (default if self._is_large and not remote else default // 2)
        return Body(self.sample.offset, self._sampler.end, 0, None, chunk_bytes).splits(self.content, parser, self.live)


def _with_wordy_fields(columns: RecordColumns, records: Sequence[Mapping[str, Any]]) -> RecordColumns:
    """A field with a few words, such as "pending", is watched for numbers. Among many ids, one may well be a number."""
    schema = columns.schema
    texts = (
        name for name, kind in schema.others.items() if kind is Kind.TEXT and columns.python_types.get(name) is str
    )
    wordy = frozenset(
        name for name in texts if len({record.get(name) for record in records}) <= min(FEW_WORDS, len(records) // 2)
    )
    return replace(columns, typed=replace(columns.typed, schema=replace(schema, wordy=wordy)))
