"""Trains one model with fairseq, or carries on from its newest checkpoint."""

import json
import platform
import shutil
import subprocess
from datetime import datetime, timezone
from pathlib import Path

import torch

from nmt_repro import paths
from nmt_repro.config.schema import Optimization
from nmt_repro.engine import checkpoints
from nmt_repro.engine.arguments import fairseq_arguments
from nmt_repro.engine.continuation import continue_shorter
from nmt_repro.engine.curves import frequency_bits, read_curve
from nmt_repro.engine.device import require_device
from nmt_repro.engine.flops import count_flops
from nmt_repro.engine.launch import launch
from nmt_repro.engine.method_code import keep_code
from nmt_repro.engine.parent import copy_parent
from nmt_repro.errors import UserError
from nmt_repro.jobs.interpreter import installed_version, own_python
from nmt_repro.jobs.machine import Placement
from nmt_repro.jobs.training import Training
from nmt_repro.storage.locks import locked
from nmt_repro.storage.records import (
    Attempt,
    Attempts,
    Drafts,
    Failure,
    PreparationRecord,
    TrainingRecord,
    way_out,
)
from nmt_repro.storage.states import ModelState

# For a finished model whose history is lost.
_UNKNOWN = Attempt(
    started="", data_digest="", valid_set="", device="unknown", threads=0, versions={}
)


def train(
    training: Training,
    placement: Placement,
    valid_set: str,
    subwords: Path,
    binary: Path,
    drafts: list[Path],
    tensorboard: Path,
    output: Path,
) -> None:
    """Only the record `output` is Snakemake's to delete. The checkpoints beside it are not."""
    folder = output.parent
    folder.mkdir(parents=True, exist_ok=True)
    # A job can outlive its driver. A second one then waits here, and finds the work done.
    with locked(folder):
        (folder / paths.FAILURE).unlink(missing_ok=True)
        continue_shorter(training, subwords, folder)
        # fairseq would add an update to a finished training.
        if not _is_finished(folder, training.recipe):
            try:
                _refuse_second_model(folder)
                keep_code(training, folder)
                device = require_device(placement.gpus_per_node, placement.processes > 1)
                _keep_inputs(training, folder, subwords, binary, drafts)
                _begin_attempt(training, folder, subwords, drafts, valid_set, device, placement)
            except UserError as error:
                failure = Failure(cause="could not start", message=str(error), repeats=False)
                failure.save(folder / paths.FAILURE)
                raise
            arguments = [str(binary), f"--tensorboard-logdir={tensorboard}"]
            arguments += _files(folder) + fairseq_arguments(training, placement)
            if drafts:
                arguments.append(f"--drafts={json.dumps([str(path.parent) for path in drafts])}")
            launch(arguments, training.recipe, placement, folder)
        if not _is_finished(folder, training.recipe):
            raise RuntimeError(f"fairseq stopped early; see {folder / paths.TRAINING_LOG}")
        checkpoints.tidy(folder, resumable=1)
        for name in (paths.PROGRESS, paths.PARENT):
            (folder / name).unlink(missing_ok=True)
        _describe(training, folder, binary).save(output)


def _refuse_second_model(folder: Path) -> None:
    """A model trained from the start would be credited with the lost one's translations."""
    if any(folder.glob("decoded/*/selection.json")) and not checkpoints.resume_point(folder):
        lost = folder / paths.LAST_CHECKPOINT
        raise UserError(f"{lost} is missing, and so is the training's record.{way_out(lost)}")


def _files(folder: Path) -> list[str]:
    resume = checkpoints.resume_point(folder)
    return [f"--save-dir={folder}", *([f"--restore-file={resume}"] if resume else [])]


def _is_finished(folder: Path, recipe: Optimization) -> bool:
    saved = checkpoints.saved_checkpoints(folder)
    try:
        state = checkpoints.load(saved[-1])
    except (IndexError, UserError):
        return False
    if state["extra_state"].get("stopped_early"):
        return True
    if recipe.max_updates:
        return checkpoints.updates_of(state) >= recipe.max_updates
    return saved[-1].name == f"checkpoint{recipe.max_epochs}.pt"


def _keep_inputs(
    training: Training, folder: Path, subwords: Path, binary: Path, drafts: list[Path]
) -> None:
    """Copies the vocabulary and the drafters, so that the model can translate on its own."""
    if checkpoints.resume_point(folder):
        return
    (folder / paths.VOCABULARY).mkdir(exist_ok=True)
    for file in [*subwords.glob("*.codes"), *subwords.glob("*.model"), *binary.glob("dict.*.txt")]:
        shutil.copyfile(file, folder / paths.VOCABULARY / file.name)
    if training.parent:
        copy_parent(training.parent, folder)
    for number, record in enumerate(drafts):
        state = checkpoints.load(_drafter_of(record) / paths.LAST_CHECKPOINT)
        state.pop("last_optimizer_state", None)
        checkpoints.write(state, folder / paths.DRAFTER.format(number))


def _drafter_of(drafts: Path) -> Path:
    return drafts.parents[2]


def _begin_attempt(
    training: Training,
    folder: Path,
    subwords: Path,
    drafts: list[Path],
    valid_set: str,
    device: str,
    placement: Placement,
) -> None:
    data_digest = PreparationRecord.load(subwords / paths.PREPARATION_RECORD).digest
    earlier = Attempts.in_folder(folder)
    resumes = earlier and checkpoints.resume_point(folder)
    if resumes and earlier[-1].data_digest != data_digest:
        raise UserError(
            f"{folder} was begun on other subwords than those now in {subwords}, so it cannot "
            f"resume. Restore those, or start afresh with `{paths.COMMAND} retrain`."
        )
    records = list(map(Drafts.load, drafts))
    drafters = [record.drafter for record in records]
    if resumes and earlier[-1].drafters != drafters:
        raise UserError(
            f"{folder} was begun on the drafts of a model that has been trained again since. "
            f"Move that back from {paths.RETIRED}, or start afresh with `{paths.COMMAND} retrain`."
        )
    packages = ["fairseq", "torch", "sacremoses", "subword-nmt", "jieba", "ipadic", "sacrebleu"]
    packages += ["sentencepiece"] if any(subwords.glob("*.model")) else []
    versions = {"nmt-repro": paths.VERSION.read_text().strip(), "python": platform.python_version()}
    # A site's Python may have SacreBLEU without ipadic, which only Japanese needs.
    versions |= {name: version for name in packages if (version := installed_version(name))}
    attempt = Attempt(
        started=datetime.now(timezone.utc).isoformat(timespec="seconds"),
        data_digest=data_digest,
        valid_set=valid_set,
        device=device,
        processes=placement.processes,
        threads=torch.get_num_threads(),
        versions=versions,
        commit=_commit(),
        interpreter=own_python(),
        drafters=drafters,
        earlier_seconds=round(
            sum(record.seconds for record in records) + _seconds(training.parent), 1
        ),
    )
    Attempts(attempts=[*earlier, attempt]).save(folder / paths.ATTEMPTS)


def _seconds(training: Training | None) -> float:
    """Returns the time of a finished training, with that of all that it needed."""
    facts = training and ModelState(training.fingerprint).facts
    return facts.own_seconds + facts.earlier_seconds if facts else 0


def _commit() -> str:
    """Returns the project's commit, if it is a checkout or pip has installed it from one."""
    for origin in paths.PROJECT.parent.glob("nmt_repro-*.dist-info/direct_url.json"):
        return json.loads(origin.read_bytes()).get("vcs_info", {}).get("commit_id", "")[:7]
    if not (paths.PROJECT / ".git").exists() or not shutil.which("git"):
        return ""
    command = ["git", "describe", "--always", "--dirty", "--exclude=*"]
    done = subprocess.run(command, cwd=paths.PROJECT, capture_output=True, text=True, check=False)
    return done.stdout.strip()


def _describe(training: Training, folder: Path, binary: Path) -> TrainingRecord:
    state = checkpoints.load(folder / paths.LAST_CHECKPOINT)
    attempts, extra = Attempts.in_folder(folder) or [_UNKNOWN], state["extra_state"]
    position = extra["train_iterator"]
    return TrainingRecord(
        fingerprint=training.fingerprint,
        settings=training.model_dump(mode="json"),
        **attempts[-1].model_dump(
            exclude={"started", "data_digest", "valid_set", "drafters", "method_file", "continued"}
        ),
        started=attempts[0].started,
        finished=extra["saved"],
        training_seconds=round(float(extra["previous_training_time"]), 1),
        others_seconds=round(extra.get("others_seconds", 0), 1),
        arithmetic=extra.get("arithmetics", []),
        continues=attempts[0].continued,
        restarts=max(0, sum(not attempt.continued for attempt in attempts) - 1),
        updates=checkpoints.updates_of(state),
        epochs=position["epoch"] - (position["iterations_in_epoch"] == 0),
        parameters=extra["parameters"],
        # The prepared text may have been deleted since a finished training began.
        flops=count_flops(training, binary) if binary.exists() else None,
        frequency_bits=frequency_bits(binary) if binary.exists() else None,
        valid_sets=sorted({attempt.valid_set for attempt in attempts}),
        curve=read_curve(log) if (log := folder / paths.TRAINING_LOG).exists() else [],
        checkpoints=[path.name for path in checkpoints.saved_checkpoints(folder)],
    )
