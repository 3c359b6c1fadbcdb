"""A study's record as a flat list of scores, each with what is needed to resample it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nmt_repro.config.corpora import POOLED
from nmt_repro.evaluation.bootstrap import Sample
from nmt_repro.evaluation.lengths import Bucket, by_length
from nmt_repro.storage.records import Scored, Statistics
from nmt_repro.storage.study_records import StudyRecord


class ScoreKey(NamedTuple):
    dataset: str
    recipe: str | None
    system: str
    seed: int | None
    selection: str | None
    test_set: str
    metric: str

    def meets(self, other: "ScoreKey") -> bool:
        """Whether the two are compared: at equal seed and selection, where both have one."""
        pairs = zip(self._replace(system=other.system, recipe=other.recipe), other, strict=True)
        return all(ours == theirs or None in (ours, theirs) for ours, theirs in pairs)


@dataclass(frozen=True)
class Entry:
    key: ScoreKey
    parts: Sequence[Scored]  # one, or that of each test set where they are pooled
    lengths: NDArray[Any] | None  # of the sources
    groups: NDArray[Any] | None  # where sentences are repeated, a number for each distinct one

    @cached_property
    def rows(self) -> NDArray[Any]:
        return np.concatenate([part.rows.table() for part in self.parts])

    @cached_property
    def sample(self) -> Sample:
        return Sample(self.key.metric, self.rows, self.groups)

    @cached_property
    def buckets(self) -> list[Bucket]:
        return list(by_length(self.key.metric, self.rows, self.lengths))

    def sample_of(self, chosen: NDArray[np.bool_]) -> Sample:
        groups = None if self.groups is None else self.groups[chosen]
        return Sample(self.key.metric, self.rows[chosen], groups)

    @property
    def signature(self) -> str:
        first, *others = dict.fromkeys(part.signature for part in self.parts)
        return re.sub(r"nrefs:\w+", "nrefs:var", first) if others else first


def study_entries(study: StudyRecord) -> list[Entry]:
    return [entry for statistics in study.statistics for entry in _entries(study, statistics)]


def groups_of(study: StudyRecord, dataset: str, test_set: str) -> NDArray[Any] | None:
    """Returns the set's repeats. They come from one member, so that all are resampled alike."""
    whole = set(study.datasets[dataset].test_sets) if test_set == POOLED else set()
    for member in study.statistics:
        is_known = member.dataset == dataset and test_set in member.repeats
        if is_known and whole <= {scored.test_set for scored in member.scored}:
            return np.array(member.repeats[test_set])
    return None


def _entries(study: StudyRecord, statistics: Statistics) -> Iterator[Entry]:
    """All test sets are also one corpus, where there are several and the system has them all."""
    run, dataset, lengths = statistics.run, statistics.dataset, statistics.source_lengths
    test_sets = study.datasets[dataset].test_sets
    by_set: dict[tuple[str | None, str], dict[str, Scored]] = defaultdict(dict)
    for scored in statistics.scored:
        by_set[scored.selection, scored.metric][scored.test_set] = scored
    named = [(scored.test_set, [scored]) for scored in statistics.scored]
    for found in by_set.values():
        if len(test_sets) > 1 and found.keys() >= set(test_sets):
            named.append((POOLED, [found[name] for name in test_sets]))
    for name, parts in named:
        names = (dataset, run.recipe if run else None, statistics.system, statistics.any_seed)
        key = ScoreKey(*names, parts[0].selection, name, parts[0].metric)
        sizes = [lengths[part.test_set] for part in parts if part.test_set in lengths]
        known = np.concatenate(sizes) if len(sizes) == len(parts) else None
        yield Entry(key, parts, known, groups_of(study, dataset, name))
