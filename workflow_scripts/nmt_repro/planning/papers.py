"""What a paper's folder stores of its config, so that its report can be drawn without one."""

from contextlib import suppress

from nmt_repro.config.claims import Claim
from nmt_repro.config.loading import built_in_config
from nmt_repro.config.schema import Config
from nmt_repro.errors import UserError
from nmt_repro.planning.costs import Cost
from nmt_repro.planning.departures import departures_of
from nmt_repro.planning.measurements import all_needs, needs_of, planned_measurements
from nmt_repro.planning.runs import External, Run, with_needed
from nmt_repro.planning.schedule import Schedule
from nmt_repro.storage.hashes import checksum, digest
from nmt_repro.storage.paper_records import Experiment, PaperRecord
from nmt_repro.storage.states import record_of_study


def paper_record(schedule: Schedule) -> PaperRecord:
    plan, paper = schedule.plan, schedule.paper
    name = plan.config.paper_targets[schedule.target]
    shown = [study for study in (*paper.studies, *paper.numbers) if study in plan.config.studies]
    record = PaperRecord(
        key="",
        name=name,
        paper=paper,
        is_built_in=is_built_in(plan.config, name),
        experiments={study: _experiment(schedule, study) for study in shown},
        first_look=schedule.first_look,
        left_out=schedule.left_out,
    )
    # These records are no input of any job here, since they are never a reason to train.
    others = [*paper.also, *(calibration.study for calibration in paper.calibrations)]
    others = [study for study in others if study not in paper.studies] + list(schedule.missing)
    stored = filter(None, map(record_of_study, others))
    key = digest(record, list(map(checksum, stored)))
    hours = {name: claim_hours(schedule, claim) for name, claim in paper.claims.items()}
    return record.model_copy(update={"key": key, "hours": hours})


def is_built_in(config: Config, name: str) -> bool:
    """Whether the user's config leaves a paper and all its studies as they come."""
    paper, built_in = config.papers[name], built_in_config()
    if paper != built_in.papers.get(name):
        return False
    return all(
        config.studies.get(study) == built_in.studies[study]
        and departures_of(config, study) == departures_of(built_in, study)
        for study in paper.studies
    )


def timing_hours(schedule: Schedule, claim: Claim) -> float:
    """Returns the hours of the jobs that time a claim's speeds, on a GPU."""
    timings = planned_measurements(schedule, needs_of([claim])).values()
    runs = (run for timing in timings if timing.kind == "speed" for run in timing.runs)
    return sum(Cost(run).timing_minutes(gpu=True) for run in runs) / 60


def claim_hours(schedule: Schedule, claim: Claim) -> float | None:
    """Returns the hours of a claim's first look at the assumed speed, with nothing yet trained."""
    if claim.measurement == "speed":
        return timing_hours(schedule, claim) or None
    estimated = schedule.plan.estimated.schedule(schedule.target)
    runs = with_needed(estimated.needs(claim, estimated.looks(claim)[0]))
    hours = [Cost(run).training_hours(run.wants_gpu) for run in runs]
    return None if None in hours else sum(filter(None, hours))


def _experiment(schedule: Schedule, name: str) -> Experiment:
    plan, study = schedule.plan, schedule.plan.config.studies[name]
    experiment = Experiment(outline=plan.outline(name), missing=schedule.missing.get(name, ""))
    if name in schedule.studies:
        with suppress(UserError):  # `figures` works without the corpora.
            experiment.keys = _keys(schedule, name)
    if study.recipe and not plan.config.systems[study.baseline_system].translations:
        run = plan.run(study.datasets[0], study.recipe, study.baseline_system, study.seeds[0])
        published = run.data.settings.published.pairs
        experiment.recipe = run.recipe_settings.model_dump(mode="json")
        experiment.pairs = run.data.settings.sample or min(published.values(), default=None)
        if experiment.pairs:  # Otherwise the estimates would have to read the corpus.
            experiment.parameters = Cost(run).parameters
            experiment.flops = 6 * experiment.parameters * (Cost(run).tokens or 0)
    return experiment


def _keys(schedule: Schedule, study: str) -> list[str]:
    """Returns those of all that may count for a study. A record with any other is stale."""
    plan, needs = schedule.plan, [need for need in all_needs(schedule) if need.study == study]
    most = max(schedule.max_seeds or 0, plan.schedule(study).max_seeds or 0) or None
    members: list[Run | External] = [*plan.possible_runs(study, most), *plan.externals(study)]
    keys = {member.key for member in members}
    for measuring in planned_measurements(schedule, needs).values():
        keys |= {measuring.key(on_gpu) for on_gpu in (False, True)}
    return sorted(keys)
