"""A study's record as a flat list of scores, each with what is needed to resample it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from nmt_repro.config.corpora import POOLED
from nmt_repro.evaluation.bootstrap import Sample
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
    scored: Scored
    sample: Sample
    lengths: list[int] | None


def study_entries(study: StudyRecord) -> list[Entry]:
    return [entry for statistics in study.statistics for entry in _entries(study, statistics)]


def _entries(study: StudyRecord, statistics: Statistics) -> Iterator[Entry]:
    run, lengths = statistics.run, dict(statistics.source_lengths)
    test_sets = study.datasets[statistics.dataset].test_sets
    if all(name in lengths for name in test_sets):
        lengths[POOLED] = [length for name in test_sets for length in lengths[name]]
    for scored in [*statistics.scored, *_pooled(statistics.scored, test_sets)]:
        key = ScoreKey(
            statistics.dataset,
            run.recipe if run else None,
            statistics.system,
            statistics.any_seed,
            scored.selection,
            scored.test_set,
            scored.metric,
        )
        yield Entry(key, scored, Sample(scored.metric, scored.rows), lengths.get(scored.test_set))


def _pooled(scored: list[Scored], test_sets: list[str]) -> Iterator[Scored]:
    """All test sets as one corpus, where there are several and the system translated them all."""
    groups: dict[tuple[str | None, str], dict[str, Scored]] = defaultdict(dict)
    for entry in scored:
        groups[entry.selection, entry.metric][entry.test_set] = entry
    for by_set in groups.values():
        if len(test_sets) > 1 and by_set.keys() >= set(test_sets):
            parts = [by_set[name] for name in test_sets]
            signature = parts[0].signature
            if any(part.signature != signature for part in parts):
                signature = re.sub(r"nrefs:\w+", "nrefs:var", signature)
            rows = [row for part in parts for row in part.rows]
            changes = {"test_set": POOLED, "signature": signature, "rows": rows}
            yield parts[0].model_copy(update=changes)
