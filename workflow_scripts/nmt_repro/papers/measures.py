"""The measures in which claims are stated, each as a gain for every seed."""

import statistics
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from nmt_repro.evaluation.bootstrap import Sample, resampled_means
from nmt_repro.evaluation.effects import Gain, Gains, paired_gains, weighted_sum
from nmt_repro.labels import METRICS
from nmt_repro.papers.claims import Claim
from nmt_repro.papers.ratings import Ratings
from nmt_repro.papers.stored import Outcome, Stored
from nmt_repro.storage.paper_records import Attention, Speeds

LONG_QUANTILE = 0.75


class Contrast(NamedTuple):
    stored: Stored
    outcome: Outcome
    claim: Claim
    system: str
    against: str

    @property
    def study(self) -> str:
        return self.outcome.outline.name


def _exact(values: Mapping[int, float]) -> Gains:
    """For a measure that has no sentences to draw again."""
    return {seed: Gain(value) for seed, value in values.items()}


def score(c: Contrast) -> Gains:
    """The mean over the test sets."""
    names = [c.claim.test_set] if c.claim.test_set else c.outcome.test_sets
    samples = partial(c.outcome.samples, selection=c.claim.selection)
    gains = (paired_gains(samples(c.system, name), samples(c.against, name)) for name in names)
    return weighted_sum([(1 / len(names), on_one_set) for on_one_set in gains])


def long_sentences(c: Contrast) -> Gains:
    """The gain on the longest quarter of the test sentences, minus that on the others."""
    ours, theirs = c.outcome.pooled(c.system), c.outcome.pooled(c.against)
    if not ours:
        return {}
    lengths = np.array(next(iter(ours.values()))[1])
    is_long = lengths > np.quantile(lengths, LONG_QUANTILE)
    if not is_long.any():
        return {}

    def gains_on(members: np.ndarray) -> Gains:
        sides = (
            {
                seed: Sample(c.outcome.metrics[0], np.array(rows)[members].tolist())
                for seed, (rows, _) in pooled.items()
            }
            for pooled in (ours, theirs)
        )
        return paired_gains(*sides)

    return weighted_sum([(1, gains_on(is_long)), (-1, gains_on(~is_long))])


def validation_loss(c: Contrast) -> Gains:
    """The mean over all points of the curves."""
    ours, theirs = (
        {
            seed: statistics.fmean(losses)
            for seed, run in c.outcome.runs(system).items()
            if (losses := [p.values["nll_loss"] for p in run.curve if p.split == "valid"])
        }
        for system in (c.system, c.against)
    )
    return _exact({seed: ours[seed] - theirs[seed] for seed in ours if seed in theirs})


def speed_changes(
    stored: Stored, study: str, kind: str, system: str, against: str
) -> dict[int, float]:
    """In percent, by seed. `kind` is train or decode."""
    changes = {}
    for seed, speeds in stored.by_seed(Speeds, "speed", study).items():
        if {system, against} <= speeds.systems.keys():
            ours, theirs = (getattr(speeds.systems[name], kind) for name in (system, against))
            changes[seed] = 100 * (ours / theirs - 1)
    return changes


def _speed(kind: str, c: Contrast) -> Gains:
    return _exact(speed_changes(c.stored, c.study, kind, c.system, c.against))


def _attention(c: Contrast) -> Gains:
    records = c.stored.by_seed(Attention, "attention", c.study)
    return {
        seed: Gain(statistics.fmean(values), resampled_means(values))
        for seed, record in records.items()
        if (values := getattr(record, c.claim.measure))
    }


def _rated(c: Contrast) -> Gains:
    """Each seed has sentences of its own, so the spread over seeds holds their noise too."""
    ratings = Ratings(c.stored, c.study)
    if not ratings.counts:
        return {}
    ours, theirs = (np.array(ratings.counts[s, c.claim.measure]) for s in (c.system, c.against))
    gaps, seeds = ours - theirs, [sentence.seed for sentence in ratings.sentences]
    return _exact({seed: gaps[np.array(seeds) == seed].mean() for seed in seeds})


class Measure(NamedTuple):
    gains: Callable[[Contrast], Gains]
    unit: str = ""  # by default, the dataset's first metric

    def unit_on(self, outcome: Outcome) -> str:
        return self.unit or METRICS[outcome.metrics[0]]


MEASURES = {
    "score": Measure(score),
    "long_sentences": Measure(long_sentences),
    "validation_loss": Measure(validation_loss, "bits per token"),
    "training_speed": Measure(partial(_speed, "train"), "% of speed"),
    "decoding_speed": Measure(partial(_speed, "decode"), "% of speed"),
    "branch_contrast": Measure(_attention, "share of attention"),
    "final_flatness": Measure(_attention, "normalised entropy"),
    "mistranslated": Measure(_rated, "words per sentence"),
    "missed": Measure(_rated, "words per sentence"),
}
