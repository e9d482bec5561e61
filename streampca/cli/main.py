"""The one place where errors become messages and exit codes."""

import gc
import io
import logging
import os
import sys
from typing import NoReturn

import click

from ..errors import StreamPCAError, UsageError
from ..messages.message import Message
from ..messages.notices import Notice, log
from ..messages.wording import printable
from ..process.signals import Terminated, terminate_as_interrupt
from .commands import cli


class _ShellFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        words = record.msg
        return f"streampca: {printable(words.for_shell()) if isinstance(words, Notice | Message) else words}"


def _exit_code() -> int:
    try:
        with terminate_as_interrupt(), cli.make_context("streampca", sys.argv[1:]) as context:
            cli.invoke(context)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has all it wants, as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt as interrupt:
        return 128 + interrupt.args[0] if isinstance(interrupt, Terminated) else 130
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        error.show()
        return 2
    except MemoryError:
        log.error("error: out of memory. Lower --workers or --chunk-size.")
        return 1
    except StreamPCAError as error:
        log.error(f"error: {error.for_shell()}")
        return 2 if isinstance(error, UsageError) else 1
    except OSError as error:
        log.error(f"error: {printable(str(error))}")
        return 1
    return 0


def run() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    handler = logging.StreamHandler()
    handler.setFormatter(_ShellFormatter())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    code = _exit_code()
    gc.freeze()  # collecting every object at exit would be a tenth of a small fit's time
    sys.exit(code)
