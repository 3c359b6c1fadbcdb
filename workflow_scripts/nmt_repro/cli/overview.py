"""The target `plan`: a study's trainings or a paper's claims, with their costs and missing data."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from rich import box
from rich.console import Console
from rich.filesize import decimal
from rich.table import Column, Table

from nmt_repro.config.papers import TARGETS
from nmt_repro.errors import UserError
from nmt_repro.labels import MISSING
from nmt_repro.papers.claims import Claim
from nmt_repro.papers.plan import PaperPlan
from nmt_repro.papers.schedule import ASSUMED_GAIN
from nmt_repro.planning.costs import CPU_FLOPS, GPU_FLOPS, GPU_SECONDS_PER_BATCH, Cost
from nmt_repro.planning.estimates import Estimate, Estimates
from nmt_repro.planning.plan import Plan
from nmt_repro.planning.runs import with_drafters
from nmt_repro.planning.texts import download_path
from nmt_repro.storage.states import ModelState

BASIS = f"""\
Hours are those left on one GPU or one core, at 6 FLOP for each parameter and token.
  measured: at the speed of the most alike finished training, on its device
  assumed: at {CPU_FLOPS / 1e9:g} GFLOP/s on a core, and on a GPU at {GPU_FLOPS["fp32"] / 1e12:g} \
TFLOP/s in fp32 or {GPU_FLOPS["fp16"] / 1e12:g} in half precision,
    with at least {GPU_SECONDS_PER_BATCH:g} s for a batch. Expect a factor of 3 either way.
Disk is what the checkpoints take before `prune`."""


def print_plan(plan: Plan) -> None:
    console = Console(markup=False, highlight=False)
    if not console.is_terminal:
        console.width = 160
    if studies := [plan.usable(name) for name in plan.config.run if name not in TARGETS]:
        _print_studies(console, plan, studies)
    for name in plan.config.run:
        if name in TARGETS:
            _print_claims(console, PaperPlan(plan, TARGETS[name]))


def _print_studies(console: Console, plan: Plan, studies: list[str]) -> None:
    estimates = Estimates(plan)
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


def _print_claims(console: Console, paper: PaperPlan) -> None:
    schedule = paper.schedule
    hours, settings = schedule.estimates.hours_left, schedule.settings
    rows = []
    for name, claim in schedule.claims.items():
        looks, chance = schedule.looks(claim), schedule.chance(claim)
        first, most = (hours(schedule.needs(claim, seeds)) for seeds in (looks[0], looks[-1]))
        cost = _hours(first) + (f" to {_hours(most)}" if most != first else "")
        shown = [name, cost, MISSING if chance is None else f"{chance:.0%}", _data(paper, claim)]
        if settings.gpu_hours:
            shown.append(schedule.left_out.get(name, "").partition(":")[0])
        rows.append((math.inf if first is None else round(first), -(chance or 0), shown))
    numbers = (Column(title, justify="right") for title in ("GPU-hours", "Chance"))
    table = Table(f"Claims of {paper.name}", *numbers, "Data", box=box.SIMPLE_HEAD, show_edge=False)
    for *_, shown in sorted(rows):
        table.add_row(*shown)
    console.print(table)

    claims = schedule.claims.values()
    needed = [run for claim in claims for run in schedule.needs(claim, schedule.looks(claim)[0])]
    whole = with_drafters(run for study in schedule.studies for run in paper.plan.first_runs(study))
    total = (
        f"`{paper.name}_paper` takes {_hours(hours(whole))} with the data at hand, for all tables"
    )
    if settings.gpu_hours:
        total = f"{schedule.spent:,.3g} of the budget of {settings.gpu_hours:,g} are spent"
    elif schedule.is_partial:
        total = "No other training will run"
    basis = "measured on your hardware"
    if any(schedule.estimates.of(run).basis != "measured" for run in needed):
        basis = f"assumed, at {GPU_FLOPS['fp32'] / 1e12:g} TFLOP/s: expect a factor of 3 either way"
    console.print(
        f"Claims share trainings: together they need {_hours(hours(needed))} GPU-hours. {total}.\n"
        f"Hours are those still to train, {basis}.\n"
        f"Chance is that of a decision if the paper is right. With no size, {ASSUMED_GAIN} BLEU.\n"
        f"Choose: `papers: {{{paper.name}: {{claims: [...], max_seeds: 10, gpu_hours: 500}}}}`.",
        soft_wrap=True,
    )


def _hours(hours: float | None) -> str:
    return MISSING if hours is None else f"{hours:,.0f}" if hours >= 10 else f"{hours:.2g}"


def _data(paper: PaperPlan, claim: Claim) -> str:
    by_state: dict[str, list[str]] = {}
    for study in claim.study:
        data = paper.data(study)
        state = "supplied" if data.settings.obtain else "open"
        by_state.setdefault("not open" if study in paper.missing else state, []).append(data.name)
    return "; ".join(
        f"{', '.join(names) if len(names) < 3 else f'{len(names)} corpora'} ({state})"
        for state, names in by_state.items()
    ) + (", and people" if claim.probe == "sample" else "")


def _unfinished(state: ModelState) -> str:
    if state.failure:
        return f"failed: {state.failure.cause}"
    return f"running or stopped, {state.done:.0%}" if state.done else "not started"


def _missing_data(plan: Plan, study: str) -> Iterator[str]:
    splits = plan.given_splits(study)
    for split in splits:
        yield from (f"You must supply: {file}" for file in split.missing)
        for file in split.files:
            if file.url and not download_path(file).exists():
                yield f"To download: {file.url[0]}"
    yield from (split.obtain for split in splits if split.missing and split.obtain)
