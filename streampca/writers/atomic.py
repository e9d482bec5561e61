"""Replacing a file only with a whole one."""

import io
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from ..errors import StreamPCAError, UsageError
from ..messages.wording import printable
from .temporary import abandoned, copy_access, held, hidden_sibling, remove

PathLike = str | os.PathLike[str]

STDOUT = "-"
MAX_LINKS = 40


def resolve(path: PathLike) -> str:
    return os.path.realpath(os.path.expanduser(path))


def _descriptor(path: PathLike) -> int | None:
    """The open file that a name such as /dev/stdout stands for. To open it again would empty it."""
    name = os.path.abspath(os.path.expanduser(path))
    for _ in range(MAX_LINKS):
        folder, number = os.path.split(name)
        if number.isdigit() and re.fullmatch(rf"/dev/fd|/proc/{os.getpid()}(/task/\d+)?/fd", os.path.realpath(folder)):
            return int(number)
        if not os.path.islink(name):
            break
        name = os.path.join(os.path.realpath(folder), os.readlink(name))
    return None


def is_device(path: PathLike) -> bool:
    """A device, a pipe or an open file is written to, never replaced."""
    target = resolve(path)
    is_ordinary = not os.path.exists(target) or os.path.isfile(target) or os.path.isdir(target)
    return _descriptor(path) is not None or not is_ordinary


class _OneWay(io.FileIO):
    """A file that is open for appending pretends that it can seek, and then writes at its end."""

    def seekable(self) -> bool:
        return False

    def seek(self, *_: int) -> int:
        raise io.UnsupportedOperation("seek")

    def tell(self) -> int:
        raise io.UnsupportedOperation("tell")


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        if error.errno is None:  # not the system's, so it comes from the user's own source of rows
            raise
        raise StreamPCAError(f"cannot write {printable(os.fspath(path))}: {error.strerror}") from None


@contextmanager
def atomic_file(path: PathLike, durable: bool = True, tidy: bool = True) -> Iterator[BinaryIO]:
    """`durable=False` skips waiting for the disk, unless a file is being replaced.

    `tidy` removes what an earlier run left behind when it was killed.
    """
    check_local(path)
    target = resolve(path)
    if is_device(path):
        descriptor = _descriptor(path)
        with (
            writing(path),
            io.BufferedWriter(_OneWay(target if descriptor is None else os.dup(descriptor), "w")) as out,
        ):
            yield out
        return
    temporary, replaces = hidden_sibling(target), os.path.exists(target)

    def create(name: str, flags: int) -> int:
        return os.open(name, flags, 0o600 if replaces else 0o666)  # private, until it has the old file's mode

    try:
        with writing(path):
            for leftover in abandoned(target) if tidy else ():
                remove(leftover)
            with open(temporary, "x+b", opener=create) as stream, held(temporary):
                if replaces:
                    copy_access(target, temporary)
                yield stream
                stream.flush()
                if durable or replaces:
                    os.fsync(stream.fileno())
                stream.close()
                os.replace(temporary, target)
    finally:
        remove(temporary)


def check_local(path: PathLike, role: str = "an output") -> None:
    if "://" in os.fspath(path):
        raise UsageError(f"{role} must be a local path, not a URL")


def _identity(path: str | int) -> tuple[int, int] | None:
    """What a regular file is known by, under any of its names."""
    with suppress(OSError):
        if stat.S_ISREG((status := os.stat(path)).st_mode):
            return status.st_dev, status.st_ino
    return None


def check_standard_output(inputs: Iterable[str]) -> None:
    """The shell has opened it, perhaps to append to the very file that is being read."""
    with suppress(io.UnsupportedOperation):  # it is no file
        if (identity := _identity(sys.stdout.fileno())) and identity in map(_identity, inputs):
            raise UsageError("standard output is also an input. Send it to another file.")


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[str] = ()) -> None:
    """Refuse now what would fail, or destroy data, after a long pass."""
    taken = [(path, "an input") for path in inputs]
    for output in (output for output in outputs if output is not None):
        check_local(output)
        shown, target = printable(os.fspath(output)), resolve(output)
        identity = _identity(target)
        if identity or not is_device(output):
            for path, role in taken:
                if path == target or (identity and (_identity(path) == identity or target.startswith(path + os.sep))):
                    raise UsageError(f"{shown} is also {role}. Choose another name.")
        if not is_device(output):
            _check_writable(target, shown)
            taken.append((target, "another output"))


def _check_writable(target: str, shown: str) -> None:
    if os.path.isdir(target) or shown.endswith(("/", os.sep)):
        raise UsageError(f"cannot write {shown}: it is a folder")
    if os.path.exists(target) and not os.access(target, os.W_OK):
        raise UsageError(f"cannot write {shown}: it is read-only")
    try:
        open(probe := hidden_sibling(target), "xb").close()
    except OSError as error:
        reason = "its folder does not exist" if isinstance(error, FileNotFoundError) else error.strerror
        raise UsageError(f"cannot write {shown}: {reason}") from None
    remove(probe)
