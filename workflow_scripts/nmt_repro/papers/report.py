"""Writes a paper's tables, figures and report.html."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from nmt_repro.config.papers import PAPERS
from nmt_repro.labels import number
from nmt_repro.papers import diagrams, examples, funmt, parallel_attention, plots
from nmt_repro.papers.claims import Claim
from nmt_repro.papers.stored import Stored
from nmt_repro.papers.verdicts import write_claims
from nmt_repro.reporting.drawing import save_drawing
from nmt_repro.reporting.formats import Table
from nmt_repro.reporting.pages import embedded, study_notes, write_page

REHEARSAL = (
    "This is a rehearsal. Tiny models ran on generated stand-ins, to show that every step works. "
    "Its numbers say nothing about the paper."
)
OVER_SEEDS = "Means over seeds, with bars of one SD."
MAPS = "The first seed's AAPA-5, on one validation sentence."


class PaperFigure(NamedTuple):
    draw: Callable[[Stored, Figure], pd.DataFrame]
    caption: str


TABLES: dict[str, dict[str, Callable[[Stored], Table]]] = {
    "funmt": {
        name: getattr(examples, name, None) or getattr(funmt, name)
        for name in PAPERS["funmt"].tables
    },
    "parallel_attention": {
        name: getattr(parallel_attention, name) for name in PAPERS["parallel_attention"].tables
    },
}
FIGURES = {
    "funmt": {
        "figure1": PaperFigure(
            diagrams.funmt, "FUNMT. The dashed parts exist only in training. m is the width."
        ),
        "figure2": PaperFigure(
            plots.lambda_sweep, f"The weight of the reverse loss, and the baseline. {OVER_SEEDS}"
        ),
        "figure3": PaperFigure(plots.lengths, f"All test sets by source length. {OVER_SEEDS}"),
    },
    "parallel_attention": {
        "figure1": PaperFigure(
            diagrams.transformer,
            "The Transformer. Each sublayer has a residual connection and a LayerNorm.",
        ),
        "figure2": PaperFigure(
            diagrams.parallel_encoders,
            "The parallel encoders. Each branch B, and the final layer, is one encoder layer.",
        ),
        "figure3": PaperFigure(plots.loss_by_epoch, f"Validation loss. {OVER_SEEDS}"),
        "figure4": PaperFigure(
            plots.bleu_by_epoch, f"Validation SacreBLEU, of up to the last ten epochs. {OVER_SEEDS}"
        ),
        "figure5": PaperFigure(plots.branch_maps, f"Attention in every second branch. {MAPS}"),
        "figure6": PaperFigure(plots.final_maps, f"Attention in the final layer. {MAPS}"),
    },
}
ROMAN = {"table1": "Table I", "table2": "Table II", "table3": "Table III", "table4": "Table IV"}


def _heading(paper: str, name: str) -> str:
    roman = ROMAN.get(name) if paper == "parallel_attention" else None
    return roman or name.replace("table", "Table ").replace("figure", "Figure ").capitalize()


def _table(stored: Stored, name: str) -> Table:
    table = TABLES[stored.name][name](stored)
    title = table.title if name == "controls" else f"{_heading(stored.name, name)}: {table.title}"
    outlines = [experiment.outline for experiment in stored.paper.experiments.values()]
    labels = {system: outline.label(system) for outline in outlines for system in outline.labels}
    parts = [
        replace(part, rows=[[labels.get(first, first), *rest] for first, *rest in part.rows])
        for part in table.parts
    ]
    title = f"{title} (rehearsal)" if _is_rehearsal(stored) else title
    return replace(table, title=title, parts=parts)


def _is_rehearsal(stored: Stored) -> bool:
    outlines = (experiment.outline for experiment in stored.paper.experiments.values())
    return all(dataset.generated for outline in outlines for dataset in outline.datasets.values())


def _save_table(stored: Stored, name: str) -> None:
    _table(stored, name).save(stored.folder / "tables" / name)


def _save_figure(stored: Stored, name: str) -> None:
    labels = (s for each in stored.paper.experiments.values() for s in each.outline.labels.values())
    draw = partial(FIGURES[stored.name][name].draw, stored)
    save_drawing(draw, stored.folder / "figures" / name, "".join(labels))


def write_table(paper: str, name: str) -> None:
    _save_table(Stored(paper), name)


def draw_figure(paper: str, name: str) -> None:
    _save_figure(Stored(paper), name)


def write_report(paper: str) -> None:
    _save_report(Stored(paper))


def redraw(paper: str, claims: dict[str, Claim]) -> None:
    stored = Stored(paper)
    for name in TABLES[paper]:
        _save_table(stored, name)
    for name in FIGURES[paper]:
        _save_figure(stored, name)
    write_claims(paper, claims)
    _save_report(stored)


def _save_report(stored: Stored) -> None:
    with (stored.folder / "claims.csv").open(encoding="utf-8") as file:
        claims = list(csv.DictReader(file))
    outcomes = [stored.outcome(study) for study in PAPERS[stored.name].studies]
    write_page(
        stored.folder / "report.html",
        "paper.html.j2",
        title=PAPERS[stored.name].title,
        rehearsal=REHEARSAL if _is_rehearsal(stored) else "",
        warnings=list(dict.fromkeys(_warnings(stored))),
        notes=list(dict.fromkeys(n for o in outcomes if o.record for n in study_notes(o.record))),
        claims=claims,
        signed=lambda text: number(float(text) if text else None, "+.2f"),
        heading=partial(_heading, stored.name),
        tables={name: _table(stored, name) for name in TABLES[stored.name]},
        figures={
            name: (drawing.caption, embedded(stored.folder / "figures" / f"{name}.png"))
            for name, drawing in FIGURES[stored.name].items()
        },
        signatures=sorted(
            {
                (statistics.dataset, scored.metric, scored.signature)
                for outcome in outcomes
                for statistics in (outcome.record.statistics if outcome.record else ())
                for scored in statistics.scored
            }
        ),
    )


def _warnings(stored: Stored) -> Iterator[str]:
    """What a reader should know before the verdicts."""
    reasons: dict[str, list[str]] = defaultdict(list)
    for claim, reason in stored.paper.left_out.items():
        reasons[reason].append(claim)
    yield from (f"{', '.join(claims)}: {reason}." for reason, claims in reasons.items())
    for study in PAPERS[stored.name].studies:
        experiment, outcome = stored.paper.experiments[study], stored.outcome(study)
        if experiment.missing:
            yield experiment.missing
        if outcome.reductions and not _is_rehearsal(stored):
            yield f"Results on {outcome.label} decide no verdict."
        if experiment.changes and not outcome.reductions:
            yield f"{study} departs from the built-in reading: {', '.join(experiment.changes)}."
        for gap in outcome.record.unfinished if outcome.record else ():
            if gap.state == "failed":
                yield str(gap)
