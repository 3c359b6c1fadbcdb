"""The record of the code with which a user's method was trained."""

from pathlib import Path

from nmt_repro import paths
from nmt_repro.storage.records import Attempts, Record


class MethodCode(Record):
    training: str  # the hash of all that a training runs
    whole: str  # the same with `translate`, which only a search runs
    files: list[str]  # The model's folder has a copy of each.

    @classmethod
    def in_folder(cls, folder: Path) -> "MethodCode | None":
        file = folder / paths.CODE_RECORD
        return cls.load(file) if file.exists() else None


def text_hashes(folder: Path) -> set[str] | None:
    """Returns all that a model without a MethodCode knows of its code: the hashes of its own file.

    A built-in method has the empty one. None means that its attempts did not record any.
    """
    attempts = Attempts.in_folder(folder)
    return {a.method_file for a in attempts if "method_file" in a.model_fields_set} or None
