"""From config files to a checked Config."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from nmt_repro.config.claim_checks import checked_paper, with_claims
from nmt_repro.config.hints import misplaced
from nmt_repro.config.layers import Layer, Stack
from nmt_repro.config.schema import Config
from nmt_repro.config.studies import (
    ConfigFault,
    check_names,
    check_study,
    explain,
    with_paper_seeds,
)
from nmt_repro.config.variants import sweep_systems, tuning_recipes
from nmt_repro.config.yaml_text import parse_yaml
from nmt_repro.errors import UserError
from nmt_repro.paths import BUILT_IN_CONFIGS


def load_config(files: Sequence[Path] = (), overrides: Mapping[str, Any] | None = None) -> Config:
    """The built-in config under the user's `files`, and `--config` values over all."""
    layers = [*_built_in_layers(), *(Layer.read(Path(path)) for path in files)]
    stack = Stack([*layers, Layer("--config", overrides or {})])
    try:
        config = Config.model_validate(stack.merged())
        for paper in (
            paper for layer in _built_in_layers() for paper in layer.entries("papers").values()
        ):
            config.reference_studies.update(
                paper["studies"], paper["numbers"].keys() & config.studies
            )
        check_names(config)
        config = _with_checked_studies(with_paper_seeds(config), stack)
        for name, paper in config.papers.items():
            is_built_in = stack.is_built_in("papers", name, "claims")
            config.papers[name] = checked_paper(config, name, paper, is_built_in)
    except ValidationError as error:
        first = error.errors()[0]
        keys = [*first["loc"], *first.get("ctx", {}).get("keys", ())]
        is_unknown = first["type"] == "unknown_key"
        hint = misplaced(first["loc"], str(keys[-1]), first["input"]) if is_unknown else None
        raise stack.error([key for key in keys if key != "[key]"], hint or explain(first)) from None
    except ConfigFault as fault:
        raise stack.error(fault.keys, fault.message) from None
    config.notes_on_run.extend(_notes_on_run(config, stack.layers[len(BUILT_IN_CONFIGS) :]))
    return config


@cache
def built_in_config() -> Config:
    return load_config()


def parse_overrides(arguments: Iterable[str]) -> dict[str, Any]:
    """Reads the values of `--config`.

    Snakemake's own reader would turn the name 2024_01 into 202401.
    """
    overrides: dict[str, Any] = {}
    for key, equals, text in (argument.partition("=") for argument in arguments):
        if not equals:
            raise UserError("--config takes KEY=VALUE. For a file, use --configfile.")
        overrides[key] = _merged(overrides.get(key), parse_yaml(text, f"--config {key}"))
    return overrides


def _merged(earlier: Any, later: Any) -> Any:
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    return {**earlier, **{key: _merged(earlier.get(key), value) for key, value in later.items()}}


@cache
def _built_in_layers() -> list[Layer]:
    return list(map(Layer.read, BUILT_IN_CONFIGS))


def _with_checked_studies(config: Config, stack: Stack) -> Config:
    """A user's `cpu` or `wmt17_en_de` need not suit the built-in studies that nobody runs."""
    growing = {"systems": dict(config.systems), "recipes": dict(config.recipes), "studies": {}}
    checked = config.model_copy(update=growing)
    for name, study in config.studies.items():
        try:
            checked.systems.update(sweep_systems(config, name))
            checked.recipes.update(tuning_recipes(checked, name, study))
            check_study(checked, name, study)
            checked.studies[name] = with_claims(checked, name, study)
        except ConfigFault as fault:
            if name in config.run or not stack.is_built_in("studies", name):
                raise
            checked.unusable[name] = str(stack.error(fault.keys, fault.message))
    return checked


def _notes_on_run(config: Config, layers: Sequence[Layer]) -> list[str]:
    """`layers` are the user's."""
    if not any(layer.values for layer in layers) or any(x.values.get("run") for x in layers):
        return []
    own = [name for layer in layers for name in layer.entries("studies")]
    if own and set(own) <= set(config.run):
        return []
    advice = f"Add `run: [{own[0]}]` for your study." if own else "Name a study to run another."
    return [f"Your config has no `run:`. This is for the {' and '.join(config.run)}. {advice}"]
