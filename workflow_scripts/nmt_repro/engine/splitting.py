"""Splits a batch that does not fit. The parts' gradients are added up, so the update stays."""

from typing import Any

from torch import Tensor

from nmt_repro_fairseq.targets import PAD

Batch = dict[str, Any]
_OUT_OF_MEMORY = ("out of memory", "can't allocate memory")  # CUDA's words, and the CPU's


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError) or any(words in str(error) for words in _OUT_OF_MEMORY)


def split_batch(batch: Batch, parts: int) -> list[Batch]:
    """Splits a batch by sentences. Each part keeps the padding of the whole."""
    if parts == 1 or not batch:
        return [batch]
    size, pieces = -(-batch["nsentences"] // parts), []
    for start in range(0, batch["nsentences"], size):
        piece = _rows(batch, slice(start, start + size))
        counts = {"nsentences": len(piece["id"]), "ntokens": int(piece["target"].ne(PAD).sum())}
        pieces.append(piece | counts)
    return pieces


def _rows(value: Any, rows: slice) -> Any:
    if isinstance(value, dict):
        return {key: _rows(item, rows) for key, item in value.items()}
    if isinstance(value, list):  # of drafts
        return [_rows(item, rows) for item in value]
    return value[rows] if isinstance(value, Tensor) else value
