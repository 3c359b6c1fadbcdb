"""The same settings and seed train the same model as in the first release."""

import json
import re

import pytest

from nmt_repro import paths
from nmt_repro.config.loading import load_config
from nmt_repro.planning.plan import Plan
from pipeline import train_run
from stored import FORMATS, with_upgrade_lines

PINS = FORMATS / "1" / "pins"
LOSSES = json.loads((PINS / "losses.json").read_text())
TOLERANCE = 0.0025  # fairseq logs three decimals, and processors round differently


@pytest.fixture(scope="module")
def runs():
    plan = Plan(load_config(overrides=with_upgrade_lines(PINS / "losses.yaml")))
    return {f"{s}/{run.system}": run for s in plan.config.run for run in plan.runs(s)}


@pytest.fixture(scope="module")
def working_folder(tmp_path_factory):
    """One for all, since they share a corpus and drafters."""
    return tmp_path_factory.mktemp("losses")


def logged(run):
    """By update. The gradient's norm shows what a loss does not, such as a lost `detach`."""
    log = train_run(run).with_name(paths.TRAINING_LOG).read_text()
    updates = list(map(json.loads, re.findall(r"\| train_inner \| (.*)", log)))
    return {name: [float(update[name]) for update in updates] for name in ("loss", "gnorm")}


@pytest.mark.slow
@pytest.mark.parametrize("name", LOSSES)
def test_the_first_losses_are_those_of_the_release(name, runs, working_folder, monkeypatch):
    monkeypatch.chdir(working_folder)
    pinned = {key: pytest.approx(values, abs=TOLERANCE) for key, values in LOSSES[name].items()}
    assert logged(runs[name]) == pinned
