"""What a paper's folder stores beside the records of its studies."""

from typing import Any

from pydantic import BaseModel

from nmt_repro.storage.records import View
from nmt_repro.storage.study_records import StudyOutline


class Experiment(BaseModel):
    """One of a paper's studies, and how it compares with the built-in one."""

    outline: StudyOutline
    recipe: dict[str, Any]
    reductions: list[str]  # each makes it another experiment than the paper's
    changes: list[str]  # other readings of the same one
    pairs: dict[str, int]  # the published counts of the paper's corpus
    sets: dict[str, tuple[int, int]]  # the sentences and references of those that it is given
    missing: str  # what the user has yet to supply


class PaperRecord(View):
    name: str
    experiments: dict[str, Experiment]
    keys: dict[str, str]  # of the records, by name. Any other is of earlier settings
    also: list[str]  # studies on other data, whose records are copied beside them
    max_seeds: int | None = None
    first_look: str = ""  # as a study's
    left_out: dict[str, str] = {}  # by claim, why `claims` or `gpu_hours` keeps it from its runs


class Speed(BaseModel):
    train: float  # target tokens in a second
    decode: float  # sentences in a second


class Speeds(View):
    device: str
    systems: dict[str, Speed]


class Attention(View):
    """Of a parallel encoder, on validation sentences."""

    tokens: list[str]  # of one sentence
    maps: list[list[list[list[float]]]]  # its branches and then the final layer, head, query, key
    final_flatness: list[float]  # for each sentence
    branch_contrast: list[float] = []
    branch_distance: list[float] = []  # in older records. Untrained models have a high one too


class Sentence(BaseModel):
    place: str
    seed: int
    source: str
    reference: str
    translations: dict[str, str]  # by system


class Sentences(View):
    sentences: list[Sentence]
    counts: dict[str, int] = {}  # of those that they were chosen from
