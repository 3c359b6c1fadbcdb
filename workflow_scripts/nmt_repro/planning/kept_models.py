"""Stops a run that would train a model again for a reason that its user did not choose.

A default may have moved since the model was begun, or a test set may have been added whose
sentences would now be removed from the training text. Either gives the run another fingerprint.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from nmt_repro import paths
from nmt_repro.config.corpora import TEST, VALID, Dataset
from nmt_repro.config.frozen import moved_defaults
from nmt_repro.config.loading import load_config
from nmt_repro.errors import UserError
from nmt_repro.planning.datasets import Data
from nmt_repro.planning.runs import Run
from nmt_repro.planning.texts import Corpus
from nmt_repro.storage.records import DamagedRecordError
from nmt_repro.storage.states import ModelState
from nmt_repro.storage.text_origin import TEXT_ORIGIN, TextOrigin
from nmt_repro.text.overlap import describe_overlap, is_tolerable
from nmt_repro.text.reading.bitext import Bitext, format_of

# What built-in recipes once stated in place of today's values, by the start of their names.
_EARLIER_RECIPES: dict[str, dict[str, Any]] = {
    "parallel_": {"attention_dropout": 0.0, "activation_dropout": 0.0},
    "parallel_converged": {"patience": None},
}


class Earlier(NamedTuple):
    """What a config, as it is written now, may have meant when a model was trained."""

    section: str
    values: dict[str, Any]
    can_be_stated: bool = True  # whether a config can still ask for these values
    today: dict[str, Any] | None = None  # what to state in order to train again, if that will do
    step: str = ""  # how to state the values, where they are too long to show


def refuse_moved_defaults(run: Run) -> None:
    """Raises if the run has no model, but had one under what its config meant earlier."""
    if not _lacks_its_model(run):
        return
    choices = [[None, *group] for group in _earlier_meanings(run)]
    combinations = ([earlier for earlier in each if earlier] for each in product(*choices))
    for combination in sorted(filter(None, combinations), key=len):
        try:
            model = ModelState(_as_it_was(run, combination).training.fingerprint)
        except UserError:  # the files cannot be read in that way, so nothing was trained on them
            continue
        if model.folder.exists():
            raise UserError(_explain(run, model, combination))


def _lacks_its_model(run: Run) -> bool:
    folder = ModelState(run.training.fingerprint).folder
    return folder.parent.exists() and not folder.exists()


def _earlier_meanings(run: Run) -> Iterator[list[Earlier]]:
    """Yields groups of meanings. Those in one group exclude each other."""
    for section, (_, entry) in _entries(run).items():
        for key, (then, now) in moved_defaults(entry).items():
            yield [Earlier(section, {key: then}, today={key: now})]
    for start, values in _EARLIER_RECIPES.items():
        if run.recipe.startswith(start):
            yield [Earlier("recipes", values)]

    dataset = run.data.settings
    is_stated = "remove_overlap" in dataset.model_fields_set
    if dataset.train and is_stated and dataset.remove_overlap is True:
        every_set = {"remove_overlap": dataset.set_names}
        yield [Earlier("datasets", {"remove_overlap": "exact"}, today=every_set)]
    if dataset.train and dataset.hold_out.sets is None and TEST not in dataset.test:
        # A test set was drawn alone beside a given `valid`, or until the user gave a test set.
        others = [[VALID, TEST], [TEST]] if dataset.valid else [[VALID, TEST]]
        yield [
            Earlier("datasets", _drawing(dataset, sets), today=_drawing(dataset, dataset.drawn))
            for sets in others
            if sets != dataset.drawn and not dataset.hold_out.every
        ]
    if dataset.train and not run.data.corpus.given_train.produced:
        yield list(_tables_by_position(run.data))
    if dataset.written_languages != dataset.languages:
        written, today = {"languages": dataset.written_languages}, {"languages": dataset.languages}
        yield [Earlier("datasets", written, can_be_stated=False, today=today)]
    if dataset.dotless_i:
        yield [Earlier("datasets", {"dotless_i": False}, can_be_stated=False)]


def _tables_by_position(data: Data) -> Iterator[Earlier]:
    """Yields the training tables as they were read before their headers and titles counted."""
    parts, steps = [], []
    for part, located in zip(
        data.settings.train or (), data.corpus.given_train.text.parts, strict=True
    ):
        keys: dict[str, Any] = {}
        if format_of(located) == "tsv" and not part.columns and part.header is not False:
            keys = {"header": False}
            if part.header:
                from_the_top = located.model_copy(update=keys | {"columns": [1, 2]})
                with suppress(UserError):
                    headings = next(Bitext(parts=[from_the_top]).rows())
                    keys = {"columns": [heading.strip() for heading in headings]}
        parts.append(part.model_copy(update=keys))
        steps += [
            f"add `{key}: {_in_yaml(value)}` to the part {part.tsv}" for key, value in keys.items()
        ]
    if steps:
        yield Earlier("datasets", {"train": parts}, step=", and ".join(steps))


def _drawing(dataset: Dataset, sets: list[str]) -> dict[str, Any]:
    return {"hold_out": dataset.hold_out.model_copy(update={"sets": sets})}


def _entries(run: Run) -> dict[str, tuple[str, BaseModel]]:
    return {
        "datasets": (run.data.name, run.data.settings),
        "recipes": (run.recipe, run.config.recipes[run.recipe]),
        "systems": (run.system, run.config.systems[run.system]),
    }


def _values(combination: list[Earlier], section: str) -> dict[str, Any]:
    return {k: v for each in combination if each.section == section for k, v in each.values.items()}


def _as_it_was(run: Run, combination: list[Earlier]) -> Run:
    sections = {
        section: getattr(run.config, section)
        | {name: entry.model_copy(update=_values(combination, section))}
        for section, (name, entry) in _entries(run).items()
    }
    config = run.config.model_copy(update=sections)
    return replace(run, config=config, data=_with(run.data, _values(combination, "datasets")))


def _with(data: Data, values: dict[str, Any]) -> Data:
    """Returns the dataset with other settings. All its runs share the one reading of its files."""
    known = _variants(data.corpus)
    if (key := repr(values)) not in known:
        settings = data.settings.model_copy(update=values)
        known[key] = replace(data, settings=settings, corpus=Corpus(settings, data.corpus.files))
    return known[key]


@lru_cache
def _variants(_: Corpus) -> dict[str, Data]:
    return {}


def _explain(run: Run, model: ModelState, combination: list[Earlier]) -> str:
    text = (
        f"{run.label} has a model in {model.folder}, but would now be trained from the start: "
        "the config leaves a setting open that meant something else for that model."
    )
    if all(earlier.can_be_stated for earlier in combination):
        text += f"\nTo keep your models, {_instruction(run, combination)}"
    else:
        text += (
            "\nNo setting keeps that model in a study, since its text was not prepared by the "
            "rules of its languages. If it is finished, `translate` and `export` still use it."
        )
    if all(earlier.today for earlier in combination):
        today = [earlier._replace(values=earlier.today or {}) for earlier in combination]
        return f"{text}\nTo train again, {_instruction(run, today)}"
    return f"{text}\nTo train again, run `{paths.COMMAND} retrain {run.label}`."


def _instruction(run: Run, combination: list[Earlier]) -> str:
    steps = [earlier.step for earlier in combination if earlier.step]
    combination = [earlier for earlier in combination if not earlier.step]
    for section, (name, _) in _entries(run).items():
        if lines := [f"{k}: {_in_yaml(v)}" for k, v in _values(combination, section).items()]:
            if name in getattr(load_config(), section):
                entry = f"{name}: {{extends: {name}, {', '.join(lines)}}}"
                steps.append(f"put `{entry}` under `{section}:`")
            else:
                steps.append(f"set {' and '.join(f'`{x}`' for x in lines)} in {section}.{name}")
    return f"{', and '.join(steps)}."


def _in_yaml(value: Any) -> str:
    if isinstance(value, BaseModel):
        value = value.model_dump(mode="json", exclude_defaults=True)
    return json.dumps(value, ensure_ascii=False).replace('"', "")


def refuse_changed_sets(data: Data, has_model: Callable[[str], bool]) -> None:
    """Raises if the sets now take other pairs out of a training text that has a model.

    `has_model` tells that for the identity of a training text.
    """
    if not data.settings.train or data.settings.remove_overlap is not True:
        return
    stats = Path(paths.DATA_STATS.format(dataset=data.name))
    try:
        then = TextOrigin.load(stats.with_name(TEXT_ORIGIN))
    except DamagedRecordError:
        return  # the dataset is new
    now = data.corpus.origin
    if then.corpus != now.corpus or then.sets == now.sets:
        return
    if then.training_text == now.training_text or not has_model(then.training_text):
        return
    unchanged = [name for name, identity in now.sets.items() if then.sets.get(name) == identity]
    keeping = _with(data, {"remove_overlap": unchanged})
    text = (
        f"The sets of {data.name} have changed since its models were trained. Their sentences are "
        "removed from the training text, so every model would be trained from the start."
    )
    is_usable = True
    for name in (name for name in data.corpus.shared_sources if name not in unchanged):
        segments = data.corpus.given_sets[name].text.segments()
        trained = keeping.corpus.trained_sources(name)
        is_usable &= is_tolerable(segments, trained)
        text += f"\n{describe_overlap(name, segments, trained)}".rstrip()
    if keeping.train.identity != then.training_text:
        text += f"\nTo keep your models, restore the sets {', '.join(then.sets)} as they were."
    elif is_usable:
        text += f"\nTo keep your models, set `remove_overlap: {_in_yaml(unchanged)}`."
    else:
        text += "\nTo keep your models, take those lines out of the set."
    raise UserError(
        f"{text}\nTo train again without the sets' sentences, set `remove_overlap: "
        f"{_in_yaml(data.settings.set_names)}` in datasets.{data.name}. `remove_overlap: false` "
        "removes nothing, and allows any overlap."
    )
