"""results/published/ follows from its own records, and the pages quote it as it is."""

import re
import statistics

import pytest

from helpers import read_csv
from nmt_repro.labels import mean_and_sd, number
from nmt_repro.paths import PROJECT
from nmt_repro.storage.study_records import StudyRecord

PUBLISHED = PROJECT / "results/published"
TABLES = {  # in their order, each with the systems that it leaves to the one before
    "iwslt14_sample": (),
    "ted_equal_compute": (),
    "ted_future": (),
    "iwslt14_sample_controls": ("stack3", "funmt"),
    "multi30k": (),
    "multi30k_variants": (),
    "multi30k_rivals": (),
}


def text_of(page):
    return (PROJECT / page).read_text(encoding="utf-8")


def effect_of(row):
    numbers = (row.get(name) for name in ("effect", "ci_low", "ci_high"))
    effect, low, high = (text and number(float(text), "+.2f") for text in numbers)
    return f"{effect} ({low} to {high})" if low else effect or ""


def rows_of(study):
    """System, seeds, BLEU on each test set, and the effects on all pooled."""
    [dataset] = StudyRecord.load(PUBLISHED / study / "study.json.gz").datasets.values()
    scores = read_csv(PUBLISHED / study / "scores.csv", metric=dataset.metrics[0])
    whole = "pooled" if dataset.test_sets[1:] else dataset.test_sets[0]
    for system in dict.fromkeys(row["system"] for row in scores if row["test_set"] == whole):
        if system in TABLES[study]:
            continue
        cells = []
        for name in dataset.test_sets:
            own = [r for r in scores if (r["system"], r["test_set"]) == (system, name)]
            values = [float(row["score"]) for row in own]
            sd = statistics.stdev(values) if values[1:] else None
            cells.append(mean_and_sd(statistics.fmean(values), sd))
        for metric in dataset.metrics:
            where = dict(system=system, metric=metric, test_set=whole)
            for row in read_csv(PUBLISHED / study / "effects.csv", **where) or [{}]:
                cells.append(effect_of(row))
        yield f"| `{system}` | {len(values)} | {' | '.join(cells)} |"


def test_the_measurements_have_the_published_scores():
    rows = re.findall(r"(?m)^\| `\w+` \| \d \|.*", text_of("docs/measurements.md"))
    assert rows == [row for study in TABLES for row in rows_of(study)]


def test_the_readme_has_the_published_effects_and_none_of_a_single_seed():
    ted = dict(metric="tokenized_bleu", test_set="test")
    columns = [
        read_csv(PUBLISHED / "iwslt14_sample_controls/effects.csv", **ted)
        + read_csv(PUBLISHED / "iwslt14_sample/effects.csv", **ted),  # last, for its more seeds
        read_csv(PUBLISHED / "multi30k/effects.csv", metric="bleu", test_set="pooled"),
    ]
    cells = [
        {
            row["system"]: f"{effect_of(row)}, {row['seeds']} seeds" if row["ci_low"] else "1 seed"
            for row in rows
        }
        for rows in columns
    ]
    rows = re.findall(r"(?m)^\| `(\w+)`.* \| (.*) \| (.*) \|$", text_of("README.md"))
    assert rows == [(name, *(each.get(name, "not run") for each in cells)) for name in cells[1]]
    decided = [row for rows in columns for row in rows if row["conclusion"] != "undecided"]
    headline = [(row["dataset"], row["system"], row["conclusion"]) for row in decided]
    assert headline == [("iwslt14_sample", "funmt", "better")]


@pytest.mark.parametrize(
    ("study", "system", "conclusion"),
    [("ted_equal_compute", "funmt", "worse"), ("ted_future", "funmt", "undecided")],
)
def test_the_readme_has_each_primary_effect_with_its_seeds(study, system, conclusion):
    [row] = read_csv(PUBLISHED / study / "effects.csv", system=system, metric="tokenized_bleu")
    assert float(row["compute_ratio"]) == pytest.approx(1, abs=0.05)
    assert (row["seeds"], row["conclusion"]) == (row["planned_seeds"], conclusion)
    assert f"{effect_of(row)} over {row['seeds']} seeds" in text_of("README.md")


def test_the_measurements_have_the_published_range_of_each_systems_probe():
    members = StudyRecord.load(PUBLISHED / "ted_future/study.json.gz").statistics
    bits = {
        system: [member.probe.future_bits for member in members if member.system == system]
        for system in ("transformer", "funmt", "funmt_forward_twin")
    }
    assert min(bits["funmt"] + bits["funmt_forward_twin"]) > max(bits["transformer"])
    for system, each in bits.items():
        row = f"| `{system}` | {min(each):.2f} to {max(each):.2f} |"
        assert row in text_of("docs/measurements.md")
    [claim] = read_csv(PUBLISHED / "papers/funmt/evidence.csv", id="future_iwslt14")
    assert effect_of(claim).replace(" (", " bits (") in text_of("docs/measurements.md")


def test_the_calibration_is_near_the_published_score_and_quoted_as_it_is():
    where = dict(test_set="test2016", metric="tokenized_bleu")
    [row] = read_csv(PUBLISHED / "calibration_multi30k/scores.csv", **where)
    score = float(row["score"])
    assert score == pytest.approx(41.02, abs=0.7)
    assert f"**{score:.2f}**" in text_of("README.md")
    assert f"| {score:.2f} | 41.02 |" in text_of("docs/measurements.md")
