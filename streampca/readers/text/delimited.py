"""CSV and its kin."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ...columns import find_columns
from ...errors import StreamPCAError
from ..base import Request, Split
from ..content import Content
from ..table import Context, Table
from .bulk import MIN_FILE_BYTES
from .chunks import Body, default_chunk_bytes
from .layout import Layout, settle_layout
from .parser import ChunkParser
from .sample import Sample, take_sample


class DelimitedTable(Table):
    def __init__(self, content: Content, context: Context) -> None:
        super().__init__(content, context)
        first = context.template if isinstance(context.template, Layout) else None
        if (
            first
            and first.n_sampled > 20
            and first.schema.named
            and content.head(len(first.prefix)).startswith(first.prefix)
        ):
            layout = first
        else:
            layout = self._settle(first)
        self.layout = self.template = layout
        self.schema, self.notes = layout.schema, layout.notes
        if content.file.size is not None:
            self.estimated_rows = int(content.file.size * (4 if content.compression else 1) / layout.row_bytes)

    def _settle(self, first: Layout | None) -> Layout:
        sample = take_sample(self.content, self.context.options.encoding, self._can_start if self.live else None)
        layout = self._layout(sample)
        if first and not layout.schema.named and len(layout.schema.names) == len(first.schema.names):
            return replace(layout, schema=first.schema)  # a file cut into parts has its header in the first
        return layout

    def _layout(self, sample: Sample) -> Layout:
        self._sample = sample
        return settle_layout(sample, self.context.options, self.label, self.context.expected)

    def _can_start(self, sample: Sample) -> bool:
        """A live stream starts at a header that names the model's columns, or at a row with numbers."""
        try:
            layout = self._layout(sample)
        except StreamPCAError:
            return bool(re.search(rb"[0-9]", sample.raw)) and not self.context.options.skip_rows
        named = layout.schema.named and None not in find_columns(self.context.expected, layout.schema.names)
        return named or (layout.n_sampled > 0 and bool(layout.schema.numeric))

    def splits(self, request: Request) -> Iterator[Split]:
        layout = self.layout
        if self.live and not layout.n_sampled:
            # Only the header had come. The first row shows how numbers are written.
            header_only = len(self._sample.raw)
            sample = take_sample(self.content, self._sample.encoding, lambda more: len(more.raw) > header_only)
            later = self._layout(sample)
            layout = later if later.schema.names == layout.schema.names else layout
        size = self.content.file.size
        is_large = (
            not self.live
            and (size is None or size * (3 if self.content.compression else 1) >= MIN_FILE_BYTES)
            and not self.content.is_short
        )
        parser = ChunkParser(layout, request.positions(layout.schema, self.label), is_large)
        remote = self.content.file.filesystem is not None
        chunk_bytes = self.context.options.chunk_bytes or default_chunk_bytes(layout.row_bytes, layout.width, remote)
        body = Body(
            len(layout.prefix), layout.prefix_lines, layout.delimiter.encode(), chunk_bytes, layout.without_footer
        )
        return body.splits(self.content, parser, self.live)
