"""Parallel text, whatever files it is in."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path, PurePath
from typing import NamedTuple

from pydantic import BaseModel

from nmt_repro.config.corpora import MAX_SET_LINES, File, Part
from nmt_repro.errors import UserError
from nmt_repro.text.entities import decode_entities
from nmt_repro.text.reading.archives import COMPRESSIONS
from nmt_repro.text.reading.jsonl import read_objects
from nmt_repro.text.reading.lines import Purpose, Role, Row, read_aligned
from nmt_repro.text.reading.sgml import read_segments
from nmt_repro.text.reading.ted import read_talks
from nmt_repro.text.reading.tmx import read_units
from nmt_repro.text.reading.tsv import read_table

READERS: dict[str, Callable[[Part, Purpose], Iterator[Row]]] = {
    "lines": read_aligned,
    "sgml": read_segments,
    "ted": read_talks,
    "ted_with_titles": read_talks,
    "tsv": read_table,
    "tmx": read_units,
    "jsonl": read_objects,
}
_BY_SUFFIX = {".sgm": "sgml", ".sgml": "sgml", ".xml": "sgml", ".tmx": "tmx"}
_BY_SUFFIX |= dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl")


def format_of(part: Part) -> str:
    name = PurePath(str(part.files[0].member or part.files[0].path or "").lower())
    named = [_BY_SUFFIX[suffix] for suffix in name.suffixes[-2:] if suffix in _BY_SUFFIX]
    if name.suffix not in (*_BY_SUFFIX, *COMPRESSIONS):  # such as corpus.tmx.de, taken out of one
        named = [kind for kind in named if kind == "sgml"]
    if part.tsv:
        return part.format or next((kind for kind in named if kind != "sgml"), "tsv")
    return part.format or (named[-1] if named else "lines")


def place_of(part: Part, column: int, location: int | str, briefly: bool = False) -> str:
    """The file and the line of a cell, for a message. Column 0 is the source."""
    files = part.target or part.files
    file = files[(column - 1) * len(files) // part.reference_count] if column else part.files[0]
    name = Path(file.member or str(file)).name if briefly else file
    return f"{name}, {'line ' if isinstance(location, int) else ''}{location}"


class Segment(NamedTuple):
    """A line of a validation or test set."""

    part: Part
    location: int | str
    source: str  # empty in a set that has none
    references: Sequence[str]
    had_entities: bool

    def where(self, column: int = 0, briefly: bool = False) -> str:
        return place_of(self.part, column, self.location, briefly)


class Bitext(BaseModel):
    parts: list[Part]  # with a path for each file
    decode_entities: bool = False
    skip_blank: bool = False  # rows that are blank on both sides
    role: Role = "set"
    languages: tuple[str, str] = ("", "")  # for the formats that name theirs

    @classmethod
    def of_lines(cls, source: Path | None, *targets: Path) -> "Bitext":
        files = [File(path=path) for path in targets]
        part = Part(source=File(path=source) if source else None, target=files, format="lines")
        return cls(parts=[part])

    def __str__(self) -> str:
        return " and ".join(str(file) for part in self.parts for file in part.files)

    @property
    def has_source(self) -> bool:
        return self.parts[0].has_source

    @property
    def purpose(self) -> Purpose:
        return Purpose(self.role, self.languages)

    def rows(self) -> Iterator[Sequence[str]]:
        """Each a source, followed by its translations. The text is streamed."""
        return (cells for part in self.parts for _, cells in self.rows_of(part))

    def rows_of(self, part: Part) -> Iterator[Row]:
        for location, cells in self._read(part):
            if not self.skip_blank or any(map(str.strip, cells)):
                yield location, self._decoded(cells)

    def segments(self) -> list[Segment]:
        def read() -> Iterator[Segment]:
            for part in self.parts:
                for location, cells in self._read(part):
                    source, *references = decoded = self._decoded(cells)
                    yield Segment(part, location, source, references, decoded != list(cells))

        segments = list(islice(read(), MAX_SET_LINES + 1))
        if len(segments) > MAX_SET_LINES:
            raise UserError(f"{self}: a set may have at most {MAX_SET_LINES:,} lines.")
        return segments

    def columns(self) -> list[list[str]]:
        """A whole set: its source, and then each reference."""
        rows = ([segment.source, *segment.references] for segment in self.segments())
        return [list(column) for column in zip(*rows, strict=True)]

    def _read(self, part: Part) -> Iterator[Row]:
        is_empty = True
        for location, cells in READERS[format_of(part)](part, self.purpose):
            is_empty = False
            yield location, cells if part.has_source else ["", *cells]
        if is_empty:
            raise UserError(f"{part.files[0]}: the file has no text.")

    def _decoded(self, cells: Sequence[str]) -> list[str]:
        return list(map(decode_entities, cells) if self.decode_entities else cells)


def in_order_of(test_set: Bitext, translation: Bitext) -> list[str]:
    """The lines of finished translations. Where both name their segments, they go by name."""
    given = translation.segments()
    lines = [segment.references[0] for segment in given]
    if any(format_of(part) != "sgml" for part in (*translation.parts, *test_set.parts)):
        return lines
    names = [segment.location for segment in given]
    wanted = [segment.location for segment in test_set.segments()]
    if names == wanted:
        return lines
    by_name = dict(zip(names, lines, strict=True))
    advice = "Give it the ids of the test set, or save it as plain text in that order."
    for name in (name for name in wanted if name not in by_name):
        raise UserError(f"{translation} lacks {name}, which {test_set} has. {advice}")
    if not len(by_name) == len(wanted) == len(set(wanted)):
        raise UserError(f"{translation} has other segments than {test_set}. {advice}")
    return [by_name[name] for name in wanted]


def describe_empty_references(segments: Sequence[Segment]) -> list[str]:
    """Returns notes on empty references.

    They name files without their folders, since they go into records that are shared.
    """
    places: dict[str, list[str]] = defaultdict(list)
    for segment in segments:
        effect = "The line is kept and scored, so words translated for it count as errors."
        if any(map(str.strip, segment.references)):
            effect = "The line is scored against its other references."
        for column, reference in enumerate(segment.references, 1):
            if not reference.strip():
                places[effect].append(segment.where(column, briefly=True))
    notes = []
    for effect, empty in places.items():
        shown = "; ".join(empty[:10]) + (" and more" if len(empty) > 10 else "")
        notes.append(f"{shown}: empty reference. {effect}")
    return notes
