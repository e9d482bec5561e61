"""What each kind of file holds in the current format. docs/model-format.md says the same in words."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..messages.message import Message, Option
from ..messages.notices import Notice, Topic
from ..readers.grid import Coordinate, Grid
from ..readers.ledger import Claim, Ledger
from ..readers.problems import Problem
from ..readers.quantity import Quantity
from ..recipe.extremes import Extremes
from ..recipe.faults import Fault
from ..recipe.holdings import HeldFile
from ..recipe.recipe import Recipe
from ..recipe.steps import Steps
from ..recipe.tally import Partial, SeenHabit, Tally
from .codecs import ARRAY, COUNT, FLAG, NUMBER, SCALAR, TEXT, Codec, by_name, many, optional, record
from .numbers import COMOMENTS, SETTINGS, SOLUTION, SOLVER

OPTION_VALUE = Codec(
    lambda value: value, lambda value: (many(SCALAR) if isinstance(value, list) else SCALAR).read(value)
)


def _read_part(part: Any) -> str | Option:
    if isinstance(part, str):
        return part
    return Option(TEXT.read(part["option"]), OPTION_VALUE.read(part["value"]))


MESSAGE = Codec(
    lambda message: [p if isinstance(p, str) else {"option": p.name, "value": p.value} for p in message.parts],
    lambda parts: Message(*map(_read_part, parts)),
)
NOTICE = record(
    lambda topic, message: Notice(topic, message), topic=Codec(lambda topic: topic.value, Topic), message=MESSAGE
)
FAULT = record(
    Fault, file=TEXT, unit=TEXT, place=COUNT, problem=record(Problem, message=MESSAGE, column=optional(TEXT))
)
COORDINATE = record(Coordinate, name=TEXT, dims=many(TEXT), values=ARRAY, attributes=by_name(TEXT))
GRID = record(Grid, shape=many(COUNT), dims=optional(many(TEXT)), coordinates=many(COORDINATE), sample_axes=many(COUNT))
_NUMBERS = Codec(np.array, lambda array: tuple(ARRAY.read(array).tolist()))
RECIPE = record(
    Recipe,
    names=many(TEXT),
    named=FLAG,
    input_width=COUNT,
    missing=optional(TEXT),
    na=many(TEXT),
    positions=optional(many(COUNT)),
    decimal=optional(TEXT),
    thousands=optional(TEXT),
    steps=record(Steps, normalize=SCALAR, log1p=many(COUNT)),
    grid=optional(GRID),
    masked=many(COUNT),
    column_weights=optional(_NUMBERS),
    vector_lengths=by_name(COUNT),
    quantity=record(Quantity, name=optional(TEXT), units=optional(TEXT), level=optional(many(TEXT))),
)
HELD_FILE = record(
    HeldFile,
    path=TEXT,
    size=COUNT,
    version=TEXT,
    deleted=TEXT,
    part=TEXT,
    checksum=TEXT,
    n_sampled=COUNT,
    head=TEXT,
    format=TEXT,
)

_GAPS = Codec(lambda gaps: gaps, lambda gaps: gaps if isinstance(gaps, np.ndarray) else COUNT.read(gaps))
_COUNTS = {"n_used": COUNT, "n_incomplete": COUNT, "n_bad": COUNT, "n_ignored": COUNT, "n_filtered": COUNT}
_CLOSED_TALLY = {**_COUNTS, "gaps": _GAPS, "faults": many(FAULT)}
_FILE_NAMES = Codec(lambda files: files.tolist(), lambda files: np.array(files, object))
_CLAIM = record(Claim, row=COUNT, line=COUNT, own=ARRAY, above=ARRAY, n_above=COUNT, is_last=FLAG)
_LEDGER = record(
    Ledger,
    file=TEXT,
    starts=FLAG,
    ends=FLAG,
    n_lines=COUNT,
    sums=ARRAY,
    n_rows=COUNT,
    first=optional(_CLAIM),
    claims=many(_CLAIM),
    has_labels=FLAG,
    lines=optional(many(TEXT)),
)
_OPEN_TALLY = {
    **_CLOSED_TALLY,
    "file": optional(TEXT),
    "extent": COUNT,
    "habits": by_name(record(SeenHabit, value=TEXT)),
    "notices": many(NOTICE),
    "ledgers": many(_LEDGER),
    "extremes": optional(
        record(Extremes, values=ARRAY, weights=ARRAY, places=ARRAY, files=_FILE_NAMES, unit=TEXT, codes=ARRAY)
    ),
}


def _total(tally: Mapping[str, Codec]) -> Codec:
    state = optional(COMOMENTS)
    return record(
        lambda comoments, tally: Partial(comoments, tally),
        comoments=Codec(lambda comoments: state.write(comoments if comoments.n_rows else None), state.read),
        tally=record(Tally, **tally),
    )


TOTAL = _total(_CLOSED_TALLY)
_ACCUMULATOR = {
    "options": record(
        dict,
        columns=optional(many(SCALAR)),
        exclude=optional(many(SCALAR)),
        missing=optional(TEXT),
        na=many(TEXT),
        normalize=SCALAR,
        log1p=optional(many(SCALAR)),
    ),
    "features": optional(RECIPE),
    "signs": optional(ARRAY),
}

KINDS = {
    "model": record(
        dict,
        settings=SETTINGS,
        solution=SOLUTION,
        features=RECIPE,
        solver=SOLVER,
        moments=TOTAL,
        notices=many(NOTICE),
        files=many(HELD_FILE),
        reading=by_name(OPTION_VALUE),
        weights=by_name(TEXT),
        was_filtered=FLAG,
        unlisted=many(TEXT),
    ),
    "checkpoint": record(dict, job=by_name(TEXT), total=_total(_OPEN_TALLY), n_splits=COUNT, size=COUNT),
    "window": record(
        dict,
        **_ACCUMULATOR,
        shape=record(dict, size=COUNT, step=COUNT),
        n_seen=COUNT,
        filling=TOTAL,
        newer=many(TOTAL),
        runs=many(many(TOTAL)),
    ),
    "decay": record(dict, **_ACCUMULATOR, shape=record(dict, half_life=NUMBER), total=TOTAL),
}
