"""The texts of a system that has a `dataset` of its own."""

from collections.abc import Iterator
from functools import cached_property

from nmt_repro.config.corpora import HoldOut
from nmt_repro.inspection.shared_sentences import shared_sources
from nmt_repro.jobs.arguments import DataChecks, Subsetting
from nmt_repro.planning.texts import Corpus, Split
from nmt_repro.storage.text_origin import TextOrigin


class BorrowedCorpus(Corpus):
    """One dataset's training text with another's sets, whose sources are always removed from it."""

    def __init__(self, trained: Corpus, tested: Corpus) -> None:
        self.trained, self.tested = trained, tested
        self.dataset, self.files = trained.dataset, trained.files

    @cached_property
    def given_train(self) -> Split:  # type: ignore[override]
        """The text on which a plain run on that dataset would train."""
        return self.trained.train

    @cached_property
    def sets(self) -> dict[str, Split]:
        return self.tested.sets

    @cached_property
    def shared_sources(self) -> dict[str, set[str]]:
        files = self.trained.given_train
        if not self.dataset.train or files.produced:
            return {}
        own = {name: split.text for name, split in self.sets.items() if not split.produced}
        return dict(zip(own, shared_sources(files.text, [*own.values()]), strict=True))

    @cached_property
    def _avoided(self) -> dict[str, Split]:
        """Returns the sets to remove, without those that are out already.

        Such a text then shares its trainings.
        """
        removed = self.trained.sets.values() if self.dataset.remove_overlap is True else ()
        gone = {split.source_identity for split in removed if self.dataset.train}
        return {
            name: split
            for name, split in self.sets.items()
            if split.source_identity not in gone and self.shared_sources.get(name, True)
        }

    @property
    def is_subset(self) -> bool:
        return bool(self.avoided)

    @property
    def subsetting(self) -> Subsetting:
        return Subsetting(hold_out=HoldOut(sets=[]), sample=None, cleaning=None, matching="loose")

    @property
    def generation(self) -> None:
        return None

    @cached_property
    def train(self) -> Split:
        return self._made("train") if self.is_subset else self.given_train

    def checks(self, name: str) -> DataChecks:
        """The study's dataset has a check of its own, and what it accepts holds here too."""
        tested = self.tested.dataset
        changes = {"accept": [*self.dataset.accept, *tested.accept], "metrics": tested.metrics}
        return super().checks(name).model_copy(update=changes)

    @property
    def refuses_overlap(self) -> bool:
        return self.tested.refuses_overlap

    @property
    def origin(self) -> TextOrigin:
        return TextOrigin(
            corpus=self.given_train.identity,
            sets={name: split.source_identity for name, split in self.sets.items()},
            training_text=self.train.identity,
        )

    def given(self) -> Iterator[Split]:
        yield from self.trained.given()
        yield from self.tested.given()
