"""Takes held-out sets, overlap and what exceeds a sample out of the training text."""

import hashlib
import heapq
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from nmt_repro.config.corpora import TEST, VALID, HoldOut, Preparation
from nmt_repro.corpus.cleaning import has_nul, limits_fault
from nmt_repro.corpus.parallel import in_chunks
from nmt_repro.errors import UserError
from nmt_repro.jobs.arguments import Subsetting
from nmt_repro.storage.records import SubsetRecord
from nmt_repro.text.overlap import comparable, plain
from nmt_repro.text.reading.bitext import Bitext
from nmt_repro.text.reading.lines import write_pairs
from nmt_repro.text.subwords import MAX_POSITIONS
from nmt_repro.text.words import Words

DEFAULT_SIZE, DEFAULT_SHARE = 2000, 20  # that many pairs, or a twentieth of a small corpus
MAX_CHARACTERS = 1000  # of a pair's side that is drawn at random
Pair = Sequence[str]


def take_subset(
    subsetting: Subsetting, train: Bitext, avoided: list[Bitext], threads: int, output: Path
) -> None:
    """Writes train, valid and test beside the record `output`. The two sets may be empty."""
    folder = output.parent
    hold_out, indices = subsetting.hold_out, set[int]()
    is_loose = subsetting.matching == "loose"
    form = comparable if is_loose else plain
    taken: tuple[set[str], set[str]] = set(), set()
    if subsetting.cleaning:
        indices, valid = _every(train, hold_out, subsetting.cleaning, threads)
        sets = {VALID: valid}
    else:
        sets = _at_random(train, hold_out, form) if hold_out.sets else {}
        for source, target in (pair for pairs in sets.values() for pair in pairs):
            taken[0].add(form(source))
            taken[1].add(plain(target))
    given = {form(row[0]) for text in avoided for row in text.rows()}
    sources = given | {form(p[0]) for ps in sets.values() for p in ps if avoided or is_loose}
    if is_loose:
        sources.discard("")
        sets = {name: _without(pairs, given, name, train) for name, pairs in sets.items()}

    def remaining(left: Counter[str]) -> Iterator[Pair]:
        for index, pair in enumerate(train.rows()):
            source, target = form(pair[0]), plain(pair[1])
            left["read"] += 1
            if index not in indices and source not in taken[0] and target not in taken[1]:
                left["not_held_out"] += 1
                if source not in sources:
                    left["not_in_sets"] += 1
                    yield pair

    left = Counter[str]()
    pairs = remaining(left)
    if subsetting.sample:
        pairs = _sample(
            pairs, subsetting.sample, sum(1 for _ in remaining(Counter())), hold_out.seed
        )
    folder.mkdir(parents=True, exist_ok=True)
    left["sampled"] = write_pairs(pairs, folder / "train")
    if not left["sampled"]:
        raise UserError(f"No pair of {train} is left for training, once the sets are taken out.")
    for name in (VALID, TEST):
        write_pairs(sets.get(name, []), folder / name)
    steps = {
        "read": True,
        "not_held_out": sets,
        "not_in_sets": avoided or left["not_in_sets"] < left["not_held_out"],
        "sampled": subsetting.sample,
    }
    SubsetRecord(pairs={s: left[s] for s, is_used in steps.items() if is_used}).save(output)


def _without(pairs: list[Pair], given: set[str], name: str, train: Bitext) -> list[Pair]:
    """Returns the pairs of a drawn set whose sources are in none of the given sets."""
    if left := [pair for pair in pairs if comparable(pair[0]) not in given]:
        return left
    raise UserError(f"The given sets have every sentence that is drawn from {train} for {name}.")


def _at_random(
    train: Bitext, hold_out: HoldOut, form: Callable[[str], str]
) -> dict[str, list[Pair]]:
    """Draws the pairs with the lowest hashes, so the order of the files has no part in it.

    No sentence of either language is in two of them.
    """
    names, count = hold_out.sets or [], 0

    def hashed() -> Iterator[tuple[bytes, Pair]]:
        nonlocal count
        for pair in train.rows():
            if all(0 < len(plain(side)) <= MAX_CHARACTERS for side in pair) and not has_nul(pair):
                count += 1
                text = "\t".join([str(hold_out.seed), *map(plain, pair)])
                yield hashlib.sha256(text.encode()).digest(), pair

    # With some to spare, for the sentences that repeat.
    candidates = heapq.nsmallest(10 * len(names) * (hold_out.size or DEFAULT_SIZE), hashed())
    size = hold_out.size or min(DEFAULT_SIZE, count // DEFAULT_SHARE)
    seen, distinct = set[tuple[int, str]](), []
    for _, pair in candidates:
        if seen.isdisjoint(sides := [(0, form(pair[0])), (1, plain(pair[1]))]):
            seen.update(sides)
            distinct.append(pair)
    if not 0 < size * len(names) <= len(distinct):
        raise UserError(f"There are too few distinct pairs in {train} to hold {names[0]} out.")
    return {name: distinct[n * size : (n + 1) * size] for n, name in enumerate(names)}


def _every(
    train: Bitext, hold_out: HoldOut, settings: Preparation, threads: int
) -> tuple[set[int], list[Pair]]:
    """The indices of each n-th pair, counted from 1, and those of them that are clean."""
    assert hold_out.every
    words = Words.of_both_sides(settings)
    if settings.is_raw and settings.limits_subwords:  # raw words say nothing of that ratio
        settings = settings.part(Preparation, max_ratio=None)

    def judge(rows: list[tuple[int, Pair]]) -> list[tuple[int, Pair, bool]]:
        judged = []
        for index, pair in rows:
            sides = [
                side_words.split_training(line)
                for side_words, line in zip(words, pair, strict=True)
            ]
            # Subwords are not known yet, but there are no more of them than characters.
            fits = sum(map(len, sides[0])) < MAX_POSITIONS
            is_clean = not limits_fault(sides, settings) and not has_nul(pair)
            if is_clean or not hold_out.after_cleaning:
                judged.append((index, pair, is_clean and fits))
        return judged

    before, after = (1, hold_out.every) if hold_out.after_cleaning else (hold_out.every, 1)
    rows = (row for row in enumerate(train.rows()) if (row[0] + 1) % before == 0)
    judged = (row for chunk in in_chunks(judge, rows, threads) for row in chunk)
    chosen = [row for number, row in enumerate(judged, 1) if number % after == 0]
    if not (valid := [pair for _, pair, is_usable in chosen if is_usable]):
        raise UserError(f"There are too few pairs in {train} to hold every {hold_out.every}th out.")
    return {index for index, _, _ in chosen}, valid


def _sample(pairs: Iterable[Pair], wanted: int, total: int, seed: int) -> Iterator[Pair]:
    """Exactly `wanted` of them, or all if there are fewer, in their order."""
    rng = random.Random(seed)
    for passed, pair in enumerate(pairs):
        if rng.random() * (total - passed) < wanted:
            wanted -= 1
            yield pair
