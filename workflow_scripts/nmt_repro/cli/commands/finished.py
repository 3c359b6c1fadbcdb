"""Finds a finished run by its folder. Its records say all, so no config is needed."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.config.frozen import read_stored
from nmt_repro.config.schema import MethodSettings, Search
from nmt_repro.errors import UserError, unknown
from nmt_repro.jobs.arguments import FinishedRun
from nmt_repro.storage.records import RunRecord, TrainingRecord

_RECORD = Path(paths.RUN_RECORD)
_RUNS = _RECORD.parents[4]


def find_run(
    name: str, working: Path, selection: str | None, changes: Mapping[str, Any] | None
) -> FinishedRun:
    """`name` is the run's folder, with or without results/runs/. `changes` are to its search."""
    name = name.removesuffix(_RECORD.name)
    candidates = [folder / name / _RECORD.name for folder in (working, working / _RUNS, Path())]
    if not (found := next(filter(Path.is_file, candidates), None)):
        known = [p.parent.relative_to(working) for p in (working / _RUNS).glob("*/*/*/*/run.json")]
        hint = "" if known else f" {working / _RUNS} has none."
        raise UserError(unknown("finished run", name, map(str, known)) + hint)

    record = RunRecord.load(found)
    # Not through links, since results/ may be one.
    working = Path(os.path.normpath(found.absolute().joinpath(*[".."] * len(_RECORD.parts))))
    training = working / paths.TRAINING.format(fingerprint=record.fingerprint)
    if not training.exists():
        raise UserError(f"the model of {name} is missing or unfinished: there is no {training}.")
    if TrainingRecord.load(training).started != record.started:
        raise UserError(f"{name} has been trained again since its selection. Run its study first.")

    search = read_stored(Search, record.settings["search"] | dict(changes or {}))
    selection = selection or search.selections[0]
    if selection not in record.selection.chosen:
        raise UserError(f"{name} has the selections {', '.join(record.selection.chosen)}.")
    return FinishedRun(
        record=record.model_copy(update={"curve": []}),
        working_folder=working,
        training=training,
        selection=selection,
        search=search,
    )


def obstacle_to_export(run: RunRecord) -> str | None:
    """Returns what the settings show. The export itself looks at the code of a method."""
    method = read_stored(MethodSettings, run.settings["method"])
    if method.encoder != "stacked":
        return "its encoder has layers side by side"
    if method.dropnet_rate is not None:
        return "its decoder mixes its input into a later layer (DropNet)"
    return None
