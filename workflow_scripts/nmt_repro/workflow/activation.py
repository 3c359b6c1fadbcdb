"""Spares the calls of conda that Snakemake repeats, each of which takes half a second."""

import subprocess
from functools import cache
from pathlib import Path
from typing import Any


def install(conda_class: Any) -> None:
    shellcmd = conda_class.shellcmd

    def in_environment(conda: Any, environment: str, command: str) -> str:
        if conda.container_img:
            return shellcmd(conda, environment, command)
        return f"{_activation(conda.bin_path(), environment)}\n{command}"

    conda_class.shellcmd = in_environment
    conda_class._check = lambda _: None  # of conda's version and channels, both of which we pin


@cache
def _activation(programs: str, environment: str) -> str:
    """What `source activate` would work out anew for each job."""
    command = [str(Path(programs, "conda")), "shell.posix", "activate", environment]
    return subprocess.check_output(command, text=True)
