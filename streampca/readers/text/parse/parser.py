"""A chunk of delimited text to a block, in which every guess about the table has been checked."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from ....immutable import immutable
from ....messages.notices import Notice
from ...block import Block
from ...options import ReadOptions
from ...schema import Selection
from ..chunks import Chunk
from ..layout.layout import Layout
from ..layout.notes import footer_notice
from ..sample import to_utf8
from .advice import advise
from .breaks import Breaks
from .cells import CellReader
from .chunk_text import ChunkText
from .guesses import habits, numeric_headers, words_turned_numbers
from .sums import SumSearch, summed_columns


@immutable
class ChunkParser:
    layout: Layout
    positions: Selection[int]
    options: ReadOptions
    is_large: bool = False
    is_alone: bool = True  # the only file, so that line numbers can be advised
    is_live: bool = False
    notices: tuple[Notice, ...] = ()  # for the first block to bring

    def __reduce__(self) -> tuple[Any, ...]:
        return ChunkParser, (
            self.layout,
            self.positions,
            self.options,
            self.is_large,
            self.is_alone,
            self.is_live,
            self.notices,
        )

    @cached_property
    def _wordy(self) -> list[int]:
        return [
            column for column in self.positions.watched if self.layout.schema.names[column] in self.layout.schema.wordy
        ]

    @cached_property
    def _cells(self) -> CellReader:
        return self._reader(self.layout)

    def _reader(self, layout: Layout) -> CellReader:
        watched = [column for column in self.positions.watched if column not in self._wordy]
        return CellReader(layout, replace(self.positions, watched=watched), self.is_large, self.options.quotes is True)

    @property
    def _lines_option(self) -> tuple[str, str] | None:
        return (str(self.options.first_line or ""), str(self.options.last_line or "")) if self.is_alone else None

    def __call__(self, chunk: Chunk) -> Block:
        layout, numbers = self.layout, self.positions.numbers
        chunk = chunk._replace(data=to_utf8(chunk.data, layout.encoding))
        block, tidied = self._cells.read(chunk.data)
        text = ChunkText(chunk.data, block, layout.dialect)
        if tidied and block.bad:
            Breaks(layout, tidied, chunk, self._lines_option).explain(block)
        advise(block, layout, self.options, text, lambda other: self._reader(other).read(chunk.data)[0])
        block.fatal = (
            numeric_headers(layout, numbers, text) | words_turned_numbers(layout, self._wordy, text) | block.fatal
        )
        if chunk.data and numbers and not self.is_live:  # a live row is answered before the next can show what it is
            block = SumSearch(layout, self.options, self._lines_option, chunk, text, *summed_columns(block)).checked(
                block
            )
        if chunk.is_first:
            block.notices += self.notices
            block.habits = habits(layout, numbers) if len(block) and not self.is_alone else {}
        if chunk.footer.strip() and (notes := layout.footer.notes(chunk.footer)):
            block.notices += (footer_notice(notes),)
        return block
