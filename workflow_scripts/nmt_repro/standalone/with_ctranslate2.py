"""Beam search with CTranslate2."""

from collections.abc import Callable
from pathlib import Path

import ctranslate2

Pieces = list[str]


def load(folder: Path, device: str) -> Callable[..., list[Pieces]]:
    translator = ctranslate2.Translator(str(folder / "model"), device)

    def best(source: Pieces, ranked: list[Pieces], penalty: float, limit: int) -> Pieces:
        """At the limit, fairseq counts the score of ending the sentence. CTranslate2 does not."""
        if len(ranked[0]) < limit:
            return ranked[0]
        scored = translator.score_batch([source] * len(ranked), ranked)
        scores = [
            sum(hypothesis.log_probs) / len(hypothesis.log_probs) ** penalty
            for hypothesis in scored
        ]
        return ranked[scores.index(max(scores))]

    def search(sources: list[Pieces], beam: int, penalty: float, limit: int) -> list[Pieces]:
        results = translator.translate_batch(
            sources,
            beam_size=beam,
            num_hypotheses=beam,
            length_penalty=penalty,
            max_decoding_length=limit,
            suppress_sequences=[["<blank>"]],  # fairseq never writes its padding
        )
        pairs = zip(sources, results, strict=True)
        found = (
            best(source, hypotheses.hypotheses, penalty, limit) for source, hypotheses in pairs
        )
        return [[piece for piece in ranked if piece != "<s>"] for ranked in found]

    return search
