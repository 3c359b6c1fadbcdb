"""Translation with drafts: each batch also has other systems' translations of its sources."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fairseq.data import BaseWrapperDataset, ConcatDataset, LanguagePairDataset
from fairseq.data.data_utils import collate_tokens
from fairseq.data.indexed_dataset import MMapIndexedDataset
from fairseq.tasks import register_task
from fairseq.tasks.translation import TranslationConfig, TranslationTask
from torch import Tensor

from .funmt.model import FunmtModel
from .targets import PAD


class WithDrafts(BaseWrapperDataset):
    """The pairs alone decide the batches, so that these are the baseline's."""

    def __init__(self, pairs: LanguagePairDataset, drafts: Sequence[Sequence[Tensor]]) -> None:
        if any(len(path) != len(pairs) for path in drafts):
            raise ValueError("the drafts are not those of these pairs")
        super().__init__(pairs)
        self.drafts = drafts

    def collater(self, samples: list[Any]) -> dict[str, Any]:
        if batch := super().collater(samples):
            indices = batch["id"].tolist()
            batch["drafts"] = [collate_tokens([d[n] for n in indices], PAD) for d in self.drafts]
        return batch


@dataclass
class MethodTaskConfig(TranslationConfig):
    drafts: str = field(
        default="[]", metadata={"help": "JSON list of folders with SPLIT.000000.idx and so on"}
    )


@register_task("method_translation", dataclass=MethodTaskConfig)
class MethodTask(TranslationTask):
    def begin_epoch(self, epoch: int, model: Any) -> None:
        super().begin_epoch(epoch, model)
        if isinstance(model, FunmtModel):
            model.epoch = epoch

    def load_dataset(self, split: str, *arguments: Any, **options: Any) -> None:
        super().load_dataset(split, *arguments, **options)
        shards = [sorted(Path(f).glob(f"{split}.*.idx")) for f in json.loads(self.cfg.drafts)]
        drafts = [
            ConcatDataset([MMapIndexedDataset(str(index.with_suffix(""))) for index in shard])
            for shard in shards
        ]
        self.datasets[split] = WithDrafts(self.datasets[split], drafts)
