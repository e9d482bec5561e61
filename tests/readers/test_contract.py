"""One answer from every adapter. A new adapter fails here until `TABLES` or `MATRICES` can make its kind of object."""

import io
import itertools
import sqlite3
import threading
from dataclasses import fields

import anndata
import dask.array as da
import dask.dataframe as dd
import duckdb
import h5py
import netCDF4
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
import scipy.sparse
import xarray as xr
import zarr

import streampca
from streampca import StreamPCAError
from streampca.readers import source as sources
from streampca.readers.adapters import ADAPTERS, Access, adapter_for
from streampca.readers.options import ReadOptions

from ..support import assert_close, table

ROWS = table(60, 3, offset=20).round(2)
FILE_NUMBERS = itertools.count()


class Sliceable:
    """Like a netCDF4 variable, it must not be sliced by two threads."""

    def __init__(self, cells):
        self.cells, self.shape, self.dtype, self.owner = cells, cells.shape, cells.dtype, threading.get_ident()

    def __getitem__(self, rows):
        assert threading.get_ident() == self.owner
        return self.cells[rows]


class ArrayLike:
    def __init__(self, cells):
        self.__array__ = lambda *_, **__: cells


def saved(extension, save):
    def make(data):
        save(data, path := f"{next(FILE_NUMBERS)}.{extension}")
        return path

    return make


def cursor(data):
    database = sqlite3.connect(":memory:")
    data.to_pandas().to_sql("t", database, index=False)
    return database.execute("select * from t")


def netcdf_variable(cells):
    file = netCDF4.Dataset(f"{next(FILE_NUMBERS)}.nc", "w")
    dims = [file.createDimension(name, size) for name, size in zip(("row", "column"), cells.shape, strict=True)]
    file.createVariable("x", cells.dtype, dims)[:] = cells
    return file["x"]


def columns_as_dataset(data):
    return xr.Dataset({name: ("row", np.array(data[name])) for name in data.column_names})


# By adapter, the ways to hold an Arrow table with names and types, and those to hold only a matrix.
TABLES = {
    "path": [
        saved("parquet", pq.write_table),
        saved("arrow", lambda data, path: pl.from_arrow(data).write_ipc(path)),
        saved("jsonl", lambda data, path: pl.from_arrow(data).write_ndjson(path)),
        saved("csv", lambda data, path: data.to_pandas().to_csv(path, index=False, sep=";")),
        lambda data: [saved("pq", pq.write_table)(data)],
    ],
    "list": [pa.Table.to_pylist, lambda data: data.to_batches(25)],
    "pandas": [pa.Table.to_pandas],
    "Dask": [lambda data: dd.from_pandas(data.to_pandas(types_mapper=pd.ArrowDtype), 3)],
    "xarray Dataset": [columns_as_dataset],
    "Arrow table": [lambda data: data],
    "Arrow array": [pa.Table.to_struct_array],
    "Arrow dataset": [lambda data: ds.dataset(saved("parquet", pq.write_table)(data))],
    "Arrow scanner": [lambda data: ds.dataset(data).scanner(batch_size=25)],
    "Polars frame": [pl.from_arrow],
    "Polars series": [lambda data: pl.from_arrow(data).to_struct()],
    "Polars query": [lambda data: pl.from_arrow(data).lazy()],
    "DuckDB": [duckdb.from_arrow],
    "Arrow stream": [lambda data: data.to_reader(25)],
    "cursor": [cursor],
    "mapping": [pa.Table.to_pydict],
    "iterable": [lambda data: iter(data.to_pylist()), lambda data: iter([saved("pq", pq.write_table)(data)])],
}
MATRICES = {
    "array": [np.array, np.asfortranarray],
    "path": [saved("npy", lambda cells, path: np.save(path, cells))],
    "array of cells": [lambda cells: np.array([[*row] for row in cells], object)],
    "list": [list],
    "Dask": [lambda cells: da.from_array(cells, (25, 2))],
    "xarray": [xr.DataArray, lambda cells: xr.DataArray(cells).chunk(25)],
    "HDF5 or Zarr": [
        lambda cells: h5py.File(io.BytesIO(), "w").create_dataset("x", data=cells),
        lambda cells: zarr.array(cells, chunks=(25, 2)),
    ],
    "NetCDF": [netcdf_variable],
    "AnnData": [lambda cells: anndata.AnnData(cells, var=pd.DataFrame(index=["x0", "x1", "x2"]))],
    "sparse": [scipy.sparse.csr_array, scipy.sparse.coo_matrix],
    "sliceable": [Sliceable],
    "array-like": [ArrayLike],
    "iterable": [lambda cells: iter(np.array_split(cells, 3))],
}


def as_table(cells):
    return pa.table({f"x{column}": cells[:, column] for column in range(cells.shape[1])})


def ways(makers, convert=lambda data: data):
    return [
        pytest.param(lambda data, make=make: make(convert(data)), id=f"{name} {number}")
        for name, some in makers.items()
        for number, make in enumerate(some)
    ]


every_way = pytest.mark.parametrize("hold", [*ways(MATRICES), *ways(TABLES, as_table)])
every_table = pytest.mark.parametrize("hold", ways(TABLES))


@pytest.fixture(autouse=True)
def small_splits_in_a_new_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sources, "SPLIT_CELLS", 64)
    monkeypatch.setattr(sources, "MIN_SPLIT_ROWS", 1)


def assert_holds(source, rows, tolerance=1e-12, **options):
    """The fit is that of the complete rows, and each row gets its scores or none."""
    model, complete = streampca.fit(source(), 2, **options), rows[~np.isnan(rows).any(axis=1)].astype(float)
    assert (model.n_rows, model.n_rows_dropped) == (len(complete), len(rows) - len(complete))
    assert_close(model.moments.covariance(), np.cov(complete.T), tolerance)
    reading = {name: value for name, value in options.items() if name != "columns"}
    scores = pd.concat(streampca.project(model, source(), **reading))[["PC1", "PC2"]]
    assert_close(scores.to_numpy(), (rows - complete.mean(axis=0)) @ model.W, 10 * tolerance)


def with_gaps(rows, *at):
    rows = rows.astype(float)
    rows[list(at)] = np.nan
    return rows


@pytest.mark.parametrize("adapter", ADAPTERS, ids=lambda adapter: adapter.name)
def test_every_adapter_is_held_to_the_contract_and_reads_twice_if_it_says_so(adapter):
    makers = [(make, ROWS) for make in MATRICES.get(adapter.name, ())]
    makers += [(make, as_table(ROWS)) for make in TABLES.get(adapter.name, ())]
    assert makers
    for make, data in makers:
        assert adapter_for(source := make(data)) is adapter
        for _ in range(1 if adapter.access is Access.ONCE else 2):
            assert streampca.fit(source, workers=3).n_rows == len(ROWS)


@every_way
@pytest.mark.parametrize(("kind", "code"), [("f8", -999.9), ("f4", -999.9), ("f4", 1e20), ("i2", -127), ("i8", -9999)])
def test_types_and_missing_codes(hold, kind, code):
    cells = (4 * ROWS).round().astype(kind)  # whole, so that float32 and its text agree
    cells[[7, 40], [1, 0]] = code
    assert_holds(lambda: hold(cells), with_gaps(cells, 7, 40), na=code)


@every_way
def test_a_likely_code_and_a_wild_cell_are_named(hold):
    cells = ROWS.copy()
    cells[[3, 30, 50], 0], cells[44, 2] = -99.99, 2150
    notes = "\n".join(streampca.fit(hold(cells)).notes)
    assert "'x0' holds -99.99" in notes
    assert any(f"{place}, column 'x2': 2150 alone" in notes for place in ("row 45", "line 45", "line 46"))


@every_way
def test_a_condition(hold):
    passing = ROWS[(ROWS[:, 0] > 19) & (ROWS[:, 2] <= 22)]
    assert_holds(lambda: hold(ROWS), passing[:, :2], columns="x0,x1", where="x0 > 19 AND X2 <= 22")


@every_way
def test_infinity_is_a_bad_row(hold, request):
    cells = ROWS.copy()
    cells[41, 1] = np.inf
    if "path 2" not in request.node.name:  # JSON has no infinity
        with pytest.raises(StreamPCAError, match=r"(row 42|line 43), column 'x1': the value is infinite"):
            streampca.fit(hold(cells))
    assert_holds(lambda: hold(cells), with_gaps(ROWS, 41), on_bad_rows="skip")


@every_table
def test_dirty_cells(hold):
    cells = [*map(str, ROWS[:, 1])]
    cells[2], cells[30], cells[55] = "n/a", "absent", "oops"
    data = as_table(ROWS).set_column(1, "x1", pa.array(cells))
    with pytest.raises(StreamPCAError, match=r"(row 56|line 5[67]), column 'x1': 'oops' is not a number"):
        streampca.fit(hold(data), columns="x0,x1,x2", na="absent")
    assert_holds(lambda: hold(data), with_gaps(ROWS, 2, 30, 55), columns="x0,x1,x2", na="absent", on_bad_rows="skip")


@every_table
@pytest.mark.parametrize(
    ("written", "factor", "options"),
    [
        (lambda value: f"{value:.2f}".replace(".", ","), 1, {"decimal": ","}),
        (lambda value: f"{1000 * value:,.0f}".replace(",", "."), 1000, {"thousands": "."}),
        (lambda value: f"{value}%", 0.01, {}),
    ],
    ids=["decimal", "thousands", "percent"],
)
def test_number_styles(hold, written, factor, options):
    rows = np.column_stack([ROWS[:, :2].round(), ROWS[:, 2] * factor])
    data = as_table(rows[:, :2].astype(int)).append_column("x2", pa.array(map(written, ROWS[:, 2])))
    assert_holds(lambda: hold(data), rows, columns="x0,x1,x2", **options)


@pytest.mark.parametrize("hold", [way for way in ways(TABLES) if way.id not in ("cursor 0", "path 3")])
def test_an_embedding_is_the_features_and_the_numbers_beside_it_are_carried(hold):
    vectors = table(60, 16)
    data = pa.table({"id": np.arange(60), "tokens": np.arange(60) % 7 * 90.5, "v": vectors.tolist()})
    assert_holds(lambda: hold(data), vectors)


@every_way
def test_large_integers_keep_their_digits(hold):
    small = (100 * ROWS).astype(np.int64)
    if scipy.sparse.issparse(source := hold(small + 2**60)):
        source = source.toarray()
    assert_close(streampca.scan(source).covariance(), np.cov(small.T))


@every_way
def test_options_for_files_change_nothing_elsewhere(hold):
    options = {"chunk_size": 500, "encoding": "utf-8", "quotes": False, "storage_options": {}, "skip_rows": 0}
    assert_holds(lambda: hold(ROWS), ROWS, **options)


def test_read_takes_every_reading_option():
    assert set(streampca.read.__kwdefaults__) == {each.name for each in fields(ReadOptions)} - {
        "remembered"
    }  # a model's
