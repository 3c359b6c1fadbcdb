"""`./reproduce retrain RUN...`: the one way to repeat a training. It deletes nothing."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from nmt_repro import paths
from nmt_repro.errors import UserError
from nmt_repro.planning.plan import Plan
from nmt_repro.storage.locks import holder
from nmt_repro.storage.states import ModelState


def set_aside(plan: Plan, names: Sequence[str]) -> Iterator[str]:
    """`names` are the runs' folders, with or without results/runs/. Yields what was done."""
    runs, labels = plan.all_runs, [plan.named_run(name).label for name in names]
    if not labels:
        raise UserError("name the runs to train again, as in: retrain demo/demo/funmt/seed1")
    states = {label: ModelState(runs[label].training.fingerprint) for label in labels}
    for label, state in states.items():
        if job := holder(state.folder):
            raise UserError(f"{label} is in use by {job}, which is still running.")
    for label, state in states.items():
        if state.folder.exists() and any(state.folder.iterdir()):
            retired = Path(paths.RETIRED, f"{state.fingerprint}-{time.strftime('%Y%m%dT%H%M%S')}")
            retired.parent.mkdir(exist_ok=True)
            state.folder.rename(retired)
            yield f"The model of {label} is now in {retired}."
        state.folder.mkdir(parents=True, exist_ok=True)
    for label, run in runs.items():
        needs_one = any(needed.label in labels for needed in run.needed) and label not in labels
        if needs_one and ModelState(run.training.fingerprint).folder.exists():
            used = "weights" if run.parent else "drafts"
            yield f"{label} has trained on the old model's {used}. Retrain it too, to use new ones."
    yield "Run the study as usual to train again."
