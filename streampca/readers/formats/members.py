"""The arrays inside an HDF5 file or a Zarr store, which have the same kind of hierarchy."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import StreamPCAError, require
from ...immutable import immutable
from ...process.machine import return_freed_memory
from ..files.file import DataFile
from ..objects.stored import SparseGroup, StoredCells
from .cubes import ONE_AT_A_TIME, reading


@immutable
class Hierarchy:
    file: DataFile
    zarr_root: Any = None  # which holds nothing open

    @classmethod
    def of_zarr(cls, file: DataFile) -> "Hierarchy":
        with reading(file):
            return cls(file, _zarr_node(file, file.path))

    def around(self) -> "Hierarchy | None":
        """The Zarr group that this store is a part of, if there is one and it may be read."""
        try:
            return Hierarchy(self.file, _zarr_node(self.file, os.path.dirname(self.file.path.rstrip("/"))))
        except (FileNotFoundError, PermissionError):
            return None

    @contextmanager
    def opened(self) -> Iterator[Any]:
        with reading(self.file):
            if self.zarr_root is not None:
                yield self.zarr_root
                return_freed_memory()  # Zarr unpacks chunks on threads of its own
                return
            with ONE_AT_A_TIME, require("h5py", "hdf5").File(self.file.path, "r") as root:
                yield root


def _zarr_node(file: DataFile, path: str) -> Any:
    zarr, driver = require("zarr", "zarr"), getattr(file.filesystem, "driver", None)
    store = zarr.storage.FsspecStore.from_mapper(driver.get_mapper(path)) if driver else Path(path)
    node = zarr.open(store, mode="r")
    # A summary of the metadata may be out of date.
    return node if is_array(node) else zarr.open_group(store, mode="r", use_consolidated=False)


def is_array(node: Any) -> bool:
    return hasattr(node, "shape")


def arrays_in(root: Any, label: str) -> dict[str, Any]:
    """By their paths. A Zarr store that is just one array has the empty path."""
    nodes: dict[str, Any] = {}
    if hasattr(root, "visititems"):
        root.visititems(nodes.__setitem__)
        return {name: node for name, node in nodes.items() if is_array(node) and node.shape is not None}
    nodes = {"": root} if is_array(root) else dict(sorted(root.members(max_depth=None)))
    arrays = {name: node for name, node in nodes.items() if is_array(node)}
    for array in arrays.values():
        if "pickle" in repr((array.filters, array.compressors, array.serializer)).lower():
            raise StreamPCAError(f"{label} holds Python pickles, which are never loaded. Save it with another codec.")
    return arrays


@immutable
class Member(StoredCells):
    hierarchy: Hierarchy
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __getitem__(self, box: Any) -> Any:
        with self.hierarchy.opened() as root:
            return (root[self.name] if self.name else root)[box]


@immutable
class SparseMember(Member):
    kind: str  # csr or csc

    def __getitem__(self, box: Any) -> Any:
        with self.hierarchy.opened() as root:
            return SparseGroup(root[self.name], self.kind, self.shape)[box]
