"""Beam search with stock fairseq."""

from collections.abc import Callable
from pathlib import Path

import torch
from fairseq.checkpoint_utils import load_model_ensemble_and_task
from fairseq.sequence_generator import SequenceGenerator


def load(folder: Path, device: str) -> Callable[..., list[list[str]]]:
    [model], _, task = load_model_ensemble_and_task([f"{folder}/model.pt"], {"data": str(folder)})
    model.to(device).eval()
    read, written = task.source_dictionary, task.target_dictionary

    def search(sources: list[list[str]], beam: int, penalty: float, limit: int) -> list[list[str]]:
        tokens = torch.tensor([[*map(read.index, source), read.eos()] for source in sources]).to(
            device
        )
        batch = {"src_tokens": tokens, "src_lengths": tokens.ne(read.pad()).sum(dim=1)}
        generator = SequenceGenerator([model], written, beam, max_len_b=limit, len_penalty=penalty)
        best = (
            hypotheses[0]["tokens"][:-1]
            for hypotheses in generator.generate([model], {"net_input": batch})
        )
        return [
            [written[token] for token in hypothesis if token != written.bos()]
            for hypothesis in best
        ]

    return search
