"""For a key in the wrong entry: where it belongs."""

import difflib
from collections.abc import Mapping, Sequence
from typing import Any

from nmt_repro.config.corpora import Dataset
from nmt_repro.config.schema import Config, Recipe, Study, System
from nmt_repro.config.values import Settings

_ENTRIES: dict[str, type[Settings]] = {
    "recipes": Recipe,
    "systems": System,
    "studies": Study,
    "datasets": Dataset,
    "": Config,
}
_HOMES = {
    "recipes": "a recipe, under `recipes:`",
    "systems": "a system, under `systems:`",
    "studies": "a study, under `studies:`",
    "datasets": "a dataset, under `datasets:`",
    "": "the top level, with no indent",
}
# By the place where the key was found and the one where it belongs.
_SHORTCUTS = {
    ("systems", "recipes"): "For this system alone, write `recipe: {{{key}: ...}}`.",
    ("studies", "recipes"): "To try several values, write `tune: {{{key}: [...]}}`.",
    ("studies.tune", "systems"): "A `sweep` tries several values of it.",
}
_ALIKE = 0.8  # a slip of the fingers, and not another word


def misplaced(place: Sequence[Any], key: str, entry: Mapping[str, Any]) -> str | None:
    """`key` is unknown in `entry`, which is at `place`. None if it is a mere misspelling there."""
    found = ".".join(map(str, [*place[:1], *place[2:]]))
    own = "recipes" if found in ("systems.recipe", "studies.tune") else found
    if own not in _ENTRIES:
        return None
    homes: dict[str, str] = {}
    for home in (own, *_ENTRIES):
        homes = dict.fromkeys(_ENTRIES[home].model_fields, home) | homes
    nearest = next(iter(difflib.get_close_matches(key.lower(), homes, 1, _ALIKE)), None)
    if own == "systems" and entry.get("module") and not nearest:
        return f"unknown key '{key}'. For the method's own, write `options: {{{key}: ...}}`."
    if not nearest or homes[nearest] == own:
        return None
    shortcut = _SHORTCUTS.get((found, homes[nearest]), "").format(key=nearest)
    slip = "" if nearest == key else f"unknown key '{key}'. "
    return f"{slip}'{nearest}' belongs to {_HOMES[homes[nearest]]}. {shortcut}".strip()
