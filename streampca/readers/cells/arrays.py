"""NumPy arrays and sparse matrices to blocks."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ...errors import StreamPCAError
from ...messages.message import Option
from ...messages.wording import listing
from ..block import Block
from ..names import default_names
from ..options import ReadOptions
from ..problems import MaskError
from ..schema import ABSENT, Schema, Selection
from .codes import Codes
from .conventions import Packing
from .digits import EXACT_INTEGERS, shift_integers
from .values import is_absent

if TYPE_CHECKING:
    import pyarrow as pa

ArrayConverter = Callable[[Any], Block]


def numbers_block(array: Any, codes: Codes) -> Block:
    """Rows by columns of any real type, which the block keeps if it can."""
    if not isinstance(array, np.ndarray):
        return Block(codes.blank(array))
    cells = np.asarray(array)
    values = codes.blank(cells)
    if type(array) is not np.ndarray and np.ma.is_masked(array):  # numpy.ma is slow to load
        values = np.where(np.ma.getmask(array), np.nan, values)
    is_wide_integer = cells.dtype.kind in "iu" and cells.dtype.itemsize == 8
    # A column of large, close values shows in the first row, unless that has a gap.
    if not is_wide_integer or (np.abs(values[:1].astype(np.float64)) <= EXACT_INTEGERS).all():
        return Block(values)
    values = values.astype(np.float64)
    return Block(values, origin if (origin := shift_integers(cells, values)).any() else None)


def plain_schema(shape: tuple[int, ...], dtype: np.dtype[Any], label: str) -> Schema:
    if len(shape) != 2:
        raise StreamPCAError(
            f"{label} has shape {shape}, and PCA needs two dimensions: rows by columns. Reshape it, "
            "for instance with X.reshape(1, -1) for one row."
        )
    check_numbers(dtype, label)
    return Schema(default_names(shape[1]), named=False, n_cells=shape[1])


def check_numbers(dtype: np.dtype[Any], label: str) -> None:
    if dtype.kind not in "biuf":
        raise StreamPCAError(f"{label} holds {dtype}, not real numbers")


class ArrayColumns:
    """The columns of an array of rows by columns, or the fields of a structured one."""

    def __init__(self, shape: tuple[int, ...], sample: Any, options: ReadOptions, label: str) -> None:
        """`sample` holds some first rows, or none but the type if the array is not structured."""
        self._codes, self._fields = Codes.of(options.na), None
        self.every_cell: ArrayConverter = partial(numbers_block, codes=self._codes)
        if sample.dtype.names and len(shape) == 1:
            from .arrow import ArrowColumns

            self._fields = ArrowColumns.of(_as_batch(sample, range(len(sample.dtype.names))), options)
        self.schema = self._fields.schema if self._fields else plain_schema(shape, sample.dtype, label)

    def converter(self, wanted: Selection[str], place: str) -> ArrayConverter:
        if self._fields:
            return partial(_structured_block, self._fields.converter(wanted, place))
        if self.schema.is_just(wanted):
            return self.every_cell
        return CellConverter(self.schema.locate(wanted, place), self.schema, self._codes)


class CellConverter:
    """Rows by columns of cells, as they are stored, to a block of the wanted ones."""

    def __init__(self, positions: Selection[int], schema: Schema, codes: Codes, packing: Packing | None = None) -> None:
        self.width = width = schema.n_cells or len(schema.names)
        self._carried = positions.carried
        self._masked_names = [schema.names[at] for at in positions.watched]
        numbers = positions.numbers
        is_whole = len(numbers) == width and (isinstance(numbers, range) or numbers == list(range(width)))
        self._numbers = None if is_whole else np.array(numbers, np.intp)
        self._masked = np.array(positions.watched, np.intp)
        self._packing = packing if packing and packing.changes_values else None
        self._codes = Codes(codes.numbers + packing.fills.numbers) if packing and not self._packing else codes

    def __call__(self, array: Any) -> Block:
        if self._masked_names:
            self._check_mask(array)
        block = numbers_block(self._columns(array, self._numbers), self._codes)
        block.carried = [self._carry(array, column) for column in self._carried]
        return block

    def _columns(self, array: Any, columns: Any) -> Any:
        if columns is not None:
            is_by_row = isinstance(array, np.ndarray) and array.flags.c_contiguous
            array = array.take(columns, axis=1) if is_by_row else array[:, columns]
        return self._packing.unpack(array) if self._packing else array

    def _check_mask(self, array: Any) -> None:
        values = numbers_block(self._columns(array, self._masked), self._codes).values
        absent = np.isnan(values if isinstance(values, np.ndarray) else values.toarray())
        if not absent.all():
            found = [self._masked_names[at] for at in np.flatnonzero(~absent.all(axis=0))]
            raise MaskError(
                f"there are values in {listing(found, 3)}, which the earlier rows all lacked and which was masked. "
                "Fit all the rows at once, from one array or from files, and choose a rule for the gaps with ",
                Option("missing"),
            )

    def _carry(self, array: Any, column: int) -> "pa.Array":
        import pyarrow as pa

        if column == ABSENT:
            return pa.nulls(array.shape[0])
        cells = self._columns(array, [column])
        return pa.array(_native((cells if isinstance(cells, np.ndarray) else cells.toarray()).ravel()))


def _structured_block(convert: Any, array: Any) -> Block:
    return convert(_as_batch(array, convert.needed))


def _native(cells: Any) -> Any:
    """Arrow takes only the machine's own byte order."""
    return cells.astype(cells.dtype.newbyteorder("="), copy=False)


def _as_batch(array: Any, fields: Iterable[int]) -> "pa.RecordBatch":
    import pyarrow as pa

    names, columns = [array.dtype.names[field] for field in fields], []
    for name in names:
        cells = _native(array[name])
        if cells.ndim > 1:
            columns.append(pa.FixedSizeListArray.from_arrays(pa.array(cells.ravel()), math.prod(cells.shape[1:])))
        else:
            columns.append(objects_as_arrow(cells) if cells.dtype.kind in "OcV" else pa.array(cells))
    return pa.RecordBatch.from_arrays(
        [c.combine_chunks() if isinstance(c, pa.ChunkedArray) else c for c in columns], names
    )


def objects_as_arrow(cells: Any) -> "pa.Array":
    """Python objects of one type keep it. A mixture becomes text, which is then read by the rules for text."""
    import pyarrow as pa

    try:
        array = pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        array = pa.array([None if is_absent(cell) else str(cell) for cell in cells], pa.string())
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def column_as_arrow(cells: Any) -> "pa.Array":
    """Labels from NumPy, pandas, xarray or Arrow. Categories become plain values, which any two files share."""
    import pyarrow as pa

    if not isinstance(cells, pa.Array):
        cells = cells if hasattr(cells, "isna") else _native(np.asarray(cells))
        cells = objects_as_arrow(cells)
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
