"""Reading lines, and the way from text to subwords and back."""

import gzip
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmt_repro.errors import UserError
from nmt_repro.segmentation import Subwords, Words, join_subwords
from nmt_repro.textfiles import MAX_LINE_BYTES, read_aligned, read_lines


def lines_of(content, name="text"):
    Path(name).write_bytes(content)
    return list(read_lines(Path(name)))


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
    assert lines_of(gzip.compress(content), "text.gz") == lines


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("a\nb\n".encode("utf-16"), "text", "text, line 1: holds a NUL byte"),
        (b"a\rb\r", "text", "text, line 1: its lines end in CR alone"),
        (b"a\n" + b"x" * MAX_LINE_BYTES + b"\n", "text", "text, line 2: longer than the limit"),
        (b"<html>", "text.gz", "text.gz: cannot be read"),
        (gzip.compress(b"a\n" * 99)[:-9], "text.gz", "text.gz: cannot be read"),
    ],
    ids=["utf-16", "cr", "long", "not gzip", "cut off"],
)
def test_what_cannot_be_read_is_named(content, name, message):
    with pytest.raises(UserError, match=message):
        lines_of(content, name)


def test_files_of_different_lengths_are_not_cut_to_fit():
    Path("a").write_text("1\n2\n")
    Path("b").write_text("1\n2\n\n")
    with pytest.raises(UserError, match="a has 2, b has 3"):
        list(read_aligned(Path("a"), Path("b")))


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


@pytest.mark.parametrize("line", ["Ann's lab (in [brackets]) is shut.", 'He said "a < b", twice.'])
def test_moses_tokens_join_to_the_line(line):
    words = Words("en", "moses")
    assert words.join(words.split(line)) == line
