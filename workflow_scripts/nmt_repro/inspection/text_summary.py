"""One pass over a user's own files, which checks them and hashes their text. It is cached."""

import hashlib
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress

from nmt_repro import paths
from nmt_repro.config.corpora import Part
from nmt_repro.errors import UserError
from nmt_repro.jobs.stamps import Stamp, note_planned, stamp
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.records import Record
from nmt_repro.text.reading.bitext import Bitext, format_of, place_of
from nmt_repro.text.reading.lines import NOT_COMPOSED, Row, describe_slip
from nmt_repro.text.suspicions import SAMPLED_LINES, Profile, find_markers, profile_of


class TextSummary(Record):
    stamps: list[Stamp]  # which tell when to read the files again
    digests: list[str] = []  # of the source, and of each target
    names: str = ""  # a digest of the segments' names, where they have any
    rows: int = 0
    target_bytes: int = 0
    has_empty_target: bool = False
    remarks: list[str] = []
    profiles: list[list[Profile]] = []  # of each part's source and first target


def summarize(text: Bitext) -> TextSummary:
    """Hash the text and not the bytes: saving it with CRLF or as a table changes no training."""
    files = [file.path for part in text.parts for file in part.files if file.path]
    note_planned(files)
    stamps = list(map(stamp, files))
    cache = (
        paths.CACHE / "text-summaries" / f"{digest(text, [str(p.resolve()) for p in files])}.json"
    )
    with suppress(UserError):  # it is missing or damaged
        if (cached := TextSummary.load(cache)).stamps == stamps:
            return cached
    found = TextSummary(stamps=stamps)
    columns = [hashlib.sha256() for _ in range(1 + text.parts[0].reference_count)]
    names, rows, size = [], 0, 0
    for part in text.parts:
        for location, row in _inspected(text, part, found):
            for column, cell in zip(columns, row, strict=True):
                column.update(encoded := cell.strip().encode() + b"\n")
            rows, size = rows + 1, size + len(encoded)
            if isinstance(location, str):
                names.append(location)
    if rows == 0:
        raise UserError(f"{text}: all lines are blank.")
    found.digests = [column.hexdigest() for column in columns]
    found.names, found.rows, found.target_bytes = digest(names) if names else "", rows, size
    found.save(cache)
    return found


def _inspected(text: Bitext, part: Part, found: TextSummary) -> Iterator[Row]:
    """Passes a part's rows on, and adds what it sees in them to `found`."""
    sample: list[Row] = []
    first: dict[str, str] = {}
    rows, counts, has_empty = 0, {"nul": 0, "decomposed": 0}, False
    for location, cells in text.rows_of(part):
        yield location, cells
        if (rows := rows + 1) <= SAMPLED_LINES:
            sample.append((location, cells))
        has_empty = has_empty or not all(map(str.strip, cells[1:]))
        if flaws := _flaws(" ".join(cells)):
            for flaw in flaws:
                counts[flaw] += 1
                if flaw not in first:
                    column = next(n for n, cell in enumerate(cells) if flaw in _flaws(cell))
                    first[flaw] = place_of(part, column, location)

    found.has_empty_target |= has_empty
    if has_empty and part.source and format_of(part) == "lines":
        for target in part.target or ():
            found.remarks += describe_slip(part.source, target, text.purpose.keeps_nul)
    if counts["nul"]:
        found.remarks.append(
            f"{first['nul']}: holds a NUL byte. Training drops the pairs that have one: "
            f"{counts['nul']:,} of {rows:,}."
        )
    if text.role == "training" and counts["decomposed"] > rows / 100:  # most have a stray few
        found.remarks.append(f"{first['decomposed']}: {NOT_COMPOSED}")
    columns = list(zip(*(cells for _, cells in sample), strict=True)) or [(), ()]
    found.remarks += _describe_markers(part, sample, columns)
    found.profiles.append(list(map(profile_of, columns[:2])))


def _flaws(line: str) -> list[str]:
    flaws = ["nul"] if "\0" in line else []
    return flaws if unicodedata.is_normalized("NFC", line) else [*flaws, "decomposed"]


def _describe_markers(
    part: Part, sample: Sequence[Row], columns: Sequence[Sequence[str]]
) -> Iterator[str]:
    for column, lines in enumerate(columns):
        if marked := find_markers(lines):
            yield (
                f"{place_of(part, column, sample[marked[0]][0])}: the text is split into subwords "
                f"({marked[1]}), which training and scores would take for words. Join them first."
            )
