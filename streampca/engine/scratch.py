"""Parsed blocks on disk, for solvers that need many passes."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from ..readers.base import Block, Split
from ..writers.atomic import writing


class Scratch:
    """One file with no name, so the system removes it however the process ends."""

    def __init__(self) -> None:
        self._place = f"scratch data in {tempfile.gettempdir()} (set TMPDIR to use another disk)"
        with writing(self._place):
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed below)
        self._lock = threading.Lock()
        self.close = weakref.finalize(self, self._file.close)

    def write(self, block: Block) -> int:
        with self._lock, writing(self._place):
            offset = self._file.seek(0, 2)
            pickle.dump(block, self._file, protocol=5)
            self._file.flush()
            return offset

    def read(self, offset: int) -> Block:
        with self._lock:
            self._file.seek(offset)
            return pickle.load(self._file)

    def recorded(self, splits: Iterable[Split]) -> Callable[[], Iterator[Split]]:
        rest = iter(splits)
        seen: list[RecordedSplit] = []

        def again() -> Iterator[Split]:
            yield from seen[:]
            for split in rest:
                seen.append(RecordedSplit(self, split, split.size))
                yield seen[-1]

        return again


@dataclass(eq=False)
class RecordedSplit:
    scratch: Scratch
    unread: Split | None
    size: int
    offsets: list[int] = field(default_factory=list)

    def blocks(self) -> Iterator[Block]:
        split, self.unread = self.unread, None
        if split is None:
            yield from map(self.scratch.read, self.offsets)
            return
        for block in split.blocks():
            self.offsets.append(self.scratch.write(block))
            yield block
