"""Writes a paper's claims.csv."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import pandas as pd

from nmt_repro.config.corpora import VALID
from nmt_repro.labels import number
from nmt_repro.papers.claims import Claim
from nmt_repro.papers.effects import MEASURES, Contrast
from nmt_repro.papers.rule import Effect, judge
from nmt_repro.papers.stored import Outcome, Stored
from nmt_repro.reporting.formats import save_csv


def write_claims(paper: str, claims: dict[str, Claim]) -> None:
    stored = Stored(paper)
    rows = [_row(stored, name, claim) for name, claim in claims.items()]
    save_csv(pd.DataFrame(rows), stored.folder / "claims")


def _row(stored: Stored, name: str, claim: Claim) -> dict[str, Any]:
    outcome = stored.outcome(claim.study)
    judged = None if outcome.reductions else _judged(stored, outcome, claim)
    has_failed = any(
        outcome.measured(s, {}).absence == "failed" for s in claim.system + claim.against
    )
    unjudged = "inconclusive" if has_failed and not outcome.reductions else "not run"
    verdict, effect, contrast = judged or (unjudged, None, "")
    low, high = (effect and effect.interval()) or (None, None)
    basis = _basis(outcome, claim, effect, has_failed)
    changes = stored.paper.experiments[claim.study].changes
    return {
        "id": name,
        "claim": claim.text,
        "where": claim.where,
        "verdict": verdict,
        "unit": MEASURES[claim.measure].unit_on(outcome),
        "holds_above": claim.above,
        "holds_below": claim.below,
        "claimed": claim.claimed,
        "claimed_is": _placed(claim.claimed, low, high) if effect and effect.is_whole else "",
        "effect": effect and effect.mean,
        "ci_low": low,
        "ci_high": high,
        "seeds": len(effect.by_seed) if effect else 0,
        "data": "; ".join(
            filter(None, [basis, contrast, *([] if outcome.reductions else changes)])
        ),
        "other_data": "; ".join(_on_other_data(stored, outcome, claim)),
    }


def _placed(claimed: float | None, low: float | None, high: float | None) -> str:
    if claimed is None or low is None or high is None:
        return ""
    return "above" if claimed > high else "below" if claimed < low else "within"


def _judged(stored: Stored, outcome: Outcome, claim: Claim) -> tuple[str, Effect, str] | None:
    """The verdict, with the effect that decides it and the systems that it is of."""
    swept = outcome.outline.sweep.systems if outcome.outline.sweep else ()
    others = [s for s in swept if s not in claim.system] if claim.against_sweep else claim.against
    pairs = list(product(claim.system, others))
    effects = [MEASURES[claim.measure].effect(Contrast(stored, outcome, claim, *p)) for p in pairs]
    found = [effect for effect in effects if effect]
    if not found or len(found) < len(pairs):
        return None
    verdict, effect = judge(claim, found)
    deciding = " minus ".join(pairs[found.index(effect)])
    return verdict, effect, f"{deciding}, the weakest of {len(pairs)}" if pairs[1:] else ""


def _basis(outcome: Outcome, claim: Claim, effect: Effect | None, has_failed: bool) -> str:
    if outcome.lacks_data:
        return f"{outcome.dataset} is not supplied"
    if outcome.reductions:
        return "the study is set to other data or smaller models"
    if not effect and has_failed:
        return f"{outcome.dataset}, where a training failed"
    if not effect:
        is_rated = claim.measure in ("mistranslated", "missed")
        return f"{outcome.dataset}, waiting for {'ratings' if is_rated else 'its runs'}"
    is_tested = claim.measure in ("score", "long_sentences", "mistranslated", "missed")
    sets = claim.test_set or (", ".join(outcome.test_sets) if is_tested else VALID)
    seeds = f"{len(effect.by_seed)} of {effect.planned} seeds"
    return f"{outcome.dataset}; {sets}; {seeds}"


def _on_other_data(stored: Stored, own: Outcome, claim: Claim) -> Iterator[str]:
    measure = MEASURES[claim.measure]
    others = [] if measure.needs_probe else stored.others
    for outcome in [own, *others] if own.reductions else others:
        if judged := _judged(stored, outcome, claim):
            effect = judged[1]
            ends = " to ".join(number(end, "+.2f") for end in effect.interval() or ())
            seeds = f"{len(effect.by_seed)} seeds, {ends}" if ends else "one seed"
            size = f"{number(effect.mean, '+.2f')} {measure.unit_on(outcome)}"
            yield f"{outcome.label}: {size} [{seeds}]"
