"""`status` and `logs`: what each run is doing, from its files and from Slurm's queue."""

import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from rich import box
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Column, Table

from nmt_repro import paths
from nmt_repro.errors import UserError
from nmt_repro.labels import clock
from nmt_repro.papers.plan import chosen_runs
from nmt_repro.planning.plan import Plan
from nmt_repro.planning.runs import Run
from nmt_repro.storage.locks import holder
from nmt_repro.storage.states import ModelState
from nmt_repro.workflow import slurm
from nmt_repro.workflow.driver import DRIVERS, Call
from nmt_repro.workflow.sharing import own_state
from nmt_repro.workflow.unfinished import is_scored

SECONDS_BETWEEN_LOOKS = 10


class Status(NamedTuple):
    state: str
    updates: str = ""
    time_left: str = ""
    job: str = ""
    cause: str = ""


def print_status(plan: Plan, watch: bool = False) -> None:
    console = Console(markup=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    with Live(
        _overview(plan), console=console, auto_refresh=False, vertical_overflow="visible"
    ) as live:
        while watch and _is_driven():
            time.sleep(SECONDS_BETWEEN_LOOKS)
            live.update(_overview(plan), refresh=True)
    if not console.is_terminal:
        console.line()


def print_log(plan: Plan, name: str, follow: bool) -> None:
    run = plan.named_run(name)
    model = ModelState(run.training.fingerprint)
    logs = _job_logs(model)[-1:]
    if not logs or logs[0].parent.name == "train_model":
        logs = [model.folder / paths.TRAINING_LOG, *logs]  # the job's own has the errors alone
    if not follow and not (logs := list(filter(Path.exists, logs))):
        raise UserError(f"no job of {run.label} has started.")
    options = ["--follow=name", "--retry"] if follow else []
    os.execvp("tail", ["tail", "--lines=+1", "--verbose", *options, *map(str, logs)])


def _jobs_here() -> list[slurm.QueuedJob]:
    if not DRIVERS.exists() and not Path(paths.DRIVER_LOG).parent.exists():
        return []
    mark = slurm.folder_mark()
    return [job for job in slurm.queue() or () if mark in job.comment and not job.has_ended]


def _driver(jobs: Iterable[slurm.QueuedJob]) -> str:
    for job in jobs:
        if job.comment.startswith("driver@"):
            return f"The driver is Slurm job {job.id}, {job.state.lower()}."
    call = Call.last()
    return f"The driver is {call.driver if call else 'running'}." if holder(DRIVERS) else ""


def _is_driven() -> bool:
    """Between two rounds, there is no driver for a moment."""
    if not _driver(_jobs_here()):
        time.sleep(SECONDS_BETWEEN_LOOKS)
    return bool(_driver(_jobs_here()))


def _overview(plan: Plan) -> RenderableType:
    jobs = _jobs_here()
    table = Table(
        Column("Run", overflow="fold"),
        "State",
        *(Column(name, justify="right") for name in ("Updates", "Time left", "Slurm job")),
        Column("Cause", overflow="fold"),
        box=box.SIMPLE_HEAD,
    )
    for run in chosen_runs(Plan(plan.config)):  # afresh, since a look may have added some
        table.add_row(run.label, *status_of(run, jobs))
    return Group(table, _driver(jobs) or "No driver is running, so no further job will start.")


def status_of(run: Run, jobs: Iterable[slurm.QueuedJob]) -> Status:
    try:
        model = ModelState(run.training.fingerprint)
    except UserError as error:
        return Status("waiting", cause=str(error))
    named = (job for job in jobs if model.fingerprint in job.comment)
    job = next((job for job in named if not own_state(model.fingerprint, job.id)), None)
    found = Status("waiting", job=job.id if job else "")
    progress, budget = model.progress, run.training.recipe.max_updates
    if facts := model.facts:
        found = found._replace(updates=f"{facts.updates:,}")
    elif progress and progress.updates:
        of = f" of {budget:,}" if budget else f" ({progress.done:.0%})"
        found = found._replace(updates=f"{progress.updates:,}{of}")

    if job and job.state == "PENDING":
        return found._replace(state="queued", cause="" if job.reason == "None" else job.reason)
    if not model.finished and (job or holder(model.folder)):
        left = progress.seconds_left if progress else None
        return found._replace(state="running", time_left="" if left is None else clock(left))
    if model.finished and is_scored(run):
        return found._replace(state="finished")
    if job:
        return found._replace(state="decoding")
    if not model.finished and model.failure:
        return found._replace(state="failed", cause=model.failure.message)
    if cause := next(_errors(model), None):
        return found._replace(state="failed", cause=cause)
    if model.finished:
        return found._replace(state="trained")
    return found._replace(state="stopped") if model.last_save else found


def _job_logs(model: ModelState) -> list[Path]:
    """The newest comes last."""
    logs = Path(paths.LOGS).glob(f"*/{model.fingerprint}*.log")
    return sorted(logs, key=lambda path: path.stat().st_mtime_ns)


def _errors(model: ModelState) -> Iterator[str]:
    """The last line of each log that ends with a traceback or with our own message."""
    for log in reversed(_job_logs(model)):
        text = f"\n{log.read_text(encoding='utf-8', errors='replace').strip()}"
        if "\nError: " in text and not text.endswith("Error: interrupted."):
            yield text.rpartition("\nError: ")[2]
        elif "\nTraceback" in text:
            yield text.rpartition("\n")[2]
