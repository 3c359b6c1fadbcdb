"""Ties a training to the code of a user's method.

The code's hash is part of the fingerprint. A model whose fingerprint lacks it is found as well, and
stands for the code that it is first seen with, unless its own records tell of another file.
"""

from typing import NamedTuple

from nmt_repro import paths
from nmt_repro.errors import UserError
from nmt_repro.jobs.method_code import own_file, read_code, text_hash
from nmt_repro.jobs.training import Training
from nmt_repro.storage.method_records import MethodCode, text_hashes
from nmt_repro.storage.states import ModelState


class Identified(NamedTuple):
    training: Training
    code: str = ""  # the hash of the whole code, for the jobs to check
    search_code: str = ""  # the same, where the fingerprint does not stand for it already
    is_unchecked: bool = False  # whether the model has yet to be tied to its code
    is_in_doubt: bool = False  # whether it may have been trained with other code


def identify(training: Training) -> Identified:
    """`training` has no `code` yet."""
    if not (code := read_code(training.method.module)):
        return Identified(training)
    hashed = training.model_copy(update={"code": code.training})
    present = Identified(hashed, code.whole, "" if code.whole == code.training else code.whole)
    unhashed = ModelState(training.fingerprint)
    if not (unhashed.finished or unhashed.last_save):
        return present
    if known := MethodCode.in_folder(unhashed.folder):
        search_code = "" if code.whole == known.whole else code.whole
        is_same = known.training == code.training
        return Identified(training, code.whole, search_code) if is_same else present

    file, hashes = own_file(training.method.module), text_hashes(unhashed.folder)
    assert file
    is_built_in = (paths.SCRIPTS / "nmt_repro_fairseq" / file).exists()
    if hashes == {""} or (not hashes and is_built_in) or ModelState(hashed.fingerprint).finished:
        return present
    is_in_doubt = hashes not in (None, {text_hash(file)})
    return Identified(training, code.whole, is_unchecked=True, is_in_doubt=is_in_doubt)


def refuse_doubtful_code(label: str, identified: Identified) -> None:
    """The edit may be to a comment alone, so the user decides whether to train again."""
    if identified.is_in_doubt:
        folder = ModelState(identified.training.fingerprint).folder
        raise UserError(
            f"{own_file(identified.training.method.module)} has been edited since {label} was "
            f"trained, and {folder} has no copy that would tell how. To keep the model, restore "
            f"the file and run this command once. To train with the file as it is now, run "
            f"`{paths.COMMAND} retrain {label}`."
        )
