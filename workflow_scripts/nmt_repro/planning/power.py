"""How often the rule decides a claim, by simulation. docs/verdicts.md has the model."""

import random
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from nmt_repro.config.claims import Claim
from nmt_repro.evaluation.effects import Effect, stopping_look
from nmt_repro.evaluation.rule import RULED_OUT, is_decided, judge, judge_size


class Noise(NamedTuple):
    """The noise of a score, in BLEU. The defaults are of the order that the Multi30k study has."""

    seed_sd: float = 0.3  # of one system's score
    shared_variance: float = 0.02  # from the sentences drawn, alike in all seeds
    own_variance: float = 0.07  # of seed by sentence

    def on(self, sentences: int) -> "Noise":
        """The two variances are those of 3,000 sentences."""
        return Noise(self.seed_sd, *(variance * 3000 / sentences for variance in self[1:]))

    @staticmethod
    def of_mean(parts: Sequence["Noise"]) -> "Noise":
        squared = len(parts) ** 2
        return Noise(
            (sum(part.seed_sd**2 for part in parts) / squared) ** 0.5,
            sum(part.shared_variance for part in parts) / squared,
            sum(part.own_variance for part in parts) / squared,
        )


class Power(NamedTuple):
    """Shares of the simulated studies, and their mean number of seeds."""

    supported: float
    ruled_out: float  # the claimed size, with or without a smaller gain
    decided: float
    seeds: float


def simulate(
    claim: Claim,
    true_effect: float,
    looks: Sequence[Sequence[int]],
    noise: Noise,
    trials: int,
    comparisons: int = 1,
) -> Power:
    rng, outcomes = random.Random(1), []
    seed_sd = (2 * noise.seed_sd**2 + noise.own_variance) ** 0.5

    def gains() -> list[float]:
        shared = rng.gauss(true_effect, noise.shared_variance**0.5)
        return [rng.gauss(shared, seed_sd) for _ in looks[-1]]

    def effects_at(drawn: list[list[float]], seeds: Sequence[int], alpha: float) -> list[Effect]:
        count, shared, own = len(seeds), noise.shared_variance, noise.own_variance
        return [Effect.of(values[:count], shared, count, alpha, own) for values in drawn]

    for _ in range(trials):
        drawn = [gains() for _ in range(comparisons)]
        look = stopping_look(looks, partial(effects_at, drawn), partial(is_decided, claim))
        verdict, effect = judge(claim, look.effects)
        is_out = judge_size(claim, verdict, effect) in (RULED_OUT, "smaller than claimed")
        outcomes.append(
            (verdict == "supported", is_out, is_out or verdict != "inconclusive", effect.seeds)
        )
    return Power(*(sum(column) / trials for column in zip(*outcomes, strict=True)))
