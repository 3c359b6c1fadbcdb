"""fairseq's trainer, changed where it would lose a training or quietly train another one."""

import logging
import time
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import torch
from fairseq import checkpoint_utils, utils
from fairseq.optim import FP16Optimizer
from fairseq.trainer import Trainer
from fairseq_cli import train as fairseq_train

from nmt_repro import paths
from nmt_repro.engine import checkpoints
from nmt_repro.engine.splitting import BatchTooLargeError, noting_large_batches, split_batch
from nmt_repro_fairseq.tuned.half import HalfOptimizer
from nmt_repro_fairseq.tuned.layers import tune

_validate_and_save = fairseq_train.validate_and_save


class CarefulTrainer(Trainer):
    seconds_between_saves: float

    @classmethod
    def install(cls, seconds_between_saves: float) -> None:
        """fairseq's training loop has no options for these, so they replace its own names."""
        cls.seconds_between_saves = seconds_between_saves
        fairseq_train.Trainer = cls
        fairseq_train.validate_and_save = _validate_and_save_regularly
        checkpoint_utils.save_checkpoint = _save_numbered

    def __init__(self, cfg: Any, task: Any, model: Any, *arguments: Any) -> None:
        tune(model)
        super().__init__(cfg, task, model, *arguments)
        task.train_step = noting_large_batches(task.train_step)
        self.parts = 1  # of each batch
        self.saved_at = time.monotonic()
        self.valid_losses: list[float] = []
        self.stopped_early = False
        fairseq_train.should_stop_early = self.should_stop_early

    def should_stop_early(self, cfg: Any, valid_loss: float | None) -> bool:
        """fairseq's rule for `--patience`. fairseq's own count starts afresh at each restart."""
        if valid_loss is not None:
            losses = self.valid_losses = [*self.valid_losses, valid_loss]
            since_best = len(losses) - 1 - losses.index(min(losses))
            self.stopped_early = 0 < cfg.checkpoint.patience <= since_best
        return self.stopped_early

    def _build_optimizer(self) -> None:
        super()._build_optimizer()
        if isinstance(self.optimizer, FP16Optimizer):
            self.optimizer.__class__ = HalfOptimizer

    def train_step(self, samples: list[Any], raise_oom: bool = True) -> Any:
        # At an epoch's end, some processes get empty batches. After one, fairseq would leave the
        # real batches before it out of the token count that scales the gradient.
        samples = [sample for sample in samples if sample] or samples[:1]
        # By default fairseq skips a batch that does not fit, so a larger model would see less data.
        while True:
            parts = [part for sample in samples for part in split_batch(sample, self.parts)]
            try:
                return super().train_step(parts, raise_oom=True)
            except BatchTooLargeError:
                if all(part.get("nsentences", 1) == 1 for part in parts):
                    raise
            self.parts *= 2
            torch.cuda.empty_cache()  # only now, since the error held on to the batch's tensors
            logging.warning("Out of memory. From now on, a batch goes in %d parts.", self.parts)

    def save_checkpoint(self, filename: str, extra_state: dict[str, Any]) -> None:
        """fairseq calls this on a crash, for a dump that nothing reads."""

    def save(self, name: str, epoch_itr: Any, val_loss: float | None) -> None:
        self.consolidate_optimizer()
        state = utils.move_to_cpu(self.state_dict())
        state["extra_state"] |= {
            "train_iterator": epoch_itr.state_dict(),
            "val_loss": val_loss,
            "valid_losses": self.valid_losses,
            "stopped_early": self.stopped_early,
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
            # The place in the epoch counts one process's batches, and their number may be another.
            position = extra_state["train_iterator"]
            batches = position["iterations_in_epoch"] * extra_state["processes"]
            position["iterations_in_epoch"] = batches // self.data_parallel_world_size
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
    """Also saves by the clock, since an epoch may take longer than a cluster allows a job."""
    losses, should_stop = _validate_and_save(cfg, trainer, task, epoch_itr, *arguments)
    is_due = time.monotonic() - trainer.saved_at > trainer.seconds_between_saves
    if is_due and not should_stop and trainer.should_save_checkpoint_on_current_rank:
        trainer.save(paths.LAST_CHECKPOINT, epoch_itr, None)
    return losses, should_stop
