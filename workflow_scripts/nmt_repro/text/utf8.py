"""Splits bytes into lines of text. An export has a copy, so it imports nothing of the project."""

from collections.abc import Iterator
from typing import IO

MAX_LINE_BYTES = 1_000_000


class BadLineError(Exception):
    """Its message names the line and the cause."""


def split_lines(stream: IO[bytes], keep_nul: bool = False) -> Iterator[str]:
    """Yields the lines without their endings and without a BOM.

    Only LF ends a line. Text mode and `splitlines` also split at CR, U+0085 or U+2028, which
    real corpora hold inside sentences, and would misalign the two sides.

    With `keep_nul`, NUL bytes pass, unless the first line has several, as that of UTF-16 has.
    """
    for number, raw in enumerate(iter(lambda: stream.readline(MAX_LINE_BYTES), b""), 1):
        yield _decode(raw, number, keep_nul)


def _decode(raw: bytes, number: int, keep_nul: bool) -> str:
    if not raw.endswith(b"\n") and number == 1 and b"\r" in raw.rstrip(b"\r"):
        cause = "its lines end in CR alone. Save it with LF or CRLF"
    elif not raw.endswith(b"\n") and len(raw) == MAX_LINE_BYTES:
        cause = f"longer than the limit of {MAX_LINE_BYTES:,} bytes"
    elif b"\0" in raw and (not keep_nul or (number == 1 and raw.count(0) > 1)):
        cause = "holds a NUL byte, as UTF-16 and binary files do. Save it as UTF-8 text"
    else:
        try:
            return raw.decode().lstrip("\ufeff").rstrip("\r\n").replace("\r", " ")
        except UnicodeDecodeError as error:
            cause = f"byte {error.start + 1} is not UTF-8. Save the file as UTF-8"
    raise BadLineError(f"line {number}: {cause}.")
