"""Several jobs on one card, and a site's own Python. The cards are fakes."""

import os
import select
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest

from nmt_repro.errors import UserError
from nmt_repro.jobs import gpu_lock, interpreter
from nmt_repro.jobs.machine import Machine, Placement
from nmt_repro.paths import SCRIPTS
from nmt_repro.workflow import sharing
from nmt_repro.workflow.resources import Need, allocate


def program(name, text):
    Path(name).write_text(f"#!/bin/sh\n{text}\n")
    Path(name).chmod(0o755)
    return str(Path(name).absolute())


@pytest.fixture
def own_locks(monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", f"test{os.getpid()}")  # apart from any real job's
    yield
    for lock in gpu_lock.LOCKS.glob(f"nmt-repro-gpu-test{os.getpid()}-*"):
        lock.unlink()


@pytest.fixture
def start(own_locks):
    """On two cards, as far as the commands can tell. A job names its own, and waits for input."""
    program("nvidia-smi", "printf '0\\n1\\n'")
    environment = {"PATH": f"{Path.cwd()}:{os.defpath}", "PYTHONPATH": str(SCRIPTS)}
    environment["SLURM_JOB_ID"], jobs = os.environ["SLURM_JOB_ID"], []

    def start(shares):
        job = ["sh", "-c", "echo $CUDA_VISIBLE_DEVICES; read line"]
        command = [sys.executable, "-m", "nmt_repro.jobs.gpu_lock", str(shares), *job]
        jobs.append(subprocess.Popen(command, env=environment, stdin=PIPE, stdout=PIPE, text=True))
        return jobs[-1]

    yield start
    for job in jobs:
        job.kill()
        job.communicate()


def test_jobs_spread_over_the_cards_and_never_hold_more_than_there_is(start):
    def card_of(job):
        return job.stdout.readline().strip()

    both = start(48)
    assert card_of(both) == "0,1"
    half = start(12)
    assert not select.select([half.stdout], [], [], 2)[0]
    both.kill()
    assert [card_of(half), card_of(start(8)), card_of(start(16))] == ["0", "1", "1"]
    whole = start(24)
    assert not select.select([whole.stdout], [], [], 2)[0]
    half.kill()
    assert card_of(whole) == "0"


def test_a_cards_time_is_divided_among_its_trainings(own_locks, monkeypatch):
    clock = iter([0, 10, 10, 10, 40, 50])
    monkeypatch.setattr(gpu_lock, "time", type("Clock", (), {"monotonic": clock.__next__}))
    first = gpu_lock.TimeShare()
    first.count()
    others = [gpu_lock.TimeShare(), gpu_lock.TimeShare()]
    first.count()
    for other in others:
        other.held.close()
    first.count()
    assert first.others_seconds == pytest.approx(20)


@pytest.mark.parametrize(
    ("settings", "needed", "shares", "on_a_cluster"),
    [
        ({}, 3000, 4, None),  # the workstation's card has 20,000 MB
        ({}, 11_000, 24, None),
        ({}, 30_000, 24, None),
        ({"trainings_per_gpu": 1}, 3000, 24, None),
        ({"trainings_per_gpu": 5}, 3000, 6, 4),
        ({"trainings_per_gpu": 4}, 9000, 12, 4),
        ({"gpu_memory_mb": 80_000}, 3000, 3, 8),
        ({"gpu_memory_mb": 80_000, "trainings_per_gpu": 4}, 25_000, 8, 3),
    ],
)
def test_as_many_share_a_card_as_fit(monkeypatch, settings, needed, shares, on_a_cluster):
    monkeypatch.setattr("nmt_repro.jobs.machine.shareable_memory_mb", lambda: 20_000)
    need = Need(Placement(gpu=True), 1, 1, gpu_memory_mb=needed)
    assert allocate(Machine(**settings), need, 1)["gpu_shares"] == shares
    cluster = Machine(**settings, is_cluster=lambda: True)
    assert allocate(cluster, need, 1)["jobs_per_gpu"] == on_a_cluster
    wide = Need(Placement(gpu=True, processes_per_node=2), 1, 1, gpu_memory_mb=needed)
    assert allocate(Machine(**settings), wide, 1)["gpu_shares"] == 48


@pytest.mark.parametrize(
    ("mode", "second"), [("Default", "COMPLETED"), ("Exclusive_Process", sharing.UNSHARED)]
)
def test_a_slurm_job_starts_one_training_on_a_card_in_exclusive_mode(mode, second):
    program("nvidia-smi", f"echo {mode}")
    for name in "ab":
        Path(f"results/models/{name}").mkdir(parents=True)
    script = sharing.script({name: (f"touch {name}", Path()) for name in "ab"})
    environment = {"PATH": f"{Path.cwd()}:{os.defpath}", "SLURM_JOB_ID": "7"}
    subprocess.run(["sh", "-c", script], env=environment, check=True)
    assert [sharing.own_state(name, "7") for name in "ab"] == ["COMPLETED", second]
    assert Path("b").exists() == (second == "COMPLETED")


def test_a_python_that_will_not_do_is_refused_with_what_it_lacks(monkeypatch):
    assert interpreter.unmet_requirements() == []
    versions = {"torch": "2.5.1+cu124", "sacremoses": "0.1.1", "tensorboard": ""}
    real = interpreter.installed_version
    monkeypatch.setattr(interpreter, "installed_version", lambda n: versions.get(n, real(n)))
    assert interpreter.unmet_requirements() == ["torch>=2.6", "sacremoses==0.2.0", "tensorboard"]

    bare = program("bare", f'exec {sys.executable} -S "$@"')  # without any package
    for python, message in [(bare, r"pip install 'torch>=2\.6'"), ("absent", "cannot be started")]:
        monkeypatch.setenv("NMT_REPRO_PYTHON", python)
        with pytest.raises(UserError, match=f"NMT_REPRO_PYTHON: .*{message}"):
            interpreter.check_own_python()
