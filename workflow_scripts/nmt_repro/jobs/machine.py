"""What a profile says about the machine, and where a job runs on it. None of it is science."""

from collections.abc import Callable
from typing import Annotated

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt

from nmt_repro.jobs.gpus import JOBS_PER_GPU, shareable_memory_mb, visible_gpus

MAX_SECONDS_BETWEEN_SAVES = 600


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
    trainings_per_gpu: Annotated[int, Field(gt=0, le=max(JOBS_PER_GPU))] | None = None  # at most
    gpu_memory_mb: PositiveInt | None = None  # a workstation's GPUs tell their own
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
    # The Slurm plugin takes each of these three names for `sbatch --clusters`.
    cluster: str | None = None
    clusters: str | None = None
    slurm_cluster: str | None = None
    cores: PositiveInt = 1
    # A function, since Snakemake chooses its executor only after it has read the Snakefile.
    is_cluster: Callable[[], bool] = lambda: False
    submits_jobs: Callable[[], bool] = lambda: False  # as the driver does, and no job of it

    @property
    def other_clusters(self) -> str:
        return self.cluster or self.clusters or self.slurm_cluster or ""

    def placement(self, wants_gpu: bool, batches_per_update: int = 1) -> Placement:
        """Places a job on as many of the GPUs on offer as can share an update's batches evenly."""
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

    def jobs_per_gpu(self, placement: Placement, gpu_memory_mb: float) -> int:
        """That each need so much of its memory. On a cluster one, unless the profile says."""
        if not placement.gpu or placement.processes > 1:
            return 1
        memory = self.gpu_memory_mb or (0 if self.is_cluster() else shareable_memory_mb())
        limits = [self.trainings_per_gpu, memory / gpu_memory_mb]
        most = max(1, min(filter(None, limits), default=1))
        return max(jobs for jobs in JOBS_PER_GPU if jobs <= most)

    def threads(self, placement: Placement) -> int:
        if placement.gpu:
            return 2 * placement.processes_per_node
        # A small model gains little from more threads, so a workstation trains several at a time.
        return 4 if self.is_cluster() else min(4, max(1, self.cores // 4))
