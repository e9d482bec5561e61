"""Everything that is settled about a text table before its rows are read."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from ...columns import check_width, default_names, unique_names
from ...errors import StreamPCAError, plural, quote
from ..base import SAMPLE_ROWS, Kind, Schema
from ..numbers import NumberStyle
from ..options import WHITESPACE, ReadOptions, delimiter_name
from .cells import ColumnSample, settle_style
from .chunks import LINE_END, Cutter
from .quotes import BREAK, FIELD
from .sample import Sample, to_utf8
from .structure import Line, choose_delimiter, find_structure, split_lines

SAMPLE_CELLS = 60_000
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe|gesamt|totale?|合计|总计|итого", re.I)


@dataclass(frozen=True)
class Layout:
    schema: Schema
    encoding: str
    delimiter: str
    width: int  # fields in a row, with any left by trailing separators
    style: NumberStyle
    prefix: bytes  # all that comes before the first row
    prefix_lines: int
    skipped: frozenset[bytes]  # the prefix's lines, which recur where files were concatenated
    numeric_header: bytes | None  # a header that would pass for a row
    has_comments: bool
    padded: bool  # a space follows each separator
    needs_plain: bool  # the parser cannot take the text as it is
    missing_seen: tuple[str, ...]
    decorated: frozenset[int]  # columns with thousands separators and the like
    percent: frozenset[int]
    large_integers: frozenset[int]
    is_all_whole: bool
    sums: dict[int, float]  # over the sample, to recognize a totals row by
    row_bytes: float
    n_sampled: int
    notes: tuple[str, ...]

    def without_footer(self, tail: bytes) -> int:
        """The length of the table's tail without blank lines, a closing code fence or a totals row."""
        end = len(tail)
        while True:
            stop = len(tail[:end].rstrip(b"\r\n\x1a"))
            start = max(tail.rfind(b"\n", 0, stop), tail.rfind(b"\r", 0, stop)) + 1
            last = tail[start:stop]
            if not start or not (last.strip(b" \t" + self.delimiter.encode()) in (b"", b"```") or self.is_total(last)):
                return stop + len(found[0]) if (found := LINE_END.match(tail, stop)) else stop
            end = start

    def is_total(self, raw: bytes) -> bool:
        if raw.isascii() and not re.search(b"total|sum|gesamt", raw.lower()):
            return False
        return _is_total(split_lines(to_utf8(raw, self.encoding), self.delimiter)[0], self.sums, self.style)


def _is_total(line: Line, sums: dict[int, float], style: NumberStyle) -> bool:
    """A label alone is not enough: a row may be about a firm called Total."""
    if not any(_TOTAL.fullmatch(cell.strip()) for cell in line.cells[:8]):
        return False
    cells = {i: ColumnSample([line.cells[i]], style.missing).values(style) for i in sums if i < len(line.cells)}
    checks = [abs(values[0]) >= 0.99 * abs(sums[i]) for i, values in cells.items() if values]
    return 2 * sum(checks) > len(checks)


def _offset_of_line(raw: bytes, start: int, number: int) -> int:
    if not number:
        return start
    return next((found.end() for found in islice(LINE_END.finditer(raw, start), number - 1, None)), len(raw))


def settle_layout(sample: Sample, options: ReadOptions, label: str, expected: Sequence[str]) -> Layout:
    raw, first = sample.raw, options.skip_rows or 0
    start = _offset_of_line(raw, sample.start, first)
    delimiter = options.delimiter
    if stated := re.compile(rb'"?sep=([^\r\n"])"?[,;\t]*(\r\n|\n|\r)', re.I).match(raw, start):
        delimiter, start, first = delimiter or stated[1].decode("latin-1"), stated.end(), first + 1
    text = to_utf8(raw[start:], sample.encoding)
    if not text.strip():
        raise StreamPCAError(f"{label} {'has no rows after --skip-rows' if options.skip_rows else 'is empty'}")
    delimiter = delimiter or choose_delimiter(text, expected)
    if not sample.is_all:
        text = text[: Cutter(label, delimiter.encode()).complete_rows(text) or None]
    check_width(LINE_END.split(text, 1)[0].count(delimiter.encode()) if delimiter != WHITESPACE else 0, label)
    lines = split_lines(text, delimiter, first, limit=2 * SAMPLE_ROWS)
    missing = NumberStyle(na=options.na).missing
    found = find_structure(lines, options.header, missing, expected, options.skip_rows is not None)
    if not found.width:
        raise StreamPCAError(f"{label} has no rows")
    check_width(found.width, label)

    before = lines[: found.data_line]
    skipped = frozenset(line.plain.strip(b" " + FIELD) for line in before if not line.is_blank)
    body = [
        line
        for line in lines[found.data_line :]
        if len(line.cells) == found.width and not line.is_blank and line.plain.strip(b" " + FIELD) not in skipped
    ]
    last = body.pop() if len(body) > 2 and any(_TOTAL.fullmatch(c.strip()) for c in body[-1].cells[:8]) else None
    rows = body[: max(SAMPLE_CELLS // found.width, 8)]
    by_column = zip(*(line.cells for line in rows), strict=True) if rows else [()] * found.width
    columns = [ColumnSample(cells, missing) for cells in by_column]
    for index, column in enumerate(columns):
        if column.kind is Kind.EMPTY and len(rows) < len(body):
            columns[index] = ColumnSample([line.cells[index] for line in body], missing)
    header = [cell.strip() for cell in found.header or [""] * found.width]
    while len(columns) > 1 and not header[len(columns) - 1] and columns[-1].is_blank and (rows or found.header):
        columns.pop()
    names = unique_names(header[: len(columns)]) if found.header else default_names(len(columns))
    kinds = [column.kind for column in columns]
    if found.header and len(names) > 1 and re.fullmatch(r"(Unnamed: 0)?", header[0]):
        kinds[0] = Kind.INDEX
    numeric = {index: column for index, column in enumerate(columns) if kinds[index] is Kind.NUMBER}
    style = settle_style({names[i]: column for i, column in numeric.items()}, delimiter, options, label)

    prefix_lines = lines[found.data_line].number if found.data_line < len(lines) else first + _extent(lines)
    header_line = None if found.header_line is None else lines[found.header_line]
    numbers_as_names = header_line and ColumnSample([header[i] for i in numeric][:50], missing).kind is Kind.NUMBER
    starts = [cell[0] for line in rows[:20] for cell in line.cells[1:9] if cell]  # a quoted cell has lost its space
    padded = 2 * starts.count(" ") > len(starts)
    padded_quotes = delimiter != WHITESPACE and f'{delimiter} "'.encode() in text
    needs_plain = delimiter == WHITESPACE or padded_quotes or any(BREAK in line.plain for line in body)
    decorated = frozenset(index for index, column in numeric.items() if column.is_decorated(style))
    large_integers = frozenset(index for index, column in numeric.items() if column.is_large_integer)
    hints = {names[i]: hint for i, column in islice(numeric.items(), 2000) if (hint := column.hint(style))}
    notes = [
        f"delimiter: {delimiter_name(delimiter)} (--delimiter)",
        f"encoding: {sample.stated_encoding} (--encoding)",
    ]
    notes.append(f"header: line {header_line.number + 1} (--no-header)" if header_line else "header: none (--header)")
    if above := header_line.number if header_line else prefix_lines:
        notes.append(f"skipped: {plural(above, 'line')} above the table (--skip-rows)")
    if header_line and (units := [line for line in before if line.number > header_line.number and not line.is_blank]):
        notes.append(f"skipped: line {units[0].number + 1}, units or a note below the header")
    if style.decimal == "," or decorated:
        notes.append(f"decimal mark: {quote(style.decimal or '.')} (--decimal, --thousands)")
    percent = frozenset(index for index, column in numeric.items() if column.is_percent)
    if percent:
        notes.append("percentages: read as fractions, so 12% is 0.12")
    seen = Counter(spelling for column in numeric.values() for spelling in column.missing_spellings)
    if spellings := sorted({text.strip() for text in seen}):
        notes.append(f"missing values: {', '.join(map(quote, spellings))} (--na adds more)")
    sums = {index: sum(column.values(style)) for index, column in islice(numeric.items(), 10)}
    if last and _is_total(last, sums, style):
        notes.append(f"skipped: line {last.number + 1}, a totals row")
    return Layout(
        schema=Schema(
            names,
            {name: kind for name, kind in zip(names, kinds, strict=True) if kind is not Kind.NUMBER},
            named=found.header is not None,
            hints=hints,
        ),
        encoding=sample.encoding,
        delimiter=delimiter,
        width=found.width,
        style=style,
        prefix=raw[: _offset_of_line(raw, sample.start, prefix_lines)],
        prefix_lines=prefix_lines,
        skipped=skipped,
        numeric_header=raw[start:].splitlines()[header_line.number - first]
        if header_line and numbers_as_names
        else None,
        has_comments=any(line.is_comment for line in before),
        padded=padded,
        needs_plain=needs_plain,
        missing_seen=tuple({"": 0, **seen}),
        decorated=decorated,
        percent=percent,
        large_integers=large_integers,
        is_all_whole=all(column.is_whole for column in numeric.values()),
        sums=sums,
        row_bytes=max(1.0, sum(len(line.plain) + 1 for line in body) / len(body) if body else len(text)),
        n_sampled=len(body),
        notes=tuple(notes),
    )


def _extent(lines: Sequence[Line]) -> int:
    return sum(1 + line.plain.count(BREAK) for line in lines)
