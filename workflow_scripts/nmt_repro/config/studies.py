"""Checks that the datasets, recipe and systems that a study names exist and fit each other."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

from pydantic import ValidationError

from nmt_repro.config.corpora import WORD_BLEUS, Dataset
from nmt_repro.config.grids import settings_of, varied_name
from nmt_repro.config.lineage import (
    borrowing_problem,
    drafts_problem,
    lineage,
    parent_problem,
    subwords_of,
)
from nmt_repro.config.schema import Config, Recipe, Study, System
from nmt_repro.errors import unknown

RESERVED_TARGETS = (
    *("all", "figures", "plan", "benchmark", "translate", "export", "init", "prune", "retrain"),
    *("publish", "fetch", "status", "logs"),
)


class ConfigFault(Exception):
    def __init__(self, keys: Iterable[str], message: str) -> None:
        self.keys, self.message = list(keys), message


def explain(error: Mapping[str, Any]) -> str:
    """One of pydantic's errors, in the user's terms."""
    if error["type"] in ("config", "unknown_key"):
        return error["msg"]
    if error["type"] == "missing":
        return "a value is missing."
    if error["type"] == "tuple_type":
        return f"expected a list, as `[a, b]`, not {error['input']!r}."
    if error["type"] in ("model_type", "dict_type"):
        return f"expected settings, as `key: value`, not {error['input']!r}."
    return f"{error['msg'].replace('Input should', 'should')}, not {error['input']!r}."


def explain_first(error: ValidationError) -> str:
    """Explains the first error and names its key, which the place of the fault does not tell."""
    first = error.errors()[0]
    return ": ".join([*first.get("ctx", {}).get("keys", ())[-1:], explain(first)])


def check_names(config: Config) -> None:
    _check_file_names(config)
    require(["run"], "study", config.run, config.studies | config.paper_targets)
    for name, paper in config.papers.items():
        require(["papers", name, "studies"], "study", paper.studies, config.studies)
    for name, system in config.systems.items():
        require(keys := ["systems", name, "drafts"], "system", system.drafts, config.systems)
        if problem := drafts_problem(config, system):
            raise ConfigFault(keys, problem)
        require([*keys[:2], "dataset"], "dataset", filter(None, [system.dataset]), config.datasets)
        if parent := system.init_from:
            for kind in ("dataset", "recipe", "system"):
                known = getattr(config, f"{kind}s")
                require([*keys[:2], "init_from", kind], kind, [getattr(parent, kind)], known)
    for name in config.systems:
        names, keys = lineage(config, name), ["systems", name, "init_from"]
        if len(set(names)) < len(names):
            raise ConfigFault(keys, f"no system can start from itself: {' from '.join(names)}.")
        if names[1:] and config.systems[names[-1]].translations:
            raise ConfigFault(keys, f"{names[-1]} is not trained, so it has no weights.")
    swept = config.swept_systems
    for name, study in config.studies.items():
        keys = ["studies", name]
        if name in RESERVED_TARGETS or name in config.paper_targets:
            raise ConfigFault(keys, f"'{name}' is reserved. Give the study another name.")
        for listed in swept.intersection(study.systems):
            message = (
                f"'{listed}' is a sweep's, and sees no test set. Define a system with its value."
            )
            raise ConfigFault([*keys, "systems"], message)


def with_paper_seeds(config: Config) -> Config:
    seeded = {
        name: config.studies[name].model_copy(update={"seeds": paper.seeds})
        for paper in config.papers.values()
        for name in paper.studies
        if paper.seeds and "seeds" not in config.studies[name].model_fields_set
    }
    return config.model_copy(update={"studies": config.studies | seeded})


def check_study(config: Config, name: str, study: Study) -> None:
    keys = ["studies", name]
    require([*keys, "datasets"], "dataset", study.datasets, config.datasets)
    require([*keys, "systems"], "system", study.systems, config.systems)
    if study.baseline_system not in study.systems:
        message = unknown("system", study.baseline_system, study.systems)
        raise ConfigFault([*keys, "baseline"], f"among this study's systems, {message}")
    for system in study.systems:
        _check_translations(config, study, system)
    if trained := trained_systems(config, study):
        _check_trainings(config, study, trained, keys)
        for system in study.systems:
            seeds = config.systems[system].translated_seeds
            meets_trainings = system == study.baseline_system or study.baseline_system in trained
            if seeds[1:] and meets_trainings and set(seeds) != set(study.seeds):
                message = f"{system} has a file for each of the seeds {seeds}, so list those."
                raise ConfigFault([*keys, "seeds"], message)
    if study.equal == "compute" and not set(study.systems) <= set(trained):
        message = (
            "the compute of finished translations is not known. Compare those in another study."
        )
        raise ConfigFault([*keys, "equal"], message)
    if study.probe_layer and not trained:
        raise ConfigFault([*keys, "probe_layer"], "this study trains none of its systems.")
    for kind, listed in (("tables", study.tables), ("figures", study.figures)):
        for analysis in set(listed or ()) & impossible_analyses(config, study):
            raise ConfigFault([*keys, kind], f"this study has nothing to show in '{analysis}'.")
    is_simple = len(study.datasets) == 1 and set(study.systems) <= set(trained)
    if name in config.reference_studies:
        if not is_simple:
            raise ConfigFault(
                keys, "this paper's study has one dataset, and trains all its systems."
            )
        if study.tune:
            message = "this paper's study has one recipe. Tune in a study that extends it."
            raise ConfigFault([*keys, "tune"], message)


def probe_layer(config: Config, study: Study) -> int | None:
    if study.probe_layer != "middle":
        return study.probe_layer
    assert study.recipe
    return max(1, config.recipes[study.recipe].decoder_layers // 2)


def recipes_of(study: Study) -> list[str]:
    """The study's own, or else one for each setting of its `tune`."""
    assert study.recipe
    return [varied_name(study.recipe, setting) for setting in settings_of(study.tune)]


def trained_systems(config: Config, study: Study) -> list[str]:
    names = [*study.systems, *(study.sweep.systems if study.sweep else ())]
    return [name for name in dict.fromkeys(names) if not config.systems[name].translations]


def impossible_analyses(config: Config, study: Study) -> set[str]:
    """The tables and figures for which a study lacks the material."""
    trained = [config.systems[name] for name in study.systems]
    trained = [system for system in trained if not system.translations]
    datasets = [config.datasets[name] for name in study.datasets]
    possible = {
        "effects": len(study.systems) > 1,
        "significance": len(study.systems) > 1,
        "by_length": any({*d.test_sets} & {*d.sets_with_source} for d in datasets),
        "length_ratio": any({*d.metrics} & {*WORD_BLEUS} for d in datasets),
        "sweep": study.sweep,
        "tuning": study.tune,
        "trainings": trained,
        "costs": trained,
        "probe": study.probe_layer,
        "claims": study.claims,
        "learning_curves": trained,
        "agreement": any(system.reverse_decoder for system in trained),
    }
    return {name for name, material in possible.items() if not material}


def require(keys: list[str], kind: str, names: Iterable[str], known: Mapping[str, object]) -> None:
    for name in names:
        if name not in known:
            raise ConfigFault(keys, unknown(kind, name, known))


def _check_file_names(config: Config) -> None:
    for name, file in config.files.items():
        if file.file:
            raise ConfigFault(["files", name, "file"], "give a path, a pattern or a url here.")
    for keys, file in config.named_files():
        require(keys, "file", [file.file] if file.file else [], config.files)


def _check_translations(config: Config, study: Study, name: str) -> None:
    """Finished translations are keyed `SET`, or `DATASET/SET` where that is ambiguous."""
    translations = config.systems[name].translations
    if not translations:
        return
    in_study = [(d, s) for d in study.datasets for s in config.datasets[d].test_sets]
    anywhere = {
        f"{d}/{s}": None for d, dataset in config.datasets.items() for s in dataset.test_sets
    }
    anywhere |= {key.partition("/")[2]: None for key in anywhere}
    keys = ["systems", name, "translations"]
    for key in translations:
        require([*keys, key], "test set", [key], anywhere)
        owners = [dataset for dataset, test_set in in_study if test_set == key]
        if len(owners) > 1:
            message = f"{' and '.join(owners)} both have this set. Write {owners[0]}/{key}."
            raise ConfigFault([*keys, key], message)
    if not any(s in translations or f"{d}/{s}" in translations for d, s in in_study):
        raise ConfigFault(keys, f"none of these is a test set of {' or '.join(study.datasets)}.")


def _check_trainings(config: Config, study: Study, systems: list[str], keys: list[str]) -> None:
    if study.recipe is None:
        raise ConfigFault(keys, f"a `recipe` is needed to train {systems[0]}.")
    require([*keys, "recipe"], "recipe", [study.recipe], config.recipes)
    for base, name, dataset in product(recipes_of(study), systems, study.datasets):
        recipe = _check_training(config, name, base, dataset, [*keys, "systems"])
        layers = config.systems[name].decoder_layers or recipe.decoder_layers
        if (probe_layer(config, study) or 0) > layers:
            raise ConfigFault([*keys, "probe_layer"], f"{name} has only {layers} decoder layers.")


def _check_training(config: Config, name: str, base: str, dataset: str, place: list[str]) -> Recipe:
    """Checks a system with a recipe on a dataset, and the trainings that it needs first."""
    system = config.systems[name]
    try:
        recipe = system.laid_over(config.recipes[base])
    except ValidationError as error:
        raise ConfigFault(place, f"{name} with {base}: {explain_first(error)}") from None
    used = f"{base} as {name} changes it" if system.recipe else base
    own, learnt_on = system.dataset or dataset, subwords_of(config, name, dataset)
    if own != dataset and (problem := borrowing_problem(config, own, dataset)):
        raise ConfigFault(["systems", name, "dataset"], problem)
    problems = [
        (dataset, _sets_problem(config.datasets[dataset])),
        (own, _length_problem(config.datasets[own], recipe)),
        (learnt_on, _vocabulary_problem(config.datasets[learnt_on], recipe)),
    ]
    for faulty, problem in problems:
        if problem:
            raise ConfigFault(["datasets", faulty], f"to train with {used}, {problem}.")
    if problem := _system_problem(system, recipe):
        raise ConfigFault(place, f"{name} with {base}: {problem}.")
    for drafter in system.drafts:
        _check_training(config, drafter, base, dataset, place)
    if parent := system.init_from:
        keys = ["systems", name, "init_from"]
        _check_training(config, parent.system, parent.recipe, parent.dataset, keys)
        if problem := parent_problem(config, name, recipe, dataset):
            raise ConfigFault(keys, f"with the recipe {base}, {problem}")
    return recipe


def _sets_problem(dataset: Dataset) -> str | None:
    if not dataset.can_train:
        return "it needs `train`, and a validation set that is given or held out"
    if dataset.sets_with_source != dataset.set_names:
        return "`valid` and every test set need a `source`"
    return None


def _length_problem(dataset: Dataset, recipe: Recipe) -> str | None:
    if dataset.max_length >= recipe.batch_tokens:
        return f"max_length must be below the {recipe.batch_tokens} tokens of a batch"
    return None


def _vocabulary_problem(dataset: Dataset, recipe: Recipe) -> str | None:
    if dataset.vocabulary == "separate" and recipe.share_embeddings == "all":
        return "it needs a joint vocabulary, or the recipe `share_embeddings: decoder`"
    return None


def _system_problem(system: System, recipe: Recipe) -> str | None:
    if not system.reverse_decoder:
        return None
    if (system.k or 1) >= (layers := system.decoder_layers or recipe.decoder_layers):
        return f"k must be below the {layers} decoder layers"
    if recipe.max_epochs == 1 and system.lambda_a and system.agreement_start_fraction:
        return "agreement starts in epoch 2 at the earliest, so set the budget with max_updates"
    return None
