"""The fixed rule that turns measured effects into conclusions and verdicts.

docs/verdicts.md states it.
"""

import math
from collections.abc import Sequence

from nmt_repro.config.claims import Claim
from nmt_repro.evaluation.effects import Effect

RULED_OUT, UNDECIDED, DIFFERENT = "ruled out", "undecided", ("better", "worse")


def conclusion(effect: Effect, margin: float) -> str:
    """Returns how a system stands against its study's baseline."""
    low, high = effect.interval()
    # To look before all seeds are in, or past one that diverged, would not keep the error rate.
    if not effect.is_whole:
        return UNDECIDED
    if low > 0 or high < 0:
        return "better" if low > 0 else "worse"
    return "equivalent" if -margin < low and high < margin else UNDECIDED


def is_concluded(margin: float, effects: Sequence[Effect]) -> bool:
    return all(conclusion(effect, margin) != UNDECIDED for effect in effects)


def judge(claim: Claim, effects: Sequence[Effect]) -> tuple[str, Effect]:
    """Returns the verdict on a claim that all `effects` must bear out, and the deciding effect."""
    above = -math.inf if claim.above is None else claim.above
    below = math.inf if claim.below is None else claim.below

    def holds(effect: Effect) -> bool:
        low, high = effect.interval()
        return above < low and high < below

    def fails(effect: Effect) -> bool:
        # Any one of them can contradict the claim, so each has a share of the error rate.
        low, high = effect.interval(comparisons=len(effects))
        return high < above or low > below

    def margin(effect: Effect) -> float:
        return min(effect.mean - above, below - effect.mean)

    weakest = min([effect for effect in effects if not holds(effect)] or effects, key=margin)
    if not all(effect.is_whole for effect in effects):
        return "inconclusive", weakest
    if failed := list(filter(fails, effects)):
        return "contradicted", min(failed, key=margin)
    return "supported" if holds(weakest) else "inconclusive", weakest


def judge_size(claim: Claim, verdict: str, effect: Effect) -> str:
    """Judges the size that is claimed for a gain or a loss."""
    if not claim.claimed or not claim.direction or not effect.is_whole or effect.seeds < 2:
        return ""
    least, most = sorted(claim.direction * end for end in effect.interval())
    if most < abs(claim.claimed):
        return "smaller than claimed" if verdict == "supported" else RULED_OUT
    if verdict != "supported":
        return "not ruled out"
    return "larger than claimed" if least > abs(claim.claimed) else "as claimed"


def is_decided(claim: Claim, effects: Sequence[Effect]) -> bool:
    verdict, effect = judge(claim, effects)
    return verdict != "inconclusive" or judge_size(claim, verdict, effect) == RULED_OUT
