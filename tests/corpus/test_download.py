import hashlib
from pathlib import Path

import pytest

from nmt_repro.config.corpora import File
from nmt_repro.corpus import download
from nmt_repro.errors import UserError
from servers import serving

CONTENT = b"ein Satz\nnoch ein Satz\nund ein dritter Satz\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()
OUTPUT = Path("out/text.de")


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(download, "PAUSES", (0, 0))
    with serving({"text.de": CONTENT}) as server:
        yield server


def fetch(server, mirrors=(), **checksum):
    download.fetch(File(url=f"{server.url}/text.de", **checksum), mirrors, Path("pin"), OUTPUT)
    return OUTPUT.read_bytes()


@pytest.mark.parametrize(
    "checksum", [dict(sha256=SHA256), dict(md5=hashlib.md5(CONTENT).hexdigest())]
)
def test_a_download_is_kept_if_its_checksum_is_right(server, checksum):
    assert fetch(server, **checksum) == CONTENT


def test_a_download_goes_on_for_as_long_as_something_arrives(server):
    server.faults = ["break off", 503, "break off", "break off", "break off"]
    assert fetch(server, sha256=SHA256) == CONTENT
    ranges = [request["Range"] for request in server.requests]
    assert ranges == [None, "bytes=4-", "bytes=4-", "bytes=8-", "bytes=12-", "bytes=16-"]


def test_a_server_that_cannot_resume_sends_it_all_again(server):
    server.faults, server.resumes = ["break off"], False
    assert fetch(server, sha256=SHA256) == CONTENT


def test_the_next_call_resumes_what_one_gave_up(server):
    server.faults = ["break off", 503, 503]
    with pytest.raises(UserError, match="503"):
        fetch(server, sha256=SHA256)
    assert fetch(server, sha256=SHA256) == CONTENT
    assert server.requests[-1]["Range"] == "bytes=4-"


@pytest.mark.parametrize(
    ("served", "cause"),
    [(b"\n<!DOCTYPE html>", "an HTML page"), (b"other", "checksum is wrong"), (None, "404")],
)
def test_a_failed_download_says_how_to_supply_the_file(server, served, cause):
    server.files["text.de"] = served
    with pytest.raises(UserError, match=f"(?s){cause}.*{SHA256}.*mirrors:"):
        fetch(server, sha256=SHA256)
    assert not list(OUTPUT.parent.iterdir()) and len(server.requests) == 1


def test_several_urls_are_tried_in_turn_under_one_checksum(server):
    server.files |= {"gone": None, "altered": b"other"}
    urls = [f"{server.url}/{name}" for name in ("gone", "altered", "text.de")]
    with pytest.raises(UserError, match=r"(?s)gone: 404.*altered: its checksum is wrong"):
        download.fetch(File(url=urls[:2], sha256=SHA256), [], Path("pin"), OUTPUT)
    download.fetch(File(url=urls, sha256=SHA256), [], Path("pin"), OUTPUT)
    assert OUTPUT.read_bytes() == CONTENT
    with pytest.raises(ValueError, match="several URLs need a sha256"):
        File(url=urls)


def test_without_a_checksum_the_first_copy_is_pinned(server):
    server.files["text.de"] = b"<html>Moved</html>"
    with pytest.raises(UserError, match="an HTML page"):
        fetch(server)
    server.files["text.de"] = CONTENT
    assert fetch(server) == fetch(server) == CONTENT
    server.files["text.de"] = b"a later export\n"
    with pytest.raises(UserError, match="has changed since its first download"):
        fetch(server)


def test_a_mirror_is_searched_by_checksum_and_not_by_name(server):
    Path("mirror/a/b").mkdir(parents=True)
    Path("mirror/text.de").write_bytes(b"another file\n")
    Path("mirror/a/b/renamed").write_bytes(CONTENT)
    assert fetch(server, [Path("mirror")], sha256=SHA256) == CONTENT
    assert not server.requests


def test_a_file_without_a_checksum_must_have_its_size(server):
    with pytest.raises(UserError, match=f"it has {len(CONTENT)} bytes, and should have 9"):
        fetch(server, size=9)
    assert not Path("pin").exists() and not OUTPUT.exists()
    assert fetch(server, size=len(CONTENT)) == CONTENT
