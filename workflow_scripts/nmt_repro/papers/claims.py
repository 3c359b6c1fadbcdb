"""A paper's claims, as configs/claims.yaml states them. docs/verdicts.md describes the keys."""

from functools import cache
from typing import Literal

from nmt_repro.config.values import Listed, Settings
from nmt_repro.paths import CLAIMS_FILE

Measure = Literal[
    "score",
    "long_sentences",
    "validation_loss",
    "training_speed",
    "decoding_speed",
    "branch_distance",
    "final_flatness",
    "mistranslated",
    "missed",
]


class Claim(Settings):
    text: str
    where: str  # in the paper, or "control" for a question that it leaves open
    study: str
    measure: Measure = "score"
    system: Listed[str]  # each is compared with each of `against`, and all must hold
    against: Listed[str] = ["transformer"]
    against_sweep: bool = False  # instead: all other values of the study's sweep
    selection: str = ""  # by default, the recipe's first
    test_set: str = ""  # by default, all of them
    above: float | None = None  # the claim is that the effect lies between these
    below: float | None = None
    claimed: float | None = None  # its size in the paper, in our unit


@cache
def read_claims(paper: str) -> dict[str, Claim]:
    from nmt_repro.config.layers import Layer  # only the driver's environment reads YAML

    return {
        name: Claim(**settings) for name, settings in Layer.read(CLAIMS_FILE).values[paper].items()
    }
