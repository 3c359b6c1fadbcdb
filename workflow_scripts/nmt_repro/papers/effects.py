"""The measures in which claims are stated, each as an effect for every seed."""

import statistics
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from nmt_repro.evaluation.bootstrap import Sample
from nmt_repro.labels import METRICS
from nmt_repro.papers.claims import Claim
from nmt_repro.papers.ratings import Ratings
from nmt_repro.papers.rule import Effect
from nmt_repro.papers.stored import Outcome, Stored
from nmt_repro.storage.paper_records import Attention, Speeds

LONG_QUANTILE = 0.75
Samples = dict[int, Sample]  # by seed


class Contrast(NamedTuple):
    stored: Stored
    outcome: Outcome
    claim: Claim
    system: str
    against: str

    def effect(self, by_seed: Sequence[float], sentence_variance: float = 0) -> Effect | None:
        planned = len(self.outcome.seeds(self.system))
        return Effect(list(by_seed), sentence_variance, planned) if by_seed else None


def weighted_gain(parts: Sequence[tuple[float, Samples, Samples]]) -> tuple[list[float], float]:
    """Of a system on its baseline, summed over separate sets of sentences with their weights.

    Returns it for each seed, and the variance of their mean under the paired bootstrap.
    """
    seeds = sorted(parts[0][1].keys() & parts[0][2].keys())
    by_seed = [sum(w * (a[s].score - b[s].score) for w, a, b in parts) for s in seeds]
    variance = sum(
        weight**2 * np.mean([a[s].resampled_scores - b[s].resampled_scores for s in seeds], 0).var()
        for weight, a, b in parts
        if seeds
    )
    return by_seed, float(variance)


def score(c: Contrast) -> Effect | None:
    """The mean over the test sets."""
    names = [c.claim.test_set] if c.claim.test_set else c.outcome.test_sets
    samples = partial(c.outcome.samples, selection=c.claim.selection)
    parts = [(1 / len(names), samples(c.system, n), samples(c.against, n)) for n in names]
    return c.effect(*weighted_gain(parts))


def long_sentences(c: Contrast) -> Effect | None:
    """The gain on the longest quarter of the test sentences, minus that on the others."""
    ours, theirs = c.outcome.pooled(c.system), c.outcome.pooled(c.against)
    if not ours:
        return None
    lengths = np.array(next(iter(ours.values()))[1])
    is_long = lengths > np.quantile(lengths, LONG_QUANTILE)
    if not is_long.any():
        return None

    def part(weight: float, members: np.ndarray) -> tuple[float, Samples, Samples]:
        a, b = (
            {
                s: Sample(c.outcome.metrics[0], np.array(r)[members].tolist())
                for s, (r, _) in pooled.items()
            }
            for pooled in (ours, theirs)
        )
        return weight, a, b

    return c.effect(*weighted_gain([part(1, is_long), part(-1, ~is_long)]))


def validation_loss(c: Contrast) -> Effect | None:
    """The mean over all points of the curves. These have no sentences to draw again."""
    ours, theirs = (
        {
            seed: statistics.fmean(losses)
            for seed, run in c.outcome.runs(system).items()
            if (losses := [p.values["nll_loss"] for p in run.curve if p.split == "valid"])
        }
        for system in (c.system, c.against)
    )
    return c.effect([ours[seed] - theirs[seed] for seed in ours if seed in theirs])


def speed_changes(
    stored: Stored, study: str, kind: str, system: str, against: str
) -> dict[int, float]:
    """In percent, by seed. `kind` is train or decode."""
    return {
        seed: 100
        * (getattr(speeds.systems[system], kind) / getattr(speeds.systems[against], kind) - 1)
        for seed, speeds in stored.by_seed(Speeds, "speed", study).items()
        if {system, against} <= speeds.systems.keys()
    }


def _speed(kind: str, c: Contrast) -> Effect | None:
    changes = speed_changes(c.stored, c.claim.study, kind, c.system, c.against)
    return c.effect(list(changes.values()))


def _attention(c: Contrast) -> Effect | None:
    records = c.stored.by_seed(Attention, "attention", c.claim.study).values()
    if not records:
        return None
    values = np.array([getattr(record, c.claim.measure) for record in records])  # seed x sentence
    return c.effect(values.mean(axis=1).tolist(), values.mean(axis=0).var() / values.shape[1])


def _rated(c: Contrast) -> Effect | None:
    ratings = Ratings(c.stored, c.claim.study)
    if not ratings.counts:
        return None
    ours, theirs = (np.array(ratings.counts[s, c.claim.measure]) for s in (c.system, c.against))
    gaps, seeds = ours - theirs, np.array([sentence.seed for sentence in ratings.sentences])
    return c.effect([gaps[seeds == seed].mean() for seed in set(seeds)], gaps.var() / len(gaps))


class Measure(NamedTuple):
    effect: Callable[[Contrast], Effect | None]
    unit: str = ""  # by default, the dataset's first metric
    needs_probe: bool = False

    def unit_on(self, outcome: Outcome) -> str:
        return self.unit or METRICS[outcome.metrics[0]]


MEASURES = {
    "score": Measure(score),
    "long_sentences": Measure(long_sentences),
    "validation_loss": Measure(validation_loss, "bits per token"),
    "training_speed": Measure(partial(_speed, "train"), "% of speed", True),
    "decoding_speed": Measure(partial(_speed, "decode"), "% of speed", True),
    "branch_distance": Measure(_attention, "share of attention", True),
    "final_flatness": Measure(_attention, "normalised entropy", True),
    "mistranslated": Measure(_rated, "words per sentence", True),
    "missed": Measure(_rated, "words per sentence", True),
}
