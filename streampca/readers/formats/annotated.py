"""AnnData as it is stored, in an .h5ad file or a Zarr store.

The anndata library loads every cell's annotations when it opens a file, so the published layout is read here, by rows.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...immutable import immutable
from ..objects.cube import Cube
from ..objects.datasets import Held
from ..objects.labelled import OBSERVATIONS, RAW, annotated_cube, choose_matrix, sparse_cube
from ..objects.stored import chunks_of
from ..source import Context
from .members import Hierarchy, Member, SparseMember, is_array

if TYPE_CHECKING:
    import pyarrow as pa

_SPARSE = {"csr_matrix": "csr", "csc_matrix": "csc"}


def is_annotated(root: Any) -> bool:
    return (
        not is_array(root)
        and "obs" in root
        and "var" in root
        and (root.attrs.get("encoding-type") == "anndata" or "X" in root)
    )


def _plain(array: Any, rows: slice) -> "pa.Array":
    import pyarrow as pa

    cells = array[rows]
    if cells.dtype.kind in "biuf":
        return pa.array(cells.astype(cells.dtype.newbyteorder("=")))
    return pa.array(cells.tolist(), pa.string())


def _column(table: Any, name: str, rows: slice = slice(None)) -> "pa.Array":
    import pyarrow as pa
    import pyarrow.compute as pc

    if is_array(table):  # before release 0.7, a table was one array of records
        cells, categories = _plain(table.fields(name), rows), table.file.get(f"uns/{name}_categories")
        return cells if categories is None else _decoded(cells.to_numpy(), _plain(categories, slice(None)))
    node = table[name]
    if is_array(node) and "categories" not in node.attrs:
        return _plain(node, rows)
    if not is_array(node) and "mask" in node:
        return pc.if_else(pa.array(node["mask"][rows]), None, _plain(node["values"], rows))
    # Before release 0.8, the categories of all columns lay in one group.
    codes, holder, key = (node, table["__categories"], name) if is_array(node) else (node["codes"], node, "categories")
    return _decoded(codes[rows], _column(holder, key))


def _decoded(codes: Any, categories: "pa.Array") -> "pa.Array":
    import pyarrow as pa

    return categories.take(pa.array(codes, mask=codes < 0))


def _keys(table: Any) -> list[str]:
    """Of its index, and then of its columns."""
    return [*map(str, table.dtype.names if is_array(table) else (table.attrs["_index"], *table.attrs["column-order"]))]


def _sparse_kind(node: Any) -> str | None:
    return _SPARSE.get(node.attrs.get("encoding-type")) or node.attrs.get("h5sparse_format")


@immutable
class _Annotation:
    hierarchy: Hierarchy
    name: str

    def __getitem__(self, rows: slice) -> "pa.Array":
        with self.hierarchy.opened() as root:
            return _column(root["obs"], self.name, rows)


def _matrices(root: Any) -> dict[str, Any]:
    groups = [group for group in ("layers", "obsm") if group in root and not is_array(root[group])]
    within = [f"{group}/{name}" for group in groups for name in sorted(root[group])]
    nodes = {name: root[name] for name in ("X", *within, *RAW) if name in root}
    return {name: node for name, node in nodes.items() if is_array(node) or _sparse_kind(node)}


def _held(node: Any) -> Held:
    if is_array(node):
        return Held(node.shape, node.dtype)
    return Held(tuple(map(int, node.attrs.get("shape", node.attrs.get("h5sparse_shape")))), node["data"].dtype)


def stored_anndata(hierarchy: Hierarchy, root: Any, context: Context) -> tuple[Cube, str]:
    """The matrix that is meant, and its name."""
    label = hierarchy.file.label
    nodes = _matrices(root)
    name = choose_matrix(held := {name: _held(node) for name, node in nodes.items()}, context, label)
    node, place = nodes[name], (hierarchy, name, held[name].shape, np.dtype(held[name].dtype))
    if is_array(node):
        matrix = Cube(Member(*place), chunks=chunks_of(node))
    else:
        kind = str(_sparse_kind(node))
        matrix = sparse_cube(SparseMember(*place, kind), kind, node["data"].shape[0])
    genes, cells = root[f"{name[:-1]}var" if name in RAW else "var"], _keys(root["obs"])
    var_names = None if name.startswith("obsm/") else _column(genes, _keys(genes)[0]).to_pylist()
    columns = dict(zip([OBSERVATIONS, *cells[1:]], cells, strict=True))
    annotations = {shown: _Annotation(hierarchy, key) for shown, key in columns.items()}
    return annotated_cube(matrix, name, var_names, annotations, label), name
