"""Writes a study's scores, tests and effects as CSV files, from its record."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.config.corpora import VALID
from nmt_repro.evaluation.bootstrap import Comparison, compare
from nmt_repro.evaluation.conclusions import EFFECT_COLUMNS, LENGTH_COLUMNS, Conclusions
from nmt_repro.evaluation.entries import Entry, ScoreKey, study_entries
from nmt_repro.evaluation.lengths import Bucket, by_length
from nmt_repro.evaluation.word_accuracy import WORD_COLUMNS, word_rows
from nmt_repro.storage.study_records import StudyRecord, WantedSeeds


def write_scores(record: Path) -> None:
    study, folder = StudyRecord.load(record), record.parent
    entries = study_entries(study)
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
    conclusions = Conclusions(study, entries)
    _write(folder / "effects.csv", EFFECT_COLUMNS, conclusions.effects())
    _write(folder / "effects_by_length.csv", LENGTH_COLUMNS, conclusions.effects_by_length())
    _write(folder / "words.csv", WORD_COLUMNS, word_rows(study, conclusions.looks))
    if study.max_seeds:
        wanted = WantedSeeds(key=study.first_look, seeds=conclusions.wanted)
        wanted.save(folder / paths.WANTED_SEEDS)


def _comparisons(entries: list[Entry], baseline: str) -> Iterator[list[Any]]:
    """A row of finished translations carries the recipe, seed and selection that they meet."""
    baselines = [entry for entry in entries if entry.key.system == baseline]
    for entry in entries:
        for other in baselines:
            if entry.key.system != baseline and entry.key.meets(other.key):
                pairs = zip(entry.key, other.key, strict=True)
                names = [theirs if ours is None else ours for ours, theirs in pairs]
                yield [*names[:3], baseline, *names[3:], *compare(entry.sample, other.sample)]


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        for row in rows:
            writer.writerow(round(v, 6) if isinstance(v, float) else v for v in row)
