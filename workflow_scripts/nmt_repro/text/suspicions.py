"""Signs that a text is not what its place in the config says."""

import re
from collections import Counter
from collections.abc import Sequence

Profile = dict[str, float]  # the shares of the most frequent pairs of letters
SAMPLED_LINES = 1000
_MARKER = re.compile(r"(?<=[^\s@])@@(?= |$)|\u2581(?=\w)")
_MARGIN = 0.04  # of likeness. Texts in one language differ by less, unless they are tiny
_MIN_PAIRS = 50  # of letters, in a text that is compared


def find_markers(lines: Sequence[str]) -> tuple[int, str] | None:
    """The index of the first line with a marker of subwords, and the marker, unless it is stray."""
    found = [(n, marker[0]) for n, line in enumerate(lines) if (marker := _MARKER.search(line))]
    return found[0] if len(found) > len(lines) / 100 else None


def profile_of(lines: Sequence[str]) -> Profile:
    """Empty for too little text. Chinese has few frequent pairs, so the script counts as well."""
    words = re.findall(r"[^\W\d_]+", " ".join(line[:200] for line in lines).lower())
    folded = ("".join(c if c < "\u2e80" else chr(ord(c) & ~0x3FF) for c in w) for w in words)
    counts = Counter(f" {w} "[n : n + 2] for w in folded for n in range(len(w) + 1))
    if (total := counts.total()) < _MIN_PAIRS:
        return {}
    return {pair: round(count / total, 5) for pair, count in counts.most_common(400)}


def are_swapped(one: Sequence[Profile], other: Sequence[Profile]) -> bool:
    """Whether each side of one parallel text is more like the opposite side of the other."""
    return all(
        _likeness(one[side], other[1 - side]) > _likeness(one[side], other[side]) + _MARGIN
        for side in (0, 1)
    )


def _likeness(one: Profile, other: Profile) -> float:
    return sum(min(share, other.get(pair, 0)) for pair, share in one.items())
