"""The measures in which claims are stated, each as a gain for every seed."""

from collections.abc import Callable, Mapping
from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy as np

from nmt_repro.config.claims import AVERAGE, Claim
from nmt_repro.config.corpora import POOLED
from nmt_repro.evaluation.bootstrap import resampled_means
from nmt_repro.evaluation.effects import Gain, Gains, weighted_sum
from nmt_repro.evaluation.pairs import Pair, Scores
from nmt_repro.jobs.extras import extra
from nmt_repro.labels import METRICS
from nmt_repro.storage.paper_records import Attention, PaperStudy
from nmt_repro.storage.records import Statistics

LONG_QUANTILE = 0.75


class Contrast(NamedTuple):
    """One of a claim's comparisons, on one dataset of one study."""

    claim: Claim
    study: PaperStudy
    scores: Scores | None
    dataset: str
    system: str
    against: str

    @property
    def test_set(self) -> str:
        """The set that the effect is on. A dataset of one set has nothing to pool or average."""
        first, *others = self.study.outline.datasets[self.dataset].test_sets
        name = self.claim.test_set or POOLED
        return first if name in (POOLED, AVERAGE) and not others else name

    def pairs(self) -> list[Pair]:
        """Returns the pair on its set, or for an average on each set. A missing one gives none."""
        claim, summary = self.claim, self.study.outline.datasets[self.dataset]
        names = summary.test_sets if self.test_set == AVERAGE else [self.test_set]
        systems = self.dataset, self.system, self.against
        found = self.scores.by_set(*systems, claim.selection, claim.metric) if self.scores else {}
        return [found[name] for name in names] if found.keys() >= set(names) else []


def exact(values: Mapping[int, float]) -> Gains:
    """Returns gains in a measure that has no sentences to draw again."""
    return {seed: Gain(value) for seed, value in values.items()}


def _score(c: Contrast) -> Gains:
    pairs = c.pairs()
    return weighted_sum([(1 / len(pairs), pair.gains()) for pair in pairs]) if pairs else {}


def _long_sentences(c: Contrast) -> Gains:
    """Returns the gain on the longest quarter of the test sentences, minus that on the others."""
    parts, pairs = [], c.pairs()
    for pair in pairs:
        if (lengths := pair.first.lengths) is None:
            return {}
        if not (is_long := lengths > np.quantile(lengths, LONG_QUANTILE)).any():
            return {}
        parts += [(1 / len(pairs), pair.gains(is_long)), (-1 / len(pairs), pair.gains(~is_long))]
    return weighted_sum(parts) if parts else {}


def _of_runs(value: Callable[[Statistics], float | None], c: Contrast) -> Gains:
    members = c.scores.study.statistics if c.scores else []
    ours, theirs = (
        {
            member.run.seed: found
            for member in members
            if member.run and (member.dataset, member.system) == (c.dataset, system)
            if (found := value(member)) is not None
        }
        for system in (c.system, c.against)
    )
    return exact({seed: ours[seed] - theirs[seed] for seed in ours if seed in theirs})


def _validation_loss(member: Statistics) -> float | None:
    curve = member.run.curve if member.run else []
    losses = [point.values["nll_loss"] for point in curve if point.split == "valid"]
    return fmean(losses) if losses else None


def _future_bits(member: Statistics) -> float | None:
    return member.probe.future_bits if member.probe else None


def _speed(kind: str, c: Contrast) -> Gains:
    return exact(c.study.speed_changes(kind, c.system, c.against))


def _attention(c: Contrast) -> Gains:
    return {
        seed: Gain(fmean(values), resampled_means(values))
        for seed, record in c.study.by_seed(Attention, "attention").items()
        if (values := getattr(record, c.claim.measure))
    }


def _rated(c: Contrast) -> Gains:
    return exact(extra("ratings.gaps")(c.study, c.claim.measure, c.system, c.against))


class Measure(NamedTuple):
    gains: Callable[[Contrast], Gains]
    unit: str = ""  # by default, that of the metric


MEASURES = {
    "score": Measure(_score),
    "long_sentences": Measure(_long_sentences),
    "validation_loss": Measure(partial(_of_runs, _validation_loss), "bits per token"),
    "future_bits": Measure(partial(_of_runs, _future_bits), "bits per token"),
    "training_speed": Measure(partial(_speed, "train"), "% of speed"),
    "decoding_speed": Measure(partial(_speed, "decode"), "% of speed"),
    "branch_contrast": Measure(_attention, "share of attention"),
    "final_flatness": Measure(_attention, "normalised entropy"),
    "mistranslated": Measure(_rated, "words per sentence"),
    "missed": Measure(_rated, "words per sentence"),
}


def unit_of(claim: Claim, studies: list[PaperStudy]) -> str:
    """A mean over datasets whose first metrics are different kinds of BLEU is in BLEU."""
    datasets = (
        d for s in studies for n, d in s.outline.datasets.items() if claim.dataset in ("", n)
    )
    first, *others = {METRICS[claim.metric or dataset.metrics[0]] for dataset in datasets} or [""]
    if others:
        first = "BLEU" if all("BLEU" in name for name in (first, *others)) else "points"
    return MEASURES[claim.measure].unit or first
