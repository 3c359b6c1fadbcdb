"""Scores by source length, in buckets of ten."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nmt_repro.text.metrics import is_meaningful, score_of_rows

WIDTH = 10
OPEN_BUCKET = 6  # 61 and longer
Rows = Sequence[Sequence[int]]


class Bucket(NamedTuple):
    min_length: int
    max_length: int | None
    sentences: int
    score: float | None


def bucket_rows(rows: Rows, lengths: Sequence[int]) -> list[Rows]:
    """Of every bucket up to that of the longest sentence. Empty sources fall in the first."""
    indices = [min(max(length - 1, 0) // WIDTH, OPEN_BUCKET) for length in lengths]
    return [
        [row for row, index in zip(rows, indices, strict=True) if index == bucket]
        for bucket in range(max(indices) + 1)
    ]


def by_length(metric: str, rows: Rows, lengths: Sequence[int]) -> Iterator[Bucket]:
    for bucket, members in enumerate(bucket_rows(rows, lengths)):
        yield Bucket(
            min_length=0 if bucket == 0 and 0 in lengths else bucket * WIDTH + 1,
            max_length=None if bucket == OPEN_BUCKET else (bucket + 1) * WIDTH,
            sentences=len(members),
            score=score_of_rows(metric, members) if is_meaningful(metric, members) else None,
        )
