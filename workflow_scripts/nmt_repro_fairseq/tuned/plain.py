"""Tells whether a module is plain: still exactly what fairseq built, as far as its output goes.

The tuned path reads a layer's parameters and never calls its parts. So it may stand in only for
plain modules, and all others run as they are written. The question is asked anew at each call,
since a method may add a hook or replace an attribute at any time.
"""

from typing import Any

import torch
from fairseq.models.transformer import TransformerDecoderBase, TransformerEncoderBase
from fairseq.modules import (
    FairseqDropout,
    MultiheadAttention,
    SinusoidalPositionalEmbedding,
    gelu,
    gelu_accurate,
    layer_norm,
)
from fairseq.modules.transformer_layer import (
    TransformerDecoderLayerBase,
    TransformerEncoderLayerBase,
)
from torch import nn
from torch.nn import functional

# These treat each value alone, so the order of the axes makes no difference to them.
ACTIVATIONS = (functional.relu, functional.gelu, functional.silu, gelu, gelu_accurate, torch.tanh)
# The methods through which the classes below compute their output.
_METHODS = frozenset(
    {
        *("forward", "forward_scriptable", "forward_embedding", "residual_connection"),
        *("extract_features", "extract_features_scriptable", "buffered_future_mask"),
        *("apply_sparse_mask", "outputs"),
    }
)
_OUTPUT_METHODS = ("output_layer", "get_normalized_probs", "get_normalized_probs_scriptable")
_LAYER_EXTRAS = ("attn_ln", "c_attn", "ffn_layernorm", "w_resid")
_STACK_EXTRAS = ("layernorm_embedding", "quant_noise", "project_in_dim", "project_out_dim")

# For each known class: the class of fairseq or torch whose output it gives, and the methods that it
# and its bases had before any user's code was imported.
_KNOWN: dict[type, tuple[type, list[tuple[type, str, Any]]]] = {}


class StateHook:
    """The base of our own hooks on a decoder layer. They use its states alone, on either path."""


def register(kind: type, *equivalents: type) -> None:
    """Declares that these classes compute what `kind` does."""
    for each in (kind, *equivalents):
        methods = [(base, name) for base in each.__mro__ for name in _METHODS & vars(base).keys()]
        _KNOWN[each] = kind, [(base, name, vars(base)[name]) for base, name in methods]


for _kind in (
    *(nn.Linear, nn.LayerNorm, nn.Embedding, nn.ModuleList, FairseqDropout, MultiheadAttention),
    *(SinusoidalPositionalEmbedding, TransformerEncoderLayerBase, TransformerDecoderLayerBase),
):
    register(_kind)
if layer_norm.has_fused_layernorm:  # With NVIDIA's apex installed, fairseq builds these on a GPU.
    register(nn.LayerNorm, layer_norm.FusedLayerNorm)
_STOCK_OUTPUT = {name: getattr(TransformerDecoderBase, name) for name in _OUTPUT_METHODS}


def is_patched(known: type) -> bool:
    """Returns whether a method has been replaced on the class itself, or on one of its bases."""
    return any(getattr(base, name) is not original for base, name, original in _KNOWN[known][1])


def is_stock(module: Any, kind: type) -> bool:
    """Returns whether it is a `kind` with no code or hook of its own. Its parts may have some."""
    if _KNOWN.get(type(module), (None,))[0] is not kind or is_patched(type(module)):
        return False
    return not _is_hooked(module)


def _is_hooked(module: Any) -> bool:
    """A method that is replaced on the object counts as a hook."""
    if (
        module._backward_hooks
        or module._backward_pre_hooks
        or not _METHODS.isdisjoint(vars(module))
    ):
        return True
    if not (module._forward_hooks or module._forward_pre_hooks):
        return False
    hooks = [*module._forward_hooks.values(), *module._forward_pre_hooks.values()]
    return not all(isinstance(getattr(hook, "__self__", None), StateHook) for hook in hooks)


def _is_linear(module: Any) -> bool:
    return is_stock(module, nn.Linear) and module.bias is not None


def _is_norm(module: Any) -> bool:
    return is_stock(module, nn.LayerNorm) and module.bias is not None


def _is_dropout(module: Any) -> bool:
    return is_stock(module, FairseqDropout) and not module.apply_during_inference


def has_extras(layer: Any) -> bool:
    """Returns whether a layer uses one of the rarer steps that fairseq's options can add."""
    parts = vars(layer) | layer._modules | layer._parameters
    is_switched_on = parts.get("cross_self_attention") or parts.get("return_fc")
    return bool(is_switched_on) or any(parts.get(name) is not None for name in _LAYER_EXTRAS)


def is_more_than_its_parts(layer: Any) -> bool:
    """Returns whether a call of a layer does more than its sublayers, one after the other."""
    kinds = type(layer).__mro__
    if not (known := next(filter(_KNOWN.__contains__, kinds), None)):
        return False  # It is a method's own container of parts.
    overrides = any(_METHODS & vars(kind).keys() for kind in kinds[: kinds.index(known)])
    return overrides or is_patched(known) or _is_hooked(layer) or has_extras(layer)


def has_plain_projections(module: Any) -> bool:
    """Returns whether an attention's parts are those that fairseq's own shortcut assumes."""
    parts = module._modules
    return (
        all(_is_linear(parts.get(name)) for name in ("q_proj", "k_proj", "v_proj", "out_proj"))
        and _is_dropout(parts.get("dropout_module"))
        and module.scaling == module.head_dim**-0.5
    )


def is_plain_attention(module: Any) -> bool:
    return (
        is_stock(module, MultiheadAttention)
        and has_plain_projections(module)
        and module.bias_k is None
        and not (module.add_zero_attn or module.use_xformers)
        and module.dropout_module.training == module.training
    )


def is_plain_residual(layer: Any, norm: str) -> bool:
    """`norm` is the name of the sublayer's LayerNorm."""
    parts = layer._modules
    return _is_norm(parts.get(norm)) and _is_dropout(parts.get("dropout_module"))


def is_plain_feed_forward(layer: Any) -> bool:
    parts = layer._modules
    return (
        _is_linear(parts.get("fc1"))
        and _is_linear(parts.get("fc2"))
        and _is_dropout(parts.get("activation_dropout_module"))
        and layer.activation_fn in ACTIVATIONS
    )


def attention_names(layer: Any) -> list[str]:
    return [name for name in ("self_attn", "encoder_attn") if getattr(layer, name, None)]


def is_plain_layer(layer: Any, kind: type) -> bool:
    return (
        is_stock(layer, kind)
        and not has_extras(layer)
        and is_plain_feed_forward(layer)
        and is_plain_residual(layer, "final_layer_norm")
        and all(
            is_plain_attention(getattr(layer, name))
            and is_plain_residual(layer, f"{name}_layer_norm")
            for name in attention_names(layer)
        )
    )


def are_alike(layers: list[Any]) -> bool:
    """Returns whether plain encoder layers can be computed together, with the first's settings."""

    def settings(layer: Any) -> tuple[Any, ...]:
        attention = layer.self_attn
        dropouts = (layer.dropout_module, layer.activation_dropout_module, attention.dropout_module)
        return (
            *(layer.normalize_before, layer.activation_fn, layer.fc1.weight.shape),
            *(attention.num_heads, attention.q_proj.weight.shape),
            *(layer.self_attn_layer_norm.eps, layer.final_layer_norm.eps),
            *((dropout.p, dropout.training) for dropout in dropouts),
        )

    return len(set(map(settings, layers))) == 1


def has_stack_extras(stack: Any) -> bool:
    return any(getattr(stack, name, None) is not None for name in _STACK_EXTRAS)


def has_plain_ends(stack: Any, kind: type) -> bool:
    """Returns whether all of an encoder or a decoder is plain, apart from its layers."""
    if not is_stock(stack, kind):
        return False
    return (
        not has_stack_extras(stack)
        and is_stock(stack.embed_tokens, nn.Embedding)
        and is_stock(stack.embed_positions, SinusoidalPositionalEmbedding)
        and _is_dropout(stack.dropout_module)
        and (stack.layer_norm is None or is_stock(stack.layer_norm, nn.LayerNorm))
        and is_stock(stack.layers, nn.ModuleList)
    )


def is_plain_decoder(decoder: Any) -> bool:
    return has_plain_ends(decoder, TransformerDecoderBase) and all(
        is_plain_layer(layer, TransformerDecoderLayerBase) for layer in decoder.layers
    )


def has_plain_output(decoder: Any) -> bool:
    """Returns whether a decoder's probabilities are the softmax of one product with its weights."""
    projection = decoder.output_projection
    return (
        is_stock(projection, nn.Linear)
        and projection.bias is None
        and decoder.adaptive_softmax is None
        and all(
            getattr(getattr(decoder, name), "__func__", None) is method
            for name, method in _STOCK_OUTPUT.items()
        )
    )


def once_ignored(model: Any) -> list[str]:
    """Returns the names of the changed modules that a model without a record of its code never ran.

    Such a model was trained on the tuned path whatever its method had done to fairseq's layers.
    """
    names = [] if has_plain_output(model.decoder) else ["decoder.output_projection"]
    for name, module in model.named_modules():
        kind = _KNOWN.get(type(module), (None,))[0]
        if kind in (TransformerEncoderLayerBase, TransformerDecoderLayerBase):
            is_relu = module.activation_fn is functional.relu
            attentions = (getattr(module, each) for each in attention_names(module))
            was_run = is_relu and is_plain_feed_forward(module) and not has_extras(module)
            was_run &= all(map(is_plain_attention, attentions))
            names += [] if was_run and "residual_connection" not in vars(module) else [name]
        elif kind in (TransformerEncoderBase, TransformerDecoderBase) and has_stack_extras(module):
            names.append(name)
    return names
