"""Makes a model's layers use the fused sublayers. Its parameters and their names stay the same."""

from typing import Any

from fairseq.models.transformer import (
    TransformerDecoder,
    TransformerDecoderBase,
    TransformerEncoder,
    TransformerEncoderBase,
)
from fairseq.modules import FairseqDropout, MultiheadAttention, SinusoidalPositionalEmbedding
from fairseq.modules.transformer_layer import (
    TransformerDecoderLayerBase,
    TransformerEncoderLayerBase,
)
from torch import Tensor, nn

from ..funmt.reverse_decoder import MirroredPositions, ReverseDecoder
from ..parallel_attention import Branches, ParallelEncoder
from . import plain
from .decoder import Cache, Memory, final_norm, fused_layer, inner_states
from .dropout import Dropout
from .sublayers import encoder_layers, key_mask


def _batch_first(x: Tensor) -> Tensor:
    """fairseq's states are time x batch x width, and here mere views of batch-first ones."""
    return x.transpose(0, 1).contiguous()


class EncoderLayer(TransformerEncoderLayerBase):
    def forward(
        self, x: Tensor, encoder_padding_mask: Tensor | None, attn_mask: Tensor | None = None
    ) -> Tensor:
        """A mask with four axes is from the tuned encoder, which has found all its layers plain."""
        is_checked = encoder_padding_mask is not None and encoder_padding_mask.dim() == 4
        if not is_checked and (attn_mask is not None or not _is_plain_in_encoder(self)):
            return super().forward(x, encoder_padding_mask, attn_mask)
        return encoder_layers(_batch_first(x), [self], encoder_padding_mask).transpose(0, 1)


class BranchesTogether(Branches):
    def outputs(self, x: Tensor, padding: Tensor | None) -> Tensor:
        is_checked = padding is not None and padding.dim() == 4
        if not is_checked and not _is_plain_in_encoder(self):
            return super().outputs(x, padding)
        states = _batch_first(x)[None]
        for layers in zip(*(branch.children() for branch in self.branches), strict=True):
            states = encoder_layers(states, layers, padding)
        return states.transpose(1, 2)


def _is_plain_in_encoder(layer: Any) -> bool:
    if not plain.is_stock(layer, Branches):
        return plain.is_plain_layer(layer, TransformerEncoderLayerBase)
    branches = [list(branch.children()) for branch in layer.branches]
    return (
        len(set(map(len, branches))) == 1
        and all(
            plain.is_plain_layer(one, TransformerEncoderLayerBase) for b in branches for one in b
        )
        and all(plain.are_alike(list(layers)) for layers in zip(*branches, strict=True))
    )


def is_plain_encoder(encoder: Any) -> bool:
    has_plain_ends = plain.has_plain_ends(encoder, TransformerEncoderBase)
    return has_plain_ends and all(map(_is_plain_in_encoder, encoder.layers))


class DecoderLayer(TransformerDecoderLayerBase):
    def forward(self, x: Tensor, *arguments: Any, fused: bool = False, **options: Any) -> Any:
        """`fused` is for a caller that has found it plain, and has a Memory and a Cache to give."""
        if not fused:
            return super().forward(x, *arguments, **options)
        source, _, cache = arguments
        return fused_layer(_batch_first(x), self, source, cache).transpose(0, 1), None, None


class Positions(SinusoidalPositionalEmbedding):
    weights: Tensor

    def forward(self, tokens: Tensor, incremental_state: Cache = None, **options: Any) -> Tensor:
        is_long = self.padding_idx + tokens.size(1) >= len(self.weights)
        if incremental_state is not None or is_long or options:
            return super().forward(tokens, incremental_state, **options)
        self.weights = self.weights.to(self._float_tensor)
        real = tokens.ne(self.padding_idx)
        return nn.functional.embedding(real.cumsum(1).mul_(real), self.weights[self.padding_idx :])


class Encoder(TransformerEncoderBase):
    """fairseq's asks whether the batch has any padding, for which the host waits on a GPU."""

    def forward(
        self, src_tokens: Tensor, src_lengths: Tensor | None = None, *more: Any, **options: Any
    ) -> dict[str, list[Tensor]]:
        if more or options.get("token_embeddings") is not None or not is_plain_encoder(self):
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
        *more: Any,
        **options: Any,
    ) -> tuple[Tensor, dict[str, Any]]:
        is_usual = incremental_state is None and not more
        is_usual &= all(value is None or value is False for value in options.values())
        if not (is_usual and plain.is_plain_decoder(self)):
            arguments = (prev_output_tokens, encoder_out, incremental_state, *more)
            return super().extract_features(*arguments, **options)
        source = None
        if encoder_out:
            [encoded], [padding] = encoder_out["encoder_out"], encoder_out["encoder_padding_mask"]
            source = Memory(_batch_first(encoded), padding)
        states = inner_states(self, prev_output_tokens, source, None)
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


plain.register(SinusoidalPositionalEmbedding, Positions)
plain.register(FairseqDropout, Dropout)
plain.register(TransformerEncoderLayerBase, EncoderLayer)
plain.register(TransformerDecoderLayerBase, DecoderLayer)
plain.register(Branches, BranchesTogether)
plain.register(TransformerEncoderBase, TransformerEncoder, ParallelEncoder, Encoder)
plain.register(TransformerDecoderBase, TransformerDecoder, Decoder)
plain.register(TransformerDecoderBase, ReverseDecoder, TunedReverseDecoder)
plain.register(SinusoidalPositionalEmbedding, MirroredPositions)


def tune(model: nn.Module) -> None:
    """The model then computes what it did before. Whatever is not plain still runs as written."""
    for module in model.modules():
        if type(module) in _TUNED and not plain.is_patched(type(module)):
            module.__class__ = _TUNED[type(module)]
        elif isinstance(module, MultiheadAttention) and not plain.has_plain_projections(module):
            # Outside its own search, fairseq too would read the projections' weights and call none
            # of them. This switch, meant for pruned heads, makes it call them.
            module.skip_embed_dim_check = True
