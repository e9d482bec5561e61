"""One or many files as one source."""

import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any
from zlib import crc32

from ...errors import StreamPCAError, UsageError
from ...immutable import immutable
from ...messages.message import Option
from ...messages.notices import Notice, Topic
from ...messages.wording import plural
from ..block import Block
from ..formats.detection import open_table
from ..names import choose_columns, find_columns
from ..schema import Schema, Selection
from ..source import Context, FileState, Source, Split
from .copies import in_memory
from .file import DataFile
from .listing import Listing, find_files
from .stores import StoreFolder
from .supplement import Demand, Supplement, with_columns, with_keys
from .table import Table
from .twins import refuse_packed_copies
from .walk import REQUESTS_AT_ONCE

SMALL_FILE_BYTES = 4 << 20
FILES_A_SPLIT = 128
PACKED_EXPANSION = 4  # of compressed text, as a rule


def _splits_of(table: Table, demand: Demand) -> Iterator[Split]:
    supplement = demand.on(table.schema, table.label)
    return supplement.around(table.splits(supplement.own), table.content.file)


@immutable
class WholeFiles:
    """Files that a worker opens by itself, so that opening and decompressing run in parallel too."""

    files: Sequence[DataFile]
    context: Context
    usual: Supplement  # for files that are like the first

    @property
    def size(self) -> int:
        return sum(file.size or 0 for file in self.files)

    def blocks(self) -> Iterator[Block]:
        files, template = self.files, self.context.template
        if any(file.filesystem for file in files):
            with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
                files = list(pool.map(_fetched_if_small, files))
        if len(files) > 1 and (block := template and template.read_joined(files, self.usual.own)):
            yield self.usual.added_to(block, files)
            return
        for file in files:
            for split in _splits_of(open_table(file, self.context)[1], self.usual.demand):
                yield from split.blocks()


def _fetched_if_small(file: DataFile) -> DataFile:
    return in_memory(file) if file.filesystem and (file.size or 0) <= SMALL_FILE_BYTES else file


class FileSource(Source):
    is_files = True
    size_unit = "B"
    numbers_rows = False

    def __init__(self, found: Listing, context: Context) -> None:
        files = self.all_files = found.files
        self.paths, self.delta_tables = found.local_paths, found.delta_tables
        # Cluster jobs leave a part with no bytes for a partition with no rows.
        self._files = [file for file in files if file.size != 0]
        if not self._files:
            raise StreamPCAError(f"{files[0].label} is empty")
        # A part may also hold just a header. The first with values settles the columns.
        for file in self._files:
            self.format, first = open_table(file, context)
            is_empty_array = first.schema.n_cells and first.estimated_rows == 0
            if file.is_pipe or (first.schema.has_values and not is_empty_array):
                break
        self._leader = file
        self._first: Table | None = first
        self._context = context
        self._later = replace(
            context,
            template=first.template,
            expected=context.expected or first.schema.numeric,
            grid=first.schema.grid or context.grid,
            quantity=first.schema.quantity,
            dataset=first.schema.quantity.name or context.dataset,
        )
        self.parsed, self.live, self.waits_for_parser = first.parsed, first.live, first.waits_for_parser
        self.label = self._files[0].label
        self._settle_columns(first.schema, found)
        self.repeatable = not any(file.is_pipe for file in files)
        self.size = None if any(file.size is None for file in files) else sum(file.size or 0 for file in files)
        if self.size and first.estimated_rows is not None:
            self.estimated_rows = int(first.estimated_rows * self.size / (self._leader.size or 1))
        more = f" and {plural(len(files) - 1, 'more file')}" if len(files) > 1 else ""
        packed = f", {first.content.compression}" if first.content.compression else ""
        self.notices = [
            Notice(Topic.INPUT, f"input: {self.label}{more}"),
            *found.notices,
            Notice(Topic.READING, f"format: {self.format}{packed} (", Option("format"), ")"),
            *first.notices,
        ]

    def _settle_columns(self, schema: Schema, found: Listing) -> None:
        """The first file's, then any that were asked for and that only other files have, then the partition keys."""
        context, delta = self._context, self._leader.delta
        self._in_condition = context.options.condition.columns if context.options.condition else ()
        asked = [*context.named, *context.expected, *self._in_condition]
        self._keys = found.keys
        if found.is_one_named_file and found.keys:
            named = choose_columns([item for item in asked if "*" not in item], list(found.keys), {}, strict=False)
            self._keys = {name: key for name, key in found.keys.items() if name in named}
        asked += delta.names.values() if delta else ()
        # Columns are added over time, so the latest files are the likeliest to have them.
        others = (file for file in reversed(self._files) if file is not self._leader and not file.is_pipe)
        is_table = schema.named and not schema.n_cells
        while is_table and (asked := _unmet(asked, with_keys(schema, self._keys))) and (file := next(others, None)):
            other = open_table(file, self._later)[1].schema
            items = [*asked, *(part.strip() for item in asked for part in item.replace(":", ",").split(","))]
            names = list(choose_columns(items, other.names, other.groups, strict=False))
            is_new = (at is None for at in find_columns(names, schema.names))
            schema = with_columns(schema, other, [name for name in names if next(is_new)])
        self.schema = with_keys(schema, self._keys)

    def first_rows(self, count: int) -> Any:
        return self._first.first_rows(count) if self._first else None

    def _demand(self, wanted: Selection[str]) -> Demand:
        optional = None
        if self._leader.delta is None and (wanted.known is not None or wanted.in_every_file):
            places = find_columns(self._in_condition, self.schema.names)
            optional = frozenset(self.schema.names[at] for at in places if at is not None)
        return Demand(wanted, self._keys, optional, self.schema.groups, self._leader.label)

    def splits(self, wanted: Selection[str]) -> Iterator[Split]:
        demand, first, self._first = self._demand(wanted), self._first, None
        # A sample of records cannot show that a whole file lacks a column, so their reader looks for it throughout.
        assumed = [
            n for n in wanted.numbers if n not in self._keys and (demand.optional is None or n in demand.optional)
        ]
        lengths = {**self._context.vector_lengths, **{name: len(items) for name, items in self.schema.groups.items()}}
        later = replace(self._later, assumed=assumed, vector_lengths=lengths)
        if first is None or (not set(assumed) <= set(first.schema.names) and not self._leader.is_pipe):
            first = open_table(self._leader, replace(self._context, assumed=assumed))[1]
        usual = demand.on(first.schema, first.label)
        # A split's answers are held whole, and compressed files can hold far more than their size says.
        expansion = first.expansion(usual.own) if wanted.small_splits and len(self._files) > 1 else 1
        group: list[DataFile] = []
        group_bytes = 0.0
        for file in self._files:
            weight = self._weight(file, wanted, expansion)
            if group and (weight is None or group_bytes + weight > SMALL_FILE_BYTES or len(group) == FILES_A_SPLIT):
                yield WholeFiles(group, later, usual)
                group, group_bytes = [], 0
            if weight is None:
                yield from _splits_of(first if file is self._leader else open_table(file, later)[1], demand)
            else:
                group.append(file)
                group_bytes += weight
        if group:
            yield WholeFiles(group, later, usual)

    def _weight(self, file: DataFile, wanted: Selection[str], expansion: float) -> float | None:
        """What the file adds to a split of whole files, or None if it is cut into splits of its own."""
        if file.size is None or file.first_new_byte or len(self._files) == 1 or self._context.options.chunk_bytes:
            return None
        if isinstance(file, StoreFolder):
            return None
        packed = file.label.lower().endswith((".gz", ".zst", ".bz2", ".xz", ".zip"))
        weight = file.size * max(expansion, PACKED_EXPANSION if packed else 1)
        is_one_of_many = packed and not wanted.small_splits and 4 * file.size <= 1.5 * (self.size or 0)
        return weight if is_one_of_many or weight <= SMALL_FILE_BYTES else None

    def files(self) -> Sequence[FileState] | None:
        return None if self.size is None else [_state(file) for file in self._files]

    def read_only(self, starts: Mapping[str, int]) -> dict[str, DataFile]:
        """From now on, read just these of `files()`, each from this byte. Gives them by their labels."""
        files = [(file, starts.get(_state(file).path)) for file in self._files]
        self._files = [
            replace(file, first_new_byte=start) if start else file for file, start in files if start is not None
        ]
        self.all_files, self.size = self._files, sum((file.size or 0) - file.first_new_byte for file in self._files)
        return {file.label: file for file in self._files}

    def check_unchanged(self) -> None:
        if remote := [file for file in self.all_files if file.filesystem]:
            with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
                list(pool.map(lambda file: file.check_unchanged(), remote))
        for file in (file for file in self.all_files if not file.filesystem):
            file.check_unchanged()


def _state(file: DataFile) -> FileState:
    deleted = f"{crc32(file.delta.deleted):08x}" if file.delta and file.delta.deleted else ""
    return FileState(file.real_path or file.label, file.size or 0, file.version, deleted)


def _unmet(items: Sequence[str], schema: Schema) -> list[str]:
    """Those of the user's names, ranges and patterns that the schema cannot answer."""
    known, unmet = set(schema.names), []
    for item in (item for item in items if item and item not in known):
        try:
            choose_columns(item, schema.names, schema.groups)
        except UsageError:
            unmet.append(item)
    return unmet


def open_files(given: Any, context: Context) -> FileSource:
    """`given` is a path or a list of them."""
    paths = [os.fspath(path) for path in (given if isinstance(given, list | tuple) else [given])]
    unfiltered = replace(context.options, where=None)
    found = find_files(paths, context.options if context.may_prune else unfiltered)
    if not found.files:
        if not context.expected:
            raise StreamPCAError("too few rows: ", Option("where"), " rules out every partition")
        # A model's answer for no rows is an empty table, which still needs its columns.
        found = find_files(paths, unfiltered)
        found = replace(found, files=[file for file in found.files if file.size != 0][:1] or found.files)
    if context.ignored and (others := [file for file in found.files if file.real_path != context.ignored]):
        found = replace(found, files=others, local_paths=[p for p in found.local_paths if p != context.ignored])
    refuse_packed_copies(found.files)
    return FileSource(found, replace(context, several=len(found.files) > 1 or found.was_pruned))
