"""Translates raw UTF-8 text from standard input, one line for each line."""

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace

from entities import decode_entities
from subwords import MAX_POSITIONS, Subwords, composed, output_limit
from utf8 import BadLineError, split_lines
from words import Words

FOLDER = Path(__file__).resolve().parent
BATCH_TOKENS = 1536
Pieces = list[str]
AT_LIMIT = (
    "its translation is as long as the search allows, so it is cut off or repeats itself. "
    "A higher max_output_ratio in settings.json allows more."
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subwords", action="store_true", help="only print what the model reads")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    args = parser.parse_args()
    settings = json.loads((FOLDER / "settings.json").read_text())
    preparation = SimpleNamespace(**settings["preparation"])
    words, subwords = Words.of_both_sides(preparation), Subwords.of_both_sides(preparation, FOLDER)

    try:
        given = list(split_lines(sys.stdin.buffer))
    except BadLineError as error:
        sys.exit(f"Error: standard input, {error}")
    sources = []
    for number, line in enumerate(given, 1):
        line = decode_entities(line) if settings["decodes_entities"] else line
        line = composed(line) if settings["composes_accents"] else line
        sources.append(subwords[0].split(words[0].split(line)))
        if len(sources[-1]) >= MAX_POSITIONS:
            sys.exit(f"Error: standard input, line {number}: over {MAX_POSITIONS - 1:,} subwords.")

    if args.subwords:
        lines = map(" ".join, sources)
    else:
        from search import load

        found = dict(answers(sources, load(FOLDER, args.device), **settings["search"]))
        lines = map(
            words[1].join, (subwords[1].join(found.get(n, [])) for n in range(len(sources)))
        )
    sys.stdout.buffer.writelines(f"{line}\n".encode() for line in lines)


def answers(
    sources: list[Pieces],
    search: Callable[[list[Pieces], int, float, int], list[Pieces]],
    beam: int,
    length_penalty: float,
    max_output_ratio: float,
    max_output_extra: int,
) -> Iterator[tuple[int, Pieces]]:
    """Yields each translation with its place.

    A batch has sources of one length, since they share a limit on the output.
    """
    order = sorted((len(source) + 1, index) for index, source in enumerate(sources) if source)
    for length, group in groupby(order, key=lambda item: item[0]):
        indices, size = [index for _, index in group], BATCH_TOKENS // length
        limit = output_limit(length - 1, max_output_ratio, max_output_extra)
        for start in range(0, len(indices), size):
            batch = indices[start : start + size]
            found = search([sources[index] for index in batch], beam, length_penalty, limit)
            for index, pieces in zip(batch, found, strict=True):
                if len(pieces) >= limit:
                    print(f"Warning: standard input, line {index + 1}: {AT_LIMIT}", file=sys.stderr)
                yield index, pieces


if __name__ == "__main__":
    main()
