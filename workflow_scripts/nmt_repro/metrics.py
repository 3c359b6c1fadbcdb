"""SacreBLEU's metrics, split into per-sentence statistics and the score of their sum.

SacreBLEU's own significance tests use the same two methods, although their names are private.
"""

from collections.abc import Sequence
from functools import cache

from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.base import Metric


@cache
def _metric(name: str, language: str) -> Metric:
    if name == "chrf":
        return CHRF()
    if name == "tokenized_bleu":  # as multi-bleu.perl
        return BLEU(tokenize="none", smooth_method="none", force=True)
    return BLEU(trg_lang=language, force=True)


def sentence_statistics(
    name: str, language: str, translations: Sequence[str], references: Sequence[Sequence[str]]
) -> tuple[list[list[int]], str]:
    """A row for each sentence, and the signature. `references` holds one list for each file."""
    if any(len(each) != len(translations) for each in references):
        raise ValueError("SacreBLEU would silently score the shorter of the two")
    metric = _metric(name, language)
    return metric._extract_corpus_statistics(translations, references), str(metric.get_signature())


def score_of_totals(name: str, totals: Sequence[int]) -> float:
    """The corpus score, from the sum of the rows of any sentences."""
    return _metric(name, "")._compute_score_from_stats(list(totals)).score


def score_of_rows(name: str, rows: Sequence[Sequence[int]]) -> float:
    return score_of_totals(name, [sum(column) for column in zip(*rows, strict=True)])


def is_meaningful(name: str, rows: Sequence[Sequence[int]]) -> bool:
    """False without sentences, and where BLEU is 0 only because all are under four words long."""
    if name == "chrf":
        return bool(rows)
    # A BLEU row starts with the lengths of the translation and of the reference.
    return any(max(row[0], row[1]) >= 4 for row in rows)
