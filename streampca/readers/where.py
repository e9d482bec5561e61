"""A condition on rows, written in SQL and evaluated by Polars."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from ..errors import UsageError
from ..immutable import immutable
from ..messages.message import Option
from ..messages.wording import printable, quote
from ..process.lazy_polars import pl
from .names import find_columns
from .times import ISO_DATE, ISO_TIME, parse_times

# What Polars makes of aggregates, windows and subqueries. Their value would depend on where the input is cut.
_SEES_OTHER_ROWS = re.compile(r'"(Agg|Over|Window|Quantile|SubPlan|Selector)":|"(expr|left|right)":"Len"')
_ORDERS = ("Lt", "LtEq", "Gt", "GtEq")
_COMPARISONS = (*_ORDERS, "Eq", "NotEq")


@immutable
class Condition:
    text: str

    def __post_init__(self) -> None:
        if _SEES_OTHER_ROWS.search(self._parsed().meta.serialize(format="json")):
            raise self.refused("it can look at one row at a time, so it takes no aggregate, window or subquery")
        for operator, side, _ in _comparisons(self._tree):
            if operator in _ORDERS and side.get("BinaryExpr", {}).get("op") in _COMPARISONS:
                raise self.refused("SQL does not chain comparisons. For 1 < x < 5, write 1 < x AND x < 5")

    @property
    def _tree(self) -> Any:
        return json.loads(self._parsed().meta.serialize(format="json"))

    @cached_property
    def _times(self) -> dict[str, list[Any]]:
        """The columns that are compared only with dates or times, at least once by order, each with those literals."""
        tree, times = self._tree, {}
        for name in self.columns:
            uses = [(op, _time_literal(other)) for op, side, other in _comparisons(tree) if side == {"Column": name}]
            n_null_tests = sum(node.get("input") == [{"Column": name}] and _tests_null(node) for node in _nodes(tree))
            n_uses = sum(node == {"Column": name} for node in _nodes(tree))
            is_ordered = any(op in _ORDERS for op, _ in uses)
            if is_ordered and len(uses) + n_null_tests == n_uses and all(literal for _, literal in uses):
                times[name] = [literal for _, literal in uses]
        return times

    def _with_times(self, frame: "pl.DataFrame") -> "pl.DataFrame":
        """As text, '2024-01-31T09:00' would come after '2024-01-31 17:00', and '02/01/2025' before both."""
        for name, literals in self._times.items():
            cells, has_zone = frame[name], any(each["zone"] for each in literals)
            if cells.dtype == pl.Datetime and not has_zone:  # Polars would take DATE '2024-01-31' to be in UTC
                frame = frame.with_columns(cells.dt.replace_time_zone(None))
            if cells.dtype != pl.String:
                continue
            times = parse_times(cells, in_utc=has_zone)
            if len(odd := cells.filter(times.is_null() & cells.str.contains(r"\d"))):
                raise self.refused(
                    f"{quote(name)} holds {quote(odd[0])}, which is no date in the form 2024-01-31. "
                    f"Say what form it has, as in DATE({name}, '%d/%m/%Y') > '2024-01-31'"
                )
            frame = frame.with_columns(times.alias(name))
        return frame

    def _parsed(self) -> "pl.Expr":
        try:
            return pl.sql_expr(self.text)
        except pl.exceptions.PolarsError as error:
            raise self.refused(_reason(error)) from None

    def refused(self, reason: str) -> UsageError:
        return UsageError("cannot use ", Option("where", self.text), f": {reason}")

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """As the condition spells them."""
        return tuple(dict.fromkeys(self._parsed().meta.root_names()))

    def verdicts(self, frame: "pl.DataFrame") -> "pl.Series":
        """True, False or null for each row. Only a query, which knows the types, compares a date with '2024-01-31'."""
        frame = self._with_times(frame)
        try:
            verdicts = frame.sql(f"SELECT (\n{self.text}\n) AS verdict FROM self").to_series()
        except pl.exceptions.PolarsError as error:
            kinds = ", ".join(f"{quote(name)} holds {_noun(kind)}" for name, kind in frame.schema.items())
            raise self.refused(f"{_reason(error)}. Here {kinds}") from None
        if verdicts.dtype not in (pl.Boolean, pl.Null):
            raise self.refused("it must be true or false for each row, as depth > 10 is")
        return verdicts.cast(pl.Boolean)

    def compares_with_number(self, column: str) -> bool:
        """Whether the condition fails if this column holds text."""
        cells = {name: ["1" if name == column else None] for name in self.columns}
        try:
            pl.DataFrame(cells).select(self._parsed())
        except pl.exceptions.PolarsError:
            return True
        return False

    def rules_out(self, keys: Mapping[str, object]) -> bool:
        """Whether no row can pass that has these values, whatever its other columns hold."""
        values, found = list(keys.values()), find_columns(self.columns, list(keys))
        known = {name: [values[at]] for name, at in zip(self.columns, found, strict=True) if at is not None}
        for name in known.keys() & self._times.keys():  # only plain dates have the same order as text
            texts = [known[name][0], *(each[0] for each in self._times[name])]
            if not all(text is None or re.fullmatch(ISO_DATE, str(text)) for text in texts):
                del known[name]
        return bool(known) and _is_never_true(self._parsed(), pl.DataFrame(known))


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
    for branch in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        if isinstance(branch, dict | list):
            yield from _nodes(branch)


def _comparisons(tree: Any) -> Iterator[tuple[str, Any, Any]]:
    """Each one twice: its operator, a side, and the other side."""
    for node in _nodes(tree):
        if node.get("op") in _COMPARISONS:
            yield node["op"], node["left"], node["right"]
            yield node["op"], node["right"], node["left"]


def _tests_null(node: Mapping[str, Any]) -> bool:
    return node.get("function") in ({"Boolean": "IsNull"}, {"Boolean": "IsNotNull"})


def _time_literal(node: Any) -> re.Match[str] | None:
    """One that is typed, as DATE '2024-01-31' is, counts as a time without a zone."""
    scalar = node.get("Literal", {}).get("Scalar", {})
    is_typed = "Date" in scalar or "Datetime" in scalar
    return re.fullmatch(ISO_TIME, "1970-01-01 00:00" if is_typed else scalar.get("String", ""))


def _is_never_true(part: "pl.Expr", known: "pl.DataFrame") -> bool:
    if set(part.meta.root_names()) <= set(known.columns):
        with suppress(pl.exceptions.PolarsError):  # the rows themselves will show what is wrong
            return not known.select(part).item()
        return False
    if len(sides := part.meta.pop()) == 2:
        right, left = sides
        if (left & right).meta.eq(part):
            return _is_never_true(left, known) or _is_never_true(right, known)
        if (left | right).meta.eq(part):
            return _is_never_true(left, known) and _is_never_true(right, known)
    return False


def _noun(kind: "pl.DataType") -> str:
    return "numbers" if kind.is_numeric() else "text" if kind == pl.String else str(kind)


def _reason(error: Exception) -> str:
    return printable(str(error).partition("\n")[0])
