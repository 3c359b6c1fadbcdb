"""The target `plan`: a study's trainings or a paper's claims, with their costs and missing data."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

from rich import box
from rich.console import Console
from rich.filesize import decimal
from rich.table import Column, Table

from nmt_repro import paths
from nmt_repro.config.claims import Claim
from nmt_repro.errors import UserError
from nmt_repro.jobs.mirrors import find_copy
from nmt_repro.labels import MISSING
from nmt_repro.planning.costs import CPU_FLOPS, GPU_FLOPS, GPU_SECONDS_PER_BATCH, Cost
from nmt_repro.planning.estimates import Estimate, Estimates
from nmt_repro.planning.papers import timing_hours
from nmt_repro.planning.plan import Plan
from nmt_repro.planning.runs import with_needed
from nmt_repro.planning.schedule import ASSUMED_GAIN, Schedule
from nmt_repro.planning.texts import download_key, download_path
from nmt_repro.storage.hashes import checksum
from nmt_repro.storage.states import ModelState
from nmt_repro.workflow.unfinished import model_state

BASIS = f"""\
Hours are those left on one GPU or one core, at 6 FLOP for each parameter and token.
  measured: at the speed of the most alike finished training, on its device
  assumed: at {CPU_FLOPS / 1e9:g} GFLOP/s on a core, and on a GPU at {GPU_FLOPS["fp32"] / 1e12:g} \
TFLOP/s in fp32 or {GPU_FLOPS["fp16"] / 1e12:g} in half precision,
    with at least {GPU_SECONDS_PER_BATCH:g} s for a batch. Expect a factor of 3 either way.
Disk is what the checkpoints take before `prune`."""


def print_plan(plan: Plan) -> None:
    plan = plan.estimated
    console = Console(markup=False, highlight=False)
    if not console.is_terminal:
        console.width = 160
    schedules = list(map(plan.schedule, plan.config.run))
    if studies := [schedule.target for schedule in schedules if not schedule.is_paper]:
        _print_studies(console, plan, studies)
    for schedule in (schedule for schedule in schedules if schedule.claims):
        _print_claims(console, schedule)


def _print_studies(console: Console, plan: Plan, studies: list[str]) -> None:
    estimates = plan.estimates
    first_names: dict[str, str] = {}
    hours = {"GPU": 0.0, "CPU": 0.0}
    disk = 0
    for study in studies:
        runs, faults, tuning = plan.trainings(study), [], plan.tuning(study)
        lost = {run.label for run, trial in tuning.outcomes() if trial.diverged} if tuning else ()
        table = Table(
            Column(f"Trainings of {study}", overflow="fold"),
            *("State", Column("Hours", justify="right"), "Basis", Column("Disk", justify="right")),
            box=box.SIMPLE_HEAD,
        )
        for run in runs:
            try:
                state = ModelState(run.training.fingerprint)
            except UserError as error:
                if not any(split.missing for split in run.training_data.corpus.given()):
                    faults.append(f"To fix: {error}")
                table.add_row(run.label, "not run: no data")
                continue
            if state.fingerprint in first_names:
                table.add_row(run.label, f"as {first_names[state.fingerprint]}")
                continue
            first_names[state.fingerprint] = run.label
            if state.finished:
                table.add_row(run.label, "finished, pruned" if state.pruned else "finished")
                continue
            if run.label in lost:
                table.add_row(run.label, "diverged, so it lost")
                continue
            estimate, size = estimates.of(run), Cost(run).disk_bytes
            hours[estimate.unit] += estimate.left or 0
            disk += size
            table.add_row(run.label, _unfinished(state), *_cost_cells(estimate, size))
        for label, estimate, size in _after_tuning(plan, study, estimates):
            hours[estimate.unit] += estimate.left or 0
            disk += size
            table.add_row(label, "waits for the tuning", *_cost_cells(estimate, size))
        console.print(table if runs else f"{study} trains nothing.")
        if plan.uncounted(study):
            faults.append("The longer budgets are estimates, until the FLOPs have been counted.")
        faults += [f"{name} is {why}." for name, why in plan.schedule(study).left_out.items()]
        if most := plan.config.studies[study].max_seeds:
            faults.append(f"Undecided comparisons will get further seeds, up to {most}.")
        for line in dict.fromkeys([*_missing_data(plan, study), *faults]):
            console.print(f"  {line}", soft_wrap=True)
    total = f"{hours['GPU']:,.1f} GPU-hours, {hours['CPU']:,.1f} CPU-hours, {decimal(disk)}"
    console.print(f"\nStill to do, of what can be estimated: {total}.\n{BASIS}", soft_wrap=True)


def _cost_cells(estimate: Estimate, size: int) -> tuple[str, str, str]:
    left = estimate.left
    shown = MISSING if left is None else f"{max(left, 0.01):,.2f} {estimate.unit}"
    return shown, estimate.basis, decimal(size)


def _after_tuning(
    plan: Plan, name: str, estimates: Estimates
) -> Iterator[tuple[str, Estimate, int]]:
    """The further runs of each system that has no best setting yet, as its costliest would be."""
    if not (tuning := plan.tuning(name)):
        return
    study = tuning.study
    for dataset, system in tuning.summary.undecided:
        if not (trials := [run for run in tuning.trials[dataset, system] if run.model]):
            continue
        costliest = max(trials, key=lambda run: estimates.of(run).hours or 0)
        runs = [replace(costliest, seed=seed) for seed in study.seeds[1:]]
        if (sweep := study.sweep) and sweep.system == system:
            swept = product(sweep.systems, sweep.seeds or study.seeds)
            runs += [replace(costliest, system=each, seed=seed) for each, seed in swept]
        for run in runs:
            label = f"{dataset}/(best)/{run.system}/seed{run.seed}"
            yield label, estimates.of(run)._replace(done=0), Cost(run).disk_bytes


def _print_claims(console: Console, schedule: Schedule) -> None:
    plan, budget = schedule.plan, schedule.paper.gpu_hours
    name, hours = plan.config.paper_targets.get(schedule.target), plan.estimates.hours_left
    rows = []
    for claim_name, claim in schedule.claims.items():
        looks, chance = schedule.looks(claim), schedule.chance(claim)
        first, most = (hours(schedule.needs(claim, seeds)) for seeds in (looks[0], looks[-1]))
        cost = _hours(first) + (f" to {_hours(most)}" if most != first else "")
        if claim.measurement == "speed":
            cost = f"{60 * timing_hours(schedule, claim):.0f} min"
        shown = [claim_name, cost, MISSING if chance is None else f"{chance:.0%}"]
        shown.append(_data(schedule, claim))
        if budget:
            shown.append(schedule.left_out.get(claim_name, "").partition(":")[0])
        rows.append((math.inf if first is None else round(first), -(chance or 0), shown))
    claims = schedule.claims.values()
    needed = [run for claim in claims for run in schedule.needs(claim, schedule.looks(claim)[0])]
    unit = "CPU-hours" if needed and not any(run.wants_gpu for run in needed) else "GPU-hours"
    numbers = (Column(title, justify="right") for title in (unit, "Chance"))
    title = f"Claims of {name or schedule.target}"
    table = Table(title, *numbers, "Data", box=box.SIMPLE_HEAD, show_edge=False)
    for *_, shown in sorted(rows):
        table.add_row(*shown)
    console.print(table)

    whole = with_needed(run for study in schedule.studies for run in plan.first_runs(study))
    total = (
        f"`{schedule.target}` takes {_hours(hours(whole))} with the data at hand, for all tables"
    )
    if budget:
        total = f"{schedule.spent:,.3g} of the budget of {budget:,g} are spent"
    elif schedule.is_partial:
        total = "No other training will run"
    basis = "measured on your hardware"
    if any(plan.estimates.of(run).basis != "measured" for run in needed):
        basis = "at an assumed speed: expect a factor of 3 either way"
    lines = [
        f"Claims share trainings: together they need {_hours(hours(needed))} {unit}. {total}.",
        f"Hours are those still to train, {basis}.",
        f"Chance is that of a decision if the claim is right. With no size, {ASSUMED_GAIN} BLEU.",
    ]
    if name:
        lines += [
            f"Choose: `papers: {{{name}: {{claims: [...], max_seeds: 10, gpu_hours: 500}}}}`."
        ]
    console.print("\n".join(lines), soft_wrap=True)


def _hours(hours: float | None) -> str:
    return MISSING if hours is None else f"{hours:,.0f}" if hours >= 10 else f"{hours:.2g}"


def _data(schedule: Schedule, claim: Claim) -> str:
    if claim.measurement == "speed":
        return "none" + ", but a GPU" * claim.needs_gpu
    config, by_state = schedule.plan.config, dict[str, list[str]]()
    for study in claim.study:
        for name in claim.dataset.split() or config.studies[study].datasets:
            state = "supplied" if config.datasets[name].obtain else "open"
            by_state.setdefault("not open" if study in schedule.missing else state, []).append(name)
    return "; ".join(
        f"{', '.join(names) if len(names) < 3 else f'{len(names)} corpora'} ({state})"
        for state, names in by_state.items()
    ) + (", and people" if claim.measurement == "sample" else "")


def _unfinished(model: ModelState) -> str:
    if model.failure:
        return f"failed: {model.failure.cause}"
    return model_state(model)[0] + (f", {model.done:.0%}" if model.done else "")


def _missing_data(plan: Plan, study: str) -> Iterator[str]:
    splits, checksums = list({id(s): s for s in plan.given_splits(study)}.values()), cache(checksum)
    for split in splits:
        yield from (f"You must supply: {file}" for file in split.missing)
        for file in split.files:
            if file.url and not (path := download_path(file)).exists():
                pin = Path(paths.PIN.format(checksum=download_key(file)))
                if not find_copy(file, path.name, plan.config.mirrors, pin, checksums):
                    yield f"To download: {file.url[0]}"
    yield from (split.obtain for split in splits if split.missing and split.obtain)
