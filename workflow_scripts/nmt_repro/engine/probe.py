"""Measures how much one decoder layer of a finished model knows of the tokens to come.

The state at position j has seen the tokens before j, and is used to predict token j. Linear probes
try to predict the tokens j to j + 4 from it. A model that predicts token j better also knows more
of what usually follows it, so a second set of probes is given token j as well. Only an advantage
there is knowledge of the future. docs/methods.md has the method.
"""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from fairseq.data.data_utils import collate_tokens
from torch import Tensor
from torch.nn.functional import cross_entropy

from nmt_repro.engine.decoder import drafters_in
from nmt_repro.engine.translator import Translator, chosen_weights
from nmt_repro.errors import UserError
from nmt_repro.jobs.arguments import Member
from nmt_repro.storage.records import Probe
from nmt_repro.text.reading.bitext import Bitext
from nmt_repro.text.subwords import MAX_POSITIONS
from nmt_repro_fairseq.method import Method, Predictions
from nmt_repro_fairseq.targets import PAD, inputs_for
from nmt_repro_fairseq.tuned.decoder import Tap

AHEAD = 4  # tokens after token j
CLASSES = 256  # The commonest tokens are a class each, and all others share the last class.
MOST_SENTENCES = 3000
HELD_OUT = 4  # Every fourth sentence scores the probes, which are fitted on the others.
STEPS, BATCH, RATE = 600, 512, 0.03
NO_TOKEN = -1  # beyond the end of the sentence


def write_probe(
    member: Member, selection: str, layer: int, valid: Bitext, gpu: bool, output: Path
) -> None:
    sources, targets, *_ = valid.columns()
    with Translator.open(member.training, member.search, gpu) as translator:
        translator.decoder.load(chosen_weights(member, selection))
        drafters = drafters_in(member.training.parent, translator.decoder.device)
    step = math.ceil(len(sources) / MOST_SENTENCES)
    pairs = zip(*map(translator.numbers, (sources[::step], targets[::step]), (0, 1)), strict=True)
    fitting = [pair for pair in pairs if max(map(len, pair)) < MAX_POSITIONS]
    states, tokens = zip(*_layer_states(translator.decoder, drafters, layer, fitting), strict=True)
    if len(states) < HELD_OUT:
        raise UserError(f"A probe needs {HELD_OUT} sentences or more, but {valid} has fewer.")
    probe_states(states, tokens, layer).save(output)


def _layer_states(
    decoder: Any, drafters: list[Any], layer: int, pairs: list[tuple[Tensor, Tensor]]
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yields for each sentence the layer's output and the tokens that the model predicts there."""
    model = decoder.model
    pairs = sorted(pairs, key=lambda pair: len(pair[1]))
    for start in range(0, len(pairs), 50):
        lines = [source for source, _ in pairs[start : start + 50]]
        sides = [[target for _, target in pairs[start : start + 50]]]
        sides += [drafter.drafts(lines) for drafter in drafters]
        sources = collate_tokens(lines, PAD, left_pad=True).to(decoder.device)
        labels, *drafts = (collate_tokens(side, PAD).to(decoder.device) for side in sides)
        with torch.no_grad(), Tap(model.decoder.layers[layer - 1]) as tap:
            if isinstance(model, Method):  # It may predict the tokens in an order of its own.
                terms = model.objective(labels, model.read(sources, drafts), drafts)
                labels = next(term for term in terms if isinstance(term, Predictions)).labels
            else:
                model.decoder(inputs_for(labels), model.encoder(sources), features_only=True)
        if tap.states is None or tap.states.shape[:2] != labels.shape:
            raise UserError(
                f"This method does not call its decoder's layer {layer} on the tokens that it "
                "predicts, so it cannot be probed. Leave out the system, or `probe_layer`."
            )
        for states, row in zip(tap.states.cpu(), labels.cpu(), strict=True):
            yield states[row != PAD], row[row != PAD]


def probe_states(states: Sequence[Tensor], tokens: Sequence[Tensor], layer: int) -> Probe:
    """Each sentence has its states (time x width) and the tokens that they are used to predict."""
    is_held_out = torch.cat(
        [torch.full((len(row),), n % HELD_OUT == HELD_OUT - 1) for n, row in enumerate(tokens)]
    )
    features, flat = torch.cat(list(states)), torch.cat(list(tokens))
    fitted = features[~is_held_out]
    features = (features - fitted.mean(dim=0)) / fitted.std(dim=0).clamp(min=1e-6)
    counts = torch.bincount(flat[~is_held_out], minlength=int(flat.max()) + 1)
    ranks = counts.argsort(descending=True, stable=True).argsort().clamp(max=CLASSES - 1)
    padded = (torch.nn.functional.pad(ranks[row], (0, AHEAD), value=NO_TOKEN) for row in tokens)
    labels = torch.cat([row.unfold(0, AHEAD + 1, 1) for row in padded])  # tokens j to j + 4
    no_state, no_token = features[:, :0], torch.zeros_like(flat)
    return Probe(
        layer=layer,
        frequencies=_held_out_bits(no_state, no_token, labels, is_held_out),
        state=_held_out_bits(features, no_token, labels, is_held_out),
        token=_held_out_bits(no_state, labels[:, 0], labels[:, 1:], is_held_out),
        state_and_token=_held_out_bits(features, labels[:, 0], labels[:, 1:], is_held_out),
    )


def _held_out_bits(
    features: Tensor, given: Tensor, labels: Tensor, is_held_out: Tensor
) -> list[float]:
    """Fits a logistic regression for each column of `labels`, from `features` and a `given` class.

    Gaussian priors on the weights keep a probe from learning a small set by heart.
    """
    fitted, width = (~is_held_out).nonzero().squeeze(1), features.size(1)
    columns, classes = labels.size(1), int(labels.max()) + 1
    counts = [torch.bincount(c[c != NO_TOKEN], minlength=classes) + 0.5 for c in labels[fitted].T]
    bias = torch.cat(counts).log().requires_grad_()
    weights = torch.zeros(width, columns * classes, requires_grad=True)
    table = torch.zeros(int(given.max()) + 1, columns * classes, requires_grad=True)
    groups: list[dict[str, Any]] = [
        {"params": [bias]},
        {"params": [weights], "weight_decay": width / len(fitted)},
        {"params": [table], "weight_decay": 1 / len(fitted), "lr": 3 * RATE},
    ]
    optimizer = torch.optim.Adam(groups, lr=RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, STEPS)

    def losses(rows: Tensor) -> Tensor:
        logits = torch.addmm(table.index_select(0, given[rows]) + bias, features[rows], weights)
        flat = logits.view(-1, classes), labels[rows].flatten()
        return cross_entropy(*flat, ignore_index=NO_TOKEN, reduction="none").view(-1, columns)

    draws = torch.randint(len(fitted), (STEPS, BATCH), generator=torch.Generator().manual_seed(1))
    for drawn in draws:
        optimizer.zero_grad()
        losses(fitted[drawn]).mean(dim=0).sum().backward()
        optimizer.step()
        schedule.step()
    held_out = is_held_out.nonzero().squeeze(1)
    with torch.no_grad():
        nats = losses(held_out).sum(dim=0) / (labels[held_out] != NO_TOKEN).sum(dim=0).clamp(min=1)
    return [round(value / math.log(2), 5) for value in nats.tolist()]
