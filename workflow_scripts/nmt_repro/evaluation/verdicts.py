"""Judges the claims of a paper or a study, and gathers the evidence on them from other studies."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from nmt_repro import paths
from nmt_repro.config.claims import Claim
from nmt_repro.config.corpora import VALID
from nmt_repro.config.looks import planned_looks
from nmt_repro.evaluation.conclusions import planned_comparisons
from nmt_repro.evaluation.effects import Effect, Look, stopping_look, weighted_sum
from nmt_repro.evaluation.measures import MEASURES, Contrast, unit_of
from nmt_repro.evaluation.pairs import Scores
from nmt_repro.evaluation.rule import is_concluded, is_decided, judge, judge_size
from nmt_repro.labels import (
    describe_undecided,
    interval,
    is_unequal,
    number,
    percent,
    set_label,
    times,
)
from nmt_repro.storage.csv_files import write_csv
from nmt_repro.storage.paper_records import (
    Attention,
    Measurement,
    PaperStudy,
    Sentences,
    Speeds,
    StoredPaper,
)
from nmt_repro.storage.study_records import WantedSeeds

CLAIM_COLUMNS = (
    *("id", "claim", "where", "verdict", "unit", "holds_above", "holds_below", "claimed"),
    *("claimed_is", "effect", "ci_low", "ci_high", "seeds", "data", "other_data", "size", "level"),
    *("more_seeds", "open", "compute_ratio"),
)
EVIDENCE_COLUMNS = (
    *("id", "study", "dataset", "setting", "system", "against", "test_set", "unit", "effect"),
    *("ci_low", "ci_high", "level", "seeds", "planned_seeds", "compute_ratio", "finding"),
)
FINDINGS = {"supported": "agrees", "contradicted": "disagrees", "inconclusive": "undecided"}


class Judgement(NamedTuple):
    verdict: str
    effect: Effect  # the one that decides it
    look: Look
    contrasts: list[Contrast]  # the comparison that the effect is of, on each dataset

    @property
    def compute_ratio(self) -> float | None:
        """It says nothing about a measurement, such as a speed, which is of the models alone."""
        ratios = [
            c.scores.study.compute_ratio(c.dataset, c.system, c.against) or 0
            for c in self.contrasts
            if c.scores and not c.claim.measurement
        ]
        return fmean(ratios) if ratios and all(ratios) else None

    @property
    def measured(self) -> dict[str, Any]:
        effect, (low, high) = self.effect, self.effect.ends
        row = dict(effect=effect.mean, ci_low=low, ci_high=high, level=1 - effect.alpha)
        return row | dict(seeds=effect.seeds, compute_ratio=self.compute_ratio)


def write_claims(record: Path) -> None:
    """`record` is that of a paper or of a study. claims.csv and evidence.csv go beside it."""
    court, rows, evidence, wanted = _Judge(StoredPaper(record)), [], [], {}
    for name, claim in court.stored.claims.items():
        studies = [court.stored.studies[study] for study in claim.study]
        judged = court.judged(claim, studies)
        wanted[name] = judged.look.wanted if judged else 0
        reductions = [text for study in studies for text in _reductions(claim, study)]
        others = [_evidence(judged, reductions)] if judged and reductions else []
        others += court.other_evidence(claim)
        evidence += [{"id": name} | row for row in others]
        row = _row(claim, studies, None if reductions else judged, bool(reductions))
        left_out = (
            "" if judged and judged.effect.is_whole else court.stored.record.left_out.get(name)
        )
        row["data"] = "; ".join(dict.fromkeys(filter(None, [left_out, *row["data"]])))
        rows.append(row | {"id": name, "other_data": "; ".join(map(_summary, others))})
    for file, columns, found in [
        (paths.CLAIMS, CLAIM_COLUMNS, rows),
        (paths.EVIDENCE, EVIDENCE_COLUMNS, evidence),
    ]:
        cells = ([row.get(column) for column in columns] for row in found)
        write_csv(record.with_name(file), columns, cells)
    if key := court.stored.record.first_look:
        WantedSeeds(key=key, seeds=wanted).save(record.with_name(paths.CLAIM_SEEDS))


class _Judge:
    def __init__(self, stored: StoredPaper) -> None:
        self.stored = stored
        self._scores: dict[Path | None, Scores | None] = {}
        self._evidence: dict[str, list[dict[str, Any]]] = {}

    def scores(self, study: PaperStudy) -> Scores | None:
        if study.path not in self._scores:
            self._scores[study.path] = Scores(study.record) if study.record else None
        return self._scores[study.path]

    def judged(
        self, claim: Claim, studies: Sequence[PaperStudy], as_its_study: bool = False
    ) -> Judgement | None:
        """Judges the mean over the studies' datasets. Every comparison needs a seed for that.

        `as_its_study` takes the looks and the level that the study's own effects have.
        """
        outline = studies[0].outline
        places = [(s, d) for s in studies for d in s.outline.datasets if claim.dataset in ("", d)]
        contrasts = [
            [Contrast(claim, study, self.scores(study), d, *pair) for study, d in places]
            for pair in claim.pairs(outline.sweep.systems if outline.sweep else ())
        ]
        if not contrasts or not places:
            return None
        measure = MEASURES[claim.measure].gains
        gains = [weighted_sum([(1 / len(each), measure(c)) for c in each]) for each in contrasts]
        stops, comparisons = partial(is_decided, claim), 1
        if as_its_study and (scores := self.scores(studies[0])):
            stops, comparisons = partial(is_concluded, outline.margin), planned_comparisons(scores)
        look = stopping_look(
            _looks([contrast for each in contrasts for contrast in each]),
            lambda seeds, alpha: [Effect.over(by_seed, seeds, alpha) for by_seed in gains],
            stops,
            comparisons,
        )
        if not all(effect.seeds for effect in look.effects):
            return None
        verdict, effect = judge(claim, look.effects)
        return Judgement(verdict, effect, look, contrasts[look.effects.index(effect)])

    def other_evidence(self, claim: Claim) -> list[dict[str, Any]]:
        """Returns the claim's comparison in each study on other data, as that study has it."""
        own = self.stored.studies[claim.study[0]].outline
        general: dict[str, Any] = {
            "text": "",
            "where": "",
            "study": [],
            "selection": "",
            "claimed": None,
        }
        claim = claim.model_copy(update=general | {"test_set": VALID * claim.against_sweep})
        key = f"{claim.model_dump_json()} {own.equal}"
        if key not in self._evidence:
            self._evidence[key] = list(self._on_other_data(claim, own.equal))
        return self._evidence[key]

    def _on_other_data(self, claim: Claim, equal: str) -> Iterator[dict[str, Any]]:
        """A comparison at equal compute bears on every claim, and no other on a claim about it."""
        seen: set[str] = set()
        for study in self.stored.others.values() if not claim.measurement else ():
            outline = study.outline
            for dataset in outline.datasets if equal in ("updates", outline.equal) else ():
                there = {"dataset": dataset, "max_seeds": outline.max_seeds}
                if judged := self.judged(claim.model_copy(update=there), [study], True):
                    [c], record = judged.contrasts, study.record
                    assert record
                    runs = [*record.trained(dataset, c.system), *record.trained(dataset, c.against)]
                    models = {run.fingerprint + run.started for run in runs}
                    if not models or not models <= seen:  # Studies may share their trainings.
                        seen |= models
                        setting = [f"recipe {outline.recipe}"] * bool(runs)
                        setting += ["at equal compute"] * (outline.equal == "compute")
                        yield _evidence(judged, setting)


def _looks(contrasts: Sequence[Contrast]) -> list[list[int]]:
    """The first look has the seeds that all parts have, and later ones need all to be trained."""
    plans = [
        c.scores.looks(c.dataset, [c.system, c.against], c.claim.max_seeds)
        if c.scores and not c.claim.measurement
        else [c.study.planned.outline.seeds]
        for c in contrasts
    ]
    first = [seed for seed in plans[0][0] if all(seed in looks[0] for looks in plans)]
    can_grow = all(looks[1:] for looks in plans)
    return planned_looks(first, contrasts[0].claim.max_seeds if can_grow else None)


def _measurements(claim: Claim, study: PaperStudy) -> list[Measurement]:
    if claim.measurement == "sample":
        return list(filter(None, [study.measurement(Sentences, "sample")]))
    kinds: dict[Any, type[Measurement]] = {"speed": Speeds, "attention": Attention}
    kind = kinds.get(claim.measurement)
    return list(study.by_seed(kind, str(claim.measurement)).values()) if kind else []


def _reductions(claim: Claim, study: PaperStudy) -> list[str]:
    found = _measurements(claim, study)
    is_on_cpu = any(isinstance(m, Speeds) and m.device.startswith("cpu") for m in found)
    return [*study.reductions(*found), *["timed on a CPU"] * (claim.needs_gpu and is_on_cpu)]


def _row(
    claim: Claim, studies: list[PaperStudy], judged: Judgement | None, is_reduced: bool
) -> dict[str, Any]:
    named = claim.system + claim.against
    failed = not is_reduced and any(s.absence(name) == "failed" for s in studies for name in named)
    row: dict[str, Any] = {
        "claim": claim.text,
        "where": claim.where,
        "verdict": "inconclusive" if failed else "not run",
        "unit": unit_of(claim, studies),
        "holds_above": claim.above,
        "holds_below": claim.below,
        "claimed": claim.claimed,
        "seeds": 0,
    }
    if not judged:
        return row | {"data": [_why_not(claim, studies, is_reduced, failed)]}
    verdict, effect, look, _ = judged
    low, high = effect.ends
    row |= judged.measured | {"verdict": verdict, "size": judge_size(claim, verdict, effect)}
    row["data"] = list(_basis(claim, studies, judged))
    if claim.claimed is not None and low is not None and high is not None and effect.is_whole:
        side = "above" if claim.claimed > high else "below" if claim.claimed < low else "within"
        row["claimed_is"] = side
    if not is_decided(claim, look.effects):
        row["more_seeds"] = look.wanted - effect.seeds or None
        row["open"] = describe_undecided(low, high, effect.seeds, look.wanted)
    return row


def _why_not(claim: Claim, studies: list[PaperStudy], is_reduced: bool, failed: bool) -> str:
    lacking = [study.dataset for study in studies if study.planned.missing]
    if lacking and claim.measurement != "speed":
        return f"{' and '.join(lacking)} {'are' if lacking[1:] else 'is'} not supplied"
    if is_reduced:
        return "its stored results are not known to be of the stated setting"
    datasets = ", ".join(name for study in studies for name in study.outline.datasets)
    if failed:
        return f"{datasets}, where a training failed"
    awaited = {"sample": "ratings", "speed": "its timings"}.get(str(claim.measurement), "its runs")
    return f"{datasets}, waiting for {awaited}"


def _basis(claim: Claim, studies: list[PaperStudy], judged: Judgement) -> Iterator[str]:
    """Yields what a verdict rests on, and any settings that depart from the built-in reading."""
    contrasts, look = judged.contrasts, judged.look
    found = [each for study in studies for each in _measurements(claim, study)]
    datasets = ", ".join(dict.fromkeys(c.dataset for c in contrasts))
    if claim.measurement == "speed":
        devices = sorted({each.device for each in found if isinstance(each, Speeds)})
        is_untrained = all(isinstance(each, Speeds) and each.is_untrained for each in found)
        models = "untrained models of the size" if is_untrained else "the models"
        yield f"{models} for {datasets}, on {' and '.join(devices)}"
    else:
        is_tested = claim.measure in ("score", "long_sentences") or claim.measurement == "sample"
        sets = dict.fromkeys(c.test_set if is_tested else VALID for c in contrasts)
        yield f"{datasets}; {', '.join(map(set_label, sets))}"
    yield f"{judged.effect.seeds} of {look.wanted} seeds"
    if look.effects[1:]:
        weakest = f"{contrasts[0].system} minus {contrasts[0].against}"
        yield f"{weakest}, the weakest of {len(look.effects)}"
    sources: Any = found or [study.outline for study in studies]
    yield from (text for each in sources if each.departures for text in each.departures.changes)


def _evidence(judged: Judgement, setting: list[str]) -> dict[str, Any]:
    first, effect = judged.contrasts[0], judged.effect
    row = judged.measured | {
        "study": " ".join(dict.fromkeys(c.study.outline.name for c in judged.contrasts)),
        "dataset": ", ".join(dict.fromkeys(c.dataset for c in judged.contrasts)),
        "setting": "; ".join(dict.fromkeys(setting)),
        "system": first.system,
        "against": first.against,
        "test_set": first.test_set if first.claim.measure in ("score", "long_sentences") else "",
        "unit": unit_of(first.claim, [c.study for c in judged.contrasts]),
        "planned_seeds": judged.look.wanted,
        "finding": FINDINGS[judged.verdict],
    }
    # The interval of a few seeds can be narrow by luck, so none is given until all have run.
    return row if effect.is_whole else row | {"ci_low": None, "ci_high": None}


def _summary(row: dict[str, Any]) -> str:
    if row["ci_low"] is not None:
        ends = interval(row["ci_low"], row["ci_high"])
        seeds = f"{row['seeds']} seeds, {percent(row['level'])} interval {ends}"
    elif row["seeds"] < row["planned_seeds"]:
        seeds = f"{row['seeds']} of {row['planned_seeds']} seeds"
    else:
        seeds = "one seed"
    ratio = row["compute_ratio"]
    cost = f", {times(ratio)} the compute" if is_unequal(ratio) else ""
    place = f"{row['dataset']} ({row['setting']})" if row["setting"] else row["dataset"]
    return f"{place}: {number(row['effect'], '+.2f')} {row['unit']} [{seeds}{cost}]"
