"""The arrays of xarray, netCDF4 and AnnData, as cubes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...errors import StreamPCAError
from ...messages.notices import Notice, Topic
from ...messages.wording import plural
from ..cells.conventions import VALID_KEYS, Packing
from ..grid import Coordinate
from ..names import unique_names
from ..quantity import Quantity
from ..source import Context
from .cube import Cube
from .datasets import Held, choose_dataset, named_in, no_such_array
from .stored import SparseGroup, chunks_of

KEPT_ATTRIBUTES = ("units", "long_name", "standard_name", "axis", "positive")
OBSERVATIONS = "obs_names"
RAW = ("raw/X", "raw.X")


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
        # xarray leaves the valid range among the attributes, in the units that the cells were stored in.
        Packing.of({key: value for key, value in array.attrs.items() if key not in VALID_KEYS}, array.dtype),
        quantity=Quantity.of(array.name, array.attrs, coordinates),
    )


def netcdf_variable_cube(variable: Any) -> Cube:
    """The library decodes the cells, in whatever way the user has set it to."""
    group, beside = variable.group(), dict[str, Any]()
    while group is not None:
        group, beside = group.parent, {**group.variables, **beside}
    coordinates = [
        plain_coordinate(dim, (dim,), np.asarray(beside[dim][:]), vars(beside[dim]))
        for dim in variable.dimensions
        if dim in beside and beside[dim].dimensions == (dim,)
    ]
    quantity = Quantity.of(variable.name, vars(variable), ())
    return Cube(variable, variable.dimensions, coordinates, chunks_of(variable), quantity=quantity)


def variables_of(dataset: Any) -> dict[str, Held]:
    """Bounds and coordinates describe the grid, and are not the data."""
    attributes = [{**each.encoding, **each.attrs} for each in dataset.variables.values()]
    described = named_in(attributes, "bounds", "climatology", "coordinates")
    return {
        str(name): Held(each.shape, each.dtype, tuple(map(str, each.dims)), name in described)
        for name, each in dataset.data_vars.items()
    }


def choose_matrix(held: Mapping[str, Held], context: Context, label: str) -> str:
    """Among those of an AnnData, where X is the one that is meant by default."""
    wanted = (context.options.dataset or context.dataset or "X").strip("/")
    spellings = (wanted, f"layers/{wanted}", f"obsm/{wanted}", f"{wanted}/X", f"{wanted}.X")
    if name := next((name for name in spellings if name in held), None):
        return name
    if context.options.dataset is None and context.dataset is not None:
        raise no_such_array(held, None, context.dataset, label)
    return choose_dataset(held, context, label)


def annotated_cube(matrix: Cube, name: str, var_names: Any, annotations: Mapping[str, Any], label: str) -> Cube:
    """`var_names` is None for a matrix whose columns are no genes."""
    if len(matrix.cells.shape) != 2:
        raise StreamPCAError(f"{label} has shape {matrix.cells.shape}, and is no matrix of rows by columns")
    matrix = replace(matrix, annotations=annotations, quantity=Quantity("raw" if name in RAW else name))
    if var_names is None:
        return matrix
    n_repeats = len(var_names) - len(set(var_names))
    words = f"var_names repeats a name for {plural(n_repeats, 'gene')}. Those are matched in order: a, a.1, a.2."
    return replace(matrix, names=unique_names(var_names), notices=[Notice(Topic.HINT, words)] if n_repeats else [])


def anndata_cube(data: Any, context: Context, label: str) -> Cube:
    groups = {"layers/": data.layers, "obsm/": data.obsm}
    matrices = {
        "X": data.X,
        **{f"{group}{name}": each[name] for group, each in groups.items() for name in each if name},
    }
    if data.raw is not None and (context.options.dataset or context.dataset):
        matrices["raw/X"] = data.raw.X
    held = {name: Held(each.shape, each.dtype) for name, each in matrices.items() if hasattr(each, "dtype")}
    name = choose_matrix(held, context, label)
    annotations = {OBSERVATIONS: data.obs_names, **{str(key): _by_position(data.obs[key]) for key in data.obs.columns}}
    var_names = None if name.startswith("obsm/") else (data.raw if name in RAW else data).var_names.tolist()
    return annotated_cube(_matrix_cube(matrices[name]), name, var_names, annotations, label)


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


def chosen_variable(dataset: Any, context: Context) -> Any:
    """The DataArray that is meant, or None for a Dataset of one dimension, which is a table."""
    if len(dataset.dims) == 1 and context.options.dataset is None:
        return None
    names = {str(name): name for name in dataset.data_vars}
    return dataset[names[choose_dataset(variables_of(dataset), context, "the xarray Dataset")]]
