"""What is checked, and what the user is told, before any job starts."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.errors import UserError, stopping_on_user_error
from nmt_repro.inspection.methods import check_module
from nmt_repro.inspection.text_summary import compare, summarize
from nmt_repro.jobs.continuation import finished_trainings, shorter_training
from nmt_repro.jobs.machine import Placement
from nmt_repro.planning.datasets import Data
from nmt_repro.planning.kept_models import refuse_changed_sets, refuse_moved_defaults
from nmt_repro.planning.method_identity import refuse_doubtful_code
from nmt_repro.planning.runs import External, Run
from nmt_repro.planning.texts import Corpus, Split
from nmt_repro.storage.records import RunRecord, View
from nmt_repro.storage.selections import refuse_pruned
from nmt_repro.storage.states import ModelState
from nmt_repro.storage.text_origin import TEXT_ORIGIN, TextOrigin
from nmt_repro.text.faults.direction import find_swapped
from nmt_repro.text.faults.findings import Finding, refuse
from nmt_repro.text.faults.scored import find_in_references
from nmt_repro.text.overlap import refuse_overlap, refuse_repeated_validation
from nmt_repro.text.reading.bitext import Bitext, describe_empty_references

_finished_trainings = cache(finished_trainings)  # as the driver found them at its start
_checked: set[object] = set()  # the texts that have passed. Snakemake asks for each many times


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


def check_data(data: Data) -> Iterator[str]:
    """Each check raises a UserError for what must be fixed, and yields warnings."""
    if (corpus := data.corpus) in _checked:
        return
    texts = [
        text
        for split in (*corpus.given_sets.values(), corpus.given_train)
        if (text := split.own_text)
    ]
    findings = [finding for text in texts for finding in summarize(text).findings]
    profiles = [part for text in texts for part in summarize(text).profiles]
    findings += find_swapped(profiles, data.settings.languages)
    for split in corpus.given_sets.values():
        findings += _find_in_references(data, split)
    refuse(findings, data.name, data.settings.accept)
    for text in texts:
        yield from _remarks(text)
    refuse_changed_sets(data, lambda text: any(t.data == text for t, _ in _finished_trainings()))
    if data.corpus.refuses_overlap:
        _check_overlap(data.corpus)
    _checked.add(corpus)


def _check_overlap(corpus: Corpus) -> None:
    """Checks the user's own files. The job `check_dataset` does so for downloads."""
    sets = {
        n: split.text.segments() for n, split in corpus.given_sets.items() if not split.produced
    }
    refuse_repeated_validation(sets)
    if isinstance(corpus.dataset.remove_overlap, list):
        for name in corpus.shared_sources:
            refuse_overlap(name, sets[name], corpus.trained_sources(name))


def check_run(run: Run) -> Iterator[str]:
    for needed in (run, *run.needed):
        if needed.training.method.module:
            check_module(needed.system, needed.training.method)
            refuse_doubtful_code(needed.label, needed.identified)
    for needed in (*run.needed, run):
        yield from check_data(needed.data)
        if (own := run.config.systems[needed.system].dataset) and own != needed.data.name:
            yield from check_data(run.datasets[own])
            _refuse_changed_borrowing(needed)
        refuse_changed_sets(needed.data, partial(_loses_its_model, needed))
        refuse_moved_defaults(needed)
    folder, selection = ModelState(run.training.fingerprint).folder, run.member.selection
    refuse_pruned(run.label, folder, selection, run.search.selections)
    yield from check_budget(run)
    record = Path(paths.RUN_RECORD.format(**run.names))
    if View.key_of(record) not in (None, run.key):
        stored = RunRecord.load(record)
        changes = "; ".join(_differences(stored.settings, run.settings))
        if stored.fingerprint != run.training.fingerprint:
            yield (
                f"{run.label} now means another training ({changes or 'a corrected method'}). "
                f"The earlier one stays in {paths.MODEL.format(fingerprint=stored.fingerprint)}."
            )
        elif changes:
            yield f"{run.label} keeps its model, and is decoded again ({changes})."


def _refuse_changed_borrowing(run: Run) -> None:
    """A set that is added to the study's dataset changes the text of a system with its own."""
    stats = Path(paths.DATA_STATS.format(dataset=run.training_data.name))
    if not (stored := stats.with_name(TEXT_ORIGIN)).exists():
        return
    then, now = TextOrigin.load(stored), run.training_data.corpus.origin
    if then.corpus == now.corpus and _loses_its_model(run, then.training_text):
        raise UserError(
            f"The sets of {run.data.name} have changed since {run.label} was trained. Their "
            "sentences are removed from its training text, so it would be trained from the start. "
            f"To keep the model, restore the sets {', '.join(then.sets)} as they were. To train "
            f"again, run `{paths.COMMAND} retrain {run.label}`."
        )


def _loses_its_model(run: Run, earlier_text: str) -> bool:
    """Whether the run has a model on an earlier training text, and none on the present one."""
    trainings = (run.training.model_copy(update={"data": earlier_text}), run.training)
    earlier, present = (ModelState(training.fingerprint).folder.exists() for training in trainings)
    return earlier and not present


def check_budget(run: Run) -> Iterator[str]:
    """Says whether a new training can go on from a finished one with a lower budget."""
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
    """Files that are still to be fetched are checked when they are scored."""
    data = external.data
    for name, translation in external.translations.items():
        if (key := (data.corpus, name, str(translation.parts))) in _checked:
            continue
        split = data.corpus.sets[name]
        texts = [text for side in (split, translation) if (text := side.own_text)]
        findings = [finding for text in texts for finding in summarize(text).findings]
        if is_new := (data.corpus, name) not in _checked:
            findings += _find_in_references(data, split)
        if not (split.produced or translation.produced):
            findings += compare(translation.text, split.text, data.settings.metrics)
        refuse(findings, data.name, data.settings.accept)
        if is_new and split.own_text:
            yield from _remarks(split.own_text)
        _checked.update([key, (data.corpus, name)])


def check_mirrors(mirrors: list[Path]) -> None:
    for mirror in mirrors:
        if not mirror.expanduser().is_dir():
            raise UserError(f"mirrors: {mirror} is not a folder.")


def _find_in_references(data: Data, split: Split) -> Iterator[Finding]:
    if text := split.own_text:
        yield from find_in_references(text.segments(), data.settings, data.settings.metrics)


def _remarks(text: Bitext) -> Iterator[str]:
    """Yields what the user should know of a text, although it leaves the numbers right."""
    yield from (found := summarize(text)).remarks
    if text.role == "set" and found.digests[0] in found.digests[1:]:
        yield f"{text}: the source and the target are the same text."
    if text.role == "set" and found.has_empty_target:
        yield from describe_empty_references(text.segments())


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    for key, value in new.items():
        if (
            key not in old
            or old[key] == value
            or (key == "search_code" and new["code"] != old["code"])
        ):
            continue
        if key == "parent":
            yield "the model that it starts from changed"
        elif isinstance(value, dict):
            yield from _differences(old[key], value)
        else:
            nameless = {"data": "the training text changed", "drafters": "the drafts changed"}
            nameless["valid_set"] = "the validation set that `patience` watches changed"
            nameless |= dict.fromkeys(["code", "drafting"], "a method's code changed")
            nameless["search_code"] = "the method's `translate` changed"
            yield nameless.get(key, f"{key}: {old[key]} -> {value}")
