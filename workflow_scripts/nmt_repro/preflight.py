"""What is checked, and what the user is told, before any job starts."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.errors import UserError
from nmt_repro.machine import Placement
from nmt_repro.plan import External, Run
from nmt_repro.records import RunRecord
from nmt_repro.states import ModelState
from nmt_repro.textfiles import describe_empty_references, require_aligned
from nmt_repro.texts import Split, Text, scan


def check_run(run: Run) -> Iterator[str]:
    """Raises a UserError for what must be mended, and yields warnings."""
    _check_aligned(run.data.train.texts)
    for split in run.data.corpus.sets.values():
        yield from _check_set(split)
    record = Path(paths.RUN_RECORD.format(**run.names))
    if record.exists() and (stored := RunRecord.load(record)).key != run.key:
        changes = "; ".join(_differences(stored.settings, run.settings))
        if stored.fingerprint != run.training.fingerprint:
            yield (
                f"{run.label} now means another training ({changes or 'a corrected method'}). "
                f"The earlier one stays in {paths.MODEL.format(fingerprint=stored.fingerprint)}."
            )
        elif changes:
            yield f"{run.label} keeps its model, and is decoded again ({changes})."


def check_placement(run: Run, placement: Placement) -> Iterator[str]:
    if placement.gpu or ModelState(run.training.fingerprint).finished:
        return
    if run.training.recipe.precision == "fp16":
        raise UserError(f"The recipe {run.recipe} has `precision: fp16`, which needs a GPU.")
    if run.wants_gpu:
        yield f"The recipe {run.recipe} asks for a GPU, but none is on offer. It runs on the CPU."


def check_external(external: External) -> Iterator[str]:
    for name, translation in external.translations.items():
        yield from _check_set(external.data.corpus.sets[name], translation)


def check_mirrors(mirrors: list[Path]) -> None:
    for mirror in mirrors:
        if not mirror.expanduser().is_dir():
            raise UserError(f"mirrors: {mirror} is not a folder.")


def _check_set(split: Split, *translations: Text) -> Iterator[str]:
    _check_aligned([*split.texts, *translations])
    for reference in split.targets:
        if not reference.declared and (empty := scan(reference.path).first_empty_lines):
            yield describe_empty_references(reference.path, empty)


def _check_aligned(texts: list[Text]) -> None:
    """The user's own files. Those that are still to be fetched are checked when they are read."""
    require_aligned({text.path: scan(text.path).lines for text in texts if not text.declared})


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    for key, value in new.items():
        if key not in old or old[key] == value:
            continue
        if isinstance(value, dict):
            yield from _differences(old[key], value)
        else:
            yield "the training text changed" if key == "data" else f"{key}: {old[key]} -> {value}"
