"""Our numbers beside the published ones: as the cells of a table, and as the rows of its CSV."""

import csv
from functools import cache
from typing import Any, NamedTuple

import pandas as pd

from nmt_repro.evaluation.bootstrap import compare
from nmt_repro.labels import MISSING, number
from nmt_repro.papers.stored import Measured, Outcome
from nmt_repro.paths import PUBLISHED_NUMBERS
from nmt_repro.reporting.tables import mark

BESIDE = ["Ours", "Paper", "Δ"]
LEGEND = (
    "Ours is the mean ± sample SD over seeds, and Δ is ours minus the paper's. "
    "Results on other data or smaller models are not set against the paper's."
)
MARKS = (
    "* and † mark p < 0.05 and p < 0.01 against the Transformer; "
    "ours are of a two-sided paired bootstrap, in every seed."
)


class CellKey(NamedTuple):
    study: str
    system: str = ""
    selection: str = ""
    test_set: str = ""
    quantity: str = "score"  # in the dataset's first metric


class PaperNumber(NamedTuple):
    value: float
    sd: float | None = None
    mark: str = ""


@cache
def published_numbers() -> dict[CellKey, PaperNumber]:
    with PUBLISHED_NUMBERS.open(encoding="utf-8") as file:
        return {
            CellKey(*(row[name] for name in CellKey._fields)): PaperNumber(
                float(row["value"]), float(row["sd"]) if row["sd"] else None, row["mark"]
            )
            for row in csv.DictReader(file)
        }


def significance(outcome: Outcome, key: CellKey, baseline: str) -> str:
    """A mark speaks of every seed, so there is none while one of them is missing."""
    ours, theirs = (
        outcome.samples(system, key.test_set, "", key.selection)
        for system in (key.system, baseline)
    )
    seeds = ours.keys() & theirs.keys()
    if key.system == baseline or not set(outcome.outline.seeds) <= seeds:
        return ""
    return mark(pd.DataFrame([compare(ours[seed], theirs[seed]) for seed in seeds]))


class Cells:
    def __init__(self) -> None:
        self.rows: list[dict[str, Any]] = []

    @property
    def data(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows)

    def score(self, outcome: Outcome, key: CellKey, baseline: str = "") -> list[str]:
        metric = "" if key.quantity == "score" else key.quantity
        measured = outcome.score(key.system, key.test_set, metric, key.selection)
        sign = significance(outcome, key, baseline) if baseline else ""
        return self.beside(outcome, key, measured, sign=sign)

    def beside(
        self,
        outcome: Outcome,
        key: CellKey,
        ours: Measured,
        form: str = ".2f",
        sign: str = "",
        published: PaperNumber | None = None,
    ) -> list[str]:
        """The three cells of BESIDE. `published` is for a number that follows from printed ones."""
        theirs = None if outcome.reductions else published or published_numbers().get(key)
        difference = None if theirs is None or ours.mean is None else ours.mean - theirs.value
        is_score = key.quantity == "score"
        self.rows.append(
            {
                **key._asdict(),
                "selection": key.selection
                or (outcome.outline.selections[0] if key.test_set and key.system else ""),
                "quantity": outcome.metrics[0] if is_score else key.quantity,
                "dataset": outcome.dataset,
                "recipe": outcome.outline.recipe,
                "ours": ours.mean,
                "sd": ours.sd,
                "seeds": len(ours.by_seed),
                "mark": sign,
                "state": _state(ours),
                "other_data": "; ".join(outcome.reductions),
                "published": theirs and theirs.value,
                "published_sd": theirs and theirs.sd,
                "published_mark": theirs and theirs.mark,
                "difference": difference,
            }
        )
        shown = ours.absence if ours.mean is None else _spread(ours.mean, ours.sd, form) + sign
        return [
            shown + (f" ({_state(ours)})" if len(ours.by_seed) not in (0, ours.planned) else ""),
            _spread(theirs.value, theirs.sd, form) + theirs.mark if theirs else MISSING,
            number(difference, "+" + form.lstrip("+")),
        ]


def _state(ours: Measured) -> str:
    if not ours.by_seed:
        return ours.absence
    if len(ours.by_seed) > ours.planned:
        return f"{len(ours.by_seed)} seeds"
    failed = ", failed" if ours.absence == "failed" else ""
    return "done" if ours.is_complete else f"{len(ours.by_seed)} of {ours.planned} seeds{failed}"


def _spread(mean: float, sd: float | None, form: str) -> str:
    return number(mean, form) + ("" if sd is None else f" ± {number(sd, form.lstrip('+'))}")
