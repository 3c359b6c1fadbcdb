"""From a config to the runs of its studies.

A dataset's files are read only once one of its runs is asked for its identity, so a study does not
need the corpora of the others.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from nmt_repro import paths
from nmt_repro.config.corpora import VALID, Dataset, Preparation, Tokenization
from nmt_repro.config.papers import PAPERS, TARGETS
from nmt_repro.config.schema import Config, FigureName, Search, TableName
from nmt_repro.config.studies import impossible_analyses, trained_systems
from nmt_repro.errors import UserError, unknown
from nmt_repro.jobs.arguments import Member, Scoring
from nmt_repro.jobs.training import Training
from nmt_repro.planning.texts import Corpus, Split
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.records import DatasetSummary, StudyOutline, SweepSummary


@dataclass(frozen=True)
class Data:
    """A dataset, with its files."""

    name: str
    settings: Dataset
    corpus: Corpus

    @property
    def train(self) -> Split:
        return self.corpus.train

    @cached_property
    def preparation(self) -> Preparation:
        """In one spelling, so that equal preparations compare equal."""
        chosen, automatic = self.settings.tokenizers, Preparation(languages=self.settings.languages)
        changes: dict[str, Any] = {
            "tokenizer": "auto" if chosen == automatic.tokenizers else chosen
        }
        if self.settings.segmentation == "word":
            changes["bpe_merges"] = automatic.bpe_merges
        return self.settings.part(Preparation, **changes)

    @cached_property
    def prepared(self) -> str:
        return digest(self.preparation, self.train.identity, self.valid.identity)

    @property
    def key(self) -> str:
        sets = {name: split.identity for name, split in self.corpus.sets.items()}
        return digest(self.prepared, sets, self.settings.published)

    @property
    def summary(self) -> DatasetSummary:
        settings = self.settings
        return DatasetSummary(
            description=settings.description,
            languages=settings.languages,
            generated=settings.generated is not None,
            test_sets=settings.test_sets,
            metrics=list(settings.metrics),
            length_unit=settings.length_unit,
            substitute_for=settings.substitute_for,
            decodes_entities=settings.decodes_entities,
        )

    @property
    def valid(self) -> Split:
        return self.corpus.sets[VALID]

    @property
    def talks(self) -> list[Split]:
        """The given training text, if it names TED talks."""
        formats = {part.format for part in self.settings.train or ()}
        return [self.corpus.given_train] if formats & {"ted", "ted_with_titles"} else []

    @property
    def splits(self) -> list[Split]:
        return [self.train, *self.corpus.sets.values(), *self.talks]

    def scoring(self, sets: Iterable[str]) -> Scoring:
        return Scoring(
            dataset=self.name,
            tokenization=self.preparation.part(Tokenization),
            metrics=list(self.settings.metrics),
            sets={name: self.corpus.sets[name].text for name in sets},
        )

    def scoring_key(self, sets: list[str]) -> str:
        identities = {name: self.corpus.sets[name].identity for name in sets}
        return digest(identities, self.settings.metrics, self.preparation.part(Tokenization))


@dataclass(frozen=True)
class Run:
    """One system, trained on one dataset with one recipe and seed."""

    config: Config
    data: Data
    recipe: str
    system: str
    seed: int
    sets: list[str]  # those that it translates

    @property
    def names(self) -> dict[str, Any]:
        """The wildcards of its paths."""
        return dict(dataset=self.data.name, recipe=self.recipe, system=self.system, seed=self.seed)

    @property
    def label(self) -> str:
        return f"{self.data.name}/{self.recipe}/{self.system}/seed{self.seed}"

    @cached_property
    def training(self) -> Training:
        return Training.resolve(
            self.data.train.identity,
            self.data.preparation,
            self.config.recipes[self.recipe],
            self.config.systems[self.system],
            self.seed,
            [drafter.training for drafter in self.drafters],
            self.data.valid.identity if self.config.recipes[self.recipe].patience else "",
        )

    @cached_property
    def drafters(self) -> list["Run"]:
        """The runs whose translations it trains on."""
        names, sets = self.config.systems[self.system].drafts, self.data.settings.set_names
        return [replace(self, system=name, sets=sets) for name in names]

    @property
    def drafts(self) -> list[str]:
        return [
            paths.DRAFTS.format(fingerprint=run.training.fingerprint, prepared=self.data.prepared)
            for run in self.drafters
        ]

    @property
    def wants_gpu(self) -> bool:
        return self.config.recipes[self.recipe].gpu

    @cached_property
    def search(self) -> Search:
        return self.config.recipes[self.recipe].part(Search)

    @cached_property
    def hashes(self) -> dict[str, str]:
        """The wildcards of the paths that hold its model and what was decoded with it."""
        search = self.search.part(Search, selections=sorted(self.search.selections))
        valid, metric = self.data.valid, self.data.settings.metrics[0]
        return {
            "fingerprint": self.training.fingerprint,
            "search": digest(search, valid.identity, metric),
        }

    @property
    def splits(self) -> list[Split]:
        return [self.data.corpus.sets[name] for name in self.sets]

    @property
    def member(self) -> Member:
        return Member(
            system=self.system,
            seed=self.seed,
            search=self.search,
            training=Path(paths.TRAINING.format(**self.hashes)),
            selection=Path(paths.SELECTION.format(**self.hashes)),
            folder=Path(paths.RUN.format(**self.names)),
        )

    @property
    def settings(self) -> dict[str, Any]:
        return self.training.model_dump(mode="json") | {
            "search": self.search.model_dump(mode="json")
        }

    @property
    def key(self) -> str:
        return digest(self.hashes, self.data.scoring_key(self.sets))


@dataclass(frozen=True)
class External:
    """Finished translations of some of one dataset's test sets."""

    data: Data
    system: str
    translations: dict[str, Split]

    @property
    def names(self) -> dict[str, Any]:
        return dict(dataset=self.data.name, system=self.system)

    @property
    def splits(self) -> list[Split]:
        sets = [self.data.corpus.sets[name] for name in self.translations]
        return [*sets, *self.translations.values()]

    @property
    def key(self) -> str:
        identities = {name: text.identity for name, text in self.translations.items()}
        return digest(identities, self.data.scoring_key(list(self.translations)))


class Plan:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.data = {
            n: Data(n, dataset, Corpus(dataset, config.files))
            for n, dataset in config.datasets.items()
        }
        self._swept = config.swept_systems

    def chosen_studies(self) -> Iterator[str]:
        """Those under `run:`, and those of the papers there."""
        for name in self.config.run:
            for study in PAPERS[TARGETS[name]].studies if name in TARGETS else [name]:
                if study in self.config.unusable:
                    raise UserError(self.config.unusable[study])
                yield study

    @cached_property
    def all_runs(self) -> dict[str, Run]:
        """Of every study, by label."""
        return {run.label: run for study in self.config.studies for run in self.trainings(study)}

    def named_run(self, name: str) -> Run:
        """`name` is the run's folder, with or without results/runs/."""
        label = name.strip("/").rpartition("results/runs/")[2]
        if label in self.all_runs:
            return self.all_runs[label]
        if Path("results/runs", label, "run.json").exists():
            raise UserError(f"no study of the config has {label}. Add the --configfile that has.")
        raise UserError(unknown("run", label, self.all_runs))

    def runs(self, study_name: str) -> Iterator[Run]:
        study = self.config.studies[study_name]
        for dataset in study.datasets:
            for system in trained_systems(self.config, study):
                assert study.recipe
                sweep_seeds = study.sweep and system not in study.systems and study.sweep.seeds
                for seed in sweep_seeds or study.seeds:
                    yield self._run(dataset, study.recipe, system, seed)

    def trainings(self, study_name: str) -> list[Run]:
        """A study's runs, each after any that it needs and the study does not list."""
        runs = (needed for run in self.runs(study_name) for needed in (*run.drafters, run))
        return list({run.label: run for run in runs}.values())

    def _run(self, dataset: str, recipe: str, system: str, seed: int) -> Run:
        data = self.data[dataset]
        # A sweep is tuning, so it never sees a test set.
        sets = [VALID] if system in self._swept else data.settings.set_names
        return Run(self.config, data, recipe, system, seed, sets)

    def externals(self, study_name: str) -> Iterator[External]:
        study = self.config.studies[study_name]
        for dataset in study.datasets:
            for system in study.systems:
                if (external := self.external(dataset, system)).translations:
                    yield external

    def external(self, dataset: str, system: str) -> External:
        data, files = self.data[dataset], self.config.systems[system].translations or {}
        found = {s: files.get(f"{dataset}/{s}", files.get(s)) for s in data.settings.test_sets}
        translations = {name: data.corpus.translation(file) for name, file in found.items() if file}
        return External(data, system, translations)

    def given_splits(self, study_name: str) -> list[Split]:
        """All texts that a study reads from the user's files or from downloads."""
        splits = [split for run in self.runs(study_name) for split in run.data.corpus.given()]
        for external in self.externals(study_name):
            corpus = external.data.corpus
            splits += [corpus.given_sets.get(n, corpus.given_train) for n in external.translations]
            splits += external.translations.values()
        return splits

    def outline(self, study_name: str) -> StudyOutline:
        study = self.config.studies[study_name]
        recipe = study.recipe if trained_systems(self.config, study) else None
        impossible = impossible_analyses(self.config, study)

        sweep = None
        if study.sweep:
            sweep = SweepSummary(
                system=study.sweep.system,
                setting=study.sweep.setting,
                systems=study.sweep.systems,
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
            baseline=study.baseline_system,
            seeds=study.seeds if recipe else [],
            sweep=sweep,
            tables=analyses(study.tables, TableName),
            figures=analyses(study.figures, FigureName),
        )
