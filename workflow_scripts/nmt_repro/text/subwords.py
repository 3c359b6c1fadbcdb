"""Between words and the subwords that a model reads and writes. Exported models take a copy."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from subword_nmt.apply_bpe import BPE

if TYPE_CHECKING:
    from nmt_repro.config.corpora import Preparation

MARKER = "@@"
MAX_POSITIONS = 1024  # subwords that a model can read or write, the end of the sentence included
FAIRSEQ_SYMBOLS = ("<s>", "<pad>", "</s>", "<unk>")  # in the order of their numbers


def codes_files(preparation: Preparation, folder: Path) -> list[Path]:
    """The BPE codes of the source and of the target. A vocabulary of words has none."""
    names = {"bpe": ["bpe"] * 2, "separate_bpe": ["bpe.src", "bpe.tgt"], "word": []}
    return [folder / f"{name}.codes" for name in names[preparation.segmentation]]


class Subwords:
    """Byte-pair encoding that `join_subwords` undoes exactly. Without codes, words stay whole."""

    def __init__(self, codes: Path | None) -> None:
        self.bpe = None
        if codes:
            with codes.open(encoding="utf-8", newline="\n") as file:
                self.bpe = BPE(file, separator=MARKER)
        self._pieces = lru_cache(maxsize=250_000)(self._split_word)

    @classmethod
    def of_both_sides(cls, preparation: Preparation, folder: Path) -> list[Subwords]:
        files = codes_files(preparation, folder)
        return [cls(file) for file in files] or [cls(None), cls(None)]

    def split(self, words: Iterable[str]) -> list[str]:
        return [piece for word in words for piece in self._pieces(word)]

    def _split_word(self, word: str) -> tuple[str, ...]:
        pieces = [word]
        if self.bpe:
            pieces = self.bpe.segment_tokens(pieces)
            self.bpe.cache.clear()  # it has no limit, and each process has one
        # Text that would pass for the marker, or for one of fairseq's symbols, is split once more.
        if (last := pieces[-1]).endswith(MARKER) or last in FAIRSEQ_SYMBOLS:
            pieces[-1:] = [last[:-1] + MARKER, last[-1]]
        return tuple(pieces)


def join_subwords(pieces: Iterable[str]) -> list[str]:
    """Whole words. A marker on the last piece, where a model broke off, is dropped."""
    return "".join(p[: -len(MARKER)] if p.endswith(MARKER) else f"{p} " for p in pieces).split()
