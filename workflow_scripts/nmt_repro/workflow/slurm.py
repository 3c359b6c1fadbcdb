"""Questions to Slurm: about our jobs, a partition's limits, and why it refuses a job."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import NamedTuple

from nmt_repro.storage.hashes import digest

# Each state in which a job has ended for good, with the cause that a user is told.
FINAL_STATES = {
    "COMPLETED": "",
    "BOOT_FAIL": "a node did not start",
    "CANCELLED": "cancelled",
    "DEADLINE": "past its deadline",
    "FAILED": "crashed",
    "NODE_FAIL": "a node failed",
    "OUT_OF_MEMORY": "out of memory",
    "PREEMPTED": "pre-empted",
    "REVOKED": "revoked",
    "SPECIAL_EXIT": "crashed",
    "TIMEOUT": "out of time",
}
# If a signal and a job's end cross, `squeue` shows one of these for as long as it lists the job.
_SIGNAL_STATES = ("STOPPED", "SIGNALING")
SUBMIT_LIMIT = re.compile(r"(Max|Grp)SubmitJob")
NO_ANSWER = re.compile(r"Socket timed out|Unable to contact|[Tt]emporarily|Zero Bytes")
_SECONDS_FOR_AN_ANSWER = 120


class QueuedJob(NamedTuple):
    id: str
    state: str
    reason: str
    comment: str

    @property
    def has_ended(self) -> bool:
        return self.state in FINAL_STATES


class Limits(NamedTuple):
    memory_mb: int | None = None
    minutes: int | None = None


def _ask(*command: str) -> list[str] | None:
    """The lines of the answer. None if Slurm gives none."""
    if not shutil.which(command[0]):
        return None
    # These would change what the commands list, and how.
    prefixes = ("SQUEUE_", "SINFO_", "SACCT_")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(prefixes)}
    try:
        return subprocess.check_output(
            command,
            env=environment,
            stderr=subprocess.DEVNULL,
            text=True,
            errors="replace",
            timeout=_SECONDS_FOR_AN_ANSWER,
        ).splitlines()
    except subprocess.SubprocessError:
        return None


def folder_mark(folder: Path = Path()) -> str:
    """In a job's comment, it tells this working folder's jobs from those of another."""
    return f"@{digest(str(folder.resolve()))}"


def queue(*options: str) -> list[QueuedJob] | None:
    """By default the user's own jobs, with those that ended in the last minutes."""
    lines = _ask(
        *("squeue", "--noheader", "--all", "--array", "--states=all", "--format=%i|%T|%r|%k"),
        *(options or [f"--user={os.getuid()}"]),
    )
    if lines is None:
        return None
    jobs = [QueuedJob(*line.split("|", 3)) for line in lines if line.count("|") >= 3]
    clusters = [option for option in options if option.startswith("--clusters")]
    ended = _final_states([job.id for job in jobs if job.state in _SIGNAL_STATES], *clusters)
    return [job._replace(state=ended.get(job.id, job.state)) for job in jobs]


def states(ids: Collection[str], *options: str) -> dict[str, str] | None:
    """None while Slurm does not answer. A job that it has forgotten is left out."""
    if (queued := queue(f"--user={os.getuid()}", *options)) is None:
        return None
    found = {job.id: job.state for job in queued if job.id in ids}
    # A job that has left the queue runs no more, whatever a late or broken record says.
    return found | _final_states([slurm_id for slurm_id in ids if slurm_id not in found], *options)


def _final_states(ids: list[str], *options: str) -> dict[str, str]:
    """Of those jobs that have ended, according to the accounting."""
    command = ["sacct", "--noheader", "--parsable2", "--allocations", "--format=JobID,State"]
    lines = _ask(*command, f"--jobs={','.join(ids)}", *options) if ids else None
    records = (line.partition("|") for line in lines or ())
    found = {job: state.partition(" ")[0] for job, _, state in records}  # "CANCELLED by 1000"
    return {job: state for job, state in found.items() if state in FINAL_STATES}


@cache
def limits(partition: str | None) -> Limits:
    """The most that a job can get in any of these partitions, or in the default one."""
    memory, minutes = [], []
    for line in _ask("sinfo", "--noheader", "--all", "--exact", "--format=%P|%m|%l") or ():
        name, node_memory, time = line.split("|")
        if name.rstrip("*") in partition.split(",") if partition else name.endswith("*"):
            details = _ask("scontrol", "--oneliner", "show", "partition", name.rstrip("*"))
            per_node = re.findall(r"MaxMemPerNode=(\d+)", "".join(details or ()))
            memory.append(min(map(int, [node_memory.rstrip("+"), *per_node])))
            minutes.append(_minutes(time))
    longest = None if None in minutes else max(filter(None, minutes), default=None)
    return Limits(max(memory, default=None), longest)


def _minutes(time: str) -> int | None:
    """Of [[days-]hours:]minutes:seconds. None for `infinite`."""
    match = re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):\d+", time)
    if not match:
        return None
    days, hours, minutes = (int(part or 0) for part in match.groups())
    return (days * 24 + hours) * 60 + minutes


def refusal(sbatch: str) -> str:
    """Slurm's words, if it would refuse this `sbatch` command. Nothing is submitted."""
    command = f"{sbatch} --test-only --wrap=true"
    done = subprocess.run(command, shell=True, capture_output=True, text=True, check=False)
    return in_one_line(done.stderr) if done.returncode else ""


def in_one_line(errors: str) -> str:
    return "; ".join(line.removeprefix("sbatch: error: ") for line in errors.strip().splitlines())
