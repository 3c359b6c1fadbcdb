"""Runs that were made on several machines add up to one published record."""

from pathlib import Path

from helpers import config_of
from nmt_repro.evaluation.publish import publish
from nmt_repro.planning.plan import Plan
from nmt_repro.storage.records import RunRecord
from nmt_repro.storage.study_records import StudyRecord, Unfinished
from planted import statistics

SYSTEMS = ("transformer", "funmt")


def published(study, scores, key="k", selection="overall"):
    """`scores` are those of the runs that this machine has."""
    outline = Plan(config_of("run: [demo]")).outline("demo")
    outline.selections.insert(0, selection)
    for system, score in scores.items():
        scored = [("overall", "bleu"), ("last", "bleu")]
        statistics(system, 1, score, scored=scored).save(Path(f"{system}.json"))
    lacking = [
        Unfinished(dataset="d", system=system, seed=1, state="running", cause="")
        for system in SYSTEMS
        if system not in scores
    ]
    files, output = [Path(f"{s}.json") for s in scores], Path("published", study, "study.json.gz")
    publish(outline, [("d", s, key, "r") for s in SYSTEMS], files, {}, [], lacking, output)
    record = StudyRecord.load(output)
    assert {s.selection for each in record.statistics for s in each.scored} <= {selection}
    assert {each.state for each in record.unfinished} <= {"not run"}
    runs = map(RunRecord.load, output.parent.glob("runs/*.json"))
    found = {run.system: run.selection.candidates[0].score for run in runs}
    assert found.keys() == {each.system for each in record.statistics}
    return found, [each.system for each in record.unfinished]


def test_a_published_run_stands_until_it_is_redone_or_its_settings_change():
    assert published("a", {"transformer": 30}) == ({"transformer": 30}, ["funmt"])
    both = {"transformer": 30, "funmt": 31}
    assert published("a", {"funmt": 31}) == (both, [])
    assert published("b", {"transformer": 99}) == (both | {"transformer": 99}, [])
    assert published("a", {}) == (both, [])
    assert published("c", {"funmt": 31}, selection="last") == ({"funmt": 31}, ["transformer"])
    assert published("a", {}, key="other") == ({}, list(SYSTEMS))
