"""NetCDF files. Their cells are read as stored, so that the threads can decode them side by side."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...errors import StreamPCAError, require
from ...immutable import immutable
from ..cells.conventions import Packing
from ..files.content import Content
from ..files.file import DataFile
from ..objects.datasets import choose_dataset
from ..objects.stored import StoredCells, chunks_of
from ..source import Context
from .cubes import ONE_AT_A_TIME, CubeTable, reading, with_a_path
from .variables import Variable, Variables


def _opened(file: DataFile) -> Any:
    return require("netCDF4", "netcdf").Dataset(file.path)


@immutable
class NetcdfCells(StoredCells):
    file: DataFile
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __getitem__(self, box: Any) -> Any:
        with ONE_AT_A_TIME, reading(self.file), _opened(self.file) as root:
            variable = root[self.name]
            variable.set_auto_maskandscale(False)
            if chunks_of(variable):  # each is read once, so a cache of them would only take memory
                variable.set_var_chunk_cache(0)
            return variable[box]


def _variables(group: Any) -> Iterator[tuple[str, Variable]]:
    for name, array in group.variables.items():
        array.set_auto_maskandscale(False)
        array.set_auto_chartostring(False)
        packing = Packing.of(attributes := vars(array), np.dtype(array.dtype), is_netcdf=True)
        yield f"{group.path}/{name}".lstrip("/"), Variable(array, array.dimensions, attributes, packing)
    for child in group.groups.values():
        yield from _variables(child)


def _header_bytes(root: Any) -> int:
    """At the least, in a classic format, where every item fills whole words of 4 bytes."""

    def item(value: Any) -> int:
        return 4 + 4 * math.ceil((len(value) if isinstance(value, str) else np.asarray(value).nbytes) / 4)

    def attributes(owner: Any) -> int:
        return 8 + sum(item(name) + 4 + item(value) for name, value in vars(owner).items())

    fixed = 12 if root.data_model == "NETCDF3_CLASSIC" else 16
    variables = (item(name) + 4 + 4 * each.ndim + attributes(each) + fixed for name, each in root.variables.items())
    return 24 + sum(item(name) + 4 for name in root.dimensions) + attributes(root) + sum(variables)


def _check_whole(root: Any, file: DataFile) -> None:
    """The library gives zeros for what a file in a classic format has lost."""
    needed = _header_bytes(root) + sum(math.prod(each.shape) * each.dtype.itemsize for each in root.variables.values())
    if (file.size or 0) < needed:
        raise StreamPCAError(f"{file.label} is cut short: its header promises {needed:,} bytes. Fetch the file again.")


def open_netcdf(content: Content, context: Context, file: DataFile | None = None) -> CubeTable:
    require("netCDF4", "netcdf")
    file = file or with_a_path(content)
    with ONE_AT_A_TIME, reading(file), _opened(file) as root:
        if root.data_model.startswith("NETCDF3"):
            _check_whole(root, file)
        variables = Variables(dict(_variables(root)))
        name = choose_dataset(held := variables.held(), context, file.label)
        cube = variables.cube(name, NetcdfCells(file, name, held[name].shape, held[name].dtype))
    return CubeTable(content, context, cube, name, file is not content.file)
