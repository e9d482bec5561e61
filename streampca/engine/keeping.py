"""Parsing once for several passes, by keeping the blocks in scratch space."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

from ..immutable import immutable
from ..process.scratch import Scratch, ScratchError, Stored, spare_scratch_bytes
from ..readers.block import Block
from ..readers.source import Split
from .protocols import Keeping, Splits

TRIAL_BYTES = 256 << 20  # written before the disk's speed is judged


@dataclass(eq=False)
class StoredSplit:
    size: int
    stored: list[Stored] | None = None  # None until all of its blocks are

    def blocks(self) -> Iterator[Block]:
        assert self.stored is not None
        return map(Stored.read, self.stored)


@immutable
class _FirstReading:
    split: Split
    record: StoredSplit
    keeper: "KeptSplits"

    @property
    def size(self) -> int:
        return self.split.size

    def blocks(self) -> Iterator[Block]:
        stored, started = [], time.perf_counter() - getattr(self.split, "seconds_spent", 0)
        for block in self.split.blocks():
            stored.append(self.keeper.store(block, time.perf_counter() - started))
            yield block
            started = time.perf_counter()
        if None not in stored:
            self.record.stored = [each for each in stored if each]


class KeptSplits:
    """Called for each pass. Of a source that can be read again, it keeps only as much as pays and fits."""

    def __init__(self, splits: Splits, keeping: Keeping) -> None:
        self._splits, self._keeping = splits, keeping
        self._scratch = Scratch()
        self._room = spare_scratch_bytes() if keeping.can_reread else math.inf
        self._records: list[StoredSplit] = []
        self._n_passes = 0
        self._has_seen_all = False
        self._parse_seconds = self._write_seconds = 0.0

    def __call__(self) -> Iterator[Split]:
        self._n_passes += 1
        return self._first_pass() if self._n_passes == 1 else self._later_pass(self._n_passes >= self._keeping.n_passes)

    def _first_pass(self) -> Iterator[Split]:
        for split in self._splits():
            self._records.append(StoredSplit(split.size))
            yield _FirstReading(split, self._records[-1], self)
        self._has_seen_all = True

    def _later_pass(self, is_last: bool) -> Iterator[Split]:
        is_whole = self._has_seen_all and all(record.stored is not None for record in self._records)
        assert is_whole or self._keeping.can_reread
        for number, split in enumerate(self._records if is_whole else self._splits()):
            if number < len(self._records) and self._records[number].stored is not None:
                split = self._records[number]
                if is_last:  # so that scratch space shrinks while the output grows
                    self._records[number] = StoredSplit(0)
            yield split

    def store(self, block: Block, parse_seconds: float) -> Stored | None:
        if self._scratch.n_bytes >= self._room:
            return None
        started = time.perf_counter()
        try:
            stored = self._scratch.write(block)
        except ScratchError:
            if not self._keeping.can_reread:
                raise
            self._give_back()
            return None
        self._parse_seconds += parse_seconds
        self._write_seconds += time.perf_counter() - started
        # Each later pass reads a block back about as quickly as it was written, and saves its parse.
        is_slower = self._write_seconds > self._parse_seconds * (1 - 1 / self._keeping.n_passes)
        if self._keeping.can_reread and is_slower and self._scratch.n_bytes > TRIAL_BYTES:
            self._room = 0
        return stored

    def _give_back(self) -> None:
        """The disk is full, and the job's outputs may need it."""
        self._room = 0
        for record in self._records[:]:
            record.stored = None

    def close(self) -> None:
        self._scratch.close()
