"""What a paper's folder holds. Its tables, figures and verdicts read nothing else."""

import shutil
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from nmt_repro import paths
from nmt_repro.config.corpora import VALID
from nmt_repro.config.papers import record_name
from nmt_repro.evaluation.bootstrap import Sample
from nmt_repro.labels import SELECTIONS
from nmt_repro.storage.paper_records import PaperRecord
from nmt_repro.storage.records import DataStats, RunRecord, Statistics, View
from nmt_repro.storage.states import record_of_study
from nmt_repro.storage.study_records import StudyOutline, StudyRecord

V = TypeVar("V", bound=View)
AVERAGE = "average"  # the unweighted mean over the test sets
PAIRS_TOLERANCE = 0.1


def _path(paper: str, name: str) -> Path:
    return Path(paths.PAPER_SOURCE.format(paper=paper, record=name))


def describe(record: PaperRecord) -> None:
    record.save(Path(paths.PAPER_RECORD.format(paper=record.name)))
    for study in record.also:
        copy = _path(record.name, record_name("also", study))
        copy.parent.mkdir(exist_ok=True)
        shutil.copyfile(str(record_of_study(study)), copy)


def _set_up(study: StudyOutline) -> list[str]:
    first_sentence = study.description.partition(". ")[0].rstrip(".")
    return list(filter(None, [first_sentence, f"recipe {study.recipe}"]))


@dataclass(frozen=True)
class Measured:
    """One number of ours, over the seeds that have it."""

    by_seed: dict[int, float]
    planned: int
    absence: str  # what a cell says while no seed has it

    @property
    def mean(self) -> float | None:
        return statistics.fmean(self.by_seed.values()) if self.by_seed else None

    @property
    def sd(self) -> float | None:
        return statistics.stdev(self.by_seed.values()) if len(self.by_seed) > 1 else None

    @property
    def is_complete(self) -> bool:
        return len(self.by_seed) >= self.planned


@dataclass
class Outcome:
    """What there is of one study on one dataset."""

    outline: StudyOutline
    dataset: str
    record: StudyRecord | None
    reductions: list[str]  # empty for the paper's own experiment
    lacks_data: bool = False
    _samples: dict[tuple[str, ...], dict[int, Sample]] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return self.dataset + (f" ({'; '.join(self.reductions)})" if self.reductions else "")

    @property
    def metrics(self) -> list[str]:
        return self.outline.datasets[self.dataset].metrics

    @property
    def test_sets(self) -> list[str]:
        return self.outline.datasets[self.dataset].test_sets

    @property
    def selection_note(self) -> str:
        return f"Each model is its {SELECTIONS[self.outline.selections[0]]}."

    @property
    def stats(self) -> DataStats | None:
        return self.record.data.get(self.dataset) if self.record else None

    def statistics(self, system: str) -> dict[int, Statistics]:
        stored = self.record.statistics if self.record else []
        own = (
            member for member in stored if (member.dataset, member.system) == (self.dataset, system)
        )
        return {member.run.seed: member for member in own if member.run}

    def runs(self, system: str) -> dict[int, RunRecord]:
        return {seed: member.run for seed, member in self.statistics(system).items() if member.run}

    def samples(
        self, system: str, test_set: str, metric: str = "", selection: str = ""
    ) -> dict[int, Sample]:
        """By seed. The defaults are the dataset's first metric and the recipe's first selection."""
        wanted = (test_set, metric or self.metrics[0], selection or self.outline.selections[0])
        if (key := (system, *wanted)) not in self._samples:
            self._samples[key] = {
                seed: Sample(scored.metric, scored.rows)
                for seed, member in self.statistics(system).items()
                for scored in member.scored
                if (scored.test_set, scored.metric, scored.selection) == wanted
            }
        return self._samples[key]

    def score(self, system: str, test_set: str, metric: str = "", selection: str = "") -> Measured:
        names = self.test_sets if test_set == AVERAGE else [test_set]
        sets = [self.samples(system, name, metric, selection) for name in names]
        by_seed = {
            seed: statistics.fmean(samples[seed].score for samples in sets) for seed in sets[0]
        }
        return self.measured(system, by_seed)

    def pooled(self, system: str) -> dict[int, tuple[list[list[int]], list[int]]]:
        """By seed, the statistics of all test sentences, and the lengths of their sources."""
        sets = [self.samples(system, name) for name in self.test_sets]
        return {
            seed: (
                [row for samples in sets for row in samples[seed].rows.astype(int).tolist()],
                [length for name in self.test_sets for length in member.source_lengths[name]],
            )
            for seed, member in self.statistics(system).items()
            if seed in sets[0]
        }

    def measured(self, system: str, by_seed: dict[int, float]) -> Measured:
        unfinished = self.record.unfinished if self.record else []
        has_failed = any((gap.system, gap.state) == (system, "failed") for gap in unfinished)
        absence = "no data" if self.lacks_data else "failed" if has_failed else "not run"
        return Measured(by_seed, len(self.seeds(system)), absence)

    def seeds(self, system: str) -> list[int]:
        sweep = self.outline.sweep
        return sweep.seeds if sweep and system in sweep.systems else self.outline.seeds


class Stored:
    def __init__(self, paper: str) -> None:
        self.name = paper
        self.folder = Path(paths.PAPER.format(paper=paper))
        self.paper = PaperRecord.load(Path(paths.PAPER_RECORD.format(paper=paper)))
        self._outcomes: dict[str, Outcome] = {}

    def load(self, kind: type[V], name: str) -> V | None:
        """None also for a record of earlier settings. That of unfinished runs has a longer key."""
        if name not in self.paper.keys or not _path(self.name, name).exists():
            return None
        record = kind.load(_path(self.name, name))
        return record if record.key.startswith(self.paper.keys[name]) else None

    def by_seed(self, kind: type[V], probe: str, study: str) -> dict[int, V]:
        seeds = self.paper.experiments[study].outline.seeds
        records = {seed: self.load(kind, record_name(probe, study, seed)) for seed in seeds}
        return {seed: record for seed, record in records.items() if record}

    def of_first_seed(self, kind: type[V], probe: str, study: str) -> V | None:
        seed = self.paper.experiments[study].outline.seeds[0]
        return self.load(kind, record_name(probe, study, seed))

    def outcome(self, study: str) -> Outcome:
        if study not in self._outcomes:
            experiment = self.paper.experiments[study]
            records = (self.load(StudyRecord, record_name(k, study)) for k in ("scores", "counts"))
            [dataset] = experiment.outline.datasets
            outcome = Outcome(
                *(experiment.outline, dataset, next(filter(None, records), None)),
                *(experiment.reductions, bool(experiment.missing)),
            )
            if outcome.stats and not outcome.reductions:
                outcome.reductions = list(self._other_counts(study, outcome.stats))
            self._outcomes[study] = outcome
        return self._outcomes[study]

    def _other_counts(self, study: str, stats: DataStats) -> Iterator[str]:
        """Files under the right names may still be another corpus."""
        experiment = self.paper.experiments[study]
        for step, published in experiment.pairs.items():
            if abs(stats.pairs[step] - published) > PAIRS_TOLERANCE * published:
                yield f"{stats.pairs[step]:,} training pairs instead of {published:,}"
        ours = {name: (counts.sentences, counts.references) for name, counts in stats.sets.items()}
        names = sorted(ours.keys() - {VALID} | experiment.sets.keys())
        if others := [name for name in names if ours.get(name) != experiment.sets.get(name)]:
            yield f"other sentences or references in {', '.join(others)}"

    @cached_property
    def others(self) -> list[Outcome]:
        records = (
            StudyRecord.load(_path(self.name, record_name("also", study)))
            for study in self.paper.also
        )
        return [
            Outcome(record, dataset, record, _set_up(record))
            for record in records
            for dataset in record.datasets
            if record.recipe
        ]
