"""The first lines of a text, from which its layout is settled."""

import codecs
import re
from collections.abc import Callable, Iterator
from itertools import islice

from ...immutable import immutable
from ..files.content import READ_BYTES, Content, Stream
from ..options import ReadOptions
from .chunks import LINE_END, MAX_LINE_BYTES, count_lines, line_too_long

SAMPLE_BYTES = 1 << 18
MIN_LINES = 30
LINES_ABOVE = 200  # of those above the first line of data that the user gave, in which its header may be
# Not cp1250 or cp932, which the detector takes short Western text such as "µg/m³" for.
_ENCODINGS: tuple[str, ...] = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "cp949")
_ENCODINGS += tuple(f"cp{page}" for page in range(1251, 1257))


@immutable
class Sample:
    raw: bytes  # whole lines
    offset: int  # of these in the content
    number: int  # of their first line
    is_all: bool  # they reach the end
    above: tuple[tuple[int, bytes], ...]  # excerpts from further up, each with the number of its first line
    before: bytes | None  # all that precedes them, unless that is much

    def length_above(self, number: int) -> int:
        """Of the lines in `raw` that come before this one."""
        return _length_of_lines(self.raw, number - self.number)

    def line(self, number: int) -> bytes:
        first, text = [piece for piece in (*self.above, (self.number, self.raw)) if piece[0] <= number][-1]
        return LINE_END.split(text[_length_of_lines(text, number - first) :], 1)[0]


def _length_of_lines(data: bytes, count: int) -> int:
    if count <= 0:
        return 0
    return next((found.end() for found in islice(LINE_END.finditer(data), count - 1, None)), len(data))


def _whole_lines(data: bytes) -> int:
    """A final carriage return may be half of a line end."""
    return max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1


def to_utf8(data: bytes, encoding: str) -> bytes:
    if encoding == "utf-8" or data.isascii():
        return data
    return data.decode(encoding, "backslashreplace").encode()


def _detect(head: bytes) -> str:
    if head.isascii() and b"\0" not in head:  # nothing to tell apart, and the detector is slow to load
        return "utf-8"
    import chardet

    # The detector knows languages, and numbers would drown the few words of a table.
    words = head if b"\0" in head else b" ".join(word for word in re.split(rb"[\s,;]", head) if not word.isascii())
    return chardet.detect(words, include_encodings=_ENCODINGS)["encoding"] or "utf-8"


def _transcoded(stream: Stream, encoding: str) -> Stream:
    decoder = codecs.getincrementaldecoder(encoding)("backslashreplace")

    def pull(count: int) -> bytes:
        while True:
            data = stream.take(count)
            if (text := decoder.decode(data, final=not data)) or not data:
                return text.encode()

    return Stream(pull, stream.is_ready)


def _first_lines(stream: Stream, count: int) -> Stream:
    """A stream that ends after so many lines."""
    after_return = False

    def pull(size: int) -> bytes:
        nonlocal count, after_return
        data = stream.take(size) if count else b""
        rest = data.removeprefix(b"\n") if after_return else data
        n_ends, after_return = count_lines(rest + b" ") - 1, data.endswith(b"\r")
        if n_ends >= count:
            data = data[: len(data) - len(rest) + _length_of_lines(rest, count)]
        count = max(0, count - n_ends)
        return data

    return Stream(pull, stream.is_ready)


class Sampler:
    """Goes to the line where the user says that the table starts, however far down, and reads on from there."""

    def __init__(self, content: Content, options: ReadOptions, live: bool) -> None:
        self._content = content
        head = content.head(1) if live else content.head(SAMPLE_BYTES)[:SAMPLE_BYTES]
        self.stated_encoding = codecs.lookup(options.encoding or _detect(head)).name.removesuffix("-sig")
        self.encoding = self.stated_encoding  # of the content as it will be cut
        if ",\n".encode(self.encoding) != b",\n":  # a cut at a byte could fall inside a character
            content.stream, self.encoding = _transcoded(content.as_stream(), self.encoding), "utf-8"
        if options.last_line and content.stream:
            content.stream = _first_lines(content.stream, options.last_line)
        self.end = None if content.stream else content.file.size  # of the text that counts
        self._before: bytes | None = codecs.BOM_UTF8 if self._read(0, 3).startswith(codecs.BOM_UTF8) else b""
        self._offset, self._number = len(self._before), 1
        if options.last_line and not content.stream:
            self.end = self._offset + sum(len(piece) for piece in self._pieces(options.last_line))
        self._above = self._go_to_table(options)

    def _read(self, offset: int, count: int) -> bytes:
        """Of a stream, what has arrived, which is at least a byte unless it has ended."""
        if (stream := self._content.stream) is None:
            return self._content.file.read(offset, max(0, min(count, (self.end or 0) - offset)))
        stream.fill(offset + 1)
        return stream.read(offset, max(0, min(count, stream.end - offset)))

    def _pieces(self, n_lines: int) -> Iterator[bytes]:
        """The next lines, many at a time."""
        offset, rest = self._offset, b""
        while n_lines > 0 and ((more := self._read(offset + len(rest), READ_BYTES)) or rest):
            rest += more
            if len(rest) > MAX_LINE_BYTES:
                raise line_too_long(self._content.file.label, offset)
            piece = rest[: _whole_lines(rest)] if more else rest
            piece = piece[: _length_of_lines(piece, n_lines)] if count_lines(piece) > n_lines else piece
            offset, rest, n_lines = offset + len(piece), rest[len(piece) :], n_lines - count_lines(piece)
            yield piece

    def _advance(self, number: int) -> bytes:
        """Go to this line. Returns the first of the lines that were passed."""
        first = b""
        for piece in self._pieces(number - self._number):
            first += piece if len(first) < SAMPLE_BYTES else b""
            self._offset += len(piece)
            self._before = self._before + piece if self._before is not None and self._offset < READ_BYTES else None
            if self._content.stream:
                self._content.stream.discard(self._offset)
        self._number = number
        return first

    def _go_to_table(self, options: ReadOptions) -> tuple[tuple[int, bytes], ...]:
        self._advance(options.header_line or (options.skip_rows or 0) + 1)
        if not (first := options.first_line):
            return ()
        stops = [self._number + 1] if options.header_line else [self._number + LINES_ABOVE, first - LINES_ABOVE]
        stops = sorted({stop for stop in (*stops, first) if self._number < stop <= first})
        above = [(self._number, self._advance(stop)) for stop in stops]
        # The lines between the top and those just above the data are only passed.
        return tuple(above[:1] if options.header_line else above[:1] + above[1:][-1:])

    def take(self, is_enough: Callable[[Sample], bool] | None = None, size: int = SAMPLE_BYTES) -> Sample:
        """`is_enough` is for a live stream, whose sample is what has arrived."""
        wanted, stream = 1 if is_enough else size, self._content.stream
        while True:
            if stream:
                stream.fill(self._offset + wanted + (not is_enough))
                stream.take_arrived(self._offset + (size if is_enough else 0))
            head = self._read(self._offset, MAX_LINE_BYTES * 2 if is_enough else wanted + 1)
            is_all = len(head) < wanted + (not is_enough)
            head = head if is_enough else head[:wanted]
            end = len(head) if is_all else _whole_lines(head)
            if len(head) - end >= MAX_LINE_BYTES:
                raise line_too_long(self._content.file.label, self._offset + end)
            sample = Sample(head[:end], self._offset, self._number, is_all, self._above, self._before)
            lines = count_lines(sample.raw)
            full = len(head) >= size and (lines >= MIN_LINES or (lines >= 4 and len(head) >= 4 << 20))
            if is_all or full or (is_enough and lines and is_enough(sample)):
                return sample
            wanted = len(head) + 1 if is_enough and len(head) < size else 2 * len(head)
