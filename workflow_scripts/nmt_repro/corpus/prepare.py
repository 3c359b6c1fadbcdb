"""Tokenises and cleans the training text, learns its subwords, and applies them.

The text is streamed on all cores. Memory goes to the counts of its words alone.
"""

import math
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from nmt_repro.config.corpora import Preparation
from nmt_repro.corpus.cleaning import FILTERS, Pair, has_nul, subwords_pass, words_fault
from nmt_repro.corpus.dictionaries import write_dictionaries
from nmt_repro.corpus.inheritance import inherit_dictionaries
from nmt_repro.corpus.learning import learn_codes, learn_sentencepiece
from nmt_repro.corpus.losses import find_word_ratio
from nmt_repro.corpus.parallel import in_chunks
from nmt_repro.errors import UserError
from nmt_repro.paths import PREPARATION_RECORD, SIDES
from nmt_repro.storage.hashes import checksum
from nmt_repro.storage.records import PreparationRecord
from nmt_repro.text.reading.bitext import Bitext
from nmt_repro.text.reading.lines import write_pairs
from nmt_repro.text.subwords import Subwords, codes_files
from nmt_repro.text.words import Words

# SentencePiece learns from at most this many, evenly spread: without spaces, each line is a word.
SAMPLED_PAIRS = 300_000


class Tally(NamedTuple):
    pairs: Counter[str | None]  # by the filter that dropped them, and None for those that are kept
    tokens: tuple[Counter[str], Counter[str]]  # of the kept ones

    @classmethod
    def empty(cls) -> "Tally":
        return cls(Counter(), (Counter(), Counter()))

    def add(self, other: "Tally") -> None:
        self.pairs.update(other.pairs)
        for mine, theirs in zip(self.tokens, other.tokens, strict=True):
            mine.update(theirs)

    def left(self) -> dict[str, int]:
        """The pairs as read, and after each filter."""
        left = {"read": self.pairs.total()}
        for name in FILTERS:
            if name != "without_nul" or self.pairs[name]:
                left[name] = min(left.values()) - self.pairs[name]
        return left


class Chunk(NamedTuple):
    lines: list[list[str]]  # of the pairs that are kept, with spaces between the tokens
    tally: Tally

    @classmethod
    def of(cls, pairs: Sequence[Pair], faults: Sequence[str | None]) -> "Chunk":
        kept = [pair for pair, fault in zip(pairs, faults, strict=True) if not fault]
        source, target = (Counter(t for pair in kept for t in pair[side]) for side in (0, 1))
        lines = [[" ".join(side) for side in pair] for pair in kept]
        return cls(lines, Tally(Counter(faults), (source, target)))


def prepare(
    preparation: Preparation,
    train: Bitext,
    valid: Bitext,
    threads: int,
    folder: Path,
    inherited: Path | None = None,
) -> None:
    """With `inherited`, it takes the subwords of that folder and learns none."""
    folder.mkdir(parents=True, exist_ok=True)
    words, codes = Words.of_both_sides(preparation), codes_files(preparation, folder)
    with TemporaryFile("w+", encoding="utf-8", newline="\n", dir=folder) as cleaned:
        tokenized = _tokenize(train, words, preparation, threads, cleaned)
        _require_pairs(tokenized, train, preparation)
        for file in dict.fromkeys(codes):
            sides = [side for side in (0, 1) if codes[side] == file]
            if inherited:
                shutil.copyfile(inherited / file.name, file)
            elif preparation.is_raw:
                step = math.ceil(tokenized.pairs[None] / SAMPLED_PAIRS)
                sample = (row[s] for row in islice(_reread(cleaned), 0, None, step) for s in sides)
                learn_sentencepiece(sample, preparation.bpe_merges, train, file)
            else:
                counts = sum((tokenized.tokens[side] for side in sides), Counter())
                learn_codes(counts, preparation.bpe_merges, train, file)
                counts.clear()
        for counts in tokenized.tokens:
            counts.clear()  # before the workers inherit them

        subwords = Subwords.of_both_sides(preparation, folder)
        segment = partial(_segment, subwords, preparation)
        segmented = _write(in_chunks(segment, _reread(cleaned), threads), folder / "train")
    _require_pairs(segmented, train, preparation)

    # Only the validation loss reads this copy. Scores come from the whole, untouched set.
    lines = [
        [" ".join(side.split(line)) for side, line in zip(words, row, strict=False)]
        for row in valid.rows()
    ]
    _require_pairs(_write([segment(lines)], folder / "valid"), valid, preparation)

    if inherited:
        vocabulary = inherit_dictionaries(inherited, segmented.tokens, train, folder)
    else:
        vocabulary = write_dictionaries(segmented.tokens, subwords, preparation, folder)
    PreparationRecord(
        digest=checksum(*dict.fromkeys(codes), *(folder / f"train.{side}" for side in SIDES)),
        pairs=tokenized.left() | {"kept": segmented.pairs[None]},
        vocabulary=vocabulary,
    ).save(folder / PREPARATION_RECORD)


def _tokenize(
    text: Bitext, words: Sequence[Words], settings: Preparation, threads: int, output: IO[str]
) -> Tally:
    def work(rows: list[Sequence[str]]) -> Chunk:
        pairs = [(words[0].split_training(s), words[1].split_training(t)) for s, t in rows]
        faults = [
            "without_nul" if has_nul(row) else words_fault(pair, settings)
            for row, pair in zip(rows, pairs, strict=True)
        ]
        return Chunk.of(pairs, faults)

    total = Tally.empty()
    for chunk in in_chunks(work, text.rows(), threads):
        output.writelines(f"{source}\t{target}\n" for source, target in chunk.lines)
        if settings.is_raw:  # its words are counted in a sample
            total.pairs.update(chunk.tally.pairs)
        else:
            total.add(chunk.tally)
    return total


def _reread(cleaned: IO[str]) -> Iterator[list[str]]:
    cleaned.seek(0)
    return (line.removesuffix("\n").split("\t") for line in cleaned)


def _segment(subwords: Sequence[Subwords], settings: Preparation, rows: list[list[str]]) -> Chunk:
    pairs = [
        [
            side.split(filter(None, line.split(" ")))
            for side, line in zip(subwords, row, strict=True)
        ]
        for row in rows
    ]
    return Chunk.of(pairs, [None if subwords_pass(p, settings) else "kept" for p in pairs])


def _write(chunks: Iterable[Chunk], prefix: Path) -> Tally:
    total = Tally.empty()

    def pairs() -> Iterator[list[str]]:
        for chunk in chunks:
            total.add(chunk.tally)
            yield from chunk.lines

    write_pairs(pairs(), prefix)
    return total


def _require_pairs(tally: Tally, text: Bitext, settings: Preparation) -> None:
    if not tally.pairs[None]:
        causes = [f"{f.cause}. {f.remedy}" for f in find_word_ratio(tally.left(), settings)] or [
            "each has an empty side or a NUL byte, or is outside "
            f"max_length ({settings.max_length}) or max_ratio ({settings.max_ratio})."
        ]
        raise UserError(f"No pair of {text} is left: {causes[0]}")
