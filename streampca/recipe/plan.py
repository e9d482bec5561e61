"""A plan: an open source, where the recipe's columns lie in it, and how its rows are judged."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np

from ..errors import StreamPCAError
from ..immutable import immutable
from ..messages.notices import Notice
from ..readers.adapters import open_source
from ..readers.input import Input
from ..readers.names import ColumnList, as_column_list
from ..readers.problems import MaskError
from ..readers.schema import Selection
from ..readers.source import Context, Source, Split
from .choice import Choice
from .columns import column_hints, describe_columns, total_hints
from .masks import Masking, always_missing, find_mask
from .recipe import Recipe
from .screen import Screen
from .tally import Partial
from .weights import Weights


class Fitted(Protocol):
    @property
    def _total(self) -> Partial: ...


Result = TypeVar("Result", bound=Fitted)


@immutable
class Plan:
    input: Input
    source: Source
    choice: Choice
    wanted: Selection[str]  # by the pass itself
    unfiltered: Screen

    @property
    def recipe(self) -> Recipe:
        return self.unfiltered.recipe

    @cached_property
    def _with_condition(self) -> tuple[Screen, Selection[str]]:
        condition = self.input.options.condition
        assert condition is not None
        from .filter import RowFilter

        row_filter, selection = RowFilter.plan(condition, self.source, self.wanted)
        return replace(self.unfiltered, filter=row_filter), selection

    @property
    def screen(self) -> Screen:
        return self.unfiltered if self.input.options.where is None else self._with_condition[0]

    def splits(self) -> Iterator[Split]:
        return self.source.splits(self.selection)

    @property
    def selection(self) -> Selection[str]:
        """All that must be read, which includes the columns of the user's condition."""
        return self.wanted if self.input.options.where is None else self._with_condition[1]

    def carrying(self, keep: ColumnList | None, n_scores: int) -> "Plan":
        """For a pass that answers each row, with these columns beside the answer. None is all but the features."""
        schema = self.source.schema
        if keep is None:
            features = set(self.wanted.numbers[: len(self.recipe.names)])
            features.update(self.recipe.find_masked(self.source))
            # An image's other pixels, or a cell's other genes, say nothing about which row this is.
            others = schema.names[schema.n_cells :] if schema.grid or schema.named else schema.names
            carried = tuple(name for name in others if name not in features)
        else:
            carried = tuple(schema.choose("keep", [item for item in as_column_list("keep", keep) if item != ""]))
        return replace(self, wanted=replace(self.wanted, carried=carried, n_scores=n_scores))

    def notices(self) -> tuple[Notice, ...]:
        """How the input is read."""
        used = (*self.wanted.numbers, *self.recipe.find_masked(self.source))
        return (*self.source.notices, *describe_columns(self.source.schema, used, self.choice))

    def hints(self) -> tuple[Notice, ...]:
        schema = self.source.schema
        return (*column_hints(schema, self.recipe.names, self.choice), *total_hints(schema, self.recipe, self.choice))


def _plan(given: Input, source: Source, choice: Choice, recipe: Recipe, wanted: Selection[str]) -> Plan:
    screen = Screen(recipe, Weights.asked_for(choice, given.data), given.options.on_bad_rows == "skip", source.live)
    return Plan(given, source, choice, wanted, screen)


def _context(given: Input, choice: Choice, keep: ColumnList | None = None, **rest: Any) -> Context:
    weights = [each for each in (choice.fweights, choice.aweights) if each is not None]
    listed = [item for each in (choice.columns, keep) if each is not None for item in as_column_list("keep", each)]
    named = [item for item in (*listed, *weights) if isinstance(item, str)]
    return Context(given.options, named=named, may_prune=all(isinstance(each, str) for each in weights), **rest)


def _opened(given: Input, choice: Choice, context: Context) -> tuple[Input, Source, Choice]:
    if not given.options.transpose or isinstance(given.data, Source):
        return given, open_source(given.data, context), choice
    from .transposing import open_transposed

    return open_transposed(given, choice, context)


def plan_fit(
    data: object, choice: Choice, use_empty: bool = False, ignored: str | None = None, masking: Masking = Masking.FIELDS
) -> Plan:
    """For a first look at data, which settles the recipe. `ignored` is a file of ours that may lie among it."""
    given = Input.of(data)
    given, source, choice = _opened(given, choice, _context(given, choice, ignored=ignored))
    return _plan(given, source, choice, *choice.select(source, given.options, use_empty, find_mask(source, masking)))


def with_true_mask(plan: Plan, work: Callable[[Plan], Result]) -> Result:
    """Do the work of a plan whose mask is a guess. If that proves wrong, find the mask and start again."""
    source, guess = plan.source, plan.recipe.find_masked(plan.source)
    cells = source.schema.names[: source.schema.n_cells]
    is_unseen = bool(cells) and source.is_dask and source.first_rows(1) is None
    try:
        result = work(plan)
        tally = result._total.tally
        if not is_unseen or np.max(tally.gaps) < tally.n_used + tally.n_incomplete:
            return result
        if not (mask := always_missing(source, cells)):
            return result
    except StreamPCAError as error:
        if not (is_unseen or (source.repeatable and isinstance(error, MaskError))):
            raise
        if (mask := always_missing(source, guess or cells)) == guess:
            raise
    return work(_plan(plan.input, source, plan.choice, *plan.choice.select(source, plan.input.options, mask=mask)))


def plan_for(
    recipe: Recipe,
    data: object,
    choice: Choice | None = None,
    live: bool = False,
    lenient: bool = False,
    keep: ColumnList | None = None,
    ignored: str | None = None,
) -> Plan:
    """For a recipe that is already settled. With `lenient`, records may all lack a feature."""
    is_for_scores, choice, given = choice is None, choice or Choice(), Input.of(data, recipe.na)
    if recipe.decimal or recipe.thousands:
        given = replace(given, options=replace(given.options, remembered=(recipe.decimal, recipe.thousands)))
    context = _context(
        given,
        choice,
        keep,
        expected=recipe.names if recipe.named else (),
        live=live,
        ignored=ignored,
        assumed=recipe.names if lenient or recipe.fills_gaps else (),
        vector_lengths=recipe.vector_lengths,
        grid=recipe.grid,
        quantity=recipe.quantity.unnamed,  # the user may hand over, or name, another array
        dataset=recipe.quantity.name,
    )
    given, source, choice = _opened(given, choice, context)
    numbers, masked = (*recipe.find(source), *choice.weight_columns(source)), recipe.find_masked(source)
    return _plan(given, source, choice, recipe, Selection(numbers, watched=() if is_for_scores else masked))
