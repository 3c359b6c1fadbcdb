"""After a failure: a report of what a study has, in which the runs that it lacks are named."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.config.papers import TARGET_SUFFIX
from nmt_repro.planning.plan import Plan
from nmt_repro.planning.runs import External, Run
from nmt_repro.storage.locks import holder
from nmt_repro.storage.records import Statistics, View
from nmt_repro.storage.states import ModelState
from nmt_repro.storage.study_records import Unfinished
from nmt_repro.workflow.lookup import Lookup, Wildcards


def study_so_far(plan: Plan, study: str) -> dict[str, Any]:
    """The arguments of `collect`, with the records that exist and are of the present settings."""
    runs, probes = plan.runs(study), plan.probes(study)
    members: list[Run | External] = [*runs, *plan.externals(study)]
    statistics, unfinished = [], plan.unscheduled(study)
    for member in members:
        if is_scored(member) and Path(probes.get(member.statistics, ".")).exists():
            statistics.append(member.statistics)
        else:
            unfinished.append(_describe(member))
    stats = {paths.DATA_STATS.format(dataset=run.data.name): run.data.key for run in runs}
    data = sorted(path for path, key in stats.items() if _is_current(path, key))
    return {"statistics": statistics, "probes": probes, "data": data, "unfinished": unfinished}


def study_to_publish(find: Lookup, wildcards: Wildcards) -> dict[str, Any]:
    """The arguments of `publish`. Another machine may have done a part of the tuning."""
    study = find.study(wildcards).name
    published = sorted(Path().glob(paths.PUBLISHED_RECORD.format(study="*")))
    plan = Plan(find.plan.config, [study], published)
    outline, so_far = plan.study_outline(study), study_so_far(plan, study)
    members: list[Run | External] = [*plan.runs(study), *plan.externals(study)]
    keys = [(m.data.name, m.system, m.key, m.names.get("recipe", "")) for m in members]
    so_far["unfinished"] += outline.unplanned
    return {"outline": outline, "keys": keys, **so_far}


def targets_of(dag: Any, plan: Plan) -> list[str]:
    """Returns the studies and papers that a call builds."""
    names: list[str] = []
    for job in dag.jobs:
        if job.rule.name == "collect_study":
            names.append(job.wildcards.study)
        elif job.rule.name == "describe_paper":
            names.append(job.wildcards.paper + TARGET_SUFFIX)
        else:  # While a study is being tuned, no job collects it yet.
            names += plan.config.run if job.rule.name == "all" else [job.rule.name]
    known = plan.config.studies | plan.config.paper_targets
    return [name for name in dict.fromkeys(names) if name in known]


def studies_of(dag: Any, plan: Plan) -> list[str]:
    schedules = map(plan.schedule, targets_of(dag, plan))
    return list({study: None for schedule in schedules for study in schedule.needed_studies})


def is_scored(member: Run | External) -> bool:
    if isinstance(member, Run) and not member.sets:
        return Path(paths.SELECTION.format(**member.hashes)).exists()
    if isinstance(member, Run) and member.code_checks:  # Its stored scores may be of other code.
        return False
    return _is_current(member.statistics, member.key) and not _retrained(member.statistics)


def _is_current(path: str, key: str) -> bool:
    return View.key_of(Path(path)) == key


def _retrained(statistics: str) -> bool:
    """Whether the scores are those of a model that `retrain` has set aside since."""
    scored = Statistics.load(Path(statistics)).run
    if not scored:
        return False
    model = ModelState(scored.fingerprint)
    return model.begun or bool((facts := model.facts) and facts.started != scored.started)


def model_state(model: ModelState) -> tuple[str, str]:
    """Returns the state of a run without scores, and its cause, in the words of every command."""
    if model.finished:
        return "not scored", ""
    if model.begun and holder(model.folder):
        return "running", ""
    if model.failure:
        return "failed", model.failure.message
    if model.done or (model.folder / paths.ATTEMPTS).exists():  # A queued job has a folder too.
        return "stopped", f"It stopped at {model.done:.0%}: killed, crashed or out of time."
    return "not run", ""


def _describe(member: Run | External) -> Unfinished:
    names = {"dataset": member.data.name, "system": member.system}
    state, cause = "not scored", ""
    if isinstance(member, Run):
        state, cause = model_state(ModelState(member.training.fingerprint))
    return Unfinished(**names, seed=member.seed, state=state, cause=cause)


def report_unfinished(workflow: Any, plan: Plan) -> Iterator[str]:
    """Writes the reports of what has finished, after a failure.

    Snakemake runs no job whose inputs failed, so this is a second call.
    """
    jobs = list(workflow.dag.needrun_jobs())
    lacking = {job.wildcards.study for job in jobs if job.rule.name == "collect_study"}
    lacking |= set(filter(plan.is_preparing, studies_of(workflow.dag, plan)))
    schedules = list(map(plan.schedule, targets_of(workflow.dag, plan)))
    of_papers = {study for each in schedules if each.is_paper for study in each.studies}
    for schedule in (each for each in schedules if each.target not in of_papers):
        models = (run.model for study in schedule.studies for run in plan.trainings(study))
        if lacking & set(schedule.studies) and any(m and m.folder.exists() for m in models):
            place = schedule.folder.removeprefix("results/")
            done = _build(workflow, paths.REPORTED_SO_FAR.format(place=place))
            path = Path(schedule.folder, Path(paths.REPORT).name).absolute()
            failed = f"{path} could not be made from the finished runs:\n{done.stderr}"
            yield failed if done.returncode else f"The report so far: {path}"


def _build(workflow: Any, target: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "snakemake", target]
    command += ["--snakefile", workflow.main_snakefile, "--profile=none", "--cores=1"]
    command += ["--nolock", "--no-hooks"]
    options = {
        "--conda-prefix": [workflow.deployment_settings.conda_prefix],
        "--configfile": workflow.configfiles,
        "--config": workflow.config_settings.config_args or [],
    }
    for option, values in options.items():
        command += [option, *values] if any(values) else []
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
