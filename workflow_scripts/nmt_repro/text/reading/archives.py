"""Opens a file's bytes: plain, compressed, or inside a zip or tar archive."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import PurePath
from typing import IO, Any

from nmt_repro.config.corpora import File
from nmt_repro.errors import UserError, unknown

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
_DAMAGE = (OSError, EOFError, lzma.LZMAError, zlib.error, tarfile.TarError, zipfile.BadZipFile)


@contextmanager
def open_file(file: File) -> Iterator[IO[bytes]]:
    assert file.path
    if not file.member and file.path.name.lower().endswith(_ARCHIVES):
        raise UserError(f"{file} is an archive. Name the file inside it with `member`.")
    try:
        with ExitStack() as stack:
            stream: IO[bytes] = stack.enter_context(file.path.open("rb"))
            if file.member:
                stream = _open_member(stack, stream, file.path.name, file)
            if opener := COMPRESSIONS.get(PurePath(file.member or file.path).suffix.lower()):
                stream = stack.enter_context(opener(stream))
            yield stream
    except FileNotFoundError:
        raise UserError(f"{file.path}: no such file.") from None
    except _DAMAGE as error:
        raise UserError(f"{file}: cannot be read ({error}).") from None


def _open_member(stack: ExitStack, stream: IO[bytes], archive: str, file: File) -> IO[bytes]:
    """The member may lie in any folder, as it does once someone has packed the files again."""
    assert file.member
    names = []
    for name, open_entry in _entries(stack, stream, archive):
        if f"/{name}".endswith(f"/{file.member}"):
            return stack.enter_context(open_entry())
        if file.within and f"/{name}".endswith(f"/{file.within}"):
            return _open_member(stack, stack.enter_context(open_entry()), name, file)
        names.append(name)
    raise UserError(f"{file.path}: {unknown('member', file.member, names)}")


def _entries(
    stack: ExitStack, stream: IO[bytes], name: str
) -> Iterator[tuple[str, Callable[[], Any]]]:
    """Regular files alone: a link is never followed."""
    if name.lower().endswith(".zip"):
        zipped = stack.enter_context(zipfile.ZipFile(stream))
        for entry in zipped.namelist():
            yield entry, partial(zipped.open, entry)
    else:
        tar = stack.enter_context(tarfile.open(fileobj=stream))  # noqa: SIM115
        for info in filter(tarfile.TarInfo.isfile, tar):
            yield info.name, partial(tar.extractfile, info)
