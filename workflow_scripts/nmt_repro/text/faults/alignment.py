"""Notices lines that stand beside the wrong partner, since one was lost or added above them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import StatisticsError, correlation

BLOCK = 100  # pairs whose lengths are compared at a time
_OFFSETS = [sign * size for size in range(1, 11) for sign in (1, -1)]
# The lengths of sentences and of their translations have a correlation of about 0.9.
_ALIGNED, _UNRELATED = 0.7, 0.4
_LEAST_LENGTHS = 15  # distinct ones on each side of a block. Fewer could agree by chance

_MARGIN = 0.15  # by which a translation is more like another reference than like its own
_LEAST_SHIFTED = 5  # translations in a stretch, beyond those in it that are in their place
# Published test sets have such stretches of their own: IWSLT14's cover 1.5% of its lines.
TOLERATED_SHIFT = 0.05


def offset_of_block(sources: Sequence[int], targets: Sequence[int]) -> int:
    """Returns by how many lines the targets' lengths lag behind the sources', or 0."""
    if min(len(set(sources)), len(set(targets))) < _LEAST_LENGTHS or len(sources) < BLOCK / 3:
        return 0

    def agreement(offset: int) -> float:
        pairs = zip(sources[max(-offset, 0) :], targets[max(offset, 0) :], strict=False)
        try:
            return correlation(*zip(*pairs, strict=True))
        except StatisticsError:  # all lengths that are left are equal
            return 0

    if agreement(0) > _UNRELATED:
        return 0
    best = max(_OFFSETS, key=agreement)
    return best if agreement(best) > _ALIGNED else 0


@dataclass
class _Stretch:
    """Translations of which most fit the reference that is `offset` lines further on."""

    start: int
    offset: int
    fitting: int = 0
    votes: int = 0  # for the stretch, less those against it. It ends when none is left
    is_certain: bool = False


def find_shift(translations: Sequence[str], references: Sequence[str]) -> tuple[int, int] | None:
    """Returns the index where the translations begin to fit other references, and the offset.

    That needs a stretch which goes on to the end, or stretches with more than a tolerated share.
    """
    last = max((n for n, line in enumerate(translations) if line.strip()), default=-1)
    wanted = lru_cache(maxsize=16)(lambda index: _trigrams(references[index]))
    current: dict[int, _Stretch] = {}
    stretches = []
    for index, written in enumerate(map(_trigrams, translations[: last + 1])):
        needed = _likeness(written, wanted(index)) + _MARGIN
        for offset in _OFFSETS[:6]:
            other = index + offset
            if 0 <= other < len(references) and _likeness(written, wanted(other)) > needed:
                if offset not in current:
                    current[offset] = _Stretch(index, offset)
                    stretches.append(current[offset])
                stretch = current[offset]
                stretch.fitting += 1
                stretch.votes = min(stretch.votes + 1, _LEAST_SHIFTED)
                # Blank lines at the end that make up for the lost ones leave no doubt either.
                is_made_up_for = index == last and other == len(references) - 1
                stretch.is_certain |= stretch.votes == _LEAST_SHIFTED or is_made_up_for
            elif offset in current:
                current[offset].votes -= 1
                if not current[offset].votes:
                    del current[offset]
    found = [stretch for stretch in stretches if stretch.is_certain]
    if sum(stretch.fitting for stretch in found) <= TOLERATED_SHIFT * len(references):
        found = [stretch for stretch in current.values() if stretch.is_certain]
    longest = max(found, key=lambda stretch: stretch.fitting, default=None)
    return (longest.start, longest.offset) if longest else None


def _trigrams(line: str) -> set[str]:
    """Returns the sequences of three characters, which serve every script."""
    line = line[:300].lower()
    return {line[n : n + 3] for n in range(len(line) - 2)}


def _likeness(one: set[str], other: set[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)
