"""CSV and its kin."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...errors import StreamPCAError
from ...immutable import immutable
from ...messages.notices import Notice, Topic
from ..block import Block
from ..files.content import Content
from ..files.file import DataFile
from ..files.table import Table, Template
from ..names import find_columns
from ..options import ReadOptions
from ..schema import Selection
from ..source import Context, Split
from .chunks import MAX_JOINED_BYTES, Body, Chunk, Parse, count_lines, default_chunk_bytes
from .foreign import check_is_text_table
from .layout.delimiter import has_rows
from .layout.layout import Layout, settle_layout
from .parse.bulk import MIN_FILE_BYTES
from .parse.parser import ChunkParser
from .parse.sums import may_end_in_sums
from .parse.vectors import VectorColumns, VectorParser
from .sample import SAMPLE_BYTES, Sample, Sampler, to_utf8

NARROW = 200
MIN_TEMPLATE_ROWS = 5
MAX_NOTE_BYTES = 32 << 20  # above a table whose first line the user has not given


@immutable
class DelimitedTemplate(Template):
    layout: Layout
    options: ReadOptions

    def starts_alike(self, head: bytes) -> bool:
        layout = self.layout
        return layout.header is not None and layout.prefix is not None and head.startswith(layout.prefix)

    def read_joined(self, files: Sequence[DataFile], wanted: Selection[str]) -> Block | None:
        """Only if they are all clean. Whatever is odd about one is found when it is read by itself."""
        layout, bodies, joined, n_lines = self.layout, [], [], 0
        if layout.vectors or self.options.last_line:
            return None
        for file in files:
            if (file.size or 0) > MAX_JOINED_BYTES or not self.starts_alike(data := file.read(0, file.size or 0)):
                return None
            body = data[layout.start :]
            if body[(length := layout.footer.table_length(body)) :].strip():
                return None
            if body := body[:length]:
                bodies.append(body if body.endswith(b"\n") else body + b"\n")
                joined.append((n_lines, file.label))
                n_lines += count_lines(bodies[-1])
        positions = layout.schema.locate(wanted, files[0].label)
        block = ChunkParser(layout, positions, self.options, is_alone=False)(Chunk(b"".join(bodies), "", is_first=True))
        block.unit, block.lead, block.joined, block.ledger = "line", layout.lines_before, joined, None
        # A quote left open in one file must not be closed by the next.
        is_clean = len(block) == n_lines and not block.fatal and not block.bad
        starts = np.array([start for start, _ in joined], np.intp)
        return block if is_clean and not may_end_in_sums(block, starts) else None


class DelimitedTable(Table):
    def __init__(self, content: Content, context: Context) -> None:
        super().__init__(content, context)
        options = context.options
        if options.format is None and options.encoding is None:
            check_is_text_table(content)
        first = context.template if isinstance(context.template, DelimitedTemplate) else None
        self._earlier = first.layout if first else None
        self._end = content.file.size
        # The same header is taken for the same layout, if the first file had rows enough to show one.
        is_typical = first and first.layout.n_sampled >= MIN_TEMPLATE_ROWS and not options.last_line
        if first and is_typical and first.starts_alike(content.head(len(first.layout.prefix or b""))):
            layout = first.layout
        else:
            self._sampler = Sampler(content, options, self.live)
            self._end = self._sampler.end
            layout = self._layout(self._sampler.take(self._can_start) if self.live else self._sample_with_rows())
        self.layout, self.template, self.notices = layout, DelimitedTemplate(layout, options), layout.notices
        self.schema = VectorColumns(layout.schema, layout.vectors).schema if layout.vectors else layout.schema
        if content.file.size is not None:
            size = (self._end or content.file.size) * (4 if content.compression else 1)
            self.estimated_rows = int(size / layout.row_bytes)
        # With a stream or with wide rows, our own threads have enough to do.
        self.waits_for_parser = self._is_large_file and layout.width <= NARROW

    @property
    def _is_large(self) -> bool:
        size = self.content.file.size
        return (
            not self.live
            and (size is None or size * (3 if self.content.compression else 1) >= MIN_FILE_BYTES)
            and not self.content.is_short
        )

    @property
    def _is_large_file(self) -> bool:
        """Read by byte ranges, and not as a stream."""
        return self.content.stream is None and self._is_large

    def _sample_with_rows(self) -> Sample:
        """Longer than usual, if that is what it takes to get past the notes above the table."""
        size = SAMPLE_BYTES
        first = sample = self._sampler.take()
        while not self.context.options.first_line and size <= 2 * MAX_NOTE_BYTES:
            if (sample is first and sample.is_all) or self._has_rows_at(sample, len(sample.raw) // 2):
                return sample
            if sample.is_all:
                return sample if self._has_rows_at(sample, len(sample.raw)) else first
            size = 2 * max(size, len(sample.raw))
            sample = self._sampler.take(size=size)
        return first

    def _has_rows_at(self, sample: Sample, offset: int) -> bool:
        lines = sample.raw[max(0, offset - (1 << 14)) : offset + (1 << 14)].splitlines()[1:-1]
        lines = lines[-30:] if len(lines) > 3 else sample.raw.splitlines()[-3:]
        return has_rows([to_utf8(line, self._sampler.encoding) for line in lines])

    def _layout(self, sample: Sample) -> Layout:
        self._sample, context = sample, self.context
        return settle_layout(sample, self._sampler, context.options, self.label, context.expected, self._earlier)

    def _can_start(self, sample: Sample) -> bool:
        """A live stream starts at a header that names the model's columns, or at a row with numbers."""
        try:
            layout = self._layout(sample)
        except StreamPCAError:
            return has_rows(sample.raw.splitlines()[-3:])
        named = layout.schema.named and None not in find_columns(self.context.expected, layout.schema.names)
        return named or (layout.n_sampled > 0 and bool(layout.schema.numeric or layout.vectors))

    def _parser(self, layout: Layout, wanted: Selection[str]) -> Parse:
        notices = []
        if self._earlier and self._earlier.prefix != layout.prefix:
            notices = [
                Notice(n.topic, f"{self.label}: ", n.message) for n in layout.notices if n.topic is Topic.SKIPPED
            ]
        vectors = VectorColumns(layout.schema, layout.vectors)
        positions = (vectors.schema if layout.vectors else layout.schema).locate(wanted, self.label)
        fields = vectors.in_fields(positions) if layout.vectors else positions
        is_alone = not self.context.several and not self.content.file.first_new_byte
        parser = ChunkParser(layout, fields, self.context.options, self._is_large, is_alone, self.live, tuple(notices))
        return VectorParser(vectors, positions, layout.style, parser) if layout.vectors else parser

    def splits(self, wanted: Selection[str]) -> Iterator[Split]:
        layout, options = self.layout, self.context.options
        if self.live and not layout.n_sampled:
            # Only the header had come. The first row shows how numbers are written.
            header_only = len(self._sample.raw)
            later = self._layout(self._sampler.take(lambda more: len(more.raw) > header_only))
            layout = later if later.schema.names == layout.schema.names else layout
        remote, width = self.content.file.filesystem is not None, max(layout.width, len(self.schema.names))
        chunk_bytes = options.chunk_bytes or default_chunk_bytes(
            layout.row_bytes, width, remote, wanted.n_scores, roomy=self._is_large_file and not layout.vectors
        )
        # Where every line is to be answered, none may wait to see whether it is a footer.
        answers_all = self.live and options.on_bad_rows == "skip"
        without_footer = len if answers_all else layout.footer.table_length
        body = Body(layout.start, self._end, layout.lines_before, layout.dialect, chunk_bytes, without_footer)
        return body.splits(self.content, self._parser(layout, wanted), self.live)
