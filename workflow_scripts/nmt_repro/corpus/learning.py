"""Learns the subwords of a training text, from the counts of its words."""

import io
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from sentencepiece import SentencePieceTrainer
from subword_nmt.learn_bpe import learn_bpe

from nmt_repro.errors import UserError
from nmt_repro.text.reading.bitext import Bitext
from nmt_repro.text.subwords import SPELT_IN_BYTES, WORD_START

_RESERVED = 3 + 256  # <unk>, <s>, </s> and the bytes


def learn_codes(word_counts: Counter[str], merges: int, train: Bitext, codes: Path) -> None:
    learned = io.StringIO()
    if any(len(word) > 1 for word in word_counts):
        counts = (f"{word} {count}" for word, count in word_counts.items())
        learn_bpe(counts, learned, merges, is_dict=True)
    if learned.getvalue().count("\n") < 2:  # the first line is a header
        raise _too_little(train)
    codes.write_text(learned.getvalue(), encoding="utf-8")


def learn_sentencepiece(lines: Iterable[str], merges: int, train: Bitext, model: Path) -> None:
    """A piece for each byte, each character and each merge. The text is not normalised."""
    # SentencePiece would leave out a whole word for U+2585, which it keeps for itself.
    parted = (SPELT_IN_BYTES.sub(" ", line).replace("\u2585", " ") for line in lines)
    counts = Counter(word for line in parted for word in line.split())
    if not counts:
        raise _too_little(train)
    characters = {WORD_START}.union(*counts)
    with model.open("wb") as file:
        SentencePieceTrainer.train(
            sentence_iterator=(f"{word}\t{count}" for word, count in sorted(counts.items())),
            input_format="tsv",
            model_writer=file,
            model_type="bpe",
            vocab_size=_RESERVED + len(characters) + merges,
            hard_vocab_limit=False,  # a small text has fewer merges
            character_coverage=1.0,
            byte_fallback=True,
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            minloglevel=2,
        )


def _too_little(train: Bitext) -> UserError:
    return UserError(f"There is too little text in {train} to learn subwords from.")
