"""Where and how the user wants a job to run."""

from typing import Any

from ..errors import check_count, check_switches, wrong_argument
from ..immutable import immutable
from ..process.machine import fits_in_memory, usable_cores
from ..readers.source import Source
from .progress import Advance

MAX_WORKERS = 1024
SPLIT_BYTES = 100e6  # about what one worker holds while it parses


@immutable
class Running:
    workers: int | None = None
    client: Any = None  # a distributed client, or a scheduler's address
    progress: bool | Advance = False

    def __post_init__(self) -> None:
        if self.workers is not None:
            check_count("workers", self.workers, 1, MAX_WORKERS)
        if not (self.client is None or isinstance(self.client, str) or hasattr(self.client, "submit")):
            raise wrong_argument("client", "a distributed Client, or a scheduler's address", self.client)
        if not callable(self.progress):
            check_switches(progress=self.progress)

    def threads(self, source: Source, result_bytes: float = 0) -> int:
        """As many as were asked for, or as there are cores, if each has room for its split and its results."""
        # One more keeps the parser's queue from running dry, which left a tenth of the cores' time idle.
        count = self.workers or usable_cores() + source.waits_for_parser
        while result_bytes > 1e6 and count > 1 and not fits_in_memory((3 * count + 3) * result_bytes):
            count -= 1
        while count > 4 and not fits_in_memory(count * SPLIT_BYTES):
            count -= 1
        return count
