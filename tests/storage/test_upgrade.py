"""A working folder of an earlier release opens, and with the changelog's lines trains nothing.

Each archive in formats/1/folders/ has the config, the corpus and the records of a study that the
commit of its name ran. The checkpoints are left out: test_stored_models.py has such files.
"""

import re
import tarfile
from pathlib import Path

import pytest

from helpers import read_csv
from nmt_repro import paths
from nmt_repro.config.loading import load_config
from nmt_repro.errors import UserError
from nmt_repro.evaluation.scores import write_scores
from nmt_repro.planning.plan import Plan
from nmt_repro.storage.records import RunRecord, View
from nmt_repro.storage.states import ModelState
from nmt_repro.workflow.preflight import check_external, check_run
from stored import FORMATS, assert_records_open_whole, with_upgrade_lines

KEEPING = {
    "given": {"segmentation: bpe", "remove_overlap: false"},
    "exact": {"segmentation: bpe", "remove_overlap: exact"},
    "held_out": {"segmentation: bpe", "remove_overlap: false", "hold_out: {sets: [test]}"},
}


@pytest.fixture(autouse=True, params=["a06106f", "4c901cd"])
def folder(in_an_empty_folder, request):
    with tarfile.open(FORMATS / "1" / "folders" / f"{request.param}.tar.xz") as archive:
        archive.extractall(filter="data")


def test_every_record_opens_whole_and_gives_the_same_scores():
    assert_records_open_whole()
    scores = Path(paths.SCORES.format(study="mine"))
    before = read_csv(scores)
    scores.unlink()
    write_scores(scores.with_name("study.json.gz"))
    assert len(before) > 10 and read_csv(scores) == before


def test_its_config_as_it_is_stops_and_names_the_lines_that_keep_each_model():
    named = {}
    for run in Plan(load_config([Path("mine.yaml")])).runs("mine"):
        with pytest.raises(UserError) as raised:
            list(check_run(run))
        [sentence] = re.findall("To keep your models.*", str(raised.value))
        named[run.data.name] = set(re.findall("`(.*?)`", sentence))
    assert named == KEEPING


def test_with_the_upgrade_lines_nothing_is_trained_or_decoded_again():
    plan = Plan(load_config(overrides=with_upgrade_lines(Path("mine.yaml"))))
    runs = list(plan.runs("mine"))
    assert len(runs) == 3
    for run in runs:
        assert list(check_run(run)) == [] and ModelState(run.training.fingerprint).finished
        assert Path(paths.SELECTION.format(**run.hashes)).exists()
        assert RunRecord.load(Path(paths.RUN_RECORD.format(**run.names))).key == run.key
    [external] = plan.externals("mine")
    assert list(check_external(external)) == []
    assert View.key_of(Path(external.statistics)) == external.key
