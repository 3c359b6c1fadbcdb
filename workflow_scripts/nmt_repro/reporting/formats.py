"""A table, and how it is written as CSV, Markdown and booktabs LaTeX."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from nmt_repro.reporting.latex import PREAMBLE, latex_text


class Span(NamedTuple):
    text: str
    is_marked: bool


Cell = str | Sequence[Span]


@dataclass(frozen=True)
class Section:
    """The rows of one dataset, as they are shown."""

    heading: str
    header: list[str]
    rows: list[list[Any]]  # of cells
    text_columns: int  # the first ones; the rest hold numbers
    groups: Sequence[tuple[str, int]] = ()  # titles over the header, each with its columns
    rules: list[int] = field(default_factory=list)  # the rows that have a line above them
    wraps: bool = False  # the last column holds sentences

    def aligned(self, text: str, number: str) -> list[str]:
        return [text] * self.text_columns + [number] * (len(self.header) - self.text_columns)

    @property
    def flat_header(self) -> list[str]:
        titles = [
            title for title, span in self.groups or [("", len(self.header))] for _ in range(span)
        ]
        return [f"{a}: {b}" if a else b for a, b in zip(titles, self.header, strict=True)]


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    parts: list[Section]
    data: pd.DataFrame  # the same numbers, a value in each cell, for the CSV

    def save(self, stem: Path) -> None:
        stem.parent.mkdir(parents=True, exist_ok=True)
        save_csv(self.data, stem)
        stem.with_suffix(".md").write_text(self.markdown(), encoding="utf-8")
        stem.with_suffix(".tex").write_text(self.latex(), encoding="utf-8")

    def markdown(self) -> str:
        def row(cells: Sequence[Cell]) -> str:
            return "| " + " | ".join(_cell(c, _markdown_text, "**{}**") for c in cells) + " |"

        lines = [f"**{_markdown_text(self.title)}.** {_markdown_text(self.caption)}"]
        for part in self.parts:
            rule = "|" + "|".join(part.aligned(":--", "--:")) + "|"
            lines += ["", _markdown_text(part.heading), "", row(part.flat_header), rule]
            lines += map(row, part.rows)
        return "\n".join(lines) + "\n"

    def latex(self) -> str:
        """One float for each part. The first has the whole caption."""
        lines = [PREAMBLE]
        for number, part in enumerate(self.parts):
            caption = f"{self.title}. {part.heading}. {'' if number else self.caption}".strip()
            lines += [r"\begin{table*}\centering\small", *_tabular(part)]
            lines += [rf"\caption[]{{{latex_text(caption)}}}", r"\end{table*}"]
        return "\n".join(lines) + "\n"


def _tabular(part: Section) -> Iterator[str]:
    def row(cells: Sequence[Cell]) -> str:
        return " & ".join(_cell(cell, latex_text, r"\textbf{{{}}}") for cell in cells) + r" \\"

    columns = part.aligned("l", "r")
    columns[-1] = r"p{0.75\linewidth}" if part.wraps else columns[-1]
    yield from (
        r"\setlength{\tabcolsep}{4pt}",
        rf"\begin{{tabular}}{{{''.join(columns)}}}",
        r"\toprule",
    )
    if part.groups:
        titles = (rf"\multicolumn{{{n}}}{{c}}{{{latex_text(title)}}}" for title, n in part.groups)
        yield " & ".join(titles) + r" \\"
        start = 1
        for title, span in part.groups:
            if title:
                yield rf"\cmidrule(lr){{{start}-{start + span - 1}}}"
            start += span
    yield row(part.header)
    for number, cells in enumerate(part.rows):
        if number in (0, *part.rules):
            yield r"\midrule"
        yield row(cells)
    yield from (r"\bottomrule", r"\end{tabular}")


def _cell(cell: Cell, escape: Callable[[str], str], marked: str) -> str:
    if isinstance(cell, str):
        return escape(cell)
    return "".join((marked if span.is_marked else "{}").format(escape(span.text)) for span in cell)


def save_csv(data: pd.DataFrame, stem: Path, encoding: str = "utf-8") -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    safe = data.round(6).map(
        lambda v: re.sub(r"^\s*[=+@-]", r"'\g<0>", v) if isinstance(v, str) else v
    )
    safe.astype(data.dtypes).to_csv(
        stem.with_suffix(".csv"), index=False, lineterminator="\n", encoding=encoding
    )


def _markdown_text(text: str) -> str:
    # An underscore between two letters or digits is never emphasis, and reads better bare.
    return re.sub(r"[\\`*|<>\[\]&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
