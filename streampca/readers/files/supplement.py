"""Adding to a file's rows what only their folder knows: partition keys, and columns that other files have."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...errors import StreamPCAError, UsageError
from ...immutable import immutable
from ...messages.message import Option
from ...messages.notices import Notice, Topic
from ...messages.wording import listing
from ..block import Block
from ..names import find_columns
from ..schema import Aside, Schema, Selection
from ..source import Split
from .file import DataFile
from .partitions import Key


def with_keys(schema: Schema, keys: Mapping[str, Key]) -> Schema:
    """Some writers keep a key in the files too, and then it is read from there."""
    if not keys:
        return schema
    found = dict(zip(keys, find_columns(list(keys), schema.names), strict=True))
    new = [keys[name] for name, at in found.items() if at is None]
    others = {**schema.others, **{key.name: key.kind for key in new if key.kind}}
    names = [name if at is None else schema.names[at] for name, at in found.items()]
    aside = {**schema.aside, **{name: Aside.PARTITION_KEY for name in names if name not in others}}
    return replace(schema, names=(*schema.names, *(key.name for key in new)), others=others, aside=aside)


def with_columns(schema: Schema, other: Schema, names: Sequence[str]) -> Schema:
    """With these columns of another file."""
    new = set(names)
    return replace(
        schema,
        names=(*schema.names, *names),
        others={**schema.others, **{name: kind for name, kind in other.others.items() if name in new}},
        groups={**{name: items for name, items in other.groups.items() if new.issuperset(items)}, **schema.groups},
        aside={**schema.aside, **{name: why for name, why in other.aside.items() if name in new}},
    )


@immutable
class Demand:
    """What a pass wants of every file."""

    wanted: Selection[str]
    keys: Mapping[str, Key]
    optional: frozenset[str] | None  # the numbers that a file may lack. None is any.
    groups: Mapping[str, Sequence[str]]
    first_label: str  # of the file that settled the columns

    def on(self, schema: Schema, label: str) -> "Supplement":
        wanted = self.wanted
        if wanted.numbers == schema.names and not self.keys:
            return Supplement(self, wanted)
        if schema.groups:
            numbers = set(wanted.numbers)
            whole = {name: len(items) for name, items in self.groups.items() if numbers.issuperset(items)}
            schema.refuse_longer_vectors(whole, label)
        found = find_columns(wanted.numbers, schema.names)
        own = [name for name, at in zip(wanted.numbers, found, strict=True) if at is not None]
        added = {slot: name for slot, name in enumerate(wanted.numbers) if found[slot] is None}
        lacking = [name for name in added.values() if name not in self.keys]
        is_shorter = any(not set(self.groups.get(name, ())).isdisjoint(lacking) for name in schema.groups)
        if not own and not lacking:
            raise UsageError("a partition key cannot be the only feature. Name one of the files' own columns too.")
        if lacking and (is_shorter or not schema.named or schema.n_cells):  # as its reader will say
            return Supplement(self, wanted)
        if not own:
            raise StreamPCAError(
                f"{label} has no column {listing(lacking)}, so it is no part of the same table as {self.first_label}. "
                f"Its columns are {listing(schema.names)}."
            )
        if self.optional is not None and (needed := [name for name in lacking if name not in self.optional]):
            raise StreamPCAError(
                f"{label} has no column {listing(needed)}. Its columns are {listing(schema.names)}. "
                "If it is missing there, ",
                *(
                    ("leave it out with ", Option("exclude"))
                    if wanted.in_every_file
                    else ("name the features with ", Option("columns"))
                ),
            )
        places = zip(wanted.carried, find_columns(wanted.carried, schema.names), strict=True)
        carried = {slot: name for slot, (name, at) in enumerate(places) if at is None and name in self.keys}
        return Supplement(self, replace(wanted, numbers=tuple(own)) if added else wanted, added, carried)


@immutable
class Supplement:
    demand: Demand
    own: Selection[str]  # what the file's reader is asked for
    numbers: Mapping[int, str] | None = None  # to add, by their slot in the block
    carried: Mapping[int, str] | None = None

    def around(self, splits: Iterator[Split], file: DataFile) -> Iterator[Split]:
        return (_Supplemented(split, self, file) for split in splits) if self.numbers or self.carried else splits

    def added_to(self, block: Block, files: Sequence[DataFile]) -> Block:
        counts = [len(block)]
        if block.joined:
            by_label = {file.label: file for file in files}
            files = [by_label[label] for _, label in block.joined]
            places = np.arange(len(block)) if block.places is None else block.places
            counts = np.diff(np.searchsorted(places, [start for start, _ in block.joined]), append=len(block)).tolist()
        elif len(files) > 1:  # none of which has a row
            files = files[:1]
        for slot, name in (self.carried or {}).items():
            block.carried[slot] = self.demand.keys[name].cells([file.keys.get(name) for file in files], counts)
        if self.numbers:
            self._add_numbers(block, self.numbers, files, counts)
        return block

    def _add_numbers(
        self, block: Block, added: Mapping[int, str], files: Sequence[DataFile], counts: Sequence[int]
    ) -> None:
        width = len(self.demand.wanted.numbers)
        own = [slot for slot in range(width) if slot not in added]
        values = np.full((len(block), width), np.nan, order="F")
        values[:, own] = block.values
        origin, block.values, block.origin = block.origin, values, None
        for slot, offset in zip(own, () if origin is None else origin, strict=False):
            block.set_origin(slot, offset)
        for slot, name in added.items():
            if key := self.demand.keys.get(name):
                values[:, slot] = key.numbers([file.keys.get(name) for file in files], counts)
        if lacking := [name for name in added.values() if name not in self.demand.keys]:
            words = f"some files have no column {listing(lacking)}, which counts as missing there"
            block.notices += (Notice(Topic.SKIPPED, words),)


@immutable
class _Supplemented:
    split: Split
    supplement: Supplement
    file: DataFile

    @property
    def size(self) -> int:
        return self.split.size

    @property
    def bytes_held(self) -> int:
        return getattr(self.split, "bytes_held", 0)

    def blocks(self) -> Iterator[Block]:
        return (self.supplement.added_to(replace(b, carried=[*b.carried]), [self.file]) for b in self.split.blocks())
