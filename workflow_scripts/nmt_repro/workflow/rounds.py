"""With `max_seeds` or `gpu_hours`, what a call should run next depends on what it has found.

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
from nmt_repro.workflow.resources import Requests

HOURS_WORTH_A_NOTICE = 24
_ENVIRONMENT = dict(os.environ)  # as the user had it, before the workflow changes it


def plan_next_round(dag: Any, plan: Plan, papers: Mapping[str, PaperPlan]) -> Iterator[str]:
    """For `onsuccess`. Yields what to tell the user."""
    fresh, added, has_news = Plan(plan.config), set[str](), False
    for job in dag.jobs:
        if job.rule.name == "collect_study":
            after, before = ({r.label for r in p.runs(job.wildcards.study)} for p in (fresh, plan))
            added |= after - before
        elif job.rule.name == "describe_paper":
            now, then = PaperPlan(fresh, job.wildcards.paper), papers[job.wildcards.paper]
            added |= now.schedule.labels - then.schedule.labels
            has_news |= now.schedule.left_out != then.schedule.left_out  # for the report
    if added or has_news:
        atexit.register(_start_again)
    if added:
        yield f"The next round adds {len(added)} runs: {', '.join(sorted(added))}."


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
