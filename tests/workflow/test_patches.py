"""Patches of Snakemake fail loudly, and a cheap rule's code is all that its module imports."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest

from nmt_repro import paths
from nmt_repro.errors import UserError
from nmt_repro.workflow.code_inputs import with_imports
from nmt_repro.workflow.patches import patch, replace
from nmt_repro.workflow.slurm_options import check_options
from nmt_repro.workflow.staleness import is_built_in


@pytest.fixture
def job_class():
    class Job:
        def run(self, threads):
            return threads

        @property
        def tries(self):
            return 1

    return Job


def test_a_patch_is_given_the_original(job_class):
    patch(job_class, "run", "self, threads")(lambda run, job, threads: run(job, threads) + 10)
    patch(job_class, "tries", "self")(lambda tries, job: tries(job) + 1)
    assert (job_class().run(2), job_class().tries) == (12, 2)


def test_a_patch_that_would_have_no_effect_stops_the_workflow(job_class):
    with pytest.raises(SystemExit, match=r"Job\.start is gone"):
        patch(job_class, "start", "self")
    with pytest.raises(SystemExit, match=r"Job\.name is gone"):
        replace(job_class, "name", "")
    with pytest.raises(SystemExit, match=r"takes \(self, threads\) in place of \(self\)"):
        patch(job_class, "run", "self")
    subclass = type("GroupJob", (job_class,), {"run": None})
    with pytest.raises(SystemExit, match=f"{subclass.__name__} has a run of its own"):
        patch(job_class, "run", "self, threads")


def test_an_option_that_a_later_slurm_plugin_adds_is_refused():
    @dataclass
    class Settings:
        qos: str | None = None
        new_idea: bool = False

    check_options(Settings(qos="long"))
    with pytest.raises(UserError, match="--slurm-new-idea would have no effect"):
        check_options(Settings(new_idea=True))


def test_each_of_our_rules_is_known_as_ours():
    """Any other would run again when a file's time or a comment changes."""
    text = "".join(file.read_text() for file in (paths.PROJECT / "rules").glob("*.smk"))
    rules = re.findall(r"(?m)^rule (\w+):\n((?: .*\n)+)", text)
    with_output = [
        SimpleNamespace(name=name, shellcmd=body.partition("shell:")[2], output=True)
        for name, body in rules
        if "output:" in body
    ]
    assert len(with_output) > 20
    assert [rule.name for rule in with_output if not is_built_in(rule)] == []


def test_the_imports_that_are_followed_are_those_that_python_parses():
    def imported(file):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert not node.level, f"{file} has a relative import"
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)

    def file_of(name):
        path = paths.SCRIPTS.joinpath(*name.split("."))
        files = filter(Path.exists, (path / "__init__.py", path.with_suffix(".py")))
        return next(files, None) or file_of(name.rpartition(".")[0])  # of a function or a class

    for module in (paths.SCRIPTS / "nmt_repro").rglob("*.py"):
        parsed = {file_of(name) for name in imported(module) if name.startswith("nmt_repro.")}
        assert parsed <= with_imports(module)
    [report] = paths.code("reporting.report")
    names = {file.name for file in with_imports(Path(report))}
    assert {"labels.py", "study.html.j2"} <= names and "train.py" not in names
