"""What a preparation with a tokeniser loses of a dataset."""

from collections.abc import Iterator, Mapping, Sequence

from nmt_repro.config.corpora import Preparation
from nmt_repro.config.languages import is_unspaced
from nmt_repro.text.faults.findings import Finding
from nmt_repro.text.metrics import is_meaningful, score_of_rows, sentence_statistics

TOLERATED_BLEU = 1.0
TOLERATED_SHARE = 0.05  # of the pairs
MAX_LINES = 5000  # of a set, which are enough to tell its loss


def describe_round_trip(
    name: str, references: Sequence[str], restored: Sequence[str], settings: Preparation
) -> Iterator[str]:
    """`restored` is what a model would write if it chose each token of the references."""
    rows, _ = sentence_statistics("bleu", settings, restored[:MAX_LINES], [references[:MAX_LINES]])
    if is_meaningful("bleu", rows) and (bleu := score_of_rows("bleu", rows)) < 100 - TOLERATED_BLEU:
        yield (
            f"a perfect translation of {name} would lose {100 - bleu:.1f} of 100 BLEU, since its "
            "references come back changed from tokenising and detokenising. "
            "`segmentation: sentencepiece` keeps text as it is written, and means new trainings."
        )


def find_word_ratio(pairs: Mapping[str, int], settings: Preparation) -> Iterator[Finding]:
    """`pairs` are those left after each filter."""
    dropped = pairs["within_length"] - pairs["within_ratio"]
    unmarked = [
        language
        for language, tokenizer in zip(settings.languages, settings.tokenizers, strict=True)
        if is_unspaced(language) and (settings.is_raw or tokenizer not in ("jieba", "mecab"))
    ]
    if unmarked and not settings.limits_subwords and dropped > TOLERATED_SHARE * pairs["read"]:
        cause = (
            f"max_ratio drops {dropped:,} of {pairs['read']:,} training pairs "
            f"({dropped / pairs['read']:.0%}). It counts words, which the script of {unmarked[0]} "
            "does not mark"
        )
        yield Finding(
            "word_ratio", "The training text", cause, "`clean: subwords` counts subwords."
        )
