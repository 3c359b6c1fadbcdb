"""Zhou, Zhang and Zong (2019), "Synchronous Bidirectional Neural Machine Translation".

One decoder writes two streams, one from each end, and each reads what the other has so far. In
training one stream is the reference and the other a draft. With the reference in both, the second
half of each could be read off the other.

A sentence's rows are its left-to-right hypotheses and then its right-to-left ones. The i-th of each
reads the i-th of the other.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..method import Method, Predictions, Terms
from ..targets import BOS, EOS, PAD, backwards, inputs_for
from ..tuned import decoder as parts
from ..tuned.decoder import Attention, Cache, Memory
from ..tuned.dropout import dropout
from ..tuned.search import BeamSearch, Found

STARTS = (EOS, BOS)  # of the left-to-right stream, and of the other
FILLER = BOS  # what the shorter stream writes until the longer one ends


def filled(streams: Tensor) -> Tensor:
    """Sentence x stream x time. Both streams of a sentence then end in the same column."""
    end = (streams != PAD).sum(dim=2, keepdim=True).amax(dim=1, keepdim=True) - 1
    columns = torch.arange(streams.size(2), device=streams.device)
    is_over = (streams == PAD) | (streams == EOS)
    return streams.masked_fill(is_over & (columns < end), FILLER).masked_fill(columns == end, EOS)


class Model(Method):
    def build(self, weight: float, other_dropout: float) -> None:
        self.weight, self.other_dropout = weight, other_dropout

    def features(self, tokens: Tensor, memories: list[Memory], cache: Cache) -> Tensor:
        [source] = memories

        def partners(rows: Tensor) -> Tensor:
            return rows.unflatten(0, (len(source.states), 2, -1)).flip(1).flatten(0, 2)

        def mix(attention: Attention, keys: Tensor, values: Tensor) -> Tensor:
            other = attention(partners(keys), partners(values))
            other = dropout(other, self.other_dropout * self.training)
            return attention(keys, values) + self.weight * other.tanh()

        x = parts.embed(self.decoder, tokens, cache)
        for layer in self.decoder.layers:
            x = parts.self_attention(x, layer, cache, mix)
            x = parts.feed_forward(parts.memory_attention(x, layer, source), layer)
        return parts.final_norm(x, self.decoder)

    def objective(self, target: Tensor, memories: list[Memory], drafts: list[Tensor]) -> Terms:
        """`drafts` are a left-to-right model's, and a right-to-left one's."""
        length = max(tokens.size(1) for tokens in (target, *drafts))
        target, *drafts = (pad(t, (0, length - t.size(1)), value=PAD) for t in (target, *drafts))
        # The stream that has the reference is drawn for each sentence. Validation takes the first.
        is_first = torch.ones(len(target), 1, dtype=torch.bool, device=target.device)
        if self.training:
            is_first.bernoulli_(0.5)
        streams = [target.where(is_first, drafts[0]), backwards(drafts[1].where(is_first, target))]
        labels = filled(torch.stack(streams, dim=1)).flatten(0, 1)
        starts = labels.new_tensor(STARTS).repeat(len(target))
        features = self.features(inputs_for(labels, starts), memories, None)
        is_reference = torch.cat([is_first, ~is_first], dim=1).view(-1, 1) & (labels != FILLER)
        yield Predictions(features, labels.masked_fill(~is_reference, PAD))
        yield Predictions(features, labels.masked_fill(is_reference, PAD))

    def translate(self, memories: list[Memory], search: BeamSearch) -> list[Found]:
        found = search.run(self.decoder, self.features, memories, STARTS, FILLER)
        return [
            hypothesis if hypothesis.start == STARTS[0] else hypothesis.reversed()
            for hypothesis in found
        ]
