"""Refuses the result of a job whose corpus was edited after the plan had hashed it.

It would be stored under the hash of the former text, and stay wrong once the edit is undone.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic_core import to_json

from nmt_repro.errors import UserError

_PLANNED = "NMT_REPRO_STAMPS"
Stamp = tuple[int, int, int]
_noted: dict[str, Stamp] = {}


def stamp(path: Path) -> Stamp:
    """No edit leaves the ctime as it was, and no program can set it back."""
    try:
        status = path.stat()
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def note_planned(files: Iterable[Path]) -> None:
    """Called before the plan reads them. Its jobs inherit the stamps."""
    _noted.update({str(path): _noted.get(str(path)) or stamp(path) for path in files})
    os.environ[_PLANNED] = json.dumps(_noted)


@contextmanager
def with_planned_texts(arguments: Iterable[str]) -> Iterator[None]:
    """Checks, before and after a job, those of the user's files that its arguments name."""
    named = " ".join(arguments)
    planned = json.loads(os.environ.get(_PLANNED, "{}"))
    planned = {name: then for name, then in planned.items() if to_json(name).decode() in named}

    def check() -> None:
        for name, then in planned.items():
            if list(stamp(Path(name))) != then:
                raise UserError(f"{name} changed while the workflow ran. Run the command again.")

    check()
    yield
    check()
