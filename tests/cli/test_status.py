"""`status` for each state of a run, and the locks by which it knows a running one."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from helpers import OWN_CORPUS, config_of, stamps, write_corpus
from nmt_repro.cli.status import print_status, status_of
from nmt_repro.config.loading import load_config
from nmt_repro.paths import SCRIPTS
from nmt_repro.planning.plan import Plan
from nmt_repro.storage.locks import holder, locked
from nmt_repro.storage.records import Failure, Progress
from nmt_repro.storage.states import ModelState
from nmt_repro.workflow.slurm import QueuedJob
from stored import FORMATS, restore, with_upgrade_lines

HOLD = """
import sys, pathlib, nmt_repro.storage.locks as locks
with locks.locked(pathlib.Path(sys.argv[1])):
    with locks.locked(pathlib.Path(sys.argv[1]), shared=True):
        pass
    print(flush=True)
    input()
"""


@contextmanager
def held_by_job(folder, job):
    environment = os.environ | {"PYTHONPATH": str(SCRIPTS), "SLURM_JOB_ID": job}
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-c", HOLD, folder], env=environment, **pipes
    ) as process:
        process.stdout.readline()
        yield
        process.kill()


def test_a_lock_names_its_holder_outlasts_a_nested_one_and_ends_with_a_kill():
    with held_by_job(".", "77"):
        assert holder(Path()).startswith("Slurm job 77 on ")
        assert "POSIX" in next(
            line
            for line in Path("/proc/locks").read_text().splitlines()
            if f":{Path('lock').stat().st_ino} " in line
        )
    assert holder(Path()) == ""
    with locked(Path()):
        assert str(os.getpid()) in holder(Path())


@pytest.fixture
def plan():
    write_corpus()
    return Plan(config_of(OWN_CORPUS, "studies: {mine: {extends: mine, seeds: [1, 2]}}"))


def model_of(plan, name):
    return ModelState(plan.named_run(f"own/smoke/{name}").training.fingerprint)


def test_untouched_running_and_failed_runs_are_told_apart_and_nothing_is_written(plan, capsys):
    running, diverged, crashed = (
        model_of(plan, name) for name in ("transformer/seed2", "funmt/seed1", "funmt/seed2")
    )
    progress = Progress(done=0.6, seconds_left=3700, nll_loss=1, updates=12)
    progress.save(running.folder / "progress.json")
    failure = Failure(cause="diverged", message="The training diverged.", repeats=True)
    failure.save(diverged.folder / "failure.json")
    log = Path(f"results/logs/train_model/{crashed.fingerprint}.log")
    log.parent.mkdir(parents=True)
    log.write_text("Traceback (most recent call last):\n  File ...\nKeyError: 'x'\n")
    with held_by_job(running.folder, "77"):
        before = stamps(Path())
        print_status(plan)
        assert stamps(Path()) == before
    assert [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()[3:7]] == [
        "own/smoke/transformer/seed1 not run",
        "own/smoke/transformer/seed2 running 12 of 20 1:01:40",
        "own/smoke/funmt/seed1 failed The training diverged.",
        "own/smoke/funmt/seed2 failed KeyError: 'x'",
    ]


def test_a_run_shows_its_own_slurm_job_and_why_that_waits(plan):
    run = plan.named_run("results/runs/own/smoke/funmt/seed1/")
    jobs = [
        QueuedJob("7", "RUNNING", "None", "rule_train_model_wildcards_0123456789abcdef"),
        QueuedJob("8", "PENDING", "Priority", f"rule_train_model_{run.training.fingerprint}"),
    ]
    assert status_of(run, jobs) == ("queued", "", "", "8", "Priority")


def test_a_run_is_finished_once_it_is_scored():
    restore(1)
    config = load_config(overrides=with_upgrade_lines(FORMATS / "1/tiny.yaml"))
    run = Plan(config).named_run("tiny/smoke/funmt/seed1")
    assert status_of(run, [])[:2] == ("finished", "60")
    Path("results/runs/tiny/smoke/funmt/seed1/statistics.json.gz").unlink()
    assert status_of(run, []).state == "not scored"
