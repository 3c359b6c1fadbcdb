"""A model folder's checkpoints: saving, listing and averaging them."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

import nmt_repro_fairseq  # noqa: F401  (registers the models, and lets torch load checkpoints)

KEPT = 10  # selection considers no earlier ones


def saved_checkpoints(folder: Path) -> list[Path]:
    """In the order of training. `checkpoint3.pt` ends the epoch that has `checkpoint_3_250.pt`."""
    position = {}
    for path in folder.glob("checkpoint*.pt"):
        if match := re.fullmatch(r"checkpoint_?(\d+)(?:_(\d+))?\.pt", path.name):
            position[path] = (int(match[1]), int(match[2]) if match[2] else math.inf)
    return sorted(position, key=position.__getitem__)


def save_checkpoint(cfg: Any, trainer: Any, epoch_itr: Any, val_loss: float | None) -> None:
    """Stands in for fairseq's function of this name, and keeps its file names.

    fairseq gives no numbered file to a last update that falls between two intervals, prunes its two
    kinds of numbered file separately, and makes checkpoint_last.pt by a copy that a kill can tear.
    Here every save is one numbered file, written atomically, and checkpoint_last.pt links to it.
    """
    trainer.consolidate_optimizer()
    if not trainer.should_save_checkpoint_on_current_rank:
        return
    folder, epoch = Path(cfg.save_dir), epoch_itr.epoch
    name = f"checkpoint_{epoch}_{trainer.get_num_updates()}.pt"
    if epoch_itr.end_of_epoch():
        name = f"checkpoint{epoch}.pt"
    extra_state = {"train_iterator": epoch_itr.state_dict(), "val_loss": val_loss}
    trainer.save_checkpoint(str(folder / name), extra_state)
    tidy(folder)


def tidy(folder: Path) -> None:
    """Point checkpoint_last.pt at the newest checkpoint, and delete those too old to be chosen."""
    checkpoints = saved_checkpoints(folder)
    link = folder / "checkpoint_last.tmp"
    link.unlink(missing_ok=True)
    link.symlink_to(checkpoints[-1].name)
    link.replace(folder / "checkpoint_last.pt")
    for old in checkpoints[:-KEPT]:
        old.unlink()


def load(checkpoint: Path) -> dict[str, Any]:
    return torch.load(checkpoint, map_location="cpu", mmap=True, weights_only=True)


def updates_of(state: dict[str, Any]) -> int:
    return state["optimizer_history"][-1]["num_updates"]


def average_weights(checkpoints: Sequence[Path]) -> dict[str, torch.Tensor]:
    totals: dict[str, torch.Tensor] = {}
    for checkpoint in checkpoints:
        for name, weights in load(checkpoint)["model"].items():
            totals[name] = totals.get(name, 0) + weights.double()
    return {name: (total / len(checkpoints)).float() for name, total in totals.items()}
