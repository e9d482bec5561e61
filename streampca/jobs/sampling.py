"""What the figures keep of each block: a sample that adds up, and a histogram of every row."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.comoments import Floats
from ..core.rows import dense
from ..immutable import immutable
from ..readers.cells.arrow_arrays import as_numpy
from ..readers.cells.carried import plain_cells
from ..recipe.screen import Screened
from .outliers import Ranker, Ranking

FINE_BINS = 360
MAX_CLASSES = 1000
OTHERS = "(others)"
NO_CLASS = "(none)"
CLASS_FLOOR = 30  # rows of each class that the sample keeps, however rare the class is

ClassCodes = NDArray[np.int64]


@immutable
class Sample:
    """The rows with the smallest random keys, overall and in each class. Merging two gives such a sample too."""

    keys: Floats
    classes: ClassCodes
    table: Floats  # the surveyed features, the scores, T2 and SPE

    def __add__(self, other: "Sample") -> "Sample":
        return Sample(*(np.concatenate(pair) for pair in zip(vars(self).values(), vars(other).values(), strict=True)))

    def take(self, rows: Any) -> "Sample":
        return Sample(self.keys[rows], self.classes[rows], self.table[rows])


def sampled_rows(keys: Floats, classes: ClassCodes, size: int) -> NDArray[np.intp]:
    if len(keys) <= size:
        return np.arange(len(keys))
    chosen = keys < np.partition(keys, size)[size]
    counts = np.bincount(classes)
    floor = max(3, min(CLASS_FLOOR, size // int(np.count_nonzero(counts))))
    short = np.flatnonzero((np.bincount(classes[chosen], minlength=len(counts)) < floor)[classes])
    short = short[np.lexsort((keys[short], classes[short]))]
    rank_in_class = np.arange(len(short)) - np.searchsorted(classes[short], classes[short])
    chosen[short[rank_in_class < floor]] = True
    return np.flatnonzero(chosen)


def class_codes(cells: Any) -> tuple[list[str], ClassCodes]:
    cells = plain_cells(cells)
    if cells.null_count == len(cells):
        return [NO_CLASS], np.zeros(len(cells), np.int64)
    cells = cells.dictionary_encode()
    codes = np.nan_to_num(as_numpy(cells.indices), nan=len(cells.dictionary)).astype(np.int64)
    counts = np.bincount(codes, minlength=len(cells.dictionary) + 1)
    present = np.sort(np.argsort(-counts, kind="stable")[: min(MAX_CLASSES, np.count_nonzero(counts))])
    labels = [None if code == len(cells.dictionary) else cells.dictionary[code].as_py() for code in present]
    renumbered = np.full(len(counts), len(present))
    renumbered[present] = np.arange(len(present))
    names = [NO_CLASS if label is None else str(label).strip() or NO_CLASS for label in labels]
    return names + ([OTHERS] if np.count_nonzero(counts) > len(present) else []), renumbered[codes]


@immutable
class Observed:
    classes: list[str]
    class_sizes: ClassCodes
    counts: NDArray[np.int32]  # classes x features x bins
    low: Floats
    high: Floats
    sample: Sample
    ranking: Ranking


@immutable
class Observer:
    features: list[int]
    start: Floats  # of each feature's first bin
    step: Floats
    n_scores: int
    label: int | None  # among the carried columns
    size: int
    seed: int
    ranker: Ranker

    def __call__(self, screened: Screened, scores: Floats) -> Observed | None:
        block, rows = screened.block, screened.rows
        if not len(rows):
            return None
        distances = self.ranker.judge.projector.distances_given(rows, scores)
        names, classes = [NO_CLASS], np.zeros(len(block), np.int64)
        if self.label is not None:
            names, classes = class_codes(block.carried[self.label])
        classes = classes if screened.kept is None else classes[screened.kept]
        values = np.asfortranarray(dense(rows.values[:, self.features]))
        values = values if rows.origin is None else values + rows.origin[self.features]
        # A worker does not know where its block lies in the source, so the block's content seeds its keys.
        keys = np.random.default_rng([self.seed, zlib.crc32(scores[:8].tobytes())]).random(len(rows))
        chosen = sampled_rows(keys, classes, self.size)
        table = np.hstack([values[chosen], scores[chosen, : self.n_scores], distances[chosen]])
        return Observed(
            names,
            np.bincount(classes, minlength=len(names)),
            self._counts(values, classes, len(names), rows.has_gaps),
            np.fmin.reduce(values),
            np.fmax.reduce(values),
            Sample(keys[chosen], classes[chosen], table),
            self.ranker(screened, distances, scores),
        )

    def _counts(self, values: Floats, classes: ClassCodes, n_classes: int, has_gaps: bool) -> NDArray[np.int32]:
        """Classes by features by bins."""
        counts = np.empty((n_classes, len(self.features), FINE_BINS), np.int32)
        starts = classes * (FINE_BINS + 1)  # a last bin takes the gaps
        for slot, column in enumerate(values.T):
            places = column - self.start[slot]
            places *= 1 / self.step[slot]
            places.clip(0, FINE_BINS - 1, out=places)
            bins = (np.nan_to_num(places, nan=FINE_BINS) if has_gaps else places).astype(np.int64)
            bins += starts
            counts[:, slot] = np.bincount(bins, minlength=n_classes * (FINE_BINS + 1)).reshape(n_classes, -1)[:, :-1]
        return counts
