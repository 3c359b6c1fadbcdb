"""Whatever becomes of a file, a reader gives whole rows or a message that names it."""

import os
import random
import time
from pathlib import Path

import pytest
from backports import zstd

from nmt_repro.config.corpora import Part
from nmt_repro.errors import UserError
from nmt_repro.text.reading.bitext import Bitext
from releases import tar, zipped
from samples import JSONL, SGML, TED, TMX, TSV, WMT_XML

ROUNDS = int(os.environ.get("NMT_REPRO_FUZZ_ROUNDS", 300))
SECONDS = 5  # of the processor, for one file
CSV = 'de,en\n"Ja, ""so""\nist es.",Yes.\nNein.,No.\n'
READERS = {
    "sgml": ("f.sgm", SGML, dict(source="f.sgm", target="f.sgm")),
    "ted": ("f.de", TED, dict(source="f.de", target="f.de", format="ted_with_titles")),
    "lines": ("f.de", "One line.\n\nAnother.\n", dict(source="f.de", target="f.de")),
    "tsv": ("f.tsv", TSV, dict(tsv="f.tsv")),
    "csv": ("f.csv", CSV, dict(tsv="f.csv", quoted=True, separator=",", columns=["de", "en"])),
    "tmx": ("f.tmx", TMX, dict(tsv="f.tmx")),
    "jsonl": ("f.jsonl", JSONL, dict(tsv="f.jsonl")),
    "wmt": ("f.xml", WMT_XML, dict(source="f.xml", target="f.xml", references=2)),
    "zst": ("f.zst", zstd.compress(TSV.encode() * 9), dict(tsv="f.zst")),
    "zip": ("f.zip", zipped({"ä/t": TSV}), dict(tsv=dict(path="f.zip", member="t"))),
    "tar": (
        "f.tar",
        tar({"ä/t": TSV.encode()}, "w")[:2048],
        dict(tsv=dict(path="f.tar", member="t")),
    ),
}
INSERTS = [bytes([byte]) for byte in b"\0\t\n\r \"'<>&;=/\\{}[],:(\xff"]
INSERTS += [b"<seg", b"<seg id=1>", b"</seg>", b"<doc ", b"<tu>", b"<hi>", b"<url>", b"<![CDATA["]
INSERTS += [b"&#0;", b"&#xD800;", b"&#10;", b"\\u0000", b"\\ud800", b"null", b"\xef\xbb\xbf", b"9"]


def mutated(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        start = rng.randint(0, len(content))
        end = start + rng.choice([0, 0, 1, 1, 3, 20, 200])
        piece = rng.choice([b"", rng.randbytes(1), rng.choice(INSERTS), content[start:end]])
        content[start:end] = (piece * rng.choices([1, 2, 30_000], [30, 8, 1])[0])[:1_500_000]
    return content


@pytest.mark.parametrize("reader", READERS)
def test_a_damaged_file_gives_rows_or_a_message(reader):
    name, content, part = READERS[reader]
    content = content.encode() if isinstance(content, str) else content
    rng, outcomes = random.Random(reader), set()
    for _ in range(ROUNDS):
        Path(name).write_bytes(mutated(content, rng))
        role = rng.choice(["training", "set"])
        text = Bitext(parts=[Part(**part)], role=role, languages=("de", "en"), decode_entities=True)
        started = time.process_time()
        try:
            rows = list(text.rows())
        except UserError as error:
            assert name in str(error)
            outcomes.add("refused")
        else:
            assert {len(row) for row in rows} == {1 + text.parts[0].reference_count}
            written = "".join(cell for row in rows for cell in row).encode()
            assert b"\n" not in written and b"\r" not in written
            assert role == "training" or b"\0" not in written
            outcomes.add("read")
        assert time.process_time() - started < SECONDS
    assert outcomes == {"read", "refused"}
