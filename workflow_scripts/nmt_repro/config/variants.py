"""The systems that a sweep adds to a config, and the recipes that a tuning adds."""

import math
from typing import Any

from pydantic import ValidationError

from nmt_repro.config.grids import MAX_TRIALS, in_words, settings_of, varied_name
from nmt_repro.config.schema import Config, Recipe, Study, System
from nmt_repro.config.studies import ConfigFault, explain_first, require, trained_systems

OPTION = "options."


def sweep_systems(config: Config, study: str) -> dict[str, System]:
    """One for each value of the study's sweep."""
    if not (sweep := config.studies[study].sweep):
        return {}
    keys, systems = ["studies", study, "sweep"], {}
    require([*keys, "system"], "system", [sweep.system], config.systems)
    base, setting = config.systems[sweep.system], sweep.setting
    if not setting.startswith(OPTION):  # a method's own file tells which options there are
        known = [*System.model_fields, *Recipe.model_fields, *(OPTION + o for o in base.options)]
        if setting in base.options and setting not in known:
            raise ConfigFault([*keys, "setting"], f"for an option, write {OPTION}{setting}.")
        require([*keys, "setting"], "setting", [setting], dict.fromkeys(known))
    _check_effect(config, setting, [*keys, "setting"])
    if len(sweep.systems) < len(sweep.values):
        raise ConfigFault([*keys, "values"], "two of these would name the same folder.")
    for name, value in sweep.systems.items():
        if name in config.systems:
            raise ConfigFault(keys, f"the sweep needs the name '{name}', which a system has.")
        if setting.startswith(OPTION):
            change: dict[str, Any] = {
                "options": base.options | {setting.removeprefix(OPTION): value}
            }
        elif setting in System.model_fields:
            change = {setting: value}
        else:
            change = {"recipe": base.recipe | {setting: value}}
        try:
            systems[name] = base.part(System, **change)
        except ValidationError as error:
            message = f"{setting} = {value}: {explain_first(error)}"
            raise ConfigFault([*keys, "values"], message) from None
    return systems


def tuning_recipes(config: Config, name: str, study: Study) -> dict[str, Recipe]:
    """One for each setting of the study's `tune`."""
    keys = ["studies", name, "tune"]
    if not study.tune:
        return {}
    _check_tuned_systems(config, study, keys)
    for key in study.tune:
        _check_effect(config, key, [*keys, key])
    if study.recipe is None:
        raise ConfigFault(keys, "a `recipe` is needed, whose keys it varies.")
    require([*keys[:2], "recipe"], "recipe", [study.recipe], config.recipes)
    recipes = {}
    for setting in settings_of(study.tune):
        try:
            recipe = config.recipes[study.recipe].part(Recipe, **setting)
        except ValidationError as error:
            raise ConfigFault(keys, f"with {in_words(setting)}: {explain_first(error)}") from None
        varied = varied_name(study.recipe, setting)
        if config.recipes.get(varied, recipe) != recipe:
            raise ConfigFault(keys, f"it needs the name '{varied}', which another recipe has.")
        recipes[varied] = recipe
    return recipes


def _check_effect(config: Config, key: str, keys: list[str]) -> None:
    if key in ("gpu", "cut_outputs"):
        raise ConfigFault(keys, f"`{key}` gives the same training, whatever its value.")
    if key == "precision" and config.precision:
        raise ConfigFault(keys, "the top-level `precision` would replace each of these values.")


def _check_tuned_systems(config: Config, study: Study, keys: list[str]) -> None:
    require([*keys[:2], "systems"], "system", study.systems, config.systems)
    trained = trained_systems(config, study)
    if not (tuned := [name for name in trained if name in study.systems]):
        raise ConfigFault(keys, "this study trains none of its systems.")
    trials = math.prod(map(len, study.tune.values())) * len(tuned) * len(study.datasets)
    if trials > MAX_TRIALS:
        raise ConfigFault(keys, f"it needs {trials:,} trainings, and may have {MAX_TRIALS:,}.")
    if study.sweep and study.sweep.system not in tuned:
        message = f"the sweep takes the best setting of {study.sweep.system}, so list that system."
        raise ConfigFault(keys, message)
    for name in trained:
        system = config.systems[name]
        for key in study.tune:
            if key in system.recipe or getattr(system, key, None):
                raise ConfigFault([*keys, key], f"{name} sets {key} itself, so it cannot be tuned.")
