"""After a failure: a report of what a study has, in which the runs that it lacks are named."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.plan import External, Plan, Run
from nmt_repro.records import Statistics, TrainingRecord, Unfinished, View
from nmt_repro.states import ModelState


def members_so_far(plan: Plan, study: str) -> dict[str, Any]:
    """The arguments of `collect`, with the records that exist and are of the present settings."""
    statistics, data, unfinished = [], set(), []
    members: list[Run | External] = [*plan.runs(study), *plan.externals(study)]
    for member in members:
        pattern = paths.RUN_STATISTICS if isinstance(member, Run) else paths.EXTERNAL_STATISTICS
        if _is_current(path := pattern.format(**member.names), member.key) and not _retrained(path):
            statistics.append(path)
        else:
            unfinished.append(_describe(member))
        stats = paths.DATA_STATS.format(dataset=member.data.name)
        if isinstance(member, Run) and _is_current(stats, member.data.key):
            data.add(stats)
    return {"statistics": statistics, "data": sorted(data), "unfinished": unfinished}


def _is_current(path: str, key: str) -> bool:
    return Path(path).exists() and View.load(Path(path)).key == key


def _retrained(statistics: str) -> bool:
    """Whether the scores are those of a model that `retrain` has set aside since."""
    scored = Statistics.load(Path(statistics)).run
    if not scored:
        return False
    model = ModelState(scored.fingerprint)
    return model.begun or (
        model.finished and TrainingRecord.load(model.record).started != scored.started
    )


def _describe(member: Run | External) -> Unfinished:
    names = {"dataset": member.data.name, "system": member.system}
    if isinstance(member, External):
        return Unfinished(**names, seed=None, state="not scored", cause="")
    model = ModelState(member.training.fingerprint)
    if model.failure:
        state, cause = "failed", model.failure.message
    elif model.begun:
        state, cause = "failed", f"It stopped at {model.done:.0%}: killed, crashed or out of time."
    else:
        state, cause = "not scored" if model.finished else "not run", ""
    return Unfinished(**names, seed=member.seed, state=state, cause=cause)


def report_unfinished(workflow: Any, plan: Plan) -> Iterator[str]:
    """For Snakemake's `onerror`. It runs no job whose inputs failed, so this is a second call."""
    for job in workflow.dag.needrun_jobs():
        if job.rule.name != "collect_study":
            continue
        study = job.wildcards.study
        if not any(ModelState(r.training.fingerprint).folder.exists() for r in plan.runs(study)):
            continue
        command = [sys.executable, "-m", "snakemake", paths.PARTIAL.format(study=study)]
        command += ["--snakefile", workflow.main_snakefile, "--profile=none", "--cores=1"]
        command += ["--nolock", "--no-hooks"]
        options = {
            "--conda-prefix": [workflow.deployment_settings.conda_prefix],
            "--configfile": workflow.configfiles,
            "--config": [f"{k}={v!r}" for k, v in workflow.config_settings.config.items()],
        }
        for option, values in options.items():
            command += [option, *values] if any(values) else []
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
        if done.returncode == 0:
            yield f"The report so far: {Path(paths.REPORT.format(study=study)).absolute()}"
        else:
            yield f"No report of the finished runs of {study} could be made:\n{done.stderr}"
