"""The files whose rows a model holds, so that no row is added twice."""

import dataclasses
import hashlib
import json
import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from ..messages.wording import printable
from ..readers.files.file import explained
from ..readers.options import ReadOptions
from ..readers.source import FileState
from .plan import Plan

SAMPLED_BYTES = 16 << 20  # of all of a fit's files together, for their checksums
WINDOW = 4096
LARGE_SAMPLE = 1 << 20  # of a file so far past its share that more would still miss nearly every edit
HEAD_BYTES = 1 << 16
DELTA = "delta"
GONE = "all"  # the user has said that what took the file's place holds other rows


@dataclass(frozen=True)
class HeldFile:
    path: str  # as in FileState, or empty for rows that came from no file
    size: int
    version: str
    deleted: str = ""  # as in FileState, or GONE
    part: str = ""  # a digest of the options that chose some of its rows, or empty for all
    checksum: str = ""  # of `n_sampled` bytes from all over a local file
    n_sampled: int = 0
    head: str = ""  # checksums of its first 32, 64, 128, ... bytes, which stay the same as it grows
    format: str = ""  # as the reader names it, or DELTA

    def begins_like(self, other: "HeldFile") -> bool:
        """Of two files under one path. One that was overwritten in between does not."""
        if (self.size, self.version) == (other.size, other.version):
            return True
        if self.checksum and (self.size, self.n_sampled) == (other.size, other.n_sampled):
            return self.checksum == other.checksum
        shared = min(len(self.head), len(other.head))
        return shared > 0 and self.head[:shared] == other.head[:shared]


def is_remote(file: FileState | HeldFile) -> bool:
    return "://" in file.path


def part_read(options: ReadOptions) -> str:
    chosen_by = [getattr(options, name, None) for name in ("where", "lines", "dataset")]
    return digest(chosen_by)[:16] if any(chosen_by) else ""


def held_files(plan: Plan) -> tuple[HeldFile, ...]:
    if not (files := plan.source.files()):
        return ()
    part = part_read(plan.input.options)
    share = max(2 * WINDOW, SAMPLED_BYTES // len(files))
    kind = DELTA if getattr(plan.source, "delta_tables", ()) else plan.source.format
    return tuple(held_file(file, part, share, kind) for file in files)


def held_file(file: FileState, part: str, share: int, kind: str) -> HeldFile:
    if is_remote(file) or os.path.isdir(file.path):  # a Zarr store's version covers every part of it
        return HeldFile(*file, part, format=kind)
    n_sampled = min(file.size, share if file.size <= 8 * share else min(share, LARGE_SAMPLE))
    with explained(printable(file.path)), open(file.path, "rb", buffering=0) as stream:
        head = head_checksums(stream.read(min(file.size, HEAD_BYTES)))
        return HeldFile(
            *file, part, sampled_checksum(partial(_read, stream), file.size, n_sampled), n_sampled, head, kind
        )


def _read(stream: BinaryIO, offset: int, count: int) -> bytes:
    stream.seek(offset)
    return stream.read(count)


def head_checksums(start: bytes) -> str:
    view, checksum, checksums = memoryview(start), zlib.crc32(start[:16]), bytearray()
    for power in range(5, len(start).bit_length()):
        checksum = zlib.crc32(view[1 << power - 1 : 1 << power], checksum)
        checksums += checksum.to_bytes(4)
    return checksums.hex()


def sampled_checksum(read: Callable[[int, int], bytes], size: int, n_sampled: int) -> str:
    """Of the first `size` bytes: all of them, or else evenly spread pieces, the first and the last among them."""
    n_pieces = 1 if n_sampled >= size else min(256, n_sampled // WINDOW)
    length, checksum = n_sampled // n_pieces, 0
    for piece in range(n_pieces):
        checksum = zlib.crc32(read((size - length) * piece // max(n_pieces - 1, 1), length), checksum)
    return f"{checksum:08x}"


def digest(value: object) -> str:
    """Of plain data, with arrays and dataclasses anywhere in it."""

    def encode(item: Any) -> Any:
        return (
            hashlib.sha256(item.tobytes()).hexdigest()
            if isinstance(item, np.ndarray)
            else {each.name: getattr(item, each.name) for each in dataclasses.fields(item) if each.compare}
        )

    return hashlib.sha256(json.dumps(value, default=encode).encode()).hexdigest()
