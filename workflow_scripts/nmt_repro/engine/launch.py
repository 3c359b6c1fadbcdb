"""Starts a training's processes: this one alone, or several under torchrun, on nodes under srun."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import torch

from nmt_repro import paths
from nmt_repro.config.schema import Optimization
from nmt_repro.engine.worker import work
from nmt_repro.errors import UserError
from nmt_repro.jobs.call import flags
from nmt_repro.jobs.machine import Placement
from nmt_repro.storage.records import Failure


def launch(arguments: list[str], recipe: Optimization, placement: Placement, folder: Path) -> None:
    if placement.processes == 1:
        work(arguments, recipe, placement, folder)
        return
    threads = torch.get_num_threads()
    command = [
        *_torchrun(placement, threads),
        *("--module", "nmt_repro.jobs.call", "engine.worker.work"),
        *flags(arguments=arguments, recipe=recipe, placement=placement, folder=folder),
    ]
    per_process = str(max(1, threads // placement.processes_per_node))
    environment = os.environ | {"OMP_NUM_THREADS": per_process, "MKL_NUM_THREADS": per_process}
    if placement.nodes == 1:
        environment.setdefault("GLOO_SOCKET_IFNAME", "lo")
    if subprocess.run(command, env=environment, check=False).returncode:
        if (folder / paths.FAILURE).exists():
            raise UserError(Failure.load(folder / paths.FAILURE).message)
        raise RuntimeError("a process of the training failed; its own error is above")


def _torchrun(placement: Placement, threads: int) -> list[str]:
    torchrun = [sys.executable, "-m", "torch.distributed.run"]
    torchrun.append(f"--nproc-per-node={placement.processes_per_node}")
    if placement.nodes == 1:
        return [*torchrun, "--standalone", "--local-addr=127.0.0.1"]
    with socket.socket() as probe:
        probe.bind(("", 0))
        meeting_point = f"{socket.gethostname()}:{probe.getsockname()[1]}"
    return [
        *("srun", f"--nodes={placement.nodes}", f"--ntasks={placement.nodes}"),
        *("--ntasks-per-node=1", f"--cpus-per-task={threads}", "--kill-on-bad-exit"),
        *torchrun,
        *(f"--nnodes={placement.nodes}", "--rdzv-backend=c10d", f"--rdzv-endpoint={meeting_point}"),
    ]
