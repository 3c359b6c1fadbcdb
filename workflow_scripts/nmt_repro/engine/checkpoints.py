"""A model folder's checkpoints: writing, listing and averaging them.

Selection chooses among the numbered ones, which have fairseq's names. checkpoint_last.pt is the one
to resume from: a link to the newest of those, or a file of its own that was saved since.
"""

import math
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

import nmt_repro_fairseq  # noqa: F401  (registers the models, and lets torch load checkpoints)
from nmt_repro import paths
from nmt_repro.storage.records import Pruned

KEPT = 10  # selection considers no earlier ones
Group = tuple[Path, ...]  # checkpoints to average, in the order of training


def saved_checkpoints(folder: Path) -> list[Path]:
    """In the order of training. `checkpoint3.pt` ends the epoch that has `checkpoint_3_250.pt`."""
    position = {}
    for path in folder.glob("checkpoint*.pt"):
        if match := re.fullmatch(r"checkpoint_?(\d+)(?:_(\d+))?\.pt", path.name):
            position[path] = (int(match[1]), int(match[2]) if match[2] else math.inf)
    return sorted(position, key=position.__getitem__)


def final_checkpoints(folder: Path) -> dict[Path, int]:
    """Those with which the training ended, and their updates. Some may have been pruned since."""
    if (folder / paths.PRUNED).exists():
        return {folder / name: n for name, n in Pruned.load(folder / paths.PRUNED).updates.items()}
    return {path: updates_of(load(path)) for path in saved_checkpoints(folder)}


def resume_point(folder: Path) -> Path | None:
    """A kill may have come between a numbered checkpoint and the link to it."""
    files = [*saved_checkpoints(folder)[-1:], *folder.glob(paths.LAST_CHECKPOINT)]
    return max(filter(Path.exists, files), key=lambda path: updates_of(load(path)), default=None)


def write(state: dict[str, Any], path: Path) -> None:
    """All or nothing, through a kill, a full disk or a loss of power."""
    partial = path.with_suffix(".tmp")
    try:
        with partial.open("wb") as file:
            torch.save(state, file)
            file.flush()
            os.fsync(file.fileno())
    except (OSError, RuntimeError) as error:
        partial.unlink(missing_ok=True)
        # torch reports a failed write as a RuntimeError of its own.
        raise (error.__context__ if isinstance(error.__context__, OSError) else error) from None
    partial.replace(path)


def tidy(folder: Path) -> None:
    """After a numbered save: link to it, and shed what neither selection nor resuming needs."""
    checkpoints = saved_checkpoints(folder)
    link = folder / "checkpoint_link.tmp"
    link.unlink(missing_ok=True)
    link.symlink_to(checkpoints[-1].name)
    link.replace(folder / paths.LAST_CHECKPOINT)
    for old in [*checkpoints[:-KEPT], *folder.glob("checkpoint*.tmp")]:
        old.unlink()
    for previous in checkpoints[-2:-1]:
        drop_optimizer(previous)


def drop_optimizer(checkpoint: Path) -> None:
    """Adam's moments are two thirds of a checkpoint."""
    state = load(checkpoint)
    if state.pop("last_optimizer_state", None):
        write(state, checkpoint)


def load(checkpoint: Path) -> dict[str, Any]:
    return torch.load(checkpoint, map_location="cpu", mmap=True, weights_only=True)


def updates_of(state: dict[str, Any]) -> int:
    return state["optimizer_history"][-1]["num_updates"]


def mean_file(group: Sequence[Path]) -> Path:
    """Where pruning keeps the mean of checkpoints that it deletes."""
    return group[0].with_name(f"checkpoint_mean_of_last_{len(group)}.pt")


def is_available(group: Sequence[Path]) -> bool:
    return all(map(Path.exists, group)) or (len(group) > 1 and mean_file(group).exists())


def average_weights(group: Sequence[Path]) -> dict[str, torch.Tensor]:
    if len(group) > 1 and mean_file(group).exists():
        return load(mean_file(group))["model"]
    totals: dict[str, torch.Tensor] = {}
    for checkpoint in group:
        for name, weights in load(checkpoint)["model"].items():
            totals[name] = totals.get(name, 0) + weights.double()
    return {name: (total / len(group)).float() for name, total in totals.items()}
