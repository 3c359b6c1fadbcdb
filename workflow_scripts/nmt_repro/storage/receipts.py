"""What a job read and wrote, by content. It tells a changed or damaged file whatever its time."""

import json
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from nmt_repro import paths
from nmt_repro.errors import UserError
from nmt_repro.storage.atomic import replacing
from nmt_repro.storage.hashes import checksum, digest
from nmt_repro.storage.records import Record

_CACHE = paths.CACHE / "checksums.json"
_SETTLED_NS = 2 * 10**9  # a file that has just changed could change again within its time stamp


class Contents:
    """Hashes of files and folders. One is read again when its size, inode or ctime has changed."""

    def __init__(self) -> None:
        self._known: dict[str, list[str]] = {}
        with suppress(OSError, ValueError):
            self._known = json.loads(_CACHE.read_bytes())

    def of(self, names: Iterable[str]) -> dict[str, str]:
        """Returns the hashes of the files that exist.

        The project's own files are named from its root, which may move.
        """
        return {
            str(name).removeprefix(f"{paths.PROJECT}/"): self._hash(path)
            for name in names
            if (path := Path(name)).exists()
        }

    def save(self) -> None:
        with replacing(_CACHE) as partial:
            partial.write_text(json.dumps(self._known))

    def _hash(self, path: Path) -> str:
        if path.is_dir():
            inside = (child for child in path.iterdir() if not child.name.startswith("."))
            return digest({child.name: self._hash(child) for child in inside if child.exists()})
        status = path.stat()
        stamp = f"{status.st_size} {status.st_ino} {status.st_ctime_ns}"
        if (known := self._known.get(str(path))) and known[0] == stamp:
            return known[1]
        content = checksum(path)[:16]
        if abs(time.time_ns() - status.st_ctime_ns) > _SETTLED_NS:
            self._known[str(path)] = [stamp, content]
        return content


class Receipt(Record):
    inputs: dict[str, str]
    outputs: dict[str, str] = {}  # none until the job has ended well
    key: str | None = None  # of the record that it wrote, in case that is deleted

    @staticmethod
    def path(output: str) -> Path:
        """Returns the receipt of the job whose first output this is.

        A model's receipts move with the model.
        """
        parts = Path(output).parts
        folder = Path(*parts[: 3 if parts[:2] == ("results", "models") else 1])
        return folder / "receipts" / f"{digest(str(output))}.json"

    @classmethod
    def of(cls, output: str) -> "Receipt | None":
        try:
            return cls.load(cls.path(output))
        except UserError:
            return None

    def holds(self, inputs: dict[str, str], outputs: dict[str, str]) -> bool:
        """Whether the files that exist now are unchanged.

        To delete one that has been used changes no result.
        """
        return inputs.items() <= self.inputs.items() and outputs.items() <= self.outputs.items()
