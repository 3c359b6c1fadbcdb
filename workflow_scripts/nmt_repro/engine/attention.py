"""What the heads of a parallel encoder attend to."""

import math
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from nmt_repro.engine.translator import Translator, chosen_weights
from nmt_repro.errors import UserError
from nmt_repro.jobs.arguments import Member
from nmt_repro.storage.paper_records import Attention, Measurement
from nmt_repro.text.reading.bitext import Bitext
from nmt_repro_fairseq.tuned.layers import is_plain_encoder

SENTENCES = 200
DRAWN_LENGTH = 9  # the most tokens that a panel can label in a column of print


def attention(
    head: Measurement, members: list[Member], text: Bitext, gpu: bool, output: Path
) -> None:
    [member] = members
    with Translator.open(member.training, member.search, gpu) as translator:
        translator.decoder.load(chosen_weights(member))
    encoder, dictionary = translator.decoder.model.encoder, translator.dictionaries[0]
    if len(encoder.layers) != 2 or len(getattr(encoder.layers[0], "branches", ())) < 2:
        raise UserError(f"{member.system} needs several branches and a final layer for its maps.")
    if not is_plain_encoder(encoder):
        raise UserError(f"The maps are those of fairseq's layers, which {member.system} changes.")
    sentences = [
        numbers for numbers in translator.numbers(text.columns()[0], 0) if len(numbers) > 1
    ]
    drawn = min(sentences, key=lambda s: (dictionary.unk() in s, abs(len(s) - DRAWN_LENGTH)))
    with torch.inference_mode():
        maps = [
            head_maps(encoder, sentence.to(translator.decoder.device))
            for sentence in sentences[:SENTENCES]
        ]
        drawn_maps = head_maps(encoder, drawn.to(translator.decoder.device))
    Attention(
        **dict(head),
        tokens=[dictionary[number] for number in drawn.tolist()],
        maps=drawn_maps.double().round(decimals=4).tolist(),
        branch_contrast=[branch_contrast(layer_map[:-1]) for layer_map in maps],
        final_flatness=[flatness(layer_map[-1]) - flatness(layer_map[:-1]) for layer_map in maps],
    ).save(output)


def head_maps(encoder: Any, tokens: Tensor) -> Tensor:
    """Returns the attention of each branch's first layer, and then of the final layer.

    Its shape is layer x head x query x key.
    """
    branches, final = encoder.layers
    embedded = encoder.forward_embedding(tokens.unsqueeze(0))[0].transpose(0, 1)
    layers = [(branch[0], embedded) for branch in branches.branches]
    return torch.stack(
        [_weights(*output) for output in (*layers, (final, branches(embedded, None)))]
    )


def _weights(layer: Any, states: Tensor) -> Tensor:
    """fairseq itself returns only the mean over the heads. `states` is time x 1 x width."""
    states, module = states[:, 0], layer.self_attn
    if layer.normalize_before:
        states = layer.self_attn_layer_norm(states)
    queries, keys = (
        projection(states).unflatten(-1, (module.num_heads, -1)).transpose(0, 1)
        for projection in (module.q_proj, module.k_proj)
    )
    return (module.scaling * queries @ keys.transpose(1, 2)).softmax(dim=-1)


def branch_contrast(maps: Tensor) -> float:
    """How much more a head differs from those of other branches than from those of its own.

    A distance is the share of attention that goes elsewhere. Even untrained heads are far apart, so
    the distance between branches says nothing alone.
    """
    branches, heads, length, _ = maps.shape
    flat = maps.reshape(branches * heads, -1)
    distances = torch.cdist(flat, flat, p=1) / (2 * length)
    owner = torch.arange(branches, device=maps.device).repeat_interleave(heads)
    is_between = owner.unsqueeze(0) != owner.unsqueeze(1)
    within = distances[~is_between].sum() / (branches * heads * max(heads - 1, 1))
    return (distances[is_between].mean() - within).item()


def flatness(maps: Tensor) -> float:
    """The mean entropy of the rows, from 0 for one key to 1 for all alike."""
    return torch.special.entr(maps).sum(dim=-1).mean().item() / math.log(maps.size(-1))
