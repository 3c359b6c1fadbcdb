"""Writes run.json: a model and its selection, under the names that the user gave them."""

import shutil
from pathlib import Path
from typing import Any

from nmt_repro.storage.records import (
    Flops,
    RunRecord,
    SelectionFacts,
    SelectionRecord,
    TrainingFacts,
    TrainingRecord,
)


def record_run(
    key: str,
    names: dict[str, Any],
    settings: dict[str, Any],
    valid_set: str,
    decodes_entities: bool,
    training: Path,
    selection: Path,
    flops: Path | None,
    output: Path,
) -> None:
    # Those that are still wanted are copied afresh. Others would pass for this model's.
    shutil.rmtree(output.parent / "translations", ignore_errors=True)
    trained = TrainingRecord.load(training)
    chosen = SelectionFacts(**SelectionRecord.load(selection).model_dump())
    curve = trained.curve
    # The validation set is no part of a fingerprint, so it may have changed since the training.
    if trained.valid_sets != [valid_set]:
        curve = [point for point in curve if point.split != "valid"]
        chosen.notes.append(
            "The validation loss is not shown: it was logged on an earlier validation set."
        )
    facts = trained.model_dump(include=set(TrainingFacts.model_fields))
    facts["settings"] = settings  # those of the search as well
    facts["decodes_entities"] = decodes_entities
    facts["flops"] = Flops.load(flops) if flops else trained.flops
    RunRecord(key=key, **names, **facts, selection=chosen, curve=curve).save(output)
