"""What a fine-tuned model takes over from its parent's data: the subwords, and all it has seen."""

import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from nmt_repro.corpus.dictionaries import read_numbers
from nmt_repro.errors import UserError
from nmt_repro.paths import DICTIONARY, PREPARATION_RECORD, SIDES
from nmt_repro.storage.records import PreparationRecord, Record
from nmt_repro.text.overlap import comparable, describe_overlap, is_tolerable, sources_of
from nmt_repro.text.reading.bitext import Bitext

MOST_UNKNOWN = 0.05  # of the subwords of one side


def inherit_dictionaries(
    parent: Path, counts: Sequence[Counter[str]], train: Bitext, folder: Path
) -> dict[str, int]:
    """Copies them from the folder of the parent's subwords, and returns their sizes."""
    for side, name, tokens in zip(SIDES, ("source", "target"), counts, strict=True):
        known = read_numbers(Path(shutil.copy(parent / DICTIONARY.format(side=side), folder)))
        unknown = sum(count for token, count in tokens.items() if token not in known)
        if unknown > MOST_UNKNOWN * tokens.total():
            raise UserError(
                "The model that `init_from` names has no subwords for "
                f"{unknown / tokens.total():.0%} of the {name} side of {train}. Give its dataset "
                "`segmentation: sentencepiece`, which can spell any text, or more such text."
            )
    return PreparationRecord.load(parent / PREPARATION_RECORD).vocabulary


def check_parents(
    system: str, trained: dict[str, Bitext], sets: dict[str, Bitext], output: Path
) -> None:
    """Refuses sets on which an ancestor trains. `trained` has their texts, by dataset."""
    segments = {name: text.segments() for name, text in sets.items()}
    wanted = set[str]().union(*map(sources_of, segments.values()))
    for dataset, text in trained.items():
        seen = wanted.intersection(comparable(row[0]) for row in text.rows())
        for name in (name for name in sets if not is_tolerable(segments[name], seen)):
            raise UserError(
                f"{system} starts from a model that is trained on {dataset}, so its scores would "
                f"be too high. {describe_overlap(name, segments[name], seen)} Add that set to the "
                f"`test` sets of {dataset}, which removes its sentences. To allow the overlap, "
                "set `allow_overlap: true` under `init_from`."
            )
    Record().save(output)
