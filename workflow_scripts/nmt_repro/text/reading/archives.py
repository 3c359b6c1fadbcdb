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


@contextmanager
def _open_zstd(file: Any, mode: Any = "rb", **options: Any) -> Iterator[IO[Any]]:
    from backports import zstd  # a site's own Python needs the package only for such a file

    try:
        with zstd.open(file, mode, **options) as stream:
            yield stream
    except zstd.ZstdError as error:
        raise OSError(error) from None


COMPRESSIONS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstd,
}
_ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
_DAMAGE = (
    OSError,
    EOFError,
    lzma.LZMAError,
    zlib.error,
    tarfile.TarError,
    zipfile.BadZipFile,
    NotImplementedError,  # a later version of zip
    UnicodeDecodeError,  # a name in a zip
)
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_FROM_PANDAS = "`pandas.read_parquet(FILE).to_json('pairs.jsonl', orient='records', lines=True)`"
_TO_CONVERT = {
    (".xlsx", ".xlsm", ".xls", ".ods"): "a spreadsheet ({suffix}). Save it as CSV UTF-8",
    (".parquet", ".pq"): f"Parquet. Convert it to JSON lines, as with {_FROM_PANDAS}",
    (".arrow",): "Arrow. Convert it to JSON lines, as with `Dataset.to_json('pairs.jsonl')`",
    (".tar.zst", ".tzst"): "a tar archive in Zstandard. Unpack it with `zstd -d`",
    (".7z", ".rar"): "a {suffix} archive. Unpack it, and name the file inside",
}
Entries = Iterator[tuple[str, Callable[[], Any]]]


@contextmanager
def open_file(file: File) -> Iterator[IO[bytes]]:
    assert file.path
    for name in (file.path.name.lower(), (file.member or "").lower()):
        for suffixes, advice in _TO_CONVERT.items():
            if name.endswith(suffixes):
                raise UserError(f"{file}: this is {advice.format(suffix=PurePath(name).suffix)}.")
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
    """The member may lie in any one folder, as it does once someone has packed the files again."""
    assert file.member
    is_zip, names, matches = archive.lower().endswith(".zip"), [], {}
    for name, open_entry in (
        _zip_entries(stack, stream, file) if is_zip else _tar_entries(stack, stream)
    ):
        if PurePath(name) == PurePath(file.member):
            return stack.enter_context(open_entry())
        if f"/{name}".endswith(f"/{file.member}"):
            matches[name] = open_entry
        # Not on to the end, which takes minutes in the archives that hold others.
        elif file.within and not matches and f"/{name}".endswith(f"/{file.within}"):
            inner = file.model_copy(update={"within": None})
            return _open_member(stack, stack.enter_context(open_entry()), name, inner)
        names.append(name)
    if not matches:
        raise UserError(f"{file.path}: {unknown('member', file.member, names)}")
    if len(matches) > 1:
        raise UserError(f"{file}: may be {' or '.join(matches)}. Give the whole name as `member`.")
    [open_entry] = matches.values()
    return stack.enter_context(open_entry())


def _zip_entries(stack: ExitStack, stream: IO[bytes], file: File) -> Entries:
    def open_entry(entry: zipfile.ZipInfo) -> IO[bytes]:
        if entry.flag_bits & 1:
            raise UserError(
                f"{file}: is encrypted. Unpack it with its password, and name that file."
            )
        if entry.compress_type not in _ZIP_METHODS:
            method = "Deflate64" if entry.compress_type == 9 else f"method {entry.compress_type}"
            raise UserError(
                f"{file}: is packed with {method}, which Python cannot read. Unpack it with unzip "
                "or 7z, and name that file."
            )
        return zipped.open(entry)

    zipped = stack.enter_context(zipfile.ZipFile(stream))
    return ((entry.filename, partial(open_entry, entry)) for entry in zipped.infolist())


def _tar_entries(stack: ExitStack, stream: IO[bytes]) -> Entries:
    """Regular files alone: a link is never followed."""
    tar = stack.enter_context(tarfile.open(fileobj=stream))  # noqa: SIM115
    for info in filter(tarfile.TarInfo.isfile, tar):
        yield info.name, partial(tar.extractfile, info)
