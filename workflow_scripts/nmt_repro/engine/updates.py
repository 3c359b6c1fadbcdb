"""One update, in place of fairseq's, which skips batches and makes the host wait for the GPU.

Losses and the gradient's norm stay on the device until they are logged or the model is saved.
"""

import logging
import math
from typing import Any

import torch
from fairseq import utils
from fairseq.logging import metrics
from fairseq.optim import FP16Optimizer
from fairseq.trainer import Trainer
from torch import Tensor

from nmt_repro.engine.precision import LossScale, arithmetic, tensor_cores, use_mixed_precision
from nmt_repro.engine.splitting import Batch, is_out_of_memory, split_batch
from nmt_repro.errors import UserError
from nmt_repro_fairseq.method import Method
from nmt_repro_fairseq.method_criterion import TERM
from nmt_repro_fairseq.tuned.half import HalfOptimizer
from nmt_repro_fairseq.tuned.layers import tune

Log = dict[str, Any]
_EXACT = ("fp32", "tf32")  # Outside a training's own passes, both are true fp32.


class TunedTrainer(Trainer):
    def __init__(self, cfg: Any, task: Any, model: Any, criterion: Any, *more: Any) -> None:
        tune(model)
        asked = {"mixed": cfg.common.amp, "fp16": cfg.common.fp16, "bf16": cfg.common.bf16}
        precision = next(filter(asked.get, asked), "fp32")
        cfg.common.amp = False  # fairseq's own mixed precision skips batches
        super().__init__(cfg, task, model, criterion, *more)
        if precision == "mixed":
            use_mixed_precision(criterion, self.device.type)
        self.arithmetic = arithmetic(precision, self.cuda)
        self.loss_scale = LossScale() if self.arithmetic == "mixed fp16" else None
        self.parts = 1  # of each batch
        self.unlogged: list[tuple[list[Log], int, Tensor]] = []  # with the tokens and the norm
        self.has_logged = False

    def _build_optimizer(self) -> None:
        super()._build_optimizer()
        if isinstance(self.optimizer, FP16Optimizer):
            self.optimizer.__class__ = HalfOptimizer

    @metrics.aggregate("train")
    def train_step(self, samples: list[Batch], raise_oom: bool = True) -> Log | None:
        """Takes one update. It returns None where `precision: fp16` skips one, as fairseq does."""
        metrics.log_start_time("train_wall", priority=800, round=0)
        # At an epoch's end, some processes get empty batches.
        batches = [sample for sample in samples if sample] or samples[:1]
        try:
            logs, tokens, norm = self._gradient(batches)
            while self.loss_scale and self.loss_scale.has_overflowed(norm, self.get_num_updates()):
                logs, tokens, norm = self._gradient(batches)
        except OverflowError as error:
            logging.info("The gradient overflowed, so the update is skipped: %s", error)
            return None
        finally:
            metrics.log_stop_time("train_wall")
        self.optimizer.step()
        self.set_num_updates(self.get_num_updates() + 1)
        self.unlogged.append((logs, tokens, norm))
        # The first update starts the clocks of the logged speeds.
        if not self.has_logged or self.get_num_updates() % self.cfg.common.log_interval == 0:
            self.log_updates()
        return {}

    def _gradient(self, batches: list[Batch]) -> tuple[list[Log], int, Tensor]:
        """Computes the clipped gradient of the loss per token, over all processes."""
        logs = self._backward_in_parts(batches)
        tokens = sum(log["sample_size"] for log in logs) if batches[0] else 0
        processes = self.data_parallel_world_size
        if processes > 1:
            logs, [total] = self._aggregate_logging_outputs(logs, tokens, ignore=not batches[0])
            tokens = int(total)
            self.optimizer.all_reduce_grads(self.model)  # their mean
        scale = self.loss_scale.value if self.loss_scale else 1
        self.optimizer.multiply_grads(processes / tokens / scale)
        norm = self.clip_grad_norm(self.cfg.optimization.clip_norm)
        if processes > 1 and norm.isfinite():
            self._check_grad_norms(norm)
        return logs, tokens, norm

    def _aggregate_logging_outputs(self, logs: list[Log], *more: Any, ignore: bool = False) -> Any:
        """Processes add up their logs by position, and a method may name a term in some only."""
        if isinstance(self.get_model(), Method):
            named: list[Any] = [None] * self.data_parallel_world_size
            own = {key for log in logs for key in log if key.startswith(TERM)}
            counted = set() if ignore else own  # A process without a batch has run a dummy one.
            torch.distributed.all_gather_object(named, counted, self.data_parallel_process_group)
            zero = torch.zeros((), device=self.device)
            logs = [
                {key: value for key, value in log.items() if key not in own}
                | {key: zero + log.get(key, 0) for key in sorted(set().union(*named))}
                for log in logs
            ]
        return super()._aggregate_logging_outputs(logs, *more, ignore=ignore)

    def _backward_in_parts(self, batches: list[Batch]) -> list[Log]:
        """fairseq skips a batch that does not fit, so a larger model would see less data."""
        while True:
            parts = [part for batch in batches for part in split_batch(batch, self.parts)]
            try:
                with tensor_cores(self.cuda):
                    return self._backward(parts)
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error) or all(p.get("nsentences", 1) == 1 for p in parts):
                    raise
            if self.parts == 1:
                self._require_sum_over_sentences(batches[0])
            self.parts *= 2
            torch.cuda.empty_cache()  # only now, since the error held on to the batch's tensors
            logging.warning("Out of memory. From now on, a batch goes in %d parts.", self.parts)

    @torch.no_grad()
    def _require_sum_over_sentences(self, batch: Batch) -> None:
        """A method that compares the sentences of a batch would learn otherwise from its parts."""
        if not isinstance(self.get_model(), Method) or batch.get("nsentences", 1) == 1:
            return
        few = split_batch(batch, math.ceil(batch["nsentences"] / 4))[0]
        self.model.eval()
        whole, *halves = (
            float(self.criterion(self.model, self._prepare_sample(part)[0])[0])
            for part in (few, *split_batch(few, 2))
        )
        if not math.isclose(
            whole, sum(halves), rel_tol=1e-4 if self.arithmetic in _EXACT else 0.01
        ):
            raise UserError(
                "A batch does not fit into memory, and cannot be split, since the method's loss is "
                "no sum over sentences. Give the training more memory, or lower `max_tokens`."
            )

    def _backward(self, batches: list[Batch]) -> list[Log]:
        self._set_seed()
        if not self.model.training:
            self.model.train()
        self.get_model().set_num_updates(self.get_num_updates())
        self.zero_grad()
        logs = []
        for batch in batches:
            sample, is_dummy = self._prepare_sample(batch)
            loss, _, log = self.criterion(self.model, sample)
            scale = 0 if is_dummy else self.loss_scale.value if self.loss_scale else 1
            self.optimizer.backward(loss if scale == 1 else loss * scale)
            logs.append(log)
        return logs

    def log_updates(self) -> None:
        """Logs the updates since the last call. Only here does a diverged training show."""
        updates, self.unlogged, self.has_logged = self.unlogged, [], True
        with metrics.aggregate("train"), metrics.aggregate("train_inner"):
            for logs, tokens, norm in _read(updates):
                if not math.isfinite(norm):
                    raise FloatingPointError("gradients are Nan/Inf")
                self._reduce_and_log_stats(logs, tokens, torch.tensor(norm))


def _read(nested: list[Any]) -> list[Any]:
    """Replaces each tensor by its number. The host waits once for all of them."""
    tensors: list[Tensor] = []
    utils.apply_to_sample(tensors.append, nested)
    numbers = iter(torch.stack([tensor.float() for tensor in tensors]).tolist() if tensors else ())
    return list(utils.apply_to_sample(lambda _: next(numbers), nested))
