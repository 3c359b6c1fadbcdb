"""The rows of a table as they are shown, in whatever format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple


class Span(NamedTuple):
    text: str
    is_marked: bool


Cell = str | Sequence[Span]


def cell_text(cell: Cell, escape: Callable[[str], str] = str, marked: str = "{}") -> str:
    if isinstance(cell, str):
        return escape(cell)
    return "".join((marked if span.is_marked else "{}").format(escape(span.text)) for span in cell)


@dataclass(frozen=True)
class Section:
    """The rows of one dataset."""

    heading: str
    header: list[str]
    rows: list[list[Any]]  # of cells
    text_columns: int  # the first ones; the rest hold numbers
    groups: Sequence[tuple[str, int]] = ()  # titles over the header, each with its columns
    rules: list[int] = field(default_factory=list)  # the rows that have a line above them
    wraps: bool = False  # the last column holds sentences
    folds: Sequence[str] = ()  # columns that repeat their values, so LaTeX may say those once
    signatures: str = ""  # of its scores

    def aligned(self, text: str, number: str) -> list[str]:
        return [text] * self.text_columns + [number] * (len(self.header) - self.text_columns)

    @property
    def titles(self) -> list[str]:
        """The title of each column's group."""
        groups = self.groups or [("", len(self.header))]
        return [title for title, span in groups for _ in range(span)]

    @property
    def flat_header(self) -> list[str]:
        return [f"{a}: {b}" if a else b for a, b in zip(self.titles, self.header, strict=True)]

    def with_columns(self, columns: Sequence[int]) -> "Section":
        titles = [self.titles[column] for column in columns]
        return replace(
            self,
            header=[self.header[column] for column in columns],
            rows=[[row[column] for column in columns] for row in self.rows],
            text_columns=sum(column < self.text_columns for column in columns),
            groups=[(title, len(list(run))) for title, run in groupby(titles) if any(titles)],
        )
