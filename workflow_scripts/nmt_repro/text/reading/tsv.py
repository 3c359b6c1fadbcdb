"""Tables with one pair in each row, as a program, a spreadsheet or pandas saves them."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import PurePath
from typing import Any, NamedTuple

from nmt_repro.config.corpora import Part
from nmt_repro.errors import UserError, unknown
from nmt_repro.text.reading.headings import is_an_index, looks_like_a_header, named_columns
from nmt_repro.text.reading.lines import Purpose, Row, read_checked
from nmt_repro.text.reading.markup import FIRST_LINES, refuse_json, refuse_xml

MAX_TITLE_ROWS = 5  # that may stand above a header
_NUL = "\ud800"  # its stand-in for the csv module. No decoded text has it
_IN_QUOTES = re.compile(r'"([^"]|"")*"')
_SEPARATOR_LINE = re.compile(r"sep=(.)")  # Excel's
Cells = tuple[int, list[str]]  # a row, after the number of its line


class Layout(NamedTuple):
    titles: int  # the number of rows above the header
    has_header: bool
    indices: list[int]  # of the source, and of each target


def read_table(part: Part, purpose: Purpose) -> Iterator[Row]:
    """Blank rows are skipped. All others need as many cells: a stray tab would shift them."""
    assert part.tsv
    lines = read_checked(part.tsv, purpose.keeps_nul, refuse_xml, refuse_json)
    first_lines = list(islice(lines, FIRST_LINES))
    part = _with_dialect(part, first_lines)
    rows = (row for row in _cells(part, chain(first_lines, lines)) if any(map(str.strip, row[1])))
    if not (first := list(islice(rows, FIRST_LINES))):
        raise UserError(f"{part.tsv}: the file is empty.")
    layout = _layout(part, first, purpose.languages)
    width = part.width or len(first[layout.titles][1])
    for count, (number, cells) in enumerate(chain(first[layout.titles :], rows)):
        _check_width(part, number, cells, width)
        if count or not layout.has_header:
            yield number, [cells[index] for index in layout.indices]


def _with_dialect(part: Part, lines: list[str]) -> Part:
    """Returns the part with the separator and the quoting that its first lines show."""
    assert part.tsv
    separator, filled = part.separator, [line for line in lines if line.strip()]
    is_csv = ".csv" in PurePath(part.tsv.member or part.tsv.path or "").name.lower()
    if filled and (stated := _SEPARATOR_LINE.fullmatch(filled[0])):
        separator, is_csv, lines[lines.index(filled[0])] = stated[1], True, ""
    elif separator == "\t" and _evenness(filled, "\t") < 0.5:
        # Of equally good ones, take that which the first line has, since it may be a header.
        best = max(
            ",;|", key=lambda other: (_evenness(filled, other), other in "".join(filled[:1]))
        )
        if _evenness(filled, best) > max(_evenness(filled, "\t"), 0 if is_csv else 0.9):
            separator, is_csv = best, True
    quoted = part.quoted
    if quoted is None and len(separator) == 1:
        # A program that doubles the quotation marks inside a cell has put those around it too.
        cells = [cell for line in filled for cell in line.split(separator)]
        has_doubled = any('""' in cell[1:-1] and _IN_QUOTES.fullmatch(cell) for cell in cells)
        has_all_quoted = len(filled) > 1 and all(map(_IN_QUOTES.fullmatch, filter(None, cells)))
        quoted = (is_csv and separator != "\t") or has_doubled or has_all_quoted or None
    return part.model_copy(update={"separator": separator, "quoted": quoted})


def _evenness(lines: list[str], separator: str) -> float:
    """Returns the share of the rows that have the most common number of cells, if that is several.

    A title that has no separator does not count.
    """
    try:
        quoting: Any = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
        rows = csv.reader(map(_for_csv, lines), delimiter=separator, quoting=quoting)
        widths = [len(row) for row in rows]
    except csv.Error:  # a cell is too long for it
        widths = [line.count(separator) + 1 for line in lines]
    titles = widths[: min(MAX_TITLE_ROWS, len(widths) // 2) + 1]
    start = next((n for n, width in enumerate(titles) if width > 1), 0)
    counts = [widths[start:].count(width) for width in set(widths) - {1}]
    return max(counts, default=0) / max(len(widths) - start, 1)


def _for_csv(line: str) -> str:
    return line.replace("\0", _NUL) + "\n"


def _cells(part: Part, lines: Iterable[str]) -> Iterator[Cells]:
    if part.quoted:
        reader = csv.reader(map(_for_csv, lines), delimiter=part.separator, strict=True)
        try:
            for cells in reader:  # a line break inside a cell becomes a space
                yield reader.line_num, [c.replace("\n", " ").replace(_NUL, "\0") for c in cells]
        except csv.Error as error:
            raise UserError(
                f"{part.tsv}, line {reader.line_num}: bad quoting: {error}. Set `quoted: false` if "
                "quotation marks are part of the text."
            ) from None
        return
    for number, line in enumerate(lines, 1):
        cells = line.split(part.separator)
        if part.quoted is None and any(map(_IN_QUOTES.fullmatch, cells)):
            raise UserError(
                f"{part.tsv}, line {number}: a cell is in quotation marks. Set `quoted: true` if "
                "a spreadsheet put them there, or `quoted: false` if they are part of the text."
            )
        yield number, cells


def _layout(part: Part, rows: list[Cells], languages: tuple[str, str]) -> Layout:
    """Finds the header among the first rows, and the columns to read."""
    titles = _count_titles(part, [cells for _, cells in rows[: MAX_TITLE_ROWS + 1]], languages)
    number, first = rows[titles]
    where = f"{part.tsv}, line {number}"
    _check_width(part, number, first, part.width or len(first))
    if len(first) == 1:
        raise UserError(f"{where}: no {part.separator!r} parts its cells. Set `separator`.")
    has_index = len(first) > 2 and is_an_index(first[0], [c[0] for _, c in rows[titles + 1 :]])
    named = None
    if part.header is not False:
        named = named_columns(first, languages, is_header=bool(part.header))
    if part.columns:
        indices = [_index(column, first, where) for column in part.columns]
    elif named:
        indices = named
    elif has_index and len(first) == 3:
        indices = [1, 2]
    elif any(map(str.strip, first[2:])):
        raise UserError(
            f"{where}: {len(first)} cells. Say which are the source and the target, as in "
            f"`columns: {[1, 2] if first[0].strip() else [2, 3]}`."
        )
    else:
        indices = [0, 1]
    if has_index and 0 in indices:
        raise UserError(
            f"{where}: column 1 has no name and numbers the rows, as pandas' index does. Count it "
            "in `columns`, or give the columns by name."
        )
    is_by_name = any(isinstance(column, str) for column in part.chosen_columns)
    if named and indices[:2] == named[::-1] and not is_by_name:
        raise UserError(
            f"{where}: the header has the source in column {named[0] + 1} and the target in column "
            f"{named[1] + 1}. To read it so, set `columns: {[first[n].strip() for n in named]}`. "
            "If the other way round is meant, give those names in the other order."
        )
    has_header = bool(part.header or is_by_name or named or (has_index and part.header is None))
    if not has_header and part.header is None and looks_like_a_header([first[n] for n in indices]):
        raise UserError(f"{where}: this may be a header. Set `header: true` or `false`.")
    return Layout(titles, has_header, indices)


def _count_titles(part: Part, rows: list[list[str]], languages: tuple[str, str]) -> int:
    """Returns the number of rows above the header. It is 0 in a table without one."""
    if part.header is False:
        return 0
    wanted = {column.lower() for column in part.chosen_columns if isinstance(column, str)}
    for index, cells in enumerate(rows):
        is_wanted = wanted and wanted <= {cell.strip().lower() for cell in cells}
        if is_wanted or named_columns(cells, languages):
            return index
    # Other headings are known by the titles above them, which fill one cell each.
    filled = [[cell for cell in cells if cell.strip()] for cells in rows]
    index = next((n for n, cells in enumerate(filled) if len(cells) > 1), 0)
    return index if looks_like_a_header(filled[index]) else 0


def _check_width(part: Part, number: int, cells: list[str], width: int) -> None:
    if len(cells) != width:
        raise UserError(
            f"{part.tsv}, line {number}: {len(cells)} cells where {width} are expected, with "
            f"{part.separator!r} between them."
        )


def _index(column: int | str, first: list[str], where: str) -> int:
    if isinstance(column, int):
        if column > len(first):
            raise UserError(f"{where}: there is no column {column}, but only {len(first)}.")
        return column - 1
    found = [n for n, cell in enumerate(first) if cell.strip().lower() == column.lower()]
    if len(found) > 1:
        raise UserError(f"{where}: several columns are called '{column}'. Give their numbers.")
    if not found:
        raise UserError(f"{where}: {unknown('column', column, first)}")
    return found[0]
