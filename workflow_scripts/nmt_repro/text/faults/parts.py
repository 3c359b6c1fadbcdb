"""Looks at the rows of one part of a corpus as they stream past."""

from collections import Counter
from collections.abc import Iterator, Sequence

from nmt_repro.config.corpora import Fault, Part
from nmt_repro.text.faults.alignment import BLOCK, TOLERATED_SHIFT, offset_of_block
from nmt_repro.text.faults.damage import EXPLANATIONS, damage_in
from nmt_repro.text.faults.direction import Profile, profile_of
from nmt_repro.text.faults.findings import Finding
from nmt_repro.text.reading.bitext import Bitext, format_of, place_of

# The share of a part's lines that may have a fault. Crawled training text always has some noise.
TOLERATED = {"training": 0.05, "set": 0.01, "translation": 0.01}
ALL_LINES, STRIDE = 10_000, 10  # Past the first lines of a training text, each tenth is searched.
PROFILED_LINES = 1000
Location = int | str


class Inspection:
    """Give it each row with `add`, and then ask for its `findings`."""

    def __init__(self, text: Bitext, part: Part) -> None:
        self.text, self.part = text, part
        self.rows = self.searched = self.copies = 0
        self.sample: list[Sequence[str]] = []
        self.damaged = Counter[tuple[Fault, int]]()  # lines, by kind and column
        self.examples: dict[tuple[Fault, int], tuple[Location, str]] = {}
        self.block: list[tuple[Location, int, int]] = []
        self.shifted: list[tuple[Location, int, int]] = []  # a block's start, offset and size
        self.lone_blanks = Counter[int]()  # lines that are blank beside a sentence, by column
        self.first_blank: dict[int, Location] = {}

    @classmethod
    def of_each_part(cls, text: Bitext) -> Iterator["Inspection"]:
        for part in text.parts:
            inspection = cls(text, part)
            for location, cells in text.rows_of(part):
                inspection.add(location, cells)
            yield inspection

    def add(self, location: Location, cells: Sequence[str]) -> None:
        self.rows += 1
        if self.rows <= PROFILED_LINES:
            self.sample.append(cells)
        if self.text.role != "training" or self.rows <= ALL_LINES or self.rows % STRIDE == 0:
            self.searched += 1
            for column, cell in enumerate(cells):
                for kind, example in damage_in(cell, is_target=column > 0):
                    self.damaged[kind, column] += 1
                    self.examples.setdefault((kind, column), (location, example))
        if self.part.has_source:
            source, target = cells[0].strip(), cells[1].strip()
            self.copies += source == target
            if bool(source) != bool(target):
                self.lone_blanks[column := int(bool(source))] += 1
                self.first_blank.setdefault(column, location)
            self.block.append((location, len(source), len(target)))
            if len(self.block) == BLOCK:
                self._end_block()

    def _end_block(self) -> None:
        if self.block:
            locations, sources, targets = zip(*self.block, strict=True)
            if offset := offset_of_block(sources, targets):
                self.shifted.append((locations[0], offset, len(locations)))
        self.block = []

    @property
    def name(self) -> str:
        return " and ".join(dict.fromkeys(map(str, self.part.files[:2])))

    @property
    def profiles(self) -> list[Profile]:
        """The letters of the source, and those of the first target."""
        return [profile_of([cells[column] for cells in self.sample]) for column in (0, 1)]

    def findings(self) -> Iterator[Finding]:
        tolerated = TOLERATED[self.text.role]
        for (kind, column), count in self.damaged.items():
            if count > tolerated * self.searched:
                (location, example), (cause, remedy) = (
                    self.examples[kind, column],
                    EXPLANATIONS[kind],
                )
                cause = f"in {count / self.searched:.0%} of the lines, {cause.format(example)}"
                yield Finding(kind, place_of(self.part, column, location), cause, remedy)
        if self.copies == self.rows > 0 and self.text.role == "training":
            cause = "the source and the target are the same text"
            remedy = "A model would learn to copy it. Name a file or a column for each language."
            yield Finding("identical_sides", self.name, cause, remedy)
        yield from self._shifts()

    def _shifts(self) -> Iterator[Finding]:
        self._end_block()
        # Without their blank lines, such files would fit each other too.
        if format_of(self.part) == "lines" and self.lone_blanks[0] == self.lone_blanks[1] > 0:
            places = (place_of(self.part, column, self.first_blank[column]) for column in (0, 1))
            cause = (
                "each side has a blank line beside a sentence, which shifts the pairs between "
                "them if both are stray"
            )
            yield Finding("shifted_lines", " and ".join(places), cause, "Remove the stray lines.")
        elif sum(size for _, _, size in self.shifted) > TOLERATED_SHIFT * self.rows:
            location, offset, _ = self.shifted[0]
            cause = (
                f"from about here on, the targets are by their lengths {lines_apart(offset)} than "
                "their sources"
            )
            remedy = "Find the line that was lost or added, and mend the files."
            yield Finding("shifted_lines", place_of(self.part, 1, location), cause, remedy)


def lines_apart(offset: int) -> str:
    lines = "one line" if abs(offset) == 1 else f"{abs(offset)} lines"
    return f"{lines} {'later' if offset > 0 else 'earlier'}"


def find_in(text: Bitext) -> Iterator[Finding]:
    for inspection in Inspection.of_each_part(text):
        yield from inspection.findings()
