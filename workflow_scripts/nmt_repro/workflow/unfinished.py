"""After a failure: a report of what a study has, in which the runs that it lacks are named."""

import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.config.papers import PAPERS
from nmt_repro.planning.plan import Plan
from nmt_repro.planning.runs import Data, External, Run
from nmt_repro.storage.locks import holder
from nmt_repro.storage.records import Statistics, View
from nmt_repro.storage.states import ModelState
from nmt_repro.storage.study_records import Unfinished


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


def member_keys(plan: Plan, study: str) -> list[tuple[str, str, str]]:
    members: list[Run | External] = [*plan.runs(study), *plan.externals(study)]
    return [(member.data.name, member.system, member.key) for member in members]


def is_scored(member: Run | External) -> bool:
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
    elif model.begun:
        state, cause = "failed", f"It stopped at {model.done:.0%}: killed, crashed or out of time."
    else:
        state, cause = "not scored" if model.finished else "not run", ""
    return Unfinished(**names, seed=member.seed, state=state, cause=cause)


def report_unfinished(workflow: Any, plan: Plan) -> Iterator[str]:
    """For Snakemake's `onerror`. It runs no job whose inputs failed, so this is a second call."""
    for job in workflow.dag.needrun_jobs():
        names = dict(job.wildcards.items())
        if job.rule.name == "collect_study":
            studies, mark, report = [names["study"]], paths.PARTIAL, paths.REPORT
        elif job.rule.name == "write_paper_report":
            studies = PAPERS[names["paper"]].studies
            mark, report = paths.PAPER_SO_FAR, paths.PAPER_REPORT
        else:
            continue
        models = (run.model for study in studies for run in plan.runs(study))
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
