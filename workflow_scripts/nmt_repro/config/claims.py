"""A claim of a study or a paper, in a form that can be tested. docs/verdicts.md has the keys."""

from collections.abc import Iterable
from itertools import product
from typing import Literal

from pydantic import model_validator

from nmt_repro.config.corpora import MetricName
from nmt_repro.config.values import Listed, MaxSeeds, Settings, Several, fault

AVERAGE = "average"  # as a test set: the unweighted mean of the scores on all of them
Measure = Literal[
    "score",
    "long_sentences",
    "validation_loss",
    "future_bits",
    "training_speed",
    "decoding_speed",
    "branch_contrast",
    "final_flatness",
    "mistranslated",
    "missed",
]
# A measurement is a job that finds out more about a study's systems than their scores tell.
#   speed       times untrained models of the study's size (engine/speed.py)
#   attention   reads the attention of a parallel encoder (engine/attention.py)
#   mistakes    finds training sentences that a model gets wrong (engine/mistakes.py)
#   examples    finds the test sentences on which two systems differ most (evaluation/sentences.py)
#   sample      draws test sentences for people to rate (evaluation/sentences.py)
MeasurementKind = Literal["speed", "attention", "mistakes", "examples", "sample"]
MEASUREMENTS: dict[str, MeasurementKind] = {
    "training_speed": "speed",
    "decoding_speed": "speed",
    "branch_contrast": "attention",
    "final_flatness": "attention",
    "mistranslated": "sample",
    "missed": "sample",
}


class Claim(Settings):
    text: str
    where: str = ""  # the place in the paper, or "control" for a question that it leaves open
    study: Listed[str] = []  # The effect is the mean over them. A study's own claims name none.
    dataset: str = ""  # By default, the effect is the mean over the study's datasets.
    measure: Measure = "score"
    system: Several[str]  # Each is compared with each of `against`, and all must hold.
    against: Listed[str] = []  # by default, the study's baseline
    against_sweep: bool = False  # instead, all other values of the study's sweep
    metric: MetricName | None = None  # by default, the dataset's first
    selection: str = ""  # by default, the recipe's first
    test_set: str = ""  # by default, all of them pooled
    above: float | None = None  # The claim is that the effect lies between these two.
    below: float | None = None
    claimed: float | None = None  # the size that is claimed, in the measure's unit
    max_seeds: MaxSeeds | None = None  # by default, that of its paper or its study
    needs_gpu: bool = False  # A speed that was timed on a CPU decides nothing.

    @model_validator(mode="after")
    def _check(self) -> "Claim":
        if self.above is None and self.below is None:
            raise fault("say where the effect lies, as in `above: 0` for a gain.")
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise fault("must be greater than `above`.", "below")
        if self.against and self.against_sweep:
            raise fault("has no effect with `against_sweep`.", "against")
        if self.needs_gpu and self.measurement != "speed":
            raise fault("has no effect unless the measure is a speed.", "needs_gpu")
        for key in ("metric", "selection", "test_set"):
            if getattr(self, key) and self.measure not in ("score", "long_sentences"):
                raise fault(f"has no effect with the measure {self.measure}.", key)
        return self

    @property
    def measurement(self) -> MeasurementKind | None:
        return MEASUREMENTS.get(self.measure)

    @property
    def direction(self) -> int:
        """1 for a claim of a gain, -1 for one of a loss, and 0 for one with a margin."""
        return {(0, None): 1, (None, 0): -1}.get((self.above, self.below), 0)  # type: ignore[arg-type]

    def pairs(self, swept: Iterable[str]) -> list[tuple[str, str]]:
        """Returns each system with each that it is set against. `swept` are a sweep's systems."""
        others = [s for s in swept if s not in self.system] if self.against_sweep else self.against
        return list(product(self.system, others))
