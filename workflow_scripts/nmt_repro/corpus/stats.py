"""Checks a dataset's validation and test sets before it is trained on, and counts it."""

from pathlib import Path

from nmt_repro.config.schema import Preparation
from nmt_repro.errors import UserError
from nmt_repro.paths import BPE_CODES, PREPARATION_RECORD
from nmt_repro.records import DataStats, EvaluationSetStats, PreparationRecord
from nmt_repro.segmentation import MAX_POSITIONS, Subwords, Words
from nmt_repro.textfiles import read_aligned


def write_stats(
    key: str,
    preparation: Preparation,
    train: list[Path],
    sets: dict[str, list[Path]],
    subwords: Path,
    output: Path,
) -> None:
    """Each of `sets` is a source, followed by its references."""
    lines = {name: list(read_aligned(*files)) for name, files in sets.items()}
    words, bpe = Words.of_both_sides(preparation)[0], Subwords(subwords / BPE_CODES)
    for name, rows in lines.items():
        for number, (source, *_) in enumerate(rows, 1):
            if (length := len(bpe.split(words.split(source)))) >= MAX_POSITIONS:
                raise UserError(
                    f"{sets[name][0]}, line {number}: {length:,} subwords, and a model reads at "
                    f"most {MAX_POSITIONS - 1:,}. Split the line, here and in its references."
                )

    # The training targets of the sources that also occur in one of the sets.
    trained: dict[str, set[str]] = {row[0]: set() for rows in lines.values() for row in rows}
    for source, target in read_aligned(*train):
        if source.strip() and source in trained:
            trained[source].add(target)

    prepared = PreparationRecord.load(subwords / PREPARATION_RECORD)
    DataStats(
        key=key,
        pairs=prepared.pairs,
        vocabulary=prepared.vocabulary,
        sets={
            name: EvaluationSetStats(
                sentences=len(rows),
                references=len(rows[0]) - 1,
                sources_in_train=sum(bool(trained[row[0]]) for row in rows),
                pairs_in_train=sum(not trained[row[0]].isdisjoint(row[1:]) for row in rows),
            )
            for name, rows in lines.items()
        },
    ).save(output)
