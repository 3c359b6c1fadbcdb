"""Refuses a limit on the length of translations that a dataset's own references do not fit into.

A translation that is cut off there would lose score that its model has earned.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from nmt_repro.errors import UserError
from nmt_repro.storage.records import DataStats, Record
from nmt_repro.text.reading.lines import read_lines
from nmt_repro.text.subwords import MAX_POSITIONS, output_limit

# Shares of the references' subwords. Every real set has a few references that say far more than
# their sources, and that no model would match at any limit.
TOLERATED, AIMED_AT = 0.02, 0.002
_RATIOS = [steps / 2 for steps in range(2 * MAX_POSITIONS)]
Limited = Literal["output", "drafts"]


class Lengths(NamedTuple):
    """The lengths of one sentence, in subwords."""

    source: int
    reference: int  # the shortest

    def beyond(self, ratio: float, extra: int) -> int:
        return max(0, self.reference - output_limit(self.source, ratio, extra))


def check_limit(stats: Path, limited: Limited, ratio: float, extra: int, output: Path) -> None:
    """The sets lie beside the record `stats`, as subwords."""
    found = DataStats.load(stats).sets
    sets = {name: _lengths(stats.parent / "sets" / name, found[name].references) for name in found}
    for name, lengths in sets.items():
        if (share := _cut_share(lengths, ratio, extra)) <= TOLERATED:
            continue
        cut = [line for line, each in enumerate(lengths, 1) if each.beyond(ratio, extra)]
        first = lengths[cut[0] - 1]
        raise UserError(
            f"The limit on the length of {'a draft' if limited == 'drafts' else 'a translation'} "
            f"would cut off {len(cut):,} of the {len(lengths):,} references in the set {name} of "
            f"{stats.parent.name}, and {share:.0%} of their subwords. The first is in line "
            f"{cut[0]:,}, with {first.reference:,} subwords for a source of {first.source:,}. "
            f"{_advice(list(sets.values()), limited, ratio, extra)} To cut them off on purpose, "
            "set `cut_outputs: true` in the recipe."
        )
    Record().save(output)


def _advice(sets: list[list[Lengths]], limited: Limited, ratio: float, extra: int) -> str:
    def fits(wider: float, share: float) -> bool:
        return all(_cut_share(lengths, wider, extra) <= share for lengths in sets)

    if not fits(_RATIOS[-1], TOLERATED):
        return f"A model writes at most {MAX_POSITIONS - 1:,} subwords, so split the longer lines."
    share = AIMED_AT if fits(_RATIOS[-1], AIMED_AT) else TOLERATED
    enough = next(wider for wider in _RATIOS if wider > ratio and fits(wider, share))
    if limited == "drafts":
        return f"Set `draft_ratio: {enough:g}` in each system that has `drafts`."
    return f"Set `max_output_ratio: {enough:g}` in the recipe. No model is trained again for that."


def _cut_share(lengths: Sequence[Lengths], ratio: float, extra: int) -> float:
    total = sum(each.reference for each in lengths)
    return sum(each.beyond(ratio, extra) for each in lengths) / max(total, 1)


def _lengths(stem: Path, references: int) -> list[Lengths]:
    names = ["src", *(f"ref{number}" for number in range(1, references + 1))]
    columns = ([len(line.split()) for line in read_lines(Path(f"{stem}.bpe.{n}"))] for n in names)
    return [
        Lengths(source, min(filter(None, targets), default=0))
        for source, *targets in zip(*columns, strict=True)
    ]
