"""Choosing one among the arrays that a file or an object holds."""

import posixpath
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...errors import UsageError
from ...messages.message import Option
from ...messages.wording import printable, quote
from ..grid import shape_in_words
from ..source import Context

SHOWN_ARRAYS = 30


class Held(NamedTuple):
    shape: tuple[int, ...]
    dtype: Any
    dims: tuple[str, ...] | None = None
    describes_grid: bool = False

    @property
    def could_be_meant(self) -> bool:
        if not isinstance(self.dtype, np.dtype) or self.describes_grid:
            return False
        return len(self.shape) == 1 if self.dtype.names else len(self.shape) > 1 and self.dtype.kind in "biuf"


def named_in(attributes: Sequence[Mapping[str, Any]], *keys: str) -> set[str]:
    """The variables that these attributes of any variable refer to."""
    return {name for each in attributes for key in keys for name in str(each.get(key, "")).split()}


def choose_dataset(held: Mapping[str, Held], context: Context, label: str) -> str:
    """The name of a plain HDF5 array, such as "train", says nothing of what it measures."""
    wanted, earlier = context.options.dataset, context.dataset if any(each.dims for each in held.values()) else None
    if wanted is None and earlier is not None:
        alike = [name for name in held if posixpath.basename(name) == posixpath.basename(earlier)]
        if earlier in held or len(alike) == 1:
            return earlier if earlier in held else alike[0]
    elif wanted is None and len(candidates := [name for name, each in held.items() if each.could_be_meant]) == 1:
        return candidates[0]
    elif wanted is not None and (name := wanted.strip("/")) in held:
        return name
    raise no_such_array(held, wanted, earlier, label)


def no_such_array(held: Mapping[str, Held], wanted: str | None, earlier: str | None, label: str) -> UsageError:
    candidates = [name for name, each in held.items() if each.could_be_meant]
    names = [*candidates, *(name for name in held if name not in candidates)]
    shown = [f"{quote(n)} {printable(shape_in_words(held[n].shape, held[n].dims))}" for n in names[:SHOWN_ARRAYS]]
    more = f" and {len(names) - SHOWN_ARRAYS:,} more" if len(names) > SHOWN_ARRAYS else ""
    contents = f"It holds {', '.join(shown) or 'no array'}{more}."
    if wanted is not None:
        return UsageError(f"{label} has no array {quote(wanted)}. {contents} Name one with ", Option("dataset"))
    if earlier is not None:
        return UsageError(
            f"{label} has no array {quote(earlier)}, which the model or an earlier file has. {contents} "
            "If one of those is the same quantity, give this on its own to transform or update, and name it with ",
            Option("dataset"),
        )
    if not candidates:
        return UsageError(f"{label} has no array of numbers with two dimensions or more. {contents}")
    return UsageError(f"{label} has several arrays. {contents} Name one with ", Option("dataset"))
