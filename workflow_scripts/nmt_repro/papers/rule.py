"""The fixed rule that turns measured effects into a verdict. docs/verdicts.md states it."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from scipy import stats

from nmt_repro.papers.claims import Claim

ALPHA = 0.05


class Effect(NamedTuple):
    by_seed: list[float]
    sentence_variance: float  # of their mean, were the sentences drawn again
    planned: int  # seeds

    @property
    def mean(self) -> float:
        return statistics.fmean(self.by_seed)

    @property
    def is_whole(self) -> bool:
        return len(self.by_seed) >= self.planned

    def interval(self, alpha: float = ALPHA) -> tuple[float, float] | None:
        """Banerjee's: it keeps its level whichever of the two kinds of noise is the larger."""
        if (seeds := len(self.by_seed)) < 2:
            return None
        of_seeds = (
            stats.t.isf(alpha / 2, seeds - 1) ** 2 * statistics.variance(self.by_seed) / seeds
        )
        half = math.sqrt(of_seeds + stats.norm.isf(alpha / 2) ** 2 * self.sentence_variance)
        return self.mean - half, self.mean + half


def judge(claim: Claim, effects: Sequence[Effect]) -> tuple[str, Effect]:
    """The verdict on a claim that all of `effects` must bear out, and the one that decides it."""
    above = -math.inf if claim.above is None else claim.above
    below = math.inf if claim.below is None else claim.below

    def holds(effect: Effect) -> bool:
        low, high = effect.interval() or (-math.inf, math.inf)
        return above < low and high < below

    def fails(effect: Effect) -> bool:
        # Any one of them can contradict the claim, so each has a share of the error rate.
        low, high = effect.interval(ALPHA / len(effects)) or (-math.inf, math.inf)
        return high < above or low > below

    def margin(effect: Effect) -> float:
        return min(effect.mean - above, below - effect.mean)

    weakest = min(
        [candidate for candidate in effects if not holds(candidate)] or effects, key=margin
    )
    # To look before all seeds are in, or past one that diverged, would not keep the error rate.
    if not all(effect.is_whole for effect in effects):
        return "inconclusive", weakest
    if failed := list(filter(fails, effects)):
        return "contradicted", min(failed, key=margin)
    return "supported" if holds(weakest) else "inconclusive", weakest
