"""An effect over seeds, its interval, and the look at which to stop (docs/verdicts.md)."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

ALPHA = 0.05  # the chance of any false conclusion in a study, and of a false verdict on a claim


class Gain(NamedTuple):
    """One seed's difference from the baseline."""

    value: float
    resampled: NDArray[np.float64] = np.zeros(1)  # the same on each resample of the sentences
    has_single_file: bool = False  # One side is the same finished translation in every seed.


Gains = Mapping[int, Gain]  # by seed


def weighted_sum(parts: Sequence[tuple[float, Gains]]) -> Gains:
    """Adds up gains on separate sets of sentences, for the seeds that all of them have."""
    return {
        seed: Gain(
            sum(weight * gains[seed].value for weight, gains in parts),
            sum((weight * gains[seed].resampled for weight, gains in parts), np.zeros(1)),
            any(gains[seed].has_single_file for _, gains in parts),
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
    has_single_file: bool = False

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
        effect = cls.of([gain.value for gain in found], shared, len(seeds), alpha, own)
        return effect._replace(has_single_file=any(gain.has_single_file for gain in found))

    def interval(self, comparisons: int = 1) -> tuple[float, float]:
        """Banerjee's: it keeps its level whichever of the two kinds of noise is the larger."""
        if self.seeds < 2:
            return -math.inf, math.inf
        alpha = self.alpha / comparisons
        t, z = _quantile(alpha, self.seeds - 1), _quantile(alpha, 1e9)
        # A few seeds may agree by chance, more closely than the test set can measure.
        of_a_seed = t**2 * max(self.seed_variance, self.own_variance)
        # A single file is one training, and the other side's seeds do not average out its luck.
        share = 1 / self.seeds + self.has_single_file
        half = math.sqrt(of_a_seed * share + z**2 * self.sentence_variance)
        return self.mean - half, self.mean + half

    @property
    def ends(self) -> tuple[float | None, float | None]:
        """The interval, for a table."""
        return self.interval() if self.seeds > 1 else (None, None)


IsDecided = Callable[[Sequence[Effect]], bool]


class Look(NamedTuple):
    seeds: Sequence[int]
    effects: Sequence[Effect]
    wanted: int  # seeds. More than these, while the next look is still to come


def stopping_look(
    looks: Sequence[Sequence[int]],
    effects_at: Callable[[Sequence[int], float], Sequence[Effect]],
    is_decided: IsDecided,
    comparisons: int = 1,
) -> Look:
    """Returns the first look that decides, or else the last whole one.

    Seeds beyond it change nothing. All looks at all `comparisons` share the error rate equally.
    """
    alpha, last = ALPHA / len(looks) / comparisons, None
    for seeds in looks:
        look = Look(seeds, effects_at(seeds, alpha), len(seeds))
        if not all(effect.is_whole for effect in look.effects):
            return last._replace(wanted=len(seeds)) if last else look
        if is_decided(look.effects):
            break
        last = look
    return look
