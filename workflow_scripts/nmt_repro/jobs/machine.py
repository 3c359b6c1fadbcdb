"""What a profile says about the machine, and where a job runs on it. None of it is science."""

import os
import shutil
import subprocess
from collections.abc import Callable
from functools import cache

from pydantic import BaseModel, NonNegativeInt, PositiveInt

MAX_SECONDS_BETWEEN_SAVES = 600


@cache
def visible_gpus() -> list[str]:
    """This machine's GPUs, named as CUDA_VISIBLE_DEVICES takes them."""
    if not shutil.which("nvidia-smi"):
        return []
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        names = os.environ["CUDA_VISIBLE_DEVICES"].replace(",", " ").split()
        return [name for name in names if not name.startswith("-")]
    query = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True, check=False)
    return answer.stdout.split() if answer.returncode == 0 else []


class Placement(BaseModel):
    """The processes of one job. With `gpu`, each has a GPU."""

    gpu: bool = False
    nodes: PositiveInt = 1
    processes_per_node: PositiveInt = 1
    seconds_between_saves: float = MAX_SECONDS_BETWEEN_SAVES

    @property
    def processes(self) -> int:
        return self.nodes * self.processes_per_node

    @property
    def gpus_per_node(self) -> int:
        return self.processes_per_node if self.gpu else 0


class Machine(BaseModel):
    """Read from the profile's `default-resources`, which Snakemake also hands to cluster jobs."""

    gpus_per_node: NonNegativeInt | None = None  # for one training; by default 1, if there is one
    nodes_per_training: PositiveInt = 1
    gpu_type: str | None = None
    slurm_account: str | None = None
    slurm_partition: str | None = None
    qos: str | None = None
    constraint: str | None = None
    runtime: PositiveInt | None = None  # the longest job, in minutes
    # For jobs with a GPU, in place of the five above.
    gpu_account: str | None = None
    gpu_partition: str | None = None
    gpu_qos: str | None = None
    gpu_constraint: str | None = None
    gpu_runtime: PositiveInt | None = None
    cores: PositiveInt = 1
    # A function, since Snakemake chooses its executor only after it has read the Snakefile.
    is_cluster: Callable[[], bool] = lambda: False
    submits_jobs: Callable[[], bool] = lambda: False  # as the driver does, and no job of it

    def placement(self, wants_gpu: bool, batches_per_update: int = 1) -> Placement:
        """As many of the GPUs on offer as can share an update's batches evenly."""
        gpus, nodes = self.gpus_per_node, self.nodes_per_training if self.is_cluster() else 1
        if gpus is None:
            gpus = 1 if self.is_cluster() or visible_gpus() else 0
        # A job that runs out of time loses what it did since its last save.
        minutes = (wants_gpu and gpus and self.gpu_runtime) or self.runtime or 10**6
        seconds = min(MAX_SECONDS_BETWEEN_SAVES, minutes * 60 / 5)
        if not wants_gpu or not gpus:
            return Placement(seconds_between_saves=seconds)
        shapes = [(n, c) for n in range(1, nodes + 1) for c in range(1, gpus + 1)]
        even = [(n, c) for n, c in shapes if batches_per_update % (n * c) == 0]
        nodes, gpus = max(even, key=lambda shape: (shape[0] * shape[1], shape[1]))
        return Placement(
            gpu=True, nodes=nodes, processes_per_node=gpus, seconds_between_saves=seconds
        )

    def threads(self, placement: Placement) -> int:
        if placement.gpu:
            return 2 * placement.processes_per_node
        # A small model gains little from more threads, so a workstation trains several at a time.
        return 4 if self.is_cluster() else min(4, max(1, self.cores // 4))
