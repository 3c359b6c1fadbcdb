"""Checks a system's `module` and `options` by reading the module, which only a job can import."""

import ast
from pathlib import Path

from nmt_repro import paths
from nmt_repro.config.schema import MethodSettings
from nmt_repro.errors import UserError, unknown
from nmt_repro.jobs.method_code import FOLDER, parse


def check_module(system: str, method: MethodSettings) -> None:
    folders = (paths.SCRIPTS / "nmt_repro_fairseq" / "methods", FOLDER)
    files = {file.stem: file for folder in folders for file in folder.glob("[!_]*.py")}
    if method.module not in files:
        message = unknown("module", str(method.module), files)
        raise UserError(f"systems.{system}.module: {message} Your own go into {folders[1]}/.")
    file = files[method.module]
    if (build := _build_of(file)) is None:
        return
    names = [argument.arg for argument in (*build.args[1:], *build.kwonlyargs)]
    for name in method.options:
        if name not in names and not build.kwarg:
            raise UserError(f"systems.{system}.options: for {file}, {unknown('key', name, names)}")
    for argument in build.args[1 : len(build.args) - len(build.defaults)]:
        if argument.arg not in method.options:
            raise UserError(f"systems.{system}.options: {file} needs a value for '{argument.arg}'.")


def _build_of(file: Path) -> ast.arguments | None:
    """The parameters of `Model.build`, or None where it inherits them from another method."""
    for model in parse(file).body:
        if isinstance(model, ast.ClassDef) and model.name == "Model":
            for member in model.body:
                if isinstance(member, ast.FunctionDef) and member.name == "build":
                    return member.args
            is_direct = [ast.unparse(base) for base in model.bases] == ["Method"]
            return ast.arguments([], [], None, [], [], None, []) if is_direct else None
    raise UserError(f"{file} has no class called Model.")
