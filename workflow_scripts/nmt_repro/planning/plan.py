"""From a config to the runs of its studies.

A dataset's files are read only once one of its runs is asked for its identity, so a study does not
need the corpora of the others.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, get_args

from nmt_repro import paths
from nmt_repro.config.corpora import VALID
from nmt_repro.config.grids import written
from nmt_repro.config.looks import planned_looks
from nmt_repro.config.schema import Config, FigureName, Sweep, System, TableName
from nmt_repro.config.studies import impossible_analyses, probe_layer, recipes_of, trained_systems
from nmt_repro.errors import UserError, unknown
from nmt_repro.planning.datasets import Datasets
from nmt_repro.planning.departures import departures_of
from nmt_repro.planning.equal_compute import EqualCompute
from nmt_repro.planning.estimates import Estimates
from nmt_repro.planning.runs import External, Run, with_needed
from nmt_repro.planning.schedule import Schedule
from nmt_repro.planning.texts import Split
from nmt_repro.planning.tuning import Tuning
from nmt_repro.storage.study_records import StudyOutline, SweepSummary, Unfinished


class Plan:
    def __init__(
        self,
        config: Config,
        targets: Iterable[str] = (),
        published: Sequence[Path] = (),
        estimates_budgets: bool = False,
    ) -> None:
        """`targets` are the studies and papers that are asked for, by default those under `run:`.

        `published` are records of studies, whose tuning counts as if it had been done here.

        A study with `equal: compute` has no runs until its FLOPs are counted. With
        `estimates_budgets` it has, so that their cost can be shown. Those must never be started.
        """
        self.config, self._targets, self._published = config, targets, published
        self._estimates_budgets = estimates_budgets
        self.data = Datasets(config)
        self._swept = config.swept_systems
        self._possible: dict[tuple[str, int | None], list[Run]] = {}
        self._schedules: dict[str, Schedule] = {}  # Each is made once, so a call's plan stands.
        self._outlines: dict[str, StudyOutline] = {}
        self._tunings: dict[str, Tuning] = {}
        self._equal: dict[str, EqualCompute] = {}

    def usable(self, study_name: str) -> str:
        if study_name in self.config.unusable:
            raise UserError(self.config.unusable[study_name])
        return study_name

    @cached_property
    def targets(self) -> list[str]:
        """They are read late, since Snakemake knows its own only after it has read the rules."""
        return list(self._targets) or self.config.run

    def schedule(self, target: str) -> Schedule:
        if target not in self._schedules:
            self._schedules[target] = Schedule(self, target)
        return self._schedules[target]

    @cached_property
    def estimates(self) -> Estimates:
        return Estimates(self)

    @cached_property
    def estimated(self) -> "Plan":
        """The same plan with estimated budgets, for showing costs."""
        return Plan(self.config, self.targets, self._published, estimates_budgets=True)

    @cached_property
    def all_runs(self) -> dict[str, Run]:
        """The runs of every study by label, with all tuned settings and all seeds that a look could
        add.
        """
        owners: list[Any] = [*self.config.studies.values(), *self.config.papers.values()]
        limits = [each.max_seeds for owner in owners for each in (owner, *owner.claims.values())]
        most = max(filter(None, limits), default=None)
        runs: list[Run] = []
        for study in self.config.studies:
            if equal := self.equal_compute(study):
                runs += equal.runs.values()
            with suppress(UserError):  # It is reported when that study is asked for.
                runs += [] if self.uncounted(study) else self._candidates(study, most)
        return {run.label: run for run in with_needed(runs)}

    def named_run(self, name: str) -> Run:
        """`name` is the run's folder, with or without results/runs/."""
        label = name.strip("/").rpartition("results/runs/")[2]
        if label in self.all_runs:
            return self.all_runs[label]
        if Path("results/runs", label, "run.json").exists():
            raise UserError(f"no study of the config has {label}. Add the --configfile that has.")
        raise UserError(unknown("run", label, self.all_runs))

    def first_runs(self, study_name: str) -> list[Run]:
        """Returns the runs of the seeds that the config lists."""
        return self.possible_runs(study_name, None)

    def possible_runs(self, study_name: str, max_seeds: int | None) -> list[Run]:
        """Returns the runs up to `max_seeds`.

        With `tune`, a system has those of its best setting, once that is known.
        """
        if self.uncounted(study_name) and not self._estimates_budgets:
            return []
        runs = self._candidates(study_name, max_seeds)
        if not (tuning := self.tuning(study_name)):
            return runs
        best = {
            names: tuning.best_recipe(*names) for names in {(r.data.name, r.system) for r in runs}
        }
        return [run for run in runs if run.recipe == best[run.data.name, run.system]]

    def tuning(self, study_name: str) -> Tuning | None:
        study = self.config.studies[study_name]
        is_plannable = self._estimates_budgets or not self.uncounted(study_name)
        if study.tune and is_plannable and study_name not in self._tunings:
            runs = self._candidates(study_name, None)
            self._tunings[study_name] = Tuning(study, runs, self._records(study_name))
        return self._tunings.get(study_name)

    def equal_compute(self, study_name: str) -> EqualCompute | None:
        study = self.config.studies[study_name]
        if study.equal == "compute" and study_name not in self._equal:
            names = product(study.datasets, recipes_of(study), trained_systems(self.config, study))
            runs = [self.run(*each, study.seeds[0]) for each in names]
            self._equal[study_name] = EqualCompute(runs, study.systems, self._records(study_name))
        return self._equal.get(study_name)

    def uncounted(self, study_name: str) -> list[Run]:
        """Returns the runs whose FLOPs must be counted before the study's budgets are known."""
        equal = self.equal_compute(study_name)
        return equal.uncounted if equal else []

    def _records(self, study_name: str) -> list[Path]:
        return [*self._published, Path(paths.STUDY_RECORD.format(study=study_name))]

    def trials(self, study_name: str, with_diverged: bool = True) -> list[Run]:
        """Returns the trainings of its tuning."""
        outcomes = tuning.outcomes() if (tuning := self.tuning(study_name)) else ()
        return [run for run, trial in outcomes if with_diverged or not trial.diverged]

    def is_preparing(self, study_name: str) -> bool:
        """Whether this round has yet to count its FLOPs or to tune it, and so to find its runs."""
        if not (tuning := self.tuning(study_name)) or not tuning.is_open:
            return bool(self.uncounted(study_name))
        left_out = {run.label for run, _ in tuning.outcomes()} - self.labels(study_name)
        open_trials = {run.label for run, trial in tuning.outcomes() if trial.is_open}
        return not left_out or bool(open_trials - left_out)

    def _candidates(self, study_name: str, max_seeds: int | None) -> list[Run]:
        if (study_name, max_seeds) not in self._possible:
            study, runs = self.config.studies[study_name], []
            for dataset, system in product(study.datasets, trained_systems(self.config, study)):
                sweep_seeds = study.sweep and system not in study.systems and study.sweep.seeds
                seeds = planned_looks(sweep_seeds or study.seeds, max_seeds)[-1]
                for recipe in recipes_of(study):
                    runs += [self.run(dataset, recipe, system, seed) for seed in seeds]
            if equal := self.equal_compute(study_name):
                runs = list(map(equal.lengthened, runs))
            self._possible[study_name, max_seeds] = runs
        return self._possible[study_name, max_seeds]

    def labels(self, study_name: str) -> set[str]:
        """Returns those of the runs that the targets ask for. A paper may ask for fewer or more."""
        asking = [target for target in self._papers_of(study_name) if target in self.targets]
        asking += [study_name] * (study_name in self.targets or not asking)
        return set().union(*(self.schedule(target).labels for target in asking))

    def runs(self, study_name: str) -> list[Run]:
        """Returns those that are asked for, and any further seeds that a paper has had scored."""
        labels, most = self.labels(study_name), self.schedule(study_name).max_seeds or 0
        for paper in map(self.schedule, self._papers_of(study_name)):
            most = max(most, paper.max_seeds or 0)
            runs = self.possible_runs(study_name, paper.max_seeds) if paper.max_seeds else ()
            scored = {run.label for run in runs if Path(run.statistics).exists()} - labels
            labels |= scored and scored & paper.labels
        return [run for run in self.possible_runs(study_name, most or None) if run.label in labels]

    def unscheduled(self, study_name: str) -> list[Unfinished]:
        """Returns the runs of its own seeds that `claims` or `gpu_hours` leave out."""
        labels = self.labels(study_name)
        return [
            Unfinished(dataset=r.data.name, system=r.system, seed=r.seed, state="not run", cause="")
            for r in self.first_runs(study_name)
            if r.label not in labels
        ]

    def _papers_of(self, study_name: str) -> list[str]:
        targets = self.config.paper_targets.items()
        return [
            target for target, name in targets if study_name in self.config.papers[name].studies
        ]

    def probes(self, study_name: str) -> dict[str, str]:
        """Returns the file of each run's probe, by the file of its statistics."""
        study = self.config.studies[study_name]
        if not (layer := probe_layer(self.config, study)):
            return {}
        runs = (run for run in self.runs(study_name) if run.system in study.systems)
        return {run.statistics: run.probe(layer) for run in runs}

    def trainings(self, study_name: str) -> list[Run]:
        labels = self.labels(study_name)
        trials = [run for run in self.trials(study_name) if run.label in labels]
        return with_needed([*trials, *self.runs(study_name)])

    def run(self, dataset: str, recipe: str, system: str, seed: int) -> Run:
        data = self.data[dataset]
        # A sweep is tuning, so it never sees a test set.
        sets = [VALID] if system in self._swept else data.settings.set_names
        return Run(self.config, self.data, data, recipe, system, seed, sets)

    def externals(self, study_name: str) -> Iterator[External]:
        study = self.config.studies[study_name]
        for dataset in study.datasets:
            for system in study.systems:
                for seed in self.config.systems[system].translated_seeds:
                    if (external := self.external(dataset, system, seed)).translations:
                        yield external

    def external(self, dataset: str, system: str, seed: int | None = None) -> External:
        data, files = self.data[dataset], self.config.systems[system].translations or {}
        found = {s: files.get(f"{dataset}/{s}", files.get(s)) for s in data.settings.test_sets}
        translations = {
            name: data.corpus.translation(by_seed[(seed or 1) - 1])
            for name, by_seed in found.items()
            if by_seed
        }
        return External(data, system, translations, seed)

    def given_splits(self, study_name: str) -> list[Split]:
        """All texts that a study reads from the user's files or from downloads."""
        runs = [*self.trainings(study_name), *with_needed(self.uncounted(study_name))]
        splits = [split for run in runs for split in run.training_data.corpus.given()]
        for external in self.externals(study_name):
            corpus = external.data.corpus
            splits += [corpus.given_sets.get(n, corpus.given_train) for n in external.translations]
            splits += external.translations.values()
        return splits

    def study_outline(self, study_name: str) -> StudyOutline:
        """Returns the outline with the study's own looks, for which its corpus must be there."""
        if study_name not in self._outlines:
            schedule = self.schedule(study_name)
            looks = {
                "max_seeds": self.config.studies[study_name].max_seeds,
                "first_look": schedule.first_look,
                "left_out": schedule.left_out,
            }
            self._outlines[study_name] = self.outline(study_name).model_copy(update=looks)
        return self._outlines[study_name]

    def outline(self, study_name: str) -> StudyOutline:
        study = self.config.studies[study_name]
        recipe = study.recipe if trained_systems(self.config, study) else None
        impossible = impossible_analyses(self.config, study)

        sweep = None
        if study.sweep:
            sweep = SweepSummary(
                system=study.sweep.system,
                setting=study.sweep.setting,
                systems=_swept_values(study.sweep),
                seeds=study.sweep.seeds or study.seeds,
            )

        def analyses(listed: list[Any] | None, known: Any) -> list[str]:
            names = get_args(known) if listed is None else dict.fromkeys(listed)
            return [name for name in names if name not in impossible]

        return StudyOutline(
            name=study_name,
            description=study.description,
            datasets={name: self.data[name].summary for name in study.datasets},
            recipe=recipe,
            selections=list(self.config.recipes[recipe].selections) if recipe else [],
            systems=study.systems,
            system_notes={
                s: note for s in study.systems if (note := _note(self.config.systems[s]))
            },
            labels={s: label for s in study.systems if (label := self.config.systems[s].label)},
            baseline=study.baseline_system,
            seeds=study.seeds if recipe else [],
            sweep=sweep,
            tables=analyses(study.tables, TableName),
            figures=analyses(study.figures, FigureName),
            margin=study.margin,
            equal=study.equal,
            flops=equal.counts if (equal := self.equal_compute(study_name)) else {},
            is_counted=not self.uncounted(study_name),
            probe_layer=probe_layer(self.config, study),
            claims=study.claims,
            departures=departures_of(self.config, study_name),
            tuning=tuning.summary if (tuning := self.tuning(study_name)) else None,
            overlays={s: keys for s in study.systems if (keys := self.config.systems[s].recipe)},
        )


def _note(system: System) -> str:
    """Returns what a reader of its scores must know of a system."""
    facts = [f"trained on {system.dataset}"] if system.dataset else []
    if parent := system.init_from:
        facts.append(
            f"started from {parent.system}, as trained on {parent.dataset} with the recipe "
            f"{parent.recipe}"
        )
    return " ".join(filter(None, [f"{', and '.join(facts)}." if facts else "", system.note]))


def _swept_values(sweep: Sweep) -> dict[str, Any]:
    """Numbers lie on an axis. If one value is no number, all are labels."""
    if all(type(value) in (int, float) for value in sweep.values):
        return sweep.systems
    return {name: written(value) for name, value in sweep.systems.items()}
