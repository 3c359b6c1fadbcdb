"""A method on top of FUNMT. The method's objective takes the place of L_f in Eq. 17.

The agreement reads layer k in the first pass that the objective makes through the decoder. The
reverse decoder has the labels of the first Predictions, so it reads against the method's direction.
"""

from argparse import Namespace
from typing import Any

from fairseq.criterions import register_criterion
from fairseq.models import register_model, register_model_architecture
from torch import Tensor

from ..method import Method, Predictions, method_architecture
from ..method_criterion import add_up, log_terms
from ..targets import PAD
from ..tuned.decoder import Tap
from ..tuned.loss import real_places
from ..tuned.plain import has_plain_output
from .criterion import FunmtCriterion, FunmtCriterionConfig
from .model import FunmtModel, FunmtOutput, funmt_architecture


@register_model("funmt_method")
class FunmtMethod(Method, FunmtModel):
    @classmethod
    def combined_with(cls, method: type[Method]) -> type[Method]:
        return type(method.__name__, (method, cls), {"__module__": method.__module__})

    def forward(  # type: ignore[override]
        self, sources: Tensor, target: Tensor, drafts: list[Tensor], ntokens: int | None = None
    ) -> tuple[list[Any], FunmtOutput]:
        memories = self.read(sources, drafts)
        with Tap(self.decoder.layers[self.cfg.agreement_layer - 1]) as tap:
            terms = list(self.objective(target, memories, drafts))
        features, labels, *_ = next(term for term in terms if isinstance(term, Predictions))
        if tap.states is None or tap.states.shape[:2] != labels.shape or not _fits(labels, target):
            raise ValueError(
                "on FUNMT, a method's first Predictions must come from its first pass through the "
                "decoder, with one row and all the tokens of each target"
            )
        if not has_plain_output(self.reverse_decoder):
            raise ValueError("a method cannot change the output layer of FUNMT's reverse decoder")
        real, source = real_places(labels, ntokens), memories[0].for_fairseq(len(labels))
        return terms, self.with_reverse_side(features, tap.states, labels, real, source)


def _fits(labels: Tensor, target: Tensor) -> bool:
    return labels is target or labels.eq(PAD).equal(target.eq(PAD))


@register_criterion("funmt_method", dataclass=FunmtCriterionConfig)
class FunmtMethodCriterion(FunmtCriterion):
    def forward(
        self, model: Any, sample: dict[str, Any], reduce: bool = True
    ) -> tuple[Tensor, int, dict[str, Any]]:
        sources, target = sample["net_input"]["src_tokens"], sample["target"]
        terms, output = model(sources, target, sample["drafts"], sample["ntokens"])
        loss, nll, named = add_up(terms, model, sample, self.cfg.label_smoothing)
        loss, tokens, log = self.with_reverse_terms(model, sample, output, loss, nll)
        return loss, tokens, log | named

    @classmethod
    def reduce_metrics(cls, logging_outputs: list[dict[str, Any]]) -> None:
        super().reduce_metrics(logging_outputs)
        log_terms(logging_outputs)


@register_model_architecture("funmt_method", "funmt_method")
def funmt_method_architecture(args: Namespace) -> None:
    method_architecture(args)
    funmt_architecture(args)
