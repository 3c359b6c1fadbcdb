"""With SentencePiece, text comes back as it was written."""

import re
from pathlib import Path

import pytest
from fairseq.data import Dictionary
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nmt_repro.config.corpora import Preparation
from nmt_repro.corpus.prepare import prepare
from nmt_repro.paths import DICTIONARY
from nmt_repro.text.reading.bitext import Bitext
from nmt_repro.text.reading.lines import read_lines, write_lines
from nmt_repro.text.subwords import Subwords
from nmt_repro.text.words import Words

AWKWARD = [" ", "\xa0", "\u202f", "\u3000", "\u2028", "\ufeff", "\u200c", "\u2581", "\u2585"]
AWKWARD += ["\u2047", "\ufffd", "<s>", "<unk>", "<0x41>", "<0x09>", "@@", "&amp;", "ﬁ", "e\u0301"]
AWKWARD += ["madeupword0000", "#fairseq:overwrite", "Haus", "语"]


class RoundTrip:
    """All the way to fairseq's numbers and back."""

    def __init__(self, lines, folder, merges=200):
        settings = Preparation(
            languages=("de", "en"), segmentation="sentencepiece", bpe_merges=merges
        )
        write_lines(folder / "text", lines)
        text = Bitext.of_lines(folder / "text", folder / "text")
        prepare(settings, text, text, 1, folder)
        self.words = Words.of_both_sides(settings)[1]
        self.subwords = Subwords.of_both_sides(settings, folder)[1]
        self.dictionary = Dictionary.load(str(folder / DICTIONARY.format(side="tgt")))

    def __call__(self, line):
        pieces = " ".join(self.subwords.split(self.words.split(line)))
        numbers = self.dictionary.encode_line(pieces, add_if_not_exist=False, append_eos=False)
        assert all(number >= self.dictionary.nspecial for number in numbers)
        return self.words.join(self.subwords.join(self.dictionary[n] for n in numbers.tolist()))


def single_spaced(line):
    return re.sub(" +", " ", line).strip(" ")


@pytest.fixture(scope="module")
def round_trip(tmp_path_factory):
    lines = [f"das {a}{b} {a} Boot" for a in AWKWARD for b in AWKWARD]
    return RoundTrip(lines, tmp_path_factory.mktemp("pieces"))


@settings(max_examples=500)
@given(
    line=st.lists(
        st.sampled_from(AWKWARD) | st.characters(codec="utf-8", exclude_categories=["Cc"])
    ).map("".join)
)
@example(line="«\u202fN’y va pas\u202f!\u202f» https://a.example/?b=1 à 9:45")
@example(line="نمی\u200cدانم ශ්\u200dරී ẹ\u0301kọ\u0301")
def test_any_line_survives_apart_from_runs_of_spaces(round_trip, line):
    assert round_trip(line) == single_spaced(line)


@pytest.mark.slow
def test_every_line_of_ntrex_survives(corpora, tmp_path):
    texts = [list(read_lines(file)) for file in sorted(corpora.glob("ntrex/*.txt"))]
    assert list(map(len, texts)) == [1997] * 4
    round_trip = RoundTrip([line for text in texts for line in text[:300]], tmp_path, merges=2000)
    for text in texts:
        assert list(map(round_trip, text)) == list(map(single_spaced, text))


def test_no_bytes_that_a_model_writes_can_break_its_line(round_trip):
    pieces = ["▁a", "<0x0A>", "b", "<0x0D>", "<0x00>", "<0xE2>", "▁c"]
    assert round_trip.subwords.join(pieces) == ["a", "b", "\ufffd", "c"]


def test_the_same_text_gives_the_same_model():
    for folder in map(Path, "ab"):
        RoundTrip(["ein Boot und ein Haus", "kein Boot"], folder)
    assert len({Path(folder, "sentencepiece.model").read_bytes() for folder in "ab"}) == 1
