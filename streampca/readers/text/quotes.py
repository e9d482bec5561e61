"""Quoted fields: whether an offset lies inside one, and rewriting text so that it has none."""

import re
from functools import cache
from itertools import pairwise

from ...immutable import immutable
from ..options import WHITESPACE

MAX_QUOTED_BYTES = 1 << 20  # of a field that holds line breaks

# In plain text a row is one line, and FIELD parts its fields. The other marks never occur in UTF-8.
FIELD = b"\x1f"
PADDING = b" \t" + FIELD  # lines are compared without it
UNCLOSED = b"\xfb"
BREAK = b"\xfc"
_RETURN, _LITERAL_FIELD, _JOINT, _QUOTE, _DELIMITER, _TAB, _EMPTY, _ESCAPE = (
    bytes([code]) for code in b"\xfd\xfa\xfe\xf9\xf8\xf7\xf6\xf5"
)
RESTORE = bytes.maketrans(BREAK + _RETURN + _LITERAL_FIELD, b"\n\r" + FIELD)

_QUOTED = rb'[^"]*+(?:""[^"]*+)*+'
_QUOTED_IN_LINE = rb'[^"\r\n]*+(?:""[^"\r\n]*+)*+'
BARE_VECTOR = re.compile(rb"\[ *[-+.0-9n][-+0-9.eEnaNul, ]*+\]")


@immutable
class Dialect:
    """How a row is cut into fields."""

    delimiter: str
    quotes: bool = True
    escape: str | None = None
    brackets: bool = False  # [1, 2] is one field, even without quotes

    def without_escapes(self, data: bytes) -> bytes:
        """Of the same length, and with only the quotes that open or close a field."""
        if self.escape is None:
            return data
        escape = self.escape.encode()
        return data.replace(escape * 2, b"__").replace(escape + b'"', b"__")


def _boundaries(delimiter: bytes) -> bytes:
    return b"\r\n" + (b" \t" if delimiter == WHITESPACE.encode() else delimiter)


@cache
def _patterns(delimiter: bytes) -> tuple[re.Pattern[bytes], re.Pattern[bytes], re.Pattern[bytes]]:
    """A well-formed quoted field; any quoted field with its padding; and a quote that opens one."""
    boundary = re.escape(_boundaries(delimiter))
    padding = b"" if delimiter == WHITESPACE.encode() else b" *+"
    closes = rb'"(?= *+(?:[%b]|\Z))' % boundary
    opens = rb'(?<![^%b])%b"' % (boundary, padding)
    # Text after the closing quote is tolerated within one line, as the parser tolerates it.
    field = rb'%b(%b(?=%b)|%b(?="))"' % (opens, _QUOTED, closes, _QUOTED_IN_LINE)
    return re.compile(b'"' + _QUOTED + closes), re.compile(field), re.compile(opens)


def open_quote(data: bytes, end: int, delimiter: bytes, from_row_start: bool) -> int | None:
    """The quote that opened a field still open at data[end], which is just after a line end.

    An even run of quotes changes nothing. An odd run in mid-field leaves us outside, whatever came
    before, and one at a field's start that no boundary follows leaves us inside. Only a run with a
    boundary on both sides depends on the past, so the walk back is nearly always one step.
    """
    boundaries = _boundaries(delimiter)
    toggles: list[int] = []
    floor = max(0, end - MAX_QUOTED_BYTES)
    while (last := data.rfind(b'"', 0 if toggles else floor, end)) >= 0:
        end = last
        while end and data[end - 1] == 34:
            end -= 1
        if (last - end) % 2:
            continue
        before, after = end - 1, last + 1
        while before >= 0 and data[before] == 32 and 32 not in boundaries:
            before -= 1
        if before >= 0 and data[before] not in boundaries:
            break
        toggles.append(end)
        while after < len(data) and data[after] == 32 and 32 not in boundaries:
            after += 1
        if after < len(data) and data[after] not in boundaries:
            break
    else:
        if not from_row_start and len(toggles) > 2:
            # Nothing but toggles in sight: quoted stretches are taken to be the shorter ones. A wrong
            # guess cannot pass unseen, since it leaves a quote unclosed in the split before the cut.
            gaps = [later - earlier for later, earlier in pairwise(toggles)]
            return toggles[0] if sum(gaps[1::2]) < sum(gaps[: len(gaps) // 2 * 2 : 2]) else None
    return toggles[0] if len(toggles) % 2 else None


def quoted_length(data: bytes, delimiter: bytes) -> int | None:
    """The length of the quoted field that data starts with, or None if it is never properly closed."""
    found = _patterns(delimiter)[0].match(data)
    return found.end() if found and found.end() <= MAX_QUOTED_BYTES else None


def to_plain(data: bytes, dialect: Dialect) -> bytes:
    """UTF-8 text without quoting, so that splitting it on line ends and on FIELD is right."""
    delimiter, escape = dialect.delimiter.encode(), (dialect.escape or "").encode()
    if not data.isascii():
        data = data.decode("utf-8", "backslashreplace").encode()
    if delimiter != FIELD:
        data = data.replace(FIELD, _LITERAL_FIELD)
    if escape:
        data = data.replace(escape * 2, _ESCAPE).replace(escape + b'"', _QUOTE).replace(escape + delimiter, _DELIMITER)
        data = data.replace(_ESCAPE, escape)
    if dialect.brackets:
        data = BARE_VECTOR.sub(lambda vector: vector[0].replace(delimiter, _DELIMITER), data)
    if dialect.quotes and b'"' in data:
        data = _unquoted(data, delimiter)
    if dialect.delimiter == WHITESPACE:
        data = _single_spaces(data)
    show = bytes.maketrans(delimiter + _DELIMITER + _QUOTE + _TAB, FIELD + delimiter + b'"\t')
    return data.translate(show, _EMPTY) if _EMPTY in data else data.translate(show)


def _unquoted(data: bytes, delimiter: bytes) -> bytes:
    _, field, opening = _patterns(delimiter)
    parts = field.split(data)
    hide = bytes.maketrans(b"\n\r\t" + delimiter, BREAK + _RETURN + _TAB + _DELIMITER)
    hidden = _JOINT.join(parts[1::2]).replace(b'""', _QUOTE).translate(hide).split(_JOINT)
    if len(parts) > 1:
        # The mark keeps an empty field, and keeps a quote after a closing one from opening a field.
        parts[1::2] = [_EMPTY + text for text in hidden]
    data = b"".join(parts)
    return opening.sub(UNCLOSED, data) if b'"' in data else data


def _single_spaces(data: bytes) -> bytes:
    """One space between fields, and none at either end of a line."""
    import numpy as np

    codes = np.frombuffer(b"\n" + data.replace(b"\t", b" ") + b"\n", np.uint8)
    space = codes == 32
    gap = space | (codes == 10) | (codes == 13)
    codes = codes[np.append(~(space[:-1] & gap[1:]), True)]
    return codes.tobytes().replace(b"\n ", b"\n").replace(b"\r ", b"\r")[1:-1]
