"""Writes one table or one figure, of a study or of a paper.

Matplotlib is imported only for a figure, since that takes as long as a table does.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from nmt_repro import paths
from nmt_repro.errors import UserError, unknown
from nmt_repro.jobs.extras import extra
from nmt_repro.reporting.beside import paper_table
from nmt_repro.reporting.formats import Table
from nmt_repro.reporting.paper_results import PaperResults
from nmt_repro.reporting.results import Results
from nmt_repro.reporting.tables import build_table

CLAIMS_FIGURE = "claims"
Owner = Results | PaperResults


def open_results(record: Path, labels: dict[str, str] | None = None) -> Owner:
    is_paper = record.name == Path(paths.PAPER_RECORD).name
    return PaperResults(record, labels) if is_paper else Results(record, labels)


def table_of(owner: Owner, name: str) -> Table:
    if isinstance(owner, PaperResults):
        return paper_table(owner, name)
    if name not in owner.study.tables:
        raise UserError(f"in this study, {unknown('table', name, owner.study.tables)}")
    return build_table(owner, name)


def write_table(record: Path, name: str) -> None:
    table_of(open_results(record), name).save(record.parent / "tables" / name)


def draw_figure(record: Path, name: str) -> None:
    save_figure(open_results(record), name)


def save_figure(owner: Owner, name: str) -> None:
    from nmt_repro.reporting.drawing import save_drawing

    studies = (
        [owner.study] if isinstance(owner, Results) else [s.outline for s in owner.studies.values()]
    )
    labels = "".join(label for study in studies for label in study.labels.values())
    labels += "".join(dataset.title for study in studies for dataset in study.datasets.values())
    save_drawing(_drawing(owner, name), owner.folder / "figures" / name, labels)


def _drawing(owner: Owner, name: str) -> Callable[[Any], pd.DataFrame]:
    from nmt_repro.reporting.claims_plot import draw_claims
    from nmt_repro.reporting.drawing import placeholder
    from nmt_repro.reporting.figures import FIGURES

    if isinstance(owner, Results):
        if name not in owner.study.figures:
            raise UserError(f"in this study, {unknown('figure', name, owner.study.figures)}")
        if name == CLAIMS_FIGURE:
            return partial(draw_claims, PaperResults(owner.record, owner.study.labels))
        return partial(FIGURES[name].draw, owner)
    if name == CLAIMS_FIGURE:
        return partial(draw_claims, owner)
    if not (exhibit := owner.paper.figures.get(name)):
        raise UserError(f"in this paper, {unknown('figure', name, owner.paper.figures)}")
    studies = [owner.studies[need.study] for need in exhibit.all_needs]
    if not owner.has_results(exhibit):
        return partial(placeholder, f"{studies[0].label()}: {studies[0].absence()}")
    if exhibit.code:
        return partial(extra(exhibit.code), owner, exhibit)
    results = owner.results(studies[0])
    assert results
    if exhibit.plot == "sweep" and not results.study.sweep:
        return partial(placeholder, f"{results.study.name} has no sweep")
    return partial(FIGURES[exhibit.plot].draw, results)
