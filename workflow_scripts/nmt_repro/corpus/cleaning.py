"""Which training pairs are dropped, as by Moses's clean-corpus-n.perl."""

from collections.abc import Sequence

from nmt_repro.config.corpora import Preparation
from nmt_repro.text.subwords import MAX_POSITIONS

FILTERS = ("without_nul", "not_empty", "within_length", "within_ratio")
MAX_WORD_CHARACTERS = 1000  # BPE takes minutes over one word of a megabyte
Pair = Sequence[Sequence[str]]


def has_nul(row: Sequence[str]) -> bool:
    return any("\0" in line for line in row)


def words_fault(pair: Pair, settings: Preparation) -> str | None:
    """The filter that drops a pair of words, if any does."""
    if not all(any(map(str.strip, side)) for side in pair):
        return "not_empty"
    if max(max(map(len, side)) for side in pair) > MAX_WORD_CHARACTERS:
        return "within_length"
    return None if settings.limits_subwords else limits_fault(pair, settings)


def limits_fault(pair: Pair, settings: Preparation) -> str | None:
    shorter, longer = sorted(map(len, pair))
    if shorter == 0:
        return "not_empty"
    if longer > settings.max_length:
        return "within_length"
    return "within_ratio" if settings.max_ratio and longer / shorter > settings.max_ratio else None


def subwords_pass(pair: Pair, settings: Preparation) -> bool:
    if settings.limits_subwords:
        return not limits_fault(pair, settings)
    limit = settings.max_length if settings.clean == "both" else MAX_POSITIONS - 1
    return all(0 < len(side) <= limit for side in pair)
