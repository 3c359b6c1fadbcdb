"""FUNMT's rule for choosing weights: the best of twelve candidates on the validation set.

They are the last ten checkpoints, the mean of the last five, and the mean of the last ten.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from nmt_repro import paths
from nmt_repro.config.schema import Selection
from nmt_repro.errors import UserError
from nmt_repro.storage.records import Pruned, SelectionRecord

KEPT = 10  # selection considers no earlier checkpoints
Group = tuple[Path, ...]  # checkpoints to average, in the order of training


def contenders(saved: Sequence[Path], selection: str) -> list[Group]:
    """The candidates that a selection chooses among. Of two equal scores, the first wins."""
    singles: list[Group] = [(path,) for path in reversed(saved[-KEPT:])]
    means = [tuple(saved[-5:]), tuple(saved[-KEPT:])]
    groups = {"last": singles[:1], "best": singles, "averaged": means, "overall": singles + means}
    groups |= {"last_five": means[:1], "last_ten": means[1:]}
    return list(dict.fromkeys(groups[selection]))


def mean_file(group: Sequence[Path]) -> Path:
    """Returns the file in which pruning keeps the mean of checkpoints that it deletes."""
    return group[0].with_name(f"checkpoint_mean_of_last_{len(group)}.pt")


def kept_selection(record: Path) -> SelectionRecord | None:
    """Returns the copy that pruning has kept of a selection, which could not be made again."""
    kept = record.with_name(paths.KEPT_SELECTION)
    return SelectionRecord.load(kept) if kept.exists() else None


def refuse_pruned(name: str, folder: Path, record: Path, selections: Sequence[str]) -> None:
    """Raises if pruning has deleted a candidate of the selection `record`, before it was made."""
    if not (folder / paths.PRUNED).exists():
        return
    saved = [folder / file for file in Pruned.load(folder / paths.PRUNED).updates]

    def is_possible(selection: str) -> bool:
        return all(map(_is_available, contenders(saved, selection)))

    if not (lacking := [selection for selection in selections if not is_possible(selection)]):
        return
    try:
        made = kept_selection(record) or SelectionRecord.load(record)
        scored = {tuple(candidate.checkpoints) for candidate in made.candidates}
    except UserError:  # It is still to be made.
        scored = set()
    wanted = (group for selection in lacking for group in contenders(saved, selection))
    if any(tuple(path.name for path in group) not in scored for group in wanted):
        raise UserError(
            f"{name} needs the selection '{lacking[0]}' for a new search, validation set or "
            f"metric, but `prune` has deleted some of its candidates from {folder}. The best of "
            "the rest may score lower. Go back to the earlier settings, or list in the recipe's "
            f"`selections` only those that are still possible "
            f"({', '.join(filter(is_possible, get_args(Selection)))}), or train again with "
            f"`{paths.COMMAND} retrain`."
        )


def _is_available(group: Group) -> bool:
    return all(map(Path.exists, group)) or (len(group) > 1 and mean_file(group).exists())
