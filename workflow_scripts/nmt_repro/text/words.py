"""Between raw text and words, for each language. Exported models take a copy of this file."""

from __future__ import annotations

import logging
import unicodedata
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

import regex
from sacremoses import MosesDetokenizer, MosesPunctNormalizer, MosesTokenizer

if TYPE_CHECKING:
    from nmt_repro.config.corpora import Preparation, Tokenization

_NON_PRINTING = regex.compile(r"\p{C}")
_NARROW = ("Na", "N", "A")  # East Asian widths


class _Moses(MosesTokenizer):
    def handles_nonbreaking_prefixes(self, text: str) -> str:
        """Moses splits off a line's last full stop even from `U.S.`. sacremoses does not."""
        text = super().handles_nonbreaking_prefixes(text)
        return f"{text[:-1]} ." if text.endswith(".") else text


@cache
def _segmenter(name: str) -> Callable[[str], str]:
    """Puts spaces between words. These take a second to load, so only those in use are."""
    if name == "jieba":
        import jieba

        jieba.setLogLevel(logging.WARNING)
        segmenter = jieba.Tokenizer()
        # Not through jieba's cache, which is one file in /tmp for all users and all versions.
        segmenter.FREQ, segmenter.total = segmenter.gen_pfdict(segmenter.get_dict_file())
        segmenter.initialized = True
        return lambda line: " ".join(segmenter.cut(line))
    import ipadic
    import MeCab

    return MeCab.Tagger(f"{ipadic.MECAB_ARGS} -Owakati").parse


def _join_unspaced(words: list[str]) -> str:
    """Chinese and Japanese have spaces only between the words of other scripts."""

    def is_spaced(character: str) -> bool:
        return character.isalnum() and unicodedata.east_asian_width(character) in _NARROW

    pairs = pairwise(["。", *words])
    return "".join(f" {b}" if is_spaced(a[-1]) and is_spaced(b[0]) else b for a, b in pairs)


def lower(line: str, dotless_i: bool) -> str:
    """Python alone would misspell Turkish, where an I keeps its dot or its lack of one."""
    if dotless_i:
        line = regex.sub("\u0130|I\u0307", "i", line).replace(
            "I", "\N{LATIN SMALL LETTER DOTLESS I}"
        )
    return line.lower()


class Words:
    """Splits a line of one side into words, and joins words into final text."""

    def __init__(self, settings: Tokenization, side: int, is_raw: bool = False) -> None:
        """Raw words are what stands between spaces. They keep other gaps, such as U+00A0."""
        self.settings, self.name = settings, "none" if is_raw else settings.tokenizers[side]
        self.is_raw, self.dotless_i = is_raw, settings.dotless[side]
        language = settings.languages[side]
        self.normalizer = MosesPunctNormalizer(language, perl_parity=True)
        if self.name == "moses":
            self.moses, self.detokenizer = _Moses(language), MosesDetokenizer(language)

    @classmethod
    def of_both_sides(cls, settings: Preparation) -> tuple[Words, Words]:
        """Returns the source's and the target's words, as a model reads and writes them."""
        is_raw = settings.segmentation == "sentencepiece"
        return cls(settings, 0, is_raw), cls(settings, 1, is_raw)

    def split(self, line: str) -> list[str]:
        """Returns the words of a line that is to be translated, or to be scored against."""
        if self.settings.straighten_apostrophes:
            line = line.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
        return self._tokenize(line)

    def split_training(self, line: str) -> list[str]:
        if self.settings.normalize_punctuation:
            # Moses's script sees the end of the line, and one of its rules needs that.
            line = _NON_PRINTING.sub(" ", self.normalizer.normalize(f"{line}\n"))
        return self._tokenize(line)

    def _tokenize(self, line: str) -> list[str]:
        if self.name == "moses":
            line = self.moses.tokenize(line, self.settings.split_hyphens, return_str=True)
        elif self.name != "none":
            line = _segmenter(self.name)(line)
        if self.settings.lowercase:
            line = lower(line, self.dotless_i)
        return regex.findall("[^ \t]+", line) if self.is_raw else line.split()

    def join(self, words: list[str]) -> str:
        if self.name == "moses":
            return self.detokenizer.detokenize(words)
        return " ".join(words) if self.name == "none" else _join_unspaced(words)
