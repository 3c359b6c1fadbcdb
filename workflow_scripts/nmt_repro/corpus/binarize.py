"""Turns subwords into fairseq's memory-mapped files, with the bytes that fairseq-preprocess writes.

That program keeps two Python numbers for each sentence, which is gigabytes for WMT.
"""

import shutil
import struct
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from numpy.typing import NDArray

from nmt_repro.corpus.dictionaries import read_numbers
from nmt_repro.corpus.parallel import in_chunks
from nmt_repro.paths import BINARY_STEM, DICTIONARY, SIDES


def binarize(subwords: Path, threads: int, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for side in SIDES:
        numbers = read_numbers(Path(shutil.copy(subwords / DICTIONARY.format(side=side), folder)))
        for split in ("train", "valid"):
            stem = folder / BINARY_STEM.format(split, side)
            _write(subwords / f"{split}.{side}", numbers, threads, stem)


def _write(text: Path, numbers: dict[str, int], threads: int, stem: Path) -> None:
    """The index is a header, the length of each sentence, and then the place of each."""
    kind, code = (np.dtype("<u2"), 8) if len(numbers) < 65500 else (np.dtype("<u4"), 9)
    unknown = numbers["<unk>"]

    def encode(lines: list[str]) -> tuple[bytes, NDArray[np.int32]]:
        sentences = [[*line.split(), "</s>"] for line in lines]
        flat = [numbers.get(token, unknown) for sentence in sentences for token in sentence]
        return np.array(flat, kind).tobytes(), np.array(list(map(len, sentences)), "<i4")

    def header(sentences: int) -> bytes:
        return b"MMIDIDX\0\0" + struct.pack("<QBQ", 1, code, sentences)

    with (
        text.open(encoding="utf-8", newline="\n") as lines,
        Path(f"{stem}.bin").open("wb") as data,
        Path(f"{stem}.idx").open("wb") as index,
        TemporaryFile(dir=stem.parent) as offsets,
    ):
        total = 0
        index.write(header(total))
        for tokens, lengths in in_chunks(encode, lines, threads):
            starts = data.tell() + (lengths.cumsum() - lengths) * kind.itemsize
            offsets.write(starts.astype("<i8").tobytes())
            index.write(lengths.tobytes())
            data.write(tokens)
            total += len(lengths)
        offsets.seek(0)
        shutil.copyfileobj(offsets, index)
        index.seek(0)
        index.write(header(total))
