"""The code behind a cheap result: the module that its rule calls, and all that this imports."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from nmt_repro import paths
from nmt_repro.storage.hashes import checksum, digest

_PACKAGE = paths.SCRIPTS / "nmt_repro"
# Every call of the workflow reads these, and `ast` would take twenty times as long. A test holds
# the two to the same result.
_IMPORT = re.compile(r"(?m)^ *(?:from (nmt_repro[\w.]*) )?import (\([^)]*\)|.*)")


def is_module(file: str) -> bool:
    return file.startswith(f"{_PACKAGE}/") and file.endswith(".py")


@cache
def code_digest(module: str) -> str:
    """Returns a hash that changes whenever the module or anything that it imports is edited."""
    files = with_imports(Path(module))
    return digest({str(file.relative_to(_PACKAGE)): _checksum(file) for file in sorted(files)})


def with_imports(module: Path) -> set[Path]:
    """Returns the module, what it imports directly or indirectly, and the templates beside them."""
    found, unread = {module}, [module]
    while unread:
        new = _imported_by(unread.pop()) - found
        found |= new
        unread += new
    folders = {file.parent for file in found}
    return found | {file for folder in folders for file in folder.glob("*.j[2s]")}


@cache
def _imported_by(module: Path) -> frozenset[Path]:
    statements = _IMPORT.findall(module.read_text(encoding="utf-8"))
    names = {
        f"{package}.{name}" if package else name
        for package, listed in statements
        for name in re.findall(r"[\w.]+", listed)
    }
    return frozenset(file for name in names for file in _files_of(name))


def _files_of(name: str) -> Iterator[Path]:
    """Yields the files that Python runs on the way to a dotted name, which may be a function's."""
    package, *parts = name.split(".")
    path = _PACKAGE
    for part in parts if package == _PACKAGE.name else ():
        path /= part
        yield from filter(_is_file, (path / "__init__.py", path.with_name(f"{part}.py")))


_is_file = cache(Path.is_file)
_checksum = cache(checksum)
