"""An effect over seeds, its interval, and the look at which to stop. docs/verdicts.md has the rule.

Studies and papers share all of this.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

if TYPE_CHECKING:  # the driver plans with this module, and has no SacreBLEU
    from nmt_repro.evaluation.bootstrap import Sample

ALPHA = 0.05
ALPHA_OF_A_LOOK = 0.04  # over three looks, this keeps each kind of false finding below 5%
MOST_SEEDS = 100


class Gain(NamedTuple):
    """One seed's difference from the baseline."""

    value: float
    resampled: NDArray[np.float64] = np.zeros(1)  # the same on each resample of the sentences


Gains = Mapping[int, Gain]  # by seed


def paired_gains(system: Mapping[int, "Sample"], baseline: Mapping[int, "Sample"]) -> Gains:
    return {
        seed: Gain(
            system[seed].score - baseline[seed].score,
            system[seed].resampled_scores - baseline[seed].resampled_scores,
        )
        for seed in system
        if seed in baseline
    }


def weighted_sum(parts: Sequence[tuple[float, Gains]]) -> Gains:
    """Of the gains on separate sets of sentences, for the seeds that all of them have."""
    return {
        seed: Gain(
            sum(weight * gains[seed].value for weight, gains in parts),
            np.sum([weight * gains[seed].resampled for weight, gains in parts], axis=0),
        )
        for seed in parts[0][1]
        if all(seed in gains for _, gains in parts)
    }


@cache
def _quantile(alpha: float, degrees_of_freedom: float) -> float:
    return float(special.stdtrit(degrees_of_freedom, 1 - alpha / 2))


class Effect(NamedTuple):
    seeds: int
    mean: float
    seed_variance: float
    sentence_variance: float  # the part that all seeds share, so that no further seed lowers it
    is_whole: bool = True  # no planned seed is missing
    alpha: float = ALPHA
    own_variance: float = 0  # each seed's own luck with the sentences: a part of seed_variance

    @classmethod
    def of(
        cls,
        values: Sequence[float],
        sentence_variance: float,
        planned: int,
        alpha: float = ALPHA,
        own_variance: float = 0,
    ) -> "Effect":
        seeds = len(values)
        mean = math.fsum(values) / seeds if values else math.nan
        variance = math.fsum((value - mean) ** 2 for value in values) / max(seeds - 1, 1)
        return cls(seeds, mean, variance, sentence_variance, seeds >= planned, alpha, own_variance)

    @classmethod
    def over(cls, gains: Gains, seeds: Sequence[int], alpha: float = ALPHA) -> "Effect":
        found, shared, own = [gains[seed] for seed in seeds if seed in gains], 0.0, 0.0
        if len(found) > 1:
            deviations = np.array([gain.resampled - gain.resampled.mean() for gain in found])
            # Each seed's own luck with the sentences is in the spread over seeds already.
            own = float(deviations.var(axis=0, ddof=1).mean())
            shared = max(float(deviations.mean(axis=0).var()) - own / len(found), 0)
        return cls.of([gain.value for gain in found], shared, len(seeds), alpha, own)

    def interval(self, comparisons: int = 1) -> tuple[float, float]:
        """Banerjee's: it keeps its level whichever of the two kinds of noise is the larger."""
        if self.seeds < 2:
            return -math.inf, math.inf
        alpha = self.alpha / comparisons
        t, z = _quantile(alpha, self.seeds - 1), _quantile(alpha, 1e9)
        # A few seeds may agree by chance, more closely than the test set can measure.
        of_a_seed = max(t**2 * self.seed_variance, z**2 * self.own_variance)
        half = math.sqrt(of_a_seed / self.seeds + z**2 * self.sentence_variance)
        return self.mean - half, self.mean + half

    @property
    def ends(self) -> tuple[float | None, float | None]:
        """The interval, for a table."""
        return self.interval() if self.seeds > 1 else (None, None)


IsDecided = Callable[[Sequence[Effect]], bool]


def conclusion(effect: Effect, margin: float) -> str:
    low, high = effect.interval()
    # To look before all seeds are in, or past one that diverged, would not keep the error rate.
    if not effect.is_whole:
        return "undecided"
    if low > 0 or high < 0:
        return "better" if low > 0 else "worse"
    return "equivalent" if -margin < low and high < margin else "undecided"


class Look(NamedTuple):
    seeds: Sequence[int]
    effects: Sequence[Effect]
    wanted: int  # seeds. More than these, while the next look is still to come


def stopping_look(
    looks: Sequence[Sequence[int]],
    effects_at: Callable[[Sequence[int], float], Sequence[Effect]],
    is_decided: IsDecided,
) -> Look:
    """The first that decides, or else the last whole one. Seeds beyond it change nothing."""
    alpha, last = ALPHA if len(looks) == 1 else ALPHA_OF_A_LOOK, None
    for seeds in looks:
        look = Look(seeds, effects_at(seeds, alpha), len(seeds))
        if not all(effect.is_whole for effect in look.effects):
            return last._replace(wanted=len(seeds)) if last else look
        if is_decided(look.effects):
            break
        last = look
    return look


def more_seeds(effects: Iterable[Effect], is_decided: IsDecided) -> int | None:
    """How many would decide it, if the means and variances stayed. None if a hundred would not."""
    effects = list(effects)
    if (seeds := min(effect.seeds for effect in effects)) < 2:
        return None
    for total in range(seeds + 1, MOST_SEEDS + 1):
        if is_decided([effect._replace(seeds=total, is_whole=True) for effect in effects]):
            return total - seeds
    return None
