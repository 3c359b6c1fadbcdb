"""What is stored of a whole study: its outline, its members, and the seeds that it wants."""

import csv
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import BaseModel, model_validator

from nmt_repro.config.claims import Claim
from nmt_repro.config.corpora import VALID
from nmt_repro.config.grids import in_words, settings_of
from nmt_repro.errors import UserError
from nmt_repro.labels import SYMBOLS, is_unequal, times
from nmt_repro.storage.records import DataStats, Flops, RunRecord, Statistics, View

PAIRS_TOLERANCE = 0.1


class Departures(BaseModel):
    """How the settings of a built-in paper's study differ from those that come with the project."""

    reductions: list[str]  # Each makes it another experiment than the paper's.
    changes: list[str]  # These are other readings of the same experiment.
    pairs: dict[str, int]  # the published counts of the paper's corpus
    sets: dict[str, tuple[int, int]]  # the sentences and references of the sets that it is given

    def all_reductions(self, stats: DataStats | None) -> list[str]:
        return self.reductions or list(self._other_counts(stats) if stats else ())

    def _other_counts(self, stats: DataStats) -> Iterator[str]:
        """Files under the right names may still be another corpus."""
        for step, published in self.pairs.items():
            if abs(stats.pairs[step] - published) > PAIRS_TOLERANCE * published:
                yield f"{stats.pairs[step]:,} training pairs instead of {published:,}"
        ours = {name: (counts.sentences, counts.references) for name, counts in stats.sets.items()}
        names = sorted(ours.keys() - {VALID} | self.sets.keys())
        if others := [name for name in names if ours.get(name) != self.sets.get(name)]:
            yield f"other sentences or references in {', '.join(others)}"


class DatasetSummary(BaseModel):
    title: str = ""  # its `label` in the config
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
        name = " ".join(self.title.split()) or name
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
        """Returns each system's best setting in words."""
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
    margin: float = 0.5  # of an `equivalent` effect
    max_seeds: int | None = None
    first_look: str = ""  # with max_seeds: identifies the runs and settings of the first look
    tuning: TuningSummary | None = None
    overlays: dict[str, dict[str, Any]] = {}  # by system, the keys that it lays over the recipe
    equal: str = "updates"
    flops: dict[str, Flops] = {}  # with `equal: compute`, the counts that the budgets follow from
    is_counted: bool = True  # Until then, no run of such a study is planned.
    probe_layer: int | None = None
    claims: dict[str, Claim] = {}
    left_out: dict[str, str] = {}  # by claim or comparison, why `gpu_hours` keeps it from its runs
    departures: Departures | None = None

    def relabel(self, labels: Mapping[str, str]) -> None:
        """`labels` has those of systems by name, and those of datasets as datasets/NAME."""
        self.labels |= {name: labels[name] for name in self.systems if name in labels}
        for name, summary in self.datasets.items():
            summary.title = labels.get(f"datasets/{name}", summary.title)

    @property
    def recipe_notes(self) -> list[str]:
        """Sentences on how the systems' settings depart from the recipe's."""
        overlays = [
            f"{self.label(system)} departs from the recipe, with {in_words(keys)}."
            for system, keys in self.overlays.items()
        ]
        equal = (
            "Every system has the training FLOPs of the costliest, so the others trained longer."
        )
        return [
            *([equal] if self.equal == "compute" else []),
            *([self.tuning.sentence] if self.tuning else []),
            *overlays,
        ]

    @property
    def unplanned(self) -> list["Unfinished"]:
        """The runs that are not planned yet, since their budget or best setting is not known."""
        names, cause = self.tuning.undecided if self.tuning else [], "Its tuning has not ended."
        if not self.is_counted:
            names, cause = list(product(self.datasets, self.systems)), "Its FLOPs are not counted."
        return [
            Unfinished(dataset=dataset, system=system, seed=seed, state="not run", cause=cause)
            for dataset, system in names
            for seed in self.seeds
        ]

    def label(self, system: str) -> str:
        """Returns a system's name as tables and figures show it. Two systems never look alike."""
        if (sweep := self.sweep) and system in sweep.systems:
            setting, value = SYMBOLS.get(sweep.setting, sweep.setting), sweep.systems[system]
            return f"{self.label(sweep.system)} at {setting} = {str(value).removesuffix('.0')}"
        shown = {name: " ".join(self.labels.get(name, "").split()) or name for name in self.systems}
        label = shown.pop(system, system)
        return f"{label} ({system})" if label != system and label in shown.values() else label

    @property
    def noted(self) -> str:
        """The notes on its recipe and its systems, for the end of a caption."""
        sentences = [
            *self.recipe_notes,
            *(f"{self.label(system)}: {note}" for system, note in self.system_notes.items()),
        ]
        return "".join(f" {sentence}" for sentence in sentences)

    def is_headline(self, row: dict[str, str]) -> bool:
        """Whether a row of a score file has a listed system, the first metric and selection."""
        is_first = row["selection"] in ["", *self.selections[:1]]
        is_first = is_first and row["metric"] == self.datasets[row["dataset"]].metrics[0]
        return is_first and row["system"] in self.systems

    def headline_effects(self, folder: Path) -> list[dict[str, str]]:
        """The rows of effects.csv that the study is read by: for each system, its pooled sets."""
        with (folder / "effects.csv").open(encoding="utf-8", newline="") as file:
            rows = list(filter(self.is_headline, csv.DictReader(file)))
        pooled = {(row["dataset"], row["system"]) for row in rows if row["test_set"] == "pooled"}
        return [
            row
            for row in rows
            if row["test_set"] == "pooled" or (row["dataset"], row["system"]) not in pooled
        ]


class WantedSeeds(View):
    """What the looks so far ask for. It follows from the scores, and `key` is their first look."""

    seeds: dict[str, int]  # by DATASET/SYSTEM, or by claim

    @classmethod
    def read(cls, path: Path, first_look: Callable[[], str]) -> dict[str, int]:
        """Returns the wanted seeds, or nothing unless the record is of the present settings."""
        try:
            record = cls.load(path)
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
    def has_failed(self) -> bool:
        return self.state in ("failed", "stopped")

    @property
    def short(self) -> str:
        return self.state if self.seed is None else f"seed {self.seed} {self.state}"

    def __str__(self) -> str:
        return f"{self.system} on {self.dataset}: {self.short}. {self.cause}".strip()


class StudyRecord(StudyOutline, View):
    """Everything from which a study's scores, tables and figures are computed."""

    format_version: int = 2
    data: dict[str, DataStats]
    statistics: list[Statistics]
    unfinished: list[Unfinished] = []

    @model_validator(mode="before")
    @classmethod
    def _note_edited_methods(cls, stored: Any) -> Any:
        """A stored record may list systems whose scores are not those of their present files."""
        for system in stored.get("edited_methods", ()) if isinstance(stored, dict) else ():
            notes = stored.setdefault("system_notes", {})
            edited = "trained with an earlier version of its file."
            notes[system] = f"{edited} {notes.get(system, '')}".strip()
        return stored

    unlisted: list[str] = []  # sentences on finished seeds of its systems that it leaves out

    def trained(self, dataset: str, system: str) -> list[RunRecord]:
        own = (m for m in self.statistics if (m.dataset, m.system) == (dataset, system))
        return [member.run for member in own if member.run]

    def training_flops(self, dataset: str, system: str) -> float | None:
        """Returns the mean over the system's seeds, or None if any of them has no count."""
        counts = [run.training_flops or 0 for run in self.trained(dataset, system)]
        return fmean(counts) if counts and all(counts) else None

    def compute_ratio(self, dataset: str, system: str, against: str = "") -> float | None:
        """Returns the system's training FLOPs over those of another, by default the baseline."""
        ours, theirs = (self.training_flops(dataset, s) for s in (system, against or self.baseline))
        return ours / theirs if ours and theirs else None

    def unequal_compute(self, system: str) -> str:
        """Returns a system's compute ratios for a label, or nothing where all are near 1."""
        ratios = [r for name in self.datasets if (r := self.compute_ratio(name, system))]
        if not any(map(is_unequal, ratios)):
            return ""
        return " to ".join(dict.fromkeys(map(times, (min(ratios), max(ratios)))))

    def label_with_compute(self, system: str) -> str:
        ratio = self.unequal_compute(system)
        return f"{self.label(system)} ({ratio} compute)" if ratio else self.label(system)

    @property
    def compute_note(self) -> str:
        """A sentence for the caption of whatever compares the systems."""
        systems = dict.fromkeys([*self.systems, *([self.sweep.system] if self.sweep else [])])
        listed = [f"{self.label(s)} has {r}" for s in systems if (r := self.unequal_compute(s))]
        if not listed:
            return ""
        baseline = self.label(self.baseline)
        return f" Training compute is unequal: {', '.join(listed)} that of {baseline}."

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
