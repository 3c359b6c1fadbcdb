"""Finds what would be counted as evidence twice: repeated sentences, and copies of one seed."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from nmt_repro.config.corpora import POOLED, VALID
from nmt_repro.storage.records import Statistics
from nmt_repro.text.reading.bitext import Segment

# Repeats count once they raise a score's variance by this factor. The few short ones that real
# test sets have, such as "Thank you.", stay far below it.
NOTICEABLE = 1.05
# Two trainings translate far fewer of a set's sentences alike. One model that is decoded twice, on
# another device or in other batches, translates more of them alike.
SHARE_OF_A_COPY = 0.95


def repeated_sentences(sets: Mapping[str, Sequence[Segment]]) -> dict[str, list[int]]:
    """Returns, for each set with noticeable repeats, the line on which each sentence first stands.

    A sentence is known by its source, or by its references in a set that has no source.
    """
    tested = [segment for name, segments in sets.items() if name != VALID for segment in segments]
    found = {}
    for name, segments in {**sets, POOLED: tested}.items():
        lines = (segment.source or " ".join(segment.references) for segment in segments)
        texts, first = [" ".join(line.casefold().split()) for line in lines], dict[str, int]()
        groups = [first.setdefault(text, number) for number, text in enumerate(texts)]
        # A sentence weighs by its length, and its copies move a score together.
        weights = [(count, len(text) ** 2) for text, count in Counter(texts).items()]
        if sum(n * n * w for n, w in weights) > NOTICEABLE * sum(n * w for n, w in weights):
            found[name] = groups
    return found


def without_copies(members: Iterable[Statistics]) -> list[Statistics]:
    """Leaves out each file of finished translations that repeats an earlier seed's, with a note."""
    kept: list[Statistics] = []
    for member in members:
        if original := next((other for other in kept if _is_copy(member, other)), None):
            original.notes.append(
                f"Seed {member.seed} of {member.system} on {member.dataset} has the same "
                f"translations as its seed {original.seed}, so it is no further training and is "
                "left out. Train each with another random seed."
            )
        else:
            kept.append(member)
    return kept


def _is_copy(member: Statistics, other: Statistics) -> bool:
    """Two translations of a sentence count as the same if they agree in every metric's counts."""
    if member.run or (member.dataset, member.system) != (other.dataset, other.system):
        return False
    same: dict[str, Any] = {}
    for ours, theirs in zip(member.scored, other.scored, strict=True):
        agree = (ours.rows.table() == theirs.rows.table()).all(axis=1)
        same[ours.test_set] = agree & same.get(ours.test_set, True)
    return np.concatenate(list(same.values())).mean() >= SHARE_OF_A_COPY
