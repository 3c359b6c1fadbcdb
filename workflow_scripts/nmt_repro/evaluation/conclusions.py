"""Each system's effect in a study, over all its seeds, and which systems need more of them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from nmt_repro.config.corpora import POOLED, VALID
from nmt_repro.config.looks import planned_looks
from nmt_repro.evaluation.bootstrap import Sample
from nmt_repro.evaluation.effects import (
    Effect,
    Gains,
    Look,
    conclusion,
    more_seeds,
    paired_gains,
    stopping_look,
)
from nmt_repro.evaluation.entries import Entry
from nmt_repro.evaluation.lengths import bucket_rows, by_length
from nmt_repro.storage.study_records import StudyRecord

NAMES = ("dataset", "recipe", "system", "baseline", "selection", "test_set", "metric")
MEASURES = ("seeds", "effect", "ci_low", "ci_high")
EFFECT_COLUMNS = (*NAMES, *MEASURES, "conclusion", "level", "planned_seeds", "more_seeds")
LENGTH_COLUMNS = (*NAMES, "min_length", "max_length", "sentences", *MEASURES)
BySeed = Mapping[int | None, Entry]  # finished translations that are no list have the seed None


@dataclass(frozen=True)
class Pair:
    """A system and the baseline, under one selection, set and metric."""

    system: BySeed
    baseline: BySeed

    @property
    def names(self) -> dict[str, Any]:
        ours, theirs = (next(iter(side.values())).key for side in (self.system, self.baseline))
        trained = ours if ours.recipe else theirs
        return trained._asdict() | {"system": ours.system, "baseline": theirs.system}

    def gains(self, seeds: Sequence[int], bucket: int | None = None) -> Gains:
        def samples(side: BySeed) -> dict[int, Sample]:
            entries = {seed: side.get(seed) or side.get(None) for seed in seeds}
            return {seed: _sample(entry, bucket) for seed, entry in entries.items() if entry}

        return paired_gains(samples(self.system), samples(self.baseline))


def _sample(entry: Entry, bucket: int | None) -> Sample:
    if bucket is None:
        return entry.sample
    return Sample(entry.key.metric, bucket_rows(entry.scored.rows, entry.lengths or ())[bucket])


class Conclusions:
    def __init__(self, study: StudyRecord, entries: Sequence[Entry]) -> None:
        self.study = study
        self.pairs: dict[tuple[str, str], list[Pair]] = defaultdict(list)  # by dataset and system
        for pair in _pairs(study, entries):
            self.pairs[pair.names["dataset"], pair.names["system"]].append(pair)
        self.looks = {names: self._look(pairs) for names, pairs in self.pairs.items()}

    @property
    def wanted(self) -> dict[str, int]:
        """The number of seeds, by DATASET/SYSTEM."""
        return {"/".join(names): look.wanted for names, look in self.looks.items()}

    def effects(self) -> Iterator[list[Any]]:
        for names, pair, look in self._each_pair():
            effect = Effect.over(pair.gains(look.seeds), look.seeds, look.effects[0].alpha)
            if effect.seeds:
                found = conclusion(effect, self.study.margin)
                more = more_seeds([effect], self._is_decided) if found == "undecided" else None
                yield [*names, *_measures(effect), found, 1 - effect.alpha, look.wanted, more]

    def effects_by_length(self) -> Iterator[list[Any]]:
        for names, pair, look in self._each_pair():
            entry = next(iter(pair.system.values()))
            if not (entry.lengths and self._is_shown(pair)) or entry.key.test_set == VALID:
                continue
            buckets = by_length(entry.key.metric, entry.scored.rows, entry.lengths)
            for number, bucket in enumerate(buckets):
                if bucket.score is not None and (gains := pair.gains(look.seeds, number)):
                    yield [*names, *bucket[:3], *_measures(Effect.over(gains, look.seeds))]

    def _each_pair(self) -> Iterator[tuple[list[Any], Pair, Look]]:
        for names, pairs in self.pairs.items():
            for pair in pairs:
                yield [pair.names[name] for name in NAMES], pair, self.looks[names]

    def _is_shown(self, pair: Pair) -> bool:
        """Whether it has the first metric and the first selection."""
        names = pair.names
        is_first = names["selection"] in (None, *self.study.selections[:1])
        return is_first and names["metric"] == self.study.datasets[names["dataset"]].metrics[0]

    def _is_decided(self, effects: Sequence[Effect]) -> bool:
        return all(conclusion(effect, self.study.margin) != "undecided" for effect in effects)

    def _look(self, pairs: list[Pair]) -> Look:
        """The pooled test sets decide where to stop, for all of a system's rows."""
        shown = list(filter(self._is_shown, pairs)) or pairs
        deciding = [pair for pair in shown if pair.names["test_set"] == POOLED] or shown
        return stopping_look(
            self._planned_looks(pairs[0]),
            lambda seeds, alpha: [Effect.over(p.gains(seeds), seeds, alpha) for p in deciding],
            self._is_decided,
        )

    def _planned_looks(self, pair: Pair) -> list[list[int]]:
        study, sides = self.study, (pair.system, pair.baseline)
        if pair.names["system"] not in study.systems:
            assert study.sweep
            return [study.sweep.seeds]
        trained = [side for side in sides if next(iter(side.values())).key.recipe]
        listed = [side for side in sides if side not in trained and None not in side]
        if listed:  # no run can add to a list of finished translations
            seeds = study.seeds if trained else [seed for seed in listed[0] if seed]
            return [[seed for seed in seeds if all(seed in side for side in listed)]]
        return planned_looks(study.seeds, study.max_seeds) if trained else [[1]]


def _pairs(study: StudyRecord, entries: Sequence[Entry]) -> Iterator[Pair]:
    """On the test sets. A sweep's systems have the validation set alone."""
    groups: dict[Any, dict[int | None, Entry]] = defaultdict(dict)
    for entry in entries:
        groups[entry.key._replace(seed=None)][entry.key.seed] = entry
    baselines = {key: group for key, group in groups.items() if key.system == study.baseline}
    for key, group in groups.items():
        if key.system != study.baseline and (key.test_set != VALID) == (
            key.system in study.systems
        ):
            for other, baseline in baselines.items():
                if key.meets(other):
                    yield Pair(group, baseline)


def _measures(effect: Effect) -> list[Any]:
    return [effect.seeds, effect.mean, *effect.ends]
