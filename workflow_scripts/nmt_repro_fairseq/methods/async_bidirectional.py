"""X. Zhang et al. (2018), "Asynchronous Bidirectional Decoding for Neural Machine Translation".

A backward decoder reads a right-to-left model's draft, and each forward layer attends to its
states. They never come from the reference, which the forward decoder would learn to copy.
"""

from fairseq.modules import LayerNorm
from torch import Tensor

from ..method import Method, Predictions, Terms
from ..targets import PAD, backwards, inputs_for
from ..tuned import decoder as parts
from ..tuned.decoder import Cache, Memory


class Model(Method):
    translates_with_drafts = True

    def build(self) -> None:
        self.backward_decoder = self.another_decoder()
        for layer in self.decoder.layers:
            layer.draft_attn = layer.build_encoder_attention(layer.embed_dim, self.cfg)
            layer.draft_attn_layer_norm = LayerNorm(layer.embed_dim)

    def read(self, sources: Tensor, drafts: list[Tensor]) -> list[Memory]:
        [source], [draft] = super().read(sources, drafts), drafts
        states = parts.decode(self.backward_decoder, inputs_for(backwards(draft)), source, None)
        return [source, Memory(states, draft == PAD)]

    def features(self, tokens: Tensor, memories: list[Memory], cache: Cache) -> Tensor:
        source, draft = memories
        x = parts.embed(self.decoder, tokens, cache)
        for layer in self.decoder.layers:
            x = parts.self_attention(x, layer, cache)
            x = parts.memory_attention(x, layer, source)
            x = parts.memory_attention(x, layer, draft, "draft_attn")
            x = parts.feed_forward(x, layer)
        return parts.final_norm(x, self.decoder)

    def objective(self, target: Tensor, memories: list[Memory], drafts: list[Tensor]) -> Terms:
        yield from super().objective(target, memories, drafts)
        yield Predictions(memories[1].states, backwards(drafts[0]))
