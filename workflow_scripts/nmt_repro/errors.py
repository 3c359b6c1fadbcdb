"""Faults that the user can fix."""

import difflib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_CLOSE = 0.75  # That is how alike a name of four letters stays when two of them are swapped.


class UserError(Exception):
    """Shown as its message alone, without a traceback."""


@contextmanager
def stopping_on_user_error() -> Iterator[None]:
    """Ends the program with a UserError's message alone, and without a traceback."""
    try:
        yield
    except UserError as error:
        sys.exit(f"Error: {error}")


@contextmanager
def naming_files() -> Iterator[None]:
    """Turns a failure to use a file that the user has named into a message."""
    try:
        yield
    except OSError as error:
        if error.filename is None:
            raise
        raise UserError(f"{error.filename}: {error.strerror}.") from None


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is unknown, and offer the nearest valid one if that is close."""
    by_lower_case = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=_CLOSE)
    nearest = nearest or [other for other in by_lower_case if other.endswith(f"/{name.lower()}")]
    hint = f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""
    return f"unknown {kind} '{name}'.{hint}"
