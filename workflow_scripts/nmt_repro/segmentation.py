"""Between raw text and the subwords that a model reads and writes."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from sacremoses import MosesDetokenizer, MosesTokenizer
from subword_nmt.apply_bpe import BPE

from nmt_repro.config.schema import Preparation

MARKER = "@@"
MAX_POSITIONS = 1024  # subwords that a model can read or write, the end of the sentence included
_FAIRSEQ_SYMBOLS = ("<s>", "</s>", "<pad>", "<unk>")


class Words:
    """Splits a line of one language into words, and joins words into final text."""

    def __init__(self, language: str, tokenizer: str) -> None:
        moses = tokenizer == "moses"
        self.tokenizer = MosesTokenizer(language) if moses else None
        self.detokenizer = MosesDetokenizer(language) if moses else None

    @classmethod
    def of_both_sides(cls, preparation: Preparation) -> tuple["Words", "Words"]:
        source, target = (cls(each, preparation.tokenizer) for each in preparation.languages)
        return source, target

    def split(self, line: str) -> list[str]:
        return self.tokenizer.tokenize(line) if self.tokenizer else line.split()

    def join(self, words: list[str]) -> str:
        return self.detokenizer.detokenize(words) if self.detokenizer else " ".join(words)


class Subwords:
    """Byte-pair encoding that `join_subwords` undoes exactly."""

    def __init__(self, codes: Path) -> None:
        with codes.open(encoding="utf-8", newline="\n") as file:
            self.bpe = BPE(file, separator=MARKER)

    def split(self, words: Iterable[str]) -> list[str]:
        return [piece for word in words for piece in self._split_word(word)]

    def _split_word(self, word: str) -> Iterator[str]:
        *pieces, last = self.bpe.segment_tokens([word])
        yield from pieces
        # Text that would pass for the marker, or for one of fairseq's symbols, is split once more.
        if last.endswith(MARKER) or last in _FAIRSEQ_SYMBOLS:
            yield last[:-1] + MARKER
            last = last[-1]
        yield last


def join_subwords(pieces: Iterable[str]) -> list[str]:
    """Whole words. A marker on the last piece, where a model broke off, is dropped."""
    return "".join(p[: -len(MARKER)] if p.endswith(MARKER) else f"{p} " for p in pieces).split()
