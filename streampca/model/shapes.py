"""Giving results the shape and the coordinates of the arrays that they came from."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..core.comoments import Floats
from ..errors import require
from ..readers.adapters import is_a
from ..readers.grid import Grid
from ..readers.names import COMPONENT, component_names
from ..readers.objects.cube import Layout
from ..recipe.recipe import Recipe


def _unused(dim: str, taken: Sequence[Any]) -> str:
    """A picture's own axes may well be called row and column."""
    return _unused(f"{dim}_", taken) if dim in taken else dim


def with_sample_shape(values: Any, layout: Layout, data: Any, dim: str, names: Sequence[str]) -> Any:
    """One row of results for each row of an array, which may be lazy. `dim` is what the results run along."""
    values = values.reshape(*layout.sample_shape, len(names))
    if not is_a(data, "xarray.DataArray"):
        return values
    dims = [data.dims[axis] for axis in layout.sample_axes]
    dim = _unused(dim, dims)
    others = [name for name, each in data.coords.items() if name == dim or not set(each.dims) <= set(dims)]
    coordinates = data.coords.to_dataset().drop_vars(others).assign_coords({dim: list(names)}).coords
    return require("xarray", "xarray").DataArray(values, coordinates, [*dims, dim])


def _scattered(cells: Sequence[int], size: int, values: Floats) -> Floats:
    whole = np.full((*values.shape[:-1], size), np.nan, values.dtype)
    whole[..., cells] = values
    return whole


def on_grid(values: Any, recipe: Recipe) -> Any:
    """The last axis, which runs over the features, in the shape of one row. Any other cell is NaN."""
    assert recipe.grid is not None
    if recipe.positions is not None:
        scatter = partial(_scattered, recipe.positions, recipe.grid.size)
        if is_a(values, "dask.Array"):
            values = values.map_blocks(scatter, chunks=(*values.chunks[:-1], (recipe.grid.size,)), meta=values._meta)
        else:
            values = scatter(values)
    return values.reshape(*values.shape[:-1], *recipe.grid.shape)


def _labelled(values: Any, grid: Grid, dims: Sequence[Any], coordinates: Any) -> Any:
    assert grid.dims is not None
    own = {each.name: (each.dims, each.values, dict(each.attributes)) for each in grid.coordinates}
    return require("xarray", "xarray").DataArray(values, coordinates, [*dims, *grid.dims]).assign_coords(own)


def as_maps(components: Floats, recipe: Recipe) -> Any:
    if (grid := recipe.grid) is None:
        return components
    maps = on_grid(components, recipe)
    if grid.dims is None:
        return maps
    dim = _unused(COMPONENT, grid.dims)
    return _labelled(maps, grid, [dim], {dim: component_names(len(maps))})


def as_fitted(rows: Any, recipe: Recipe) -> Any:
    """Restored rows with the axes of the fitted array. A table stays a table."""
    grid, is_labelled = recipe.grid, is_a(rows, "xarray.DataArray")
    if grid is None or not (is_labelled or is_a(rows, "numpy.ndarray", "dask.Array")):
        return rows
    result, n_axes = on_grid(rows.data if is_labelled else rows, recipe), rows.ndim - 1
    if is_labelled and grid.dims is not None:
        result = _labelled(result, grid, rows.dims[:-1], rows.drop_vars(rows.dims[-1]).coords)
    if n_axes != len(grid.sample_axes):
        return result
    order = np.argsort([*grid.sample_axes, *(axis for axis in range(result.ndim) if axis not in grid.sample_axes)])
    return result.transpose(*(result.dims[axis] if is_a(result, "xarray.DataArray") else int(axis) for axis in order))
