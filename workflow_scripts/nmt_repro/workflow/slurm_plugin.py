"""Each workaround for Snakemake's Slurm plugin 2.8.0 and its job-step plugin, with its reason.

The plugin still writes and submits the jobs, and cancels them on Ctrl-C.
"""

import os
import re
import shlex
import subprocess
import sys
from collections import Counter, deque
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import snakemake_executor_plugin_slurm as plugin
import snakemake_executor_plugin_slurm_jobstep as jobstep
from snakemake_executor_plugin_slurm.submit_string import get_submit_command
from snakemake_executor_plugin_slurm.utils import get_job_wildcards, set_gres_string
from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

from nmt_repro import paths
from nmt_repro.storage.hashes import digest
from nmt_repro.storage.records import Failure
from nmt_repro.storage.states import ModelState
from nmt_repro.workflow import sharing, slurm
from nmt_repro.workflow.refusals import explain_refusal
from nmt_repro.workflow.retries import Retries

MEMORY_GROWTH = 1.5
MAX_SECONDS_BETWEEN_CHECKS = 60
# The kernel may kill the job's step alone. The job then ends as FAILED, and only its log says why.
_OUT_OF_MEMORY = re.compile(r"oom[-_]kill|Out Of Memory|Exceeded job memory limit")


def install(retries: Retries) -> None:
    Executor.retries = retries
    ExecutorPluginRegistry().get_plugin("slurm").executor = Executor
    # It would advise on a choice between `sacct` and `squeue`, and we ask both.
    plugin.validate_status_command_settings = lambda *_: None
    jobstep.subprocess = SimpleNamespace(Popen=_popen_with_slurm_conf, PIPE=subprocess.PIPE)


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
        self._waiting: deque[Any] = deque()
        self._out_of_memory: Counter[Any] = Counter()
        self._accepted: dict[Any, dict[str, Any]] = {}  # by job, the size that Slurm last took
        self._held_back: set[Any] = set()
        self._shared: dict[Any, list[Any]] = {}  # by the first member, while they are submitted
        self._alone: set[Any] = set()
        self._told: set[str] = set()
        self._first_interval = workflow.executor_settings.init_seconds_before_status_checks
        super().__init__(workflow, logger)
        plugin.get_submit_command = self._sbatch
        plugin.set_gres_string = lambda _: ""
        jobs = [job for job in workflow.dag.needrun_jobs() if not job.is_local]
        self._left_running = {
            comment: queued.id
            for queued in slurm.queue() or ()
            if not queued.has_ended
            for comment in queued.comment.split(sharing.SEPARATOR)
        }
        self._check_each_kind(jobs)
        self.next_seconds_between_status_checks = self._first_interval

    # What is submitted

    def get_account_arg(self, job: Any) -> Iterator[str]:
        """The plugin guesses a missing account, and checks one in a way that needs accounting."""
        accounts = str(job.resources.get("slurm_account") or "").replace(",", " ").split()
        yield f" -A {shlex.quote(accounts[0])}" if accounts else ""

    def _resources(self, job: Any) -> dict[str, Any]:
        """Snakemake tells a rule the attempt, but not whether the last one lacked memory."""
        resources = dict(job.resources.items())
        if (times := self._out_of_memory[job]) and resources.get("mem_mb"):
            grown = round(resources["mem_mb"] * MEMORY_GROWTH**times)
            offered = slurm.limits(resources.get("slurm_partition")).memory_mb
            resources["mem_mb"] = min(grown, offered or grown)
        return resources | self._accepted[job] if job in self._held_back else resources

    def report_job_submission(self, job_info: Any, **options: Any) -> None:
        resources = self._resources(job_info.job)
        self._accepted[job_info.job] = {name: resources.get(name) for name in ("runtime", "mem_mb")}
        super().report_job_submission(job_info, **options)

    def _sbatch(
        self, job: Any, params: dict[str, Any], changes: dict[str, Any] | None = None, **_: Any
    ) -> str:
        """The plugin gives all jobs one random name, and refuses a GPU type with a hyphen."""
        members = self._shared.get(job, [job])
        own = [{"threads": member.threads} | self._resources(member) for member in members]
        resources = (sharing.joint_resources(own) if own[1:] else own[0]) | (changes or {})
        resources = _Resources({k: v for k, v in resources.items() if v is not None})
        asked = SimpleNamespace(resources=resources, threads=resources.pop("threads"))
        name = _name(job) + (f"+{len(members) - 1}" if members[1:] else "")
        comment = sharing.SEPARATOR.join(map(_comment, members))
        params = params | {"run_uuid": name, "comment_str": comment}
        command = get_submit_command(asked, params, self.workflow.executor_settings)
        gres = resources.pop("gres", None)
        return command + set_gres_string(asked) + (f" --gres={shlex.quote(gres)}" if gres else "")

    def run_job(self, job: Any) -> None:
        """A killed driver's jobs go on. The plugin would submit each of them a second time."""
        if slurm_id := self._left_running.pop(_comment(job), None):
            self.logger.warning(f"{_name(job)} goes on as Slurm job {slurm_id}.")
            self.report_job_submission(self._submitted(job, slurm_id))
        elif job.resources.get("jobs_per_gpu"):
            self._waiting.append(job)  # until the next check, by when others have joined it
        else:
            self._submit([job])

    def _logs(self, job: Any) -> Path:
        return self.slurm_logdir / f"rule_{job.name}" / get_job_wildcards(job)

    def _submitted(self, job: Any, slurm_id: str) -> Any:
        log = self._logs(job) / f"{slurm_id}.log"
        return plugin.SubmittedJobInfo(job, slurm_id, aux={"slurm_logfile": log})

    def _submit(self, members: list[Any]) -> None:
        for job in members:
            for earlier in [*map(Path, job.log), *_failure_record(job)]:
                earlier.unlink(missing_ok=True)
        if members[1:]:
            self._shared[members[0]] = members
        super().run_job(members[0])

    def _submit_waiting(self) -> None:
        for _ in range(len(self._waiting)):
            if not self._waiting:
                break
            members = [first := self._waiting.popleft()]
            if first not in self._alone and self.workflow.executor_settings.pass_command_as_script:
                members = sharing.members(
                    first, [j for j in [*self._waiting] if j not in self._alone]
                )
            for member in members[1:]:
                self._waiting.remove(member)
            self._submit(members)
            if first in self._waiting:
                self._waiting.rotate(len(members))  # they keep their place
                break

    def format_job_exec(self, job: Any) -> str:
        command = super().format_job_exec
        if job not in self._shared:
            return command(job)
        for member in self._shared[job]:
            ModelState(member.wildcards.fingerprint).folder.mkdir(parents=True, exist_ok=True)
            self._logs(member).mkdir(parents=True, exist_ok=True)
        return sharing.script(
            {m.wildcards.fingerprint: (command(m), self._logs(m)) for m in self._shared[job]}
        )

    def _report_job_submission_threadsafe(self, job_info: Any) -> None:
        for job in self._shared.pop(job_info.job, [job_info.job]):
            super()._report_job_submission_threadsafe(self._submitted(job, job_info.external_jobid))

    # Refusals

    def _refusal(self, job: Any, changes: dict[str, Any] | None = None) -> str:
        params = {"slurm_logfile": os.devnull, "workdir": None}
        params |= {
            "account": next(self.get_account_arg(job)),
            "partition": self.get_partition_arg(job),
        }
        return slurm.refusal(self._sbatch(job, params, changes))

    def _lasting_refusal(self, job: Any) -> str:
        """What to tell the user, unless waiting may help.

        An account that may submit nothing is refused in the same words as one with a full queue.
        """
        account = next(self.get_account_arg(job))
        queued = slurm.queue(*shlex.split(account)), slurm.queue()
        # A driver waits for room itself, so it will never make any.
        others = [
            j for answer in queued for j in answer or () if not j.comment.startswith("driver@")
        ]
        may_make_room = None in queued or not all(other.has_ended for other in others)
        words = self._refusal(job)
        if slurm.SUBMIT_LIMIT.search(words) and may_make_room:
            return ""
        if not words or slurm.NO_ANSWER.search(words):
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

    def _report_job_error_threadsafe(self, job_info: Any, msg: str) -> None:
        """The plugin calls this when `sbatch` fails, and would fail the job for a full queue."""
        job = job_info.job
        found = re.search(r"(?s)The error message was '(.*?)'\.\n", msg)
        words = slurm.in_one_line(found[1]) if found else msg
        message = self._lasting_refusal(job) if found else ""
        members = self._shared.pop(job, [job])
        if not message and (slurm.SUBMIT_LIMIT.search(words) or slurm.NO_ANSWER.search(words)):
            if words not in self._told:
                self._told.add(words)
                self.logger.warning(f"Slurm takes no more jobs for now, so they wait: {words}")
            self._waiting.extend(members)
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
        self._fail(job_info, "refused by Slurm", message or f"Slurm refuses {job.name}: {words}")

    # How jobs end

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[Any]:
        """The plugin's own waits for ever on `CANCELLED by UID`, PREEMPTED or NODE_FAIL, and on a
        job that Slurm has forgotten. It also loses all jobs when one query fails.
        """
        if not active_jobs and not self._waiting:  # the first call may come before the set-up ends
            return
        clusters = ["--clusters=all"] if self._submitted_job_clusters else []
        ids = [info.external_jobid for info in active_jobs]
        states, is_quiet = slurm.states(ids, *clusters) if ids else {}, bool(ids)
        for info in active_jobs:
            state = "" if states is None else states.get(info.external_jobid) or _as_logged(info)
            if info.job.resources.get("jobs_per_gpu") and state in ("RUNNING", "COMPLETED"):
                state = (
                    sharing.own_state(info.job.wildcards.fingerprint, info.external_jobid) or state
                )
            if state in slurm.FINAL_STATES:
                is_quiet = False
                self._ended(info, state)
            else:
                yield info
        self._submit_waiting()
        first = self._first_interval
        longer = min(self.next_seconds_between_status_checks + 1, MAX_SECONDS_BETWEEN_CHECKS)
        self.next_seconds_between_status_checks = max(longer, first) if is_quiet else first

    def _ended(self, info: Any, state: str) -> None:
        job, log = info.job, Path(info.aux["slurm_logfile"])
        if state == "COMPLETED":
            if not self.workflow.executor_settings.keep_successful_logs:
                log.unlink(missing_ok=True)
            self.report_job_success(info)
            return
        if state == "PREEMPTED":  # no fault of the job's, so it costs no retry
            self.logger.warning(f"{_name(job)} was pre-empted, and is submitted again.")
            self._waiting.appendleft(job)
            return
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


def _failure_record(job: Any) -> list[Path]:
    is_training = job.name == "train_model"
    return [ModelState(job.wildcards.fingerprint).folder / paths.FAILURE] if is_training else []


def _name(job: Any) -> str:
    """As in multi30k/funmt/seed1:train. Slurm cuts names short, so the recipe is left out."""
    params = getattr(job, "params", {})  # a group of jobs has none
    dataset, *run = (params.get("run") or params.get("dataset") or get_job_wildcards(job)).split(
        "/"
    )
    return f"{'/'.join([dataset, *run[1:]])}:{job.name.strip('_').partition('_')[0]}"


def _comment(job: Any) -> str:
    """The plugin's, and what tells the very same job from one of another folder or config."""
    settings = digest(str(getattr(job, "params", "")))
    return f"rule_{job.name}_wildcards_{get_job_wildcards(job)}{slurm.folder_mark()}:{settings}"
