"""Questions to Slurm: about our jobs, a partition's limits, and why it refuses a job."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from nmt_repro import paths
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
CLOSED_PARTITION = re.compile(r"partition not available \(inactive or drain\)")
# `sbatch --test-only` says this also of nodes that are merely drained or down.
_NO_NODE_NOW = re.compile(r"allocation failure: Req\w+ (node|partition).*(not available|busy)")
_SUBMITTED = re.compile(r"(?m)^(?:Submitted batch job )?(\d+)(?:(?:;| on cluster )(\S+))?\s*$")
_SECONDS_FOR_AN_ANSWER = 120
_CLUSTERS = paths.CACHE / "clusters.txt"  # those to which this folder's last driver submitted


class QueuedJob(NamedTuple):
    id: str
    state: str
    reason: str
    comment: str
    cluster: str = ""  # empty for the cluster that this machine belongs to

    @property
    def has_ended(self) -> bool:
        return self.state in FINAL_STATES


class Submitted(NamedTuple):
    id: str
    cluster: str = ""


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
    """Returns the mark in a job's comment that tells this working folder's jobs from others."""
    return f"@{digest(str(folder.resolve()))}"


def _on(cluster: str) -> list[str]:
    return [f"--clusters={cluster}"] if cluster else []


def queue(*options: str, cluster: str = "", accounting: bool = True) -> list[QueuedJob] | None:
    """Lists the user's own jobs, or those that the options choose, with those that just ended."""
    lines = _ask(
        *("squeue", "--noheader", "--all", "--array", "--states=all", "--format=%i|%T|%r|%k"),
        *(options or [f"--user={os.getuid()}"]),
        *_on(cluster),
    )
    if lines is None:
        return None
    rows = (line.split("|", 3) for line in lines if line.count("|") >= 3)
    jobs = [QueuedJob(*row)._replace(cluster=cluster) for row in rows]
    signalled = [job.id for job in jobs if job.state in _SIGNAL_STATES]
    ended = _final_states(signalled, cluster) if accounting else {}
    return [job._replace(state=ended.get(job.id, job.state)) for job in jobs]


def queues(clusters: Iterable[str], *options: str) -> list[QueuedJob] | None:
    """Lists the jobs of several clusters. Returns None if one of them does not answer."""
    answers = [queue(*options, cluster=cluster) for cluster in clusters]
    return None if None in answers else [job for answer in answers for job in answer or ()]


def remember_clusters(clusters: Iterable[str]) -> None:
    _CLUSTERS.parent.mkdir(parents=True, exist_ok=True)
    _CLUSTERS.write_text(" ".join(clusters), encoding="utf-8")


def clusters_in_use() -> list[str]:
    """Tells `status`, which is given no profile, where this folder's jobs may be."""
    return ["", *(_CLUSTERS.read_text(encoding="utf-8").split() if _CLUSTERS.exists() else ())]


def states(
    ids: Collection[str], cluster: str = "", accounting: bool = True
) -> dict[str, str] | None:
    """Returns None while Slurm does not answer. A job that it has forgotten is left out."""
    if (queued := queue(cluster=cluster, accounting=accounting)) is None:
        return None
    found = {job.id: job.state for job in queued if job.id in ids}
    # A job that has left the queue runs no more, whatever a late or broken record says.
    gone = [slurm_id for slurm_id in ids if slurm_id not in found]
    return found | (_final_states(gone, cluster) if accounting else {})


def nodes_of(job: Submitted) -> str:
    """Returns the nodes on which a job ran, as in `gpu[01-02]`, or nothing if that is unknown."""
    for command in (
        ["squeue", "--states=all", "--format=%N"],
        ["sacct", "--parsable2", "--allocations", "--format=NodeList"],
    ):
        for line in _ask(*command, "--noheader", f"--jobs={job.id}", *_on(job.cluster)) or ():
            if re.fullmatch(r"[\w.,\[\]-]+", line):
                return line
    return ""


def cancel(jobs: Collection[Submitted]) -> None:
    """Each cluster numbers its jobs itself, so an id is sent to its own cluster alone."""
    for cluster in {job.cluster for job in jobs}:
        _ask("scancel", *_on(cluster), *(job.id for job in jobs if job.cluster == cluster))


def _final_states(ids: list[str], cluster: str) -> dict[str, str]:
    """Returns the states of those jobs that have ended, according to the accounting."""
    command = ["sacct", "--noheader", "--parsable2", "--allocations", "--format=JobID,State"]
    lines = _ask(*command, f"--jobs={','.join(ids)}", *_on(cluster)) if ids else None
    records = (line.partition("|") for line in lines or ())
    found = {job: state.partition(" ")[0] for job, _, state in records}  # "CANCELLED by 1000"
    return {job: state for job, state in found.items() if state in FINAL_STATES}


@cache
def limits(partition: str | None, clusters: str = "") -> Limits:
    """Returns the most that a job can get in any of these partitions, or in the default one."""
    memory, minutes = [], []
    lines = _ask("sinfo", "--noheader", "--all", "--exact", "--format=%P|%m|%l", *_on(clusters))
    for name, node_memory, time in (row.split("|") for row in lines or () if row.count("|") == 2):
        if name.rstrip("*") in partition.split(",") if partition else name.endswith("*"):
            show = ("--oneliner", "show", "partition", name.rstrip("*"))
            details = _ask("scontrol", *_on(clusters), *show)
            per_node = re.findall(r"MaxMemPerNode=(\d+)", "".join(details or ()))
            memory.append(min(map(int, [node_memory.rstrip("+"), *per_node])))
            minutes.append(_minutes(time))
    longest = None if None in minutes else max(filter(None, minutes), default=None)
    return Limits(max(memory, default=None), longest)


def _minutes(time: str) -> int | None:
    """Returns the minutes of [[days-]hours:]minutes:seconds, or None for `infinite`."""
    match = re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):\d+", time)
    if not match:
        return None
    days, hours, minutes = (int(part or 0) for part in match.groups())
    return (days * 24 + hours) * 60 + minutes


class RefusalError(Exception):
    """Slurm has not taken a job, or has not said so. The message is in its own words."""


def submit(sbatch: str, script: str) -> Submitted:
    """Runs an `sbatch` command with this script. A site may print notices around the job's id."""
    done = _run(f"{sbatch} /dev/stdin", script)
    if done.returncode:
        raise RefusalError(in_one_line(done.stderr) or f"exit status {done.returncode}")
    found = [Submitted(*match) for match in _SUBMITTED.findall(done.stdout)]
    if len(found) > 1:  # a line of the notice is a bare number too
        listed = {(job.id, job.cluster) for job in queues({job.cluster for job in found}) or ()}
        found = sorted(found, key=lambda job: (job in listed, int(job.id)))
    if not found:
        raise RefusalError(f"sbatch printed no job id: {in_one_line(done.stdout + done.stderr)}")
    return found[-1]


def refusal(sbatch: str) -> str:
    """Returns Slurm's words if it would refuse this `sbatch` command. No job is left behind."""
    done = _run(f"{sbatch} --test-only --wrap=true", "")
    if done.returncode and _NO_NODE_NOW.search(done.stderr):
        # Only a real submission tells whether such a node exists. This one cannot start today.
        trial = f"{sbatch} --begin=now+1days --job-name=nmt-repro:trial --comment=trial"
        try:
            cancel([submit(trial, "#!/bin/sh\n")])
        except RefusalError as error:
            return str(error)
        return ""
    return in_one_line(done.stderr) if done.returncode else ""


def _run(command: str, script: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, shell=True, input=script, capture_output=True, errors="replace", check=False
    )


def in_one_line(errors: str) -> str:
    return "; ".join(line.removeprefix("sbatch: error: ") for line in errors.strip().splitlines())
