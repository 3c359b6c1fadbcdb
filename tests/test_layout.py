"""Imports run downwards, and each name of a module that a rule holds leads somewhere."""

import ast
import re
from importlib.util import find_spec

import pytest

from nmt_repro import paths

# A folder imports only from lower rows. Those in one row share files and records, never imports.
LAYERS = [
    ["cli"],
    ["workflow"],
    ["benchmark"],
    ["planning"],
    ["inspection"],
    ["corpus", "engine", "evaluation", "reporting", "standalone"],
    ["jobs"],
    ["text"],
    ["storage"],
    ["config"],
    ["__init__", "errors", "labels", "paths"],
]
DEPTH = {name: depth for depth, row in enumerate(LAYERS) for name in row}
PACKAGE = paths.SCRIPTS / "nmt_repro"


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_run_downwards():
    upwards = []
    for file in PACKAGE.rglob("*.py"):
        own = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for package, *inside in imports_of(file):
            if package == "nmt_repro" and inside[0] != own and DEPTH[inside[0]] <= DEPTH[own]:
                upwards.append((file, inside))
            is_heavy = package in ("torch", "fairseq", "nmt_repro_fairseq")
            if is_heavy and own not in ("engine", "benchmark", "standalone"):
                upwards.append((file, package))
    assert upwards == []


def test_the_plugin_imports_nothing_of_the_workflow():
    files = (paths.SCRIPTS / "nmt_repro_fairseq").rglob("*.py")
    packages = {package for file in files for package, *_ in imports_of(file)}
    assert "fairseq" in packages and "nmt_repro" not in packages


def test_the_modules_that_rules_name_exist():
    rules = "".join(file.read_text() for file in (paths.PROJECT / "rules").iterdir())
    watched = re.findall(r'"([\w/.]+)"', " ".join(re.findall(r"(?s)paths\.code\((.*?)\)", rules)))
    assert len(watched) > 5 and all(map(paths.code, watched))
    with pytest.raises(FileNotFoundError):
        paths.code("text/moved")
    called = re.findall(r"nmt_repro\.jobs\.call ([\w.]+)\.\w+ ", rules)
    assert len(called) > 20 and all(find_spec(f"nmt_repro.{module}") for module in called)
