"""What each file format provides, and what it is told."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .base import Request, Schema, Split
from .content import Content
from .options import ReadOptions


@dataclass(frozen=True)
class Context:
    options: ReadOptions
    expected: Sequence[str] = ()  # a model's columns, which help to recognize a header
    live: bool = False  # answer a pipe's rows as they arrive
    template: Any = None  # what the first file settled, for files like it


class Table(ABC):
    """One file. Its splits can be taken once."""

    schema: Schema
    notes: Sequence[str] = ()
    estimated_rows: int | None = None
    template: Any = None
    parsed = True

    def __init__(self, content: Content, context: Context) -> None:
        self.content = content
        self.context = context
        self.label = content.file.label
        self.live = context.live and content.stream is not None and content.stream.is_ready is not None

    @abstractmethod
    def splits(self, request: Request) -> Iterator[Split]: ...
