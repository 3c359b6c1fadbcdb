"""A working folder that is read-only or full gets one line, and no traceback."""

import errno
import os
import re
import tempfile
from pathlib import Path

from nmt_repro.errors import UserError

_FULL = (errno.ENOSPC, errno.EDQUOT)
_READ_ONLY = (errno.EROFS, errno.EACCES)


def check_writable(folder: Path) -> None:
    """Writes a small file in each of the two folders that a run needs, which may be links."""
    for place in (folder / ".snakemake", folder / "results"):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=place if place.is_dir() else folder) as file:
                file.write(b"x" * 4096)
                file.flush()
        except OSError as error:
            raise UserError(
                cannot_write(place if place.is_dir() else folder, error.errno)
            ) from None


def cannot_write(place: Path | str, number: int | None) -> str:
    advice = "Make room" if number in _FULL else "Choose another working folder with -d"
    return f"cannot write to {place}: {os.strerror(number or 0)}. {advice}, and run it again."


def as_one_line(traceback: str) -> str | None:
    """Returns our message for a traceback of Snakemake's that ends in such a failure to write."""
    found = re.search(
        r"(?m)^(?:OS|Permission)Error: \[Errno (\d+)\][^:\n]*(?:: '(.*?)')?", traceback
    )
    if found and int(found[1]) in _FULL + _READ_ONLY:
        if int(found[1]) == errno.EACCES and found[2]:  # it may have been reading, too
            return f"Error: {found[2]}: Permission denied."
        return f"Error: {cannot_write(found[2] or Path.cwd(), int(found[1]))}"
    return None
