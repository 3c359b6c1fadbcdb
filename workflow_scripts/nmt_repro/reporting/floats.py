"""Lays a table out as LaTeX floats that fit an ACL paper without being scaled.

It takes one column if it can, and else both. A table that is larger than that is cut into several.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from nmt_repro.labels import MISSING
from nmt_repro.reporting.latex import latex_prose, latex_text, pieces_of, text_width
from nmt_repro.reporting.sections import Cell, Section, cell_text

COLUMN, PAGE = 219, 455  # points: 7.7 and 16 cm
WIDEST_CELL = 84  # where cells must wrap for the table to fit. No number is as wide
# In the order of preference: the room, the padding beside a cell, and the widest name.
STYLES = [
    *[(COLUMN, 5, math.inf), (COLUMN, 3, math.inf), (COLUMN, 3, WIDEST_CELL), (COLUMN, 2.5, 56)],
    *[(PAGE, 6, math.inf), (PAGE, 3, math.inf), (PAGE, 3, WIDEST_CELL)],
]
MOST_LINES = 36  # which leave room on a page for the header and a long caption
BOLD = r"\textbf{{{}}}"


def floats(part: Section, title: str, caption: str) -> Iterator[tuple[str, str, str]]:
    """The environment, the tabular and the caption of each."""
    part, subheadings = _folded(part)
    text = " ".join(filter(None, [f"{title}. {part.heading}.", caption, part.signatures]))
    for layout in _layouts(part):
        for rows in layout.pages():
            environment = "table" if layout.width <= COLUMN else "table*"
            yield environment, "\n".join(layout.tabular(rows, subheadings)), latex_prose(text)
            text = f"{title}. {part.heading}, continued."


def _folded(part: Section) -> tuple[Section, dict[int, str]]:
    """Takes out the columns of its `folds`.

    A single value goes into the heading, and several go above their rows.
    """
    subheadings: dict[int, str] = {}
    for name in part.folds if part.rows else ():
        column = part.header.index(name)
        cells = [row[column] for row in part.rows]
        values = set(cells) - {MISSING}
        starts = [n for n, cell in enumerate(cells) if n == 0 or cell != cells[n - 1]]
        is_sorted = len(starts) == len(set(cells)) and column < part.text_columns
        if len(starts) > 1 and (subheadings or not is_sorted):
            continue
        part = replace(part, rules=[*part.rules, *starts])
        if len(values) > 1:
            subheadings = {n: f"{name}: {cells[n]}" for n in starts if cells[n] != MISSING}
        elif values:
            part = replace(part, heading=f"{part.heading}, {name.lower()}: {values.pop()}")
        part = part.with_columns([n for n in range(len(part.header)) if n != column])
    return part, subheadings


def _layouts(part: Section) -> list["Layout"]:
    for room, padding, widest in STYLES[-1:] if part.wraps else STYLES:
        if (layout := Layout(part, padding, widest)).width <= room:
            return [layout]
    names, numbers = list(range(part.text_columns)), range(part.text_columns, len(part.header))

    def of(columns: list[int]) -> Layout:
        return Layout(part.with_columns(names + columns), *STYLES[-1][1:])

    blocks: list[list[int]] = [[]]
    for _, group in groupby(numbers, lambda n: part.titles[n] or n):
        together = list(group)
        for columns in [together] if of(together).width <= PAGE else [[n] for n in together]:
            if blocks[-1] and of(blocks[-1] + columns).width > PAGE:
                blocks.append([])
            blocks[-1] += columns
    return list(map(of, blocks))


@dataclass(frozen=True)
class Layout:
    part: Section
    padding: float
    widest: float  # name. If there is such a limit, headings are set on several lines too

    @property
    def limits(self) -> list[float]:
        """The greatest width of each column's cells."""
        others = len(self.part.header) - self.part.text_columns
        return [self.widest] * self.part.text_columns + [max(self.widest, WIDEST_CELL)] * others

    @cached_property
    def widths(self) -> list[float]:
        widths = []
        for column, heading in enumerate(self.part.header):
            cells = (text_width(cell_text(row[column])) for row in self.part.rows)
            body = min(max(cells, default=0), self.limits[column])
            widths.append(max(body, *map(text_width, self._lines(heading, body))))
        return widths

    @property
    def width(self) -> float:
        if self.part.wraps:
            return PAGE
        total = sum(self.widths) + 2 * self.padding * (len(self.part.header) - 1)
        for title, _, room in self._groups():
            total += max(0, *(text_width(line) - room for line in self._lines(title, room)))
        return total

    def _groups(self) -> Iterator[tuple[str, range, float]]:
        """Each title, with its columns and their width."""
        start, widths = 0, self.widths
        for title, span in self.part.groups:
            room = sum(widths[start : start + span]) + 2 * self.padding * (span - 1)
            yield title, range(start, start + span), room
            start += span

    def _lines(self, heading: str, room: float) -> list[str]:
        if self.widest == math.inf:
            return [heading]
        lines, words = [""], heading.replace("Δ ", "Δ\N{NO-BREAK SPACE}").split(" ")
        room = max(room, min(max(map(text_width, words)), self.widest))
        for word in words:
            first, *rest = pieces_of(word, room)
            for piece in (f" {first}", *rest):
                if lines[-1] and text_width((lines[-1] + piece).strip()) > room:
                    lines.append("")
                lines[-1] += piece
        return [line.strip() for line in lines]

    def _heading(self, text: str, room: float, side: str) -> str:
        lines = list(map(latex_text, self._lines(text, room)))
        return rf"\shortstack[{side}]{{" + r"\\".join(lines) + "}" if lines[1:] else lines[0]

    def pages(self) -> list[list[int]]:
        """The rows of each. Those between two rules stay together if they can."""
        limits = [*self.limits[:-1], 0.75 * PAGE] if self.part.wraps else self.limits
        heights = []
        for row in self.part.rows:
            lines = max(text_width(cell_text(c)) / w for c, w in zip(row, limits, strict=True))
            heights.append(math.ceil(1.3 * lines) if lines > 1 else 1)
        pages: list[list[int]] = [[]]
        for _, group in groupby(range(len(heights)), self._start):
            together = list(group)
            heights[together[0]] += 1  # for the rule, and a subheading
            fits = sum(heights[n] for n in together) <= MOST_LINES
            for rows in [together] if fits else [[n] for n in together]:
                if pages[-1] and sum(heights[n] for n in pages[-1] + rows) > MOST_LINES:
                    pages.append([])
                pages[-1] += rows
        return pages

    def _start(self, row: int) -> int:
        """The first row since the last rule."""
        return max(n for n in (0, *self.part.rules) if n <= row)

    def tabular(self, rows: Sequence[int], subheadings: dict[int, str]) -> Iterator[str]:
        part, last = self.part, len(self.part.header) - 1
        sides = part.aligned("l", "r")
        columns = [*sides[:-1], r"p{0.75\linewidth}" if part.wraps else sides[-1]]
        yield rf"\setlength{{\tabcolsep}}{{{self.padding}pt}}"
        yield rf"\begin{{tabular}}{{@{{}}{''.join(columns)}@{{}}}}"
        yield r"\toprule"
        if groups := list(self._groups()):
            yield _row(
                rf"\multicolumn{{{len(span)}}}{{{'@{}' * (0 in span)}c{'@{}' * (last in span)}}}"
                f"{{{self._heading(title, room, 'c')}}}"
                for title, span, room in groups
            )
            for title, span, _ in groups:
                if title:
                    trim = "l" if last in span else "lr"
                    yield rf"\cmidrule({trim}){{{span[0] + 1}-{span[-1] + 1}}}"
        yield _row(map(self._heading, part.header, self.widths, sides))
        for number in rows:
            if number in (rows[0], *part.rules):
                yield r"\midrule"
                if (start := self._start(number)) in subheadings:
                    text = _wrapped(subheadings[start], 0.9 * COLUMN)
                    yield _row([rf"\multicolumn{{{last + 1}}}{{@{{}}l@{{}}}}{{\itshape {text}}}"])
            cells = list(map(_wrapped, part.rows[number], self.limits))
            if part.wraps:
                cells[-1] = cell_text(part.rows[number][-1], latex_prose, BOLD)
            yield _row(cells)
        yield from (r"\bottomrule", r"\end{tabular}")


def _wrapped(cell: Cell, widest: float) -> str:
    if text_width(cell_text(cell)) <= widest:
        return cell_text(cell, latex_text, BOLD)
    text = cell_text(cell, lambda text: latex_prose(text, widest), BOLD)
    return rf"\parbox[t]{{{widest:g}pt}}{{\raggedright {text}\strut}}"


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
