"""Reading and writing files with one segment on each line."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import IO, Literal, NamedTuple

from nmt_repro.config.corpora import File, Part
from nmt_repro.errors import UserError
from nmt_repro.paths import SIDES
from nmt_repro.storage.atomic import replacing
from nmt_repro.text.reading.archives import COMPRESSIONS, open_file
from nmt_repro.text.reading.markup import FIRST_LINES, refuse_fields, refuse_xml
from nmt_repro.text.utf8 import BadLineError, split_lines

Row = tuple[int | str, Sequence[str]]  # a line's number or a segment's name, and its texts


Role = Literal["training", "set", "translation"]


class Purpose(NamedTuple):
    """What a text is read for."""

    role: Role
    languages: tuple[str, str]

    @property
    def keeps_nul(self) -> bool:
        """Training drops such a pair, but a set can lose no line."""
        return self.role == "training"


def read_lines(file: Path | File, keep_nul: bool = False) -> Iterator[str]:
    file = File(path=file) if isinstance(file, Path) else file
    with open_file(file) as stream:
        yield from read_stream(stream, file, keep_nul)


def read_stream(stream: IO[bytes], name: object, keep_nul: bool = False) -> Iterator[str]:
    try:
        yield from split_lines(stream, keep_nul)
    except BadLineError as error:
        raise UserError(f"{name}, {error}") from None


def read_checked(
    file: File, keep_nul: bool, *checks: Callable[[File, list[str]], None]
) -> Iterator[str]:
    """Its lines, once the checks have seen the first ones."""
    lines = read_lines(file, keep_nul)
    first = list(islice(lines, FIRST_LINES))
    for check in checks:
        check(file, first)
    return chain(first, lines)


def read_aligned(part: Part, purpose: Purpose) -> Iterator[Row]:
    """Line i of every file, together. Fails at the end if their lengths differ."""
    checks = [refuse_xml] if part.format else [refuse_xml, refuse_fields]
    sides = [read_checked(file, purpose.keeps_nul, *checks) for file in part.files]
    number = 0
    for number, lines in enumerate(zip_longest(*sides), 1):
        if None in lines:
            raise _misaligned(part.files, purpose.keeps_nul)
        yield number, lines
    if number == 0:
        raise _misaligned(part.files, purpose.keeps_nul)


def _side_by_side(files: Sequence[File], keep_nul: bool) -> Iterator[tuple[int, Sequence[str]]]:
    return enumerate(zip_longest(*(read_lines(file, keep_nul) for file in files)), 1)


def _misaligned(files: Sequence[File], keep_nul: bool) -> UserError:
    """Reads the files once more, to say how they differ."""
    counts, filled, stray = [0] * len(files), [0] * len(files), ""
    for number, lines in _side_by_side(files, keep_nul):
        for index, line in enumerate(lines):
            counts[index] += line is not None
            filled[index] += bool(line and line.strip())
            if line is not None and not line.strip() and not stray:
                has_partner = all(other is not None and not other.strip() for other in lines)
                stray = "" if has_partner else f"{files[index]}, line {number}"
    if 0 in counts:
        return UserError(f"{files[counts.index(0)]}: the file is empty.")
    hint = f" They differ in blank lines, first at {stray}." if len(set(filled)) == 1 else ""
    return UserError(unequal_lines(zip(files, counts, strict=True)) + hint)


def unequal_lines(counts: Iterable[tuple[object, int]]) -> str:
    listed = ", ".join(f"{name} has {count:,}" for name, count in counts)
    return f"These files must have the same number of lines, but {listed}."


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Writes all lines or none. The name's suffix may ask for a compression."""
    opener = COMPRESSIONS.get(path.suffix.lower(), open)
    with replacing(path) as partial, opener(partial, "wt", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)


def write_pairs(pairs: Iterable[Sequence[str]], prefix: Path) -> int:
    """To PREFIX.src and PREFIX.tgt. Returns their number."""
    count = 0
    source_path, target_path = (Path(f"{prefix}.{side}") for side in SIDES)
    with (
        source_path.open("w", encoding="utf-8") as source,
        target_path.open("w", encoding="utf-8") as target,
    ):
        for pair in pairs:
            source.write(f"{pair[0]}\n")
            target.write(f"{pair[1]}\n")
            count += 1
    return count
