"""Today's code reads what each release stored, whole, and draws the same conclusions from it."""

import gzip
import json
from pathlib import Path

import pytest

from helpers import read_csv
from nmt_repro.config.loading import load_config
from nmt_repro.evaluation.scores import write_scores
from nmt_repro.planning.plan import Plan
from nmt_repro.reporting.report import redraw
from nmt_repro.storage import records, study_records
from nmt_repro.storage.states import ModelState
from stored import RUN, restore

KINDS = {
    "attempts.json": records.Attempts,
    "run.json": records.RunRecord,
    "selection.json": records.SelectionRecord,
    "statistics.json.gz": records.Statistics,
    "stats.json": records.DataStats,
    "study.json.gz": study_records.StudyRecord,
    "training.json": records.TrainingRecord,
}
STUDY = Path("results/studies/tiny")


@pytest.fixture(autouse=True, params=range(1, records.FORMAT_VERSION + 1))
def release(in_an_empty_folder, request):
    restore(request.param)


def test_no_stored_value_is_lost():
    files = list(Path("results").rglob("*.json*"))
    assert {file.name for file in files} == KINDS.keys()
    for file in files:
        text = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        loaded = KINDS[file.name].load(file).model_dump(mode="json", exclude_unset=True)
        assert loaded == json.loads(text)


def test_its_config_still_means_its_finished_trainings():
    runs = {run.system: run for run in Plan(load_config([Path("tiny.yaml")])).runs("tiny")}
    assert [ModelState(run.training.fingerprint).finished for run in runs.values()] == [True] * 2
    assert runs["funmt"].key == records.RunRecord.load(RUN / "run.json").key


def test_its_scores_and_its_report_are_made_again():
    before = {file: read_csv(file) for file in STUDY.glob("*.csv")}
    assert len(before) == 3 and all(before.values())
    for file in before:
        file.unlink()
    write_scores(STUDY / "study.json.gz")
    assert {file: read_csv(file) for file in before} == before
    redraw(STUDY / "study.json.gz")
    assert "funmt" in (STUDY / "report.html").read_text()
