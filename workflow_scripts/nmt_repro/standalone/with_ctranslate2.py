"""Beam search with CTranslate2."""

from collections.abc import Callable
from pathlib import Path

import ctranslate2

Pieces = list[str]


def load(folder: Path, device: str) -> Callable[..., list[Pieces]]:
    translator = ctranslate2.Translator(str(folder / "model"), device)

    def ranked(
        sources: list[Pieces], beam: int, penalty: float, limit: int, patience: int
    ) -> list[list[Pieces]]:
        results = translator.translate_batch(
            sources,
            beam_size=beam,
            patience=patience,
            num_hypotheses=patience * beam,
            length_penalty=penalty,
            max_decoding_length=limit,
            suppress_sequences=[["<blank>"]],  # fairseq never writes its padding
        )
        return [result.hypotheses for result in results]

    def best_at_limit(source: Pieces, beam: int, penalty: float, limit: int) -> Pieces:
        """At the limit, fairseq counts the score of ending the sentence. CTranslate2 does not.

        Hypotheses that were cut off may crowd out those that ended, so all are asked for.
        """
        [hypotheses] = ranked([source], beam, penalty, limit, patience=2 if beam > 1 else 1)
        scored = translator.score_batch([source] * len(hypotheses), hypotheses)
        scores = [sum(result.log_probs) / len(result.log_probs) ** penalty for result in scored]
        return hypotheses[scores.index(max(scores))]

    def search(sources: list[Pieces], beam: int, penalty: float, limit: int) -> list[Pieces]:
        results = ranked(sources, beam, penalty, limit, patience=1)
        found = (
            best if len(best) < limit else best_at_limit(source, beam, penalty, limit)
            for source, (best, *_) in zip(sources, results, strict=True)
        )
        return [[piece for piece in pieces if piece != "<s>"] for pieces in found]

    return search
