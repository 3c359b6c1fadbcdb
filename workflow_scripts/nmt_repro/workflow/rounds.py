"""With `equal`, `tune`, `max_seeds` or `gpu_hours`, what runs next depends on what was found.

So the same command starts again when it has ended, for as long as the plan grows. Snakemake's own
checkpoints would make every cluster job work out those decisions again.
"""

import atexit
import os
import sys
from collections.abc import Iterator
from typing import Any

from nmt_repro.planning.plan import Plan
from nmt_repro.planning.runs import with_needed
from nmt_repro.workflow.resources import Requests
from nmt_repro.workflow.unfinished import report_unfinished, studies_of, targets_of

HOURS_WORTH_A_NOTICE = 24
_ENVIRONMENT = dict(os.environ)  # as the user had it, before the workflow changes it
being_tuned: set[str] = set()  # the studies of which this round has no results to show


def plan_next_round(dag: Any, plan: Plan) -> Iterator[str]:
    """Starts the command again after a success, if the plan has grown.

    It yields what to tell the user.
    """
    fresh, added, has_news = Plan(plan.config, plan.targets), set[str](), False
    for study in studies_of(dag, plan):
        after, before = ({run.label for run in p.trainings(study)} for p in (fresh, plan))
        added |= after - before
        if plan.is_preparing(study):
            being_tuned.add(study)
            has_news |= fresh.outline(study) != plan.outline(study)
    for target in targets_of(dag, plan):
        now, then = fresh.schedule(target), plan.schedule(target)
        has_news |= now.left_out != then.left_out  # The report tells of these.
    if added or has_news:
        atexit.register(_start_again)
    if added:
        yield f"The next round adds {len(added)} runs: {', '.join(sorted(added))}."


def after_failure(workflow: Any, plan: Plan) -> Iterator[str]:
    """Reports what there is after a failure.

    If only settings of a tuning have diverged, the call goes on instead.
    """
    tunings = filter(None, map(plan.tuning, studies_of(workflow.dag, plan)))
    trials = (run for tuning in tunings for run, trial in tuning.outcomes() if trial.is_open)
    lost = {run.identity for run in with_needed(trials) if run.has_diverged}
    scheduler = workflow.scheduler
    failed = {job.wildcards.get("fingerprint") for job in scheduler.failed}
    was_stopped = scheduler._user_kill or (scheduler.keepgoing and scheduler.open_jobs)
    if failed and failed <= lost and not (was_stopped or scheduler.running):
        yield "A setting that diverges has lost the tuning, which goes on without it."
        yield from plan_next_round(workflow.dag, plan)
    else:
        yield from report_unfinished(workflow, plan)


def _start_again() -> None:
    sys.stdout.flush()
    os.execve(sys.executable, sys.orig_argv, _ENVIRONMENT)


def announce_cost(dag: Any, requests: Requests) -> Iterator[str]:
    """Yields a notice before a call that will take many GPU-hours."""
    find = requests.find
    jobs = [job for job in dag.needrun_jobs() if job.rule.name == "train_model"]
    runs = [find.model(j.wildcards) for j in jobs if requests.training.placement(j.wildcards).gpu]
    if runs:
        estimates = list(map(find.plan.estimates.of, runs))
        if (hours := sum(estimate.left or 0 for estimate in estimates)) > HOURS_WORTH_A_NOTICE:
            bases = " and ".join(sorted({estimate.basis for estimate in estimates}))
            yield (
                f"This will train {len(runs)} models, in about {hours:,.0f} GPU-hours ({bases}). "
                "Ctrl-C stops it. `plan` has the details, and `gpu_hours` sets a budget."
            )
