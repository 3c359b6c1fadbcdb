"""fairseq's trainer, changed where it would lose a training or quietly train another one."""

import inspect
import time
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from fairseq import checkpoint_utils, utils
from fairseq_cli import train as fairseq_train
from torch.optim import Optimizer

from nmt_repro import paths
from nmt_repro.engine import checkpoints
from nmt_repro.engine.parent import start_from_parent
from nmt_repro.engine.updates import TunedTrainer
from nmt_repro.jobs.gpu_lock import TimeShare

_validate_and_save = fairseq_train.validate_and_save


class CarefulTrainer(TunedTrainer):
    seconds_between_saves: float

    @classmethod
    def install(cls, seconds_between_saves: float) -> None:
        """fairseq's training loop has no options for these, so they replace its own names."""
        cls.seconds_between_saves = seconds_between_saves
        fairseq_train.Trainer = cls
        fairseq_train.validate_and_save = _validate_and_save_regularly
        checkpoint_utils.save_checkpoint = _save_numbered
        # To keep its compiler out of these, torch would import it, which takes over a second.
        for name in ("add_param_group", "zero_grad", "state_dict", "load_state_dict"):
            setattr(Optimizer, name, inspect.unwrap(getattr(Optimizer, name)))

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.saved_at = time.monotonic()
        self.valid_losses: list[float] = []
        self.stopped_early = False
        self.arithmetics: set[str] = set()  # of earlier attempts, which may have had other cards
        self.share = TimeShare() if self.cuda and self.data_parallel_world_size == 1 else None
        fairseq_train.should_stop_early = self.should_stop_early

    def should_stop_early(self, cfg: Any, valid_loss: float | None) -> bool:
        """fairseq's rule for `--patience`. fairseq's own count starts afresh at each restart."""
        if valid_loss is not None:
            losses = self.valid_losses = [*self.valid_losses, valid_loss]
            since_best = len(losses) - 1 - losses.index(min(losses))
            self.stopped_early = 0 < cfg.checkpoint.patience <= since_best
        return self.stopped_early

    def log_updates(self) -> None:
        super().log_updates()
        if self.share:
            self.share.count()

    def save(self, name: str, epoch_itr: Any, val_loss: float | None) -> None:
        self.log_updates()  # so that no diverged model is saved
        self.consolidate_optimizer()
        state = utils.move_to_cpu(self.state_dict())
        state["extra_state"] |= {
            "train_iterator": epoch_itr.state_dict(),
            "val_loss": val_loss,
            "valid_losses": self.valid_losses,
            "stopped_early": self.stopped_early,
            "loss_scale": self.loss_scale and self.loss_scale.value,
            "arithmetics": sorted({*self.arithmetics, self.arithmetic}),
            "others_seconds": self.share.others_seconds if self.share else 0,
            "processes": self.data_parallel_world_size,
            "parameters": sum(parameter.numel() for parameter in self.get_model().parameters()),
            "saved": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        }
        checkpoints.write(state, Path(self.cfg.checkpoint.save_dir, name))
        self.saved_at = time.monotonic()

    def load_checkpoint(self, *arguments: Any, **options: Any) -> dict[str, Any] | None:
        extra_state = super().load_checkpoint(*arguments, **options)
        if extra_state:
            self.valid_losses = extra_state.get("valid_losses", [])
            self.arithmetics = set(extra_state.get("arithmetics", ()))
            if self.share:
                self.share.others_seconds = extra_state.get("others_seconds", 0)
            if self.loss_scale and extra_state.get("loss_scale"):
                self.loss_scale.value = extra_state["loss_scale"]
            # The place in the epoch counts one process's batches, and their number may be another.
            position = extra_state["train_iterator"]
            batches = position["iterations_in_epoch"] * extra_state["processes"]
            position["iterations_in_epoch"] = batches // self.data_parallel_world_size
        else:
            start_from_parent(self.get_model(), Path(self.cfg.checkpoint.save_dir))
        return extra_state


def _save_numbered(
    cfg: Any, trainer: CarefulTrainer, epoch_itr: Any, val_loss: float | None
) -> None:
    """Every save is one numbered file.

    fairseq gives no such file to a last update that falls between two intervals, prunes its two
    kinds of numbered file separately, and makes checkpoint_last.pt by a copy that a kill can tear.
    """
    if trainer.should_save_checkpoint_on_current_rank:
        name = f"checkpoint_{epoch_itr.epoch}_{trainer.get_num_updates()}.pt"
        if epoch_itr.end_of_epoch():
            name = f"checkpoint{epoch_itr.epoch}.pt"
        trainer.save(name, epoch_itr, val_loss)
        checkpoints.tidy(Path(cfg.save_dir))


def _validate_and_save_regularly(
    cfg: Any, trainer: CarefulTrainer, task: Any, epoch_itr: Any, *arguments: Any
) -> Any:
    """Saves by the clock too, since an epoch may take longer than a cluster allows a job."""
    if epoch_itr.end_of_epoch():
        trainer.log_updates()
    losses, should_stop = _validate_and_save(cfg, trainer, task, epoch_itr, *arguments)
    is_due = time.monotonic() - trainer.saved_at > trainer.seconds_between_saves
    if is_due and not should_stop and trainer.should_save_checkpoint_on_current_rank:
        trainer.save(paths.LAST_CHECKPOINT, epoch_itr, None)
    return losses, should_stop
