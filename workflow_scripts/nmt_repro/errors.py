"""Faults that the user can fix."""

import difflib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Shown as its message alone, without a traceback."""


@contextmanager
def stopping_on_user_error() -> Iterator[None]:
    """With its message alone. Snakemake too would add a traceback to any other exception."""
    try:
        yield
    except UserError as error:
        sys.exit(f"Error: {error}")


@contextmanager
def naming_files() -> Iterator[None]:
    """For files that the user has named."""
    try:
        yield
    except OSError as error:
        if error.filename is None:
            raise
        raise UserError(f"{error.filename}: {error.strerror}.") from None


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is unknown, and offer the nearest valid one."""
    by_lower_case = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0)
    hint = f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""
    return f"unknown {kind} '{name}'.{hint}"
