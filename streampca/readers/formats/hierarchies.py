"""HDF5 files and Zarr stores, which may hold plain arrays, xarray's or an AnnData."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...errors import UsageError, require
from ...messages.message import Option
from ..files.content import Content
from ..files.stores import StoreFolder
from ..objects.cube import Cube
from ..objects.datasets import Held, choose_dataset
from ..objects.stored import packing_of, stored_cube
from ..source import Context
from .annotated import is_annotated, stored_anndata
from .cubes import CubeTable, with_a_path
from .members import Hierarchy, Member, arrays_in, is_array
from .netcdf import open_netcdf
from .variables import Variable, Variables


def open_hdf5(content: Content, context: Context) -> CubeTable:
    require("h5py", "hdf5")
    hierarchy = Hierarchy(file := with_a_path(content))
    with hierarchy.opened() as root:
        is_netcdf = "_NCProperties" in root.attrs and context.options.format is None
        chosen = None if is_netcdf else _chosen(hierarchy, root, context)
    if chosen is None:
        return open_netcdf(content, context, file)
    return CubeTable(content, context, *chosen, is_copy=file is not content.file)


def open_zarr(content: Content, context: Context) -> CubeTable:
    if not isinstance(content.file, StoreFolder):
        raise UsageError(f"{content.file.label} is a file, and a Zarr store is a folder")
    hierarchy, choosing = Hierarchy.of_zarr(content.file), context
    if is_array(array := hierarchy.zarr_root) and _dimensions(array) and (group := hierarchy.around()):
        # Its coordinates lie beside it.
        own_name = os.path.basename(content.file.path.rstrip("/"))
        hierarchy, choosing = group, replace(context, options=replace(context.options, dataset=own_name))
    with hierarchy.opened() as root:
        cube, name = _chosen(hierarchy, root, choosing)
    return CubeTable(content, context, cube, name or None)


def _chosen(hierarchy: Hierarchy, root: Any, context: Context) -> tuple[Cube, str]:
    label, is_zarr = hierarchy.file.label, hierarchy.zarr_root is not None
    arrays = arrays_in(root, label)
    if is_annotated(root):
        return stored_anndata(hierarchy, root, context)
    labelled = dict(_with_dimensions(arrays)) if is_zarr else {}
    variables = Variables(labelled)
    plain = {name: Held(array.shape, array.dtype) for name, array in arrays.items() if name not in labelled}
    array = arrays[name := choose_dataset(variables.held() | plain, context, label)]
    if name.partition("/")[0] in ("matrix", "layers") and "row_attrs" in root and "col_attrs" in root:
        _check_loom_is_turned(context, label)
    cells = Member(hierarchy, name, array.shape, array.dtype)
    return variables.cube(name, cells) if name in labelled else stored_cube(array, cells), name


def _check_loom_is_turned(context: Context, label: str) -> None:
    if context.options.sample_dims is None and not context.options.transpose:
        raise UsageError(
            f"{label} is a loom file, whose rows are genes and whose columns are cells. Say which axis counts the "
            "observations: 1 for the cells, or 0 for the genes.",
            advice=[Option("sample_dims", 1)],
        )


def _dimensions(array: Any) -> tuple[str, ...] | None:
    """Zarr 3 has a place for their names. In Zarr 2, xarray keeps them in an attribute."""
    dims = array.attrs.get("_ARRAY_DIMENSIONS", getattr(array.metadata, "dimension_names", None)) or ()
    return tuple(dims) if len(dims) == array.ndim and all(dims) else None


def _with_dimensions(arrays: dict[str, Any]) -> Iterator[tuple[str, Variable]]:
    for name, array in arrays.items():
        if (dims := _dimensions(array)) is not None:
            yield name, Variable(array, dims, dict(array.attrs), packing_of(array))
