"""What is checked, and what the user is told, before any job starts."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.config.corpora import MAX_SET_LINES
from nmt_repro.config.languages import standard_code
from nmt_repro.errors import UserError, stopping_on_user_error
from nmt_repro.inspection.methods import check_module
from nmt_repro.inspection.text_summary import summarize
from nmt_repro.jobs.continuation import finished_trainings, shorter_training
from nmt_repro.jobs.machine import Placement
from nmt_repro.planning.runs import Data, External, Run
from nmt_repro.planning.texts import Split
from nmt_repro.storage.records import DataStats, RunRecord, View
from nmt_repro.storage.states import ModelState
from nmt_repro.text.reading.bitext import Bitext, describe_empty_references, in_order_of
from nmt_repro.text.reading.lines import unequal_lines
from nmt_repro.text.suspicions import are_swapped

_finished_trainings = cache(finished_trainings)  # as the driver found them at its start


class Reporter:
    """Runs a check. It stops the workflow on a fault, and shows each warning once."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._warned: set[str] = set()

    def __call__(self, warnings: Iterable[str]) -> None:
        with stopping_on_user_error():
            for warning in warnings:
                if warning not in self._warned:
                    self._warned.add(warning)
                    self._warn(warning)

    def install(self, persistence_class: Any) -> None:
        """The checks that need a tokeniser are a job. Its findings show when it ends."""
        finished = persistence_class.finished

        async def showing_warnings(persistence: Any, job: Any) -> None:
            await finished(persistence, job)
            is_check = job.name == "check_dataset" and job.dag.workflow.is_main_process
            if is_check and Path(job.output.stats).exists():  # a failed job comes here too
                stats = DataStats.load(Path(job.output.stats))
                self(f"{job.wildcards.dataset}: {warning}" for warning in stats.warnings)

        persistence_class.finished = showing_warnings


def check_data(data: Data) -> Iterator[str]:
    """Each check raises a UserError for what must be fixed, and yields warnings."""
    if text := data.corpus.given_train.own_text:
        yield from _check_sides(text)
    for split in data.corpus.given_sets.values():
        yield from _check_set(split)
    yield from _check_directions([*data.corpus.given_sets.values(), data.corpus.given_train])


def check_run(run: Run) -> Iterator[str]:
    for needed in (run, *run.drafters):
        if needed.training.method.module:
            check_module(needed.system, needed.training.method)
    yield from check_data(run.data)
    yield from check_budget(run)
    record = Path(paths.RUN_RECORD.format(**run.names))
    if View.key_of(record) not in (None, run.key):
        stored = RunRecord.load(record)
        changes = "; ".join(_differences(stored.settings, run.settings))
        if stored.fingerprint != run.training.fingerprint:
            yield from _describe_corrections(run, stored)
            yield (
                f"{run.label} now means another training ({changes or 'a corrected method'}). "
                f"The earlier one stays in {paths.MODEL.format(fingerprint=stored.fingerprint)}."
            )
        elif changes:
            yield f"{run.label} keeps its model, and is decoded again ({changes})."


def _describe_corrections(run: Run, stored: RunRecord) -> Iterator[str]:
    """For a model that was prepared before its languages' rules were known."""
    old, new = stored.settings["preparation"], run.data.preparation
    if tuple(old["languages"]) != new.languages == tuple(map(standard_code, old["languages"])):
        yield f"{run.data.name}: `literal_codes: true` keeps its earlier preparation and models."
    if new.dotless_i and old["lowercase"] and not old.get("dotless_i"):
        yield f"{run.data.name}: `dotless_i: false` keeps its earlier preparation and models."


def check_budget(run: Run) -> Iterator[str]:
    """For a training that is to start, where one with a lower budget has finished."""
    model = ModelState(run.training.fingerprint)
    if model.finished or model.last_save:
        return
    if shorter := shorter_training(run.training, _finished_trainings()):
        other = f"the {shorter.record.updates:,} updates in {shorter.folder}"
        if shorter.obstacle:
            yield f"{run.label} cannot go on from {other}: {shorter.obstacle}."
        else:
            yield f"{run.label} goes on from {other}."


def check_placement(run: Run, placement: Placement) -> Iterator[str]:
    if placement.gpu or ModelState(run.training.fingerprint).finished:
        return
    if run.training.recipe.precision == "fp16":
        raise UserError(f"The recipe {run.recipe} has `precision: fp16`, which needs a GPU.")
    if run.wants_gpu:
        yield f"The recipe {run.recipe} asks for a GPU, but none is on offer. It runs on the CPU."


def check_external(external: External) -> Iterator[str]:
    for name, translation in external.translations.items():
        split = external.data.corpus.sets[name]
        yield from _check_set(split)
        # Files that are still to be fetched are checked when they are read.
        texts = [side.text for side in (split, translation) if not side.produced]
        if not translation.produced:
            yield from (found := summarize(translation.text)).remarks
            if found.names and not split.produced:
                in_order_of(split.text, translation.text)
        counts = [(text, summarize(text).rows) for text in texts]
        if len({count for _, count in counts}) > 1:
            raise UserError(unequal_lines(counts))


def check_mirrors(mirrors: list[Path]) -> None:
    for mirror in mirrors:
        if not mirror.expanduser().is_dir():
            raise UserError(f"mirrors: {mirror} is not a folder.")


def _check_set(split: Split) -> Iterator[str]:
    if text := split.own_text:
        yield from _check_sides(text)
        found = summarize(text)
        if found.has_empty_target or found.rows > MAX_SET_LINES:
            yield from describe_empty_references(text.segments())


def _check_sides(text: Bitext) -> Iterator[str]:
    source, *targets = (found := summarize(text)).digests
    yield from found.remarks
    if source in targets:
        yield f"{text}: the source and the target are the same text."


def _check_directions(splits: list[Split]) -> Iterator[str]:
    """Sets each part that has enough text against the first one."""
    parts = [
        (" and ".join(dict.fromkeys(map(str, part.files[:2]))), profiles)
        for text in (split.own_text for split in splits)
        if text
        for part, profiles in zip(text.parts, summarize(text).profiles, strict=True)
        if all(profiles)
    ]
    for name, profiles in parts[1:]:
        if are_swapped(profiles, parts[0][1]):
            yield (
                f"{name}: by its letters, the source is in the language of the target of "
                f"{parts[0][0]}, and the other way round. The sides of one of them are swapped."
            )


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    for key, value in new.items():
        if key not in old or old[key] == value:
            continue
        if isinstance(value, dict):
            yield from _differences(old[key], value)
        else:
            nameless = {"data": "the training text changed", "drafters": "the drafts changed"}
            nameless["valid_set"] = "the validation set that `patience` watches changed"
            yield nameless.get(key, f"{key}: {old[key]} -> {value}")
