"""What the plan tells a job, where that is more than a config's entry. None of it is stored."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from nmt_repro.config.corpora import Fault, Generated, HoldOut, Preparation, Tokenization
from nmt_repro.config.schema import Search
from nmt_repro.jobs.training import Training
from nmt_repro.storage.records import RunRecord
from nmt_repro.storage.text_origin import TextOrigin
from nmt_repro.text.reading.bitext import Bitext

Toolkit = Literal["fairseq", "ctranslate2"]


class Generation(BaseModel):
    sizes: Generated
    languages: tuple[str, str]


class Subsetting(BaseModel):
    """What to take out of the training text."""

    hold_out: HoldOut
    sample: int | None
    cleaning: Preparation | None  # for `hold_out.every`
    matching: Literal["exact", "loose"] = "exact"  # loose ignores case, punctuation and spaces


class DataChecks(BaseModel):
    """What the check of a dataset refuses, and what it records for the next call's checks."""

    dataset: str
    accept: list[Fault]
    metrics: list[str]
    downloads: list[Bitext]  # the user's own, which could not be checked before they were fetched
    refuses_overlap: bool
    origin: TextOrigin


class Scoring(BaseModel):
    """What translations are scored against, and how."""

    dataset: str
    tokenization: Tokenization
    metrics: list[str]
    accept: list[Fault] = []
    sets: dict[str, Bitext]


class Translated(BaseModel):
    """A system's finished translations, by test set."""

    dataset: str
    system: str
    seed: int | None
    files: dict[str, Bitext]


class Member(BaseModel):
    """One of the finished runs that a job looks at."""

    system: str
    seed: int
    search: Search
    training: Path
    selection: Path
    folder: Path


class Timed(BaseModel):
    """One of the systems that a job times. Its training is never run."""

    system: str
    training: Training
    search: Search


class FinishedRun(BaseModel):
    """What `translate` or `export` was asked to use."""

    record: RunRecord
    working_folder: Path
    training: Path
    selection: str
    search: Search

    @property
    def weights(self) -> list[Path]:
        names = self.record.selection.chosen[self.selection].checkpoints
        return [self.training.parent / name for name in names]
