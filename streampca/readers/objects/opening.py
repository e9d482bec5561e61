"""Which reader takes each kind of object that the table of adapters names."""

from collections.abc import Iterable, Mapping, Sequence, Set
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from ...errors import StreamPCAError, UsageError
from ...messages.wording import printable
from ..adapters import Access, adapter_for, is_a, is_path, open_source
from ..cells.values import as_record, is_container
from ..source import Context, Source
from .arrays import ArraySource
from .blocks import BlockSource, OpenBlock
from .cube import Cube, is_matrix
from .labelled import anndata_cube, chosen_variable, data_array_cube, netcdf_variable_cube
from .partitions import DaskCubeSource, DaskSource
from .records import RecordSource
from .slabs import CubeSource
from .stored import Typed, chunks_of, stored_cube


def open_cells(array: Any, context: Context) -> Source:
    return RecordSource(array.tolist(), context)


def _open_cube(cube: Cube, context: Context, label: str = "the array") -> Source:
    return (DaskCubeSource if is_a(cube.cells, "dask.Array") else CubeSource)(cube, context, label)


def open_array(array: Any, context: Context) -> Source:
    return ArraySource(array, context) if is_matrix(array.shape, context) else CubeSource(Cube(array), context)


def open_sliceable(array: Any, context: Context) -> Source:
    chunks = chunks_of(array)
    if is_matrix(array.shape, context) and (chunks is None or len(array.shape) < 2):
        return ArraySource(array, context)
    return CubeSource(Cube(array if isinstance(array.dtype, np.dtype) else Typed(array), chunks=chunks), context)


def open_data_array(array: Any, context: Context) -> Source:
    return _open_cube(data_array_cube(array), context)


def open_netcdf_variable(variable: Any, context: Context) -> Source:
    return CubeSource(netcdf_variable_cube(variable), context) if variable.ndim > 1 else ArraySource(variable, context)


def open_anndata(data: Any, context: Context) -> Source:
    return _open_cube(anndata_cube(data, context, "the AnnData"), context, "the AnnData")


def open_dataset(dataset: Any, context: Context) -> Source:
    if (array := chosen_variable(dataset, context)) is not None:
        return open_data_array(array, context)
    return open_frame(dataset.reset_coords(drop=True).to_dataframe(), context)


def open_frame(frame: Any, context: Context) -> Source:
    from .frames import FrameSource

    return FrameSource(frame.to_frame() if frame.ndim == 1 else frame, context)


def open_dask(collection: Any, context: Context) -> Source:
    if is_a(collection, "dask.Array") and not is_matrix(collection.shape, context):
        return _open_cube(Cube(collection), context)
    return DaskSource(collection.to_frame() if is_a(collection, "dask.Series") else collection, _block_opener(context))


def open_mapping(mapping: Mapping[Any, Any], context: Context) -> Source:
    if not mapping or not all(map(is_container, mapping.values())):
        return RecordSource([mapping], context)
    import pandas as pd

    try:
        frame = pd.DataFrame({key: list(v) if getattr(v, "ndim", 1) > 1 else v for key, v in mapping.items()})
    except ValueError as error:
        raise StreamPCAError(f"the mapping is no table of columns ({printable(str(error))})") from None
    return open_frame(frame, context)


def open_items(items: Iterable[Any], context: Context) -> Source:
    """Paths, records or blocks, as the first item shows."""
    rest = iter(items)
    if not (head := list(islice(rest, 1))):
        raise StreamPCAError("too few rows: the input is empty")
    whole = items if isinstance(items, Sequence) else chain(head, rest)
    if is_path(head[0]):
        paths = sorted(whole, key=str) if isinstance(items, Set) else list(whole)
        if strays := [path for path in paths if not is_path(path)]:
            raise UsageError(f"a {type(strays[0]).__name__} came among the paths. Give either paths or data.")
        return open_source(paths, context)
    if head[0] is None or np.isscalar(head[0]):
        raise UsageError("the input is one row of numbers, and PCA needs rows by columns. Wrap it in a list.")
    source = BlockSource(whole, _block_opener(context)) if as_record(head[0]) is None else RecordSource(whole, context)
    # A list of generators, say, cannot be read again, although the list can.
    source.repeatable = whole is items and (
        isinstance(source, RecordSource) or adapter_for(head[0]).access is not Access.ONCE
    )
    return source


def _block_opener(context: Context) -> OpenBlock:
    return partial(
        open_source,
        context=Context(
            context.options, several=True, grid=context.grid, quantity=context.quantity, dataset=context.dataset
        ),
    )


def open_stored(array: Any, context: Context) -> Source:
    return CubeSource(stored_cube(array), context) if array.ndim > 1 else ArraySource(array, context)


def open_sparse(matrix: Any, context: Context) -> Source:
    if context.options.sample_dims is None:
        return ArraySource(matrix.tocsr(), context)
    is_turned = context.options.sample_dims in ((1,), (-1,))
    cells = matrix.tocsc() if is_turned else matrix.tocsr()
    return CubeSource(Cube(cells, filled=cells.nnz / max(cells.shape[is_turned], 1)), context)


def open_array_like(data: Any, context: Context) -> Source:
    return open_source(np.asarray(data), context)
