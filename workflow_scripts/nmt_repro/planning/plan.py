"""From a config to the runs of its studies.

A dataset's files are read only once one of its runs is asked for its identity, so a study does not
need the corpora of the others.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, get_args

from nmt_repro import paths
from nmt_repro.config.corpora import VALID
from nmt_repro.config.grids import written
from nmt_repro.config.looks import planned_looks
from nmt_repro.config.schema import Config, FigureName, Sweep, TableName
from nmt_repro.config.studies import impossible_analyses, recipes_of, trained_systems
from nmt_repro.errors import UserError, unknown
from nmt_repro.planning.runs import Data, External, Run, with_drafters
from nmt_repro.planning.texts import Corpus, Split
from nmt_repro.planning.tuning import Tuning
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.study_records import StudyOutline, SweepSummary, WantedSeeds


class Plan:
    def __init__(self, config: Config, published: Sequence[Path] = ()) -> None:
        """`published` are records of studies, whose tuning counts as if it had been done here."""
        self.config, self._published = config, published
        self.data = {
            n: Data(n, dataset, Corpus(dataset, config.files))
            for n, dataset in config.datasets.items()
        }
        self._swept = config.swept_systems
        self._possible: dict[tuple[str, int | None], list[Run]] = {}
        self._wanted: dict[str, dict[str, int]] = {}  # read once, so that a call's plan stands
        self._tunings: dict[str, Tuning] = {}

    def usable(self, study_name: str) -> str:
        if study_name in self.config.unusable:
            raise UserError(self.config.unusable[study_name])
        return study_name

    @cached_property
    def all_runs(self) -> dict[str, Run]:
        """Of every study, by label, with all seeds that a look could add and all tuned settings."""
        limits = [study.max_seeds for study in self.config.studies.values()]
        limits += [paper.max_seeds for paper in self.config.papers.values()]
        most = max(filter(None, limits), default=None)
        runs = (run for study in self.config.studies for run in self._candidates(study, most))
        return {run.label: run for run in with_drafters(runs)}

    def named_run(self, name: str) -> Run:
        """`name` is the run's folder, with or without results/runs/."""
        label = name.strip("/").rpartition("results/runs/")[2]
        if label in self.all_runs:
            return self.all_runs[label]
        if Path("results/runs", label, "run.json").exists():
            raise UserError(f"no study of the config has {label}. Add the --configfile that has.")
        raise UserError(unknown("run", label, self.all_runs))

    def first_runs(self, study_name: str) -> list[Run]:
        """Those of the seeds that the config lists."""
        return self.possible_runs(study_name, None)

    def possible_runs(self, study_name: str, max_seeds: int | None) -> list[Run]:
        """With `tune`, those of each system's best setting, once that is known."""
        runs = self._candidates(study_name, max_seeds)
        if not (tuning := self.tuning(study_name)):
            return runs
        best = {
            names: tuning.best_recipe(*names) for names in {(r.data.name, r.system) for r in runs}
        }
        return [run for run in runs if run.recipe == best[run.data.name, run.system]]

    def tuning(self, study_name: str) -> Tuning | None:
        if self.config.studies[study_name].tune and study_name not in self._tunings:
            records = [*self._published, Path(paths.STUDY_RECORD.format(study=study_name))]
            self._tunings[study_name] = Tuning(self.config, study_name, self.data, records)
        return self._tunings.get(study_name)

    def trials(self, study_name: str) -> list[Run]:
        """The trainings of its tuning."""
        tuning = self.tuning(study_name)
        return [run for run, _ in tuning.outcomes()] if tuning else []

    def _candidates(self, study_name: str, max_seeds: int | None) -> list[Run]:
        if (study_name, max_seeds) not in self._possible:
            study, runs = self.config.studies[study_name], []
            for dataset, system in product(study.datasets, trained_systems(self.config, study)):
                sweep_seeds = study.sweep and system not in study.systems and study.sweep.seeds
                seeds = planned_looks(sweep_seeds or study.seeds, max_seeds)[-1]
                for recipe in recipes_of(study):
                    runs += [self._run(dataset, recipe, system, seed) for seed in seeds]
            self._possible[study_name, max_seeds] = runs
        return self._possible[study_name, max_seeds]

    def runs(self, study_name: str) -> Iterator[Run]:
        """The first ones, and those that the study's looks have asked for so far."""
        study = self.config.studies[study_name]
        wanted = {(run.data.name, run.system, run.seed) for run in self.first_runs(study_name)}
        if study.max_seeds and study_name not in self._wanted:
            folder = Path(paths.STUDY.format(study=study_name))
            self._wanted[study_name] = WantedSeeds.read(folder, lambda: self.first_look(study_name))
        seeds = planned_looks(study.seeds, study.max_seeds)[-1]
        for name, count in self._wanted.get(study_name, {}).items():
            dataset, system = name.split("/")
            wanted.update(product([dataset], [system, study.baseline_system], seeds[:count]))
        possible = self.possible_runs(study_name, study.max_seeds)
        return (run for run in possible if (run.data.name, run.system, run.seed) in wanted)

    def first_look(self, study_name: str) -> str:
        """Identifies all that decides whether a study's comparisons get more seeds."""
        study = self.config.studies[study_name]
        members: list[Run | External] = [*self.first_runs(study_name), *self.externals(study_name)]
        selections = self.config.recipes[study.recipe].selections if study.recipe else []
        rule = [study.systems, study.baseline_system, study.max_seeds, study.margin, selections[:1]]
        return digest(rule, [member.key for member in members])

    def trainings(self, study_name: str) -> list[Run]:
        return with_drafters([*self.trials(study_name), *self.runs(study_name)])

    def _run(self, dataset: str, recipe: str, system: str, seed: int) -> Run:
        data = self.data[dataset]
        # A sweep is tuning, so it never sees a test set.
        sets = [VALID] if system in self._swept else data.settings.set_names
        return Run(self.config, data, recipe, system, seed, sets)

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
        splits = [split for run in self.trainings(study_name) for split in run.data.corpus.given()]
        for external in self.externals(study_name):
            corpus = external.data.corpus
            splits += [corpus.given_sets.get(n, corpus.given_train) for n in external.translations]
            splits += external.translations.values()
        return splits

    def _edited_methods(self, study_name: str) -> dict[str, str]:
        edited: dict[str, list[Run]] = {}
        for run in {
            r.label: r for r in (*self.trials(study_name), *self.runs(study_name))
        }.values():
            if run.has_edited_method:
                edited.setdefault(run.system, []).append(run)
        return {
            system: f"methods/{runs[0].design.method.module}.py has changed since {system} was "
            f"trained, so its scores are those of the earlier file. To train again: "
            f"{paths.COMMAND} retrain {' '.join(run.label for run in runs)}"
            for system, runs in edited.items()
        }

    def study_outline(self, study_name: str) -> StudyOutline:
        """For the study as a target of its own. A paper has its own looks."""
        max_seeds = self.config.studies[study_name].max_seeds
        looks = (
            {"max_seeds": max_seeds, "first_look": self.first_look(study_name)} if max_seeds else {}
        )
        return self.outline(study_name).model_copy(update=looks)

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
            system_notes={s: note for s in study.systems if (note := self.config.systems[s].note)},
            labels={s: label for s in study.systems if (label := self.config.systems[s].label)},
            edited_methods=self._edited_methods(study_name),
            baseline=study.baseline_system,
            seeds=study.seeds if recipe else [],
            sweep=sweep,
            tables=analyses(study.tables, TableName),
            figures=analyses(study.figures, FigureName),
            margin=study.margin,
            tuning=tuning.summary if (tuning := self.tuning(study_name)) else None,
            overlays={s: keys for s in study.systems if (keys := self.config.systems[s].recipe)},
        )


def _swept_values(sweep: Sweep) -> dict[str, Any]:
    """Numbers lie on an axis. If one value is no number, all are labels."""
    if all(type(value) in (int, float) for value in sweep.values):
        return sweep.systems
    return {name: written(value) for name, value in sweep.systems.items()}
