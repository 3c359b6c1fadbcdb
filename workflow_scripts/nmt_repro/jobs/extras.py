"""Loads code that only one paper needs, by the name that the paper's config gives it."""

from collections.abc import Callable
from importlib import import_module, util
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.errors import UserError

FOLDER = "paper_extras"


def extra_file(name: str) -> Path:
    """`name` is MODULE.FUNCTION. A module in the working folder comes before a built-in one."""
    own = Path(FOLDER, f"{name.partition('.')[0]}.py")
    if not own.exists() and not (paths.SCRIPTS / own).exists():
        raise UserError(f"`code: {name}` needs the file {own}.")
    return own if own.exists() else paths.SCRIPTS / own


def extra(name: str) -> Callable[..., Any]:
    file, function = extra_file(name), name.partition(".")[2]
    if file.is_absolute():
        module = import_module(f"{FOLDER}.{file.stem}")
    else:
        spec = util.spec_from_file_location(file.stem, file)
        assert spec and spec.loader
        spec.loader.exec_module(module := util.module_from_spec(spec))
    if not hasattr(module, function):
        raise UserError(f"{file} has no function {function}.")
    return getattr(module, function)
