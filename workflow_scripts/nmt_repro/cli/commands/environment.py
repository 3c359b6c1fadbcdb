"""Hands this process over to a stage, in the very environment that the workflow's jobs use."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nmt_repro import paths
from nmt_repro.errors import UserError
from nmt_repro.jobs.call import flags
from nmt_repro.jobs.environment import fairseq_environment, isolate
from nmt_repro.jobs.gpus import SHARES_OF_A_GPU
from nmt_repro.jobs.interpreter import check_own_python, own_python

_PATIENCE = 15  # seconds. Snakemake needs longer only to build the environment


def become_stage(function: str, needs_gpu: bool, **values: Any) -> None:
    isolate()
    check_own_python()
    python = own_python() or _python_of(f"{fairseq_environment(needs_gpu)}.yaml")
    with_gpu = [python, "-m", "nmt_repro.jobs.gpu_lock", str(SHARES_OF_A_GPU)] if needs_gpu else []
    os.environ["PYTHONWARNINGS"] = "ignore"  # those of fairseq's own imports
    os.execvp(python, [*with_gpu, python, "-m", "nmt_repro.jobs.call", function, *flags(**values)])


def _python_of(environment: str) -> str:
    """Only Snakemake knows where it keeps an environment, so a job in it is asked."""
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "snakemake", "--cores=1", "--profile=none"]
        command += [f"--snakefile={paths.PROJECT / 'envs' / 'locate.smk'}"]
        command += [f"--workflow-profile={paths.PROJECT / 'profiles' / 'default'}"]
        command += [f"{environment}.prefix"]
        with subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            try:
                _, log = process.communicate(timeout=_PATIENCE)
            except subprocess.TimeoutExpired:
                print(f"Setting up {environment} (once per machine)", file=sys.stderr)
                _, log = process.communicate()
        if process.returncode:
            raise UserError(f"the environment {environment} could not be set up:\n{log}")
        return f"{Path(folder, f'{environment}.prefix').read_text()}/bin/python"
