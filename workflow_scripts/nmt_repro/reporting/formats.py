"""A table, and how it is written as CSV, Markdown and booktabs LaTeX."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # after \\, a bracket would open an argument
        "±": r"$\pm$",
        "†": r"$^\dagger$",
        "*": "$^*$",
        "Δ": r"$\Delta$",
        "\N{EN DASH}": "--",
        "\N{MINUS SIGN}": "$-$",
    }
)


@dataclass(frozen=True)
class Part:
    """The rows of one dataset, as they are shown."""

    heading: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int  # the first ones; the rest hold numbers

    def aligned(self, text: str, number: str) -> list[str]:
        return [text] * self.text_columns + [number] * (len(self.header) - self.text_columns)


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    parts: list[Part]
    data: pd.DataFrame  # the same numbers, a value in each cell, for the CSV

    def save(self, stem: Path) -> None:
        stem.parent.mkdir(parents=True, exist_ok=True)
        save_csv(self.data, stem)
        stem.with_suffix(".md").write_text(self.markdown(), encoding="utf-8")
        stem.with_suffix(".tex").write_text(self.latex(), encoding="utf-8")

    def markdown(self) -> str:
        def row(cells: list[str]) -> str:
            return "| " + " | ".join(map(_markdown_text, cells)) + " |"

        lines = [f"**{_markdown_text(self.title)}.** {_markdown_text(self.caption)}"]
        for part in self.parts:
            rule = "|" + "|".join(part.aligned(":--", "--:")) + "|"
            lines += ["", _markdown_text(part.heading), "", row(part.header), rule]
            lines += map(row, part.rows)
        return "\n".join(lines) + "\n"

    def latex(self) -> str:
        """One float for each part. It needs the booktabs package."""

        def row(cells: list[str]) -> str:
            return " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\"

        lines = []
        for part in self.parts:
            caption = f"{self.title}: {part.heading}. {self.caption}".translate(_LATEX)
            lines += [
                r"\begin{table*}\centering\small",
                rf"\begin{{tabular}}{{{''.join(part.aligned('l', 'r'))}}}",
                r"\toprule",
                row(part.header),
                r"\midrule",
                *map(row, part.rows),
                r"\bottomrule",
                r"\end{tabular}",
                rf"\caption{{{caption}}}",
                r"\end{table*}",
            ]
        return "\n".join(lines) + "\n"


def save_csv(data: pd.DataFrame, stem: Path) -> None:
    data.round(6).to_csv(stem.with_suffix(".csv"), index=False, lineterminator="\n")


def _markdown_text(text: str) -> str:
    # An underscore between two letters or digits is never emphasis, and reads better bare.
    return re.sub(r"[\\`*|<>\[\]&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
