"""Starts a training from a copy of a shorter one, as though it had been interrupted there."""

import logging
import shutil
from pathlib import Path

from nmt_repro import paths
from nmt_repro.engine import checkpoints
from nmt_repro.errors import UserError
from nmt_repro.jobs.continuation import Shorter, finished_trainings, shorter_training
from nmt_repro.jobs.training import Training
from nmt_repro.storage.locks import locked
from nmt_repro.storage.records import Attempts, PreparationRecord


def continue_shorter(training: Training, subwords: Path, folder: Path) -> None:
    """If there is one, and this training has no state of its own. A torn copy is made anew."""
    attempts = Attempts.in_folder(folder)
    is_copy = attempts and attempts[-1].continued
    if not is_copy and any(folder.glob("checkpoint*.pt")):
        return
    shorter = shorter_training(training, finished_trainings())
    if shorter and not shorter.obstacle:
        try:
            with locked(shorter.folder, shared=True):
                _copy(shorter, training.recipe.save_every, subwords, folder)
        except UserError as error:
            logging.warning("%s cannot be continued: %s", shorter.folder, error)


def _copy(shorter: Shorter, save_every: int | None, subwords: Path, folder: Path) -> None:
    source, attempts = shorter.folder, Attempts.in_folder(shorter.folder)
    *earlier, last = updates = checkpoints.final_checkpoints(source)
    state = checkpoints.load(last)
    digest = PreparationRecord.load(subwords / paths.PREPARATION_RECORD).digest
    if not (state.get("last_optimizer_state") and attempts and attempts[-1].data_digest == digest):
        raise UserError("it lacks its optimiser or its history, or had other subwords.")

    marked = [a.model_copy(update={"continued": shorter.record.fingerprint}) for a in attempts]
    Attempts(attempts=marked).save(folder / paths.ATTEMPTS)
    shutil.copytree(source / paths.VOCABULARY, folder / paths.VOCABULARY, dirs_exist_ok=True)
    others = [*source.glob(paths.TRAINING_LOG), *source.glob(paths.DRAFTER.format("*"))]
    for file in [*earlier, *others]:
        shutil.copyfile(file, folder / file.name)
    # An unbroken training need not have validated and saved where the shorter one ended.
    is_regular = updates[last] % save_every == 0 if save_every else "_" not in last.name
    if not is_regular:
        extra = state["extra_state"]
        extra |= {"valid_losses": extra.get("valid_losses", [])[:-1], "stopped_early": False}
    checkpoints.write(state, folder / (last.name if is_regular else paths.LAST_CHECKPOINT))
