"""The parts of a decoder, for whole targets and for a search's single steps alike.

States are row x time x width, and the rows of one sentence are adjacent. Targets are padded on the
right, so that under the causal mask no real token sees any padding.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from .sublayers import attend, feed_forward, join_heads, key_mask, project, residual

# What a search keeps between its steps, with a row for each hypothesis. It reorders all of it.
# Where there is one, only the last token is computed.
Cache = dict[Any, list[Tensor]] | None
Attention = Callable[[Tensor, Tensor], Tensor]  # from keys and values to the heads' outputs


@dataclass
class Memory:
    """States that a decoder attends to, such as the encoder's, with a row for each sentence."""

    states: Tensor
    padding: Tensor
    keys_values: dict[Any, list[Tensor]] = field(default_factory=dict)  # by attention module

    @cached_property
    def mask(self) -> Tensor:
        return key_mask(self.padding, self.states)

    def mean(self) -> Tensor:
        real = ~self.padding[..., None]
        return (self.states * (real / real.sum(dim=1, keepdim=True)).to(self.states)).sum(dim=1)

    def of_sentences(self, kept: Tensor) -> "Memory":
        return Memory(self.states[kept], self.padding[kept], selected(self.keys_values, kept))


def selected(tensors: dict[Any, list[Tensor]], rows: Tensor) -> dict[Any, list[Tensor]]:
    return {key: [t.index_select(0, rows) for t in tensor] for key, tensor in tensors.items()}


def encode(encoder: Any, sources: Tensor) -> Memory:
    out = encoder(sources)
    return Memory(out["encoder_out"][0].transpose(0, 1), out["encoder_padding_mask"][0])


def embed(decoder: Any, tokens: Tensor, cache: Cache) -> Tensor:
    positions = decoder.embed_positions(tokens, incremental_state=cache)
    words = decoder.embed_tokens(tokens if cache is None else tokens[:, -1:])
    return decoder.dropout_module(torch.add(positions, words, alpha=decoder.embed_scale))


def self_attention(
    x: Tensor,
    layer: Any,
    cache: Cache,
    mix: Callable[[Attention, Tensor, Tensor], Tensor] = lambda attention, k, v: attention(k, v),
) -> Tensor:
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
    """With the layer's module `name`, and its `name`_layer_norm. `hint` is added to the query."""
    module = getattr(layer, name)
    if module not in memory.keys_values:
        memory.keys_values[module] = project(memory.states, [module], "kv")
    k, v = memory.keys_values[module]

    def sublayer(x: Tensor) -> Tensor:
        [q] = project((x if hint is None else x + hint).view(len(k), -1, x.size(-1)), [module], "q")
        heads = attend(module, q, k, v, memory.mask)
        return join_heads(heads, [module]).view(x.shape)

    return residual(x, [layer], f"{name}_layer_norm", sublayer)


def decoder_layer(x: Tensor, layer: Any, source: Memory | None, cache: Cache) -> Tensor:
    """Without a `source`, that of a language model."""
    x = self_attention(x, layer, cache)
    return feed_forward(memory_attention(x, layer, source) if source else x, layer)


def final_norm(x: Tensor, decoder: Any) -> Tensor:
    return decoder.layer_norm(x) if decoder.layer_norm else x


def inner_states(decoder: Any, tokens: Tensor, source: Memory | None, cache: Cache) -> list[Tensor]:
    """The embedded tokens and each layer's output, time first as in fairseq.

    It calls the layers as fairseq does, so that hooks on them run.
    """
    states = [embed(decoder, tokens, cache).transpose(0, 1)]
    for layer in decoder.layers:
        states.append(layer(states[-1], source, None, cache)[0])
    return states


def decode(decoder: Any, tokens: Tensor, source: Memory | None, cache: Cache) -> Tensor:
    """A whole tuned decoder."""
    return final_norm(inner_states(decoder, tokens, source, cache)[-1].transpose(0, 1), decoder)
