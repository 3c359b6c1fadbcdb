"""Adds up the terms of a method's objective."""

from typing import Any

from fairseq.criterions import register_criterion
from fairseq.criterions.label_smoothed_cross_entropy import (
    LabelSmoothedCrossEntropyCriterion,
    LabelSmoothedCrossEntropyCriterionConfig,
)
from torch import Tensor

from .method import Method, Predictions
from .tuned.loss import loss_of_batch, with_log


@register_criterion("method", dataclass=LabelSmoothedCrossEntropyCriterionConfig)
class MethodCriterion(LabelSmoothedCrossEntropyCriterion):
    def forward(
        self, model: Method, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Tensor, int, dict[str, Any]]:
        losses, nlls = [], []
        for term in model(sample["net_input"]["src_tokens"], sample["target"], sample["drafts"]):
            if isinstance(term, Predictions):
                count = sample["ntokens"] if term.labels is sample["target"] else None
                loss, nll = loss_of_batch(model, term.features, term.labels, self.eps, count)
                term = term.weight * loss
                nlls.append(nll)
            losses.append(term)
        return with_log(sum(losses[1:], losses[0]), nlls[0], sample)
