"""Letting a job clean up when it is told to end, as it does after Ctrl-C."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Terminated(KeyboardInterrupt):
    """SIGTERM or SIGHUP, which are handled as Ctrl-C is. Its argument is the signal's number."""


@contextmanager
def terminate_as_interrupt() -> Iterator[None]:
    def interrupt(number: int, _frame: object) -> None:
        for each in ours:  # a closing terminal sends two, and the second must not cut the cleaning up short
            signal.signal(each, signal.SIG_IGN)
        raise Terminated(number)

    is_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if is_main and hasattr(signal, name)]
    ours = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]  # so nohup is respected
    for number in ours:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        for number in ours:
            signal.signal(number, signal.SIG_DFL)
