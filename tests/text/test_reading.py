"""Parallel text in each format, as people save it."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
from pathlib import Path

import pytest

from nmt_repro.config.corpora import Part
from nmt_repro.errors import UserError
from nmt_repro.text.entities import decode_entities
from nmt_repro.text.reading.bitext import Bitext
from nmt_repro.text.reading.lines import read_lines, write_lines
from nmt_repro.text.utf8 import MAX_LINE_BYTES
from releases import tar, zipped

PAIRS = [["Das Boot fährt.", "The boat leaves."], ['Er sagte "ja".', 'He said "yes".']]
TSV = "".join(f"{source}\t{target}\n" for source, target in PAIRS)


def lines_of(content, name="text"):
    Path(name).write_bytes(content)
    return list(read_lines(Path(name)))


def rows_of(files, **part):
    for name, content in files.items():
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return list(Bitext(parts=[Part(**part)]).rows())


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (b"a\n\nb\n", ["a", "", "b"]),
        (b"\xef\xbb\xbfa\r\n\r\nb", ["a", "", "b"]),
        (b"one\rtwo\nthree\n", ["one two", "three"]),
        ("a\u2028b\x85c\x0cd\ne\n".encode(), ["a\u2028b\x85c\x0cd", "e"]),
    ],
)
def test_only_a_line_feed_ends_a_line(content, lines):
    assert lines_of(content) == lines
    for suffix, module in {"gz": gzip, "bz2": bz2, "XZ": lzma}.items():
        assert lines_of(module.compress(content), f"text.{suffix}") == lines
        write_lines(written := Path(f"written.{suffix}"), lines)
        assert module.decompress(written.read_bytes()).decode() == "\n".join([*lines, ""])


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("a\nb\n".encode("utf-16"), "text", "text, line 1: holds a NUL byte"),
        (b"a\rb\r", "text", "text, line 1: its lines end in CR alone"),
        (b"a\n" + b"x" * MAX_LINE_BYTES + b"\n", "text", "text, line 2: longer than the limit"),
        (b"<html>", "text.gz", "text.gz: cannot be read"),
        (gzip.compress(b"a\n" * 99)[:-9], "text.gz", "text.gz: cannot be read"),
        (zipped({"a": "a"}), "text.zip", "is an archive. Name the file inside it"),
    ],
    ids=["utf-16", "cr", "long", "not gzip", "cut off", "archive"],
)
def test_what_cannot_be_read_is_named(content, name, message):
    with pytest.raises(UserError, match=message):
        lines_of(content, name)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("1\n2\n3\n", "a has 2, b has 3."),
        ("1\n\n2\n", "a has 2, b has 3. They differ in blank lines, first at b, line 2."),
        ("", "b: the file is empty."),
        ("<refset>\n2\n", "b, line 1: this is XML or SGML"),
    ],
)
def test_files_that_do_not_match_are_not_cut_to_fit(target, message):
    with pytest.raises(UserError, match=re.escape(message)):
        rows_of({"a": "1\n2\n", "b": target}, source="a", target="b")


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (TSV, {}),
        ("\ufeff" + TSV.replace("\n", "\r\n\t\r\n\r\n").rstrip(), {}),
        (f"de\ten\n{TSV}", dict(header=True)),
        ("ID\t EN\tDE\n" + "".join(f"7\t{t}\t{s}\n" for s, t in PAIRS), dict(columns=["de", "en"])),
        ("".join(f"{t}\t{s}\t\n" for s, t in PAIRS), dict(columns=[2, 1])),
        (
            '"Das Boot\nfährt.";The boat leaves.\n"Er sagte ""ja"".";"He said ""yes""."\n',
            dict(quoted=True, separator=";"),
        ),
    ],
)
def test_a_table_in_any_form_gives_the_same_pairs(content, options):
    assert rows_of({"t": content}, tsv="t", **options) == PAIRS


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (f"German\tEnglish\n{TSV}", {}, "t, line 1: this may be a header"),
        (f"{TSV}a stray\ttab here.\tthere.\n", {}, "t, line 3: 3 cells where 2 are expected"),
        (f'{TSV}"Ja, so."\tYes.\n', {}, "t, line 3: a cell is in quotation marks"),
        (TSV.replace("\t", "~"), {}, "t, line 1: no '\\t' parts its cells"),
        (f"17\t{TSV}", {}, "t, line 1: 3 cells. Say which are the source and the target"),
        (TSV, dict(columns=[1, 3]), "there is no column 3"),
        (f"de\ten\n{TSV}", dict(columns=["de", "eng"]), "unknown column 'eng'. Did you mean 'en'"),
        ('"Ja.\tYes.\nNein.\tNo.\n', dict(quoted=True), "t, line 2: bad quoting"),
        ("\n\t\n", {}, "t: the file is empty"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_line(content, options, message):
    with pytest.raises(UserError, match=re.escape(message)):
        rows_of({"t": content}, tsv="t", **options)


SGML = '<doc docid="a">\n<seg id="1">one</seg>\n<seg id="2"/>\n<seg id="3">th\nree</seg>\n</doc>'


def test_an_empty_segment_keeps_its_place():
    rows = rows_of(
        {"s.sgm": SGML, "r.sgm": SGML.upper().replace('"A"', "a")}, source="s.sgm", target="r.sgm"
    )
    assert rows == [["one", "ONE"], ["", ""], ["th ree", "TH REE"]]


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        (SGML.replace('<seg id="2"/>', ""), "r.sgm lacks document a, segment 2, which s.sgm has"),
        (SGML.replace('"2"', '"1"'), "r.sgm, line 3: document a, segment 1 is there twice"),
        (SGML.replace("one</seg>", "one"), "r.sgm, line 2: document a, segment 1 is not closed"),
        (SGML + SGML.replace("<doc", "<doc sysid=b"), "but found 2. Is `references: 2` meant?"),
        ("one\n\nthree\n", "r.sgm: has no <seg> elements"),
    ],
)
def test_faulty_sgml_is_refused(reference, message):
    with pytest.raises(UserError, match=re.escape(message)):
        rows_of({"s.sgm": SGML, "r.sgm": reference}, source="s.sgm", target="r.sgm")


def test_a_talk_with_a_line_too_many_is_refused_although_the_totals_agree():
    files = {"s": "<url>1\na\nb\n<url>2\nc\n", "t": "<url>1\na\n<url>2\nb\nc\n"}
    with pytest.raises(UserError, match="s, line 3 and t, line 4: a talk has more lines"):
        rows_of(files, source="s", target="t", format="ted")


def test_entities_are_decoded_once_and_only_whole():
    text = "salt &amp; pepper &amp;amp; &#233; ?a=1&copy=2 &nosuch; a&#10;b"
    assert decode_entities(text) == "salt & pepper &amp; é ?a=1&copy=2 &nosuch; a b"


def test_an_archive_writes_nothing_and_its_links_are_not_followed(tmp_path):
    Path("secret").write_text("a secret.\tein Geheimnis.\n")
    packed = io.BytesIO(tar({"../../outside": b"x", f"{tmp_path}/absolute": b"x"}, "w"))
    with tarfile.open(fileobj=packed, mode="a") as archive:
        link = tarfile.TarInfo("link.tsv")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "secret")
        archive.addfile(link)
        table = tarfile.TarInfo("../corpus/t.tsv")
        table.size = len(TSV.encode())
        archive.addfile(table, io.BytesIO(TSV.encode()))
    assert rows_of({"a.tar": packed.getvalue()}, tsv=dict(path="a.tar", member="t.tsv")) == PAIRS
    with pytest.raises(UserError, match=r"unknown member 'link.tsv'"):
        rows_of({}, tsv=dict(path="a.tar", member="link.tsv"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.tar", "secret"]
    assert not list(tmp_path.parent.parent.glob("outside"))
