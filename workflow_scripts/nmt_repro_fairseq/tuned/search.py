"""Beam search that finds what fairseq's generator finds, with less copying.

The hypotheses of a sentence share its source's keys and values, and only the best finished one is
kept. A sentence's limit on length is its own, where fairseq uses that of the longest in the batch.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .decoder import Cache, Memory, decode, encode, selected
from .loss import log_probabilities
from .onednn import output_layer
from .plain import has_plain_output, is_plain_decoder

GROUP = 32  # words, at most. fairseq pads a vocabulary to a multiple of 8
Step = Callable[[Tensor, list[Memory], Cache], Tensor]


class Found(NamedTuple):
    tokens: list[int]  # without the end of the sentence
    score: float  # as fairseq's, in nats
    start: int | None = None  # the token with which its stream began

    def reversed(self) -> "Found":
        return self._replace(tokens=self.tokens[::-1])


def _log_probabilities(decoder: Any, states: Tensor) -> Tensor:
    if not has_plain_output(decoder):
        return log_probabilities(decoder, states[:, None])[:, 0]
    logits = output_layer(states, decoder.output_projection).float()
    return torch.log_softmax(logits, dim=-1, out=logits)


def _best(log_probs: Tensor, scores: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """The scores, rows and words of each sentence's best continuations. `scores` is sentence x row.

    A top-k over all is slow. The best lie in the groups of words with the highest maxima.
    """
    (sentences, rows), words = scores.shape, log_probs.size(1)
    size = math.gcd(words, GROUP) if words >= 64 * count else 1
    grouped = log_probs.view(sentences, rows, size, -1)  # group g has words g, g + groups, ...
    groups = grouped.size(-1)
    maxima = (grouped.amax(dim=2) + scores[..., None]).flatten(1)
    top = maxima.topk(min(count, maxima.size(1)), sorted=False).indices
    row = (top // groups).repeat_interleave(size, dim=1)
    word = ((top % groups)[..., None] + groups * torch.arange(size, device=top.device)).flatten(1)
    totals = log_probs.view(sentences, -1).gather(1, row * words + word) + scores.gather(1, row)
    totals, best = totals.topk(min(count, totals.size(1)))
    return totals, row.gather(1, best), word.gather(1, best)


@dataclass(frozen=True)
class BeamSearch:
    dictionary: Any
    beam: int
    length_penalty: float
    max_output_ratio: float
    max_output_extra: int

    @torch.inference_mode()
    def __call__(self, model: Any, sources: Tensor) -> list[Found]:
        """`sources` is sentence x time, padded. `model` has been through `tune`."""

        def step(tokens: Tensor, memories: list[Memory], cache: Cache) -> Tensor:
            return decode(model.decoder, tokens, memories[0], cache)

        return self.run(model.decoder, step, [encode(model.encoder, sources)])

    def run(
        self,
        decoder: Any,
        features: Step,
        memories: list[Memory],
        starts: Sequence[int] = (),
        filler: int = -1,
    ) -> list[Found]:
        """The first memory is the source's.

        With several `starts`, each begins a stream with an equal share of the beam, rounded up.
        A sentence's rows hold one stream after the other, best first, and the best of all wins.
        The token `filler` does not count towards a length.
        """
        pad, eos, device = self.dictionary.pad(), self.dictionary.eos(), memories[0].states.device
        streams, lengths = len(starts) or 1, (~memories[0].padding).sum(dim=1).cpu().double()
        beam = min(math.ceil(self.beam / streams), (len(self.dictionary) - 1) // 2)
        limits = (self.max_output_ratio * lengths + self.max_output_extra).long()
        limits.clamp_(max=decoder.max_positions() - 1)
        found, cache = [Found([], -math.inf)] * len(limits), dict[Any, list[Tensor]]()
        # A changed decoder reads the whole prefix at each step, exactly as it does in training.
        is_cached = is_plain_decoder(decoder)
        # Of the sentences still open: their places, and how many hypotheses each has finished.
        unfinished, finished = torch.arange(len(limits)), torch.zeros_like(limits)
        tokens = torch.tensor(starts or [eos], device=device).repeat(len(limits))[:, None]
        scores = torch.zeros(len(tokens), 1, device=device)  # (sentence and stream) x hypothesis

        for step in range(int(limits.max()) + 1):
            states = features(tokens, memories, cache if is_cached else None)[:, -1]
            log_probs, rows = _log_probabilities(decoder, states), scores.size(1)
            log_probs[:, [pad, eos] if step == 0 else pad] = -math.inf
            is_last = limits[unfinished] <= step
            if is_last.any():
                ending = is_last.repeat_interleave(streams * rows).to(device)
                log_probs[ending, :eos] = log_probs[ending, eos + 1 :] = -math.inf
            totals, origins, words = _best(log_probs, scores, 2 * beam)
            origins += rows * torch.arange(len(origins), device=device)[:, None]
            totals, origins, words = (
                t.unflatten(0, (-1, streams)) for t in (totals, origins, words)
            )

            sizes = (tokens[:, 1:] != filler).sum(dim=1)[origins] + 1
            means = (totals / sizes**self.length_penalty).where(words == eos, -math.inf)
            ends = means[..., :beam].flatten(1).cpu()
            best, column = ends.max(dim=1)
            if len(ended := best.isfinite().nonzero().squeeze(1)):
                lines = tokens[origins[..., :beam].flatten(1)[ended, column[ended]]].tolist()
                winners = zip(unfinished[ended].tolist(), lines, best[ended].tolist(), strict=True)
                for sentence, line, score in winners:
                    if score > found[sentence].score:
                        found[sentence] = Found(line[1:], score, line[0])

            finished += ends.isfinite().sum(dim=1)
            kept = ((finished < streams * beam) & ~is_last).nonzero().squeeze(1)
            if len(kept) == 0:
                break
            if len(kept) < len(unfinished):
                unfinished, finished, kept = unfinished[kept], finished[kept], kept.to(device)
                totals, origins, words = totals[kept], origins[kept], words[kept]
                memories = [memory.of_sentences(kept) for memory in memories]
            going_on = (words == eos).byte().argsort(dim=-1, stable=True)[..., :beam]
            scores, origins, words = (t.gather(-1, going_on) for t in (totals, origins, words))
            tokens = torch.cat([tokens[origins.flatten()], words.view(-1, 1)], dim=1)
            scores, cache = scores.flatten(0, 1), selected(cache, origins.flatten())
        return found
