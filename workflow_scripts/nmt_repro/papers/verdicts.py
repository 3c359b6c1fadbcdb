"""Writes a paper's claims.csv, and the number of seeds that each claim wants."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from nmt_repro import paths
from nmt_repro.config.corpora import VALID
from nmt_repro.evaluation.effects import Effect, Look, more_seeds, stopping_look, weighted_sum
from nmt_repro.labels import describe_undecided, number
from nmt_repro.papers.claims import Claim
from nmt_repro.papers.measures import MEASURES, Contrast
from nmt_repro.papers.rule import is_decided, judge, judge_size
from nmt_repro.papers.stored import Outcome, Stored
from nmt_repro.reporting.formats import save_csv
from nmt_repro.storage.study_records import WantedSeeds


class Judgement(NamedTuple):
    verdict: str
    effect: Effect  # the one that decides it
    contrast: str  # the systems that it is of, where the claim has several
    look: Look


def write_claims(paper: str, claims: dict[str, Claim]) -> None:
    stored, rows, wanted = Stored(paper), [], {}
    for name, claim in claims.items():
        outcomes = list(map(stored.outcome, claim.study))
        judged = _judged(stored, outcomes, claim, stored.paper.max_seeds)
        rows.append(_row(stored, name, claim, outcomes, judged))
        wanted[name] = judged.look.wanted if judged else 0
    save_csv(pd.DataFrame(rows).astype({"more_seeds": "Int64"}), stored.folder / "claims")
    if stored.paper.max_seeds:
        record = WantedSeeds(key=stored.paper.first_look, seeds=wanted)
        record.save(stored.folder / paths.WANTED_SEEDS)


def _row(
    stored: Stored, name: str, claim: Claim, outcomes: list[Outcome], judged: Judgement | None
) -> dict[str, Any]:
    is_reduced = any(outcome.reductions for outcome in outcomes)
    other_data = [_summary(claim, outcomes, judged)] if is_reduced and judged else []
    judged = None if is_reduced else judged
    named = claim.system + claim.against
    has_failed = any(o.measured(s, {}).absence == "failed" for o in outcomes for s in named)
    data = [stored.paper.left_out.get(name, ""), _basis(outcomes, claim, judged, has_failed)]
    if not is_reduced:
        data += [judged.contrast if judged else ""]
        data += [text for study in claim.study for text in stored.paper.experiments[study].changes]
    row = {
        "id": name,
        "claim": claim.text,
        "where": claim.where,
        "verdict": "inconclusive" if has_failed and not is_reduced else "not run",
        "unit": MEASURES[claim.measure].unit_on(outcomes[0]) if not outcomes[1:] else "BLEU",
        "holds_above": claim.above,
        "holds_below": claim.below,
        "claimed": claim.claimed,
        "claimed_is": "",
        **dict.fromkeys(["effect", "ci_low", "ci_high"]),
        "seeds": 0,
        "data": "; ".join(dict.fromkeys(filter(None, data))),
        "other_data": "; ".join([*other_data, *_on_other_data(stored, claim)]),
        "size": "",
        **dict.fromkeys(["level", "more_seeds"]),
        "open": "",
    }
    return row | _measured(claim, judged) if judged else row


def _measured(claim: Claim, judged: Judgement) -> dict[str, Any]:
    verdict, effect, _, look = judged
    low, high = effect.ends
    row = dict(verdict=verdict, effect=effect.mean, ci_low=low, ci_high=high, seeds=effect.seeds)
    row |= dict(size=judge_size(claim, verdict, effect), level=1 - effect.alpha)
    if claim.claimed is not None and low is not None and high is not None and effect.is_whole:
        side = "above" if claim.claimed > high else "below" if claim.claimed < low else "within"
        row["claimed_is"] = side
    if not is_decided(claim, look.effects):
        more = more_seeds(look.effects, partial(is_decided, claim))
        row["more_seeds"] = more
        row["open"] = describe_undecided(low, high, effect.seeds, look.wanted, more)
    return row


def _judged(
    stored: Stored, outcomes: Sequence[Outcome], claim: Claim, max_seeds: int | None
) -> Judgement | None:
    """On the mean over the outcomes. None unless each of its comparisons has a seed."""
    pairs, measure = claim.pairs(outcomes[0].outline), MEASURES[claim.measure].gains
    if not pairs:
        return None
    gains = [
        weighted_sum(
            [(1 / len(outcomes), measure(Contrast(stored, o, claim, *pair))) for o in outcomes]
        )
        for pair in pairs
    ]
    look = stopping_look(
        claim.looks([outcome.outline for outcome in outcomes], max_seeds),
        lambda seeds, alpha: [Effect.over(by_seed, seeds, alpha) for by_seed in gains],
        partial(is_decided, claim),
    )
    if not all(effect.seeds for effect in look.effects):
        return None
    verdict, effect = judge(claim, look.effects)
    deciding = " minus ".join(pairs[look.effects.index(effect)])
    contrast = f"{deciding}, the weakest of {len(pairs)}" if pairs[1:] else ""
    return Judgement(verdict, effect, contrast, look)


def _basis(outcomes: list[Outcome], claim: Claim, judged: Judgement | None, failed: bool) -> str:
    datasets = ", ".join(outcome.dataset for outcome in outcomes)
    if lacking := [outcome.dataset for outcome in outcomes if outcome.lacks_data]:
        return f"{' and '.join(lacking)} {'are' if lacking[1:] else 'is'} not supplied"
    if any(outcome.reductions for outcome in outcomes):
        return "the study is set to other data or smaller models"
    if not judged and failed:
        return f"{datasets}, where a training failed"
    if not judged:
        return f"{datasets}, waiting for {'ratings' if claim.probe == 'sample' else 'its runs'}"
    is_tested = claim.measure in ("score", "long_sentences") or claim.probe == "sample"
    tested = ", ".join(dict.fromkeys(name for o in outcomes for name in o.test_sets))
    sets = claim.test_set or (tested if is_tested else VALID)
    return f"{datasets}; {sets}; {judged.effect.seeds} of {judged.look.wanted} seeds"


def _on_other_data(stored: Stored, claim: Claim) -> Iterator[str]:
    for outcome in [] if claim.probe or claim.study[1:] else stored.others:
        if judged := _judged(stored, [outcome], claim, outcome.outline.max_seeds):
            yield _summary(claim, [outcome], judged)


def _summary(claim: Claim, outcomes: Sequence[Outcome], judged: Judgement) -> str:
    effect = judged.effect
    ends = " to ".join(number(end, "+.2f") for end in effect.ends)
    seeds = f"{effect.seeds} seeds, {ends}" if effect.seeds > 1 else "one seed"
    if not effect.is_whole:  # no interval yet, since that of a few seeds can be narrow by luck
        seeds = f"{effect.seeds} of {judged.look.wanted} seeds"
    size = f"{number(effect.mean, '+.2f')} {MEASURES[claim.measure].unit_on(outcomes[0])}"
    return f"{', '.join(outcome.label for outcome in outcomes)}: {size} [{seeds}]"
