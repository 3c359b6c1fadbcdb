"""Scores by source length, in buckets of ten."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nmt_repro.text.metrics import is_meaningful, score_of_totals

WIDTH = 10
OPEN_BUCKET = 6  # 61 and longer


class Bucket(NamedTuple):
    min_length: int
    max_length: int | None
    sentences: int
    score: float | None

    def holds(self, lengths: ArrayLike) -> NDArray[np.bool_]:
        """Returns a mask of the sentences that fall in this bucket."""
        known = np.asarray(lengths)
        return (known >= self.min_length) & (known <= (self.max_length or np.inf))


def by_length(metric: str, rows: ArrayLike, lengths: ArrayLike | None) -> Iterator[Bucket]:
    """Yields every bucket up to that of the longest sentence. Empty sources fall in the first."""
    if lengths is None:  # The set has no source.
        return
    sizes = np.asarray(lengths)
    for number in range(min(max(sizes.max() - 1, 0) // WIDTH, OPEN_BUCKET) + 1):
        least = 0 if number == 0 and 0 in sizes else number * WIDTH + 1
        bucket = Bucket(least, None if number == OPEN_BUCKET else (number + 1) * WIDTH, 0, None)
        own = np.asarray(rows)[bucket.holds(sizes)]
        has_score = len(own) and is_meaningful(metric, [own.max(axis=0).tolist()])
        score = score_of_totals(metric, own.sum(axis=0).tolist()) if has_score else None
        yield bucket._replace(sentences=len(own), score=score)
