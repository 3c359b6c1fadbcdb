"""The output layer and the label-smoothed cross-entropy as one operation, in chunks of tokens.

A batch's logits never exist all at once. Their gradient is known as soon as they are, so it is
taken to the features and the weights right away, and the chunk is dropped.
"""

from typing import Any

import torch
from fairseq.criterions import register_criterion
from fairseq.criterions.label_smoothed_cross_entropy import (
    LabelSmoothedCrossEntropyCriterion,
    LabelSmoothedCrossEntropyCriterionConfig,
    label_smoothed_nll_loss,
)
from torch import Tensor

from ..targets import PAD
from . import onednn
from .plain import has_plain_output
from .sublayers import product_dtype

# Logits in a chunk: few enough for a CPU's cache, and enough to keep a GPU busy.
CPU_LOGITS, GPU_LOGITS = 2**20, 2**26
MIN_TOKENS = 256  # in a chunk, or adding up the weights' gradient would take over
LEAST = torch.finfo(torch.float32).tiny  # caps a token's logged loss at 87, and no gradient


class _ChunkedLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, features: Tensor, weight: Tensor, labels: Tensor, smoothing: float, trains: bool
    ) -> tuple[Tensor, Tensor]:
        # fairseq's convention: the label has 1 - smoothing, and the other words share the rest.
        other = smoothing / (len(weight) - 1)
        extra = 1 - smoothing - other
        size = max(MIN_TOKENS, (CPU_LOGITS if weight.is_cpu else GPU_LOGITS) // len(weight))
        ctx.dtypes, dtype = (features.dtype, weight.dtype), product_dtype(weight)
        states, words = features.to(dtype), weight.to(dtype)
        label_probs, to_features = [], []
        to_weight = words.new_zeros(words.T.shape).T if onednn.can_take(words) else None
        for rows, targets in zip(states.split(size), labels[:, None].split(size), strict=True):
            by_onednn = onednn.can_take(words) and len(rows) == size
            product = onednn.linear if by_onednn else torch.nn.functional.linear
            probs = product(rows, words).softmax(dim=-1, dtype=torch.float32)
            label_probs.append(probs.gather(1, targets))
            if not trains:
                continue
            # The part that `other` has in the gradient is alike for all rows, and is added last.
            gradient = probs.scatter_(1, targets, -extra, reduce="add").to(dtype)
            to_features.append(product(gradient, words.T))
            if to_weight is None:
                to_weight = gradient.T @ rows
            elif by_onednn:
                to_weight += product(rows.T, gradient.T).T
            else:
                to_weight.addmm_(gradient.T, rows)
        nll = torch.cat(label_probs).clamp_(min=LEAST).log_().sum().neg_()
        state_sum, word_sum = (both.sum(0, dtype=torch.float32) for both in (states, words))
        if trains:
            ctx.other = other
            ctx.save_for_backward(torch.cat(to_features), to_weight, word_sum, state_sum)
        # Each word's surprise is the label's, plus what its logit lacks of the label's.
        label_logits = (states * words.index_select(0, labels)).sum(dtype=torch.float32)
        gaps = torch.sub(label_logits, (state_sum * word_sum).sum(), alpha=1 / len(weight))
        ctx.mark_non_differentiable(nll)
        ctx.set_materialize_grads(False)
        return torch.add(nll, gaps, alpha=other * len(weight)), nll

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        tensors, shared = ctx.saved_tensors, outer[0] * -ctx.other
        gradients = (
            torch.addcmul(total * shared, rows, outer[0]).to(dtype)
            for rows, total, dtype in zip(tensors[:2], tensors[2:], ctx.dtypes, strict=True)
        )
        return *gradients, None, None, None


def smoothed_loss(
    features: Tensor, weight: Tensor, labels: Tensor, smoothing: float
) -> tuple[Tensor, Tensor]:
    """Sums over tokens x width `features`: with label smoothing, and without it or a gradient."""
    return _ChunkedLoss.apply(features, weight, labels, smoothing, torch.is_grad_enabled())


def real_places(target: Tensor, count: int | None = None) -> Tensor:
    """Returns the places of the tokens that are not padding, row after row.

    Without their `count`, the host waits for the GPU.
    """
    if count is None:
        return target.flatten().ne(PAD).nonzero().squeeze(1)
    return target.flatten().eq(PAD).view(torch.uint8).argsort(stable=True)[:count]


def at(states: Tensor, positions: Tensor) -> Tensor:
    """Returns `states[mask]`, whose own gradient would be slow to add up."""
    return states.flatten(0, 1).index_select(0, positions)


def log_probabilities(decoder: Any, features: Tensor) -> Tensor:
    """Returns row x time x word, as the decoder's own modules compute it."""
    return decoder.get_normalized_probs((decoder.output_layer(features), None), True, None)


def loss_of_batch(
    decoder: Any, features: Tensor, labels: Tensor, smoothing: float, count: int | None
) -> tuple[Tensor, Tensor]:
    """`smoothed_loss` of padded rows, through the decoder's output layer."""
    if not has_plain_output(decoder):
        log_probs = log_probabilities(decoder, features).flatten(0, 1)
        loss, nll = label_smoothed_nll_loss(log_probs, labels.flatten(), smoothing, PAD)
        return loss, nll.detach()
    positions, weight = real_places(labels, count), decoder.output_projection.weight
    return smoothed_loss(at(features, positions), weight, at(labels, positions), smoothing)


def with_log(
    loss: Tensor, nll: Tensor, sample: dict[str, Any]
) -> tuple[Tensor, int, dict[str, Any]]:
    """What a fairseq criterion returns."""
    tokens = sample["ntokens"]
    sizes = {"ntokens": tokens, "nsentences": len(sample["target"]), "sample_size": tokens}
    return loss, tokens, {"loss": loss.data, "nll_loss": nll, **sizes}


@register_criterion("fused_cross_entropy", dataclass=LabelSmoothedCrossEntropyCriterionConfig)
class FusedCrossEntropy(LabelSmoothedCrossEntropyCriterion):
    """label_smoothed_cross_entropy, for targets that are padded on the right."""

    def __init__(self, task: Any, cfg: LabelSmoothedCrossEntropyCriterionConfig) -> None:
        others = ("sentence_avg", "ignore_prefix_size", "report_accuracy")
        for name in (name for name in others if getattr(cfg, name)):
            raise ValueError(f"--{name.replace('_', '-')} needs label_smoothed_cross_entropy")
        if task.cfg.left_pad_target:
            raise ValueError("--left-pad-target needs label_smoothed_cross_entropy")
        super().__init__(task, False, cfg.label_smoothing)

    def forward(
        self, model: Any, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Tensor, int, dict[str, Any]]:
        features, _ = model(**sample["net_input"], features_only=True)
        target, count = sample["target"], sample["ntokens"]
        losses = loss_of_batch(model.decoder, features, target, self.eps, count)
        return with_log(*losses, sample)
