"""How a user's settings for a paper's study differ from the built-in ones."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from pydantic import BaseModel

from nmt_repro.config.corpora import Dataset, Preparation
from nmt_repro.config.loading import built_in_config
from nmt_repro.config.schema import Config, Recipe, Sweep, System
from nmt_repro.storage.study_records import Departures

DEPTHS = ("encoder_layers", "decoder_layers")
SIZES = (*DEPTHS, "width", "ffn_width", "heads", "tokens_per_update", "max_updates", "max_epochs")
STEPS = (*Preparation.model_fields, "decode_entities", "hold_out", "remove_overlap")


class Departure(NamedTuple):
    text: str
    reduces: bool  # it makes another experiment, and not merely another reading of the paper's


def departures_of(config: Config, study: str) -> Departures | None:
    """Returns nothing for a study that belongs to no built-in paper, and so has no reference."""
    if study not in config.reference_studies:
        return None
    built_in = built_in_config()
    ours, theirs = config.studies[study], built_in.studies[study]
    assert theirs.recipe
    corpus, name = built_in.datasets[theirs.datasets[0]], ours.datasets[0]
    named = [*ours.systems, *([ours.sweep.system] if ours.sweep else [])]
    named += [drafter for system in named for drafter in config.systems[system].drafts]
    found = list(
        chain(
            of_recipe(
                config.recipes[ours.recipe or theirs.recipe], built_in.recipes[theirs.recipe]
            ),
            of_corpus(name, config.datasets[name], theirs.datasets[0], corpus),
            of_sweep(ours.sweep, theirs.sweep),
            *(
                of_system(system, config.systems[system], built_in.systems[system])
                for system in dict.fromkeys(named)
                if system in built_in.systems
            ),
        )
    )
    if ours.equal != theirs.equal:
        found.append(Departure(f"equal {ours.equal}", True))
    reductions = [text for text, reduces in found if reduces]
    return Departures(
        reductions=["generated stand-in"] if config.datasets[name].generated else reductions,
        changes=[text for text, reduces in found if not reduces],
        pairs=dict(corpus.published.pairs.items()),
        sets={
            name: (corpus.published.sets[name], parts[0].reference_count)
            for name, parts in corpus.given_sets.items()
        },
    )


def _changed(ours: BaseModel, theirs: BaseModel) -> dict[str, str]:
    before, after = theirs.model_dump(mode="json"), ours.model_dump(mode="json")
    return {key: f"{key} {value}" for key, value in after.items() if value != before[key]}


def of_recipe(ours: Recipe, theirs: Recipe) -> Iterator[Departure]:
    for key, text in _changed(ours, theirs).items():
        if key not in ("gpu", "selections"):
            yield Departure(text, key in SIZES)
    if ours.selections[0] != theirs.selections[0]:
        yield Departure(f"the selection {ours.selections[0]}", False)


def of_system(name: str, ours: System, theirs: System) -> Iterator[Departure]:
    """A depth that the built-in system sets itself is a reading of ours, and no paper's figure."""
    for key, text in _changed(ours, theirs).items():
        if key == "recipe":
            yield Departure(f"{name} with {text}", not ours.recipe.keys().isdisjoint(SIZES))
        elif key not in ("note", "label"):
            yield Departure(f"{name} with {text}", key in DEPTHS and not getattr(theirs, key))


def of_sweep(ours: Sweep | None, theirs: Sweep | None) -> Iterator[Departure]:
    """A value may be the best of a few, and not of all that the paper tried."""
    if ours and theirs and ours.systems != theirs.systems:
        values = ", ".join(map(str, ours.values))
        lacks_one = not ours.systems.keys() >= theirs.systems.keys()
        yield Departure(f"a sweep of {ours.system} over {ours.setting} {values}", lacks_one)


def of_corpus(name: str, ours: Dataset, their_name: str, theirs: Dataset) -> Iterator[Departure]:
    """What the config tells. The counts of the files are checked once they are known."""
    if ours.substitute_for:
        yield Departure(f"substitute for {ours.substitute_for}", True)
    elif (name, ours.languages) != (their_name, theirs.languages):
        yield Departure(f"not the built-in {their_name}", True)
    elif ours.sample:
        yield Departure(f"a sample of {ours.sample:,} pairs", True)
    yield from (Departure(t, False) for key, t in _changed(ours, theirs).items() if key in STEPS)
    if (metric := ours.metrics[0]) != theirs.metrics[0]:
        yield Departure(f"scored in {metric}", metric in ("chrf", "sentence_char_bleu"))
