"""xarray's arrays and AnnData, as cubes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...errors import StreamPCAError
from ..cells.conventions import Packing
from ..grid import Coordinate
from ..names import unique_names
from ..options import ReadOptions
from .cube import Cube
from .datasets import Held, choose_dataset, named_in
from .stored import SparseGroup, chunks_of

KEPT_ATTRIBUTES = ("units", "long_name", "standard_name", "axis", "positive")
OBSERVATIONS = "obs_names"


def plain_coordinate(name: str, dims: tuple[str, ...], values: Any, attributes: Mapping[str, Any]) -> Coordinate:
    """A model stores no Python objects, such as the dates of a calendar without leap years."""
    kept = {key: attributes[key] for key in KEPT_ATTRIBUTES if isinstance(attributes.get(key), str)}
    if values.dtype.kind not in "biufmU":
        kept.pop("units", None)  # of the numbers that times were stored as
    if values.dtype.kind not in "biufMmU":
        texts = [value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values.flat]
        values = np.array(texts, str).reshape(values.shape)
    return Coordinate(name, dims, values.astype(values.dtype.newbyteorder("=")), kept)


def data_array_cube(array: Any) -> Cube:
    """One that was opened without decoding still has its packing among its attributes."""
    variable = array.variable
    is_plain = type(variable._data) is np.ndarray
    stored = {} if is_plain else array.encoding.get("preferred_chunks", {})
    coordinates = [
        plain_coordinate(str(name), tuple(map(str, each.dims)), np.asarray(each.values), each.attrs)
        for name, each in array.coords.items()
        if each.ndim < array.ndim
    ]
    return Cube(
        array.data if is_plain or array.chunks else variable,
        tuple(map(str, array.dims)),
        coordinates,
        tuple(stored.get(dim, 1) for dim in array.dims) if stored else None,
        Packing.of(array.attrs, array.dtype),
    )


def variables_of(dataset: Any) -> dict[str, Held]:
    """Bounds and coordinates describe the grid, and are not the data."""
    attributes = [{**each.encoding, **each.attrs} for each in dataset.variables.values()]
    described = named_in(attributes, "bounds", "climatology", "coordinates")
    return {
        str(name): Held(each.shape, each.dtype, tuple(map(str, each.dims)), name in described)
        for name, each in dataset.data_vars.items()
    }


def choose_matrix(held: Mapping[str, Held], wanted: str | None, label: str) -> str:
    """Among those of an AnnData, where X is the one that is meant by default."""
    if wanted is None and "X" in held:
        return "X"
    spellings = (wanted, f"layers/{wanted}", f"obsm/{wanted}", f"{wanted}/X", f"{wanted}.X")
    return choose_dataset(held, next((name for name in spellings if name in held), wanted), label)


def annotated_cube(matrix: Cube, var_names: Any, annotations: Mapping[str, Any], label: str) -> Cube:
    """`var_names` is None for a matrix whose columns are no genes."""
    if len(matrix.cells.shape) != 2:
        raise StreamPCAError(f"{label} has shape {matrix.cells.shape}, and is no matrix of rows by columns")
    return replace(matrix, names=None if var_names is None else unique_names(var_names), annotations=annotations)


def anndata_cube(data: Any, wanted: str | None, label: str) -> Cube:
    groups = {"layers/": data.layers, "obsm/": data.obsm}
    matrices = {
        "X": data.X,
        **{f"{group}{name}": each[name] for group, each in groups.items() for name in each if name},
    }
    if data.raw is not None and wanted is not None:
        matrices["raw/X"] = data.raw.X
    held = {name: Held(each.shape, each.dtype) for name, each in matrices.items() if hasattr(each, "dtype")}
    name = choose_matrix(held, wanted, label)
    annotations = {OBSERVATIONS: data.obs_names, **{str(key): _by_position(data.obs[key]) for key in data.obs.columns}}
    var_names = None if name.startswith("obsm/") else (data.raw if name == "raw/X" else data).var_names
    return annotated_cube(_matrix_cube(matrices[name]), var_names, annotations, label)


def _by_position(column: Any) -> Any:
    """A column of a lazy AnnData is a DataArray."""
    return column.iloc if hasattr(column, "iloc") else column.variable


def _matrix_cube(matrix: Any) -> Cube:
    n_rows = matrix.shape[0]
    if hasattr(matrix, "tocsr"):
        return Cube(matrix.tocsr(), filled=matrix.nnz / max(n_rows, 1))
    if hasattr(matrix, "group"):  # sparse, and backed by a file
        return sparse_cube(
            SparseGroup(matrix.group, matrix.format, matrix.shape), matrix.format, matrix.group["data"].shape[0]
        )
    return Cube(np.asarray(matrix) if isinstance(matrix, np.ndarray) else matrix, chunks=chunks_of(matrix))


def sparse_cube(cells: Any, kind: str, n_stored: int) -> Cube:
    """A matrix that is stored by columns is, to its reader, one whose chunks are whole columns."""
    n_rows = max(cells.shape[0], 1)
    return Cube(cells, chunks=(n_rows, 1) if kind == "csc" else None, filled=n_stored / n_rows)


def chosen_variable(dataset: Any, options: ReadOptions) -> Any:
    """The DataArray that is meant, or None for a Dataset of one dimension, which is a table."""
    if len(dataset.dims) == 1 and options.dataset is None:
        return None
    names = {str(name): name for name in dataset.data_vars}
    return dataset[names[choose_dataset(variables_of(dataset), options.dataset, "the xarray Dataset")]]
