"""A paper's claims, as configs/claims.yaml states them. docs/verdicts.md describes the keys."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Literal

from nmt_repro.config.looks import planned_looks
from nmt_repro.config.values import Listed, Settings
from nmt_repro.storage.study_records import StudyOutline

Measure = Literal[
    "score",
    "long_sentences",
    "validation_loss",
    "training_speed",
    "decoding_speed",
    "branch_contrast",
    "final_flatness",
    "mistranslated",
    "missed",
]
# The measures that need a record of their own, beside the scores, with its kind.
PROBES = {
    **dict.fromkeys(["training_speed", "decoding_speed"], "speed"),
    **dict.fromkeys(["branch_contrast", "final_flatness"], "attention"),
    **dict.fromkeys(["mistranslated", "missed"], "sample"),
}


class Claim(Settings):
    text: str
    where: str  # in the paper, or "control" for a question that it leaves open
    study: Listed[str]  # the effect is the mean over them
    measure: Measure = "score"
    system: Listed[str]  # each is compared with each of `against`, and all must hold
    against: Listed[str] = ["transformer"]
    against_sweep: bool = False  # instead: all other values of the study's sweep
    selection: str = ""  # by default, the recipe's first
    test_set: str = ""  # by default, all of them
    above: float | None = None  # the claim is that the effect lies between these
    below: float | None = None
    claimed: float | None = None  # its size in the paper, in our unit

    @property
    def probe(self) -> str | None:
        return PROBES.get(self.measure)

    @property
    def direction(self) -> int:
        """1 for a claim of a gain, -1 for one of a loss, and 0 for one with a margin."""
        return {(0, None): 1, (None, 0): -1}.get((self.above, self.below), 0)  # type: ignore[arg-type]

    def pairs(self, study: StudyOutline) -> list[tuple[str, str]]:
        """Each system, with one that it is set against."""
        swept = study.sweep.systems if study.sweep else ()
        others = [s for s in swept if s not in self.system] if self.against_sweep else self.against
        return list(product(self.system, others))

    def looks(self, studies: Sequence[StudyOutline], max_seeds: int | None) -> list[list[int]]:
        """It begins with the seeds that all its studies have. A probe gets no further ones."""
        first, *others = (
            study.sweep.seeds if study.sweep and self.against_sweep else study.seeds
            for study in studies
        )
        seeds = [seed for seed in first if all(seed in other for other in others)]
        return planned_looks(seeds, None if self.probe else max_seeds)


@cache
def read_claims(paper: str) -> dict[str, Claim]:
    from nmt_repro.config.layers import stated_claims  # only the driver's environment reads YAML

    return {name: Claim(**settings) for name, settings in stated_claims(paper).items()}
