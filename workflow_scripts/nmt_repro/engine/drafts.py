"""A finished model's translations of the training and validation sources, for another to train on.

They are written in shards, so that a job which is stopped loses one shard at most.
"""

import time
from pathlib import Path

import numpy as np
from fairseq.data.indexed_dataset import MMapIndexedDataset, MMapIndexedDatasetBuilder

from nmt_repro import paths
from nmt_repro.config.schema import Search
from nmt_repro.engine.translator import Translator
from nmt_repro.errors import UserError
from nmt_repro.storage.atomic import replacing
from nmt_repro.storage.locks import locked
from nmt_repro.storage.records import Drafts, TrainingRecord

SHARD = 200_000  # sentences


def draft(
    training: Path, binary: Path, gpu: bool, output: Path, ratio: float = 2, code: str = ""
) -> None:
    folder, start = output.parent, time.monotonic()
    for words in (training.parent / paths.VOCABULARY).glob(paths.DICTIONARY.format(side="*")):
        if words.read_bytes() != (binary / words.name).read_bytes():
            raise UserError(
                f"{training.parent} was trained on other subwords than those now in {binary}. "
                f"Restore those, or train it again with `{paths.COMMAND} retrain`."
            )
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder), Translator.open(training, Search(), gpu, code) as translator:
        translator.decoder.draft_ratio = ratio
        translator.decoder.load(translator.checkpoints[-1:])
        sentences = written = 0
        for split in ("train", "valid"):
            sources = MMapIndexedDataset(str(binary / paths.BINARY_STEM.format(split, "src")))
            sentences += len(sources)
            for first in range(0, len(sources), SHARD):
                stem = folder / f"{split}.{first // SHARD:06}"
                if not Path(f"{stem}.idx").exists():
                    shard = [sources[n] for n in range(first, min(first + SHARD, len(sources)))]
                    builder = MMapIndexedDatasetBuilder(f"{stem}.bin", np.int32)
                    for draft in translator.decoder.drafts(shard):
                        builder.add_item(draft)
                    with replacing(Path(f"{stem}.idx")) as index:
                        builder.finalize(str(index))
                    written += len(shard)
    # The shards of an earlier attempt count at this one's speed.
    seconds = (time.monotonic() - start) * sentences / (written or sentences)
    trained = TrainingRecord.load(training)
    Drafts(drafter=trained.started, seconds=seconds + trained.own_seconds).save(output)
