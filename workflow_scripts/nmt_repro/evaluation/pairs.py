"""Two systems of a study under one selection, set and metric. Every effect on scores is of one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nmt_repro.config.looks import planned_looks
from nmt_repro.evaluation.effects import Gain, Gains
from nmt_repro.evaluation.entries import Entry, ScoreKey, study_entries
from nmt_repro.storage.study_records import StudyRecord

BySeed = Mapping[int | None, Entry]  # A single file of finished translations has the seed None.


@dataclass(frozen=True)
class Pair:
    system: BySeed
    baseline: BySeed

    @property
    def first(self) -> Entry:
        return next(iter(self.system.values()))

    @property
    def names(self) -> dict[str, Any]:
        ours, theirs = self.first.key, next(iter(self.baseline.values())).key
        trained = ours if ours.recipe else theirs
        return trained._asdict() | {"system": ours.system, "baseline": theirs.system}

    def gains(self, chosen: NDArray[np.bool_] | None = None) -> Gains:
        """Returns the difference in each seed, on all sentences or on the chosen ones."""
        ours, theirs = (
            {s: e.sample if chosen is None else e.sample_of(chosen) for s, e in side.items()}
            for side in (self.system, self.baseline)
        )
        has_single_file, gains = None in ours or None in theirs, {}
        for seed in [seed for seed in ours | theirs if seed is not None] or [1]:
            own, other = (side.get(seed) or side.get(None) for side in (ours, theirs))
            if own and other:
                resampled = own.resampled_scores - other.resampled_scores
                gains[seed] = Gain(own.score - other.score, resampled, has_single_file)
        return gains


class Scores:
    """A study's scores, by their names."""

    def __init__(self, study: StudyRecord) -> None:
        self.study, self.entries = study, study_entries(study)

    @cached_property
    def _sides(self) -> dict[ScoreKey, BySeed]:
        sides: dict[ScoreKey, dict[int | None, Entry]] = defaultdict(dict)
        for entry in self.entries:
            sides[entry.key._replace(seed=None)][entry.key.seed] = entry
        return dict(sides)

    def pairs(self, dataset: str, system: str, against: str) -> Iterator[Pair]:
        """Yields the two under each selection, set and metric that they share."""
        ours, theirs = (
            {key: side for key, side in self._sides.items() if key[0:3:2] == (dataset, name)}
            for name in (system, against)
        )
        for key, side in ours.items():
            yield from (Pair(side, other) for name, other in theirs.items() if key.meets(name))

    def by_set(
        self,
        dataset: str,
        system: str,
        against: str,
        selection: str = "",
        metric: str | None = None,
    ) -> dict[str, Pair]:
        """Returns the pairs of one selection and one metric, by default the first ones."""
        selections = [None, selection] if selection else [None, *self.study.selections[:1]]
        return {
            pair.names["test_set"]: pair
            for pair in self.pairs(dataset, system, against)
            if pair.names["selection"] in selections
            and pair.names["metric"] == (metric or self.study.datasets[dataset].metrics[0])
        }

    def looks(self, dataset: str, systems: Sequence[str], max_seeds: int | None) -> list[list[int]]:
        """Returns the seeds of each planned look at a comparison of these systems."""
        study, listed, is_trained = self.study, list[list[int]](), False
        for system in systems:
            members = [m for m in study.statistics if (m.dataset, m.system) == (dataset, system)]
            is_trained |= not members or bool(members[0].run)
            listed += filter(None, [[m.seed for m in members if m.seed is not None]])
        is_swept = study.sweep and not study.sweep.systems.keys().isdisjoint(systems)
        seeds = study.sweep.seeds if study.sweep and is_swept else study.seeds
        if listed:  # No run can add to a list of finished translations.
            return [
                [s for s in (seeds if is_trained else listed[0]) if all(s in x for x in listed)]
            ]
        return planned_looks(seeds, max_seeds) if is_trained else [[1]]
