"""The figure that sets claimed effects beside ours."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nmt_repro.config.corpora import WORD_BLEUS
from nmt_repro.labels import METRICS, is_unequal, times
from nmt_repro.reporting.drawing import COLOURS, wrapped
from nmt_repro.reporting.findings import place
from nmt_repro.reporting.paper_results import PaperResults, Question, Row

WIDTH, ROW_HEIGHT = 4.4, 0.175  # inches
CLAIMED, OURS, ELSEWHERE = (
    "Claimed",
    "Ours, at the stated scale",
    "Ours, smaller model or other data",
)
STYLES: dict[str, dict[str, Any]] = {
    CLAIMED: {"marker": "D", "color": COLOURS[1], "markerfacecolor": "none"},
    OURS: {"marker": "o", "color": "black"},
    ELSEWHERE: {"marker": "o", "color": COLOURS[0], "markerfacecolor": "white"},
}
COLUMNS = ["question", "unit", "kind", "label", "id", "effect", "ci_low", "ci_high", "level"]
CAPTION = (
    "Where a claim states a size, such as on one corpus, a diamond marks it. Ours are means over "
    "seeds, with intervals that cover the noise of training and of the test set."
)


def points(paper: PaperResults) -> pd.DataFrame:
    """Returns what is drawn. Results without an interval are left out if any has one."""
    rows = [point for question in paper.questions for point in _points(paper, question)]
    data = pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(COLUMNS[5:], float))
    if data.ci_low.notna().any():
        data = data[data.ci_low.notna() | (data.kind == CLAIMED)]
    return data[data.question.isin(data.question[data.kind != CLAIMED])]


def _points(paper: PaperResults, question: Question) -> Iterator[list[Any]]:
    def unit(row: Row) -> str:
        name = "BLEU" if row.unit in map(METRICS.get, WORD_BLEUS) else row.unit
        return name + ", long minus other sentences" * (question.claim.measure == "long_sentences")

    def ours(kind: str, label: str, row: Row) -> list[Any]:
        label += f" ({times(row.compute_ratio)} compute)" if is_unequal(row.compute_ratio) else ""
        return [question.title, unit(row), kind, label, *(getattr(row, c) for c in COLUMNS[4:])]

    for row in (row for row in question.rows if pd.notna(row.claimed)):
        yield [question.title, unit(row), CLAIMED, CLAIMED, row.id, row.claimed, *[None] * 3]
    for row in (row for row in question.judged if row.seeds):
        yield ours(OURS, f"Ours, {row.id}" if question.rows[1:] else "Ours", row)
    for row in question.evidence:
        yield ours(ELSEWHERE, place(paper, question, row), row)


def draw_claims(paper: PaperResults, figure: Figure) -> pd.DataFrame:
    data = points(paper)
    panels = [(unit, list(_lines(rows))) for unit, rows in data.groupby("unit", sort=False)]
    heights = [len(lines) + 0.5 for _, lines in panels]
    figure.set_size_inches(WIDTH, ROW_HEIGHT * sum(heights) + 0.45 * max(len(panels), 1))
    if panels:
        grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)
        for [axes], (unit, lines) in zip(grid, panels, strict=True):
            _panel(axes, lines)
            axes.set_xlabel(wrapped(f"Effect, in {unit}", 32))
    return data


def _lines(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame | None]]:
    """Yields a heading for each question, and under it each label with its points."""
    for title, own in rows.groupby("question", sort=False):
        yield from ((line, None) for line in wrapped(title, 68).split("\n"))
        yield from own.groupby("label", sort=False)


def _panel(axes: Axes, lines: list[tuple[str, pd.DataFrame | None]]) -> None:
    ticks = {}
    across = axes.figure.transFigure, axes.transData
    for position, (text, rows) in enumerate(lines):
        if rows is None:
            box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
            heading = axes.annotate(text, (0.01, position), xycoords=across, va="center", bbox=box)
            heading.set(weight="bold", size="small", in_layout=False, annotation_clip=False)
            continue
        ticks[position], kind = (
            text if len(text) < 44 else f"{text[:42]}\N{HORIZONTAL ELLIPSIS}",
            rows.kind.iloc[0],
        )
        places = [position] * len(rows)
        axes.hlines(places, rows.ci_low, rows.ci_high, color=STYLES[kind]["color"])
        axes.plot(rows.effect, places, linestyle="", label=kind, **STYLES[kind])
    axes.axvline(0, color="0.3", linewidth=0.8, zorder=1)
    axes.set_yticks(list(ticks), list(ticks.values()), size="small")
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.yaxis.grid(False)
    axes.set_ylim(len(lines) - 0.4, -0.6)
