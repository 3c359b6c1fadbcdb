"""The paired bootstrap (Koehn 2004), two-sided. It measures the noise of the test set alone."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nmt_repro.text.metrics import score_of_totals

RESAMPLES = 1000
SEED = 12345


def _resamples(size: int) -> Iterator[NDArray[np.int64]]:
    """How often each sentence is drawn."""
    rng = np.random.default_rng(SEED)
    return (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))


def resampled_means(values: Sequence[float]) -> NDArray[np.float64]:
    return np.array([counts @ values for counts in _resamples(len(values))]) / len(values)


def resampled_totals(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """The sum of the rows of each resample."""
    return np.array([counts @ rows for counts in _resamples(len(rows))])


class Sample:
    """One system's statistics on one set. All samples of one size are resampled alike."""

    def __init__(self, metric: str, rows: Sequence[Sequence[int]]) -> None:
        self.metric = metric
        self.rows = np.array(rows, dtype=np.float64)  # exact for counts, and fast to multiply
        self.score = self._score(self.rows.sum(axis=0))

    @cached_property
    def resampled_scores(self) -> NDArray[np.float64]:
        return np.array(list(map(self._score, resampled_totals(self.rows))))

    def _score(self, totals: NDArray[np.float64]) -> float:
        return score_of_totals(self.metric, totals.astype(np.int64).tolist())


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
