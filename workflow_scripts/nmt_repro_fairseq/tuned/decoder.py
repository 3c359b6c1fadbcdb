"""The parts of a decoder, for whole targets and for a search's single steps alike.

States are row x time x width, and the rows of one sentence are adjacent. Targets are padded on the
right, so that under the causal mask no real token sees any padding.

A part that a method has changed is called as fairseq calls it in training. In a search it reads the
whole prefix again at each step, so it needs no cache of its own.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch
from fairseq.models.transformer import TransformerDecoderBase
from fairseq.modules.transformer_layer import TransformerDecoderLayerBase
from torch import Tensor

from ..targets import PAD
from . import plain, sublayers
from .sublayers import attend, join_heads, key_mask, project, residual

# What a search keeps between its steps, with a row for each hypothesis. It reorders all of it.
# Where there is one, only the last token is computed.
Cache = dict[Any, list[Tensor]] | None
Attention = Callable[[Tensor, Tensor], Tensor]  # from keys and values to the heads' outputs
Mix = Callable[[Attention, Tensor, Tensor], Tensor]  # the same, by any use of an Attention


@dataclass
class Memory:
    """States that a decoder attends to, such as the encoder's, with a row for each sentence."""

    states: Tensor
    padding: Tensor
    keys_values: dict[Any, list[Tensor]] = field(default_factory=dict)  # by attention module
    tokens: Tensor | None = None  # those that an encoder has read
    # From the numbers of some sentences to all that an encoder returned for them.
    encoder_out: Callable[[Tensor], dict[str, Any]] | None = None

    @cached_property
    def mask(self) -> Tensor:
        return key_mask(self.padding, self.states)

    def mean(self) -> Tensor:
        real = ~self.padding[..., None]
        return (self.states * (real / real.sum(dim=1, keepdim=True)).to(self.states)).sum(dim=1)

    def of_sentences(self, kept: Tensor) -> "Memory":
        of_all, keys_values = self.encoder_out, selected(self.keys_values, kept)
        of_kept = (lambda rows: of_all(kept[rows])) if of_all else None
        tokens = None if self.tokens is None else self.tokens[kept]
        return Memory(self.states[kept], self.padding[kept], keys_values, tokens, of_kept)

    def for_fairseq(self, rows: int) -> dict[str, Any]:
        """Returns it as fairseq's decoders read it: time first, and once for each of `rows`."""
        sentences = torch.arange(len(self.states), device=self.states.device)
        sentences = sentences.repeat_interleave(rows // len(sentences))
        return (self.encoder_out(sentences) if self.encoder_out else {}) | {
            "encoder_out": [self.states[sentences].transpose(0, 1)],
            "encoder_padding_mask": [self.padding[sentences]],
        }


class Tap(plain.StateHook):
    """Keeps the first output of a decoder layer, whether it is called whole or part by part."""

    def __init__(self, layer: Any) -> None:
        self.layer = layer
        self.states: Tensor | None = None  # row x time x width

    def __enter__(self) -> "Tap":
        self.layer.tap, self._handle = self, self.layer.register_forward_hook(self._hook)
        return self

    def __exit__(self, *_: object) -> None:
        self._handle.remove()
        del self.layer.tap

    def _hook(self, layer: Any, arguments: Any, output: tuple[Tensor, ...]) -> None:
        self.keep(output[0].transpose(0, 1))

    def keep(self, states: Tensor) -> None:
        self.states = states if self.states is None else self.states


def selected(tensors: dict[Any, list[Tensor]], rows: Tensor) -> dict[Any, list[Tensor]]:
    return {key: [t.index_select(0, rows) for t in tensor] for key, tensor in tensors.items()}


def encode(encoder: Any, sources: Tensor) -> Memory:
    lengths = sources.ne(PAD).sum(dim=1)
    out = encoder(sources, src_lengths=lengths, return_all_hiddens=True)
    [states], [padding] = out["encoder_out"], out["encoder_padding_mask"]

    def of_sentences(rows: Tensor) -> dict[str, Any]:
        copied = {key: copy(value) for key, value in out.items()}  # fairseq reorders in place
        return encoder.reorder_encoder_out(copied, rows)

    return Memory(states.transpose(0, 1), padding, {}, sources, of_sentences)


def embed(decoder: Any, tokens: Tensor, cache: Cache) -> Tensor:
    if plain.has_plain_ends(decoder, TransformerDecoderBase):
        return _embed(decoder, tokens, cache)
    x = decoder.embed_scale * decoder.embed_tokens(tokens)
    for step in filter(None, (decoder.quant_noise, decoder.project_in_dim)):
        x = step(x)
    if decoder.embed_positions is not None:
        x = x + decoder.embed_positions(tokens, incremental_state=None)
    if decoder.layernorm_embedding is not None:
        x = decoder.layernorm_embedding(x)
    return decoder.dropout_module(x if cache is None else x[:, -1:])


def _embed(decoder: Any, tokens: Tensor, cache: Cache) -> Tensor:
    positions = decoder.embed_positions(tokens, incremental_state=cache)
    words = decoder.embed_tokens(tokens if cache is None else tokens[:, -1:])
    return decoder.dropout_module(torch.add(positions, words, alpha=decoder.embed_scale))


def _unmixed(attention: Attention, keys: Tensor, values: Tensor) -> Tensor:
    return attention(keys, values)


def self_attention(x: Tensor, layer: Any, cache: Cache, mix: Mix = _unmixed) -> Tensor:
    if _is_plain_sublayer(layer, "self_attn"):
        return _self_attention(x, layer, cache, mix)
    if mix is not _unmixed:
        raise ValueError("`mix` needs fairseq's own attention, and this layer's has been changed")

    def sublayer(x: Tensor) -> Tensor:
        options = dict(key_padding_mask=None, need_weights=False, attn_mask=_causal_mask(x))
        return layer.self_attn(query=x, key=x, value=x, **options)[0]

    return _as_written(x, layer, "self_attn_layer_norm", sublayer, cache)


def _self_attention(x: Tensor, layer: Any, cache: Cache, mix: Mix = _unmixed) -> Tensor:
    module = layer.self_attn

    def sublayer(x: Tensor) -> Tensor:
        q, *own = project(x, [module], "qkv")
        if cache is not None:
            if module in cache:
                own = [torch.cat(both, dim=2) for both in zip(cache[module], own, strict=True)]
            cache[module] = own
        heads = mix(lambda k, v: attend(module, q, k, v, None, cache is None), own[0], own[1])
        return join_heads(heads, [module])

    return residual(x, [layer], "self_attn_layer_norm", sublayer)


def memory_attention(
    x: Tensor, layer: Any, memory: Memory, name: str = "encoder_attn", hint: Tensor | None = None
) -> Tensor:
    """Attends with the layer's module `name` and its `name`_layer_norm.

    `hint` is added to the query.
    """
    if _is_plain_sublayer(layer, name):
        return _memory_attention(x, layer, memory, name, hint)
    read = memory.for_fairseq(len(x))
    [states], [padding] = read["encoder_out"], read["encoder_padding_mask"]

    def sublayer(x: Tensor) -> Tensor:
        query = x if hint is None else x + hint.transpose(0, 1)
        options = dict(key_padding_mask=padding, static_kv=True, need_weights=False)
        return getattr(layer, name)(query=query, key=states, value=states, **options)[0]

    return _as_written(x, layer, f"{name}_layer_norm", sublayer)


def _memory_attention(
    x: Tensor, layer: Any, memory: Memory, name: str = "encoder_attn", hint: Tensor | None = None
) -> Tensor:
    module = getattr(layer, name)
    if module not in memory.keys_values:
        memory.keys_values[module] = project(memory.states, [module], "kv")
    k, v = memory.keys_values[module]

    def sublayer(x: Tensor) -> Tensor:
        [q] = project((x if hint is None else x + hint).view(len(k), -1, x.size(-1)), [module], "q")
        heads = attend(module, q, k, v, memory.mask)
        return join_heads(heads, [module]).view(x.shape)

    return residual(x.contiguous(), [layer], f"{name}_layer_norm", sublayer)


def feed_forward(x: Tensor, layer: Any) -> Tensor:
    """The last part of a layer."""
    _require_parts(layer)
    if plain.is_plain_feed_forward(layer) and plain.is_plain_residual(layer, "final_layer_norm"):
        x = sublayers.feed_forward(x, layer)
    else:

        def sublayer(x: Tensor) -> Tensor:
            return layer.fc2(layer.activation_dropout_module(layer.activation_fn(layer.fc1(x))))

        x = _as_written(x, layer, "final_layer_norm", sublayer)
    if tap := getattr(layer, "tap", None):
        tap.keep(x)
    return x


def _is_plain_sublayer(layer: Any, name: str) -> bool:
    _require_parts(layer)
    is_plain = plain.is_plain_attention(getattr(layer, name))
    return is_plain and plain.is_plain_residual(layer, f"{name}_layer_norm")


def _require_parts(layer: Any) -> None:
    if plain.is_more_than_its_parts(layer):
        raise ValueError(
            f"this {type(layer).__name__} has code or hooks of its own, which computing it part by "
            "part would leave out. Call it whole, with `decoder_layer` or `decode`"
        )


def _as_written(
    x: Tensor, layer: Any, name: str, sublayer: Callable[[Tensor], Tensor], cache: Cache = None
) -> Tensor:
    """Does what `residual` does, but calls each module, and with time first as fairseq does."""
    norm = getattr(layer, name)

    def whole(x: Tensor) -> Tensor:
        x = x + layer.dropout_module(sublayer(norm(x) if layer.normalize_before else x))
        return x if layer.normalize_before else norm(x)

    return _on_prefix(whole, x, cache, (layer, name))


def _on_prefix(step: Callable[[Tensor], Tensor], x: Tensor, cache: Cache, key: Any) -> Tensor:
    """Gives `step` all states so far, time first, and returns its output for those of `x`."""
    prefix = x
    if cache is not None:
        prefix = torch.cat([*cache.get(key, []), x], dim=1)
        cache[key] = [prefix]
    return step(prefix.transpose(0, 1)).transpose(0, 1)[:, -x.size(1) :].contiguous()


def _causal_mask(x: Tensor) -> Tensor:
    """`x` is time first."""
    return x.new_full((len(x), len(x)), -torch.inf).triu_(1)


def decoder_layer(x: Tensor, layer: Any, source: Memory | None, cache: Cache) -> Tensor:
    """Runs one decoder layer. Without a `source`, it is that of a language model."""
    if plain.is_plain_layer(layer, TransformerDecoderLayerBase):
        return layer(x.transpose(0, 1), source, None, cache, fused=True)[0].transpose(0, 1)
    read = source.for_fairseq(len(x)) if source else {}
    [states], [padding] = (read.get(key, [None]) for key in ("encoder_out", "encoder_padding_mask"))

    def whole(x: Tensor) -> Tensor:
        return layer(x, states, padding, None, self_attn_mask=_causal_mask(x))[0]

    return _on_prefix(whole, x, cache, layer)


def fused_layer(x: Tensor, layer: Any, source: Memory | None, cache: Cache) -> Tensor:
    """The layer must be plain."""
    x = _self_attention(x, layer, cache)
    if source and layer.encoder_attn is not None:
        x = _memory_attention(x, layer, source)
    return sublayers.feed_forward(x, layer)


def final_norm(x: Tensor, decoder: Any) -> Tensor:
    if plain.is_stock(decoder.layer_norm, torch.nn.LayerNorm):
        x = decoder.layer_norm(x)
    elif decoder.layer_norm is not None:
        x = decoder.layer_norm(x.transpose(0, 1)).transpose(0, 1)
    projection = getattr(decoder, "project_out_dim", None)
    return x if projection is None else projection(x)


def inner_states(decoder: Any, tokens: Tensor, source: Memory | None, cache: Cache) -> list[Tensor]:
    """Returns the embedded tokens and each layer's output of a plain decoder, time first.

    It calls the layers, so that FUNMT's hooks on them run.
    """
    states = [_embed(decoder, tokens, cache).transpose(0, 1)]
    for layer in decoder.layers:
        states.append(layer(states[-1], source, None, cache, fused=True)[0])
    return states


def decode(decoder: Any, tokens: Tensor, source: Memory | None, cache: Cache) -> Tensor:
    """A whole decoder, up to its output layer. It has been through `tune`."""
    # A search asks only at its first step, and notes the answer in its cache.
    if (cache and decoder in cache) or plain.is_plain_decoder(decoder):
        if cache is not None:
            cache[decoder] = []
        return final_norm(inner_states(decoder, tokens, source, cache)[-1].transpose(0, 1), decoder)
    read = source.for_fairseq(len(tokens)) if source else None
    features, _ = decoder(tokens, encoder_out=read, features_only=True)
    return features if cache is None else features[:, -1:]
