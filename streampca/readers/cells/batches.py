"""Arrow record batches as splits."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from ...immutable import immutable
from ..block import Block
from ..source import CARRIED_BYTES, split_height
from .arrow import BatchConverter
from .arrow_arrays import bytes_of


@immutable
class BatchSplit:
    batches: Sequence[pa.RecordBatch]
    convert: BatchConverter
    size: int
    first_row: int | None = None
    file: str = ""

    @property
    def bytes_held(self) -> int:
        return sum(bytes_of(batch) for batch in self.batches)

    def blocks(self) -> Iterable[Block]:
        block = self.convert(self.batches[0] if len(self.batches) == 1 else pa.concat_batches(self.batches))
        block.first_row, block.file = self.first_row, self.file
        return [block]


def regroup(batches: Iterable[pa.RecordBatch], width: int) -> Iterator[list[pa.RecordBatch]]:
    """Batches of any sizes, as groups of one split's height, or fewer rows if they carry much beside the numbers."""
    height = split_height(width)
    group: list[pa.RecordBatch] = []
    rows_left, bytes_left = height, float(CARRIED_BYTES)
    for batch in batches:
        carried = max(bytes_of(batch) / max(len(batch), 1) - 8 * width, 0)
        while len(batch):
            count = min(len(batch), rows_left, int(bytes_left / carried) + 1 if carried else height)
            group.append(batch[:count])
            batch, rows_left, bytes_left = batch[count:], rows_left - count, bytes_left - count * carried
            if not rows_left or bytes_left <= 0:
                yield group
                group, rows_left, bytes_left = [], height, CARRIED_BYTES
    if group:
        yield group
