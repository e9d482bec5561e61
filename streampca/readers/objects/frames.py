"""pandas frames."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ...immutable import immutable
from ..block import Block
from ..cells.arrays import numbers_block, objects_as_arrow
from ..cells.arrow import ArrowColumns, BatchConverter
from ..cells.digits import EXACT_INTEGERS
from ..cells.style import NumberStyle
from ..cells.typed import Column
from ..names import default_names, unique_names
from ..options import ReadOptions
from ..schema import SAMPLE_ROWS, Kind, Selection
from ..source import Context, Source, Split, split_height


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"


def _to_arrow(column: pd.Series) -> pa.Array:
    return objects_as_arrow(column.sparse.to_dense() if isinstance(column.dtype, pd.SparseDtype) else column)


def _field(frame: pd.DataFrame, field: int) -> pd.Series:
    """The index levels count as fields before the columns."""
    levels = _index_levels(frame)
    return frame.index.get_level_values(field).to_series() if field < levels else frame.iloc[:, field - levels]


def _batch(frame: pd.DataFrame, fields: Sequence[int], names: Sequence[str]) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([_to_arrow(_field(frame, field)) for field in fields], list(names))


def _index_levels(frame: pd.DataFrame) -> int:
    """Row numbers say nothing, but other labels are carried along."""
    index = frame.index
    return 0 if index.name is None and index.nlevels == 1 and index.dtype.kind in "iu" else index.nlevels


@immutable
class FrameSplit:
    frame: pd.DataFrame
    convert: BatchConverter
    plain: list[int] | None  # the features' columns, if NumPy can take them as they are
    first_row: int

    @property
    def size(self) -> int:
        return len(self.frame)

    @property
    def bytes_held(self) -> int:
        return 8 * self.frame.size

    def blocks(self) -> Iterable[Block]:
        frame, convert = self.frame, self.convert
        if self.plain is None:
            block = convert(_batch(frame, convert.needed, [""] * len(convert.needed)))
        else:
            features = frame if self.plain == list(range(frame.shape[1])) else frame.iloc[:, self.plain]
            block = numbers_block(features.to_numpy(), convert.columns.style.codes)
        block.first_row = self.first_row
        return [block]


class FrameSource(Source):
    label = "the frame"
    in_memory = True

    def __init__(self, frame: pd.DataFrame, context: Context) -> None:
        self.frame, self._dtypes = frame, frame.dtypes.tolist()
        self.size = self.estimated_rows = len(frame)
        self.row_labels = None if _index_levels(frame) else frame.index
        labels = frame.columns.tolist()
        named = labels != list(range(len(labels)))
        columns = self._columns(labels if named else default_names(len(labels)), context.options)
        self.schema = replace(columns.schema, named=named, numbered=not named)
        self.columns = replace(columns, schema=self.schema)

    def _columns(self, labels: Sequence[object], options: ReadOptions) -> ArrowColumns:
        frame, levels = self.frame, _index_levels(self.frame)
        index = ["index" if name is None else str(name) for name in frame.index.names][:levels]
        names = unique_names([*labels, *index])
        names, index = names[: len(labels)], list(names[len(labels) :])
        if (
            len(frame)
            and all(map(_is_plain, self._dtypes))
            and not levels
            and not np.isnan(frame[:1].to_numpy(float)).any()
        ):
            return ArrowColumns.build(
                names,
                [Column(Kind.NUMBER, is_float32=dtype == np.float32) for dtype in frame.dtypes],
                NumberStyle.given(options),
                lambda field: frame.iloc[:SAMPLE_ROWS, field].dropna().tolist(),
            )
        sample = _batch(frame.iloc[:SAMPLE_ROWS], range(levels + len(names)), [*index, *names])
        return ArrowColumns.of(
            sample, options, index, lambda at: [_to_arrow(_field(frame, at).dropna().iloc[:SAMPLE_ROWS])]
        )

    def splits(self, wanted: Selection[str]) -> Iterator[Split]:
        convert = self.columns.converter(wanted, self.label)
        levels, positions = _index_levels(self.frame), convert.positions
        plain = [self.columns.origins[column][0] - levels for column in positions.numbers]
        direct = not positions.carried and not positions.watched and self._share_a_type(plain)
        height = split_height(len(plain), len(self.frame))
        for start in range(0, len(self.frame), height):
            part = self.frame if height >= len(self.frame) else self.frame.iloc[start : start + height]
            yield FrameSplit(part, convert, plain if direct else None, start)

    def _share_a_type(self, columns: Sequence[int]) -> bool:
        """Or could be given one, without changing a code or rounding an integer."""
        dtypes = {self._dtypes[column] for column in columns}
        if min(columns) < 0 or not all(map(_is_plain, dtypes)):
            return False
        if len(dtypes) == 1:
            return True
        return (
            not self.columns.style.codes
            and (np.abs(self.frame.iloc[:1, columns].to_numpy(float)) < EXACT_INTEGERS).all()
        )
