"""From config files to a checked Config."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from nmt_repro.config.layers import Layer, Stack
from nmt_repro.config.schema import Config
from nmt_repro.config.studies import (
    ConfigFault,
    check_names,
    check_study,
    sweep_systems,
    with_paper_seeds,
)
from nmt_repro.config.yaml_text import parse_yaml
from nmt_repro.errors import UserError
from nmt_repro.paths import BUILT_IN_CONFIGS


def load_config(files: Sequence[Path] = (), overrides: Mapping[str, Any] | None = None) -> Config:
    """The built-in config under the user's `files`, and `--config` values over all."""
    layers = [*_built_in_layers(), *(Layer.read(Path(path)) for path in files)]
    stack = Stack([*layers, Layer("--config", overrides or {})])
    try:
        config = Config.model_validate(stack.merged())
        check_names(config)
        config = _with_checked_studies(with_paper_seeds(config), stack)
    except ValidationError as error:
        first = error.errors()[0]
        keys = [*first["loc"], *first.get("ctx", {}).get("keys", ())]
        raise stack.error([key for key in keys if key != "[key]"], _explain(first)) from None
    except ConfigFault as fault:
        raise stack.error(fault.keys, fault.message) from None
    return config


def parse_overrides(arguments: Iterable[str]) -> dict[str, Any]:
    """Those of `--config`. Snakemake's own reader would turn the name 2024_01 into 202401."""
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
    checked = config.model_copy(update={"systems": dict(config.systems), "studies": {}})
    for name, study in config.studies.items():
        try:
            checked.systems.update(sweep_systems(config, name))
            check_study(checked, name, study)
            checked.studies[name] = study
        except ConfigFault as fault:
            if name in config.run or not stack.is_built_in("studies", name, len(BUILT_IN_CONFIGS)):
                raise
            checked.unusable[name] = str(stack.error(fault.keys, fault.message))
    return checked


def _explain(error: Mapping[str, Any]) -> str:
    if error["type"] == "config":
        return error["msg"]
    if error["type"] == "missing":
        return "a value is missing."
    if error["type"] == "tuple_type":
        return f"expected a list, as `[a, b]`, not {error['input']!r}."
    if error["type"] in ("model_type", "dict_type"):
        return f"expected settings, as `key: value`, not {error['input']!r}."
    return f"{error['msg'].replace('Input should', 'should')}, not {error['input']!r}."
