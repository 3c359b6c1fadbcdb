"""Fetches one file: from a mirror if one has it, and otherwise from its URLs in turn."""

import shutil
import time
from http import HTTPStatus
from pathlib import Path

import requests
import urllib3

from nmt_repro.config.corpora import File
from nmt_repro.errors import UserError
from nmt_repro.jobs.mirrors import find_copy, wanted_checksum
from nmt_repro.storage.hashes import checksum
from nmt_repro.storage.records import Pin

PAUSES = (1, 2, 5, 15, 30)  # seconds, after each attempt in a row that brings nothing new
TIMEOUT = 60
# manythings.org refuses a request without a User-Agent. A .gz must not be unpacked on the way.
HEADERS = {"User-Agent": "nmt-repro", "Accept-Encoding": "identity"}


def fetch(file: File, mirrors: list[Path], pin: Path, output: Path) -> None:
    """`pin` holds the checksum of the first copy of a file that is declared without one."""
    assert file.url
    algorithm = "md5" if file.md5 else "sha256"
    declared, wanted = file.sha256 or file.md5, wanted_checksum(file, pin)
    partial = output.with_name(f"{output.name}.part")
    output.parent.mkdir(parents=True, exist_ok=True)

    if found := find_copy(file, output.name, mirrors, pin):
        shutil.copyfile(found, partial)
    else:
        if not wanted:  # nothing would show that an earlier call's part is of another version
            partial.unlink(missing_ok=True)
        faults = ""
        for url in file.url:
            fault = _download(url, partial)
            if not fault and not (wanted and checksum(partial, algorithm=algorithm) == wanted):
                fault = _wrong_content(
                    partial, file.size, bool(wanted), pin if not declared else None
                )
            if not fault:
                break
            faults += f"Could not download {url}: {fault}\n"
            if url != file.url[-1]:  # what this server sent may be wrong
                partial.unlink(missing_ok=True)
        else:
            named = f"({algorithm} {wanted})" if wanted else f"as {output.name}"
            raise UserError(
                f"{faults}Get the file {named} in another way, put it in any folder, "
                "and list that folder under `mirrors:` in your config."
            )
    if not wanted:
        Pin(url=file.url[0], sha256=checksum(partial)).save(pin)
    partial.replace(output)


def _wrong_content(
    partial: Path, size: int | None, has_wrong_checksum: bool, pin: Path | None
) -> str | None:
    """Why a finished download is of no use, which is then deleted."""
    with partial.open("rb") as content:
        start = content.read(1024).lower().lstrip()
    if start.startswith((b"<!doctype html", b"<html")):
        fault = "the server sent an HTML page instead."
    elif has_wrong_checksum and pin:
        fault = f"it has changed since its first download, which {pin} records."
    elif has_wrong_checksum:
        fault = "its checksum is wrong."
    elif size not in (None, found := partial.stat().st_size):
        fault = f"it has {found:,} bytes, and should have {size:,}."
    elif not start:
        fault = "the server sent nothing."
    else:
        return None
    partial.unlink()
    return fault


def _download(url: str, partial: Path) -> str | None:
    """Returns the cause of a failure. What has arrived stays, for the next call."""
    failures, most, version = 0, 0, dict[str, str]()
    while True:
        try:
            _resume(url, partial, version)
            return None
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            status = getattr(getattr(error, "response", None), "status_code", 500)
            size = partial.stat().st_size if partial.exists() else 0
            failures, most = 0 if size > most else failures, max(size, most)
            if failures == len(PAUSES) or (status < 500 and status not in (408, 429)):
                return str(error)
            time.sleep(PAUSES[failures])
            failures += 1


def _resume(url: str, partial: Path, version: dict[str, str]) -> None:
    """`version` takes the header by which a server starts afresh if its file has changed."""
    start = partial.stat().st_size if partial.exists() else 0
    headers = HEADERS | ({"Range": f"bytes={start}-"} | version if start else {})
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
        if start and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return
        response.raise_for_status()
        if tag := response.headers.get("Last-Modified"):
            version["If-Range"] = tag
        is_rest = response.status_code == HTTPStatus.PARTIAL_CONTENT
        with partial.open("ab" if is_rest else "wb") as file:
            while block := response.raw.read1(1 << 16, decode_content=False):
                file.write(block)
