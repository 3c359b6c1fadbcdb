"""FUNMT's objective (Eq. 17): (1 - lambda_r) L_f + lambda_r L_r + lambda_a L_a.

Each loss is a sum over target tokens, and fairseq divides the gradient by their number.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import torch
from fairseq import metrics
from fairseq.criterions import FairseqCriterion, register_criterion
from fairseq.criterions.label_smoothed_cross_entropy import (
    LabelSmoothedCrossEntropyCriterion,
)
from fairseq.dataclass import ChoiceEnum, FairseqDataclass
from fairseq.tasks import FairseqTask
from omegaconf import II
from torch import Tensor
from torch.nn.functional import mse_loss

from ..tuned.loss import smoothed_loss, with_log
from .model import FunmtModel, FunmtOutput

GRADIENT_CHOICES = ChoiceEnum(["both", "forward_only"])

# Logged as means per token. Unlike fairseq's `loss` and `nll_loss`, none is turned into bits.
DIAGNOSTICS = (
    "forward_loss",
    "reverse_loss",
    "agreement_loss",
    "lambda_a",
    "f_rms",
    "r_rms",
    "cosine",
    "centered_cosine",
    "r_variance",
    "explained_variance",
)


@dataclass
class FunmtCriterionConfig(FairseqDataclass):
    label_smoothing: float = field(default=0.0, metadata={"help": "for both decoders"})
    lambda_r: float = field(default=0.5, metadata={"help": "weight of the reverse decoder's loss"})
    lambda_a: float = field(default=1.0, metadata={"help": "weight of agreement, once it is on"})
    agreement_start_fraction: float = field(
        default=1 / 7,
        metadata={"help": "the part of --max-update or --max-epoch after which agreement is on"},
    )
    agreement_gradient: GRADIENT_CHOICES = field(  # type: ignore[valid-type]
        default="both", metadata={"help": "forward_only detaches the reverse side of agreement"}
    )
    max_update: int = II("optimization.max_update")
    max_epoch: int = II("optimization.max_epoch")


def agreement_start(budget: int, fraction: float) -> int:
    """The first update or epoch with agreement, counted from 1."""
    return math.ceil(round(budget * fraction, 6))  # 0.07 * 100 is 7.000000000000001


def _directions(states: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the direction of each state, and its length."""
    lengths = torch.linalg.vector_norm(states, dim=-1, keepdim=True).clamp_(min=1e-12)
    return states / lengths, lengths


def _variance(states: Tensor) -> Tensor:
    """Over the tokens, as a mean over the dimensions."""
    return mse_loss(states, states.mean(dim=0).expand_as(states))


@torch.no_grad()
def _signs_of_collapse(output: FunmtOutput) -> dict[str, Tensor]:
    """Sums over the tokens."""
    tokens, width = output.f.shape
    directions, lengths = _directions(torch.stack([output.f, output.r]).float())
    f_rms, r_rms = lengths.sum(dim=(1, 2)) / math.sqrt(width)
    centered, _ = _directions(directions - directions.mean(dim=1, keepdim=True))
    future = output.future.float()
    variance, residual = _variance(future), _variance(future - output.matched)
    return {
        # Both sides can lower L_a by shrinking, or by r shedding what it knows of the future.
        "f_rms": f_rms,
        "r_rms": r_rms,
        "cosine": torch.mul(*directions).sum(),
        # Or both can add one large vector to every token, which the batch's mean takes out.
        "centered_cosine": torch.mul(*centered).sum(),
        # Or r can become the same for all tokens, and leave nothing to predict.
        "r_variance": variance * tokens,
        "explained_variance": torch.rsub(
            residual / variance.clamp(min=1e-12), tokens, alpha=tokens
        ),
    }


@register_criterion("funmt", dataclass=FunmtCriterionConfig)
class FunmtCriterion(FairseqCriterion):
    def __init__(self, cfg: FunmtCriterionConfig, task: FairseqTask) -> None:
        super().__init__(task)
        if task.cfg.left_pad_target:
            raise ValueError("FUNMT needs targets that are padded on the right")
        self.cfg = cfg

    def forward(
        self, model: FunmtModel, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Tensor, int, dict[str, Any]]:
        output: FunmtOutput = model(
            **sample["net_input"], target=sample["target"], ntokens=sample["ntokens"]
        )
        losses = smoothed_loss(*output.forward, output.labels, self.cfg.label_smoothing)
        return self.with_reverse_terms(model, sample, output, *losses)

    def with_reverse_terms(
        self,
        model: FunmtModel,
        sample: dict[str, Any],
        output: FunmtOutput,
        forward_loss: Tensor,
        nll_loss: Tensor,
    ) -> tuple[Tensor, int, dict[str, Any]]:
        reverse_loss, _ = smoothed_loss(*output.reverse, output.labels, self.cfg.label_smoothing)
        agreement_loss = self._agreement_loss(output, model.cfg.agreement)

        # A weight of 0 keeps the term in the graph, so no parameter is ever without a gradient.
        lambda_r, lambda_a = self.cfg.lambda_r, self.agreement_weight(model)
        loss = (1 - lambda_r) * forward_loss + lambda_r * reverse_loss + lambda_a * agreement_loss

        loss, tokens, log = with_log(loss, nll_loss, sample)
        log |= {
            "forward_loss": forward_loss.data,
            "reverse_loss": reverse_loss.data,
            "agreement_loss": agreement_loss.data,
            "lambda_a": lambda_a * tokens,
            **_signs_of_collapse(output),
        }
        return loss, tokens, log

    def agreement_weight(self, model: FunmtModel) -> float:
        """lambda_a now. It follows from the trainer's position alone, so a restart keeps it."""
        cfg = self.cfg
        if cfg.lambda_a == 0 or model.cfg.agreement == "none":
            return 0.0
        if cfg.agreement_start_fraction == 0:
            return cfg.lambda_a
        if not cfg.max_update and cfg.max_epoch < 2:
            raise ValueError("to time its agreement, FUNMT needs --max-update or --max-epoch >= 2")
        started = False
        if cfg.max_update:
            first_update = agreement_start(cfg.max_update, cfg.agreement_start_fraction)
            # In training, the update in progress is not counted yet.
            started = model.num_updates + int(model.training) >= first_update
        if cfg.max_epoch:
            if model.epoch is None:
                raise ValueError("with --max-epoch, FUNMT needs --task funmt_translation")
            first_epoch = max(2, agreement_start(cfg.max_epoch, cfg.agreement_start_fraction))
            started = started or model.epoch >= first_epoch
        return cfg.lambda_a if started else 0.0

    def _agreement_loss(self, output: FunmtOutput, kind: str) -> Tensor:
        matched, future = output.matched.float(), output.future.float()
        if str(self.cfg.agreement_gradient) == "forward_only":
            future = future.detach()
        if kind == "kl":  # Eq. 18 puts the forward side first, unlike usual distillation
            log_p, log_q = matched.log_softmax(dim=-1), future.log_softmax(dim=-1)
            return (log_p.exp() * (log_p - log_q)).sum()
        return mse_loss(matched, future, reduction="sum") / matched.size(-1)  # Eq. 16

    @classmethod
    def reduce_metrics(cls, logging_outputs: list[dict[str, Any]]) -> None:
        LabelSmoothedCrossEntropyCriterion.reduce_metrics(logging_outputs)
        tokens = sum(log.get("ntokens", 0) for log in logging_outputs)
        for name in DIAGNOSTICS:
            total = sum(log.get(name, 0) for log in logging_outputs)
            metrics.log_scalar(name, total / tokens, tokens, round=4)

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True
