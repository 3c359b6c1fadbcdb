"""From a user's files to the pairs that a model sees."""

import gzip
import hashlib
import re
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from subword_nmt.learn_bpe import learn_bpe

from helpers import write_corpus
from nmt_repro.config.corpora import Generated
from nmt_repro.corpus.grammar import generate, sentence_pairs
from nmt_repro.errors import UserError
from nmt_repro.jobs.arguments import Generation
from nmt_repro.text.reading.lines import read_lines, write_lines
from preparations import prepare_with_moses

TRAIN = "train: {source: train.de, target: train.en}"
SETS = (
    "valid: {source: valid.de, target: valid.en}, test: {news: {source: news.de, target: news.en}}"
)
GIVEN = f"{TRAIN}, {SETS}"


@pytest.fixture(autouse=True)
def corpus(in_an_empty_folder):
    write_corpus()


def write_pairs(name, pairs):
    for language, lines in zip(("de", "en"), zip(*pairs, strict=True), strict=True):
        write_lines(Path(f"{name}.{language}"), lines)


def test_the_grammar_generates_what_its_revision_stands_for():
    text = "".join(f"{de}\t{en}\n" for de, en in islice(sentence_pairs(seed=1), 500))
    assert hashlib.sha256(text.encode()).hexdigest()[:12] == "7f3ba8b68ec9"


@pytest.mark.parametrize("languages", [("de", "en"), ("zh", "ja")])
def test_generated_test_sentences_are_new_and_vary_in_length(languages):
    sizes = Generated(train=3000, valid=100, test=300)
    for split in ("train", "test"):
        generate(Generation(sizes=sizes, languages=languages), split, Path())
    train, test = (list(read_lines(Path(f"{split}.src"))) for split in ("train", "test"))
    assert (len(train), len(test)) == (3000, 300)
    assert not set(train) & set(test)
    assert max(map(len, test)) > 5 * min(map(len, test))


PAIRS = [
    ("das Haus, das Boot", "the house, the boat"),
    ("", "no source"),
    ("das " * 21, "the " * 21),
    ("das", "the house and the boat"),
    ("bcdfghjklmnpqrvwxyzBCDFGHJ", "short"),  # one word, but too many subwords
    ("das\u2028Boot &amp; das", "the\rboat &amp; the"),
]


def test_filters_drop_whole_pairs_and_are_counted():
    write_pairs("train", PAIRS)
    write_pairs("valid", PAIRS[:1])
    write_pairs("news", [("neu", "new"), PAIRS[0], (PAIRS[0][0], "other"), ("", "")])
    published = "published: {pairs: {read: 6, kept: 5}}"
    prepared = prepare_with_moses(f"{GIVEN}, max_length: 20, max_ratio: 3, {published}")
    assert prepared.train() == [
        ("das Haus , das Boot", "the house , the boat"),
        ("das Boot &amp; das", "the boat &amp; the"),  # Moses's escape, of a decoded &
    ]
    stats = prepared.stats
    assert stats.pairs == dict(read=6, not_empty=5, within_length=4, within_ratio=3, kept=2)
    assert stats.sets["news"].model_dump(exclude={"unknown"}) == dict(
        sentences=4, references=1, sources_in_train=2, pairs_in_train=1, talks_in_train=None
    )
    assert stats.differences("d") == [
        "Counts of d differ from the published ones: pairs trained on 2 (published: 5)."
    ]


def test_a_source_too_long_for_a_model_is_refused_before_training():
    write_pairs("news", [("das", "the"), ("das " * 1024, "the")])
    with pytest.raises(UserError, match=r"news.de, line 2: 1,024 subwords"):
        prepare_with_moses(GIVEN)


AWKWARD = st.lists(
    st.sampled_from(
        [*"\r\t\x0b\x0c\x1c\x1e\x85\xa0\u2028\u2029\ufeff\u200b .-'\"&<|语", "@@", "&#10;", "</s>"]
    )
    | st.characters(codec="utf-8", exclude_characters="\n\0"),
    max_size=6,
).map("".join)


@pytest.mark.parametrize(
    ("languages", "options"),
    [
        ("de, en", "normalize_punctuation: true, split_hyphens: true"),
        ("de, en", "tokenizer: none, segmentation: word"),
        ("zh, ja", "segmentation: separate_bpe"),
    ],
)
@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(noise=st.lists(st.tuples(AWKWARD, AWKWARD, AWKWARD, AWKWARD), min_size=25, max_size=25))
def test_no_text_can_misalign_the_two_sides(languages, options, noise):
    pairs = [(f"{a} 77{n}77 {b}", f"{c} 77{n}77 {d}") for n, (a, b, c, d) in enumerate(noise)]
    for name in ("train", "valid", "news"):
        write_pairs(name, pairs)
    prepared = prepare_with_moses(f"{GIVEN}, {options}", languages)
    numbers = [f"77{n}77" for n in range(len(pairs))]
    exported = [prepared.lines(f"news.tok.{name}") for name in ("src", "ref1")]
    for column in [*zip(*prepared.train(), strict=True), *exported]:
        assert all(n in line.replace(" ", "") for n, line in zip(numbers, column, strict=True))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_corpus_saved_in_another_form_is_the_same_corpus():
    clean = prepare_with_moses(GIVEN)
    expected = contents(clean.binary)
    sides = [list(read_lines(Path(f"train.{language}"))) for language in ("de", "en")]
    write_lines(Path("table"), ["English\tGerman", *map("{1}\t{0}\n".format, *sides)])
    for language, lines in zip(("de", "en"), sides, strict=True):
        windows = "\ufeff" + "\r\n\r\n".join(lines[:100])
        Path(f"one.{language}.gz").write_bytes(gzip.compress(windows.encode()))
        write_lines(Path(f"two.{language}"), lines[100:])
    for train in (
        "{tsv: table, columns: [german, english]}",
        "[{source: one.de.gz, target: one.en.gz}, {source: two.de, target: two.en}]",
    ):
        prepared = prepare_with_moses(f"train: {train}, {SETS}")
        assert (prepared.binary, contents(prepared.binary)) == (clean.binary, expected)


def test_the_number_of_cores_changes_nothing(monkeypatch):
    monkeypatch.setattr("nmt_repro.corpus.parallel.CHUNK", 7)
    options = f"{TRAIN}, hold_out: {{every: 9, after_cleaning: true}}, {SETS.partition('}, ')[2]}"
    one = prepare_with_moses(options)
    expected = contents(one.subwords), contents(one.binary)
    three = prepare_with_moses(options, threads=3)
    assert (contents(three.subwords), contents(three.binary)) == expected


def test_the_codes_are_those_of_subword_nmt_on_both_sides_in_a_row():
    prepared = prepare_with_moses(f"{GIVEN}, bpe_merges: 150")
    with Path("codes").open("w", encoding="utf-8") as codes:
        learn_bpe([pair[side] for side in (0, 1) for pair in prepared.train()], codes, 150)
    assert (prepared.subwords / "bpe.codes").read_bytes() == Path("codes").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("vocabulary", ["joint", "separate"])
def test_dictionaries_and_binary_files_are_those_of_fairseq_preprocess(vocabulary):
    options = ["--joined-dictionary"]
    settings = GIVEN
    if vocabulary == "separate":  # with more words than 16 bits can number
        words = [f"w{n}" for n in range(66_000)]
        write_pairs(
            "train",
            [(" ".join(words[n : n + 100]), "a b") for n in range(0, 66_000, 100)] * 2
            + [("rare", "c")],
        )
        options = ["--thresholdsrc=2", "--thresholdtgt=2"]
        settings += ", vocabulary: separate, segmentation: word, min_count: 2, tokenizer: none"
    prepared = prepare_with_moses(settings)
    options += [f"--{name}pref={prepared.subwords / name}" for name in ("train", "valid")]
    command = [sys.executable, "-m", "fairseq_cli.preprocess", "-s", "src", "-t", "tgt", *options]
    subprocess.run([*command, "--destdir=stock"], check=True, capture_output=True)
    Path("stock/preprocess.log").unlink()
    assert contents(prepared.binary) == contents(Path("stock"))


def test_sets_are_held_out_by_seed_and_share_no_sentence_with_training():
    pairs = list(islice(sentence_pairs(seed=3), 400))
    pairs += [(source, f"Again: {target}") for source, target in pairs]
    write_pairs("train", pairs)
    prepared = prepare_with_moses(f"{TRAIN}, tokenizer: none")
    held = {name: prepared.lines(f"{name}.src") for name in ("valid", "test")}
    assert [len(set(each)) for each in held.values()] == [40, 40]
    assert {*held["valid"]}.isdisjoint(held["test"])
    assert {*held["valid"], *held["test"]}.isdisjoint(source for source, _ in prepared.train())
    assert set(zip(held["test"], prepared.lines("test.ref1"), strict=True)) <= set(pairs)

    write_pairs("train", pairs[::-1])
    assert prepare_with_moses(TRAIN).lines("test.src") == held["test"]
    assert prepare_with_moses(f"{TRAIN}, hold_out: {{seed: 2}}").lines("test.src") != held["test"]


@pytest.mark.parametrize(("after_cleaning", "valid"), [("false", [9, 12]), ("true", [4, 8, 11])])
def test_every_nth_pair_is_counted_before_or_after_cleaning(after_cleaning, valid):
    unclean = (3, 6)
    write_pairs(
        "train", [(f"das {n}", "a b c d" if n in unclean else f"the {n}") for n in range(1, 13)]
    )
    hold_out = f"hold_out: {{every: 3, after_cleaning: {after_cleaning}}}"
    prepared = prepare_with_moses(
        f"{TRAIN}, {SETS.partition('}, ')[2]}, {hold_out}, max_ratio: 1.5"
    )
    assert prepared.lines("valid.src") == [f"das {n}" for n in valid]
    trained = [int(source[4:]) for source, _ in prepared.train()]
    assert trained == [n for n in range(1, 13) if n not in (*unclean, *valid)]


def test_a_test_talk_in_the_training_text_is_counted():
    talk = "<url>u</url>\n<talkid>{}</talkid>\nthe talk of the town\n"
    document = '<doc docid="{0}">\n<talkid>{0}</talkid>\n<seg id="1">new words</seg>\n</doc>\n'
    Path("tags").write_text(talk.format(1) + talk.format(2))
    Path("set.xml").write_text(document.format(2) + document.format(3))
    files = "{source: set.xml, target: set.xml}"
    train = "train: {source: tags, target: tags, format: ted}"
    stats = prepare_with_moses(f"{train}, valid: {files}, test: {{t: {files}}}").stats
    assert (stats.sets["t"].talks_in_train, stats.sets["t"].sources_in_train) == (1, 0)


def test_a_sample_has_its_size_and_the_order_of_the_corpus():
    whole, sample = (
        prepare_with_moses(GIVEN).train(),
        prepare_with_moses(f"{GIVEN}, sample: 100").train(),
    )
    rest = iter(whole)
    assert len(sample) == 100 and all(pair in rest for pair in sample)
    assert sample != whole[:100]


def test_too_small_a_corpus_is_refused():
    write_pairs("train", PAIRS[:1] * 50)
    with pytest.raises(
        UserError, match=re.escape("too few distinct pairs in train.de and train.en")
    ):
        prepare_with_moses(TRAIN)
