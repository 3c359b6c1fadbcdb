"""Writes a study's scores, tests and effects as CSV files, from its record."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

from nmt_repro import paths
from nmt_repro.config.corpora import VALID
from nmt_repro.evaluation.bootstrap import Comparison, compare
from nmt_repro.evaluation.conclusions import EFFECT_COLUMNS, LENGTH_COLUMNS, Conclusions
from nmt_repro.evaluation.entries import Entry, ScoreKey
from nmt_repro.evaluation.lengths import Bucket
from nmt_repro.evaluation.pairs import Scores
from nmt_repro.evaluation.word_accuracy import WORD_COLUMNS, word_rows
from nmt_repro.storage.csv_files import write_csv
from nmt_repro.storage.study_records import StudyRecord, WantedSeeds

COST_COLUMNS = (
    *("dataset", "recipe", "system", "updates"),
    *("parameters", "training_parameters", "training_flops"),
)


def write_scores(record: Path) -> StudyRecord:
    study, folder = StudyRecord.load(record), record.parent
    scores = Scores(study)
    entries = scores.entries
    tested = [entry for entry in entries if entry.key.test_set != VALID]
    write_csv(
        folder / "scores.csv",
        [*ScoreKey._fields, "score", "signature"],
        ([*entry.key, entry.sample.score, entry.signature] for entry in entries),
    )
    write_csv(
        folder / "significance.csv",
        [*ScoreKey._fields[:3], "baseline", *ScoreKey._fields[3:], *Comparison._fields],
        _comparisons(tested, study.baseline),
    )
    write_csv(
        folder / "by_length.csv",
        [*ScoreKey._fields, *Bucket._fields],
        ([*entry.key, *bucket] for entry in tested for bucket in entry.buckets),
    )
    conclusions = Conclusions(scores)
    write_csv(folder / "effects.csv", EFFECT_COLUMNS, conclusions.effects())
    write_csv(folder / "effects_by_length.csv", LENGTH_COLUMNS, conclusions.effects_by_length())
    write_csv(folder / "words.csv", WORD_COLUMNS, word_rows(study, conclusions.looks))
    write_csv(folder / "costs.csv", COST_COLUMNS, _costs(study))
    if study.max_seeds:
        wanted = WantedSeeds(key=study.first_look, seeds=conclusions.wanted)
        wanted.save(folder / paths.WANTED_SEEDS)
    return study


def _costs(study: StudyRecord) -> Iterator[list[Any]]:
    """Yields a row for each trained system. `patience` can stop seeds apart, so it has the mean."""
    for dataset, system in dict.fromkeys((s.dataset, s.system) for s in study.statistics if s.run):
        runs, flops = study.trained(dataset, system), study.training_flops(dataset, system)
        updates = round(fmean(run.updates for run in runs))
        sizes = runs[0].selection.decoding_parameters, runs[0].parameters
        yield [dataset, runs[0].recipe, system, updates, *sizes, flops and round(flops)]


def _comparisons(entries: list[Entry], baseline: str) -> Iterator[list[Any]]:
    """A row of finished translations carries the recipe, seed and selection that they meet."""
    baselines = [entry for entry in entries if entry.key.system == baseline]
    for entry in entries:
        for other in baselines:
            if entry.key.system != baseline and entry.key.meets(other.key):
                pairs = zip(entry.key, other.key, strict=True)
                names = [theirs if ours is None else ours for ours, theirs in pairs]
                yield [*names[:3], baseline, *names[3:], *compare(entry.sample, other.sample)]
