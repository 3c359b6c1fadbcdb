"""The way from text to subwords and back."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmt_repro.config.corpora import Tokenization
from nmt_repro.text.subwords import Subwords, join_subwords
from nmt_repro.text.words import Words


def words_of(language, **settings):
    return Words(Tokenization(languages=(language, "en"), **settings), 0)


@pytest.fixture(scope="module")
def subwords(tmp_path_factory):
    codes = tmp_path_factory.mktemp("bpe") / "codes"
    codes.write_text("#version: 0.2\n@ @</w>\n< s\n<s ></w>\n@ @\na @@</w>\n")
    return Subwords(codes)


def test_a_marker_in_the_text_survives(subwords):
    assert join_subwords(subwords.split(["a", "@@", "b"])) == ["a", "@@", "b"]


@given(
    words=st.lists(st.lists(st.sampled_from(["a", "@", "@@", "<s>", "ü"]), min_size=1).map("".join))
)
def test_subwords_join_to_the_words_that_were_split(subwords, words):
    pieces = subwords.split(words)
    assert join_subwords(pieces) == words
    assert "<s>" not in pieces  # fairseq would take it for its own symbol


def test_a_dangling_marker_is_dropped():
    assert join_subwords(["a", "light@@", "hou@@"]) == ["a", "lighthou"]


@pytest.mark.parametrize(
    ("language", "line", "words"),
    [
        ("en", "Ann's lab (in [it]).", "Ann &apos;s lab ( in &#91; it &#93; ) ."),
        ("en", 'He said "a < b" in the U.S.', "He said &quot; a &lt; b &quot; in the U.S ."),
        ("fr", "C'est l'été", "C&apos; est l&apos; été"),
        ("zh", "我们喜欢New York的天气。", "我们 喜欢 New York 的 天气 。"),
        ("ja", "私はNew Yorkが好きです。", "私 は New York が 好き です 。"),
    ],
)
def test_words_suit_the_language_and_join_to_the_line(language, line, words):
    assert words_of(language).split(line) == words.split()
    assert words_of(language).join(words.split()) == line


def test_segmented_chinese_is_taken_as_it_is():
    assert words_of("zh", tokenizer="none").split("我们喜欢 天 气") == ["我们喜欢", "天", "气"]


def test_punctuation_is_normalised_in_training_text_alone():
    words, line = words_of("de", normalize_punctuation=True, split_hyphens=True), "„E-Mail“\u200b…"
    assert words.split_training(line) == ["&quot;", "E", "@-@", "Mail", "&quot;", "..."]
    assert words.split(line)[0] == "„"
