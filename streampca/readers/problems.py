"""What can be wrong with a row. A reader marks it, and the engine decides what follows."""

from typing import NamedTuple

import numpy as np

from ..errors import StreamPCAError
from ..messages.message import Message, Option, Words
from ..messages.wording import plural, quote, shorten


class Problem(NamedTuple):
    message: Message
    column: str | None = None
    advice: tuple[Option, ...] = ()  # options that are known to settle it
    is_stray: bool = True  # False where a layout or a number style is at fault, so that skipping rows is no advice
    is_sum: bool = False  # of other rows. A condition that leaves the row out settles it.
    lines_past_end: int | None = None  # from the table's last row to this one, if the advice is to stop there

    def advice_at(self, line: int) -> tuple[Option, ...]:
        """A reader may not know its own line numbers, so it leaves the end of its `lines=` open."""
        if self.lines_past_end is None:
            return self.advice
        return tuple(Option(each.name, f"{each.value}{line - self.lines_past_end}") for each in self.advice)

    @property
    def words(self) -> Message:
        return self.message if self.column is None else Message(f"column {quote(self.column)}: ", self.message)


def problem(*words: Words, column: str | None = None) -> Problem:
    return Problem(Message(*words), column)


def not_a_number(column: str, value: object) -> Problem:
    return problem(
        f"{quote(value)} is not a number. If it means missing, pass ",
        Option("na", shorten(str(value).strip(), 60)),
        "; if the column is no feature, ",
        Option("exclude", column),
        column=column,
    )


def wrong_length(column: str, length: int, usual: int) -> Problem:
    return problem(f"a list of {plural(length, 'number')}, where the first rows have {usual}", column=column)


def late_number(column: str, value: object) -> Problem:
    start = f"the first rows had no numbers here, so it was set aside, but this one has {quote(value)}. Use it by "
    is_vector = isinstance(value, list | tuple | np.ndarray)  # whose length only the first rows can tell
    use = Message("moving such a row to the top") if is_vector else Message("naming it in ", Option("columns"))
    return problem(start, use, ", or leave it out with ", Option("exclude", column), column=column)


class MaskError(StreamPCAError):
    """A cell that was taken to be missing in every row has a value."""
