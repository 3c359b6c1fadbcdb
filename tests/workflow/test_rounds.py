"""Seeds that are added at planned looks, with the real Snakemake."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from helpers import read_csv, reproduce, stamps, wait_for
from nmt_repro.paths import PROJECT

pytestmark = pytest.mark.slow

# In `damaged`, the agreement drowns the loss of the translation.
CONFIG = """\
run: [mine]
datasets:
  own: {languages: [de, en], generated: {train: 1000, valid: 10, test: 100}, metrics: [chrf]}
recipes:
  smoke: {extends: smoke, encoder_layers: 1, lr: 0.012, max_updates: 80, save_every: 40}
systems:
  damaged: {extends: funmt, lambda_a: 1e6, agreement_start_fraction: 0}
  similar: {decoder_layers: 3}
studies:
  mine:
    datasets: [own]
    recipe: smoke
    systems: [transformer, damaged, similar]
    seeds: [1, 2, 3]
    max_seeds: 4
    margin: 0.01
    tables: [effects]
    figures: []
"""


def test_an_undecided_system_alone_gets_more_seeds_and_a_restart_is_no_further_look(tmp_path):
    Path("mine.yaml").write_text(CONFIG)
    options, study = ["-d", "work", "--configfile", "mine.yaml"], Path("work/results/studies/mine")
    with subprocess.Popen([PROJECT / "reproduce", *options], start_new_session=True) as driver:
        wait_for(lambda: len(list(Path("work/results/models").glob("*"))) > 9, driver)
        os.killpg(driver.pid, signal.SIGKILL)  # in its second round, which it began by itself
    first_look = read_csv(study / "effects.csv")
    assert [(row["conclusion"], row["seeds"]) for row in first_look] == [
        *[("worse", "3"), ("undecided", "3")]
    ]

    (study / "seeds.json").write_text("")  # it follows from the scores
    assert "damaged is worse than transformer on test" in reproduce(tmp_path, *options)
    systems = Path("work/results/runs/own/smoke").iterdir()
    seeds = {system.name: len(list(system.iterdir())) for system in systems}
    assert seeds == {"transformer": 4, "damaged": 3, "similar": 4}
    damaged, similar = read_csv(study / "effects.csv")
    assert damaged == first_look[0] and similar["seeds"] == "4"

    before = stamps(Path("work/results"))
    assert "Everything is up to date." in reproduce(tmp_path, *options)
    assert stamps(Path("work/results")) == before
