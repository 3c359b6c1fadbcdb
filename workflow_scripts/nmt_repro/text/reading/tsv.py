"""Tables with one pair in each row."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice

from nmt_repro.config.corpora import Part
from nmt_repro.errors import UserError, unknown
from nmt_repro.text.reading.lines import Purpose, Row, read_checked
from nmt_repro.text.reading.markup import FIRST_LINES, refuse_json, refuse_xml

_WORD = r"[\w-]{1,20}([./:][\w-]{1,20})?"
_TERM = "source|target|text|sentence|segment|translation|reference|original"
# One or two words, or up to four with such a term, and perhaps a remark in brackets.
_LIKE_A_HEADING = re.compile(
    rf"(?i)({_WORD}( {_WORD})?|(?=.{{0,60}}\b({_TERM})s?\b){_WORD}( {_WORD}){{2,3}})"
    r"( ?[(\[].{1,30}[)\]]| [-/|] [\w-]{1,20})?:?"
)
_INDEX_HEADING = re.compile(r"|Unnamed: \d+")  # as pandas writes it, once and twice
_NUL = "\ud800"  # its stand-in for the csv module. No decoded text has it
_IN_QUOTES = re.compile(r'"([^"]|"")*"')


def read_table(part: Part, purpose: Purpose) -> Iterator[Row]:
    """Blank rows are skipped. All others need as many cells: a stray tab would shift them."""
    rows = ((n, cells) for n, cells in _cells(part, purpose) if any(map(str.strip, cells)))
    start, first = next(rows, (0, []))
    if not first:
        raise UserError(f"{part.tsv}: the file is empty.")
    width = part.width or len(first)
    _check_width(part, start, first, width)
    if not part.columns and any(map(str.strip, first[2:])):
        raise UserError(
            f"{part.tsv}, line {start}: {width} cells. Say which are the source and the target, "
            f"as in `columns: {[1, 2] if first[0].strip() else [2, 3]}`."
        )
    indices = [_index(part, column, first, start) for column in part.chosen_columns]
    following = list(islice(rows, FIRST_LINES))
    if 0 in indices and width > 2:
        _refuse_index(part, start, first[0], [cells[0] for _, cells in following])
    if not _has_header(part, [first[index] for index in indices], start):
        yield start, [first[index] for index in indices]
    for number, cells in chain(following, rows):
        _check_width(part, number, cells, width)
        yield number, [cells[index] for index in indices]


def _refuse_index(part: Part, number: int, heading: str, cells: list[str]) -> None:
    if _INDEX_HEADING.fullmatch(heading.strip()) and all(c.strip().isdecimal() for c in cells):
        raise UserError(
            f"{part.tsv}, line {number}: column 1 has no name and numbers the rows, as pandas' "
            "index does. Count it in `columns`, or give the columns by name."
        )


def _cells(part: Part, purpose: Purpose) -> Iterator[tuple[int, list[str]]]:
    assert part.tsv
    lines = read_checked(part.tsv, purpose.keeps_nul, refuse_xml, refuse_json)
    if part.quoted:
        # A line break inside a cell becomes a space.
        ended = (line.replace("\0", _NUL) + "\n" for line in lines)
        reader = csv.reader(ended, delimiter=part.separator, strict=True)
        try:
            for cells in reader:
                yield (
                    reader.line_num,
                    [cell.replace("\n", " ").replace(_NUL, "\0") for cell in cells],
                )
        except csv.Error as error:
            raise UserError(f"{part.tsv}, line {reader.line_num}: bad quoting: {error}.") from None
        return
    for number, line in enumerate(lines, 1):
        cells = line.split(part.separator)
        if part.quoted is None and any(map(_IN_QUOTES.fullmatch, cells)):
            raise UserError(
                f"{part.tsv}, line {number}: a cell is in quotation marks. Set `quoted: true` if "
                "a spreadsheet put them there, or `quoted: false` if they are part of the text."
            )
        yield number, cells


def _check_width(part: Part, number: int, cells: list[str], width: int) -> None:
    if len(cells) != width:
        raise UserError(
            f"{part.tsv}, line {number}: {len(cells)} cells where {width} are expected, with "
            f"{part.separator!r} between them."
        )


def _index(part: Part, column: int | str, first: list[str], number: int) -> int:
    location = f"{part.tsv}, line {number}"
    if len(first) == 1:
        raise UserError(f"{location}: no {part.separator!r} parts its cells. Set `separator`.")
    if isinstance(column, int):
        if column > len(first):
            raise UserError(f"{location}: there is no column {column}, but only {len(first)}.")
        return column - 1
    found = [n for n, cell in enumerate(first) if cell.strip().lower() == column.lower()]
    if len(found) > 1:
        raise UserError(f"{location}: several columns are called '{column}'. Give their numbers.")
    if not found:
        raise UserError(f"{location}: {unknown('column', column, first)}")
    return found[0]


def _has_header(part: Part, first: list[str], number: int) -> bool:
    if part.header or any(isinstance(column, str) for column in part.chosen_columns):
        return True
    if part.header is None and all(_LIKE_A_HEADING.fullmatch(cell.strip()) for cell in first):
        raise UserError(
            f"{part.tsv}, line {number}: this may be a header. Set `header: true` or `false`."
        )
    return False
