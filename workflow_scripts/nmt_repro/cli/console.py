"""What the user sees while the workflow runs. Snakemake's full log is in .snakemake/log/."""

import logging
import re
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table

from nmt_repro.cli.folder import as_one_line
from nmt_repro.labels import clock
from nmt_repro.storage.records import Progress
from nmt_repro.storage.states import ModelState

SECONDS_BETWEEN_LINES = 30  # where the output is a file or a pipe
LOG_TAIL = 15
# Snakemake's notices that are worth showing, by how they begin.
_SHOWN = {
    "Nothing to be done": "Everything is up to date.",
    "Creating conda environment": "Setting up an environment (once per machine, a few minutes).",
    "Trying to restart job": "Trying again.",
}
# Its remarks on a failed job that has been shown already.
_HIDDEN = re.compile(
    r"^RuleException:\s+CalledProcessError|At least one job did not complete|^Exiting because a job"
)


@dataclass
class Job:
    label: str | None
    model: ModelState | None  # of a training
    started: float


class Dashboard:
    def __init__(self) -> None:
        self.console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self.jobs: dict[int, Job] = {}
        self.steps = ""
        self.told: set[str] = set()
        self.closed = threading.Event()
        self.live: Live | None = None

    def handle(self, record: Any) -> None:
        event, message = str(getattr(record, "event", "")), record.getMessage()
        if event == "run_info":
            self.steps = f"0 of {record.stats['total']} steps done"
            self._start()
        elif event == "progress":
            self.steps = f"{record.done} of {record.total} steps done"
        elif event == "job_info":
            is_training = record.rule_name == "train_model"
            model = ModelState(record.wildcards["fingerprint"]) if is_training else None
            self.jobs[record.jobid] = Job(record.rule_msg, model, time.monotonic())
        elif event == "job_finished":
            if (job := self.jobs.pop(record.job_id, None)) and job.label:
                self.console.print(f"{job.label}: done in {clock(time.monotonic() - job.started)}")
        elif event == "job_error":
            if job := self.jobs.pop(record.jobid, None):  # Snakemake reports each failure twice
                self._show_failure(job.label or record.rule_name, record.log)
        elif record.levelno >= logging.WARNING:
            if line := as_one_line(message):
                if line not in self.told:  # Snakemake fails to write again as it tidies up
                    self.told.add(line)
                    self.console.print(line, style="bold red")
            elif not _HIDDEN.search(message):
                self.console.print(message, style="yellow")
        else:
            for beginning, wording in _SHOWN.items():
                if message.startswith(beginning):
                    self.console.print(wording)

    def close(self) -> None:
        self.closed.set()
        if self.live:
            self.live.stop()

    def _start(self) -> None:
        if not self.console.is_terminal:
            threading.Thread(target=self._print_regularly, daemon=True).start()
        elif not self.live:
            self.live = Live(
                console=self.console,
                get_renderable=self._render,
                refresh_per_second=1,
                transient=True,
            )
            self.live.start()

    def _running(self) -> Iterator[tuple[str, Progress | None]]:
        for job in list(self.jobs.values()):
            if job.label:
                yield job.label, job.model.progress if job.model else None

    def _render(self) -> RenderableType:
        table = Table.grid(Column(overflow="fold"), Column(), Column(), padding=(0, 2))
        for label, progress in self._running():
            if progress:
                table.add_row(label, ProgressBar(1, progress.done, width=12), _describe(progress))
            else:
                table.add_row(label)
        return Group(table, self.steps)

    def _print_regularly(self) -> None:
        while not self.closed.wait(SECONDS_BETWEEN_LINES):
            for label, progress in self._running():
                if progress:
                    self.console.print(f"{label}: {_describe(progress)}")

    def _show_failure(self, label: str, logs: list[str]) -> None:
        self.console.print(f"{label}: failed", style="bold red")
        for log in filter(Path.is_file, map(Path, logs)):
            text = log.read_text(encoding="utf-8", errors="replace").strip()
            # A UserError says all there is to say. Otherwise the end of the log is the best clue.
            _, found, message = f"\n{text}".rpartition("\nError: ")
            tail = "\n".join(text.splitlines()[-LOG_TAIL:])
            self.console.print(f"Error: {message}" if found else f"{tail}\nThe whole log: {log}")


def _describe(progress: Progress) -> str:
    left = "" if progress.seconds_left is None else f", {clock(progress.seconds_left)} left"
    return f"{progress.done:.0%}{left}, loss {progress.nll_loss:.2f}"
