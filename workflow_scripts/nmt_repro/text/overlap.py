"""Finds the sentences that a validation or test set shares with another text."""

import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence

from nmt_repro.config.corpora import VALID
from nmt_repro.errors import UserError
from nmt_repro.text.entities import decode_entities
from nmt_repro.text.reading.bitext import Segment

# Any two real texts share a few stock phrases, such as "Thank you." These shares allow for them.
TOLERATED_IN_TRAINING = 0.01  # of the lines of a set whose sentences were not removed
TOLERATED_IN_VALIDATION = 0.1  # of the distinct sentences of the smaller of the two sets


class _Folding(dict[int, int | str | None]):
    """A table for `str.translate` that fills itself as characters turn up."""

    def __missing__(self, code: int) -> int | None:
        category = unicodedata.category(chr(code))
        self[code] = folded = (
            None if category[0] in "PZ" or category in ("Cc", "Cf", "Sk") else code
        )
        return folded


# The dot of a Turkish i depends on which language's rules changed the letter's case.
_FOLDING = _Folding({ord("\N{COMBINING DOT ABOVE}"): None, ord("\u0131"): "i"})


def plain(line: str) -> str:
    """Returns the line with single spaces between its words, and none at its ends."""
    return " ".join(line.split())


def comparable(line: str) -> str:
    """Returns the line without case, punctuation and spaces, unless it has nothing else."""
    lowered = unicodedata.normalize("NFKC", decode_entities(line)).casefold()
    return lowered.translate(_FOLDING) or plain(line)


def sources_of(segments: Iterable[Segment]) -> set[str]:
    """Returns the comparable forms of a set's sources, without the empty one."""
    return {comparable(segment.source) for segment in segments} - {""}


def describe_overlap(name: str, segments: Sequence[Segment], trained: Collection[str]) -> str:
    """Says how much of a set is among the comparable forms `trained`. It is empty for none."""
    found = [segment for segment in segments if comparable(segment.source) in trained]
    if not found:
        return ""
    return (
        f"{found[0].where()}: this sentence is in the training text, as are {len(found):,} of the "
        f"{len(segments):,} in the set {name}."
    )


def is_tolerable(segments: Sequence[Segment], trained: Collection[str]) -> bool:
    shared = sum(comparable(segment.source) in trained for segment in segments)
    return shared <= TOLERATED_IN_TRAINING * len(segments)


def refuse_overlap(name: str, segments: Sequence[Segment], trained: Collection[str]) -> None:
    """Refuses a set that the list under `remove_overlap` leaves out, if it needed to be there."""
    if not is_tolerable(segments, trained):
        raise UserError(
            f"{describe_overlap(name, segments, trained)} Its scores would be too high. Take those "
            f"lines out of the set, or add {name} to `remove_overlap`, which means new trainings. "
            "`remove_overlap: false` allows the overlap."
        )


def refuse_repeated_validation(sets: Mapping[str, Sequence[Segment]]) -> None:
    """Refuses a test set that repeats the validation set, on which checkpoints are chosen."""
    valid = sources_of(sets.get(VALID, ()))
    for name, segments in sets.items():
        shared = valid & (own := sources_of(segments))
        if name != VALID and len(shared) > TOLERATED_IN_VALIDATION * min(len(valid), len(own)):
            first = next(segment for segment in segments if comparable(segment.source) in shared)
            raise UserError(
                f"{first.where()}: the test set {name} shares this sentence with the validation "
                f"set, and {len(shared):,} of its {len(own):,} in all. Checkpoints are chosen on "
                "those, so its scores would be too high. Give the two sets different sentences, "
                "or allow this with `remove_overlap: false`."
            )
