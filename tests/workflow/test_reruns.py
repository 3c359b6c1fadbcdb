"""What runs again after a change, a failure or a killed driver, with the real Snakemake."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from helpers import OWN_CORPUS, copy_of_project, read_csv, reproduce, stamps, wait_for, write_corpus
from nmt_repro.config.loading import load_config
from nmt_repro.planning.plan import Plan
from nmt_repro.storage.receipts import Receipt
from nmt_repro.workflow.unfinished import study_so_far
from trainings import assert_same_weights

pytestmark = pytest.mark.slow

RUN = "results/runs/own/smoke/funmt/seed1"
CONFIG = OWN_CORPUS.replace("[transformer, funmt]", "[funmt]") + (
    "    tables: [scores]\n    figures: [by_length]\n"
    "recipes:\n  smoke: {extends: smoke, max_updates: 120}\n"
)

DRAW = {"write_table": 1, "draw_figure": 1, "write_report": 1}
COMPARE = DRAW | {"compare_systems": 1}
PAGE = {"write_translations": 1}
COLLECT = COMPARE | PAGE | {"collect_study": 1}
SCORE = COLLECT | {"score_run": 1}
COPY = SCORE | {"copy_translation": 2}
NAME = COPY | {"record_run": 1}
DECODE = NAME | {"select_weights": 1, "decode_source": 1}
TRAIN = DECODE | {"train_model": 1}


def run(project, *arguments, **options):
    files = sorted(project.glob("mine*.yaml"))
    return reproduce(project, *arguments, "--configfile", *files, project=project, **options)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A study whose driver was killed during the training, and started again."""
    project = copy_of_project(tmp_path_factory.mktemp("reruns") / "project")
    write_corpus(project)
    (project / "mine.yaml").write_text(CONFIG)
    command = [project / "reproduce", "--configfile", "mine.yaml"]
    with subprocess.Popen(command, cwd=project, stderr=subprocess.DEVNULL) as driver:
        wait_for(lambda: list(project.glob("results/models/*/checkpoint_last.pt")), driver)
        driver.send_signal(signal.SIGSTOP)  # or it might finish first
        second = run(project, succeeds=False)
        driver.kill()
    assert second.startswith(f"Error: process {driver.pid} on ") and second.count("\n") == 1
    run(project)
    return project


@pytest.fixture
def project(finished, tmp_path):
    """Every test thus starts from a folder that has been moved."""
    return shutil.copytree(finished, tmp_path / "moved", symlinks=True)


def config(text):
    return lambda project: (project / "mine2.yaml").write_text(text)


def edit(*names):
    def append(project):
        for name in names:
            with (project / name).open("a") as file:
                file.write("# an edit\n")

    return append


def delete(*names):
    return lambda project: [shutil.rmtree(project / name) for name in names]


def delete_files(*names):
    return lambda project: [file.unlink() for name in names for file in project.rglob(name)]


def both(first, second):
    return lambda project: (first(project), second(project))


def killed_scoring(project):
    (project / RUN / "statistics.json.gz").unlink()
    Receipt(inputs={}).save(project / Receipt.path(f"{RUN}/statistics.json.gz"))


def second_test_set(project):
    write_corpus(project, more=5)
    sets = "news: {source: news.de, target: news.en}, more: {source: more.de, target: more.en}"
    config(f"datasets: {{own: {{extends: own, test: {{{sets}}}}}}}")(project)


def corrected_reference(project):
    (project / "news.en").write_text((project / "news.en").read_text().replace("dog", "hound"))


def saved_on_windows(project):
    (project / "train.de").write_bytes((project / "train.de").read_bytes().replace(b"\n", b"\r\n"))


CODE = "workflow_scripts/nmt_repro"
CHANGES = {
    "moving the folder": (lambda _: None, [], {}),
    "new times on all files": (lambda p: [os.utime(f) for f in sorted(stamps(p))[::-1]], [], {}),
    "losing the receipts": (
        delete("results/receipts"),
        [],
        NAME | {"check_dataset": 1, "check_limit": 1},
    ),
    "losing .snakemake": (delete(".snakemake"), [], {}),
    "deleting prepared data": (delete("results/prepared"), [], {}),
    "deleting the models": (delete("results/models"), [], {}),
    "saving the corpus again": (saved_on_windows, [], {}),
    "editing the models, the engine, a rule or an environment": (
        edit(
            "workflow_scripts/nmt_repro_fairseq/funmt/model.py",
            *(f"{CODE}/engine/train.py", "rules/train.smk", "envs/fairseq.yaml"),
        ),
        [],
        {},
    ),
    "asking for a gpu": (config("recipes: {smoke: {extends: smoke, gpu: true}}"), [], {}),
    "editing a plot": (edit(f"{CODE}/reporting/figures.py"), [], DRAW),
    "editing a module that only others import": (edit(f"{CODE}/config/looks.py"), [], COMPARE),
    "editing the bootstrap": (edit(f"{CODE}/evaluation/bootstrap.py"), [], COMPARE),
    "editing a metric": (edit(f"{CODE}/text/metrics.py"), [], SCORE),
    "another figure": (
        config("studies: {mine: {extends: mine, figures: [by_length, agreement]}}"),
        [],
        COLLECT | {"draw_figure": 2},
    ),
    "other metrics": (config("datasets: {own: {extends: own, metrics: [bleu]}}"), [], NAME),
    "a corrected reference": (
        corrected_reference,
        [],
        NAME | {"check_dataset": 1, "check_limit": 1},
    ),
    "another test set": (
        second_test_set,
        [],
        NAME | {"check_dataset": 1, "check_limit": 1, "decode_source": 1, "copy_translation": 3},
    ),
    "another beam": (config("recipes: {smoke: {extends: smoke, beam: 2}}"), [], DECODE),
    "another seed": (config("studies: {mine: {extends: mine, seeds: [1, 2]}}"), [], TRAIN),
    "another rate, without the run's records": (
        both(config("recipes: {smoke: {extends: smoke, lr: 0.001}}"), delete_files("run.json")),
        [],
        TRAIN,
    ),
    "a reference, without the study's record": (
        both(corrected_reference, delete_files("study.json.gz", "statistics.json.gz", "run.json")),
        ["results/studies/mine/scores.csv"],
        {rule: n for rule, n in NAME.items() if rule not in DRAW | PAGE}
        | {"check_dataset": 1, "check_limit": 1},
    ),
    "a scoring that was killed": (killed_scoring, [], SCORE),
    "another rate": (config("recipes: {smoke: {extends: smoke, lr: 0.001}}"), [], TRAIN),
    "forcing a figure": (
        lambda _: None,
        ["results/studies/mine/figures/by_length.pdf", "--force"],
        {"draw_figure": 1},
    ),
    "forcing the selection of a run": (lambda _: None, ["--forcerun", "select_weights"], DECODE),
    "forcing the decoding of a run": (
        lambda _: None,
        [f"{RUN}/statistics.json.gz", "--forcerun", "decode_source"],
        {"decode_source": 1, "copy_translation": 1, "score_run": 1},
    ),
}


@pytest.mark.parametrize("name", CHANGES)
def test_which_rules_run_again(project, name):
    change, arguments, expected = CHANGES[name]
    change(project)
    counts = re.findall(r"^(\w+) +(\d+)$", run(project, *arguments, "--dry-run"), re.MULTILINE)
    assert {rule: int(n) for rule, n in counts if rule not in ("all", "total")} == expected


def test_only_retrain_repeats_a_training_and_a_killed_driver_did_it_no_harm(project, monkeypatch):
    [model] = project.glob("results/models/*")
    assert json.loads((model / "training.json").read_text())["restarts"] == 0
    checkpoints = stamps(model, "checkpoint_*_*.pt")
    run(project, f"{RUN}/run.json", "--forcerun", "train_model")
    assert stamps(model, "checkpoint_*_*.pt") == checkpoints

    run(project, "retrain", RUN)
    assert "own/smoke/funmt/seed1   not run" in run(project, "plan")
    monkeypatch.chdir(project)
    assert not study_so_far(Plan(load_config([Path("mine.yaml")])), "mine")["statistics"]
    assert "Training own/smoke/funmt/seed1: done" in run(project, f"{RUN}/run.json")
    [retired] = project.glob("results/retired/*")
    assert_same_weights(model, retired)


def test_prune_keeps_the_study_up_to_date(project):
    assert "takes no other target" in run(project, "prune", "mine", succeeds=False)
    assert "Finished models: 1, with 1 pruned" in run(project, "prune")
    assert len(list(project.glob("results/models/*/checkpoint*.pt"))) == 2  # the last, and its link
    assert "Everything is up to date." in run(project)
    assert "prune_model" in run(project, "prune", "-n")  # a later selection may free more


def test_a_diverged_run_is_reported_and_not_retried(project):
    config(
        "systems: {wild: {extends: funmt, lambda_a: 1e300, agreement_start_fraction: 0}}\n"
        "studies: {mine: {extends: mine, systems: [funmt, wild]}}"
    )(project)
    output = run(project, "--retries", "3", succeeds=False)
    assert output.count("Error: The training diverged") == 1 and "Traceback" not in output
    study = project / "results/studies/mine"
    assert f"The report so far: {study / 'report.html'}" in output
    assert (
        "wild on own: seed 1 failed. The training diverged" in (study / "report.html").read_text()
    )
    assert {row["system"] for row in read_csv(study / "scores.csv")} == {"funmt"}


def test_snakemakes_own_report_and_dag(project):
    assert "train_model" in run(project, "--dag")
    run(project, "--report", "snakemake.html")
    assert "by_length.png" in Path(project, "snakemake.html").read_text()
