"""With `tune`, `max_seeds` or `gpu_hours`, what a call runs next depends on what it has found.

So the same command starts again when it has ended, for as long as the plan grows. Snakemake's own
checkpoints would make every cluster job work out those decisions again.
"""

import atexit
import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from nmt_repro.papers.plan import PaperPlan
from nmt_repro.planning.estimates import Estimates
from nmt_repro.planning.plan import Plan
from nmt_repro.planning.runs import with_drafters
from nmt_repro.workflow.resources import Requests
from nmt_repro.workflow.unfinished import report_unfinished, studies_of

HOURS_WORTH_A_NOTICE = 24
_ENVIRONMENT = dict(os.environ)  # as the user had it, before the workflow changes it
being_tuned: set[str] = set()  # the studies of which this round has no results to show


def plan_next_round(dag: Any, plan: Plan, papers: Mapping[str, PaperPlan]) -> Iterator[str]:
    """For `onsuccess`. Yields what to tell the user."""
    fresh, added, has_news = Plan(plan.config), set[str](), False
    for study in studies_of(dag, plan.config):
        after, before = ({run.label for run in p.runs(study)} for p in (fresh, plan))
        added |= after - before
        if (begun := plan.tuning(study)) and begun.is_open:
            being_tuned.add(study)
            has_news |= fresh.outline(study).tuning != begun.summary
    for job in dag.jobs:
        if job.rule.name == "describe_paper":
            now, then = PaperPlan(fresh, job.wildcards.paper), papers[job.wildcards.paper]
            added |= now.schedule.labels - then.schedule.labels
            has_news |= now.schedule.left_out != then.schedule.left_out  # for the report
    if added or has_news:
        atexit.register(_start_again)
    if added:
        yield f"The next round adds {len(added)} runs: {', '.join(sorted(added))}."


def after_failure(workflow: Any, plan: Plan, papers: Mapping[str, PaperPlan]) -> Iterator[str]:
    """For `onerror`. A setting that diverges has lost its tuning, and the call goes on."""
    tunings = filter(None, map(plan.tuning, studies_of(workflow.dag, plan.config)))
    trials = (run for tuning in tunings for run, trial in tuning.outcomes() if trial.is_open)
    lost = {run.identity for run in with_drafters(trials) if run.has_diverged}
    scheduler = workflow.scheduler
    failed = {job.wildcards.get("fingerprint") for job in scheduler.failed}
    was_stopped = scheduler._user_kill or (scheduler.keepgoing and scheduler.open_jobs)
    if failed and failed <= lost and not (was_stopped or scheduler.running):
        yield "A setting that diverges has lost the tuning, which goes on without it."
        yield from plan_next_round(workflow.dag, plan, papers)
    else:
        yield from report_unfinished(workflow, plan)


def _start_again() -> None:
    sys.stdout.flush()
    os.execve(sys.executable, sys.orig_argv, _ENVIRONMENT)


def announce_cost(dag: Any, requests: Requests) -> Iterator[str]:
    """For `onstart`."""
    find = requests.find
    jobs = [job for job in dag.needrun_jobs() if job.rule.name == "train_model"]
    runs = [find.model(j.wildcards) for j in jobs if requests.training.placement(j.wildcards).gpu]
    if runs:
        estimates = list(map(Estimates(find.plan).of, runs))
        if (hours := sum(estimate.left or 0 for estimate in estimates)) > HOURS_WORTH_A_NOTICE:
            bases = " and ".join(sorted({estimate.basis for estimate in estimates}))
            yield (
                f"This will train {len(runs)} models, in about {hours:,.0f} GPU-hours ({bases}). "
                "Ctrl-C stops it. `plan` has the details, and a paper takes `gpu_hours`."
            )
