"""fairseq's dictionaries, as fairseq-preprocess writes them."""

from collections import Counter
from collections.abc import Sequence
from itertools import count, islice
from pathlib import Path

from nmt_repro.config.corpora import Preparation
from nmt_repro.paths import DICTIONARY, SIDES
from nmt_repro.text.reading.lines import read_lines, write_lines
from nmt_repro.text.subwords import FAIRSEQ_SYMBOLS, Subwords


def write_dictionaries(
    counts: Sequence[Counter[str]],
    subwords: Sequence[Subwords],
    settings: Preparation,
    folder: Path,
) -> dict[str, int]:
    """Returns the sizes of the separate and of the joint ones, as fairseq counts them."""
    by_name = {"source": counts[0], "target": counts[1], "joint": counts[0] + counts[1]}
    needed = {"source": subwords[0].inventory(), "target": subwords[1].inventory()}
    needed["joint"] = needed["source"] + needed["target"]
    entries = {name: _entries(by_name[name], needed[name], settings.min_count) for name in by_name}
    for side, name in zip(SIDES, ("source", "target"), strict=True):
        used = entries["joint" if settings.vocabulary == "joint" else name]
        write_lines(folder / DICTIONARY.format(side=side), (f"{t} {n}" for t, n in used))
    return {name: len(FAIRSEQ_SYMBOLS) + len(entry) for name, entry in entries.items()}


def _entries(counts: Counter[str], needed: list[str], min_count: int) -> list[tuple[str, int]]:
    """The most frequent first, padded so that the size is a multiple of 8."""
    kept = dict.fromkeys(needed, 0) | {token: n for token, n in counts.items() if n >= min_count}
    fillers = (f"madeupword{number:04d}" for number in count())
    missing = -(len(FAIRSEQ_SYMBOLS) + len(kept)) % 8
    padding = islice((filler for filler in fillers if filler not in kept), missing)
    return sorted(kept.items(), key=lambda e: (-e[1], e[0])) + [(word, 0) for word in padding]


def read_numbers(dictionary: Path) -> dict[str, int]:
    tokens = [*FAIRSEQ_SYMBOLS, *(line.rpartition(" ")[0] for line in read_lines(dictionary))]
    return {token: number for number, token in enumerate(tokens)}
