"""fairseq tells a model the update, but not the epoch. This task tells it that as well."""

from fairseq.tasks import register_task
from fairseq.tasks.translation import TranslationConfig, TranslationTask

from .model import FunmtModel


@register_task("funmt_translation", dataclass=TranslationConfig)
class FunmtTranslationTask(TranslationTask):
    def begin_epoch(self, epoch: int, model: FunmtModel) -> None:
        super().begin_epoch(epoch, model)
        model.epoch = epoch
