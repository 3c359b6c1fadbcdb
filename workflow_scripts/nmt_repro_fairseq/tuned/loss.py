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
)
from torch import Tensor

from ..targets import PAD
from . import onednn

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
        nll, log_sums = torch.zeros(2, device=weight.device)
        to_features, to_weight = [], weight.new_zeros(weight.T.shape)
        has_onednn = onednn.can_take(weight)
        for rows, targets in zip(features.split(size), labels[:, None].split(size), strict=True):
            product = (
                onednn.linear if has_onednn and len(rows) == size else torch.nn.functional.linear
            )
            logits = product(rows, weight)
            probs = logits.softmax(dim=-1, dtype=torch.float32)
            surprise = -probs.gather(1, targets).clamp_(min=LEAST).log_()
            nll += surprise.sum()
            log_sums += (logits.gather(1, targets) + surprise).sum()
            if trains:
                gradient = probs.sub_(other).scatter_(1, targets, -extra, reduce="add")
                gradient = gradient.to(weight.dtype)
                to_features.append(product(gradient, weight.T))
                to_weight += product(rows.T, gradient.T)
        if trains:
            ctx.save_for_backward(torch.cat(to_features), to_weight.T)
        logit_sum = (
            features.sum(0, dtype=torch.float32) * weight.sum(0, dtype=torch.float32)
        ).sum()
        ctx.mark_non_differentiable(nll := nll.clone())
        return extra * nll + other * (len(weight) * log_sums - logit_sum), nll

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        return *(tensor * outer[0] for tensor in ctx.saved_tensors), None, None, None


def smoothed_loss(
    features: Tensor, weight: Tensor, labels: Tensor, smoothing: float
) -> tuple[Tensor, Tensor]:
    """Sums over tokens x width `features`: with label smoothing, and without it or a gradient."""
    return _ChunkedLoss.apply(features, weight, labels, smoothing, torch.is_grad_enabled())


def real_places(target: Tensor) -> Tensor:
    """Of the tokens that are not padding, row after row."""
    return target.flatten().ne(PAD).nonzero().squeeze(1)


def at(states: Tensor, positions: Tensor) -> Tensor:
    """As `states[mask]`, whose gradient is slow to add up."""
    return states.flatten(0, 1).index_select(0, positions)


def loss_of_batch(
    model: Any, features: Tensor, labels: Tensor, smoothing: float
) -> tuple[Tensor, Tensor]:
    """`smoothed_loss` of padded rows, through the output layer of the model's decoder."""
    positions, weight = real_places(labels), model.decoder.output_projection.weight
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
    """label_smoothed_cross_entropy, with its defaults apart from --label-smoothing."""

    def forward(
        self, model: Any, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Tensor, int, dict[str, Any]]:
        features, _ = model(**sample["net_input"], features_only=True)
        return with_log(*loss_of_batch(model, features, sample["target"], self.eps), sample)
