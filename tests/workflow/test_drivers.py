"""Several calls of Snakemake in one working folder."""

import os
import signal
import subprocess
from contextlib import suppress

import pytest

from helpers import wait_for
from nmt_repro.paths import PROJECT

pytestmark = pytest.mark.slow

SNAKEFILE = f"""\
import sys
sys.path.insert(0, {str(PROJECT / "workflow_scripts")!r})
from snakemake.persistence import PersistenceBase
from nmt_repro.workflow import driver
driver.install_locking(PersistenceBase, workflow)

rule train:
    output: "{{name}}.model"
    shell:
        "touch {{wildcards.name}}.started; until [ -e go ]; do sleep 0.1; done; touch {{output}}"

rule draw:
    output: "figure"
    shell: "touch {{output}}"
"""


def call(target):
    command = ["snakemake", "--cores=1", target]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


@pytest.fixture
def start_training(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    drivers = []

    def start(name):
        command = ["snakemake", "--cores=1", f"{name}.model"]
        drivers.append(subprocess.Popen(command, start_new_session=True))
        wait_for((tmp_path / f"{name}.started").exists, drivers[-1])
        return drivers[-1]

    yield start
    (tmp_path / "go").touch()
    for driver in drivers:
        with suppress(ProcessLookupError):
            os.killpg(driver.pid, signal.SIGKILL)
        driver.wait()


def test_a_driver_keeps_its_files_for_as_long_as_it_lives_whatever_other_calls_do(
    start_training, tmp_path
):
    first, second = start_training("first"), start_training("second")
    assert call("figure").returncode == 0

    (tmp_path / "first.started").unlink()
    refused = call("first.model")
    assert f"Error: process {first.pid} on " in refused.stderr
    assert f"process {second.pid} " not in refused.stderr
    assert not (tmp_path / "first.started").exists()

    os.killpg(first.pid, signal.SIGKILL)
    first.wait()
    again = start_training("first")  # while the second driver still lives
    (tmp_path / "go").touch()
    assert (again.wait(), second.wait()) == (0, 0)
