"""A study's stored results, and the views of them that its tables and figures share."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from nmt_repro.config.corpora import COMET, POOLED, VALID
from nmt_repro.labels import METRICS, SELECTIONS, describe_effect, set_title
from nmt_repro.storage.records import RunRecord
from nmt_repro.storage.study_records import StudyRecord, Unfinished

_NUMBERS = (
    "score",
    "delta",
    "effect",
    "level",
    "ci_low",
    "ci_high",
    "p_value",
    "sentences",
    "mean",
    "sd",
    "compute_ratio",
    "training_flops",
    "claimed",
)
_WHOLE_NUMBERS = (
    "seed",
    "seeds",
    "planned_seeds",
    "min_length",
    "max_length",
    "words",
    "n",
    "updates",
    "parameters",
    "training_parameters",
)
MARKS = {0.01: "†", 0.05: "*"}


def read_rows(path: Path) -> pd.DataFrame:
    # As text first, or a system called NA and a test set called 2016 would not stay names.
    rows = pd.read_csv(path, dtype=str, keep_default_na=False)
    for column in rows.columns.intersection([*_NUMBERS, *_WHOLE_NUMBERS]):
        rows[column] = pd.to_numeric(rows[column])
        if column in _WHOLE_NUMBERS:
            rows[column] = rows[column].astype("Int64")
    return rows


def mark_of(comparisons: pd.DataFrame) -> str:
    """Returns that of the weakest comparison, and none unless all differ in the same direction."""
    if comparisons.empty or not ((comparisons.delta > 0).all() or (comparisons.delta < 0).all()):
        return ""
    return next((sign for level, sign in MARKS.items() if comparisons.p_value.max() < level), "")


def _file(name: str) -> Any:
    return cached_property(lambda results: read_rows(results.folder / f"{name}.csv"))


def over_seeds(rows: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """The mean, sample SD and number of the scores in each group."""
    scores = rows.groupby(list(keys), sort=False, dropna=False)["score"]
    return scores.agg(mean="mean", sd="std", n="count").reset_index()


class Results:
    scores = _file("scores")
    significance = _file("significance")
    by_length = _file("by_length")
    effects = _file("effects")
    effects_by_length = _file("effects_by_length")
    costs = _file("costs")
    words = _file("words")

    def __init__(
        self,
        record: Path,
        labels: Mapping[str, str] | None = None,
        study: StudyRecord | None = None,
    ) -> None:
        """`labels` take the place of the record's own. `study` is the record, if it is open."""
        self.record, self.folder = record, record.parent
        self.study = study or StudyRecord.load(record)
        self.study.relabel(labels or {})
        if "margin" not in self.study.model_fields_set:  # a record from before there were effects
            for analyses in (self.study.tables, self.study.figures):
                if "significance" in analyses and "effects" not in analyses:
                    analyses.insert(0, "effects")
        self.selection = self.study.selections[0] if self.study.selections else ""
        self.all_runs = [statistics.run for statistics in self.study.statistics if statistics.run]

    def runs(self, dataset: str) -> list[RunRecord]:
        """Returns the runs of the study's own systems, without the sweep's."""
        return [r for r in self.all_runs if r.dataset == dataset and r.system in self.study.systems]

    def gaps(self, dataset: str, system: str) -> str:
        """The system's runs that have no scores, in a few words."""
        by_state: dict[str, list[Unfinished]] = {}
        for gap in self.study.unfinished:
            if (gap.dataset, gap.system) == (dataset, system):
                by_state.setdefault(gap.state, []).append(gap)
        return ", ".join(
            f"seeds {', '.join(str(gap.seed) for gap in gaps)} {state}"
            if gaps[1:]
            else gaps[0].short
            for state, gaps in by_state.items()
        )

    @property
    def gap_notes(self) -> list[str]:
        """A run that failed has a sentence of its own. Those that have not run share one."""
        study = self.study
        notes = [str(gap) for gap in study.unfinished if gap.has_failed]
        names = {(gap.dataset, gap.system): None for gap in study.unfinished if not gap.has_failed}
        others = [f"{study.label(s)} on {self.label(d)}, {self.gaps(d, s)}" for d, s in names]
        causes = {gap.cause: None for gap in study.unfinished if not gap.has_failed}
        return notes + [f"Left out: {'; '.join(others)}. {' '.join(causes)}".strip()] * bool(others)

    def mark(self, dataset: str, system: str, test_set: str, metric: str, selection: str) -> str:
        """A mark speaks of every seed, so there is none while one of them is missing."""
        if self.gaps(dataset, system) or self.gaps(dataset, self.study.baseline):
            return ""
        tests = self.headline(self.significance, dataset, metric, selection)
        return mark_of(tests[(tests.system == system) & (tests.test_set == test_set)])

    def label(self, dataset: str, test_set: str = "") -> str:
        name = self.study.datasets[dataset].label(dataset)
        return f"{name}, {set_title(test_set)}" if test_set else name

    def signatures(self, dataset: str, metrics: Sequence[str] = ()) -> str:
        """Returns the test scores' signatures for a caption, by default of the first metric."""
        rows = self.scores[(self.scores.dataset == dataset) & (self.scores.test_set != VALID)]
        found = {
            METRICS[metric]: rows.signature[rows.metric == metric].unique()
            for metric in metrics or [self.metric(dataset)]
        }
        return " ".join(f"{name}: {' and '.join(s)}." for name, s in found.items() if len(s))

    def metric(self, dataset: str) -> str:
        return self.study.datasets[dataset].metrics[0]

    @property
    def compared(self) -> list[tuple[str, str]]:
        """The datasets and metrics whose intervals are shown: the first, and COMET."""
        return [
            (name, metric)
            for name, dataset in self.study.datasets.items()
            for metric in dataset.metrics
            if metric in (dataset.metrics[0], COMET)
        ]

    def metric_label(self, dataset: str) -> str:
        return METRICS[self.metric(dataset)]

    @property
    def selection_note(self) -> str:
        return f" Models use their {SELECTIONS[self.selection]}." if self.selection else ""

    def headline(
        self, rows: pd.DataFrame, dataset: str, metric: str = "", selection: str = ""
    ) -> pd.DataFrame:
        """Returns the rows of one dataset, metric and selection, by default the first ones."""
        return rows[
            (rows.dataset == dataset)
            & (rows.metric == (metric or self.metric(dataset)))
            & rows.selection.isin([selection or self.selection, ""])
        ]

    def overall(self, rows: pd.DataFrame, dataset: str, metric: str = "") -> pd.DataFrame:
        """The headline rows of the pooled set if all systems have it, or else of each set."""
        rows = self.headline(rows, dataset, metric)
        pooled = rows.test_set == POOLED
        return rows[pooled if set(rows.system[pooled]) == set(rows.system) else ~pooled]

    @property
    def conclusions(self) -> list[str]:
        rows, study = self.study.headline_effects(self.folder), self.study
        prefixes = {
            name: f"{self.label(name)}: " * (len(study.datasets) > 1) for name in study.datasets
        }
        rows = [
            row | {side: study.label(row[side]) for side in ("system", "baseline")} for row in rows
        ]
        return [prefixes[row["dataset"]] + describe_effect(row, study.margin) for row in rows]

    def own_effects(self, dataset: str, metric: str = "") -> pd.DataFrame:
        """The headline effects of the study's own systems, without the sweep's."""
        return self.overall(
            self.effects[self.effects.system.isin(self.study.systems)], dataset, metric
        )

    def lengths(self, dataset: str) -> pd.DataFrame:
        """Scores by length, over seeds."""
        rows = self.overall(self.by_length, dataset)
        keys = ["dataset", "test_set", "selection", "metric", "system"]
        summary = over_seeds(rows, [*keys, "min_length", "max_length", "sentences"])
        summary["bucket"] = [
            f"{low}+" if pd.isna(high) else f"{low}\N{EN DASH}{high}"
            for low, high in zip(summary.min_length, summary.max_length, strict=True)
        ]
        return summary

    def sweep(self, dataset: str) -> pd.DataFrame:
        """Validation scores by the swept value. The baseline's row has no value."""
        sweep = self.study.sweep
        assert sweep
        rows = self.headline(self.scores, dataset)
        rows = rows[rows.test_set == VALID]
        baseline = rows[rows.system == self.study.baseline]
        baseline = baseline[baseline.seed.isin(sweep.baseline_seeds(baseline.seed.dropna()))]
        rows = pd.concat([rows[rows.system.isin(sweep.systems)], baseline])
        rows = rows.assign(setting=sweep.setting, value=rows.system.map(sweep.systems))
        keys = ["dataset", "test_set", "selection", "metric", "system", "setting", "value"]
        effects = self.headline(self.effects, dataset)
        effects = effects.loc[effects.test_set == VALID, ["system", "effect", "ci_low", "ci_high"]]
        return over_seeds(rows, keys).merge(effects, "left", "system").sort_values("value")

    def curves(self, dataset: str) -> pd.DataFrame:
        rows = [
            (dataset, run.system, run.seed, point.split, point.update, quantity, value)
            for run in self.runs(dataset)
            for point in run.curve
            for quantity, value in point.values.items()
        ]
        columns = ["dataset", "system", "seed", "split", "update", "quantity", "value"]
        return pd.DataFrame(rows, columns=columns)
