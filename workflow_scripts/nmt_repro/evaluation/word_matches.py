"""Which words of a reference a translation has, and how frequent they are. Neither holds text."""

import gzip
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from nmt_repro.config.corpora import Tokenization
from nmt_repro.storage.atomic import replacing
from nmt_repro.storage.records import WHOLE_MATCH
from nmt_repro.text.metrics import scored_words
from nmt_repro.text.reading.bitext import Bitext

MOST_DIGITS = 4  # 1,000 and more
_MOST_PENDING = 500_000


def count_words(tokenization: Tokenization, train: Bitext, output: Path) -> None:
    """Counts the words of the training targets.

    What stands between spaces repeats, and is tokenised only once.
    """
    counts, pending = Counter[str](), Counter[str]()

    def settle() -> None:
        for text, count in pending.items():
            for word in scored_words(text, tokenization):
                counts[word] += count
        pending.clear()

    needs_context = tokenization.languages[1] in ("ja", "ko")  # MeCab does
    for _, target in train.rows():
        pending.update([target] if needs_context else target.split())
        if len(pending) > _MOST_PENDING:
            settle()
    settle()
    with replacing(output) as partial:
        partial.write_bytes(gzip.compress(json.dumps(counts).encode(), compresslevel=1, mtime=0))


def read_counts(path: Path) -> dict[str, int]:
    return json.loads(gzip.decompress(path.read_bytes()))


def reference_words(references: Iterable[Sequence[str]], settings: Tokenization) -> list[list[str]]:
    """Returns the words of each sentence's first reference that is not empty."""
    firsts = (next(filter(str.strip, lines), "") for lines in references)
    return [scored_words(line, settings) for line in firsts]


def matches(reference: Sequence[str], translation: Sequence[str]) -> list[int]:
    """A word's occurrences share its matches. To credit the first would favour the beginning."""
    wanted, found = Counter(reference), Counter(translation)
    return [round(WHOLE_MATCH * min(1, found[word] / wanted[word])) for word in reference]


def frequencies(references: list[list[str]], counts: Mapping[str, int] | None) -> list[list[int]]:
    """The digits of each word's count, by default in these references. 0 is for an unseen word."""
    known = Counter(word for words in references for word in words) if counts is None else counts
    return [
        [min(len(str(known[word])), MOST_DIGITS) if word in known else 0 for word in words]
        for words in references
    ]
