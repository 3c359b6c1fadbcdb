"""A paper's stored results: its verdicts, the evidence from other studies, and its own studies."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from nmt_repro import paths
from nmt_repro.config.claims import Claim
from nmt_repro.config.papers import Exhibit, Need
from nmt_repro.reporting.results import Results, read_rows
from nmt_repro.storage.paper_records import Measurement, PaperStudy, StoredPaper

CONTROL = "control"
Row = Any  # a row of claims.csv or evidence.csv, with an attribute for each column


@dataclass(frozen=True)
class Question:
    """The claims that make one comparison, such as on several corpora, with the evidence on it."""

    claim: Claim  # the first of them
    title: str
    rows: list[Row]
    evidence: list[Row]

    @property
    def judged(self) -> list[Row]:
        return [row for row in self.rows if row.verdict != "not run"]

    @property
    def is_control(self) -> bool:
        return all(row.where == CONTROL for row in self.rows)


class PaperResults(StoredPaper):
    def __init__(self, record: Path, labels: Mapping[str, str] | None = None) -> None:
        """`labels` take the place of those that the records have for the systems."""
        super().__init__(record, labels)
        self._results: dict[Path, Results] = {}

    def results(self, study: PaperStudy) -> Results | None:
        if study.path and study.record and study.path not in self._results:
            self._results[study.path] = Results(study.path, study=study.record)
        return self._results.get(study.path or Path())

    def study(self, name: str) -> PaperStudy:
        return self.studies.get(name) or self.others[name]

    def label(self, system: str) -> str:
        outlines = [study.outline for study in (*self.studies.values(), *self.others.values())]
        return next((o.label(system) for o in outlines if system in o.systems), system)

    @property
    def is_rehearsal(self) -> bool:
        """Whether it is a built-in paper, and generated text stands in for all its corpora."""
        outlines = [self.studies[name].outline for name in self.paper.studies]
        datasets = [dataset for outline in outlines for dataset in outline.datasets.values()]
        return all(o.departures for o in outlines) and all(each.generated for each in datasets)

    @property
    def has_generated_data(self) -> bool:
        records = filter(None, (study.record for study in self.studies.values()))
        return any(each.generated for record in records for each in record.datasets.values())

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        return read_rows(self.folder / paths.CLAIMS)

    @cached_property
    def questions(self) -> list[Question]:
        """The questions in the order of their first claims.

        Each piece of evidence stands under one of them.
        """
        evidence = read_rows(self.folder / paths.EVIDENCE)
        groups: dict[str, list[Row]] = {}
        for row in self.verdicts.itertuples():
            keys = {"measure", "metric", "system", "against", "against_sweep", "above", "below"}
            groups.setdefault(self.claims[row.id].model_dump_json(include=keys), []).append(row)
        questions = []
        for rows in groups.values():
            own = evidence[evidence.id.isin([row.id for row in rows])]
            own = own.drop_duplicates(["study", "dataset", "test_set", "effect"])
            claim = self.claims[rows[0].id]
            questions.append(
                Question(claim, self._title(claim, rows), rows, list(own.itertuples()))
            )
        return questions

    def _title(self, claim: Claim, rows: list[Row]) -> str:
        """A claim on a score names its corpus, and the evidence may be from any."""
        if claim.measure != "score" or not claim.direction or claim.against_sweep:
            return claim.text
        ours, theirs = (" and ".join(map(self.label, s)) for s in (claim.system, claim.against))
        return f"{ours} against {theirs}" + (f", in {rows[0].unit}" if claim.metric else "")

    def has_results(self, exhibit: Exhibit) -> bool:
        """An exhibit that needs nothing, such as a diagram, is always whole."""
        needs = list(exhibit.all_needs)
        return not needs or any(map(self._is_met, needs))

    def _is_met(self, need: Need) -> bool:
        study = self.studies[need.study]
        if need.kind == "scores":
            return bool(study.record and study.record.statistics)
        if need.kind == "counts":
            return bool(study.stats)
        return bool(
            study.measurement(Measurement, need.kind) or study.by_seed(Measurement, need.kind)
        )
