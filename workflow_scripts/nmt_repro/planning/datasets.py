"""A dataset with its files and their hashes, also as a fine-tuned run is trained on it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from nmt_repro import paths
from nmt_repro.config.corpora import COMET, VALID, Dataset, Preparation, Published, Tokenization
from nmt_repro.config.schema import Config
from nmt_repro.config.values import MAX_NAME
from nmt_repro.jobs.arguments import DataChecks, Scoring
from nmt_repro.planning.borrowed import BorrowedCorpus
from nmt_repro.planning.texts import Corpus, Split
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.study_records import DatasetSummary

_OF_SUBWORDS = ("segmentation", "bpe_merges", "vocabulary", "min_count")


@dataclass(frozen=True)
class Data:
    """A dataset, with its files."""

    name: str
    settings: Dataset
    corpus: Corpus
    parent: "Data | None" = None  # the data whose subwords it takes, instead of learning its own
    entry: str = ""  # for a derived one, the name of the dataset whose training text it has

    @property
    def train(self) -> Split:
        return self.corpus.train

    @cached_property
    def preparation(self) -> Preparation:
        """The preparation in one spelling, so that equal preparations compare equal."""
        chosen, automatic = self.settings.tokenizers, Preparation(languages=self.settings.languages)
        changes: dict[str, Any] = {
            "tokenizer": "auto" if chosen == automatic.tokenizers else chosen
        }
        if self.settings.segmentation == "word":
            changes["bpe_merges"] = automatic.bpe_merges
        if self.parent:
            changes |= {key: getattr(self.parent.preparation, key) for key in _OF_SUBWORDS}
        return self.settings.part(Preparation, **changes)

    @cached_property
    def prepared(self) -> str:
        learnt = [self.parent.preparation, self.parent.train.identity] if self.parent else []
        return digest(self.preparation, self.train.identity, self.valid.identity, *learnt)

    @property
    def inherited(self) -> str | None:
        """The folder of the subwords that it takes."""
        return paths.SUBWORDS.format(prepared=self.parent.prepared) if self.parent else None

    @property
    def key(self) -> str:
        sets = {name: split.identity for name, split in self.corpus.sets.items()}
        return digest(self.prepared, sets, self.settings.published)

    @property
    def summary(self) -> DatasetSummary:
        settings = self.settings
        return DatasetSummary(
            title=settings.label,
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
    def checks(self) -> DataChecks:
        return self.corpus.checks(self.entry or self.name)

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
            accept=self.settings.accept,
            sets={name: self.corpus.sets[name].text for name in sets},
        )

    def scoring_key(self, sets: list[str]) -> str:
        identities = {name: self.corpus.sets[name].identity for name in sets}
        model = [self.settings.comet_model] if COMET in self.settings.metrics else []
        return digest(
            identities, self.settings.metrics, self.preparation.part(Tokenization), *model
        )


class Datasets(dict[str, Data]):
    """The config's datasets by name, and those that systems' own settings make of them."""

    def __init__(self, config: Config) -> None:
        for name, dataset in config.datasets.items():
            self[name] = Data(name, dataset, Corpus(dataset, config.files))
        self.derived: dict[str, Data] = {}

    def for_training(self, studied: Data, own: str | None, parent: Data | None) -> Data:
        """Returns the text of `own`, with the study's sets and the parent's subwords."""
        data = studied
        if own and own != studied.name:
            changes = {"metrics": studied.settings.metrics, "published": Published()}
            settings = self[own].settings.model_copy(update=changes)
            corpus = BorrowedCorpus(self[own].corpus, studied.corpus)
            data = self._known(Data(f"{own}-for-{studied.name}", settings, corpus, entry=own))
        if parent and (learnt := parent.parent or parent).name != data.name:
            settings = data.settings.model_copy(update={"published": Published()})
            name = f"{data.name}-from-{learnt.name}"
            data = self._known(Data(name, settings, data.corpus, learnt, data.entry or data.name))
        return data

    def _known(self, data: Data) -> Data:
        name = data.name
        if name in self or len(name) > MAX_NAME:
            name = f"{name[: MAX_NAME - 17]}-{digest(name)}"
        return self.derived.setdefault(name, replace(data, name=name))
