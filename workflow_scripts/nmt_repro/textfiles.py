"""Reading and writing files with one segment on each line."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any

from nmt_repro.errors import UserError

MAX_LINE_BYTES = 1_000_000
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read_lines(path: Path) -> Iterator[str]:
    """The lines of a UTF-8 file, without their endings and without a BOM.

    Only LF ends a line. Text mode and `splitlines` also split at CR, U+0085 or U+2028, which
    real corpora hold inside sentences, and would misalign the two sides.
    """
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            for number, raw in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 1):
                yield _decode(raw, path, number)
    except FileNotFoundError:
        raise UserError(f"{path}: no such file.") from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise UserError(f"{path}: cannot be read ({error}).") from None


def _decode(raw: bytes, path: Path, number: int) -> str:
    if not raw.endswith(b"\n") and number == 1 and b"\r" in raw.rstrip(b"\r"):
        cause = "its lines end in CR alone. Save it with LF or CRLF"
    elif not raw.endswith(b"\n") and len(raw) == MAX_LINE_BYTES:
        cause = f"longer than the limit of {MAX_LINE_BYTES:,} bytes"
    elif b"\0" in raw:
        cause = "holds a NUL byte, as UTF-16 and binary files do. Save it as UTF-8 text"
    else:
        try:
            return raw.decode("utf-8-sig").rstrip("\r\n").replace("\r", " ")
        except UnicodeDecodeError as error:
            cause = f"byte {error.start + 1} is not UTF-8. Save the file as UTF-8"
    raise UserError(f"{path}, line {number}: {cause}.")


def read_aligned(*paths: Path) -> Iterator[tuple[str, ...]]:
    """Line i of every file, together. Fails at the end if their lengths differ."""
    counts = [0] * len(paths)
    for lines in zip_longest(*map(read_lines, paths)):
        counts = [count + (line is not None) for count, line in zip(counts, lines, strict=True)]
        if None not in lines:
            yield lines
    require_aligned(dict(zip(paths, counts, strict=True)))


def require_aligned(line_counts: Mapping[Path, int]) -> None:
    for path, count in line_counts.items():
        if count == 0:
            raise UserError(f"{path}: the file is empty.")
    if len(set(line_counts.values())) > 1:
        counts = ", ".join(f"{path} has {count:,}" for path, count in line_counts.items())
        raise UserError(f"These files must have the same number of lines, but {counts}.")


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)


def describe_empty_references(path: Path, numbers: list[int]) -> str:
    shown = ", ".join(map(str, numbers[:10])) + (" and more" if len(numbers) > 10 else "")
    return (
        f"{path}, line{'s' * (len(numbers) > 1)} {shown}: empty reference. "
        "The line is kept and scored, so words translated for it count as errors."
    )
