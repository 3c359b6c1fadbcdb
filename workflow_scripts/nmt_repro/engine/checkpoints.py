"""A model folder's checkpoints: writing, listing and averaging them.

Selection chooses among the numbered ones, which have fairseq's names. checkpoint_last.pt is the one
to resume from: a link to the newest of those or a copy of it, or a state that was saved since.
"""

import errno
import logging
import math
import os
import pickle
import re
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

import nmt_repro_fairseq  # noqa: F401  (registers the models, and lets torch load checkpoints)
from nmt_repro import paths
from nmt_repro.errors import UserError
from nmt_repro.storage.atomic import replacing
from nmt_repro.storage.records import Pruned, TrainingRecord, way_out
from nmt_repro.storage.selections import KEPT, mean_file


def saved_checkpoints(folder: Path) -> list[Path]:
    """Returns the checkpoints in the order of training.

    `checkpoint3.pt` ends the epoch that has `checkpoint_3_250.pt`.
    """
    position = {}
    for path in folder.glob("checkpoint*.pt"):
        if match := re.fullmatch(r"checkpoint_?(\d+)(?:_(\d+))?\.pt", path.name):
            position[path] = (int(match[1]), int(match[2]) if match[2] else math.inf)
    return sorted(position, key=position.__getitem__)


def final_checkpoints(folder: Path) -> dict[Path, int]:
    """Returns the checkpoints with which the training ended, and their updates.

    Some may have been pruned since.
    """
    if (folder / paths.PRUNED).exists():
        return {folder / name: n for name, n in Pruned.load(folder / paths.PRUNED).updates.items()}
    record = TrainingRecord.load(folder / paths.TRAINING_RECORD)
    saved = [folder / name for name in record.checkpoints] or saved_checkpoints(folder)
    updates = {path: updates_of(load(path)) for path in saved}
    if record.updates not in updates.values():  # an older record does not list them
        lost = folder / paths.LAST_CHECKPOINT
        raise UserError(f"{lost}, of update {record.updates}, is missing.{way_out(lost)}")
    return updates


def resume_point(folder: Path) -> Path | None:
    """The newest whole state. A kill may have come between a numbered one and the link to it."""
    files, whole, damaged = [*saved_checkpoints(folder), folder / paths.LAST_CHECKPOINT], {}, []
    for path in filter(Path.exists, files):
        try:
            whole[path] = load(path)
        except UserError:
            damaged.append(path)
    resumable = {p: updates_of(s) for p, s in whole.items() if s.get("last_optimizer_state")}
    if not resumable and (whole or damaged):
        raise UserError(
            f"{(damaged or files)[-1]} is damaged or missing, and no earlier checkpoint has the "
            f"optimiser's state, so the training cannot go on. All its updates are lost."
            f"{way_out(files[-1])}"
        )
    for path in damaged:
        logging.warning("%s is damaged. The training goes on from an earlier state.", path)
        path.replace(path.with_suffix(".damaged"))
    return max(resumable, key=resumable.__getitem__, default=None)


def write(state: dict[str, Any], path: Path) -> None:
    """Writes the whole checkpoint or none, even through a kill, a full disk or a loss of power."""
    try:
        with replacing(path) as partial, partial.open("wb") as file:
            torch.save(state, file)
            file.flush()
            os.fsync(file.fileno())
    except (OSError, RuntimeError) as error:
        # torch reports a failed write as a RuntimeError of its own.
        raise (error.__context__ if isinstance(error.__context__, OSError) else error) from None


def tidy(folder: Path, resumable: int = 2) -> None:
    """Links to the newest checkpoint, and deletes what neither selection nor resuming needs.

    The last `resumable` keep their optimiser, in case the newest is damaged.
    """
    checkpoints = saved_checkpoints(folder)
    make_last(checkpoints[-1])
    for old in [*checkpoints[:-KEPT], *folder.glob("checkpoint*.tmp")]:
        old.unlink()
    for previous in checkpoints[-3:-resumable]:
        drop_optimizer(previous)


def make_last(checkpoint: Path) -> None:
    """Makes checkpoint_last.pt a link to this checkpoint, or a copy where links cannot be made."""
    last, link = (checkpoint.with_name(n) for n in (paths.LAST_CHECKPOINT, "checkpoint_link.tmp"))
    link.unlink(missing_ok=True)
    try:
        link.symlink_to(checkpoint.name)
    except OSError:  # mounted drives refuse with all sorts of errors
        write(load(checkpoint), last)
    else:
        link.replace(last)


def drop_optimizer(checkpoint: Path) -> None:
    """Adam's moments are two thirds of a checkpoint."""
    state = load(checkpoint)
    if state.pop("last_optimizer_state", None):
        write(state, checkpoint)


def load(checkpoint: Path) -> dict[str, Any]:
    try:
        return torch.load(checkpoint, map_location="cpu", mmap=True, weights_only=True)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
        if getattr(error, "errno", None) not in (None, errno.ENOENT, errno.EINVAL):
            raise  # such as a file server that does not answer, which says nothing of the file
        fault = "damaged" if checkpoint.exists() else "missing"
        if fault == "damaged" and zipfile.is_zipfile(checkpoint):
            raise
        raise UserError(f"{checkpoint} is {fault}.{way_out(checkpoint)}") from None


def updates_of(state: dict[str, Any]) -> int:
    return state["optimizer_history"][-1]["num_updates"]


def average_weights(
    group: Sequence[Path], load: Callable[[Path], dict[str, Any]] = load
) -> dict[str, torch.Tensor]:
    if len(group) > 1 and mean_file(group).exists():
        return load(mean_file(group))["model"]
    totals: dict[str, torch.Tensor] = {}
    for checkpoint in group:
        for name, weights in load(checkpoint)["model"].items():
            totals[name] = totals.get(name, 0) + weights.double()
    return {name: (total / len(group)).float() for name, total in totals.items()}
