"""How far a model has come, from the files in its folder."""

from dataclasses import dataclass
from pathlib import Path

from nmt_repro import paths
from nmt_repro.errors import UserError
from nmt_repro.storage.records import Failure, Progress, R, TrainingRecord


def _readable(kind: type[R], path: Path) -> R | None:
    try:
        return kind.load(path)
    except UserError:
        return None  # not written yet, just removed, or damaged and to be written again


@dataclass(frozen=True)
class ModelState:
    fingerprint: str

    @property
    def folder(self) -> Path:
        return Path(paths.MODEL.format(fingerprint=self.fingerprint))

    @property
    def record(self) -> Path:
        return Path(paths.TRAINING.format(fingerprint=self.fingerprint))

    @property
    def finished(self) -> bool:
        return self.record.exists()

    @property
    def begun(self) -> bool:
        """Whether it is begun and not finished.

        An empty folder counts, since `retrain` leaves one to ask for the model.
        """
        return self.folder.exists() and not self.finished

    @property
    def pruned(self) -> bool:
        return (self.folder / paths.PRUNED).exists()

    @property
    def failure(self) -> Failure | None:
        return _readable(Failure, self.folder / paths.FAILURE)

    @property
    def progress(self) -> Progress | None:
        return _readable(Progress, self.folder / paths.PROGRESS)

    @property
    def facts(self) -> TrainingRecord | None:
        return _readable(TrainingRecord, self.record)

    @property
    def done(self) -> float:
        """The part of the budget, as last logged."""
        if self.finished:
            return 1.0
        return progress.done if (progress := self.progress) else 0.0

    @property
    def last_save(self) -> int | None:
        last = self.folder / paths.LAST_CHECKPOINT
        return last.stat().st_mtime_ns if last.exists() else None


def stored_studies(pattern: str = paths.STUDY_RECORD) -> list[str]:
    return sorted(path.parent.name for path in Path().glob(pattern.format(study="*")))


def finished_models() -> list[str]:
    return sorted(p.parent.name for p in Path().glob(paths.TRAINING.format(fingerprint="*")))


def record_of_study(study: str) -> Path | None:
    """The user's own, or else a published one."""
    patterns = (paths.STUDY_RECORD, paths.PUBLISHED_RECORD)
    return next(
        filter(Path.exists, (Path(pattern.format(study=study)) for pattern in patterns)), None
    )
