"""What a paper's records say, in sentences: its verdicts, its other evidence, and what is left."""

import json
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

import pandas as pd

from nmt_repro.config.papers import TARGET_SUFFIX
from nmt_repro.labels import hours_text, interval, is_unequal, listed, number, percent, times
from nmt_repro.reporting.paper_results import CONTROL, PaperResults, Question, Row

FEWEST_SHOWN = 4  # results of smaller studies on the first screen, even if they are undecided
AGREEMENT = {
    "agrees": "This agrees with the claim.",
    "disagrees": "This goes against the claim.",
    "undecided": "This leaves it undecided.",
}
SIZES = {
    "smaller than claimed": " That is smaller than claimed.",
    "larger than claimed": " That is larger than claimed.",
    "ruled out": " The claimed size is ruled out.",
}


class Finding(NamedTuple):
    heading: str
    sentences: list[str]


def measured(row: Row) -> str:
    """Returns an effect with its unit, its interval, and any difference in compute."""
    unit = row.unit if row.unit.startswith("%") else f" {row.unit}"
    planned = getattr(row, "planned_seeds", row.seeds)
    if pd.notna(row.ci_low):
        basis = (
            f"{percent(row.level)} interval {interval(row.ci_low, row.ci_high)}, {row.seeds} seeds"
        )
    else:
        basis = f"{row.seeds} of {planned} seeds so far" if row.seeds < planned else "one seed"
    cost = f", with {times(row.compute_ratio)} the training compute"
    return f"{number(row.effect, '+.2f')}{unit} ({basis}){cost * is_unequal(row.compute_ratio)}"


def verdict_in_words(row: Row) -> str:
    words = {"supported": "holds", "contradicted": "does not hold", "inconclusive": "undecided"}
    sizes = {
        "smaller than claimed": ", but is smaller than claimed",
        "larger than claimed": ", and is larger than claimed",
        "ruled out": ", and the claimed size is ruled out",
    }
    return words.get(row.verdict, "untested") + sizes.get(row.size, "")


def place(paper: PaperResults, question: Question, row: Row) -> str:
    """Returns where a piece of evidence is from, in words that tell it from its neighbours."""
    studies = [paper.study(name) for name in row.study.split()]
    if studies[1:] or row.study in paper.studies:
        return f"{row.dataset} ({row.setting})"
    outline, record = studies[0].outline, studies[0].record
    name = outline.datasets[row.dataset].label(row.dataset)
    if outline.equal == "compute":
        return f"{name}, at equal compute"
    alike = [other for other in question.evidence if other.dataset == row.dataset]
    runs = record.trained(row.dataset, row.system) if record else []
    if (
        runs
        and sum(paper.study(other.study.split()[0]).outline.equal == "updates" for other in alike)
        > 1
    ):
        return f"{name}, {runs[0].updates:,} updates"
    return name


def distance(paper: PaperResults, question: Question, row: Row) -> str:
    """Returns how far a smaller study is from the nearest setting in which the claim is made."""
    record = row.study in paper.others and paper.others[row.study].record
    if not record or row.dataset not in record.data:
        return ""
    if not (runs := record.trained(row.dataset, row.against)):
        return ""
    text = (
        f"That study has {record.data[row.dataset].pairs['kept']:,} training pairs and a model of "
        f"{runs[0].parameters / 1e6:.2g} million parameters."
    )
    named = (paper.studies[name] for r in question.rows for name in paper.claims[r.id].study)
    sized = [study for study in named if study.planned.flops and not study.reductions()]
    if not sized:
        return text
    nearest = min(sized, key=lambda study: study.planned.flops or 0)
    size = nearest.planned
    text += (
        f" The paper's nearest setting, {nearest.label()}, has {size.pairs:,} pairs and about "
        f"{(size.parameters or 0) / 1e6:.0f} million parameters"
    )
    if flops := record.training_flops(row.dataset, row.against):
        text += (
            f", and takes about {float(f'{(size.flops or 0) / flops:.1g}'):,.0f} times the compute"
        )
    return f"{text}."


def findings(paper: PaperResults) -> list[Finding]:
    """Returns what holds, what does not, what smaller studies say, and what is untested."""
    rows = list(paper.verdicts.itertuples())
    by_heading: dict[str, list[str]] = {"Holds": [], "Does not hold": [], "Undecided": []}
    for row in (row for row in rows if row.verdict != "not run"):
        heading = {"supported": "Holds", "contradicted": "Does not hold"}.get(
            row.verdict, "Undecided"
        )
        result = measured(row) if row.seeds else "a training failed"
        by_heading[heading].append(f"{row.claim}: {result}.{SIZES.get(row.size, '')}")
    found = [
        Finding("Holds", by_heading["Holds"] or ["No claim has been confirmed so far."]),
        Finding(
            "Does not hold", by_heading["Does not hold"] or ["No claim has been refuted so far."]
        ),
        Finding("Undecided", by_heading["Undecided"]),
        Finding("Untested", list(_untested(rows))),
        Finding(
            "With smaller models or other data, which decide no claim", list(_elsewhere(paper))
        ),
    ]
    return [finding for finding in found if finding.sentences]


def _untested(rows: list[Row]) -> Iterator[str]:
    own = [row for row in rows if row.where != CONTROL] or rows
    if untested := [row for row in own if row.verdict == "not run"]:
        first = f"\N{LEFT DOUBLE QUOTATION MARK}{untested[0].claim}\N{RIGHT DOUBLE QUOTATION MARK}"
        if not untested[1:]:
            yield f"The claim {first} has not been tested at the stated scale."
        elif len(untested) == len(own):
            yield (
                f"None of the {len(own)} claims has been tested at the stated scale. The first is "
                f"{first}."
            )
        else:
            yield (
                f"{len(untested)} of the {len(own)} claims have not been tested at the stated "
                f"scale. The first of them is {first}."
            )


def _elsewhere(paper: PaperResults) -> Iterator[str]:
    """Yields every decided result, favourable or not, and then the first undecided ones.

    A score at equal compute is always shown, even before all its seeds have run, because it may
    reverse a gain at equal updates.
    """
    found, is_needed = [], []
    for question in paper.questions:
        for row in question.evidence:
            outline = paper.study(row.study.split()[0]).outline
            is_fair_score = outline.equal == "compute" and question.claim.measure == "score"
            if is_fair_score or pd.notna(row.ci_low):
                found.append((question, row))
                is_needed.append(is_fair_score or row.finding != "undecided")
    ranked = sorted(range(len(found)), key=lambda n: not is_needed[n])
    count = max(FEWEST_SHOWN, sum(is_needed))
    for question, row in (found[n] for n in sorted(ranked[:count])):
        where = place(paper, question, row)
        yield f"{question.title}, on {where}: {measured(row)}. {AGREEMENT[row.finding]}"
    if rest := len(found[count:]):
        yield f"{rest} further comparison{'s are' if rest > 1 else ' is'} undecided."


class Pending(NamedTuple):
    """Claims that have not run, and that need the same studies."""

    data: str
    claims: list[Row]
    hours: str
    obstacle: str


def pending(paper: PaperResults) -> list[Pending]:
    """Returns them with the cheapest first."""
    groups: dict[tuple[str, bool], list[Row]] = {}
    for row in paper.verdicts[paper.verdicts.verdict == "not run"].itertuples():
        claim = paper.claims[row.id]
        outlines = [paper.studies[name].planned.outline for name in claim.study]
        names = list(dict.fromkeys(d.label(n) for o in outlines for n, d in o.datasets.items()))
        data = listed(names) if len(names) < 3 else f"{len(names)} corpora"
        groups.setdefault((data, claim.measurement == "speed"), []).append(row)
    found = []
    for (data, is_speed), rows in groups.items():
        hours = sorted(filter(None, (paper.record.hours.get(row.id) for row in rows)))
        studies = [paper.studies[name] for row in rows for name in paper.claims[row.id].study]
        obstacles = [paper.record.left_out.get(row.id, "") for row in rows]
        obstacles += ["needs a corpus that you supply"] * any(s.planned.missing for s in studies)
        if is_speed:
            obstacles = ["needs a GPU" * any(paper.claims[row.id].needs_gpu for row in rows)]
        cost = " to ".join(dict.fromkeys(map(hours_text, hours[:1] + hours[-1:])))
        cost = cost.replace(" hours to", " to")
        obstacle = "; ".join(dict.fromkeys(filter(None, obstacles)))
        found.append((hours[:1] or [float("inf")], Pending(data, rows, cost, obstacle)))
    return [each for _, each in sorted(found, key=lambda pair: pair[0])]


def command(paper: PaperResults, claims: list[Row]) -> str:
    chosen = {paper.record.name: {"claims": [row.id for row in claims]}}
    option = json.dumps(chosen).replace('"', "")
    config = "" if paper.record.is_built_in else " --configfile YOUR_CONFIG"
    return f"./reproduce {paper.record.name}{TARGET_SUFFIX}{config} --config 'papers={option}'"


class Calibrated(NamedTuple):
    study: str
    label: str
    ours: float
    seeds: int
    published: float
    source: str


def calibrations(paper: PaperResults) -> Iterator[Calibrated]:
    for each in paper.paper.calibrations:
        if (study := paper.other_study(each.study)) and (results := paper.results(study)):
            rows = results.headline(results.scores, study.dataset)
            rows = rows[(rows.system == study.outline.baseline) & (rows.test_set == each.test_set)]
            if len(rows):
                place = results.label(study.dataset, each.test_set)
                label = f"{place}, in {results.metric_label(study.dataset)}"
                ours = fmean(rows.score)
                yield Calibrated(each.study, label, ours, len(rows), each.score, each.source)
