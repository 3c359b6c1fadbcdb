"""Models that the first release trained still resume, translate and export.

trained.tar.xz is its working folder: trainings that were stopped half-way, and two finished runs,
which have shed their optimisers. expected.json in it has what that release made of them.
"""

import json
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from nmt_repro.cli.commands.finished import find_run
from nmt_repro.config.loading import load_config
from nmt_repro.engine.export import export
from nmt_repro.engine.translate import translate
from nmt_repro.planning.plan import Plan
from nmt_repro.storage.records import TrainingRecord
from nmt_repro.storage.states import ModelState
from pipeline import train_run
from stored import FORMATS, with_upgrade_lines

FINISHED = ["few/fp32/transformer/seed1", "few/fp32/funmt/seed1"]
# fairseq resumes only if the classes of the criterion and the optimiser have the stored names.
# Each of ours is in one of these. The tolerance is for the losses, which are logged in bits.
INTERRUPTED = {
    "few/short/aapa2/seed2": 0.003,
    "few/short/funmt/seed2": 0.003,
    "few/short/future_cost/seed2": 0.003,
    "few/bf16/transformer/seed2": 0.05,
}


@pytest.fixture(autouse=True)
def expected(in_an_empty_folder):
    with tarfile.open(FORMATS / "1" / "trained.tar.xz") as archive:
        archive.extractall(filter="data")
    return json.loads(Path("expected.json").read_text())


def runs():
    plan = Plan(load_config(overrides=with_upgrade_lines(Path("trained.yaml"))))
    return {run.label: run for study in plan.config.run for run in plan.runs(study)}


def losses(record):
    return [point.values["nll_loss"] for point in record.curve]


def translation_by(label):
    translate(find_run(label, Path(), None, None), False, Path("source.de"), Path("out.en"))
    return Path("out.en").read_text().splitlines()


def test_only_the_interrupted_models_are_left_to_train():
    states = {label: ModelState(run.training.fingerprint) for label, run in runs().items()}
    assert {label for label, state in states.items() if state.finished} == set(FINISHED)
    assert {label for label, state in states.items() if state.begun} == set(INTERRUPTED)


@pytest.mark.parametrize("label", INTERRUPTED)
@pytest.mark.slow
def test_an_interrupted_training_resumes(label, expected):
    """Its corpus is prepared afresh, so the subwords too must come out as they did."""
    run = runs()[label]
    record = TrainingRecord.load(train_run(run))
    assert (record.restarts, record.updates) == (1, run.training.recipe.max_updates)
    assert record.started == expected[label]["started"]
    assert losses(record) == pytest.approx(expected[label]["losses"], abs=INTERRUPTED[label])
    log = ModelState(run.training.fingerprint).folder / "train.log"
    assert log.read_text().count("Loaded checkpoint") == 1


@pytest.mark.parametrize("label", FINISHED)
def test_a_finished_run_translates_as_it_did(label, expected, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)  # pytest keeps its own SIGPIPE
    assert translation_by(label) == expected[label]["translation"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("label", "toolkit"), [(FINISHED[0], "ctranslate2"), (FINISHED[1], "fairseq")]
)
def test_its_export_translates_the_same(label, toolkit, expected):
    export(find_run(label, Path(), None, None), toolkit, Path("exported"))
    with Path("source.de").open() as source:
        output = subprocess.check_output([sys.executable, "exported/translate.py"], stdin=source)
    assert output.decode().splitlines() == expected[label]["translation"]
