"""Fetches one file: from a mirror if one has it, and otherwise from its URL."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import pooch

from nmt_repro.config.schema import File
from nmt_repro.errors import UserError


def fetch(file: File, mirrors: list[Path], output: Path) -> None:
    assert file.url and file.sha256
    checksum = file.sha256.lower()
    output.parent.mkdir(parents=True, exist_ok=True)
    for candidate in _candidates(mirrors, output.name, file.size):
        if pooch.file_hash(str(candidate)) == checksum:
            partial = output.with_name(output.name + ".tmp")
            shutil.copyfile(candidate, partial)
            partial.replace(output)
            return
    try:
        pooch.retrieve(file.url, f"sha256:{checksum}", fname=output.name, path=output.parent)
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if "hash of downloaded" in str(error) else error
        raise UserError(
            f"Could not download {file.url}: {cause}\n"
            f"Get the file (SHA-256 {checksum}) in another way, put it in any folder, "
            "and list that folder under `mirrors:` in your config."
        ) from None


def _candidates(mirrors: list[Path], name: str, size: int | None) -> Iterator[Path]:
    """The files that might match, whatever they are called. Those of the right name come first."""
    files = [path for mirror in mirrors for path in mirror.expanduser().rglob("*")]
    for path in sorted(files, key=lambda path: path.name != name):
        if path.is_file() and size in (None, path.stat().st_size):
            yield path
