"""Adds up the terms of a method's objective."""

from collections.abc import Iterable
from typing import Any

from fairseq import metrics
from fairseq.criterions import register_criterion
from fairseq.criterions.label_smoothed_cross_entropy import (
    LabelSmoothedCrossEntropyCriterionConfig,
)
from torch import Tensor

from .method import Method, Predictions, Term
from .tuned.loss import FusedCrossEntropy, loss_of_batch, with_log

TERM = "term/"  # in the log, it comes before the name of a method's own term


def add_up(
    terms: Iterable[Predictions | Term | Tensor],
    model: Method,
    sample: dict[str, Any],
    smoothing: float,
) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
    """Returns the loss, the first Predictions' unsmoothed loss, and the log of the named terms."""
    losses, nlls, log = [], [], dict[str, Tensor]()
    for term in terms:
        if isinstance(term, Predictions):
            count = sample["ntokens"] if term.labels is sample["target"] else None
            loss, nll = loss_of_batch(model.decoder, term.features, term.labels, smoothing, count)
            term = Term(term.name, loss, term.weight)
            nlls.append(nll)
        if isinstance(term, Term):
            if term.name:
                log[TERM + term.name] = log.get(TERM + term.name, 0) + term.value.detach().float()
            term = term.weight * term.value
        losses.append(term)
    return sum(losses[1:], losses[0]), nlls[0], log


def log_terms(logging_outputs: list[dict[str, Any]]) -> None:
    """Logs each named term as a mean per target token."""
    tokens = sum(log.get("ntokens", 0) for log in logging_outputs)
    for name in dict.fromkeys(key for log in logging_outputs for key in log):
        if name.startswith(TERM):
            total = sum(log.get(name, 0) for log in logging_outputs)
            metrics.log_scalar(name, total / tokens, tokens, round=6)


@register_criterion("method", dataclass=LabelSmoothedCrossEntropyCriterionConfig)
class MethodCriterion(FusedCrossEntropy):
    def forward(
        self, model: Method, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Tensor, int, dict[str, Any]]:
        terms = model(sample["net_input"]["src_tokens"], sample["target"], sample["drafts"])
        loss, nll, named = add_up(terms, model, sample, self.eps)
        loss, tokens, log = with_log(loss, nll, sample)
        return loss, tokens, log | named

    @classmethod
    def reduce_metrics(cls, logging_outputs: list[dict[str, Any]]) -> None:
        super().reduce_metrics(logging_outputs)
        log_terms(logging_outputs)
