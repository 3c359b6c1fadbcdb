"""Refuses the result of a job whose corpus was edited after the plan had hashed it.

It would be stored under the hash of the former text, and stay wrong once the edit is undone.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic_core import to_json

from nmt_repro.errors import UserError

Stamp = tuple[int, int, int]
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_noted: dict[str, tuple[str, Stamp]] = {}  # by the file's name as a JSON string


def stamp(path: Path) -> Stamp:
    """No edit leaves the ctime as it was, and no program can set it back."""
    try:
        status = path.stat()
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def note_planned(files: Iterable[Path]) -> None:
    """The plan calls this before it reads the files."""
    for path in files:
        if (key := to_json(str(path)).decode()) not in _noted:
            _noted[key] = str(path), stamp(path)


def planned_in(arguments: Iterable[str]) -> dict[str, Stamp]:
    """Returns the stamps of those of the user's files that a job's arguments name."""
    strings = (string for argument in arguments for string in _JSON_STRING.findall(argument))
    return dict(_noted[string] for string in strings if string in _noted)


@contextmanager
def with_planned_texts(planned: dict[str, Stamp]) -> Iterator[None]:
    """Checks, before and after a job, that these files are still as the plan found them."""

    def check() -> None:
        for name, then in planned.items():
            if stamp(Path(name)) != then:
                raise UserError(f"{name} changed while the workflow ran. Run the command again.")

    check()
    yield
    check()
