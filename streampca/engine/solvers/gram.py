"""The Gram solver: a fold over blocks of features into the n x n matrix, and a map that gives their loadings."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.comoments import Floats
from ...core.gram import Features, Gram, gram_eigenpairs
from ...core.rows import Rows
from ...core.solution import count_above_noise
from ...core.wide import Centring
from ...immutable import immutable
from ...readers.block import Block
from ...readers.source import Split
from ...recipe.tally import Partial, add_all
from .feature_blocks import FeatureBlocks
from .passes import Passes, Solved


@immutable
class _BlockTasks:
    """For blocks whose columns are the features from `first_row` on, and whose rows are all the observations."""

    gram: Gram
    centring: Centring
    scale: Floats
    put_back: Floats | None
    may_have_gaps: bool

    def _features(self, block: Block) -> Features:
        span = slice(block.first_row, (block.first_row or 0) + block.values.shape[1])
        rows = Rows(block.values, has_gaps=self.may_have_gaps and bool(np.isnan(block.values).any()))
        return Features(
            rows, self.centring.take(span), self.scale[span], None if self.put_back is None else self.put_back[span]
        )

    def product(self, blocks: Iterable[Block], _number: int) -> Partial:
        return add_all(*(Partial(self.gram.product(self._features(block))) for block in blocks))

    def loadings(self, blocks: Iterable[Block], _number: int) -> list[Floats]:
        return [self.gram.loadings(self._features(block)) for block in blocks]


def solve_gram(passes: Passes) -> Solved:
    columns, center = passes.columns, passes.settings.center
    origin = columns.state.anchor * passes.profile.has_origins
    with closing(FeatureBlocks(columns.state.n_rows, origin)) as blocks:
        blocks.read(passes.job, passes.next_label())
        centring = replace(columns.centring, anchor=columns.centring.anchor - origin)
        # Beside a large mean, float32 would keep too little of the rest.
        gram = Gram(np.sqrt(blocks.weights / columns.divisor), center, passes.settings.float32 and center)
        put_back = None if center else columns.state.mean
        return _solve(passes, _BlockTasks(gram, centring, columns.scale, put_back, blocks.has_gaps), blocks.splits)


def _solve(passes: Passes, tasks: _BlockTasks, splits: Sequence[Split]) -> Solved:
    state, width = passes.columns.state, len(tasks.scale)
    runner = passes.job.runner(8.0 * state.n_rows**2)

    def product(gram: Gram) -> Floats:
        passes.count += 1
        with closing(runner.fold(replace(tasks, gram=gram).product, splits)) as steps:
            total: Floats = next(steps).result.value
            total = total.astype(np.float64)  # a copy, in which the sum can grow
            for step in steps:
                total += step.result.value
        return total

    def loadings(gram: Gram) -> Iterator[Floats]:
        passes.count += 1
        with closing(runner.map(replace(tasks, gram=gram).loadings, splits)) as steps:
            for step in steps:
                yield from step.result

    wanted, choose = passes.settings.n_components, None
    if wanted == "auto":
        choose = partial(count_above_noise, scaled=passes.columns.diagonal, totals=state.totals)
    wanted = wanted if isinstance(wanted, int | float) else min(state.n_observations, width)
    return passes.solved(gram_eigenpairs(tasks.gram, wanted, width, product, loadings, choose), "gram")
