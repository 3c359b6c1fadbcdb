"""Makes a model's layers use the fused sublayers. Its parameters and their names stay the same."""

from typing import Any

from fairseq.models.transformer import (
    TransformerDecoder,
    TransformerDecoderBase,
    TransformerEncoder,
    TransformerEncoderBase,
)
from fairseq.modules import FairseqDropout, SinusoidalPositionalEmbedding
from fairseq.modules.transformer_layer import (
    TransformerDecoderLayerBase,
    TransformerEncoderLayerBase,
)
from torch import Tensor, nn

from ..funmt.reverse_decoder import ReverseDecoder
from ..parallel_attention import Branches, ParallelEncoder
from .decoder import Cache, Memory, decoder_layer, final_norm, inner_states
from .dropout import Dropout
from .sublayers import encoder_layers, key_mask


def _batch_first(x: Tensor) -> Tensor:
    """fairseq's states are time x batch x width, and here mere views of batch-first ones."""
    return x.transpose(0, 1).contiguous()


class EncoderLayer(TransformerEncoderLayerBase):
    def forward(self, x: Tensor, encoder_padding_mask: Tensor | None) -> Tensor:
        return encoder_layers(_batch_first(x), [self], encoder_padding_mask).transpose(0, 1)


class BranchesTogether(Branches):
    def outputs(self, x: Tensor, padding: Tensor | None) -> Tensor:
        states = _batch_first(x)[None]
        for layers in zip(*(branch.children() for branch in self.branches), strict=True):
            states = encoder_layers(states, layers, padding)
        return states.transpose(1, 2)


class DecoderLayer(TransformerDecoderLayerBase):
    def forward(
        self, x: Tensor, source: Tensor | Memory | None, padding: Any, cache: Cache, **_: Any
    ) -> tuple[Tensor, None, None]:
        if isinstance(source, Tensor):  # from fairseq's own decoder
            source = Memory(_batch_first(source), padding)
        return decoder_layer(_batch_first(x), self, source, cache).transpose(0, 1), None, None


class Positions(SinusoidalPositionalEmbedding):
    weights: Tensor

    def forward(self, tokens: Tensor, incremental_state: Cache = None) -> Tensor:
        if incremental_state is not None or self.padding_idx + tokens.size(1) >= len(self.weights):
            return super().forward(tokens, incremental_state)
        self.weights = self.weights.to(self._float_tensor)
        real = tokens.ne(self.padding_idx)
        return nn.functional.embedding(real.cumsum(1).mul_(real), self.weights[self.padding_idx :])


class Encoder(TransformerEncoderBase):
    """fairseq's asks whether the batch has any padding, for which the host waits on a GPU."""

    def forward(
        self, src_tokens: Tensor, src_lengths: Tensor | None = None, *more: Any, **options: Any
    ) -> dict[str, list[Tensor]]:
        if more or options.get("token_embeddings") is not None:
            return super().forward(src_tokens, src_lengths, *more, **options)
        padding, words = src_tokens.eq(self.padding_idx), self.embed_tokens(src_tokens)
        words = self.embed_scale * words
        x = self.dropout_module(words + self.embed_positions(src_tokens))
        states, mask = [x.transpose(0, 1)], key_mask(padding, x)
        for layer in self.layers:
            states.append(layer(states[-1], encoder_padding_mask=mask))
        lengths = (~padding).sum(dim=1) if src_lengths is None else src_lengths
        return {
            "encoder_out": [final_norm(states[-1].transpose(0, 1), self).transpose(0, 1)],
            "encoder_padding_mask": [padding],
            "encoder_embedding": [words],
            "encoder_states": states,
            "fc_results": [],
            "src_tokens": [],
            "src_lengths": [lengths[:, None]],
        }


class Decoder(TransformerDecoderBase):
    """fairseq's asks the same, and makes masks that the tuned layers do without."""

    def extract_features(
        self,
        prev_output_tokens: Tensor,
        encoder_out: Any = None,
        incremental_state: Cache = None,
        **_: Any,
    ) -> tuple[Tensor, dict[str, Any]]:
        source = None
        if encoder_out:
            [encoded], [padding] = encoder_out["encoder_out"], encoder_out["encoder_padding_mask"]
            source = Memory(_batch_first(encoded), padding)
        states = inner_states(self, prev_output_tokens, source, incremental_state)
        features = final_norm(states[-1].transpose(0, 1), self)
        return features, {"attn": [None], "inner_states": states}


class TunedReverseDecoder(ReverseDecoder, Decoder):
    pass


_TUNED: dict[type, type[nn.Module]] = {
    SinusoidalPositionalEmbedding: Positions,
    **dict.fromkeys((TransformerEncoder, TransformerEncoderBase, ParallelEncoder), Encoder),
    **dict.fromkeys((TransformerDecoder, TransformerDecoderBase), Decoder),
    ReverseDecoder: TunedReverseDecoder,
    FairseqDropout: Dropout,
    TransformerEncoderLayerBase: EncoderLayer,
    TransformerDecoderLayerBase: DecoderLayer,
    Branches: BranchesTogether,
}


def tune(model: nn.Module) -> None:
    """It then trains as before, and translates with search.py instead of fairseq's generator.

    A subclass of a layer is left as it is. fairseq's rarer options, such as LayerDrop, activations
    other than ReLU and targets that are padded on the left, are not supported.
    """
    for module in model.modules():
        module.__class__ = _TUNED.get(type(module), type(module))
