"""A dataset with its files, a run on it, and finished translations of it, each with its hashes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.config.corpora import COMET, VALID, Dataset, Preparation, Tokenization
from nmt_repro.config.schema import Config, Recipe, Search
from nmt_repro.errors import UserError
from nmt_repro.jobs.arguments import Member, Scoring
from nmt_repro.jobs.training import Training
from nmt_repro.planning.texts import Corpus, Split
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.states import ModelState
from nmt_repro.storage.study_records import DatasetSummary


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
        model = [self.settings.comet_model] if COMET in self.settings.metrics else []
        return digest(
            identities, self.settings.metrics, self.preparation.part(Tokenization), *model
        )


@dataclass(frozen=True)
class Run:
    """One system, trained on one dataset with one recipe and seed."""

    config: Config
    data: Data
    recipe: str
    system: str
    seed: int
    sets: list[str]  # those that it translates. A trial of `tune` has none

    @property
    def names(self) -> dict[str, Any]:
        """The wildcards of its paths."""
        return dict(dataset=self.data.name, recipe=self.recipe, system=self.system, seed=self.seed)

    @property
    def statistics(self) -> str:
        return paths.RUN_STATISTICS.format(**self.names)

    @property
    def label(self) -> str:
        return f"{self.data.name}/{self.recipe}/{self.system}/seed{self.seed}"

    @cached_property
    def recipe_settings(self) -> Recipe:
        """With the keys that its system lays over them."""
        return self.config.systems[self.system].laid_over(self.config.recipes[self.recipe])

    @cached_property
    def design(self) -> Training:
        """Its training as far as the config tells, for which no file is read."""
        recipe, system = self.recipe_settings, self.config.systems[self.system]
        return Training.resolve("", self.data.preparation, recipe, system, self.seed)

    @cached_property
    def training(self) -> Training:
        read = {
            "data": self.data.train.identity,
            "drafters": [drafter.training for drafter in self.drafters],
            "valid_set": self.data.valid.identity if self.design.recipe.patience else "",
        }
        return self.design.model_copy(update=read)

    @cached_property
    def model(self) -> ModelState | None:
        """None while its corpus cannot be read."""
        try:
            return ModelState(self.training.fingerprint)
        except UserError:
            return None

    @property
    def has_diverged(self) -> bool:
        failure = self.model and not self.model.finished and self.model.failure
        return bool(failure and failure.cause == "diverged")

    @property
    def has_edited_method(self) -> bool:
        """Whether the user's method file is another than its finished model was trained with."""
        facts = self.design.method_file and self.model and self.model.facts
        return bool(facts and set(facts.method_files) - {self.design.method_file})

    @cached_property
    def identity(self) -> str:
        """Alike for the runs that share a training, with or without their corpus."""
        return self.model.fingerprint if self.model else digest(self.data.name, self.design)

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
        return self.recipe_settings.gpu

    @cached_property
    def search(self) -> Search:
        return self.recipe_settings.part(Search)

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
    seed: int | None = None  # for one of a list

    @property
    def names(self) -> dict[str, Any]:
        seed = {"seed": str(self.seed)} if self.seed else {}
        return dict(dataset=self.data.name, system=self.system, **seed)

    @property
    def statistics(self) -> str:
        return (paths.EXTERNAL_SEED if self.seed else paths.EXTERNAL_STATISTICS).format(
            **self.names
        )

    @property
    def splits(self) -> list[Split]:
        sets = [self.data.corpus.sets[name] for name in self.translations]
        return [*sets, *self.translations.values()]

    @property
    def key(self) -> str:
        identities = {name: text.identity for name, text in self.translations.items()}
        return digest(identities, self.data.scoring_key(list(self.translations)))


def with_drafters(runs: Iterable[Run]) -> list[Run]:
    """Each comes after any that it needs, also if its study does not list them."""
    return list({needed.label: needed for run in runs for needed in (*run.drafters, run)}.values())
