"""Dask arrays and frames, a partition to a split."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from operator import methodcaller
from typing import Any

import numpy as np

from ...immutable import immutable
from ..block import Block
from ..cells.arrays import CellConverter, plain_schema
from ..schema import SAMPLE_ROWS, Schema, Selection
from ..source import Context, Source, Split, probed_rows, split_height
from .blocks import OpenBlock, aligned
from .cube import CarriedLabels, Cube, Layout
from .slabs import HeldRows, SlabSplit


@immutable
class PartitionReader:
    schema: Schema
    wanted: Selection[str]
    open_block: OpenBlock

    def blocks(self, partition: Any, first_row: int | None) -> Iterator[Block]:
        for split in aligned(self.open_block(partition), self.schema, self.wanted, "a partition"):
            for block in split.blocks():
                block.first_row = None if first_row is None else first_row + (block.first_row or 0)
                yield block


@immutable
class CubeReader:
    convert: CellConverter
    labels: CarriedLabels

    def blocks(self, partition: Any, first_row: int | None) -> Iterator[Block]:
        start, rows = first_row or 0, partition.tocsr() if hasattr(partition, "tocsr") else partition
        if n_rows := rows.shape[0]:
            labels, height = (
                self.labels.of(start, start + n_rows),
                split_height(self.convert.width) if isinstance(rows, np.ndarray) else n_rows,
            )
            yield from SlabSplit(HeldRows(rows, n_rows), height, self.convert, labels, 1, first_row).blocks()


Reader = PartitionReader | CubeReader


@immutable
class PartitionSplit:
    """For ordered passes. A fit builds one graph instead, so that shared inputs are computed once."""

    partition: Any  # delayed
    reader: Reader
    first_row: int | None
    size: int = 1

    def blocks(self) -> Iterator[Block]:
        return self.reader.blocks(self.partition.compute(), self.first_row)


class DaskSource(Source):
    label = "the Dask collection"
    is_dask = True
    size_unit = "partitions"

    def __init__(self, collection: Any, open_block: OpenBlock) -> None:
        self._open_block = open_block
        self.is_frame = hasattr(collection, "divisions")
        self.starts: list[int | None]
        if self.is_frame:
            self.schema = open_block(_sample(collection)).schema
            self.starts = [None] * collection.npartitions
        else:
            if collection.ndim == 2 and np.isnan(collection.shape[1]):
                collection = collection.compute_chunk_sizes()
            self.schema = plain_schema(collection.shape, collection.dtype, self.label)
            collection = _whole_rows(collection)
            self.starts = _starts(collection)
            self.estimated_rows = None if np.isnan(collection.shape[0]) else collection.shape[0]
        self.collection, self.size = collection, len(self.starts)
        self.numbers_rows = None not in self.starts

    def reader(self, wanted: Selection[str]) -> Reader:
        return PartitionReader(self.schema, wanted, self._open_block)

    def splits(self, wanted: Selection[str]) -> Iterator[Split]:
        partitions = self.collection.to_delayed()
        for partition, first_row in zip(partitions if self.is_frame else partitions.ravel(), self.starts, strict=True):
            yield PartitionSplit(partition, self.reader(wanted), first_row)


class DaskCubeSource(DaskSource):
    """A Dask array that has labels, or more than two dimensions."""

    is_frame = False

    def __init__(self, cube: Cube, context: Context, label: str) -> None:
        array = cube.cells.compute_chunk_sizes() if np.isnan(cube.cells.shape).any() else cube.cells
        self.label, self.layout = label, Layout(replace(cube, cells=array), context, label)
        self.schema, self.notices, self.estimated_rows = self.layout.schema, self.layout.notices, self.layout.n_rows
        array = array.transpose((*self.layout.sample_axes, *self.layout.feature_axes))
        array = _whole_rows(array if self.layout.sample_axes else array[None])
        rows_a_step = math.prod(self.layout.sample_shape[1:])
        chunks = (tuple(steps * rows_a_step for steps in array.chunks[0]), (self.layout.width,))
        self.collection = (
            array
            if array.ndim == 2
            else array.map_blocks(
                methodcaller("reshape", -1, self.layout.width),
                chunks=chunks,
                drop_axis=range(2, array.ndim),
                meta=np.empty((0, 0), array.dtype),
            )
        )
        self.starts = _starts(self.collection)
        self.size = len(self.starts)

    def reader(self, wanted: Selection[str]) -> Reader:
        return CubeReader(*self.layout.converter(wanted, self.label))

    @cached_property
    def _first_rows(self) -> Any:
        return self.layout.all_cells(self.collection.blocks[0][: probed_rows(self.layout.width)].compute())

    def first_rows(self, count: int) -> Any:
        """A look costs a partition, so it is taken only where a mask is likely."""
        return self._first_rows[:count] if self.schema.grid and self.schema.grid.is_field else None


def _starts(array: Any) -> list[int | None]:
    return [None if np.isnan(start) else int(start) for start in accumulate(array.chunks[0][:-1], initial=0)]


def _sample(frame: Any) -> Any:
    """No rows if the types tell all. Only rows can tell the length of a list, or what objects are."""
    is_opaque = any(str(kind) == "object" or "list<" in str(kind) for kind in frame.dtypes)
    heads = (
        (
            part.map_partitions(methodcaller("head", SAMPLE_ROWS), meta=frame._meta).compute()
            for part in frame.partitions
        )
        if is_opaque
        else ()
    )
    return next((head for head in heads if len(head)), frame._meta)


def _whole_rows(array: Any) -> Any:
    """Join the chunks of every axis but the first, in partitions no larger than Dask itself would choose."""
    if math.prod(array.numblocks[1:]) == 1:
        return array
    joined = dict.fromkeys(range(1, array.ndim), -1)
    too_large = max(array.chunks[0]) * math.prod(array.shape[1:]) * array.dtype.itemsize > 256e6  # False if unknown
    return array.rechunk({0: "auto", **joined} if too_large else joined)
