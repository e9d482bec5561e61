"""The one door for data: a table of the kinds of source, and the reader of each."""

import os
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from functools import cache, lru_cache, partial
from importlib import import_module
from typing import Any, TypeGuard

import numpy as np

from ..errors import UsageError
from ..immutable import immutable
from ..messages.message import Option
from ..process.lazy_polars import check_polars
from .source import Context, Source

Opener = Callable[[Any, Context], Source]


class Access(Enum):
    """How a source may be read."""

    ONCE = "one pass, by one thread"
    SERIAL = "any number of passes, by one thread"
    SHARED = "any number of passes, by several threads at once"


@immutable
class Adapter:
    name: str
    accepts: Callable[[Any], bool]
    open: Opener
    access: Access


@lru_cache(maxsize=256)
def _class_names(kind: type) -> frozenset[str]:
    return frozenset(f"{base.__module__.partition('.')[0].lstrip('_')}.{base.__name__}" for base in kind.__mro__)


def is_a(data: object, *classes: str) -> bool:
    """Like isinstance, for classes named as "library.Class", so that no library is imported to find out."""
    return not _class_names(type(data)).isdisjoint(classes)  # type: ignore[arg-type]


def _one_of(*classes: str) -> Callable[[object], bool]:
    return lambda data: is_a(data, *classes)


def _has(*members: str) -> Callable[[object], bool]:
    return lambda data: all(hasattr(data, member) for member in members)


@cache
def _imported(module: str, name: str) -> Opener:
    return getattr(import_module(f".{module}", __package__), name)


def _reader(module: str, name: str) -> Opener:
    """Imported only when such a source comes."""
    return lambda data, context: _imported(module, name)(data, context)


_object, _arrow = partial(_reader, "objects.opening"), partial(_reader, "objects.tables")


def is_path(data: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(data, str | os.PathLike)


def are_paths(data: object) -> bool:
    """One path, or a list or tuple of them."""
    return is_path(data) or (isinstance(data, list | tuple) and bool(data) and all(map(is_path, data)))


def _is_array(data: object, kinds: str, n_dimensions: int | None = None) -> bool:
    return isinstance(data, np.ndarray) and data.dtype.kind in kinds and n_dimensions in (None, data.ndim)


# The first adapter that accepts an object reads it, so named classes come before anything that goes by its members.
ADAPTERS = (
    Adapter("array", lambda data: _is_array(data, "biufcmMSV"), _object("open_array"), Access.SHARED),
    Adapter("path", are_paths, _reader("files.source", "open_files"), Access.SHARED),
    Adapter("array of cells", lambda data: _is_array(data, "OUT", 2), _object("open_cells"), Access.SERIAL),
    Adapter("list", _one_of("builtins.list", "builtins.tuple", "numpy.ndarray"), _object("open_items"), Access.SERIAL),
    Adapter("pandas", _one_of("pandas.DataFrame", "pandas.Series"), _object("open_frame"), Access.SHARED),
    Adapter("Dask", _one_of("dask.Array", "dask.DataFrame", "dask.Series"), _object("open_dask"), Access.SHARED),
    Adapter("xarray", _one_of("xarray.DataArray"), _object("open_data_array"), Access.SERIAL),
    Adapter("xarray Dataset", _one_of("xarray.Dataset"), _object("open_dataset"), Access.SERIAL),
    Adapter("NetCDF", _one_of("netCDF4.Variable"), _object("open_netcdf_variable"), Access.SERIAL),
    Adapter("AnnData", _one_of("anndata.AnnData"), _object("open_anndata"), Access.SERIAL),
    Adapter("Arrow table", _one_of("pyarrow.Table", "pyarrow.RecordBatch"), _arrow("open_in_memory"), Access.SERIAL),
    Adapter("Arrow array", _one_of("pyarrow.Array", "pyarrow.ChunkedArray"), _arrow("open_column"), Access.SERIAL),
    Adapter("Arrow dataset", _one_of("pyarrow.Dataset"), _arrow("open_dataset"), Access.SERIAL),
    Adapter("Arrow scanner", _one_of("pyarrow.Scanner"), _arrow("open_scanner"), Access.ONCE),
    Adapter("Polars frame", _one_of("polars.DataFrame"), _arrow("open_in_memory"), Access.SERIAL),
    Adapter("Polars series", _one_of("polars.Series"), _arrow("open_column"), Access.SERIAL),
    Adapter("Polars query", _one_of("polars.LazyFrame"), _arrow("open_lazy_frame"), Access.SERIAL),
    Adapter("DuckDB", _one_of("duckdb.DuckDBPyRelation"), _arrow("open_stream"), Access.SERIAL),
    Adapter("HDF5 or Zarr", _one_of("h5py.Dataset", "zarr.Array"), _object("open_stored"), Access.SHARED),
    Adapter("sparse", _has("tocsr"), _object("open_sparse"), Access.SHARED),
    Adapter("Arrow stream", _has("__arrow_c_stream__"), _arrow("open_stream"), Access.ONCE),
    Adapter("cursor", _has("description", "fetchmany"), _reader("objects.records", "open_cursor"), Access.ONCE),
    Adapter("mapping", lambda data: isinstance(data, Mapping), _object("open_mapping"), Access.SERIAL),
    Adapter("sliceable", _has("shape", "dtype", "__getitem__"), _object("open_sliceable"), Access.SERIAL),
    Adapter("array-like", _has("__array__"), _object("open_array_like"), Access.SHARED),
    Adapter("iterable", lambda data: isinstance(data, Iterable), _object("open_items"), Access.ONCE),
)


def adapter_for(data: object) -> Adapter:
    if is_a(data, "io._IOBase", "builtins.bytes"):
        raise UsageError("an open file cannot be read in parallel. Pass its path, or '-' for standard input.")
    if is_a(data, "anndata.Raw"):
        raise UsageError("to read an AnnData's raw matrix, pass the AnnData itself with ", Option("dataset", "raw"))
    for adapter in ADAPTERS:
        if adapter.accepts(data):
            return adapter
    raise UsageError(f"cannot read a {type(data).__name__}. Pass paths, an array, a frame, or an iterable of them.")


def open_source(data: object, context: Context) -> Source:
    if isinstance(data, Source):
        return data
    adapter = adapter_for(data)
    if is_a(data, "polars.DataFrame", "polars.Series"):
        check_polars()
    source = adapter.open(data, context)
    if context.options.sample_dims is not None and not source.schema.n_cells:
        raise UsageError(Option("sample_dims"), f" names the axes of an array, and {source.label} is a table")
    if not source.is_files:  # files answer for themselves, whatever held their paths
        context.options.refuse_text_layout("the input is not a file")
        source.repeatable &= adapter.access is not Access.ONCE
        source.thread_safe &= adapter.access is Access.SHARED
    return source


def is_dask(data: object) -> bool:
    return is_a(data, "dask.Array", "dask.DataFrame", "dask.Series")
