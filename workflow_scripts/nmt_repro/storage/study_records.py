"""What is stored of a whole study: its outline, its members, and the seeds that it wants."""

import csv
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from nmt_repro import paths
from nmt_repro.config.grids import in_words, settings_of, varied_name
from nmt_repro.errors import UserError
from nmt_repro.storage.records import DataStats, Statistics, View

FEW_UPDATES = 100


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
    systems: dict[str, float] | dict[str, str]  # the value of the setting in each
    seeds: list[int]

    def baseline_seeds(self, available: Collection[int]) -> list[int]:
        """The sweep's own, so that both sides have the same noise. Without any of those, all."""
        return [seed for seed in available if seed in self.seeds] or list(available)


class Trial(BaseModel):
    """One system's training with one setting of `tune`."""

    key: str  # identifies the training and how its weights are chosen
    score: float | None = None  # on the validation set
    diverged: bool = False

    @property
    def is_open(self) -> bool:
        return self.score is None and not self.diverged


class TuningSummary(BaseModel):
    grid: dict[str, list[Any]]
    seed: int
    trials: dict[str, dict[str, list[Trial]]]  # by dataset and system, in the order of `settings`

    @property
    def settings(self) -> list[dict[str, Any]]:
        return settings_of(self.grid)

    def best(self, dataset: str, system: str) -> int | None:
        """The number of the setting. None while one is still to be tried, or if all diverged."""
        trials = self.trials[dataset][system]
        scores = {n: trial.score for n, trial in enumerate(trials) if trial.score is not None}
        if not scores or any(trial.is_open for trial in trials):
            return None
        return max(scores, key=scores.__getitem__)

    @property
    def undecided(self) -> list[tuple[str, str]]:
        """Datasets and systems."""
        names = ((dataset, system) for dataset, each in self.trials.items() for system in each)
        return [pair for pair in names if self.best(*pair) is None]

    def choices(self, dataset: str) -> dict[str, str]:
        """By system, its best setting in words."""
        best = {system: self.best(dataset, system) for system in self.trials[dataset]}
        return {s: in_words(self.settings[n]) for s, n in best.items() if n is not None}

    @property
    def sentence(self) -> str:
        return (
            f"Each trained system has the best of the same {len(self.settings)} settings of "
            f"{' and '.join(self.grid)}, chosen on the validation set with one seed."
        )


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
    tuning: TuningSummary | None = None
    overlays: dict[str, dict[str, Any]] = {}  # by system, the keys that it lays over the recipe

    def recipe_of(self, dataset: str, system: str) -> str:
        """The name under which a trained system's runs are stored."""
        assert self.recipe
        system = self.sweep.system if self.sweep and system not in self.systems else system
        if self.tuning and (best := self.tuning.best(dataset, system)) is not None:
            return varied_name(self.recipe, self.tuning.settings[best])
        return self.recipe

    @property
    def recipe_notes(self) -> list[str]:
        """Sentences on how the systems' settings depart from the recipe's."""
        overlays = [
            f"{self.label(system)} departs from the recipe, with {in_words(keys)}."
            for system, keys in self.overlays.items()
        ]
        return [*([self.tuning.sentence] if self.tuning else []), *overlays]

    @property
    def untuned(self) -> list["Unfinished"]:
        """The runs that are not planned yet, since their system has no best setting."""
        cause = "Its tuning has not ended."
        return [
            Unfinished(dataset=dataset, system=system, seed=seed, state="not run", cause=cause)
            for dataset, system in (self.tuning.undecided if self.tuning else ())
            for seed in self.seeds
        ]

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
        sentences = [
            *self.recipe_notes,
            *(f"{self.label(system)}: {note}" for system, note in notes),
        ]
        return "".join(f" {sentence}" for sentence in sentences)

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
    def budget_notes(self) -> list[str]:
        most = max((member.run.updates for member in self.statistics if member.run), default=0)
        if not 0 < most < FEW_UPDATES:
            return []
        return [
            f"No model had more than {most} updates. That tries the set-up, and scores near 0 are "
            "expected. For real ones, use a longer recipe, such as `cpu`."
        ]

    @property
    def precision_warnings(self) -> list[str]:
        """Runs on different cards can differ in it, under one recipe."""
        labels: dict[str, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
        for run in (member.run for member in self.statistics if member.run):
            labels[run.dataset][run.precision][self.label(run.system)] = None
        return [
            f"The runs on {dataset} were not all trained in one precision, which may move their "
            f"scores: {'; '.join(f'{name} for ' + ', '.join(s) for name, s in systems.items())}."
            for dataset, systems in labels.items()
            if len(systems) > 1
        ]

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
