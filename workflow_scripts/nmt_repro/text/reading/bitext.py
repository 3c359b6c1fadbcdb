"""Parallel text, whatever files it is in."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path, PurePath
from typing import NamedTuple

from pydantic import BaseModel

from nmt_repro.config.corpora import MAX_SET_LINES, File, Part
from nmt_repro.errors import UserError
from nmt_repro.text.entities import decode_entities
from nmt_repro.text.reading.lines import Row, read_aligned
from nmt_repro.text.reading.sgml import read_segments
from nmt_repro.text.reading.ted import read_talks
from nmt_repro.text.reading.tsv import read_table

READERS: dict[str, Callable[[Part], Iterator[Row]]] = {
    "lines": lambda part: read_aligned(part.files),
    "sgml": read_segments,
    "ted": read_talks,
    "ted_with_titles": read_talks,
    "tsv": read_table,
}


def format_of(part: Part) -> str:
    if part.tsv:
        return "tsv"
    suffixes = PurePath(part.files[0].member or part.files[0].path or "").suffixes[-2:]
    is_markup = {".sgm", ".sgml", ".xml"} & {suffix.lower() for suffix in suffixes}
    return part.format or ("sgml" if is_markup else "lines")


def _rows(part: Part) -> Iterator[Row]:
    is_empty = True
    for location, cells in READERS[format_of(part)](part):
        is_empty = False
        yield location, cells if part.has_source else ["", *cells]
    if is_empty:
        raise UserError(f"{part.files[0]}: the file has no text.")


class Segment(NamedTuple):
    """A line of a validation or test set."""

    part: Part
    location: int | str
    source: str  # empty in a set that has none
    references: Sequence[str]
    had_entities: bool

    def where(self, file: File) -> str:
        return f"{file}, {'line ' if isinstance(self.location, int) else ''}{self.location}"


class Bitext(BaseModel):
    parts: list[Part]  # with a path for each file
    decode_entities: bool = False
    skip_blank: bool = False  # rows that are blank on both sides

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

    def rows(self) -> Iterator[Sequence[str]]:
        """Each a source, followed by its translations. The text is streamed."""
        for part in self.parts:
            for _, cells in _rows(part):
                if not self.skip_blank or any(map(str.strip, cells)):
                    yield self._decoded(cells)

    def segments(self) -> list[Segment]:
        def read() -> Iterator[Segment]:
            for part in self.parts:
                for location, cells in _rows(part):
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

    def _decoded(self, cells: Sequence[str]) -> list[str]:
        return list(map(decode_entities, cells) if self.decode_entities else cells)


def describe_empty_references(segments: Sequence[Segment]) -> list[str]:
    """With the files' names alone, since the notes go into records that are shared."""
    empty = []
    for segment in segments:
        files = segment.part.target or segment.part.files
        for index, reference in enumerate(segment.references):
            if not reference.strip():
                file = files[index * len(files) // len(segment.references)]
                empty.append(segment.where(File(path=Path(Path(file.member or str(file)).name))))
    if not empty:
        return []
    shown = "; ".join(empty[:10]) + (" and more" if len(empty) > 10 else "")
    return [
        f"{shown}: empty reference. "
        "The line is kept and scored, so words translated for it count as errors."
    ]
