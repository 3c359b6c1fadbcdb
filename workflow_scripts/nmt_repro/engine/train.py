"""Trains one model with fairseq, or carries on from its newest checkpoint."""

import fcntl
import logging
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from fairseq import checkpoint_utils, options
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq_cli import train as fairseq_train

from nmt_repro import paths
from nmt_repro.config.schema import Optimization
from nmt_repro.engine import checkpoints
from nmt_repro.engine.arguments import fairseq_arguments
from nmt_repro.engine.curves import ProgressWriter, read_curve
from nmt_repro.errors import UserError
from nmt_repro.records import Attempt, Attempts, PreparationRecord, TrainingRecord
from nmt_repro.training import Training

ATTEMPTS = "attempts.json"


def train(training: Training, valid_set: str, subwords: Path, binary: Path, output: Path) -> None:
    """Only the record `output` is Snakemake's to delete. The checkpoints beside it are not."""
    folder = output.parent
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        # A job can outlive its driver. A second one then waits, and finds the work done.
        fcntl.flock(lock, fcntl.LOCK_EX)
        # fairseq would add an update to a finished training.
        if not _is_finished(folder, training.recipe):
            _begin_attempt(folder, subwords, binary, valid_set)
            _run_fairseq(training, binary, folder)
        checkpoints.tidy(folder)
        (folder / paths.PROGRESS).unlink(missing_ok=True)
        _describe(training, folder).save(output)


def _is_finished(folder: Path, recipe: Optimization) -> bool:
    saved = checkpoints.saved_checkpoints(folder)
    if not saved:
        return False
    if recipe.max_updates:
        return checkpoints.updates_of(checkpoints.load(saved[-1])) >= recipe.max_updates
    return saved[-1].name == f"checkpoint{recipe.max_epochs}.pt"


def _begin_attempt(folder: Path, subwords: Path, binary: Path, valid_set: str) -> None:
    data_digest = PreparationRecord.load(subwords / paths.PREPARATION_RECORD).digest
    resumes = bool(checkpoints.saved_checkpoints(folder))
    earlier = Attempts.load(folder / ATTEMPTS).attempts if (folder / ATTEMPTS).exists() else []
    if resumes and earlier[-1].data_digest != data_digest:
        raise UserError(
            f"{folder} was begun on other subwords than those now in {subwords}, so it cannot "
            "resume. Restore those, or move the model's folder away to start afresh."
        )
    if not resumes:
        # With its own vocabulary, a model can translate after the prepared data is gone.
        (folder / paths.VOCABULARY).mkdir(exist_ok=True)
        for file in [subwords / paths.BPE_CODES, *binary.glob("dict.*.txt")]:
            shutil.copyfile(file, folder / paths.VOCABULARY / file.name)
    packages = ("fairseq", "torch", "sacremoses", "subword-nmt", "sacrebleu")
    attempt = Attempt(
        started=_timestamp(datetime.now(timezone.utc)),
        data_digest=data_digest,
        valid_set=valid_set,
        device=f"cpu ({platform.machine()}, {torch.backends.cpu.get_cpu_capability()})",
        threads=torch.get_num_threads(),
        versions={"python": platform.python_version()} | {p: version(p) for p in packages},
    )
    Attempts(attempts=[*earlier, attempt]).save(folder / ATTEMPTS)


def _run_fairseq(training: Training, binary: Path, folder: Path) -> None:
    arguments = [str(binary), f"--save-dir={folder}", *fairseq_arguments(training)]
    if checkpoints.saved_checkpoints(folder):
        checkpoints.tidy(folder)  # a kill may have come between a save and its link
    else:
        (folder / "checkpoint_last.pt").unlink(missing_ok=True)
    args = options.parse_args_and_arch(options.get_training_parser(), arguments)
    checkpoint_utils.save_checkpoint = checkpoints.save_checkpoint
    log = folder / paths.TRAINING_LOG
    with _logging_to(log, ProgressWriter(training.recipe, folder / paths.PROGRESS)):
        logging.info("fairseq-train %s", " ".join(arguments))
        try:
            fairseq_train.main(convert_namespace_to_omegaconf(args))
        except FloatingPointError as error:
            raise UserError(f"The training diverged ({error}). Lower lr? See {log}") from None
    if not _is_finished(folder, training.recipe):
        raise UserError(f"fairseq stopped before the end of the budget. See {log}")


@contextmanager
def _logging_to(log: Path, progress: logging.Handler) -> Iterator[None]:
    """The model keeps a log of its own, because Snakemake deletes a rule's log at each attempt."""
    root, file = logging.getLogger(), logging.FileHandler(log, encoding="utf-8")
    file.setFormatter(logging.Formatter("%(asctime)s | %(levelname)s | %(name)s | %(message)s"))
    handlers, level = root.handlers, root.level
    root.handlers = [file, progress]
    root.setLevel(logging.INFO)
    try:
        yield
    finally:
        root.handlers = handlers
        root.setLevel(level)
        file.close()


def _describe(training: Training, folder: Path) -> TrainingRecord:
    newest = checkpoints.saved_checkpoints(folder)[-1]
    state, attempts = checkpoints.load(newest), Attempts.load(folder / ATTEMPTS).attempts
    curve = read_curve(folder / paths.TRAINING_LOG)
    return TrainingRecord(
        fingerprint=training.fingerprint,
        settings=training.model_dump(mode="json"),
        versions=attempts[-1].versions,
        device=attempts[-1].device,
        threads=attempts[-1].threads,
        started=attempts[0].started,
        finished=_timestamp(datetime.fromtimestamp(newest.stat().st_mtime, timezone.utc)),
        training_seconds=round(state["extra_state"]["previous_training_time"], 1),
        restarts=len(attempts) - 1,
        updates=checkpoints.updates_of(state),
        epochs=curve[-1].epoch,
        parameters=_count_parameters(state),
        valid_sets=sorted({attempt.valid_set for attempt in attempts}),
        curve=curve,
    )


def _count_parameters(state: dict[str, Any]) -> int:
    """Adam has one entry for each trained tensor, so tied ones count once."""
    return sum(each["exp_avg"].numel() for each in state["last_optimizer_state"]["state"].values())


def _timestamp(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")
