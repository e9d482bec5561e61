"""Finding the files behind paths, folders, globs and URLs."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...errors import StreamPCAError
from ...immutable import immutable
from ...messages.message import Option
from ...messages.notices import Notice, Topic
from ...messages.wording import listing, plural
from ..names import find_columns
from ..options import ReadOptions
from .delta import LOG, DeltaTable
from .file import STDIN, DataFile, NoSuchFileError
from .globs import EVERYTHING, Glob, split_glob
from .partitions import Key, Keys, keys_ending
from .trees import Entry, LocalTree, Tree
from .urls import as_local_path, is_web, links_of, safe_label
from .walk import Folder, Walk

__all__ = ["DataFile", "Listing", "find_files"]

SHOWN_NAMES = 5


@immutable
class Listing:
    files: Sequence[DataFile]  # none if the condition rules out all
    keys: Mapping[str, Key]
    notices: Sequence[Notice]
    local_paths: Sequence[str]  # which no output may replace
    is_one_named_file: bool
    was_pruned: bool
    delta_tables: Sequence[DeltaTable]


class _Pruning:
    """Whether the user's condition rules out a partition."""

    def __init__(self, options: ReadOptions, settled: Mapping[str, Key] | None = None) -> None:
        self._condition, self._settled = options.condition, settled
        self._verdicts: dict[tuple[Any, ...], bool] = {}

    def __call__(self, keys: Keys) -> bool:
        if self._condition is None:
            return False
        names = list(keys)
        used = {names[at]: keys[names[at]] for at in find_columns(self._condition.columns, names) if at is not None}
        if (values := tuple(used.items())) not in self._verdicts:
            self._verdicts[values] = any(map(self._condition.rules_out, self._readings(used)))
        return self._verdicts[values]

    def _readings(self, keys: Keys) -> Iterator[Keys]:
        if self._settled is not None:
            yield {name: self._settled[name].comparable(value) for name, value in keys.items()}
            return
        # Until every folder has been seen, 10 may be a number or a text.
        for is_number in (True, False):
            yield {name: Key(name, is_number, "string").comparable(value) for name, value in keys.items()}


def find_files(names: Sequence[str], options: ReadOptions) -> Listing:
    finder = _Finder(names, options, _Pruning(options))
    keys = finder.walk.keys.settled()
    exact = _Pruning(options, keys)
    if not all(exact(pruned) for _, _, pruned in finder.walk.pruned):
        finder = _Finder(names, options, exact)
        keys = finder.walk.keys.settled()
    walk, files = finder.walk, finder.files
    if not files and not walk.pruned:
        skipped = "; ".join(str(notice.message) for notice in _notices(walk) if notice.topic is Topic.SKIPPED)
        raise StreamPCAError(f"the input has no data files: {skipped}")
    local = ["/dev/stdin" if file.path == STDIN else file.real_path for file in files if file.filesystem is None]
    local += [entry.real_path for tree, entry, _ in walk.pruned if tree.filesystem is None]
    # An archive, in a chain such as zip://table.csv::tables.zip.
    local += filter(None, (as_local_path(links_of(name)[-1]) for name in names if as_local_path(name) is None))
    return Listing(
        files,
        keys,
        list(_notices(walk)),
        local,
        len(names) == 1 and not finder.has_walked,
        bool(walk.pruned),
        list(walk.lakes.tables.values()),
    )


class _Finder:
    def __init__(self, names: Sequence[str], options: ReadOptions, pruning: _Pruning) -> None:
        self.walk, self.files, self.has_walked = Walk(pruning), list[DataFile](), False
        self._storage_options, self._is_alone = options.storage_options or {}, len(names) == 1
        for name in dict.fromkeys(names):
            before = self.walk.n_accounted
            self.files += sorted(self._behind(name), key=lambda file: _natural(file.label))
            if self.walk.n_accounted == before and name != STDIN:
                skipped = f". Skipped as markers: {listing(self.walk.markers)}" if self.walk.markers else ""
                raise StreamPCAError(f"{safe_label(name)} holds or matches no data files{skipped}")

    def _behind(self, name: str) -> Iterator[DataFile]:
        if name == STDIN:
            return iter([DataFile("standard input", STDIN, None)])
        tree, path = _open_tree(name, self._storage_options)
        # On the web, ? starts a query. Elsewhere a name that exists wins over its reading as a glob.
        pattern = split_glob(path.partition("?")[0] if is_web(name) else path.replace(os.sep, "/"))
        if pattern and (tree.filesystem is None or "*" not in path):
            try:
                return self._named(tree, tree.entry(path))
            except NoSuchFileError:
                pass
        if not pattern:
            return self._named(tree, tree.entry(path))
        try:
            top = tree.entry(pattern[0])
        except NoSuchFileError:
            return iter(())
        return self._within(tree, top, pattern[1])

    def _named(self, tree: Tree, entry: Entry) -> Iterator[DataFile]:
        if LOG in entry.path.split("/") and not self._is_alone:  # the shell has expanded table/*
            self.walk.n_accounted += 1
        elif entry.is_folder:
            yield from self._within(tree, entry, EVERYTHING)
        elif self.walk.is_wanted(tree, entry, keys := self._keys_of(tree.label(entry.path).rpartition("/")[0])):
            folder, _, name = entry.real_path.rpartition("/")
            is_part = not self._is_alone and not is_web(entry.path)
            if is_part and (place := self.walk.lakes.around(tree, folder)):
                yield from self.walk.delta_file(tree, entry, keys, place, name)
            else:
                yield from self.walk.file(tree, entry, keys)

    def _within(self, tree: Tree, entry: Entry, glob: Glob) -> Iterator[DataFile]:
        self.has_walked = True
        folder = Folder(entry, glob, self._keys_of(entry.path))
        if not self.walk.is_wanted(tree, entry, folder.keys):
            return
        if not is_web(entry.path) and (place := self.walk.lakes.above(tree, entry.real_path)):
            yield from self.walk.delta_files(tree, folder, place)
        else:
            yield from self.walk.folder(tree, folder)

    def _keys_of(self, folder: str) -> Keys:
        self.walk.keys.add(keys := keys_ending(folder))
        return keys


def _open_tree(name: str, storage_options: Mapping[str, Any]) -> tuple[Tree, str]:
    if (path := as_local_path(name)) is not None:
        return LocalTree(), path
    from .remote import RemoteTree
    from .web import WebTree

    tree = (WebTree if is_web(name) else RemoteTree)(name, storage_options)
    return tree, tree.path


def _natural(path: str) -> list[Any]:
    """Sort key under which part-2 comes before part-10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", path))]


def _notices(walk: Walk) -> Iterator[Notice]:
    for table in walk.lakes.tables.values():
        yield Notice(Topic.READING, f"Delta table: {table.label}, version {table.version}")
    if walk.pruned:
        yield Notice(
            Topic.READING, f"not opened: {plural(len(walk.pruned), 'part')} that ", Option("where"), " rules out"
        )
    if markers := [label for label, may_hold_rows in walk.markers.items() if not may_hold_rows]:
        yield Notice(Topic.READING, f"skipped as markers: {_ends(markers)}")
    if doubtful := [label for label, may_hold_rows in walk.markers.items() if may_hold_rows]:
        yield Notice(
            Topic.SKIPPED, f"skipped {_ends(doubtful)}: named as markers or unfinished work. To read one, name it."
        )
    if walk.repeats:
        yield Notice(Topic.SKIPPED, f"skipped, since they lead back to what is read anyway: {_ends(walk.repeats)}")
    if walk.pipes:
        yield Notice(Topic.SKIPPED, f"skipped {_ends(walk.pipes)}: pipes and devices are read only if they are named.")
    if walk.removed:
        yield Notice(Topic.SKIPPED, f"skipped, since they are no live part of the Delta table: {_ends(walk.removed)}")


def _ends(labels: Sequence[str]) -> str:
    """Of a long path, the end says most."""
    shown = ", ".join(label if len(label) <= 80 else "..." + label[-77:] for label in labels[:SHOWN_NAMES])
    return shown if len(labels) <= SHOWN_NAMES else f"{shown} and {len(labels) - SHOWN_NAMES:,} more"
