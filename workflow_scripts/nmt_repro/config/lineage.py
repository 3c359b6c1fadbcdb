"""Checks that a system fits the dataset that it borrows, and the run that it starts from."""

from typing import Any

from nmt_repro.config.schema import Config, Recipe, System

# These decide the words that a score counts, so they must be those of the study's dataset.
_SCORED = ("languages", "lowercase", "tokenizers", "split_hyphens", "straighten_apostrophes")
_SIZES = ("width", "ffn_width", "heads", "normalize_before", "share_embeddings")
_ENCODER = ("encoder", "branches", "branch_depth", "reducer")


def lineage(config: Config, name: str) -> list[str]:
    """Returns the system and its ancestors. If they form a circle, the last is a repeat."""
    names = [name]
    while (parent := config.systems[names[-1]].init_from) and len(set(names)) == len(names):
        names.append(parent.system)
    return names


def drafts_problem(config: Config, system: System) -> str | None:
    for name in system.drafts:
        drafter = config.systems[name]
        if drafter.drafts or drafter.translations:
            return f"{name} must be trained, and on no drafts itself."
        if system.init_from or drafter.init_from:
            return "neither a system with drafts nor one that writes them can have `init_from`."
        if drafter.dataset != system.dataset:
            return f"{name} needs the same `dataset`, since drafts are written in its subwords."
    return None


def borrowing_problem(config: Config, own: str, studied: str) -> str | None:
    """`own` is the system's dataset."""
    datasets = config.datasets[own], config.datasets[studied]
    if not (datasets[0].train or datasets[0].generated):
        return f"{own} has no `train`."
    for key in _SCORED:
        if (ours := getattr(datasets[0], key)) != (theirs := getattr(datasets[1], key)):
            return (
                f"{own} has `{key.replace('tokenizers', 'tokenizer')}: {_in_yaml(ours)}`, but the "
                f"study scores on {studied}, which has {_in_yaml(theirs)}. They must be alike."
            )
    return None


def subwords_of(config: Config, name: str, dataset: str) -> str:
    """Returns the dataset from which a system's subwords are learnt, in a study of `dataset`."""
    system = config.systems[name]
    if parent := system.init_from:
        return subwords_of(config, parent.system, parent.dataset)
    return system.dataset or dataset


def parent_problem(config: Config, name: str, recipe: Recipe, dataset: str) -> str | None:
    """`recipe` has the system's own keys laid over it, and `dataset` is the study's."""
    child = config.systems[name]
    named = child.init_from
    assert named
    parent = config.systems[named.system]
    ours, theirs = (
        _shape(child, recipe),
        _shape(parent, parent.laid_over(config.recipes[named.recipe])),
    )
    for key in (key for key in ours if ours[key] != theirs[key]):
        return (
            f"the weights of {named.system} with the recipe {named.recipe} do not fit. It has "
            f"`{key}: {_in_yaml(theirs[key])}`, and {name} has {_in_yaml(ours[key])}."
        )
    learnt_on = subwords_of(config, name, dataset)
    if config.datasets[learnt_on].lowercase and not config.datasets[dataset].lowercase:
        return (
            f"the subwords of {learnt_on} have no capitals, which {dataset} needs. Give both "
            "datasets the same `lowercase`."
        )
    return None


def _shape(system: System, recipe: Recipe) -> dict[str, Any]:
    stack = system.encoder_layers or recipe.encoder_layers
    return {
        **{key: getattr(recipe, key) for key in _SIZES},
        **{key: getattr(system, key) for key in _ENCODER},
        "encoder_layers": stack if system.encoder == "stacked" else None,
        "decoder_layers": system.decoder_layers or recipe.decoder_layers,
    }


def _in_yaml(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(value)}]"
    return str(value).lower()
