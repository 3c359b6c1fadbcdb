"""An approximation of B. Zhang et al. (2019), "Future-Aware Knowledge Distillation for NMT".

A backward language model, the teacher, has seen the words after t_j. A bridge, which has not,
learns to give the teacher's state there. Its output steers the last layer's source attention.
"""

import torch
from fairseq.models.transformer import Linear
from torch import Tensor, nn

from ..method import Method, Predictions, Terms
from ..targets import BOS, PAD, inputs_for, mirror
from ..tuned import decoder as parts
from ..tuned.decoder import Cache, Memory


class Model(Method):
    training_only = ("teacher",)

    def build(self, weight: float) -> None:
        width = self.decoder.embed_dim
        self.weight = weight
        self.teacher = self.another_decoder(reads_source=False)
        self.bridge = nn.Sequential(Linear(2 * width, width), nn.ReLU(), Linear(width, width))
        self.hint = Linear(width, width, bias=False)

    def features(self, tokens: Tensor, memories: list[Memory], cache: Cache) -> Tensor:
        return self._with_guesses(tokens, memories[0], cache)[0]

    def objective(self, target: Tensor, memories: list[Memory], drafts: list[Tensor]) -> Terms:
        features, guesses = self._with_guesses(inputs_for(target), memories[0], None)
        yield Predictions(features, target)
        real = target != PAD
        backward = parts.decode(self.teacher, inputs_for(mirror(target, real), BOS), None, None)
        taught = mirror(backward, real)
        yield Predictions(taught, target)
        distances = (guesses.float() - taught.detach().float()).square().mean(dim=-1)
        yield self.weight * (distances * real).sum()

    def _with_guesses(self, tokens: Tensor, source: Memory, cache: Cache) -> tuple[Tensor, Tensor]:
        *lower, last = self.decoder.layers
        x = parts.embed(self.decoder, tokens, cache)
        for layer in lower:
            x = parts.decoder_layer(x, layer, source, cache)
        x = parts.self_attention(x, last, cache)
        summary = source.mean().repeat_interleave(len(x) // len(source.states), 0)[:, None]
        seen = nn.functional.layer_norm(x, x.shape[-1:])  # pre-norm states have no fixed scale
        guesses = self.bridge(torch.cat([seen, summary.expand_as(x)], dim=-1))
        x = parts.memory_attention(x, last, source, hint=self.hint(guesses))
        return parts.final_norm(parts.feed_forward(x, last), self.decoder), guesses
