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
from nmt_repro.planning.plan import Plan
from nmt_repro.planning.runs import Run, with_needed
from nmt_repro.storage.locks import holder
from nmt_repro.storage.states import ModelState
from nmt_repro.workflow import slurm
from nmt_repro.workflow.driver import DRIVERS, running_drivers
from nmt_repro.workflow.sharing import own_state
from nmt_repro.workflow.unfinished import is_scored, model_state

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
    # A job's own log has little but its errors, so that of a finished run is left out.
    is_finished = model.finished and is_scored(run)
    logs = [model.folder / paths.TRAINING_LOG, *([] if is_finished else _job_logs(model)[-1:])]
    if not follow and not (logs := list(filter(Path.exists, logs))):
        raise UserError(f"no job of {run.label} has started.")
    options = ["--follow=name", "--retry"] if follow else []
    os.execvp("tail", ["tail", "--lines=+1", "--verbose", *options, *map(str, logs)])


def _jobs_here() -> list[slurm.QueuedJob]:
    if not DRIVERS.exists() and not Path(paths.DRIVER_LOG).parent.exists():
        return []
    mark = slurm.folder_mark()
    jobs = (job for name in slurm.clusters_in_use() for job in slurm.queue(cluster=name) or ())
    return [job for job in jobs if mark in job.comment and not job.has_ended]


def _driver(jobs: Iterable[slurm.QueuedJob]) -> str:
    for job in jobs:
        if job.comment.startswith("driver@"):
            return f"The driver is Slurm job {job.id}, {job.state.lower()}."
    return " ".join(f"The driver is {driver}." for driver in running_drivers())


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
    plan = Plan(plan.config)  # It is made afresh, since a look may have added some runs.
    studies = (study for name in plan.config.run for study in plan.schedule(name).studies)
    for run in with_needed(run for study in studies for run in plan.trainings(study)):
        table.add_row(run.label, *status_of(run, jobs))
    return Group(table, _driver(jobs) or "No driver is running, so no further job will start.")


def status_of(run: Run, jobs: Iterable[slurm.QueuedJob]) -> Status:
    try:
        model = ModelState(run.training.fingerprint)
    except UserError as error:
        return Status("not run", cause=str(error))
    named = (job for job in jobs if model.fingerprint in job.comment)
    job = next((job for job in named if not own_state(model.fingerprint, job.id)), None)
    found = Status("not run", job=job.id if job else "")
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
    state, cause = model_state(model)
    if state != "failed" and (logged := next(_errors(model), None)):
        state, cause = "failed", logged
    return found._replace(state=state, cause=cause)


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
