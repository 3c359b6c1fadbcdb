"""TMX, JSON lines, WMT's XML and Zstandard, and files that are not what they are read as."""

import gzip
import json
import re
from pathlib import Path

import pytest
from backports import zstd
from sacrebleu.dataset.wmt_xml import WMTXMLDataset

from nmt_repro.config.corpora import Part
from nmt_repro.errors import UserError
from nmt_repro.text.reading.bitext import Bitext
from nmt_repro.text.reading.lines import read_lines, write_lines
from releases import tar, zipped
from samples import JSONL, PAIRS, TMX, TSV, WMT_XML


def rows_of(files, role="set", languages=("de", "en"), **part):
    for name, content in files.items():
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return list(Bitext(parts=[Part(**part)], role=role, languages=languages).rows())


def refused(message):
    return pytest.raises(UserError, match=re.escape(message))


def objects(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


@pytest.mark.parametrize(
    "content",
    [
        TMX,
        "\ufeff" + TMX.replace("\n", "\r\n\r\n"),
        TMX.replace("UTF-8", "UTF-16").encode("utf-16"),
        TMX.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        re.sub(r"</?(tuv?|seg)\b|xml:lang=\S*\"", lambda tag: tag[0].upper(), TMX),
        TMX.replace("xml:lang", "lang").replace("de-DE", "deu").replace('"en"', '"en_GB"'),
        TMX.replace("boat ", '<bpt i="1">&lt;b></bpt><hi>boat</hi><ept i="1">&lt;/b></ept>\n'),
        TMX.replace("</body>", '<tu><tuv xml:lang="fr"><seg>Non.</seg></tuv></tu></body>'),
    ],
    ids=["clean", "windows", "utf-16", "latin-1", "capitals", "codes", "formatting", "third"],
)
def test_tmx_in_any_form_gives_the_same_pairs(content):
    assert rows_of({"m.tmx": content}, tsv="m.tmx") == PAIRS


@pytest.mark.parametrize(
    "content",
    [
        JSONL,
        "\ufeff" + JSONL.replace("\n", "\r\n\r\n").rstrip(),
        objects(*({"id": 7, "translation": {"en": en, "de": de}} for de, en in PAIRS)),
        objects(*({"ENG_Latn": en, "deu_Latn": de, "score": 0.9} for de, en in PAIRS)),
        objects(*({"src": de, "tgt": en.replace(" ", "\n", 1)} for de, en in PAIRS)),
    ],
    ids=["flat", "windows", "hugging face", "flores", "source and target"],
)
def test_json_lines_in_any_form_give_the_same_pairs(content):
    assert rows_of({"m.jsonl": content}, tsv="m.jsonl") == PAIRS


@pytest.mark.parametrize(("kind", "content"), [("tmx", TMX), ("jsonl", JSONL)], ids=str.__len__)
def test_a_file_with_all_sides_is_read_however_the_config_names_it(kind, content):
    name, packed = f"m.{kind}", f"M.{kind.upper()}.gz"
    files = {name: content, "m.txt": content, packed: gzip.compress(content.encode())}
    backwards = [pair[::-1] for pair in PAIRS]
    assert rows_of(files, source=name, target=name) == rows_of({}, tsv=packed) == PAIRS
    assert rows_of({}, tsv="m.txt", format=kind) == PAIRS
    assert rows_of({}, languages=("en", "de"), tsv=name) == backwards
    assert rows_of({}, tsv=name, columns=["en", "de"]) == backwards
    assert rows_of({}, target=name) == [["", en] for _, en in PAIRS]
    for part in (dict(tsv="m.txt"), dict(source="m.txt", target="m.txt")):
        with refused(f"`format: {kind}`"):
            rows_of({}, **part)
    with refused("expected one text for each of de and fr, but found"):
        rows_of({}, languages=("de", "fr"), tsv=name)


def test_the_id_of_a_pair_is_not_taken_for_indonesian():
    for record in (
        {"id": "7", "ind": "Ya.", "eng": "Yes."},
        {"id": "7", "translation": {"id": "Ya.", "en": "Yes."}},
    ):
        rows = rows_of({"m.jsonl": objects(record)}, languages=("id", "en"), tsv="m.jsonl")
        assert rows == [["Ya.", "Yes."]]


def test_plain_text_that_was_taken_out_of_tmx_stays_plain():
    files = {"m.tmx.de": "Ja.\n", "m.tmx.en": "Yes.\n"}
    assert rows_of(files, source="m.tmx.de", target="m.tmx.en") == [["Ja.", "Yes."]]


def test_two_variants_of_a_language_need_a_choice():
    swiss = TMX.replace("</tu>", '<tuv xml:lang="de-CH"><seg>Grüezi.</seg></tuv></tu>')
    with refused("m.tmx, line 5: expected one text for each of de and en, but found de-DE, en, de"):
        rows_of({"m.tmx": swiss}, tsv="m.tmx")
    assert rows_of({}, tsv="m.tmx", columns=["de_de", "en"]) == PAIRS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.tmx", TMX.replace("&amp;", "&"), "m.tmx, line 11: this is not well-formed XML"),
        ("m.tmx", TMX.partition("</body>")[0], "this is not well-formed XML: Premature end"),
        (
            "m.tmx",
            '<!DOCTYPE tu [<!ENTITY a "b">]><tu>&a;</tu>',
            "line 1: it uses its own entity a",
        ),
        ("m.tmx", "<tu>" + "<hi>" * 300, "Excessive depth in document"),
        ("m.tmx", "<tu>" + "a" * 11_000_000, "no <tu> ends within 10,000,000 bytes"),
        ("m.tmx", TMX.replace("UTF-8", "Runes"), "Unsupported encoding: Runes"),
        ("m.tmx", "<tu>\n<tu/></tu>", "m.tmx, line 2: a <tu> stands inside another"),
        ("m.json", json.dumps([{"de": "a", "en": "b"}]), "line 1: expected one whole JSON object"),
        ("m.jsonl", JSONL + "[" * 100_000, "line 3: expected one whole JSON object"),
        ("m.jsonl", JSONL + '{"de": "a"}', "m.jsonl, line 3: the key 'en' is missing"),
        ("m.jsonl", JSONL + '{"de": "a", "en": ["b"]}', "the value of 'en' is not a string"),
        ("m.jsonl", JSONL + '{"de": "a", "en": "\\ud83d"}', "half of a surrogate pair"),
        ("m.jsonl", JSONL + '{"de": "a", "en": "\\u0000"}', "line 3: 'en' holds a NUL"),
        ("m.XLSX", zipped({"a": "a"}), "m.XLSX: this is a spreadsheet (.xlsx). Save it as CSV"),
        ("m.parquet", b"PAR1\0", "m.parquet: this is Parquet. Convert it to JSON lines"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_faulty_file_is_refused_with_its_cause(name, content, message):
    with refused(message):
        rows_of({name: content}, tsv=name)


def test_wmt_xml_is_read_as_sacrebleu_reads_it():
    rows = rows_of({"n.xml": WMT_XML}, source="n.xml", target="n.xml", references=2)
    theirs = WMTXMLDataset._unwrap_wmt21_or_later("n.xml")
    assert rows == [
        list(row) for row in zip(*map(theirs.get, ["src", "ref:A", "ref:B"]), strict=True)
    ]
    assert len(rows) == 3
    assert [row[1] for row in rows_of({}, "translation", target="n.xml")] == theirs["ours"]
    with refused("Is `references: 2` meant?"):
        rows_of({}, source="n.xml", target="n.xml")
    with refused("n.xml: its <src> is in de, but `languages` asks for en"):
        rows_of({}, languages=("en", "de"), source="n.xml", target="n.xml", references=2)


def test_the_references_of_wmt_xml_never_pass_for_a_translation():
    with refused("n.xml: has no <hyp> elements"):
        rows_of({"n.xml": re.sub("<hyp.*</hyp>", "", WMT_XML)}, "translation", target="n.xml")


def test_zstandard_is_read_over_all_its_frames_and_never_in_part():
    lines = [f"line {number**3}" for number in range(30_000)]
    write_lines(path := Path("text.zst"), lines)
    whole = path.read_bytes()
    path.write_bytes(whole + zstd.compress(b"last\n"))
    assert list(read_lines(path)) == [*lines, "last"]
    for content in (whole[:-1], whole[: len(whole) // 2], b"plain text\n"):
        path.write_bytes(content)
        with refused("text.zst: cannot be read"):
            list(read_lines(path))


def test_a_damaged_name_in_a_zip_is_no_traceback():
    archive = zipped({"ä/t": TSV}).replace("ä".encode(), b"\xff\xff", 1)
    with refused("a.zip (t): cannot be read"):
        rows_of({"a.zip": archive}, tsv=dict(path="a.zip", member="t"))


@pytest.mark.parametrize(("name", "pack"), [("a.zip", zipped), ("a.tgz", tar)])
def test_a_member_is_the_one_with_that_name_or_the_only_one_like_it(name, pack):
    def member(*names):
        archive = pack({inner: inner.encode() for inner in names})
        return rows_of({name: archive}, target=dict(path=name, member="out.en"))[0][1]

    assert member("old/out.en", "older/out.en", "./out.en") == "./out.en"
    assert member("new/out.en", "layout.en") == "new/out.en"
    with refused(f"{name} (out.en): may be old/out.en or new/out.en. Give the whole name"):
        member("old/out.en", "new/out.en")


@pytest.mark.parametrize(
    ("offset", "value", "message"),
    [(8, 1, "is encrypted. Unpack it with its password"), (10, 9, "is packed with Deflate64")],
)
def test_a_zip_that_python_cannot_unpack_is_named_with_the_way_out(offset, value, message):
    archive = bytearray(zipped({"t": TSV}))
    archive[archive.index(b"PK\1\2") + offset] = value  # its flags or its method, in the directory
    with refused(f"a.zip (t): {message}"):
        rows_of({"a.zip": archive}, tsv=dict(path="a.zip", member="t"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a", "0\tYes.\n1\tNo.\n", "a, line 1: the lines have several cells"),
        ("a", "0 ||| Yes. ||| -0.2\n1 ||| No. ||| -0.4\n", "a, line 1: the lines have several"),
        ("a", "loading\nS-1\tNein.\nD-1\t-0.25\tNo.\n", "a, line 3: this is fairseq's output"),
        ("a", '{"id": 0, "text": "Yes."}\n', "a, line 1: this is JSON"),
        ("a.jsonl", JSONL, "a.jsonl: this is JSON lines, which does not say what a system wrote"),
    ],
)
def test_markup_in_finished_translations_is_not_scored_as_words(name, content, message):
    with refused(message):
        rows_of({name: content}, "translation", target=name)


def test_tabs_are_text_where_they_are_stray_or_the_config_says_so():
    assert len(rows_of({"a": "one\ttwo\nthree\nfour\n"}, "translation", target="a")) == 3
    assert rows_of({"a": "1\tone\n"}, target="a", format="lines") == [["", "1\tone"]]


def test_an_entity_of_another_file_is_text_and_that_file_is_not_opened():
    Path("tmx14.dtd").write_text('<!ENTITY nbsp "from the other file">')
    rows = rows_of({"m.tmx": TMX.replace("Das Boot", "Das&nbsp;Boot")}, tsv="m.tmx")
    assert rows[0] == ["Das&nbsp;Boot fährt.", PAIRS[0][1]]
