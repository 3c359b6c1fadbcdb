"""Equal compute, and seeds that are added at planned looks, with the real Snakemake."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from helpers import read_csv, reproduce, stamps, wait_for
from nmt_repro.paths import PROJECT

pytestmark = pytest.mark.slow

# In `damaged`, the agreement drowns the loss of the translation.
CONFIG = """\
run: [mine]
datasets:
  own: {languages: [de, en], generated: {train: 1000, valid: 10, test: 100}, metrics: [chrf],
        segmentation: bpe}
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
    equal: compute
    margin: 0.01
    tables: [effects]
    figures: []
"""


def test_an_undecided_system_alone_gets_more_seeds_and_a_restart_is_no_further_look(tmp_path):
    Path("mine.yaml").write_text(CONFIG)
    options, study = ["-d", "work", "--configfile", "mine.yaml"], Path("work/results/studies/mine")
    with subprocess.Popen([PROJECT / "reproduce", *options], start_new_session=True) as driver:
        wait_for(lambda: len(list(Path("work/results/models").glob("?" * 16))) > 9, driver)
        os.killpg(driver.pid, signal.SIGKILL)  # in its third round, which it began by itself
    first_look = read_csv(study / "effects.csv")
    assert [(row["conclusion"], row["seeds"]) for row in first_look] == [
        *[("worse", "3"), ("undecided", "3")]
    ]

    (study / "seeds.json").write_text("")  # it follows from the scores
    assert "damaged is worse than transformer on the test set" in reproduce(tmp_path, *options)
    systems = Path("work/results/runs/own").glob("*/*")
    seeds = {system.name: len(list(system.iterdir())) for system in systems}
    assert seeds == {"transformer": 4, "damaged": 3, "similar": 4}
    damaged, similar = read_csv(study / "effects.csv")
    assert damaged == first_look[0] and similar["seeds"] == "4"
    costs = {row["system"]: row for row in read_csv(study / "costs.csv")}
    flops = [int(row["training_flops"]) for row in costs.values()]
    assert max(flops) / min(flops) < 1.05
    assert int(costs["transformer"]["updates"]) > int(costs["damaged"]["updates"]) == 80

    before = stamps(Path("work/results"))
    assert "Everything is up to date." in reproduce(tmp_path, *options)
    assert stamps(Path("work/results")) == before


TUNED = """\
run: [mine]
datasets:
  own: {languages: [de, en], generated: {train: 300, valid: 10, test: 20}, metrics: [chrf],
        segmentation: bpe}
studies:
  mine:
    datasets: [own]
    recipe: smoke
    systems: [transformer, funmt]
    tune: {lr: [1e30, 1e-7, 0.01]}
    seeds: [1, 2]
    max_seeds: 3
    margin: 0.0001
    tables: [effects, tuning]
    figures: []
"""


@pytest.mark.thorough
def test_a_tuning_outlasts_an_interrupt_a_kill_and_pruning_and_then_adds_seeds(tmp_path):
    Path("mine.yaml").write_text(TUNED)
    options, study = ["--configfile", "mine.yaml", "--cores=1"], Path("results/studies/mine")
    moments = {signal.SIGINT: "models/*/failure.json", signal.SIGKILL: "runs/*/*/*/*/run.json"}
    for stop, sign in moments.items():
        with subprocess.Popen([PROJECT / "reproduce", *options], start_new_session=True) as driver:
            wait_for(lambda sign=sign: list(Path("results").glob(sign)), driver)
            time.sleep(3)
            os.killpg(driver.pid, stop)
        assert driver.returncode  # it did not start again by itself
        reproduce(tmp_path, "prune")
    trained = stamps(Path("results/models"), "training.json")
    printed = reproduce(tmp_path, *options)
    assert "scores near 0 are expected" in printed and "failed" not in printed
    assert trained.items() <= stamps(Path("results/models"), "training.json").items()
    assert [row["seeds"] for row in read_csv(study / "effects.csv")] == ["3"]
    assert len(list(Path("results/models").iterdir())) == 2 * (3 + 2)
    assert "Everything is up to date." in reproduce(tmp_path, *options)
    assert reproduce(tmp_path, "status").count("finished") == 8

    grid = (study / "tables/tuning.md").read_text()
    reproduce(tmp_path, "publish", *options)
    shutil.copytree("results/published", "laptop/results/published")
    reproduce(tmp_path, "figures", "-d", "laptop")
    assert Path("laptop/results/published/mine/tables/tuning.md").read_text() == grid
