"""One model, from the numbers of source subwords to those of their translations."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from fairseq import checkpoint_utils, tasks
from fairseq.data.data_utils import collate_tokens
from torch import Tensor

from nmt_repro import paths
from nmt_repro.config.frozen import read_stored
from nmt_repro.config.schema import MethodSettings
from nmt_repro.engine import checkpoints
from nmt_repro.jobs.training import DRAFT_EXTRA
from nmt_repro.storage.records import TrainingRecord
from nmt_repro_fairseq.method import Method
from nmt_repro_fairseq.targets import BOS, EOS, PAD
from nmt_repro_fairseq.tuned.layers import tune
from nmt_repro_fairseq.tuned.search import BeamSearch, Found

BATCH_TOKENS = {"cpu": 1024, "cuda": 4096}  # of the sources
# Drafts shape the weights of a model that trains on them, so no recipe's search may change them.
DRAFTING = dict(beam=1, length_penalty=1, max_output_extra=DRAFT_EXTRA)


class Decoder:
    draft_ratio = MethodSettings().draft_ratio

    def __init__(self, checkpoint: Path, device: str) -> None:
        """The model that `checkpoint` describes, without its weights."""
        self.read = cache(checkpoints.load)  # several candidates share each checkpoint
        self.read(checkpoint)  # it names a damaged file, and fairseq would not
        cfg = checkpoint_utils.load_checkpoint_to_cpu(str(checkpoint))["cfg"]
        cfg.task.data = str(checkpoint.parent / paths.VOCABULARY)
        self.task = tasks.setup_task(cfg.task)
        self.model = self.task.build_model(cfg.model)
        self.model.prepare_for_inference_(cfg)  # FUNMT drops its reverse decoder here
        self.device = device
        self.model.to(device)  # in fp32, whatever the precision of the training
        tune(self.model)
        self.drafters: list[Decoder] = []

    def load(self, averaged: Sequence[Path]) -> "Decoder":
        weights = checkpoints.average_weights(averaged, self.read)
        self.model.load_state_dict({name: weights[name] for name in self.model.state_dict()})
        return self

    @property
    def parameters(self) -> int:
        own = sum(parameter.numel() for parameter in self.model.parameters())
        return own + sum(drafter.parameters for drafter in self.drafters)

    def drafts(self, sources: Sequence[Tensor]) -> list[Tensor]:
        found = self.search(sources, **DRAFTING, max_output_ratio=self.draft_ratio)
        return [torch.tensor([*tokens, EOS]) for tokens in found]

    def search(self, sources: Sequence[Tensor], **options: Any) -> list[list[int]]:
        search = BeamSearch(self.task.target_dictionary, **options)
        drafts = [drafter.drafts(sources) for drafter in self.drafters]

        def padded(rows: Sequence[Tensor], members: list[int], left: bool = False) -> Tensor:
            return collate_tokens([rows[n] for n in members], PAD, left_pad=left).to(self.device)

        @torch.inference_mode()
        def best(members: list[int]) -> list[Found]:
            batch = padded(sources, members, left=True)
            if not isinstance(self.model, Method):
                return search(self.model, batch)
            memories = self.model.read(batch, [padded(draft, members) for draft in drafts])
            return self.model.translate(memories, search)

        batches = list(_batches(list(map(len, sources)), BATCH_TOKENS[self.device]))
        # A user's method may keep a batch's states on its modules, so it gets one batch at a time.
        has_threads = self.device == "cpu" and not type(self.model).__module__.startswith(
            "methods."
        )
        with _one_batch_on_each_core() if has_threads else nullcontext(map) as each_of:
            found = dict(zip(chain(*batches), chain(*each_of(best, batches)), strict=True))
        return [[token for token in found[n].tokens if token != BOS] for n in range(len(sources))]


@contextmanager
def _one_batch_on_each_core() -> Iterator[Any]:
    """A `map`. The operations of a search are too small to keep several cores busy."""
    threads = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            yield pool.map
    finally:
        torch.set_num_threads(threads)


def drafters_in(folder: Path, device: str) -> list[Decoder]:
    """A model's own copies of those that wrote its drafts."""
    files = sorted(folder.glob(paths.DRAFTER.format("*")))
    drafters = [Decoder(file, device).load([file]) for file in files]
    for drafter in drafters:
        settings = TrainingRecord.load(folder / paths.TRAINING_RECORD).settings
        drafter.draft_ratio = read_stored(MethodSettings, settings["method"]).draft_ratio
    return drafters


def _batches(lengths: list[int], tokens: int) -> Iterator[list[int]]:
    """Yields batches of sentences of like length, with the longest first."""
    order, start = sorted(range(len(lengths)), key=lambda number: -lengths[number]), 0
    while start < len(order):
        size = max(1, tokens // lengths[order[start]])
        yield order[start : start + size]
        start += size
