"""One pass over a user's own files, which checks them and hashes their text. It is cached."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

from nmt_repro import paths
from nmt_repro.config.corpora import Part
from nmt_repro.errors import UserError
from nmt_repro.jobs.stamps import Stamp, note_planned, stamp
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.records import Record
from nmt_repro.text.faults.direction import Profile
from nmt_repro.text.faults.findings import Finding
from nmt_repro.text.faults.parts import Inspection
from nmt_repro.text.faults.scored import find_in_translation
from nmt_repro.text.reading.bitext import Bitext, in_order_of, place_of
from nmt_repro.text.reading.lines import Row, unequal_lines

READING_REVISION = 2  # Raise it when a reader or a check changes, so that files are read again.


class TextSummary(Record):
    stamps: list[Stamp]  # which tell when to read the files again
    digests: list[str] = []  # of the source, and of each target
    names: str = ""  # a digest of the segments' names, where they have any
    rows: int = 0
    target_bytes: int = 0
    has_empty_target: bool = False
    remarks: list[str] = []
    findings: list[Finding] = []
    profiles: list[tuple[str, list[Profile]]] = []  # each part's name, and its two sides' letters


def summarize(text: Bitext) -> TextSummary:
    """Hash the text and not the bytes: saving it with CRLF or as a table changes no training."""
    return _cached([text], "", lambda found: _read(text, found))


def compare(translation: Bitext, original: Bitext, metrics: Collection[str]) -> list[Finding]:
    """Returns the faults of finished translations that show beside the set that they translate."""

    def find(found: TextSummary) -> None:
        lines, segments = in_order_of(original, translation), original.segments()
        if len(lines) != len(segments):
            raise UserError(unequal_lines([(original, len(segments)), (translation, len(lines))]))
        found.findings += find_in_translation(str(translation), lines, segments, metrics)

    return _cached([translation, original], " ".join(metrics), find).findings


def _cached(texts: list[Bitext], setting: str, fill: Callable[[TextSummary], None]) -> TextSummary:
    """Returns the stored summary. If a file has changed, `fill` makes a new one."""
    files = [file.path for text in texts for part in text.parts for file in part.files if file.path]
    note_planned(files)
    stamps = list(map(stamp, files))
    name = digest(READING_REVISION, texts, setting, [str(path.resolve()) for path in files])
    cache = paths.CACHE / "text-summaries" / f"{name}.json"
    with suppress(UserError):  # it is missing or damaged
        if (cached := TextSummary.load(cache)).stamps == stamps:
            return cached
    fill(found := TextSummary(stamps=stamps))
    found.save(cache)
    return found


def _read(text: Bitext, found: TextSummary) -> None:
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


def _inspected(text: Bitext, part: Part, found: TextSummary) -> Iterator[Row]:
    """Passes a part's rows on, and adds what it sees in them to `found`."""
    inspection, first_nul, with_nul = Inspection(text, part), "", 0
    for location, cells in text.rows_of(part):
        yield location, cells
        inspection.add(location, cells)
        if not all(map(str.strip, cells[1:])):
            found.has_empty_target = True
        if columns := [column for column, cell in enumerate(cells) if "\0" in cell]:
            first_nul, with_nul = first_nul or place_of(part, columns[0], location), with_nul + 1
    if with_nul:
        found.remarks.append(
            f"{first_nul}: holds a NUL byte. Training drops the pairs that have one: "
            f"{with_nul:,} of {inspection.rows:,}."
        )
    found.findings += inspection.findings()
    found.profiles.append((inspection.name, inspection.profiles))
