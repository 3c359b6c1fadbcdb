"""Writes a study's scores.csv, significance.csv and by_length.csv from its record."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from nmt_repro.config.corpora import POOLED, VALID
from nmt_repro.evaluation.bootstrap import Comparison, Sample, compare
from nmt_repro.evaluation.lengths import Bucket, by_length
from nmt_repro.storage.records import Scored, Statistics, StudyRecord


class ScoreKey(NamedTuple):
    dataset: str
    recipe: str | None
    system: str
    seed: int | None
    selection: str | None
    test_set: str
    metric: str


@dataclass(frozen=True)
class Entry:
    key: ScoreKey
    scored: Scored
    sample: Sample
    lengths: list[int] | None


def write_scores(record: Path) -> None:
    study, folder = StudyRecord.load(record), record.parent
    entries = [entry for statistics in study.statistics for entry in _entries(study, statistics)]
    tested = [entry for entry in entries if entry.key.test_set != VALID]
    _write(
        folder / "scores.csv",
        [*ScoreKey._fields, "score", "signature"],
        ([*entry.key, entry.sample.score, entry.scored.signature] for entry in entries),
    )
    _write(
        folder / "significance.csv",
        [*ScoreKey._fields[:3], "baseline", *ScoreKey._fields[3:], *Comparison._fields],
        _comparisons(tested, study.baseline),
    )
    _write(
        folder / "by_length.csv",
        [*ScoreKey._fields, *Bucket._fields],
        (
            [*entry.key, *bucket]
            for entry in tested
            if entry.lengths
            for bucket in by_length(entry.key.metric, entry.scored.rows, entry.lengths)
        ),
    )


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
            run.seed if run else None,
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


def _comparisons(entries: list[Entry], baseline: str) -> Iterator[list[Any]]:
    """Trained systems meet at equal seed and selection. Finished translations meet every run."""
    baselines = defaultdict(list)
    for entry in entries:
        if entry.key.system == baseline:
            baselines[entry.key.dataset, entry.key.test_set, entry.key.metric].append(entry)
    for entry in entries:
        key = entry.key
        if key.system == baseline:
            continue
        for other in baselines[key.dataset, key.test_set, key.metric]:
            both_trained = key.recipe and other.key.recipe
            if both_trained and key != other.key._replace(system=key.system):
                continue
            named = key if key.recipe else other.key._replace(system=key.system)
            yield [*named[:3], baseline, *named[3:], *compare(entry.sample, other.sample)]


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        for row in rows:
            writer.writerow(round(v, 6) if isinstance(v, float) else v for v in row)
