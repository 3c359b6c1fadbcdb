"""The keys of a paper: its studies, its claims across them, its numbers and its exhibits.

docs/papers.md describes them, and configs/papers/ has the two built-in papers.
"""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from nmt_repro.config.claims import Claim, MeasurementKind
from nmt_repro.config.corpora import MetricName
from nmt_repro.config.values import Listed, MaxSeeds, Name, Seeds, Settings, Several, fault

TARGET_SUFFIX = "_paper"
SPEEDS = ("training_speed", "decoding_speed", "relative_time")
Quantity = Literal[
    "score",
    "each_seed",
    "gain",
    "parameters",
    "seconds",
    "training_speed",
    "decoding_speed",
    "relative_time",
]
ExhibitName = Annotated[str, Field(pattern="^[a-z0-9_]+$")]
_PRINTED = re.compile(r"([-+]?[\d.]+(?:e[-+]?\d+)?)(?: ± ([\d.]+))?([*†]?)")


class Printed(NamedTuple):
    """A number as a paper prints it, with its spread and its mark of significance."""

    value: float
    sd: float | None = None
    mark: str = ""

    @classmethod
    def read(cls, text: str) -> "Printed":
        if not (match := _PRINTED.fullmatch(text)):
            raise fault(f"'{text}' is no number such as 35.32, 47.57 ± 4.97 or 29.73†.")
        return cls(float(match[1]), float(match[2]) if match[2] else None, match[3])


def _checked(text: str) -> str:
    Printed.read(text)
    return text


Number = Annotated[str, AfterValidator(_checked)]


class Numbers(Settings):
    """What a paper prints of one system, by quantity and for a score also by test set."""

    system: str = ""
    selection: str = ""
    values: dict[str, Number | dict[str, Number]]


class Need(Settings):
    """What the code of a table or a figure reads: a study's scores or counts, or a measurement."""

    kind: Literal["scores", "counts"] | MeasurementKind = "scores"
    study: Name
    systems: Listed[Name] = []  # by default, all of the study's
    first_seed: bool = False  # alone


class TablePart(Settings):
    """Our numbers of one study, beside those that the paper prints."""

    study: Name
    rows: Literal["systems", "test_sets"] = "systems"
    selection: str = ""  # by default, the recipe's first
    test_set: str = ""  # by default, each in turn
    quantities: Several[Quantity | MetricName] | None = None  # by default, each kind of BLEU


class Exhibit(Settings):
    """A table or a figure of a paper."""

    title: str
    caption: str = ""
    parts: Listed[TablePart] = []  # for a table
    plot: str = ""  # for a figure: the name of one that studies have, drawn for `study`
    study: Name | None = None
    code: Annotated[str, Field(pattern=r"^\w+\.\w+$")] | None = None  # in paper_extras/
    needs: Listed[Need] = []  # with `code`

    @model_validator(mode="after")
    def _check(self) -> "Exhibit":
        if sum(map(bool, [self.parts, self.plot, self.code])) != 1:
            raise fault("give one of parts, plot and code.")
        if bool(self.plot) != bool(self.study):
            raise fault("`plot` and `study` go together.")
        return self

    @property
    def all_needs(self) -> Iterator[Need]:
        yield from self.needs
        if self.study:
            yield Need(study=self.study)
        for part in self.parts:
            quantities = set(part.quantities or ["score"])
            if quantities - set(SPEEDS):
                yield Need(study=part.study)
            if quantities & set(SPEEDS):
                yield Need(kind="speed", study=part.study)


class Reading(Settings):
    """Our answer to a question that the paper leaves open."""

    question: str
    reading: str
    why: str
    switch: str = ""  # the key that gives another reading


class Calibration(Settings):
    """A published score that a study's baseline should reach."""

    study: Name
    test_set: Name
    score: float
    source: str


class Paper(Settings):
    title: str
    short_title: str = ""
    citation: str = ""
    summary: str = ""  # what the paper proposes, for a reader who does not know it
    studies: Several[Name]
    claims: dict[Name, Claim] = {}  # beyond those that its studies state themselves
    only_claims: Several[str] | None = None  # In a config, this is a list under `claims`.
    seeds: Seeds | None = None  # for those of its studies that set none
    max_seeds: MaxSeeds | None = None
    gpu_hours: PositiveFloat | None = None
    also: Listed[Name] = []  # studies on other data, whose results stand beside the claims
    calibrations: Listed[Calibration] = []
    numbers: dict[Name, Listed[Numbers]] = {}  # by study
    tables: dict[ExhibitName, Exhibit] = {}
    figures: dict[ExhibitName, Exhibit] = {}
    readings: list[Reading] = []

    @model_validator(mode="after")
    def _check(self) -> "Paper":
        if self.max_seeds and self.max_seeds < len(self.seeds or ()):
            raise fault(f"must be at least the {len(self.seeds or ())} of `seeds`.", "max_seeds")
        if "claims" in self.figures:
            raise fault("every paper has a figure of this name already.", "figures", "claims")
        return self

    @property
    def chosen_claims(self) -> dict[str, Claim]:
        return {name: self.claims[name] for name in self.only_claims or self.claims}

    @property
    def exhibits(self) -> list[Exhibit]:
        return [*self.tables.values(), *self.figures.values()]

    def printed(self, study: str) -> dict[tuple[str, str, str, str], Printed]:
        """Returns the numbers of a study by their system, selection, test set and quantity."""
        found: dict[Any, Printed] = {}
        for row in self.numbers.get(study, []):
            for quantity, value in row.values.items():
                for test_set, text in (value if isinstance(value, dict) else {"": value}).items():
                    found[row.system, row.selection, test_set, quantity] = Printed.read(text)
        return found
