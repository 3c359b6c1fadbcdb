"""Duan et al. (2020), "Modeling Future Cost for Neural Machine Translation".

H_i is the top state that predicts y_i. Once y_i is known, a gated unit makes F_i of the two, and
F_i has to predict y_(i+1) without the decoder. With `gate`, Model II, it also joins H_(i+1).
"""

import torch
from fairseq.models.transformer import Linear
from torch import Tensor, nn

from ..method import Method, Predictions, Terms
from ..targets import inputs_for
from ..tuned.decoder import Cache, Memory, decode


class FutureState(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gates, self.candidate = Linear(2 * width, 2 * width), Linear(2 * width, width)

    def forward(self, word: Tensor, state: Tensor) -> Tensor:
        reset, update = self.gates(torch.cat([word, state], dim=-1)).sigmoid().chunk(2, dim=-1)
        candidate = self.candidate(torch.cat([word, reset * state], dim=-1)).relu()
        return update * candidate + (1 - update) * state


class Model(Method):
    def build(self, weight: float, gate: bool) -> None:
        width = self.decoder.embed_dim
        self.weight = weight
        self.future, self.readout = FutureState(width), Linear(width, width)
        self.gate = Linear(2 * width, 1) if gate else None
        self.training_only = ("readout",) if gate else ("readout", "future")
        if not gate:  # Model I decodes as a plain Transformer, so it can be exported
            self.features = super().features  # type: ignore[method-assign]

    def features(self, tokens: Tensor, memories: list[Memory], cache: Cache) -> Tensor:
        states = decode(self.decoder, tokens, memories[0], cache)
        return self._joined(states, self._futures(tokens, states, memories[0], cache))

    def objective(self, target: Tensor, memories: list[Memory], drafts: list[Tensor]) -> Terms:
        tokens = inputs_for(target)
        states = decode(self.decoder, tokens, memories[0], None)
        futures = self._futures(tokens, states, memories[0], None)
        yield Predictions(self._joined(states, futures), target)
        yield Predictions(self.readout(futures).tanh(), target, self.weight)

    def _futures(self, tokens: Tensor, states: Tensor, source: Memory, cache: Cache) -> Tensor:
        """F_i, in the column of H_(i+1). F_0 is made of the end symbol and the source's mean."""
        if cache and self in cache:
            [first] = cache[self]
        else:
            first = source.mean().repeat_interleave(len(states) // len(source.states), 0)[:, None]
        if cache is not None:
            cache[self] = [states]
        words = self.decoder.embed_scale * self.decoder.embed_tokens(tokens[:, -states.size(1) :])
        return self.future(words, torch.cat([first, states[:, :-1]], dim=1))

    def _joined(self, states: Tensor, futures: Tensor) -> Tensor:
        if self.gate is None:
            return states
        return states + self.gate(torch.cat([states, futures], dim=-1)).sigmoid() * futures
