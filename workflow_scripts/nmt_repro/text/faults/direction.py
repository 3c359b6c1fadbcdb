"""Notices a parallel text whose source and target are the wrong way round."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from nmt_repro.config.languages import script_of
from nmt_repro.text.faults.findings import Finding

Profile = dict[str, float]  # the shares of the most frequent pairs of letters
_MARGIN = 0.04  # of likeness. Texts in one language differ by less, unless they are tiny
_MIN_PAIRS = 50  # of letters, in a text that is compared
_REMEDY = "Exchange the source and the target where they are wrong, or correct `languages`."


def find_swapped(
    parts: Sequence[tuple[str, Sequence[Profile]]], languages: tuple[str, str]
) -> Iterator[Finding]:
    """Sets each named part against the scripts of the languages, and against the first part."""
    parts = [(name, profiles) for name, profiles in parts if all(profiles)]
    expected = [script_of(language) == "Latn" for language in languages]
    backwards = [name for name, sides in parts if [*map(_is_latin, sides)] == expected[::-1]]
    if backwards and expected[0] != expected[1]:
        cause = "the sides are swapped: the source is in the script of {1}, and the target in "
        cause = f"{cause}that of {{0}}".format(*languages)
        yield from (Finding("swapped_sides", name, cause, _REMEDY) for name in backwards)
        return
    for name, profiles in parts[1:]:
        if are_swapped(profiles, parts[0][1]):
            cause = "by their letters, the sides of one of the two are swapped"
            yield Finding("swapped_sides", f"{name}, compared with {parts[0][0]}", cause, _REMEDY)


def _is_latin(profile: Profile) -> bool:
    latin = sum(share for pair, share in profile.items() if max(pair) < "\u0250")
    return latin > sum(profile.values()) / 2


def profile_of(lines: Sequence[str]) -> Profile:
    """It is empty for too little text. Chinese has few frequent pairs, so its script counts."""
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
