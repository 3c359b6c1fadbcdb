"""The paired bootstrap (Koehn 2004), two-sided. It measures the noise of the test set alone."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nmt_repro.config.corpora import WORD_BLEUS
from nmt_repro.text.metrics import score_of_totals

RESAMPLES = 1000
SEED = 12345
AT_ONCE = 50  # resamples
Floats = NDArray[np.float64]


@lru_cache(maxsize=32)
def _draws(size: int, resamples: int) -> NDArray[np.uint8]:
    """Returns how often each resample draws each sentence."""
    rng, counts = np.random.default_rng(SEED), np.empty((resamples, size), np.uint8)
    for row in counts:
        row[:] = np.bincount(rng.integers(size, size=size), minlength=size)
    return counts


def resampled_totals(rows: Floats) -> Floats:
    """Returns the sum of the rows in each resample."""
    draws = _draws(len(rows), RESAMPLES)
    if np.abs(rows).sum(axis=0).max() < 2**21 and (rows == rows.round()).all():
        rows = rows.astype(np.float32)  # It is twice as fast, and exact for whole numbers to 2^24.
    parts = [
        draws[n : n + AT_ONCE].astype(rows.dtype) @ rows for n in range(0, len(draws), AT_ONCE)
    ]
    return np.concatenate(parts).astype(np.float64)


def resampled_means(values: Sequence[float]) -> Floats:
    return resampled_totals(np.array(values, float)) / len(values)


def merged(rows: Floats, groups: NDArray[Any] | None) -> Floats:
    """Adds up the rows of each group. The copies of a sentence are one piece of evidence."""
    if groups is None:
        return rows
    names, numbers = np.unique(groups, return_inverse=True)
    totals = np.zeros((len(names), rows.shape[1]))
    np.add.at(totals, numbers, rows)
    return totals


class Sample:
    """One system's statistics on one set. All samples of one size are resampled alike."""

    def __init__(self, metric: str, rows: ArrayLike, groups: NDArray[Any] | None = None) -> None:
        """`groups` has a number for each sentence, which is the same for its copies."""
        self.metric = metric
        self.rows = merged(np.array(rows, np.float64), groups)  # Floats are fast to multiply.
        self.score = score_of_totals(metric, self.rows.sum(axis=0).astype(np.int64).tolist())

    @cached_property
    def resampled_scores(self) -> Floats:
        return scores_of_totals(self.metric, resampled_totals(self.rows))


def scores_of_totals(metric: str, totals: Floats) -> Floats:
    """Returns SacreBLEU's score of each row. Without a zero, none of its smoothing applies."""
    if metric in WORD_BLEUS and totals.all():
        length, reference, matches, counts = np.split(totals, [1, 2, 6], axis=1)
        penalty = np.minimum(1 - reference / length, 0)[:, 0]
        return 100 * np.exp(penalty + np.log(matches / counts).mean(axis=1))
    if metric == "chrf" and totals.all():
        precision, recall = ((totals[:, 2::3] / totals[:, side::3]).mean(axis=1) for side in (0, 1))
        return 500 * precision * recall / (4 * precision + recall)
    return np.array([score_of_totals(metric, row) for row in totals.astype(np.int64).tolist()])


class Comparison(NamedTuple):
    delta: float
    ci_low: float
    ci_high: float
    p_value: float


def compare(system: Sample, baseline: Sample) -> Comparison:
    delta = system.score - baseline.score
    deltas = system.resampled_scores - baseline.resampled_scores
    # Twice the smaller tail, so that p < 0.05 goes with an interval that leaves out zero.
    tail = int(min(np.count_nonzero(deltas <= 0), np.count_nonzero(deltas >= 0)))
    p_value = (2 * tail + 1) / (RESAMPLES + 1)
    # If the outputs differ in m sentences, chance alone puts all m on one side with probability
    # 2 / 2^m. A bootstrap over a handful of sentences would claim more than that allows.
    differing = int(np.count_nonzero((system.rows != baseline.rows).any(axis=1)))
    p_value = min(1.0, max(p_value, 2.0 ** (1 - differing)))
    low, high = np.percentile(deltas, [2.5, 97.5])
    return Comparison(delta, float(low), float(high), float(p_value))
