"""After a failure: a report of what a study has, in which the runs that it lacks are named."""

import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.config.papers import PAPERS
from nmt_repro.config.schema import Config
from nmt_repro.planning.plan import Plan
from nmt_repro.planning.runs import Data, External, Run
from nmt_repro.storage.locks import holder
from nmt_repro.storage.records import Statistics, View
from nmt_repro.storage.states import ModelState
from nmt_repro.storage.study_records import Unfinished
from nmt_repro.workflow.lookup import Lookup, Wildcards


def members_so_far(members: Iterable[Run | External], datasets: Iterable[Data]) -> dict[str, Any]:
    """The arguments of `collect`, with the records that exist and are of the present settings."""
    statistics, unfinished = [], []
    for member in members:
        if is_scored(member):
            statistics.append(member.statistics)
        else:
            unfinished.append(_describe(member))
    stats = {paths.DATA_STATS.format(dataset=data.name): data.key for data in datasets}
    data = sorted(path for path, key in stats.items() if _is_current(path, key))
    return {"statistics": statistics, "data": data, "unfinished": unfinished}


def study_so_far(plan: Plan, study: str) -> dict[str, Any]:
    runs = list(plan.runs(study))
    return members_so_far([*runs, *plan.externals(study)], [run.data for run in runs])


def study_to_publish(find: Lookup, wildcards: Wildcards) -> dict[str, Any]:
    """The arguments of `publish`. Another machine may have done a part of the tuning."""
    study = find.study(wildcards).name
    plan = Plan(find.plan.config, sorted(Path().glob(paths.PUBLISHED_RECORD.format(study="*"))))
    outline, so_far = plan.study_outline(study), study_so_far(plan, study)
    members: list[Run | External] = [*plan.runs(study), *plan.externals(study)]
    keys = [(member.data.name, member.system, member.key) for member in members]
    so_far["unfinished"] += outline.untuned
    return {"outline": outline, "keys": keys, **so_far}


def studies_of(dag: Any, config: Config) -> list[str]:
    """Those that a call builds. While one is being tuned, no job collects it yet."""
    names = []
    for job in dag.jobs:
        if job.rule.name == "collect_study":
            names.append(job.wildcards.study)
        else:
            names += config.run if job.rule.name == "all" else [job.rule.name]
    return [name for name in dict.fromkeys(names) if name in config.studies]


def is_scored(member: Run | External) -> bool:
    if isinstance(member, Run) and not member.sets:
        return Path(paths.SELECTION.format(**member.hashes)).exists()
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


def _describe(member: Run | External) -> Unfinished:
    names = {"dataset": member.data.name, "system": member.system}
    if isinstance(member, External):
        return Unfinished(**names, seed=member.seed, state="not scored", cause="")
    model = ModelState(member.training.fingerprint)
    if model.begun and holder(model.folder):
        state, cause = "running", ""
    elif model.failure:
        state, cause = "failed", model.failure.message
    elif model.begun and (model.folder / paths.ATTEMPTS).exists():  # a queued job has a folder too
        state, cause = "failed", f"It stopped at {model.done:.0%}: killed, crashed or out of time."
    else:
        state, cause = "not scored" if model.finished else "not run", ""
    return Unfinished(**names, seed=member.seed, state=state, cause=cause)


def report_unfinished(workflow: Any, plan: Plan) -> Iterator[str]:
    """For Snakemake's `onerror`. It runs no job whose inputs failed, so this is a second call."""
    jobs = workflow.dag.needrun_jobs()
    lacking = [(job.rule.name, dict(job.wildcards.items())) for job in jobs]
    for study in studies_of(workflow.dag, plan.config):
        collecting = ("collect_study", {"study": study})
        if (tuning := plan.tuning(study)) and tuning.is_open and collecting not in lacking:
            lacking.append(collecting)
    for rule, names in lacking:
        if rule == "collect_study":
            studies, mark, report = [names["study"]], paths.PARTIAL, paths.REPORT
        elif rule == "write_paper_report":
            studies = PAPERS[names["paper"]].studies
            mark, report = paths.PAPER_SO_FAR, paths.PAPER_REPORT
        else:
            continue
        models = (run.model for study in studies for run in plan.trainings(study))
        if any(model and model.folder.exists() for model in models):
            done = _build(workflow, mark.format(**names))
            path = Path(report.format(**names)).absolute()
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
