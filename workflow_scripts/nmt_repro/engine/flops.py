"""Counts the floating-point operations (FLOPs) of a training, by running its model.

The count covers the matrix products, convolutions and attention of the forward and the backward
pass, on real tokens. It leaves out padding, element-wise operations, the optimiser and validation.
It follows from the shapes of tensors alone, so it is the same on every machine.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from fairseq import tasks, utils
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import flop_registry

from nmt_repro import paths
from nmt_repro.config.schema import Optimization
from nmt_repro.engine.arguments import fairseq_arguments
from nmt_repro.engine.worker import fairseq_config
from nmt_repro.jobs.machine import Placement
from nmt_repro.jobs.training import Training
from nmt_repro.storage.records import Flops
from nmt_repro.storage.states import ModelState

LENGTHS = 4  # The model runs on pairs of so many lengths, each standing for a share of the corpus.
COPIES = 2  # A method may compare the sentences of a batch, so each batch has its pair twice.
_FORMULAS = flop_registry | {torch.ops.aten.addmm_: flop_registry[torch.ops.aten.addmm]}


class _Counter(TorchDispatchMode):
    """Adds up torch's own formulas. Its FlopCounterMode would hook into the model's modules."""

    total = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Otherwise torch imports its compiler, which takes longer than the count.

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        if formula := _FORMULAS.get(func.overloadpacket):
            self.total += formula(*args, **kwargs or {}, out_val=result)
        return result


def write_flops(training: Training, binary: Path, output: Path) -> None:
    count_flops(training, binary).save(output)


def count_flops(training: Training, binary: Path) -> Flops:
    """A method that runs on a GPU alone cannot be counted, which must not cost it its training."""
    try:
        return _count(training, binary)
    except Exception as error:  # A user's method may raise anything.
        return Flops(fault=str(error).strip().partition("\n")[0] or type(error).__name__)


def _count(training: Training, binary: Path) -> Flops:
    """Counts on the CPU, and as at the end of the budget, when every term of the loss is on."""
    recipe = training.recipe.part(Optimization, precision="fp32")
    arguments = fairseq_arguments(training.model_copy(update={"recipe": recipe}), Placement())
    cfg = fairseq_config([str(binary), *arguments], recipe)
    task = tasks.setup_task(cfg.task)
    task.load_dataset("train")
    pairs = task.dataset("train")
    batches = pairs.batch_by_size(pairs.ordered_indices(), max_tokens=recipe.batch_tokens)
    updates_per_epoch = math.ceil(len(batches) / recipe.batches_per_update)

    samples, counter = _typical_batches(pairs, len(training.drafters)), _Counter()
    # Fused kernels differ between processors and hide their products, so they are switched off.
    with utils.set_torch_seed(1), sdpa_kernel(SDPBackend.MATH), torch.backends.mkldnn.flags(False):
        model, criterion = task.build_model(cfg.model), task.build_criterion(cfg.criterion)
        model.set_num_updates(recipe.max_updates or updates_per_epoch * (recipe.max_epochs or 1))
        task.begin_epoch(recipe.max_epochs or 1, model)
        with counter:
            for sample in samples:
                criterion(model, sample)[0].backward()
    tokens = sum(s["ntokens"] + int(s["net_input"]["src_lengths"].sum()) for s in samples)
    per_epoch = counter.total * int(pairs.sizes.sum(dtype=np.int64)) // tokens
    return Flops(
        per_update=per_epoch // updates_per_epoch,
        updates_per_epoch=updates_per_epoch,
        earlier=sum(_whole_training(drafter, binary) for drafter in training.drafters)
        + (_of_parent(training.parent) if training.parent else 0),
    )


def _whole_training(training: Training, binary: Path) -> int:
    flops, record = _count(training, binary), ModelState(training.fingerprint).facts
    return flops.total(record.updates if record else flops.planned_updates(training.recipe))


def _of_parent(parent: Training) -> int:
    """A parent has data of its own, so its count is read and not made here."""
    record = ModelState(parent.fingerprint).facts
    stored = Path(paths.FLOPS.format(fingerprint=parent.fingerprint))
    flops = (record and record.flops) or Flops.load(stored)
    if flops.fault:
        raise ValueError(f"its parent cannot be counted: {flops.fault}")
    return flops.total(record.updates if record else flops.planned_updates(parent.recipe))


def _typical_batches(pairs: Any, drafters: int) -> list[dict[str, Any]]:
    """Returns a batch for each quarter of the corpus by length, with that quarter's mean lengths.

    The source and the target come from different pairs, which changes no count. The target also
    stands in for any drafts, which are about as long.
    """
    sources, targets = (_typical_lines(lengths) for lengths in pairs.sizes.T)
    batches = []
    for source, target in zip(sources, targets, strict=True):
        batch = pairs.collater([pairs[source] | {"target": pairs[target]["target"]}] * COPIES)
        batches.append(batch | {"drafts": [batch["target"].clone()] * drafters})
    return batches


def _typical_lines(lengths: Any) -> list[int]:
    parts = np.array_split(np.sort(lengths), min(LENGTHS, len(lengths)))
    return [int(np.abs(lengths - part.mean()).argmin()) for part in parts]
