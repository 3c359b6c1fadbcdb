import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from itertools import islice
from pathlib import Path

import pytest

from nmt_repro.config.schema import File, Generated, Preparation
from nmt_repro.corpus.download import fetch
from nmt_repro.corpus.grammar import generate, sentence_pairs
from nmt_repro.corpus.prepare import prepare
from nmt_repro.corpus.stats import write_stats
from nmt_repro.errors import UserError
from nmt_repro.records import DataStats
from nmt_repro.segmentation import join_subwords
from nmt_repro.textfiles import read_lines, write_lines

CONTENT = b"ein Satz\n"


@pytest.fixture
def declared(tmp_path):
    """A file's declaration, with its URL on a server of the folder `served`."""
    (tmp_path / "served").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/text.de"
        yield File(url=url, sha256=hashlib.sha256(CONTENT).hexdigest())
        server.shutdown()


def test_a_download_is_kept_if_its_checksum_is_right(declared):
    Path("served/text.de").write_bytes(CONTENT)
    fetch(declared, [], Path("out/text.de"))
    assert Path("out/text.de").read_bytes() == CONTENT


@pytest.mark.parametrize(("served", "cause"), [(b"<html>", "checksum is wrong"), (None, "404")])
def test_a_failed_download_says_how_to_supply_the_file(declared, served, cause):
    if served:
        Path("served/text.de").write_bytes(served)
    with pytest.raises(UserError, match=f"(?s){cause}.*{declared.sha256}.*mirrors:"):
        fetch(declared, [], Path("out/text.de"))
    assert not list(Path("out").iterdir())


def test_a_mirror_is_searched_by_checksum_and_not_by_name(declared):
    Path("mirror/a/b").mkdir(parents=True)
    Path("mirror/text.de").write_bytes(b"another file\n")
    Path("mirror/a/b/renamed").write_bytes(CONTENT)
    fetch(declared, [Path("mirror")], Path("out/text.de"))
    assert Path("out/text.de").read_bytes() == CONTENT


def test_the_grammar_generates_what_its_revision_stands_for():
    text = "".join(f"{de}\t{en}\n" for de, en in islice(sentence_pairs(seed=1), 500))
    assert hashlib.sha256(text.encode()).hexdigest()[:12] == "7f3ba8b68ec9"


def test_generated_test_sentences_are_new_and_vary_in_length():
    generate(Generated(train=3000, valid=100, test=300), Path())
    train, test = (list(read_lines(Path(f"{split}.src"))) for split in ("train", "test"))
    assert (len(train), len(test)) == (3000, 300)
    assert not set(train) & set(test)
    assert {(len(line.split()) - 1) // 10 for line in test} >= {0, 1, 2, 3}


PAIRS = [
    ("das Haus, das Boot", "the house, the boat"),
    ("", "no source"),
    ("das " * 21, "the " * 21),
    ("das", "the house and the boat"),
    ("bcdfghjklmnpqrvwxyzBCDFGHJ", "short"),  # one word, but too many subwords
    ("das\u2028Boot", "the\rboat"),
]
SETTINGS = Preparation(languages=("de", "en"), max_length=20, max_ratio=3)
TRAIN = [Path("train.de"), Path("train.en")]


@pytest.fixture
def prepared():
    for path, lines in zip(TRAIN, zip(*PAIRS, strict=True), strict=True):
        write_lines(path, lines)
    prepare(SETTINGS, TRAIN, TRAIN, Path("out"))


def stats_with(sources, references):
    write_lines(Path("news.de"), sources)
    write_lines(Path("news.en"), references)
    sets = {"news": [Path("news.de"), Path("news.en")]}
    write_stats("key", SETTINGS, TRAIN, sets, Path("out"), Path("stats.json"))
    return DataStats.load(Path("stats.json"))


def test_filters_drop_whole_pairs_and_are_counted(prepared):
    sides = [
        [" ".join(join_subwords(line.split())) for line in read_lines(Path(f"out/train.{side}"))]
        for side in ("src", "tgt")
    ]
    assert sides == [["das Haus , das Boot", "das Boot"], ["the house , the boat", "the boat"]]
    stats = stats_with(["neu", PAIRS[0][0], PAIRS[0][0]], ["new", PAIRS[0][1], "other"])
    assert stats.pairs == dict(read=6, not_empty=5, within_length=4, within_ratio=3, kept=2)
    assert dict(stats.sets["news"]) == dict(
        sentences=3, references=1, sources_in_train=2, pairs_in_train=1
    )


def test_a_source_too_long_for_a_model_is_refused_before_training(prepared):
    with pytest.raises(UserError, match=r"news.de, line 2: 1,024 subwords"):
        stats_with(["das", "das " * 1024], ["the", "the"])
