"""Cutting text into chunks of whole rows, the same way for a file, a stream and any worker."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from ...errors import StreamPCAError
from ...immutable import immutable
from ..block import Block
from ..files.content import Content, Stream
from ..files.file import DataFile
from ..source import Split
from .quotes import MAX_QUOTED_BYTES, Dialect, open_quote, quoted_length

MAX_LINE_BYTES = 64 << 20
MAX_JOINED_BYTES = 1 << 20  # of a file that is parsed in one go with others
TAIL_BYTES = 1 << 16
CACHED_BYTES = 1 << 18
MAX_SCORES = 300_000  # from one chunk
LINE_END = re.compile(rb"\r\n|\n|\r")

Read = Callable[[int, int], bytes]


class Chunk(NamedTuple):
    """Whole rows of a text."""

    data: bytes
    file: str
    lead: int = 0  # lines above the table, if these rows are its first
    is_first: bool = False
    is_last: bool = False
    footer: bytes = b""  # what follows the last row


Parse = Callable[[Chunk], Block]


def line_too_long(label: str, offset: int) -> StreamPCAError:
    return StreamPCAError(
        f"{label}: no line end within {MAX_LINE_BYTES >> 20} MiB of byte {offset:,}, which is the limit "
        "for a line. Is this a table with one row on each line?"
    )


def count_lines(data: bytes) -> int:
    import numpy as np

    codes, has_returns, count = np.frombuffer(data, np.uint8), b"\r" in data, 0
    for start in range(0, len(codes), CACHED_BYTES):
        part = codes[start : start + CACHED_BYTES + 1]
        ends = part[:-1] == 10
        count += int(np.count_nonzero(ends | ((part[:-1] == 13) & (part[1:] != 10)) if has_returns else ends))
    return count + bool(data)  # the last byte ends a line, whatever it is


def lines_before(file: DataFile, offset: int) -> int:
    """Of a place where a line starts. Neighbouring pieces share a byte, since count_lines counts its last as an end."""
    pieces = (file.read(start, min(CACHED_BYTES + 1, offset - start)) for start in range(0, offset - 1, CACHED_BYTES))
    return 1 + sum(count_lines(piece) - 1 for piece in pieces)


@immutable
class Cutter:
    label: str
    dialect: Dialect | None  # None where no row can span lines

    @property
    def delimiter(self) -> bytes | None:
        return self.dialect.delimiter.encode() if self.dialect and self.dialect.quotes else None

    def _unescaped(self, data: bytes) -> bytes:
        return self.dialect.without_escapes(data) if self.dialect else data

    def _line_start(self, read: Read, offset: int) -> int:
        """The first line start at or after offset."""
        start, window = offset - 1, 1 << 14
        while start - offset < MAX_LINE_BYTES:
            data = read(start, window + 1)
            # find skips through a long line far quicker than a pattern does.
            ends = [place for place in map(data.find, b"\r\n") if 0 <= place < window]
            if ends and (found := LINE_END.match(data, min(ends))):
                return start + found.end()
            if len(data) <= window:
                return start + len(data)
            start, window = start + window, min(window * 4, 4 << 20)
        raise line_too_long(self.label, offset)

    def row_start(self, read: Read, offset: int, known_start: int) -> int:
        """The first row start at or after offset. It depends only on nearby bytes, so neighbours agree."""
        while True:
            cut = self._line_start(read, offset)
            if self.delimiter is None:
                return cut
            begin = max(known_start, cut - MAX_QUOTED_BYTES - 1024)
            before = self._unescaped(read(begin, cut - begin))
            quote = open_quote(before, len(before), self.delimiter, begin == known_start)
            if quote is None:
                return cut
            length = quoted_length(self._unescaped(read(begin + quote, MAX_QUOTED_BYTES + 1024)), self.delimiter)
            if length is None:
                return cut  # never closed: the parser reports that line
            offset = max(cut, begin + quote + length) + 1

    def complete_rows(self, data: bytes) -> int:
        """The length of the whole rows that data starts with, judged without waiting for more."""
        # A final carriage return may be half of a line end.
        end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
        data = self._unescaped(data)
        while end and self.delimiter is not None:
            quote = open_quote(data, end, self.delimiter, from_row_start=True)
            if quote is None:
                break
            end = max(data.rfind(b"\n", 0, quote), data.rfind(b"\r", 0, quote)) + 1
        return end


@immutable
class TextSplit:
    parse: Parse
    chunk: Chunk
    size: int
    byte_range: "ByteRange | None" = None  # if the chunk is still to be read

    @property
    def bytes_held(self) -> int:
        return len(self.chunk.data)

    def blocks(self) -> Iterable[Block]:
        chunk = self.chunk
        if self.byte_range:
            data, is_last = self.byte_range.read()
            chunk = chunk._replace(data=data, is_last=is_last)
        block = self.parse(chunk)
        block.file, block.unit, block.lead = chunk.file, "line", chunk.lead
        return [block]


@immutable
class ByteRange:
    """The rows that start within [start, stop), of a table that fills [first, last) of the file."""

    file: DataFile
    cutter: Cutter
    start: int
    stop: int
    first: int
    last: int

    def read(self) -> tuple[bytes, bool]:
        """The rows, and whether they are the last."""
        start, stop = (
            min(self.cutter.row_start(self.file.read, offset, self.first), self.last)
            if self.first < offset < self.last
            else offset
            for offset in (self.start, self.stop)
        )
        return self.file.read(start, stop - start), start < stop == self.last


@immutable
class Body:
    """The part of a text that holds its rows."""

    start: int
    end: int | None  # None for a stream
    lines_before: int
    dialect: Dialect | None
    chunk_bytes: int
    without_footer: Callable[[bytes], int] = len  # how much of the text's tail belongs to the table

    def splits(self, content: Content, parse: Parse, live: bool) -> Iterator[Split]:
        if content.file.first_new_byte > self.start:
            if content.stream is not None:
                raise StreamPCAError(
                    f"{content.file.label} has grown, and compressed or UTF-16 text cannot be read from the middle. "
                    "Put new rows in a new file, or fit again."
                )
            yield from replace(self, start=content.file.first_new_byte, lines_before=0).splits(content, parse, live)
            return
        cutter = Cutter(content.file.label, self.dialect)
        pieces = (
            self._ranges(content.file, cutter) if content.stream is None else self._of_stream(content, cutter, live)
        )
        for number, (chunk, size, byte_range) in enumerate(pieces):
            chunk = chunk if number else chunk._replace(lead=self.lines_before, is_first=True)
            yield TextSplit(parse, chunk, size, byte_range)

    def _footer(self, read: Read, floor: int, end: int) -> bytes:
        begin = max(floor, end - TAIL_BYTES)
        tail = read(begin, end - begin)
        return tail[self.without_footer(tail) :]

    def _ranges(self, file: DataFile, cutter: Cutter) -> Iterator[tuple[Chunk, int, ByteRange | None]]:
        assert file.size is not None and self.end is not None
        footer = self._footer(file.read, min(self.start, self.end), self.end)
        last = self.end - len(footer)
        for start in range(self.start, last, self.chunk_bytes):
            stop = min(start + self.chunk_bytes, last)
            size = (file.size if stop == last else stop) - (file.first_new_byte if start == self.start else start)
            chunk = Chunk(b"", file.label, footer=footer if stop == last else b"")
            yield chunk, size, ByteRange(file, cutter, start, stop, self.start, last)

    def _of_stream(self, content: Content, cutter: Cutter, live: bool) -> Iterator[tuple[Chunk, int, ByteRange | None]]:
        reported = 0
        for chunk in (self._arrivals if live else self._stream_chunks)(content.as_stream(), cutter):
            consumed = content.consumed
            yield chunk, len(chunk.data) if content.file.size is None else consumed - reported, None
            reported = consumed

    def _stream_chunks(self, stream: Stream, cutter: Cutter) -> Iterator[Chunk]:
        start, last, footer = self.start, None, b""
        while last is None or start < last:
            stream.fill(start + self.chunk_bytes)
            stop = cutter.row_start(stream.read, min(start + self.chunk_bytes, stream.end + 1), start)
            stream.fill(stop + TAIL_BYTES + 1)
            # The same test for any producer's pace, so that the cuts are the same too.
            if last is None and stream.end <= stop + TAIL_BYTES:
                footer = self._footer(stream.read, start, stream.end)
                last = stream.end - len(footer)
            stop = stop if last is None else min(stop, last)
            data, is_last = stream.read(start, stop - start), stop == last
            yield Chunk(data, cutter.label, is_last=is_last, footer=footer if is_last else b"")
            stream.discard(stop)
            start = stop

    def _arrivals(self, stream: Stream, cutter: Cutter) -> Iterator[Chunk]:
        """Lines that would be a footer wait, until a row or the end shows what they are."""
        start = self.start
        while start < stream.end or not stream.ended:
            stream.take_arrived(start + self.chunk_bytes)
            data = stream.read(start, stream.end - start)
            whole = len(data) if stream.ended else cutter.complete_rows(data)
            footer = self._footer(stream.read, start, start + whole)
            length = whole - len(footer)
            if length or (stream.ended and footer.strip()):
                yield Chunk(data[:length], cutter.label, is_last=stream.ended, footer=footer if stream.ended else b"")
                start += length
                stream.discard(start)
            if stream.ended:
                return
            if len(data) - length > MAX_LINE_BYTES:
                raise line_too_long(cutter.label, start)
            stream.pull()
            if not length:  # in a long line, so do not look again after every read
                stream.take_arrived(start + 2 * len(data))


def default_chunk_bytes(row_bytes: float, width: int, remote: bool, n_scores: int, roomy: bool = False) -> int:
    """`roomy` says that no queue of chunks is held, which leaves memory for larger ones.

    A checkpoint counts splits. So to change a fit's sizes, raise the package's version too.
    """
    if remote:
        return 32 << 20  # each split costs a few round trips
    if n_scores:  # as text, they can be ten times the size of the rows
        most = min(16 << 20, row_bytes * max(1, MAX_SCORES // n_scores))
        return int(min(most, _local_chunk_bytes(row_bytes, width, roomy=False)))
    return _local_chunk_bytes(row_bytes, width, roomy)


def _local_chunk_bytes(row_bytes: float, width: int, roomy: bool) -> int:
    cell_bytes = row_bytes / width
    if width > 1000:  # each split costs a d x d merge, or a pass over d x k vectors
        return int(min(max(row_bytes * 2048, 8 << 20), (30 if width <= 4096 else 16) << 20, cell_bytes * (4 << 20)))
    # Short cells swell as float64, so the number of cells is bounded too.
    return int(min(8 << 20, max(1 << 20, cell_bytes * 1.4e6)) * (1.4 if roomy else 1))
