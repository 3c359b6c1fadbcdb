"""Several trainings on one GPU in one Slurm job. Each has its own log and ends by itself.

Snakemake's groups would fail all of them for the fault of one, and only once the last has ended.
"""

import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from nmt_repro import paths

WITHOUT_SRUN = "NMT_REPRO_SHARED_JOB"  # job steps would each want the GPU to themselves
SEPARATOR = "+"  # of the members' comments
UNSHARED = "UNSHARED"  # the state of a member that was left out, since the card takes one process
_ALIKE = (
    *("gres", "slurm_account", "slurm_partition", "qos", "constraint", "jobs_per_gpu"),
    *("cluster", "clusters", "slurm_cluster", "slurm_extra"),
)
# Only the job can see its card. In exclusive mode a second process would fail to open it.
_EXCLUSIVE = "nvidia-smi --query-gpu=compute_mode --format=csv,noheader 2>&1 | grep -qi exclusive"


def members(first: Any, others: Iterable[Any]) -> list[Any]:
    """`first`, and as many of the jobs that wait as fit beside it."""
    alike = [
        job for job in others if all(job.resources.get(k) == first.resources.get(k) for k in _ALIKE)
    ]
    return [first, *alike][: first.resources.get("jobs_per_gpu") or 1]


def joint_resources(resources: list[dict[str, Any]]) -> dict[str, Any]:
    sums = {name: sum(member[name] for member in resources) for name in ("threads", "mem_mb")}
    return resources[0] | sums | {"runtime": max(member["runtime"] for member in resources)}


def script(commands: Mapping[str, tuple[str, Path]]) -> str:
    """Returns a job's script, from each fingerprint's command and folder of logs.

    A requeued job skips the trainings that have ended.
    """
    lines = [f"export {WITHOUT_SRUN}=1"]
    for number, (fingerprint, (command, logs)) in enumerate(commands.items()):
        ended = f'{shlex.quote(_stem(fingerprint))}"$SLURM_JOB_ID".exit'
        log = f'{shlex.quote(str(logs))}/"$SLURM_JOB_ID".log'
        if number:
            lines.append(f"if [ ! -e {ended} ] && {_EXCLUSIVE}; then echo {UNSHARED} >{ended}; fi")
        # The signal with which Slurm ends the job ends this shell too, so that is no exit status.
        lines.append(f"[ -e {ended} ] || {{ ({command}) >>{log} 2>&1; echo $? >{ended}; }} &")
    return "\n".join([*lines, "wait"])


def own_state(fingerprint: str, slurm_id: str) -> str | None:
    """Returns a training's state as Slurm would name it.

    It is None until the training has ended, and for one that has a job alone.
    """
    file = Path(f"{_stem(fingerprint)}{slurm_id}.exit")
    status = file.read_text().strip() if file.exists() else ""
    return {"": None, "0": "COMPLETED", UNSHARED: UNSHARED}.get(status, "FAILED")


def _stem(fingerprint: str) -> str:
    return f"{Path(paths.MODEL.format(fingerprint=fingerprint)).absolute()}/job-"
