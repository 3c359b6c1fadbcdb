"""Between words and the subwords that a model reads and writes. Exported models take a copy."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from subword_nmt.apply_bpe import BPE

if TYPE_CHECKING:
    from nmt_repro.config.corpora import Preparation

MARKER = "@@"
WORD_START = "\N{LOWER ONE EIGHTH BLOCK}"  # SentencePiece's marker
MAX_POSITIONS = 1024  # subwords that a model can read or write, the end of the sentence included
FAIRSEQ_SYMBOLS = ("<s>", "<pad>", "</s>", "<unk>")  # in the order of their numbers
BYTE = re.compile("<0x([0-9A-F]{2})>")
# In a piece, fairseq would take these for a gap, SentencePiece for its marker, or we for a BOM.
SPELT_IN_BYTES = re.compile(rf"[\s{WORD_START}\ufeff]")


def composed(line: str) -> str:
    """Returns the line with each letter and its accents as one character, where Unicode has one."""
    return min(line, unicodedata.normalize("NFC", line), key=len)


def output_limit(source_length: int, ratio: float, extra: int) -> int:
    """Returns the most subwords that a search writes. It counts the source with its end symbol."""
    return min(int(ratio * (source_length + 1) + extra), MAX_POSITIONS - 1)


def codes_files(preparation: Preparation, folder: Path) -> list[Path]:
    """What was learnt for the source and for the target. A vocabulary of words has nothing."""
    if preparation.segmentation == "sentencepiece":
        sides = ["", ""] if preparation.vocabulary == "joint" else [".src", ".tgt"]
        return [folder / f"sentencepiece{side}.model" for side in sides]
    names = {"bpe": ["bpe"] * 2, "separate_bpe": ["bpe.src", "bpe.tgt"], "word": []}
    return [folder / f"{name}.codes" for name in names[preparation.segmentation]]


class Subwords:
    """Byte-pair encoding that `join` undoes exactly. Without codes, words stay whole."""

    def __init__(self, codes: Path | None) -> None:
        self.bpe = None
        if codes:
            with codes.open(encoding="utf-8", newline="\n") as file:
                self.bpe = BPE(file, separator=MARKER)
        self._pieces = lru_cache(maxsize=250_000)(self._split_word)

    @staticmethod
    def of_both_sides(preparation: Preparation, folder: Path) -> list[Subwords]:
        kind = SentencePieces if preparation.segmentation == "sentencepiece" else Subwords
        files = codes_files(preparation, folder)
        return [kind(file) for file in files] or [Subwords(None), Subwords(None)]

    def split(self, words: Iterable[str]) -> list[str]:
        return [piece for word in words for piece in self._pieces(word)]

    def join(self, pieces: Iterable[str]) -> list[str]:
        return join_subwords(pieces)

    def inventory(self) -> list[str]:
        """The pieces that a dictionary needs, whether or not the training text has them."""
        return []

    def _split_word(self, word: str) -> tuple[str, ...]:
        pieces = [word]
        if self.bpe:
            pieces = self.bpe.segment_tokens(pieces)
            self.bpe.cache.clear()  # it has no limit, and each process has one
        # Text that would pass for the marker, or for one of fairseq's symbols, is split once more.
        if (last := pieces[-1]).endswith(MARKER) or last in FAIRSEQ_SYMBOLS:
            pieces[-1:] = [last[:-1] + MARKER, last[-1]]
        return tuple(pieces)


class SentencePieces(Subwords):
    """Keeps every character. One that has no piece is spelt in the bytes of its UTF-8."""

    def __init__(self, model: Path) -> None:
        from sentencepiece import SentencePieceProcessor  # an export with BPE does without it

        super().__init__(None)
        self.model = SentencePieceProcessor(model_proto=model.read_bytes())

    def join(self, pieces: Iterable[str]) -> list[str]:
        """A model may write any bytes, but they must not end the line or spoil the file."""
        content = b"".join(
            bytes.fromhex(byte[1])
            if (byte := BYTE.fullmatch(piece))
            else piece.replace(WORD_START, " ").encode()
            for piece in pieces
        )
        return re.findall("[^ \t\r\n\0]+", content.decode(errors="replace"))

    def inventory(self) -> list[str]:
        pieces = map(self.model.id_to_piece, range(self.model.get_piece_size()))
        return [piece for piece in pieces if piece not in FAIRSEQ_SYMBOLS]

    def _split_word(self, word: str) -> tuple[str, ...]:
        """A tab is in no piece, so it can hold the place of each character that must be in none."""
        held, pieces = iter(SPELT_IN_BYTES.findall(word)), []
        for piece in self.model.encode(SPELT_IN_BYTES.sub("\t", word), out_type=str):
            if piece == "<0x09>":
                pieces += [f"<0x{byte:02X}>" for byte in next(held).encode()]
            else:
                pieces.append(piece)
        return tuple(pieces)


def join_subwords(pieces: Iterable[str]) -> list[str]:
    """Whole words from BPE. A marker on the last piece, where a model broke off, is dropped."""
    return "".join(p[: -len(MARKER)] if p.endswith(MARKER) else f"{p} " for p in pieces).split()
