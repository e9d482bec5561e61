"""What the first rows show of each column."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Self

from ....immutable import immutable
from ...cells.ids import find_ids
from ...cells.samples import ColumnSample, usual_length
from ...cells.style import VECTOR, NumberStyle
from ...names import default_names, unique_names
from ...schema import Kind, Schema
from .footer import is_total
from .lines import Line
from .structure import Structure

SAMPLE_CELLS = 60_000
HINTED_COLUMNS = 2000
_ITEM = re.compile(r"[^\[\],\s]+")


@immutable
class SampledColumns:
    names: tuple[str, ...]
    samples: Sequence[ColumnSample]
    kinds: Sequence[Kind]
    named: bool

    @classmethod
    def of(cls, body: Sequence[Line], found: Structure, earlier: Schema | None) -> Self:
        """A file that was cut into parts has its header in the first, which is `earlier`."""
        width, missing = found.shape.width, found.shape.missing
        rows = [*body[: max(SAMPLE_CELLS // width, 8)]]
        if len(rows) > 2 and is_total(rows[-1]):  # it would spoil the hints
            rows.pop()
        by_column = zip(*(line.cells for line in rows), strict=True) if rows else [()] * width
        samples = [ColumnSample(cells, missing) for cells in by_column]
        for index, sample in enumerate(samples):
            if sample.kind is Kind.EMPTY and len(rows) < len(body):
                samples[index] = ColumnSample([line.cells[index] for line in body], missing)
        header = [cell.strip() for cell in (found.header.names if found.header else [""] * width)]
        while len(samples) > 1 and not header[len(samples) - 1] and samples[-1].is_blank and (rows or found.header):
            samples.pop()  # left by trailing separators
        kinds = [sample.kind for sample in samples]
        if found.header:
            kinds[0] = Kind.INDEX if len(kinds) > 1 and header[0] in ("", "Unnamed: 0") else kinds[0]
            return cls(unique_names(header[: len(samples)]), samples, kinds, True)
        if earlier and len(earlier.names) == len(samples):
            kinds = [earlier.others.get(name, Kind.NUMBER) for name in earlier.names]
            return cls(earlier.names, samples, kinds, earlier.named)
        return cls(default_names(len(samples)), samples, kinds, False)

    def of_kind(self, kind: Kind) -> dict[int, ColumnSample]:
        return {index: self.samples[index] for index, own in enumerate(self.kinds) if own is kind}

    def vector_lengths(self) -> dict[int, int]:
        """Of the columns whose cells are such as [0.1, 0.2]."""
        lengths = {}
        for index, sample in self.of_kind(Kind.TEXT).items():
            vectors = [cell for cell in sample.words[:50] if VECTOR.fullmatch(cell)]
            if vectors and 2 * len(vectors) >= len(sample.words[:50]):
                lengths[index] = usual_length(len(_ITEM.findall(vector)) for vector in vectors)
        return {index: length for index, length in lengths.items() if length}

    def schema(self, style: NumberStyle, vectors: Mapping[int, int]) -> Schema:
        """With one column for each field."""
        names, numeric = self.names, self.of_kind(Kind.NUMBER)
        texts = {index: sample for index, sample in self.of_kind(Kind.TEXT).items() if index not in vectors}
        hinted = islice((numeric | texts).items(), HINTED_COLUMNS)
        schema = Schema(
            names, {n: k for n, k in zip(names, self.kinds, strict=True) if k is not Kind.NUMBER}, self.named
        )
        return replace(
            schema,
            hints={names[at]: hint for at, sample in hinted if (hint := sample.hint(at == 0 and not self.named))},
            aside=find_ids(names, lambda index: numeric[index].values(style) if index in numeric else ()),
            wordy=frozenset(names[index] for index, sample in texts.items() if sample.words and sample.ends_in_numbers),
        )
