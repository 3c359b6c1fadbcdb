"""What is stored for the claims of a paper or a study, beside the records of the studies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from nmt_repro import paths
from nmt_repro.config.claims import Claim
from nmt_repro.config.papers import Paper
from nmt_repro.storage.records import DataStats, View
from nmt_repro.storage.states import record_of_study
from nmt_repro.storage.study_records import Departures, StudyOutline, StudyRecord

M = TypeVar("M", bound="Measurement")
EARLIER_SETTINGS = "other settings than the config now has"
UNKNOWN_SETTINGS = "settings that its record does not state"


class Experiment(BaseModel):
    """One of a paper's studies, as the config had it."""

    outline: StudyOutline
    missing: str = ""  # what the user has yet to supply
    recipe: dict[str, Any] = {}
    keys: list[str] | None = None  # of its planned runs and measurements, if its corpus was there
    # These estimate the size of its baseline's training, to set smaller studies against.
    pairs: int | None = None
    parameters: int | None = None
    flops: int | None = None


class PaperRecord(View):
    format_version: int = 2
    name: str
    paper: Paper
    is_built_in: bool = False  # The user's config said nothing of this paper.
    experiments: dict[str, Experiment]
    first_look: str = ""  # as a study's
    left_out: dict[str, str] = {}  # by claim, why `claims` or `gpu_hours` keeps it from its runs
    hours: dict[str, float | None] = {}  # by claim, at the assumed speed


def measurement_name(kind: str, study: str, seed: int | None = None) -> str:
    return f"{kind}-{study}" + ("" if seed is None else f"-seed{seed}")


class Measurement(View):
    """It states its own departures, so it is never taken for one of other settings."""

    departures: Departures | None = None


class Speed(BaseModel):
    train: float  # target tokens in a second
    decode: float  # sentences in a second


class Speeds(Measurement):
    device: str
    systems: dict[str, Speed]
    is_untrained: bool = False  # Older records are of trained models, on validation sentences.


class Attention(Measurement):
    """The attention of a parallel encoder, on validation sentences."""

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


class Sentences(Measurement):
    sentences: list[Sentence]
    counts: dict[str, int] = {}  # of those that they were chosen from


@dataclass(frozen=True)
class PaperStudy:
    """What there is of a study that a paper shows."""

    paper_folder: Path
    planned: Experiment
    path: Path | None  # of its record
    record: StudyRecord | None

    @property
    def outline(self) -> StudyOutline:
        return self.record or self.planned.outline

    @property
    def dataset(self) -> str:
        """The first one. Tables and measurements are of that."""
        return next(iter(self.outline.datasets))

    @cached_property
    def stats(self) -> DataStats | None:
        if self.record and self.dataset in self.record.data:
            return self.record.data[self.dataset]
        path = Path(paths.DATA_STATS.format(dataset=self.dataset))
        return DataStats.load(path) if path.exists() else None

    def reductions(self, *measurements: Measurement) -> list[str]:
        """Returns what makes its scores, or else these measurements, another experiment."""
        found: list[str] = []
        sources: Any = measurements or [self.outline]
        for source in sources if self.planned.outline.departures else ():
            stats = None if isinstance(source, Speeds) else self.stats
            found += (
                source.departures.all_reductions(stats) if source.departures else [UNKNOWN_SETTINGS]
            )
        return list(dict.fromkeys(found)) or [EARLIER_SETTINGS] * self._is_stale(measurements)

    def _is_stale(self, measurements: Sequence[Measurement]) -> bool:
        """A speed of a built-in paper may be the published one, so its departures alone count."""
        if self.planned.keys is None:
            return False
        is_held = self.planned.outline.departures
        members: Any = measurements or (self.record.statistics if self.record else ())
        keys = {each.key for each in members if not (is_held and isinstance(each, Speeds))}
        return not keys <= set(self.planned.keys)

    def label(self, *measurements: Measurement) -> str:
        names = ", ".join(summary.label(name) for name, summary in self.outline.datasets.items())
        return names + (f" ({'; '.join(r)})" if (r := self.reductions(*measurements)) else "")

    def absence(self, system: str = "") -> str:
        """Returns what a cell says while the system has no result."""
        gaps = self.record.unfinished if self.record else []
        if any(gap.system == system and gap.has_failed for gap in gaps):
            return "failed"
        return "no data" if self.planned.missing else "not run"

    def measurement(self, kind: type[M], name: str, seed: int | None = None) -> M | None:
        """Returns the user's own record, or else a published one."""
        record = measurement_name(name, self.outline.name, seed)
        published = Path(paths.PUBLISHED_PAPER.format(paper=self.paper_folder.name))
        for folder in (self.paper_folder, *[published] * bool(self.planned.outline.departures)):
            if (path := folder / paths.MEASUREMENT.format(record=record)).exists():
                found = kind.load(path)
                if found.key in (self.planned.keys or ()):  # An older record states no departures.
                    found.departures = self.planned.outline.departures
                return found if found.departures or not self.planned.outline.departures else None
        return None

    def by_seed(self, kind: type[M], name: str) -> dict[int, M]:
        records = {seed: self.measurement(kind, name, seed) for seed in self.planned.outline.seeds}
        return {seed: record for seed, record in records.items() if record}

    def speed_changes(self, kind: str, system: str, against: str) -> dict[int, float]:
        """Returns the change in percent, by seed. `kind` is train or decode."""
        changes = {}
        for seed, speeds in self.by_seed(Speeds, "speed").items():
            if {system, against} <= speeds.systems.keys():
                ours, theirs = (getattr(speeds.systems[name], kind) for name in (system, against))
                changes[seed] = 100 * (ours / theirs - 1)
        return changes


class StoredPaper:
    """A paper's records, or those of a study with claims, which is a paper of one study."""

    def __init__(self, record: Path, labels: Mapping[str, str] | None = None) -> None:
        """`labels` take the place of those that the records have for the systems."""
        self.folder, self._labels = record.parent, dict(labels or {})
        if record.name == Path(paths.PAPER_RECORD).name:
            self.record = PaperRecord.load(record)
            self.studies = {
                name: self._study(record_of_study(name), experiment)
                for name, experiment in self.record.experiments.items()
            }
        else:
            outline = (study := self._study(record)).outline
            paper = Paper(title=outline.name, studies=[outline.name], claims=outline.claims)
            names = outline.model_dump(include={"key", "name", "first_look", "left_out"})
            self.record = PaperRecord(**names, paper=paper, experiments={})
            self.studies = {outline.name: study}
        self.paper = self.record.paper
        self.claims: dict[str, Claim] = self.paper.claims

    def other_study(self, name: str) -> PaperStudy | None:
        """Returns a study on other data, if it has a stored or a published record."""
        if name in self.others:
            return self.others[name]
        return self._study(path) if (path := record_of_study(name)) else None

    def _study(self, path: Path | None, planned: Experiment | None = None) -> PaperStudy:
        """A study that is not planned by the paper is held to no reference."""
        record = StudyRecord.load(path) if path else None
        for outline in filter(None, [record, planned.outline if planned else None]):
            outline.relabel(self._labels)
        if record and planned and record.seeds and planned.outline.seeds:
            record.seeds = planned.outline.seeds  # A verdict waits for the seeds that were planned.
        if not planned:
            assert record
            planned = Experiment(outline=record.model_copy(update={"departures": None}))
        return PaperStudy(self.folder, planned, path, record)

    @cached_property
    def others(self) -> dict[str, PaperStudy]:
        records = {name: record_of_study(name) for name in self.paper.also}
        return {name: self._study(path) for name, path in records.items() if path}
