"""Today's code reads what each release stored, whole, and draws the same conclusions from it."""

from pathlib import Path

import pytest

from helpers import read_csv
from nmt_repro.config.loading import load_config
from nmt_repro.evaluation.scores import write_scores
from nmt_repro.planning.plan import Plan
from nmt_repro.reporting.report import redraw
from nmt_repro.storage import records
from nmt_repro.storage.states import ModelState
from stored import RUN, assert_records_open_whole, restore, with_upgrade_lines

STUDY = Path("results/studies/tiny")


@pytest.fixture(autouse=True, params=range(1, records.FORMAT_VERSION + 1))
def release(in_an_empty_folder, request):
    restore(request.param)


def test_no_stored_value_is_lost():
    assert_records_open_whole()


def test_its_config_still_means_its_finished_trainings():
    config = load_config(overrides=with_upgrade_lines(Path("tiny.yaml")))
    runs = {run.system: run for run in Plan(config).runs("tiny")}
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
