"""Tokenises and cleans the training text, learns its subwords, and applies them.

The text is streamed on all cores. Memory goes to the counts of its words alone.
"""

import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from subword_nmt.learn_bpe import learn_bpe

from nmt_repro.config.corpora import Preparation
from nmt_repro.corpus.cleaning import FILTERS, Pair, subwords_pass, words_fault
from nmt_repro.corpus.dictionaries import write_dictionaries
from nmt_repro.corpus.parallel import in_chunks
from nmt_repro.errors import UserError
from nmt_repro.paths import PREPARATION_RECORD, SIDES
from nmt_repro.storage.hashes import checksum
from nmt_repro.storage.records import PreparationRecord
from nmt_repro.text.reading.bitext import Bitext
from nmt_repro.text.reading.lines import write_pairs
from nmt_repro.text.subwords import Subwords, codes_files
from nmt_repro.text.words import Words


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
    preparation: Preparation, train: Bitext, valid: Bitext, threads: int, folder: Path
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    words, codes = Words.of_both_sides(preparation), codes_files(preparation, folder)
    with TemporaryFile("w+", encoding="utf-8", newline="\n", dir=folder) as cleaned:
        tokenized = _tokenize(train, words, preparation, threads, cleaned)
        _require_pairs(tokenized, train, preparation)
        for file in dict.fromkeys(codes):
            sides = (tokenized.tokens[side] for side in (0, 1) if codes[side] == file)
            _learn_codes(sum(sides, Counter()), preparation.bpe_merges, train, file)
        for counts in tokenized.tokens:
            counts.clear()  # before the workers inherit them

        segment = partial(_segment, Subwords.of_both_sides(preparation, folder), preparation)
        cleaned.seek(0)
        rows = (line.split("\t") for line in cleaned)
        segmented = _write(in_chunks(segment, rows, threads), folder / "train")
    _require_pairs(segmented, train, preparation)

    # Only the validation loss reads this copy. Scores come from the whole, untouched set.
    lines = [
        [" ".join(side.split(line)) for side, line in zip(words, row, strict=False)]
        for row in valid.rows()
    ]
    _require_pairs(_write([segment(lines)], folder / "valid"), valid, preparation)

    left = {"read": tokenized.pairs.total()}
    for name in FILTERS:
        left[name] = min(left.values()) - tokenized.pairs[name]
    PreparationRecord(
        digest=checksum(*dict.fromkeys(codes), *(folder / f"train.{side}" for side in SIDES)),
        pairs=left | {"kept": segmented.pairs[None]},
        vocabulary=write_dictionaries(segmented.tokens, preparation, folder),
    ).save(folder / PREPARATION_RECORD)


def _tokenize(
    text: Bitext, words: Sequence[Words], settings: Preparation, threads: int, output: IO[str]
) -> Tally:
    def work(rows: list[Sequence[str]]) -> Chunk:
        pairs = [(words[0].split_training(s), words[1].split_training(t)) for s, t in rows]
        return Chunk.of(pairs, [words_fault(pair, settings) for pair in pairs])

    total = Tally.empty()
    for chunk in in_chunks(work, text.rows(), threads):
        output.writelines(f"{source}\t{target}\n" for source, target in chunk.lines)
        total.add(chunk.tally)
    return total


def _learn_codes(word_counts: Counter[str], merges: int, train: Bitext, codes: Path) -> None:
    learned = io.StringIO()
    if any(len(word) > 1 for word in word_counts):
        counts = (f"{word} {count}" for word, count in word_counts.items())
        learn_bpe(counts, learned, merges, is_dict=True)
    if learned.getvalue().count("\n") < 2:  # the first line is a header
        raise UserError(f"There is too little text in {train} to learn subwords from.")
    codes.write_text(learned.getvalue(), encoding="utf-8")


def _segment(subwords: Sequence[Subwords], settings: Preparation, rows: list[list[str]]) -> Chunk:
    pairs = [(subwords[0].split(s.split()), subwords[1].split(t.split())) for s, t in rows]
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
        raise UserError(
            f"No pair of {text} is left: each has an empty side, or is outside "
            f"max_length ({settings.max_length}) or max_ratio ({settings.max_ratio})."
        )
