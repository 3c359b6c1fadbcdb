"""The target `plan`: each training with its state and cost, and the data that is still missing."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.filesize import decimal
from rich.table import Column, Table

from nmt_repro.errors import UserError
from nmt_repro.labels import MISSING
from nmt_repro.planning.costs import CPU_FLOPS, GPU_FLOPS, GPU_SECONDS_PER_BATCH, Cost
from nmt_repro.planning.plan import Plan, Run
from nmt_repro.planning.texts import download_path
from nmt_repro.storage.records import TrainingRecord
from nmt_repro.storage.states import ModelState

BASIS = f"""\
Hours are those left on one GPU or one core, at 6 FLOP for each parameter and token.
  measured: at the speed of a finished training of that dataset and recipe, on its device
  assumed: at {CPU_FLOPS / 1e9:g} GFLOP/s on a core, and on a GPU at {GPU_FLOPS["fp32"] / 1e12:g} \
TFLOP/s in fp32 or {GPU_FLOPS["fp16"] / 1e12:g} in half precision,
    with at least {GPU_SECONDS_PER_BATCH:g} s for a batch. Expect a factor of 3 either way.
Disk is what the checkpoints take before `prune`."""


class Estimate(NamedTuple):
    hours: float | None
    unit: str
    basis: str


def print_plan(plan: Plan) -> None:
    console = Console(markup=False, highlight=False)
    if not console.is_terminal:
        console.width = 160
    first_names: dict[str, str] = {}
    hours = {"GPU": 0.0, "CPU": 0.0}
    disk = 0
    for study in plan.chosen_studies():
        runs, faults = plan.trainings(study), []
        table = Table(
            Column(f"Trainings of {study}", overflow="fold"),
            *("State", Column("Hours", justify="right"), "Basis", Column("Disk", justify="right")),
            box=box.SIMPLE_HEAD,
        )
        for run in runs:
            try:
                state = ModelState(run.training.fingerprint)
            except UserError as error:
                if not any(split.missing for split in run.data.corpus.given()):
                    faults.append(f"To fix: {error}")
                table.add_row(run.label, "waits for its data")
                continue
            if state.fingerprint in first_names:
                table.add_row(run.label, f"as {first_names[state.fingerprint]}")
                continue
            first_names[state.fingerprint] = run.label
            if state.finished:
                table.add_row(run.label, "finished, pruned" if state.pruned else "finished")
                continue
            estimate, size = _estimate(run, runs), Cost(run).disk_bytes
            left = None if estimate.hours is None else estimate.hours * (1 - state.done)
            hours[estimate.unit] += left or 0
            disk += size
            shown = MISSING if left is None else f"{max(left, 0.01):,.2f} {estimate.unit}"
            table.add_row(run.label, _unfinished(state), shown, estimate.basis, decimal(size))
        console.print(table if runs else f"{study} trains nothing.")
        for line in dict.fromkeys([*_missing_data(plan, study), *faults]):
            console.print(f"  {line}", soft_wrap=True)
    total = f"{hours['GPU']:,.1f} GPU-hours, {hours['CPU']:,.1f} CPU-hours, {decimal(disk)}"
    console.print(f"\nStill to do, of what can be estimated: {total}.\n{BASIS}", soft_wrap=True)


def _unfinished(state: ModelState) -> str:
    if state.failure:
        return f"failed: {state.failure.cause}"
    return f"running or stopped, {state.done:.0%}" if state.done else "not started"


def _estimate(run: Run, others: Sequence[Run]) -> Estimate:
    cost = Cost(run)
    for other in others:
        if other.data is run.data and (state := ModelState(other.training.fingerprint)).finished:
            record = TrainingRecord.load(state.record)
            hours = record.training_seconds * record.processes / 3600
            unit = "CPU" if record.device.startswith("cpu") else "GPU"
            return Estimate(hours * cost.parameters / Cost(other).parameters, unit, "measured")
    hours_assumed = cost.training_hours(run.wants_gpu)
    basis = "size not known" if hours_assumed is None else "assumed"
    return Estimate(hours_assumed, "GPU" if run.wants_gpu else "CPU", basis)


def _missing_data(plan: Plan, study: str) -> Iterator[str]:
    splits = plan.given_splits(study)
    for split in splits:
        yield from (f"You must supply: {file}" for file in split.missing)
        for file in split.files:
            if file.url and not download_path(file).exists():
                yield f"To download: {file.url[0]}"
    yield from (split.obtain for split in splits if split.missing and split.obtain)
