"""What is stored of a whole study: its outline, its members, and the seeds that it wants."""

import csv
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path

from pydantic import BaseModel

from nmt_repro import paths
from nmt_repro.errors import UserError
from nmt_repro.storage.records import DataStats, Statistics, View


class DatasetSummary(BaseModel):
    description: str
    languages: tuple[str, str]
    generated: bool
    test_sets: list[str]
    metrics: list[str]  # the first chooses checkpoints and is drawn in figures
    length_unit: str
    substitute_for: str = ""
    decodes_entities: bool = False

    def label(self, name: str) -> str:
        """The dataset's name, as it stands over its scores."""
        is_marked = not self.substitute_for or "substitute" in name
        return name if is_marked else f"{name} (substitute)"


class SweepSummary(BaseModel):
    system: str
    setting: str
    systems: dict[str, float]  # the value of the setting in each
    seeds: list[int]

    def baseline_seeds(self, available: Collection[int]) -> list[int]:
        """The sweep's own, so that both sides have the same noise. Without any of those, all."""
        return [seed for seed in available if seed in self.seeds] or list(available)


class StudyOutline(BaseModel):
    name: str
    description: str
    datasets: dict[str, DatasetSummary]
    recipe: str | None
    selections: list[str]  # the first is drawn in figures
    systems: list[str]
    system_notes: dict[str, str] = {}
    labels: dict[str, str] = {}  # of the systems that have one
    baseline: str
    seeds: list[int]
    sweep: SweepSummary | None
    tables: list[str]
    figures: list[str]
    edited_methods: dict[str, str] = {}  # by system, what to tell the user
    margin: float = 0.5  # of an `equivalent` effect
    max_seeds: int | None = None
    first_look: str = ""  # with max_seeds: identifies the runs and settings of the first look

    def label(self, system: str) -> str:
        """As tables and figures show it. Two systems never look alike."""
        shown = {name: " ".join(self.labels.get(name, "").split()) or name for name in self.systems}
        label = shown.pop(system, system)
        return f"{label} ({system})" if label != system and label in shown.values() else label

    @property
    def noted(self) -> str:
        """For the end of a caption."""
        edited = dict.fromkeys(self.edited_methods, "trained with an earlier version of its file.")
        notes = [*self.system_notes.items(), *edited.items()]
        return "".join(f" {self.label(system)}: {note}" for system, note in notes)

    def headline_effects(self, folder: Path) -> list[dict[str, str]]:
        """The rows of effects.csv that the study is read by: for each system, its pooled sets."""
        with (folder / "effects.csv").open(encoding="utf-8", newline="") as file:
            rows = [
                row
                for row in csv.DictReader(file)
                if row["system"] in self.systems
                and row["metric"] == self.datasets[row["dataset"]].metrics[0]
                and row["selection"] in ["", *self.selections[:1]]
            ]
        pooled = {(row["dataset"], row["system"]) for row in rows if row["test_set"] == "pooled"}
        return [
            row
            for row in rows
            if row["test_set"] == "pooled" or (row["dataset"], row["system"]) not in pooled
        ]


class WantedSeeds(View):
    """What the looks so far ask for. It follows from the scores, and `key` is their first look."""

    seeds: dict[str, int]  # by DATASET/SYSTEM in a study, and by claim in a paper

    @classmethod
    def read(cls, folder: Path, first_look: Callable[[], str]) -> dict[str, int]:
        """Nothing, unless the record is of the present settings."""
        try:
            record = cls.load(folder / paths.WANTED_SEEDS)
            return record.seeds if record.key == first_look() else {}
        except UserError:  # no look has been taken yet, or the corpus is not here
            return {}


class Unfinished(BaseModel):
    """A run of a study, or a system's finished translations, that has no scores."""

    dataset: str
    system: str
    seed: int | None
    state: str
    cause: str

    @property
    def short(self) -> str:
        return self.state if self.seed is None else f"seed {self.seed} {self.state}"

    def __str__(self) -> str:
        return f"{self.system} on {self.dataset}: {self.short}. {self.cause}".strip()


class StudyRecord(StudyOutline, View):
    """Everything from which a study's scores, tables and figures are computed."""

    data: dict[str, DataStats]
    statistics: list[Statistics]
    unfinished: list[Unfinished] = []

    @property
    def seeds_in_words(self) -> str:
        """How many the study's own systems have."""
        seeded = (s for s in self.statistics if s.any_seed is not None and s.system in self.systems)
        counts = Counter((s.dataset, s.system) for s in seeded).values()
        least, most = min(counts, default=1), max([*counts, len(self.seeds), 1])
        if most == 1:
            return "one seed"
        if self.unfinished:
            return f"up to {most} seeds"
        return f"{most} seeds" if least == most else f"{least} to {most} seeds"
