"""Turns subwords into fairseq's dictionary and memory-mapped files."""

from pathlib import Path

from fairseq import options
from fairseq_cli import preprocess

from nmt_repro.paths import SIDES


def binarize(subwords: Path, threads: int, folder: Path) -> None:
    arguments = [
        *("--source-lang", SIDES[0], "--target-lang", SIDES[1], "--joined-dictionary"),
        *("--trainpref", subwords / "train", "--validpref", subwords / "valid"),
        *("--destdir", folder, "--workers", threads),
    ]
    preprocess.main(options.get_preprocessing_parser().parse_args(list(map(str, arguments))))
