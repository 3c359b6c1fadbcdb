"""Cleans and tokenises the training text, learns a joint BPE, and applies it."""

import hashlib
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile

from subword_nmt.learn_bpe import learn_bpe

from nmt_repro.config.schema import Preparation
from nmt_repro.errors import UserError
from nmt_repro.paths import BPE_CODES, PREPARATION_RECORD, SIDES
from nmt_repro.records import PreparationRecord
from nmt_repro.segmentation import Subwords, Words
from nmt_repro.textfiles import read_aligned

Pair = tuple[list[str], list[str]]


def prepare(preparation: Preparation, train: list[Path], valid: list[Path], folder: Path) -> None:
    """`train` and `valid` each start with a source and its target. The text is streamed."""
    folder.mkdir(parents=True, exist_ok=True)
    pairs = dict.fromkeys(["read", "not_empty", "within_length", "within_ratio", "kept"], 0)
    word_counts: Counter[str] = Counter()
    with TemporaryFile("w+", encoding="utf-8", newline="\n", dir=folder) as cleaned:
        for source, target in _clean(_tokenize(train, preparation), preparation, pairs):
            word_counts.update(source + target)
            print(" ".join(source), " ".join(target), sep="\t", file=cleaned)
        _require_pairs(pairs["within_ratio"], train, preparation)
        _learn_codes(word_counts, preparation.bpe_merges, train, folder / BPE_CODES)

        subwords = Subwords(folder / BPE_CODES)
        cleaned.seek(0)
        tokenized = ((s.split(), t.split()) for s, t in (line.split("\t") for line in cleaned))
        pairs["kept"], types = _write(tokenized, subwords, preparation, folder / "train")
    _require_pairs(pairs["kept"], train, preparation)

    # Only the validation loss reads this copy. Scores come from the whole, untouched set.
    kept, _ = _write(_tokenize(valid, preparation), subwords, preparation, folder / "valid")
    _require_pairs(kept, valid, preparation)

    PreparationRecord(
        digest=_digest(folder / name for name in [BPE_CODES, *(f"train.{s}" for s in SIDES)]),
        pairs=pairs,
        vocabulary={
            "source": len(types[0]),
            "target": len(types[1]),
            "joint": len(types[0] | types[1]),
        },
    ).save(folder / PREPARATION_RECORD)


def _tokenize(files: list[Path], preparation: Preparation) -> Iterator[Pair]:
    source_words, target_words = Words.of_both_sides(preparation)
    for source, target in read_aligned(*files[:2]):
        yield source_words.split(source), target_words.split(target)


def _clean(pairs: Iterable[Pair], settings: Preparation, left: dict[str, int]) -> Iterator[Pair]:
    """Filter by words, and count in `left` the pairs that pass each filter."""
    for pair in pairs:
        shorter, longer = sorted(map(len, pair))
        passes = {
            "read": True,
            "not_empty": shorter > 0,
            "within_length": longer <= settings.max_length,
            "within_ratio": not settings.max_ratio or longer <= settings.max_ratio * shorter,
        }
        for name, passed in passes.items():
            if not passed:
                break
            left[name] += 1
        else:
            yield pair


def _learn_codes(word_counts: Counter[str], merges: int, train: list[Path], codes: Path) -> None:
    learned = io.StringIO()
    if any(len(word) > 1 for word in word_counts):
        counts = (f"{word} {count}" for word, count in word_counts.items())
        learn_bpe(counts, learned, merges, is_dict=True)
    if learned.getvalue().count("\n") < 2:  # the first line is a header
        raise UserError(f"{train[0]} and {train[1]} hold too little text to learn subwords from.")
    codes.write_text(learned.getvalue(), encoding="utf-8")


def _write(
    pairs: Iterable[Pair], subwords: Subwords, settings: Preparation, prefix: Path
) -> tuple[int, list[set[str]]]:
    """Write the pairs whose subwords are within the limit. Returns their number, and the types."""
    kept, types = 0, [set[str](), set[str]()]
    source_path, target_path = (prefix.with_suffix(f".{side}") for side in SIDES)
    with (
        source_path.open("w", encoding="utf-8") as source,
        target_path.open("w", encoding="utf-8") as target,
    ):
        for pair in pairs:
            sides = [subwords.split(words) for words in pair]
            if all(0 < len(pieces) <= settings.max_length for pieces in sides):
                kept += 1
                for pieces, seen, file in zip(sides, types, (source, target), strict=True):
                    seen.update(pieces)
                    print(" ".join(pieces), file=file)
    return kept, types


def _require_pairs(count: int, files: list[Path], settings: Preparation) -> None:
    if count == 0:
        raise UserError(
            f"No pair of {files[0]} and {files[1]} is left: each has an empty side, or is outside "
            f"max_length ({settings.max_length}) or max_ratio ({settings.max_ratio})."
        )


def _digest(files: Iterable[Path]) -> str:
    content = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            for line in file:
                content.update(line)
    return content.hexdigest()
