"""A study's `tune`: the trainings that try each setting, and what has come of them.

The outcome follows from the files in results/, so to start again changes nothing.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from nmt_repro import paths
from nmt_repro.config.schema import Study
from nmt_repro.config.studies import recipes_of
from nmt_repro.errors import UserError
from nmt_repro.planning.runs import Run
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.records import Record, SelectionRecord
from nmt_repro.storage.study_records import Trial, TuningSummary


class _Stored(Record):
    """The part of a study's record that is needed here."""

    tuning: TuningSummary | None = None


class Tuning:
    def __init__(self, study: Study, runs: Iterable[Run], records: Iterable[Path]) -> None:
        """`runs` are the study's, with all settings. `records` stand in for missing models."""
        self.study, self.records = study, records
        self.recipes, self.seed = recipes_of(study), study.seeds[0]
        self._recorded: set[str] = set()
        self.trials: dict[tuple[str, str], list[Run]] = {}
        for run in runs:
            if run.seed == self.seed and run.system in study.systems:
                # A trial has no set to translate. Its score is that of its selection.
                self.trials.setdefault((run.data.name, run.system), []).append(
                    replace(run, sets=[])
                )

    @cached_property
    def summary(self) -> TuningSummary:
        """Read once, so that a call's plan stands."""
        trials: dict[str, dict[str, list[Trial]]] = {}
        for (dataset, system), runs in self.trials.items():
            trials.setdefault(dataset, {})[system] = list(map(self._outcome, runs))
        return TuningSummary(grid=self.study.tune, seed=self.seed, trials=trials)

    def best_recipe(self, dataset: str, system: str) -> str | None:
        """Returns a system's best setting, or None until all are tried.

        A sweep's systems follow the one that they vary.
        """
        if self.study.sweep and system not in self.study.systems:
            system = self.study.sweep.system
        best = self.summary.best(dataset, system)
        return None if best is None else self.recipes[best]

    def outcomes(self) -> Iterator[tuple[Run, Trial]]:
        """Yields each trial with its outcome.

        Those that a record speaks for are left out, since their models are never needed again.
        """
        for (dataset, system), runs in self.trials.items():
            for run, trial in zip(runs, self.summary.trials[dataset][system], strict=True):
                if trial.key not in self._recorded:
                    yield run, trial

    @property
    def is_open(self) -> bool:
        return bool(self.summary.undecided)

    def _outcome(self, run: Run) -> Trial:
        try:
            key = digest(run.hashes, run.search.selections[0])
        except UserError:  # its corpus is not here
            return Trial(key="")
        with suppress(UserError):  # not selected yet, or damaged and to be selected again
            chosen = SelectionRecord.load(Path(paths.SELECTION.format(**run.hashes))).chosen
            return Trial(key=key, score=chosen[run.search.selections[0]].score)
        if any(needed.has_diverged for needed in (run, *run.needed)):
            return Trial(key=key, diverged=True)
        if not Path(paths.MODEL.format(**run.hashes)).exists() and key in self._stored:
            self._recorded.add(key)
            return self._stored[key]
        return Trial(key=key)

    @cached_property
    def _stored(self) -> dict[str, Trial]:
        found: dict[str, Trial] = {}
        for path in self.records:
            with suppress(UserError):
                tuning = _Stored.load(path, head_only=True).tuning
                for systems in tuning.trials.values() if tuning else ():
                    found |= {t.key: t for each in systems.values() for t in each if not t.is_open}
        return found
