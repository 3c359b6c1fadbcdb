"""Each workaround for Snakemake's Slurm plugin 2.8.0 and its job-step plugin, with its reason.

The plugin still writes each job's script and most of its `sbatch` command.
"""

import os
import re
import shlex
import subprocess
import sys
import threading
from collections import Counter, deque
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import snakemake_executor_plugin_slurm as plugin
import snakemake_executor_plugin_slurm_jobstep as jobstep
from snakemake_executor_plugin_slurm.submit_string import get_submit_command
from snakemake_executor_plugin_slurm.utils import get_job_wildcards, set_gres_string
from snakemake_executor_plugin_slurm.validation import validate_slurm_extra
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

from nmt_repro import paths
from nmt_repro.errors import stopping_on_user_error
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.records import Failure
from nmt_repro.storage.states import ModelState
from nmt_repro.workflow import sharing, slurm
from nmt_repro.workflow.patches import expect, patch, replace
from nmt_repro.workflow.refusals import explain_refusal
from nmt_repro.workflow.retries import Retries
from nmt_repro.workflow.slurm_options import check_options

MEMORY_GROWTH = 1.5
MAX_SECONDS_BETWEEN_CHECKS = 60
# The kernel may kill the job's step alone. The job then ends as FAILED, and only its log says why.
_OUT_OF_MEMORY = re.compile(r"oom[-_]kill|Out Of Memory|Exceeded job memory limit")
# The plugin's methods that Executor overrides, with the parameters that it expects of them.
_OVERRIDDEN = {
    "get_account_arg": "self, job",
    "get_partition_arg": "self, job",
    "run_job": "self, job",
    "check_active_jobs": "self, active_jobs",
    "cancel_jobs": "self, active_jobs",
}


def install(retries: Retries) -> None:
    Executor.retries = retries
    for name, parameters in _OVERRIDDEN.items():
        expect(plugin.Executor, name, parameters)
    replace(ExecutorPluginRegistry().get_plugin("slurm"), "executor", Executor)
    # It would advise on a choice between `sacct` and `squeue`, and we ask both.
    patch(plugin, "validate_status_command_settings", "settings, logger")(lambda *_: None)
    with_conf = SimpleNamespace(Popen=_popen_with_slurm_conf, PIPE=subprocess.PIPE)
    replace(jobstep, "subprocess", with_conf)


def _popen_with_slurm_conf(command: str, env: dict[str, str], **options: Any) -> Any:
    """The job-step plugin drops SLURM_CONF, without which `srun` finds no cluster at some sites."""
    if sharing.WITHOUT_SRUN in env:
        command = "sh -s"
    return subprocess.Popen(command, env=env | _slurm_conf(), **options)


def _slurm_conf() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith("SLURM_CONF")}


class _Resources(dict[str, Any]):
    __getattr__ = dict.__getitem__


class Executor(plugin.Executor):
    retries: Retries
    next_seconds_between_status_checks: float

    def __init__(self, workflow: Any, logger: Any) -> None:
        # A driver that is itself a job must not hand its allocation on. The plugin would drop
        # SLURM_CONF with the rest.
        kept = _slurm_conf()
        if "SLURM_JOB_ID" in os.environ:
            for name in [name for name in os.environ if name.startswith("SLURM_")]:
                del os.environ[name]
            os.environ.update(kept)
        self._options = workflow.executor_settings
        with stopping_on_user_error():
            check_options(self._options)
        replace(self._options, "pass_command_as_script", True)  # a command line has a limit
        self._waiting: deque[Any] = deque()
        self._out_of_memory: Counter[Any] = Counter()
        self._accepted: dict[Any, dict[str, Any]] = {}  # by job, the size that Slurm last took
        self._held_back: set[Any] = set()
        self._alone: set[Any] = set()
        self._cards_are_exclusive = False
        self._broken_nodes: set[str] = set()
        self._told: set[str] = set()
        self._followed: set[tuple[str, str]] = set()  # each job's comment, with each id it had
        # By comment, the jobs that run without this driver's knowledge. None until Slurm has told.
        self._left_running: dict[str, slurm.Submitted] | None = None
        self._queue_lock = threading.Lock()
        super().__init__(workflow, logger)
        jobs = [job for job in workflow.dag.needrun_jobs() if not job.is_local]
        self._clusters = sorted({cluster for job in jobs for cluster in _clusters(job)})
        slurm.remember_clusters(self._clusters)
        self._check_each_kind(jobs)
        self.next_seconds_between_status_checks = self._options.init_seconds_before_status_checks

    # What is submitted

    def get_account_arg(self, job: Any) -> Iterator[str]:
        """The plugin guesses a missing account, and checks one in a way that needs accounting."""
        accounts = str(job.resources.get("slurm_account") or "").replace(",", " ").split()
        yield f" -A {shlex.quote(accounts[0])}" if accounts and not self._options.no_account else ""

    def get_partition_arg(self, job: Any) -> str:
        """The plugin would name this cluster's default partition even for another cluster's job."""
        is_chosen = job.resources.get("slurm_partition") or self._partitions
        return super().get_partition_arg(job) if is_chosen else ""

    def _resources(self, job: Any) -> dict[str, Any]:
        """Snakemake tells a rule the attempt, but not whether the last one lacked memory."""
        resources = dict(job.resources.items())
        if (times := self._out_of_memory[job]) and resources.get("mem_mb"):
            grown = round(resources["mem_mb"] * MEMORY_GROWTH**times)
            offered = slurm.limits(
                resources.get("slurm_partition"), ",".join(_clusters(job))
            ).memory_mb
            resources["mem_mb"] = min(grown, offered or grown)
        excluded = [self._options.exclude_failed_nodes, *sorted(self._broken_nodes)]
        resources["exclude"] = ",".join(filter(None, excluded)).replace(" ", "") or None
        return resources | self._accepted[job] if job in self._held_back else resources

    def _sbatch(self, members: list[Any], log: Any, changes: dict[str, Any] | None = None) -> str:
        """The plugin gives all jobs one random name, and refuses a GPU type with a hyphen."""
        validate_slurm_extra(job := members[0])
        own = [{"threads": member.threads} | self._resources(member) for member in members]
        resources = (sharing.joint_resources(own) if own[1:] else own[0]) | (changes or {})
        resources = _Resources({k: v for k, v in resources.items() if v is not None})
        asked = SimpleNamespace(resources=resources, threads=resources.pop("threads"))
        name = _name(job) + (f"+{len(members) - 1}" if members[1:] else "")
        params = {
            "run_uuid": "_".join(filter(None, [self._options.jobname_prefix, name])),
            "comment_str": sharing.SEPARATOR.join(map(_comment, members)),
            "slurm_logfile": log,
            "account": next(self.get_account_arg(job)),
            "partition": self.get_partition_arg(job),
            "workdir": self.workflow.workdir_init,
        }
        command = get_submit_command(asked, params, self._options)
        for option in ("gres", "exclude"):
            if value := resources.pop(option, None):
                command += f" --{option}={shlex.quote(value)}"
        return command + set_gres_string(asked)

    def run_job(self, job: Any) -> None:
        if job.resources.get("jobs_per_gpu"):
            self._waiting.append(job)  # until the next check, by when others have joined it
        else:
            self._submit([job])

    def _logs(self, job: Any) -> Path:
        return self.slurm_logdir / f"rule_{job.name}" / get_job_wildcards(job)

    def _follow(self, job: Any, submitted: slurm.Submitted) -> None:
        resources = self._resources(job)
        self._accepted[job] = {name: resources.get(name) for name in ("runtime", "mem_mb")}
        self._followed.add((_comment(job), submitted.id))
        aux = {"slurm_logfile": self._logs(job) / f"{submitted.id}.log", "submitted": submitted}
        self._report_job_submission_threadsafe(plugin.SubmittedJobInfo(job, submitted.id, aux=aux))

    def _not_yet_running(self, jobs: list[Any]) -> list[Any]:
        """A killed driver's jobs go on, and so may one whose `sbatch` got no answer.

        This takes those over, and returns the others. While Slurm does not answer, all wait.
        """
        with self._queue_lock:
            if self._left_running is None:
                if (queued := slurm.queues(self._clusters or [""])) is None:
                    self._wait(jobs, "squeue gives no answer")
                    return []
                self._left_running = {
                    comment: slurm.Submitted(job.id, job.cluster)
                    for job in queued
                    for comment in job.comment.split(sharing.SEPARATOR)
                    if not job.has_ended and (comment, job.id) not in self._followed
                }
            found = {job: self._left_running.pop(_comment(job), None) for job in jobs}
        for job, submitted in found.items():
            if submitted:
                self.logger.warning(f"{_name(job)} goes on as Slurm job {submitted.id}.")
                self._follow(job, submitted)
        return [job for job in jobs if not found[job]]

    def _submit(self, jobs: list[Any]) -> None:
        """The plugin's own takes a number in a site's notice for a second job id, and fails."""
        if not (members := self._not_yet_running(jobs)):
            return
        try:
            for job in members:
                self._logs(job).mkdir(parents=True, exist_ok=True)
                for earlier in [*map(Path, job.log), *_failure_record(job)]:
                    earlier.unlink(missing_ok=True)
            sbatch = self._sbatch(members, self._logs(members[0]) / "%j.log")
            submitted = slurm.submit(sbatch, f"#!/bin/sh\n{self._script(members)}")
        except slurm.RefusalError as error:
            self._refused(members, str(error))
        except Exception as error:  # it would be lost with this thread, and the driver would hang
            for job in members:
                self._fail(plugin.SubmittedJobInfo(job), "not submitted", str(error))
        else:
            self.logger.info(f"{_name(members[0])} has been submitted as Slurm job {submitted.id}.")
            for job in members:
                self._follow(job, submitted)

    def _submit_waiting(self) -> None:
        for _ in range(len(self._waiting)):
            if not self._waiting:
                break
            members = [first := self._waiting.popleft()]
            if first not in self._alone and not self._cards_are_exclusive:
                members = sharing.members(
                    first, [j for j in [*self._waiting] if j not in self._alone]
                )
            for member in members[1:]:
                self._waiting.remove(member)
            self._submit(members)
            if first in self._waiting:
                self._waiting.rotate(len(members))  # they keep their place
                break

    def _script(self, members: list[Any]) -> str:
        if not members[1:]:
            return self.format_job_exec(members[0])
        for member in members:
            ModelState(member.wildcards.fingerprint).folder.mkdir(parents=True, exist_ok=True)
        return sharing.script(
            {m.wildcards.fingerprint: (self.format_job_exec(m), self._logs(m)) for m in members}
        )

    # Refusals

    def _refusal(self, job: Any, changes: dict[str, Any] | None = None) -> str:
        return slurm.refusal(self._sbatch([job], os.devnull, changes))

    def _lasting_refusal(self, job: Any) -> str:
        """Returns what to tell the user, unless waiting may help.

        An account that may submit nothing is refused in the same words as one with a full queue.
        """
        account = shlex.split(next(self.get_account_arg(job)))
        queued = slurm.queues(_clusters(job), *account), slurm.queues(_clusters(job))
        # A driver waits for room itself, so it will never make any.
        others = [
            j for answer in queued for j in answer or () if not j.comment.startswith("driver@")
        ]
        may_make_room = None in queued or not all(other.has_ended for other in others)
        words = self._refusal(job)
        if slurm.SUBMIT_LIMIT.search(words) and may_make_room:
            return ""
        if not words or slurm.NO_ANSWER.search(words) or slurm.CLOSED_PARTITION.search(words):
            return ""
        return explain_refusal(
            job.name, words, self._resources(job), lambda changes: not self._refusal(job, changes)
        )

    def _check_each_kind(self, jobs: list[Any]) -> None:
        """The plugin would learn of a refusal only when that job's turn comes, maybe days later."""
        kinds: dict[tuple[Any, ...], list[Any]] = {}
        for job in jobs:
            kinds.setdefault((job.name, job.resources.get("gres")), []).append(job)
        for kind in kinds.values():
            sizes = ("mem_mb", "runtime", "_cores")
            for job in {max(kind, key=lambda j: j.resources.get(size) or 0) for size in sizes}:
                if message := self._lasting_refusal(job):
                    sys.exit(f"Error: {message}")

    def _wait(self, jobs: list[Any], words: str) -> None:
        if words not in self._told:
            self._told.add(words)
            self.logger.warning(f"Slurm takes no more jobs for now, so they wait: {words}")
        self._waiting.extend(jobs)

    def _refused(self, members: list[Any], words: str) -> None:
        """The plugin would fail a job even for a full queue."""
        job = members[0]
        if not slurm.SUBMIT_LIMIT.search(words):
            with self._queue_lock:
                self._left_running = None  # Slurm may have taken the job all the same
        if self._broken_nodes and self._refusal(job) and not self._refusal(job, {"exclude": None}):
            self._broken_nodes.clear()  # no other node will do, so the job waits for their repair
            self._waiting.extend(members)
            return
        message = self._lasting_refusal(job)
        passing = (slurm.SUBMIT_LIMIT, slurm.NO_ANSWER, slurm.CLOSED_PARTITION)
        if not message and any(cause.search(words) for cause in passing):
            self._wait(members, words)
            return
        if members[1:]:
            self.logger.warning(f"{len(members)} trainings get a job each. {message or words}")
            self._alone.update(members)
            self._waiting.extend(members)
            return
        if message and job in self._accepted.keys() - self._held_back:
            self._held_back.add(job)  # a retry asks for more, which a QOS may forbid
            self._waiting.append(job)
            return
        if message:
            self.retries.give_up(job)
        message = message or f"Slurm refuses {job.name}: {words}"
        self._fail(plugin.SubmittedJobInfo(job), "refused by Slurm", message)

    # How jobs end

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[Any]:
        """The plugin's own waits for ever on `CANCELLED by UID`, PREEMPTED or NODE_FAIL, and on a
        job that Slurm has forgotten. It also loses all jobs when one query fails.
        """
        if not active_jobs and not self._waiting:  # the first call may come before the set-up ends
            return
        submitted = [info.aux["submitted"] for info in active_jobs]
        by_cluster = {
            cluster: slurm.states(
                {job.id for job in submitted if job.cluster == cluster},
                cluster,
                accounting=self._options.status_command != "squeue",
            )
            for cluster in {job.cluster for job in submitted}
        }
        is_quiet = bool(submitted)
        for info in active_jobs:
            states = by_cluster[info.aux["submitted"].cluster]
            state = "" if states is None else states.get(info.external_jobid) or _as_logged(info)
            if info.job.resources.get("jobs_per_gpu") and state in ("RUNNING", "COMPLETED"):
                state = (
                    sharing.own_state(info.job.wildcards.fingerprint, info.external_jobid) or state
                )
            if state in (*slurm.FINAL_STATES, sharing.UNSHARED):
                is_quiet = False
                self._ended(info, state)
            else:
                yield info
        self._submit_waiting()
        first = self._options.init_seconds_before_status_checks
        longer = min(self.next_seconds_between_status_checks + 1, MAX_SECONDS_BETWEEN_CHECKS)
        self.next_seconds_between_status_checks = max(longer, first) if is_quiet else first

    def cancel_jobs(self, active_jobs: list[Any]) -> None:
        """The plugin would cancel these ids on every cluster, where they are other jobs."""
        slurm.cancel({info.aux["submitted"] for info in active_jobs})

    def _ended(self, info: Any, state: str) -> None:
        job, log = info.job, Path(info.aux["slurm_logfile"])
        if state == "COMPLETED":
            if not self._options.keep_successful_logs:
                log.unlink(missing_ok=True)
            self.report_job_success(info)
            return
        if state == "PREEMPTED":  # no fault of the job's, so it costs no retry
            self.logger.warning(f"{_name(job)} was pre-empted, and is submitted again.")
            self._waiting.appendleft(job)
            return
        if state == sharing.UNSHARED:
            if not self._cards_are_exclusive:
                self.logger.warning("The GPUs are in exclusive mode, so trainings get a job each.")
            self._cards_are_exclusive = True
            self._waiting.appendleft(job)
            return
        if state in ("NODE_FAIL", "BOOT_FAIL") and (nodes := slurm.nodes_of(info.aux["submitted"])):
            self.logger.warning(f"The next jobs keep away from {nodes}, where a job has failed.")
            self._broken_nodes.add(nodes)
        if log.exists() and _OUT_OF_MEMORY.search(log.read_text("utf-8", errors="replace")):
            state = "OUT_OF_MEMORY"
        self._out_of_memory[job] += state == "OUT_OF_MEMORY"
        cause = slurm.FINAL_STATES[state]
        self._fail(info, cause, f"Slurm job {info.external_jobid} ended: {cause}. Its log: {log}")

    def _fail(self, info: Any, cause: str, message: str) -> None:
        """A job that Slurm ends cannot record why, so `status` and the report learn it here."""
        self.logger.warning(f"{_name(info.job)}: {message}")
        for record in _failure_record(info.job):
            if not record.exists():
                Failure(cause=cause, message=message, repeats=False).save(record)
        self.report_job_error(info, msg=f"{message}\n")


def _as_logged(info: Any) -> str:
    """The state of a job that Slurm has forgotten, from the last words of its own Snakemake."""
    log = Path(info.aux["slurm_logfile"])
    is_done = log.exists() and "steps (100%) done" in log.read_text("utf-8", errors="replace")
    return "COMPLETED" if is_done else "FAILED"


def _clusters(job: Any) -> list[str]:
    """Returns the clusters on which a job may run. The empty name is this machine's own."""
    names = (job.resources.get(key) for key in ("cluster", "clusters", "slurm_cluster"))
    return str(next(filter(None, names), "")).split(",")


def _failure_record(job: Any) -> list[Path]:
    is_training = job.name == "train_model"
    return [ModelState(job.wildcards.fingerprint).folder / paths.FAILURE] if is_training else []


def _name(job: Any) -> str:
    """Returns a job's name, as in multi30k/funmt/seed1:train.

    Slurm cuts names short, so the recipe is left out.
    """
    params = getattr(job, "params", {})  # a group of jobs has none
    subject = params.get("run") or params.get("dataset") or get_job_wildcards(job)
    if not subject:
        return job.name
    dataset, *run = str(subject).split("/")
    return f"{'/'.join([dataset, *run[1:]])}:{job.name.strip('_').partition('_')[0]}"


def _comment(job: Any) -> str:
    """The plugin's, and what tells the very same job from one of another folder or config."""
    settings = digest(str(getattr(job, "params", "")))
    return f"rule_{job.name}_wildcards_{get_job_wildcards(job)}{slurm.folder_mark()}:{settings}"
