"""Reading some columns of some row groups of a Parquet file, in bounded memory and each byte once."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from os import urandom
from time import perf_counter
from typing import Any

import pyarrow as pa

from ...errors import StreamPCAError
from ...immutable import immutable
from ..block import Block
from ..cells.arrow import BatchConverter
from ..cells.arrow_arrays import bytes_of
from ..files.file import DataFile
from .columnar import decoding, open_for_arrow

READ_BUFFER_BYTES = 1 << 16  # for each column. With a buffer, a row group is read page by page.
FETCH_BYTES = 32 << 20  # of a remote file, that one split holds at a time
STRIPE_COLUMNS = 100
MAX_HOLE_BYTES = 1 << 16  # between wanted columns, that is fetched to save a request


@contextmanager
def opened(file: DataFile, metadata: Any = None, source: Any = None, buffer: int = READ_BUFFER_BYTES) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    with decoding(file, "Parquet"), source or open_for_arrow(file) as raw:
        yield ParquetFile(raw, metadata=metadata, buffer_size=buffer, pre_buffer=False, page_checksum_verification=True)


@dataclass(frozen=True)
class Footer:
    """A file's metadata, which is too large to send with every split. A worker reads it once."""

    file: DataFile
    held: Any = field(compare=False, repr=False)
    reading: bytes = field(default_factory=lambda: urandom(8))  # so that a later job never gets a stale one

    def __reduce__(self) -> tuple[Any, ...]:
        return Footer, (self.file, None, self.reading)

    @property
    def metadata(self) -> Any:
        return _read_footer(self) if self.held is None else self.held


@lru_cache(maxsize=2)
def _read_footer(footer: Footer) -> Any:
    footer.file.check_unchanged()
    with opened(footer.file) as parquet:
        return parquet.metadata


def check_is_one_file(file: DataFile, metadata: Any) -> None:
    """Where files were joined end to end, the last one's footer points into the first, and the rest would be lost."""
    if not (metadata.num_row_groups and metadata.num_columns):
        return
    ((_, data_end),) = _spans(metadata, [metadata.num_row_groups - 1], [metadata.num_columns - 1])
    unexplained = (file.size or 0) - data_end - metadata.serialized_size - 8  # in one file, only its indexes
    start = max(0, unexplained - (1 << 20))
    if unexplained > 0 and b"PAR1PAR1\x15" in file.read(start, unexplained - start + 5):
        raise StreamPCAError(f"{file.label} is several Parquet files joined end to end. Give each by itself.")


def _spans(metadata: Any, groups: Sequence[int], leaves: Sequence[int]) -> list[tuple[int, int]]:
    chunks = []
    for group in map(metadata.row_group, groups):
        for chunk in map(group.column, leaves):
            start = min(chunk.dictionary_page_offset or chunk.data_page_offset, chunk.data_page_offset)
            chunks.append((start, start + chunk.total_compressed_size))
    spans: list[tuple[int, int]] = []
    for start, stop in sorted(chunks):
        if spans and start - spans[-1][1] <= MAX_HOLE_BYTES:
            start = spans.pop()[0]
        spans.append((start, stop))
    return spans


@immutable
class RowGroups:
    footer: Footer
    groups: Sequence[int]
    leaves: Sequence[int]  # Parquet's own columns, by index, since a name may repeat or hold a dot
    convert: BatchConverter
    first_row: int  # in the file
    block_rows: int
    pieces: int  # that a block is decoded in
    size: int
    use_threads: bool = False
    in_stripes: bool = False

    def _by_pieces(self, reader: Any) -> Iterator[pa.RecordBatch]:
        pieces = reader.iter_batches(-(-self.block_rows // self.pieces), self.groups, self.leaves, self.use_threads)
        while group := list(islice(pieces, self.pieces)):
            group = group if len(group) == 1 else [pa.concat_batches(group)]
            yield group.pop()

    def _by_stripes(self, reader: Any) -> Iterator[pa.RecordBatch]:
        """Every open column holds several times its page. For many short ones, that is more than all their values."""
        stripes = [
            reader.read_row_groups(self.groups, self.leaves[start : start + STRIPE_COLUMNS], use_threads=False)
            for start in range(0, len(self.leaves), STRIPE_COLUMNS)
        ]
        columns = [column for stripe in stripes for column in stripe.columns]
        return iter(pa.Table.from_arrays(columns, [""] * len(columns)).to_batches(self.block_rows))

    def batches(self) -> Generator["RowBatch", None, None]:
        file, metadata = self.footer.file, self.footer.metadata
        source, buffer, start = None, READ_BUFFER_BYTES, self.first_row
        if file.filesystem is not None:
            spans = _spans(metadata, self.groups, self.leaves)
            if sum(stop - start for start, stop in spans) <= FETCH_BYTES:
                source = open_for_arrow(file, spans)
            else:
                buffer = max(buffer, FETCH_BYTES // max(4, len(self.leaves)))
        with opened(file, metadata, source, buffer) as parquet:
            for batch in (self._by_stripes if self.in_stripes else self._by_pieces)(parquet.reader):
                live = file.delta.live_rows(start, len(batch)) if file.delta and file.delta.deleted else None
                yield RowBatch(
                    batch, self.convert, live, file.label, (file.size or 0) * len(batch) // metadata.num_rows
                )
                start += len(batch)

    def batches_ahead(self) -> Iterator["RowBatch"]:
        """From a thread of their own, since the caller's also adds up the results and writes them."""
        with closing(self.batches()) as batches, ThreadPoolExecutor(1, "streampca-decode") as pool:
            coming = pool.submit(_timed_next, batches)
            while (batch := coming.result()) is not None:
                coming = pool.submit(_timed_next, batches)
                yield batch

    def blocks(self) -> Iterator[Block]:
        return (block for batch in self.batches() for block in batch.blocks())


@immutable
class RowBatch:
    batch: pa.RecordBatch
    convert: BatchConverter
    live: Any  # which rows a Delta table has not deleted, or None for all
    file: str
    size: int
    seconds_spent: float = 0

    @property
    def bytes_held(self) -> int:
        return bytes_of(self.batch)

    def blocks(self) -> list[Block]:
        block = self.convert(self.batch)
        block.file = self.file
        # Deleted rows are not in the table, so they are not counted as filtered.
        return [block if self.live is None else replace(block.filtered(self.live), n_filtered=0, rows_as_read=None)]


def _timed_next(batches: Iterator[RowBatch]) -> RowBatch | None:
    started, batch = perf_counter(), next(batches, None)
    return batch and replace(batch, seconds_spent=perf_counter() - started)
