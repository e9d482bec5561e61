"""Everything that is settled about a text table before its rows are read."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from ....errors import StreamPCAError
from ....immutable import immutable
from ....messages.message import Option
from ....messages.notices import Notice, Topic
from ....messages.wording import listing, quote
from ...cells.samples import ColumnSample, settle_style
from ...cells.style import NEGATIVE, NumberStyle
from ...names import check_width
from ...options import WHITESPACE, ReadOptions
from ...schema import SAMPLE_ROWS, Kind, Schema
from ..chunks import LINE_END, Cutter
from ..quotes import BARE_VECTOR, BREAK, Dialect
from ..sample import Sample, Sampler, to_utf8
from .columns import SampledColumns
from .delimiter import choose_delimiter
from .doubts import check_no_doubt
from .footer import CHECKED_COLUMNS, Footer
from .header import Header, are_units
from .lines import Line, Lines
from .notes import layout_notices, settled
from .shape import Shape
from .structure import NEARBY_LINES, Structure, find_structure

_SEP_LINE = re.compile(rb'"?sep=([^\r\n"])"?[,;\t]*(?=[\r\n])', re.I)


@immutable
class Layout:
    schema: Schema  # with one column for each field
    vectors: Mapping[int, int]  # the length of each field that holds one
    encoding: str
    dialect: Dialect
    shape: Shape
    style: NumberStyle
    header: Header | None
    units: Mapping[str, str]
    footer: Footer
    # Where the rows start.
    start: int
    lines_before: int
    prefix: bytes | None  # all that comes before them, unless that is much
    skipped: frozenset[bytes]  # lines from above the rows, which recur where files were concatenated
    lookalikes: tuple[bytes, ...]  # those of them, as they are written, that would pass for rows
    has_comments: bool
    # What chooses the quickest parser that can read it.
    padded: bool  # a space follows each separator
    needs_plain: bool  # the parser cannot take the text as it is
    missing_seen: tuple[str, ...]
    decorated: frozenset[int]  # columns with thousands separators and the like
    percent: frozenset[int]
    large_integers: frozenset[int]
    is_all_whole: bool
    has_marks: bool  # some number has a point or a comma
    row_bytes: float
    n_sampled: int
    notices: tuple[Notice, ...]

    @property
    def width(self) -> int:
        """Fields in a row, with any left by trailing separators."""
        return self.shape.width

    @property
    def delimiter(self) -> str:
        return self.dialect.delimiter

    @property
    def has_labels(self) -> bool:
        return bool(self.schema.others or self.schema.aside)


def _cut_sample(
    sample: Sample, encoding: str, options: ReadOptions, label: str, expected: Sequence[str]
) -> tuple[Dialect, bytes, Lines]:
    """The dialect, and the sample as UTF-8 text and as lines."""
    text, delimiter = to_utf8(sample.raw, encoding), options.delimiter
    if stated := _SEP_LINE.match(text):  # as Excel reads it
        delimiter, text = delimiter or stated[1].decode("latin-1"), text[stated.end() :]
    if not text.strip():
        given = [
            Option(name, value) for name in ("lines", "header_line", "skip_rows") if (value := getattr(options, name))
        ]
        raise StreamPCAError(label, *((" has no rows with ", given[0]) if given else (" is empty",)))
    if delimiter is None:
        delimiter = choose_delimiter(text, expected)
        if delimiter == options.decimal and b'"' not in text:  # one column of decimal commas
            delimiter = ";"
    has_bare_vectors = any(
        delimiter.encode() in found[0] and text[found.start() - 1 : found.start()] != b'"'
        for found in islice(BARE_VECTOR.finditer(text), 100)
    )
    dialect = Dialect(delimiter, options.quotes is not False, options.escape, has_bare_vectors)
    if not sample.is_all:
        text = text[: Cutter(label, dialect).complete_rows(text) or None]
    check_width(LINE_END.split(text, 1)[0].count(delimiter.encode()) if delimiter != WHITESPACE else 0, label)
    pieces = [*((number, to_utf8(raw, encoding)) for number, raw in sample.above), (sample.number, text)]
    return dialect, text, Lines(pieces, dialect)


def _first_rows(lines: Lines, found: Structure, skipped: frozenset[bytes]) -> Iterator[Line]:
    """Up to any second table, whose cells say nothing about this one."""
    is_apart, n_rows = False, 0
    for line in islice(lines.down_from(found.start), 2 * SAMPLE_ROWS):
        if line.is_blank or line.width != found.shape.width:
            is_apart = True
        elif line.core in skipped or (
            (is_apart or line.is_marked) and not found.shape.is_row(line) and line.is_comment
        ):
            continue
        elif is_apart and n_rows > 2 and found.shape.numeric and not line.numbers and found.shape.words(line.cells):
            return
        else:
            is_apart, n_rows = False, n_rows + 1
            yield line


def _repeatable(notes: Sequence[Line], lines: Lines, found: Structure) -> list[Line]:
    """The lines above the rows that can be told from a row if they come again."""
    shape, header = found.shape, found.header.line if found.header else None
    repeatable = [
        line for line in notes if line is not header and (not shape.is_row(line) or shape.has_odd_label(line))
    ]
    if header is None:
        return repeatable
    # Names such as 0, 1, 2 above small whole numbers: the same line further down is data.
    names = [cell.strip() for cell in header.cells]
    below = (line for line in islice(lines.down_from(found.start), 50) if line.core != header.core)
    cells = [cell.strip(" -") for line in below for cell in line.cells[:50]] if all(map(str.isdigit, names)) else []
    are_whole = bool(cells) and not any("." in cell or "," in cell for cell in cells)
    return repeatable if are_whole and max(map(len, cells)) >= max(map(len, names)) else [*repeatable, header]


def _units(notes: Sequence[Line], found: Structure, names: Sequence[str]) -> dict[str, str]:
    """From the first line below the names, or from one that says `Unit:`."""
    for line in notes if found.header else ():
        is_below = found.header and line.number == found.header.line.number + 1 and are_units(line, found.shape)
        if line.width == found.shape.width and (is_below or re.fullmatch(r"(?i)\W*units?\W*", line.cells[0])):
            return dict(zip(names, map(str.strip, line.cells), strict=False))
    return {}


def _number_notices(style: NumberStyle, numeric: Sequence[ColumnSample], seen: Sequence[str]) -> Iterator[Notice]:
    decorated = [column for column in numeric if column.is_decorated(style)]
    if style.decimal == "," or decorated:
        yield settled(f"decimal mark: {quote(style.decimal or '.')}", Option("decimal"))
    if any(column.is_percent for column in decorated):
        yield Notice(Topic.READING, "percentages: read as fractions, so 12% is 0.12")
    for cell in islice((cell for column in decorated for cell in column.numbers if re.search(NEGATIVE, cell)), 1):
        yield Notice(Topic.READING, f"negative numbers: such as {quote(cell)}")
    if seen:
        spellings = listing(dict.fromkeys(map(str.strip, seen)))
        yield Notice(Topic.READING, f"missing values: {spellings} (", Option("na"), " adds more)")


def settle_layout(
    sample: Sample, sampler: Sampler, options: ReadOptions, label: str, expected: Sequence[str], earlier: Layout | None
) -> Layout:
    """`earlier` is the layout of the first of several files."""
    dialect, text, lines = _cut_sample(sample, sampler.encoding, options, label, expected)
    delimiter = dialect.delimiter
    found = find_structure(lines, options, NumberStyle(na=options.na).missing, expected, b'"' in text)
    if not found.shape.width:
        raise StreamPCAError(f"{label} has no rows")
    check_width(found.shape.width, label)
    if found.header and found.header.line.is_blank:
        raise StreamPCAError(
            f"{label}, line {found.header.line.number} is blank. Give the line with the names as ",
            Option("header_line"),
        )
    check_no_doubt(lines, found, delimiter, options, label)

    notes = [line for line in islice(lines.above(found.start), NEARBY_LINES) if not line.is_blank][::-1]
    repeatable = _repeatable(notes, lines, found)
    skipped = frozenset(line.core for line in repeatable)
    body = list(_first_rows(lines, found, skipped))
    if sample.is_all:  # a footer's cells would be taken for samples too
        rest = sample.raw[sample.length_above(found.start) :]
        length = Footer(sampler.encoding, dialect, found.shape, NumberStyle(), {}).table_length(rest)
        body = [line for line in body if line.number < found.start + len(rest[:length].splitlines())]
    columns = SampledColumns.of(body, found, earlier.schema if earlier else None)
    names, numeric, booleans = columns.names, columns.of_kind(Kind.NUMBER), columns.of_kind(Kind.BOOLEAN)
    earlier_style = earlier.style if earlier and earlier.delimiter == delimiter else None
    style = settle_style(
        {names[index]: each for index, each in numeric.items()}, delimiter, options, label, earlier_style
    )
    style = replace(style, booleans=frozenset(names[index] for index in booleans))

    length, vectors = sample.length_above(found.start), columns.vector_lengths()
    sums = {index: sum(column.values(style)) for index, column in islice(numeric.items(), CHECKED_COLUMNS)}
    starts = [cell[0] for line in body[:20] for cell in line.cells[1:9] if cell]  # a quoted cell has lost its space
    has_padded_quotes = dialect.quotes and f'{delimiter} "'.encode() in text
    seen = sorted({spelling for column in numeric.values() for spelling in column.missing_spellings})
    return Layout(
        schema=columns.schema(style, vectors),
        vectors=vectors,
        encoding=sampler.encoding,
        dialect=dialect,
        shape=found.shape,
        style=style,
        header=found.header,
        units=_units(notes, found, names),
        footer=Footer(sampler.encoding, dialect, found.shape, style, sums, keeps_totals=bool(options.last_line)),
        start=sample.offset + length,
        lines_before=found.start - 1,
        prefix=None if sample.before is None else sample.before + sample.raw[:length],
        skipped=skipped,
        lookalikes=tuple(sample.line(line.number) for line in repeatable[-20:] if _parses_as_row(line, found.shape)),
        has_comments=any(line.is_comment for line in notes),
        padded=2 * starts.count(" ") > len(starts),
        needs_plain=delimiter == WHITESPACE
        or dialect.brackets
        or has_padded_quotes
        or any(BREAK in line.plain for line in body),
        missing_seen=tuple(dict.fromkeys(["", *seen])),
        decorated=frozenset([*booleans, *(index for index, each in numeric.items() if each.is_decorated(style))]),
        percent=frozenset(index for index, column in numeric.items() if column.is_percent),
        large_integers=frozenset(index for index, each in numeric.items() if each.numbers and each.is_large_integer),
        is_all_whole=all(column.is_whole for column in numeric.values()),
        has_marks=any("." in column.text or "," in column.text for column in numeric.values()),
        row_bytes=max(1.0, sum(len(line.plain) + 1 for line in body) / len(body) if body else len(text)),
        n_sampled=len(body),
        notices=(
            *layout_notices(found, notes, delimiter, sampler.stated_encoding, options),
            *_number_notices(style, list(numeric.values()), seen),
        ),
    )


def _parses_as_row(line: Line, shape: Shape) -> bool:
    """If only some of its columns are read."""
    return line.width == shape.width and bool(shape.numbers(line.cells))
