"""The sublayers of fairseq's Transformer, on its own parameters, in fewer and larger operations.

Each function takes one layer, or several of one shape to compute together. States are
batch x time x width, after an axis for the layers where there are several.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from .dropout import add_dropped

Modules = Sequence[Any]
CPU_HIDDEN = 2**23  # values. With more, a CPU loses more time to its memory than batching saves
# cuDNN's kernel is compiled anew for each shape of batch, and FlashAttention is for longer texts.
GPU_KERNELS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
ALIGNMENT = 16  # of a mask's rows, or a GPU's attention copies it


def linear(x: Tensor, *groups: Modules) -> Tensor:
    """Each group has one linear map of each layer. Their outputs stand side by side."""
    maps = [sublayer for layer in zip(*groups, strict=True) for sublayer in layer]
    if len(maps) == 1:
        return functional.linear(x, maps[0].weight, maps[0].bias)
    weight, bias = torch.cat([m.weight for m in maps]), torch.cat([m.bias for m in maps])
    if (layers := len(groups[0])) == 1:
        return functional.linear(x, weight, bias)
    rows = x.flatten(1, -2).expand(layers, -1, -1)  # a single state may stand for all layers
    product = torch.baddbmm(bias.view(layers, 1, -1), rows, weight.unflatten(0, (layers, -1)).mT)
    return product if x.dim() == 3 else product.unflatten(1, x.shape[1:3])


def norm(x: Tensor, norms: Modules) -> Tensor:
    if len(norms) == 1:
        return norms[0](x)
    gain = torch.stack([norm.weight for norm in norms])[:, None, None]
    bias = torch.stack([norm.bias for norm in norms])[:, None, None]
    return torch.addcmul(bias, functional.layer_norm(x, x.shape[-1:], eps=norms[0].eps), gain)


def residual(x: Tensor, layers: Modules, name: str, sublayer: Callable[[Tensor], Tensor]) -> Tensor:
    """`name` is that of the sublayer's LayerNorm."""
    first, norms = layers[0], [getattr(layer, name) for layer in layers]
    if first.normalize_before:
        return add_dropped(x, sublayer(norm(x, norms)), first.dropout_module)
    return norm(add_dropped(x, sublayer(x), first.dropout_module), norms)


def project(x: Tensor, modules: Modules, names: str) -> list[Tensor]:
    """To those of q, k and v in `names`: (layer and batch) x head x time x the width of a head."""
    joined = linear(x, *([getattr(module, f"{name}_proj") for module in modules] for name in names))
    heads = joined.flatten(0, -3).unflatten(-1, (len(names), modules[0].num_heads, -1))
    return [head.transpose(1, 2) for head in heads.unbind(2)]


def attend(
    module: Any, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, is_causal: bool = False
) -> Tensor:
    """Head by head. `mask` is true for the keys that count, or is added to their scores."""
    rate = module.dropout_module.p if module.training else 0.0
    with sdpa_kernel(GPU_KERNELS) if q.is_cuda else nullcontext():
        return functional.scaled_dot_product_attention(q, k, v, mask, rate, is_causal)


def join_heads(heads: Tensor, modules: Modules) -> Tensor:
    joined = heads.transpose(1, 2).flatten(2)
    if len(modules) > 1:
        joined = joined.unflatten(0, (len(modules), -1))
    return linear(joined, [module.out_proj for module in modules])


def product_dtype(x: Tensor) -> torch.dtype:
    """That in which `x` enters a matrix product. In mixed precision it is not its own."""
    device = x.device.type
    is_mixed = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    return torch.get_autocast_dtype(device) if is_mixed else x.dtype


def key_mask(padding: Tensor, states: Tensor) -> Tensor:
    """Returns the mask in the form that attention would otherwise give it anew in each layer."""
    rows, time = padding.shape
    mask = states.new_zeros(rows, 1, 1, time + -time % ALIGNMENT, dtype=product_dtype(states))
    return mask[..., :time].masked_fill_(padding[:, None, None], -torch.inf)


def feed_forward(x: Tensor, *layers: Any) -> Tensor:
    if len(layers) > 1 and x.is_cpu and x[..., 0].numel() * layers[0].fc1.out_features > CPU_HIDDEN:
        return torch.stack([feed_forward(*pair) for pair in zip(x, layers, strict=True)])

    def sublayer(x: Tensor) -> Tensor:
        # The largest tensor of a layer is changed in place, which is cheap only if it is no view.
        hidden = linear(x.flatten(-3, -2), [layer.fc1 for layer in layers])
        activation = layers[0].activation_fn
        hidden = hidden.relu_() if activation is functional.relu else activation(hidden)
        hidden = layers[0].activation_dropout_module(hidden)
        return linear(hidden, [layer.fc2 for layer in layers]).unflatten(-2, x.shape[-3:-1])

    return residual(x, layers, "final_layer_norm", sublayer)


def encoder_layers(x: Tensor, layers: Modules, padding: Tensor | None) -> Tensor:
    """`padding` is fairseq's, or a `key_mask` of it."""
    modules, mask = [layer.self_attn for layer in layers], padding
    if mask is not None and mask.dtype == torch.bool:
        mask = key_mask(mask, x)
    if mask is not None and len(layers) > 1:
        mask = mask.repeat(len(layers), 1, 1, 1)

    def attention(x: Tensor) -> Tensor:
        q, k, v = project(x, modules, "qkv")
        return join_heads(attend(modules[0], q, k, v, mask), modules)

    return feed_forward(residual(x, layers, "self_attn_layer_norm", attention), *layers)
