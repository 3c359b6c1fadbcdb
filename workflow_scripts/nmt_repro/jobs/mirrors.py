"""Looks for a file that is to be downloaded in the folders of the config's `mirrors`."""

from collections.abc import Callable
from pathlib import Path

from nmt_repro.config.corpora import File
from nmt_repro.storage.hashes import checksum
from nmt_repro.storage.records import Pin


def wanted_checksum(file: File, pin: Path) -> str:
    """Returns the declared one, or else that of the first copy, or else nothing."""
    declared = (file.sha256 or file.md5 or "").lower()
    return declared or (Pin.load(pin).sha256 if pin.exists() else "")


def find_copy(
    file: File, name: str, mirrors: list[Path], pin: Path, checksum: Callable[..., str] = checksum
) -> Path | None:
    """A copy may have any name, unless no checksum is known. Those of the right name come first."""
    wanted, algorithm = wanted_checksum(file, pin), "md5" if file.md5 else "sha256"
    files = [path for mirror in mirrors for path in sorted(mirror.expanduser().rglob("*"))]
    for path in sorted(files, key=lambda path: path.name != name):
        if not path.is_file() or file.size not in (None, path.stat().st_size):
            continue
        if checksum(path, algorithm=algorithm) == wanted if wanted else path.name == name:
            return path
    return None
