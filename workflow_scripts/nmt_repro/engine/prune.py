"""Shrinks a finished model to its last checkpoint and the weights that a selection chose."""

from pathlib import Path

from nmt_repro import paths
from nmt_repro.engine import checkpoints
from nmt_repro.storage.locks import locked
from nmt_repro.storage.records import Pruned, SelectionRecord
from nmt_repro.storage.selections import mean_file


def prune(folder: Path) -> None:
    """Each step leaves a folder that works, so a kill does no harm, and a second call ends it."""
    with locked(folder):
        records = list(folder.glob("decoded/*/selection.json"))
        selections = list(map(SelectionRecord.load, records))
        updates = checkpoints.final_checkpoints(folder)
        if not selections or not updates:
            return
        last = list(updates)[-1]
        checkpoints.drop_optimizer(last)
        checkpoints.make_last(last)  # a copy would still hold the optimiser
        kept = {last}
        for candidate in (
            candidate for record in selections for candidate in record.chosen.values()
        ):
            group = tuple(folder / name for name in candidate.checkpoints)
            if len(group) == 1:
                kept.add(group[0])
            else:
                state = checkpoints.load(last) | {"model": checkpoints.average_weights(group)}
                checkpoints.write(state, mean_file(group))
        for record, selection in zip(records, selections, strict=True):
            selection.save(record.with_name(paths.KEPT_SELECTION))
        Pruned(updates={path.name: n for path, n in updates.items()}).save(folder / paths.PRUNED)
        for path in updates.keys() - kept:
            path.unlink(missing_ok=True)
