"""A table, and how it is written as CSV, Markdown and booktabs LaTeX."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from nmt_repro.reporting.floats import floats
from nmt_repro.reporting.latex import with_macros
from nmt_repro.reporting.sections import Cell, Section, cell_text
from nmt_repro.storage.csv_files import as_text

NEEDS = "% Needs booktabs. Chinese, Japanese and other scripts need XeLaTeX and a font for them.\n"


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    parts: list[Section]
    data: pd.DataFrame  # the same numbers, a value in each cell, for the CSV

    def save(self, stem: Path) -> None:
        stem.parent.mkdir(parents=True, exist_ok=True)
        label = f"{stem.absolute().parents[1].name}-{stem.name}"  # after its study or paper
        save_csv(self.data, stem)
        stem.with_suffix(".md").write_text(self.markdown(), encoding="utf-8")
        stem.with_suffix(".tex").write_text(self.latex(label), encoding="utf-8")

    def markdown(self) -> str:
        def row(cells: Sequence[Cell]) -> str:
            return "| " + " | ".join(cell_text(c, _markdown_text, "**{}**") for c in cells) + " |"

        lines = [f"**{_markdown_text(self.title)}.** {_markdown_text(self.caption)}"]
        for part in self.parts:
            rule = "|" + "|".join(part.aligned(":--", "--:")) + "|"
            heading = ". ".join(filter(None, [part.heading, part.signatures]))
            lines += ["", _markdown_text(heading), "", row(part.flat_header), rule]
            lines += map(row, part.rows)
        return "\n".join(lines) + "\n"

    def latex(self, label: str = "table") -> str:
        """Returns at least one float for each part. The first has the whole caption."""
        found = [
            each
            for number, part in enumerate(self.parts)
            for each in floats(part, self.title, "" if number else self.caption)
        ]
        lines = []
        for number, (environment, tabular, caption) in enumerate(found, 1):
            name = f"tab:{label}-{number}" if number > 1 else f"tab:{label}"
            lines += [rf"\begin{{{environment}}}[tp]\centering\footnotesize", tabular]
            lines += [rf"\caption[]{{{caption}}}", rf"\label{{{name}}}", rf"\end{{{environment}}}"]
        return NEEDS + with_macros("".join(f"{line}\n" for line in lines))


def save_csv(data: pd.DataFrame, stem: Path, encoding: str = "utf-8") -> None:
    data.round(6).map(as_text).astype(data.dtypes).to_csv(
        stem.with_suffix(".csv"), index=False, lineterminator="\n", encoding=encoding
    )


def _markdown_text(text: str) -> str:
    # An underscore between two letters or digits is never emphasis, and reads better bare.
    return re.sub(r"[\\`*|<>\[\]&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
