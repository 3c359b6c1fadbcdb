"""One pass over a user's own files, which checks them and hashes their text. It is cached."""

import hashlib
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from nmt_repro import paths
from nmt_repro.errors import UserError
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.records import Record
from nmt_repro.text.reading.bitext import Bitext, format_of
from nmt_repro.text.reading.lines import describe_slip


class TextSummary(Record):
    stamps: list[
        tuple[int, int, int]
    ]  # size, mtime and ctime, which tell when to read the files again
    digests: list[str]  # of the source, and of each target
    rows: int
    target_bytes: int
    has_empty_target: bool
    slips: list[str] = []  # remarks on blank lines that may have shifted a side
    decomposed: int = 0  # rows that are not in NFC


def summarize(text: Bitext) -> TextSummary:
    """Hash the text and not the bytes: saving it with CRLF or as a table changes no training."""
    files = [file.path for part in text.parts for file in part.files if file.path]
    stamps = list(map(_stamp, files))
    cache = (
        paths.CACHE / "text-summaries" / f"{digest(text, [str(p.resolve()) for p in files])}.json"
    )
    if cache.exists() and (cached := TextSummary.load(cache)).stamps == stamps:
        return cached
    columns = [hashlib.sha256() for _ in range(1 + text.parts[0].reference_count)]
    rows, size, decomposed, has_empty = 0, 0, 0, False
    for row in text.rows():
        for column, cell in zip(columns, row, strict=True):
            column.update(encoded := cell.strip().encode() + b"\n")
        rows, size = rows + 1, size + len(encoded)
        has_empty = has_empty or not all(map(str.strip, row[1:]))
        decomposed += not unicodedata.is_normalized("NFC", " ".join(row))
    if rows == 0:
        raise UserError(f"{text}: all lines are blank.")
    found = TextSummary(
        stamps=stamps,
        digests=[column.hexdigest() for column in columns],
        rows=rows,
        target_bytes=size,
        has_empty_target=has_empty,
        slips=list(_slips(text)) if has_empty else [],
        decomposed=decomposed,
    )
    found.save(cache)
    return found


def _slips(text: Bitext) -> Iterator[str]:
    for part in text.parts:
        if part.source and format_of(part) == "lines":
            for target in part.target or ():
                yield from describe_slip(part.source, target)


def _stamp(path: Path) -> tuple[int, int, int]:
    try:
        status = path.stat()
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
