"""Makes sure that a job runs the code of a user's method that its result is named after."""

import shutil
import sys
from pathlib import Path
from typing import Any

from fairseq import tasks

from nmt_repro import paths
from nmt_repro.engine.arguments import fairseq_arguments
from nmt_repro.engine.worker import fairseq_config
from nmt_repro.errors import UserError
from nmt_repro.jobs.machine import Placement
from nmt_repro.jobs.method_code import FOLDER, own_file, read_code, text_hash
from nmt_repro.jobs.training import Training
from nmt_repro.storage.method_records import MethodCode, text_hashes
from nmt_repro.storage.states import ModelState
from nmt_repro_fairseq.method import find_method
from nmt_repro_fairseq.tuned.plain import once_ignored

_INSTALLED = (Path(sys.prefix), Path(sys.base_prefix), paths.SCRIPTS)


def keep_code(training: Training, folder: Path) -> None:
    """Checks the code of a training that is to start or go on, and keeps a copy of it."""
    if not (code := checked_code(training, folder)):
        return
    _refuse_unseen_imports(training, code)
    if not MethodCode.in_folder(folder):
        _store(code, folder)


def tie_to_code(training: Training, output: Path) -> None:
    """Records the code of a finished model whose fingerprint does not have it."""
    if code := checked_code(training, output.parent):
        _store(code, output.parent)


def checked_code(training: Training, folder: Path, whole: str = "") -> MethodCode | None:
    """Returns the code as it is now, which must be that of the model in `folder`.

    `whole` is the hash that it must have with `translate`, where that matters.
    """
    if not training.method.module:
        return None
    code, known = read_code(training.method.module), MethodCode.in_folder(folder)
    if expected := training.code or (known and known.training):
        is_same = code is not None and code.training == expected
    else:
        file = own_file(training.method.module)
        is_same = text_hashes(folder) in (None, {text_hash(file) if file else ""})
        if is_same and code and (folder / paths.VOCABULARY).exists():
            _refuse_ignored_layers(training, folder)
    name = f"{FOLDER / training.method.module}.py"
    if not is_same:
        copy = f" A copy of that code is in {folder / paths.CODE}." if known else ""
        raise UserError(
            f"{name}, or a file that it imports, is not what {folder} is trained with.{copy} "
            "Restore it, or run the study again to train with the code as it is now."
        )
    if whole and code and code.whole != whole:
        raise UserError(
            f"`translate` in {name} has changed since this run was planned. Run its study again."
        )
    return code


def check_drafters(training: Training) -> None:
    """A model that translates with drafts runs its drafters' code as well."""
    for drafter in training.drafters:
        checked_code(drafter, ModelState(drafter.fingerprint).folder)


def _store(code: MethodCode, folder: Path) -> None:
    for file in code.files:
        (copy := folder / paths.CODE / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    code.save(folder / paths.CODE_RECORD)


def _refuse_ignored_layers(training: Training, folder: Path) -> None:
    """A model without a record of its code was trained on the tuned path, whatever its layers."""
    arguments = [str(folder / paths.VOCABULARY), *fairseq_arguments(training, Placement())]
    cfg = fairseq_config(arguments, training.recipe)
    if ignored := once_ignored(tasks.setup_task(cfg.task).build_model(cfg.model)):
        raise UserError(
            f"{folder} was trained without the changes that {own_file(training.method.module)} "
            f"makes to {ignored[0]}, so its scores are not this method's. Train each of the "
            f"system's runs again with `{paths.COMMAND} retrain`."
        )


def _refuse_unseen_imports(training: Training, code: MethodCode) -> None:
    """An edit to a file that is imported in a roundabout way would go unnoticed."""
    here, before = Path.cwd(), set(sys.modules)
    find_method(training.method.module, here)
    imported: list[Any] = [sys.modules[name] for name in sys.modules.keys() - before]
    files = {Path(file).absolute() for each in imported if (file := vars(each).get("__file__"))}
    for file in sorted(files - {here / name for name in code.files}):
        is_installed = any(file.is_relative_to(folder) for folder in _INSTALLED)
        if (
            file.is_relative_to(here)
            and file.suffix == ".py"
            and file.exists()
            and not is_installed
        ):
            raise UserError(
                f"{code.files[0] if len(code.files) == 1 else 'The method'} loads "
                f"{file.relative_to(here)} without an `import` statement that names it, so an edit "
                f"to it would go unnoticed. Import it by its path from the working folder or from "
                f"{FOLDER}/, as in `from lib import helper`."
            )
