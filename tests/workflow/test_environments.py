"""Each environment holds exactly what envs/ pins."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest

from nmt_repro.paths import PROJECT


def spelt(name):
    return re.sub("[_.]", "-", name).lower()


def pinned(*files):
    text = "".join((PROJECT / "envs" / file).read_text() for file in files)
    pins = re.findall(r"(?m)^\s*(?:- )?([\w.-]+)(?:\[[\w,]+\])?(==?)([\w.]+)", text)
    return {f"{spelt(name)}{equals}{version}" for name, equals, version in pins}


def installed(prefix):
    """With one `=` for conda's packages, and two for pip's."""
    for file in prefix.glob("conda-meta/*.json"):
        package = json.loads(file.read_text())
        yield f"{spelt(package['name'])}={package['version']}"
    for file in prefix.glob("lib/python3.*/site-packages/*.dist-info/INSTALLER"):
        name, _, version = file.parent.stem.rpartition("-")
        if file.read_text().strip() == "pip" and name not in ("pip", "setuptools"):
            yield f"{spelt(name)}=={version}"


@pytest.mark.parametrize(
    ("files", "prefix"),
    [
        (["driver.txt", "driver-conda.txt"], lambda: Path(shutil.which("snakemake")).parents[1]),
        (["fairseq.yaml"], lambda: Path(sys.base_prefix)),
        (["analysis.yaml"], lambda: Path(Path(sys.prefix, "analysis.yaml.prefix").read_text())),
        (["tests.txt"], lambda: Path(sys.prefix)),
    ],
    ids=["driver", "fairseq", "analysis", "tests"],
)
def test_every_installed_package_is_pinned(files, prefix):
    found = set(installed(prefix()))
    assert len(found) > 10
    assert not (unpinned := sorted(found - pinned(*files))), "\n".join(["Pin these:", *unpinned])


def test_the_cuda_environment_has_the_pins_of_the_cpu_one():
    [for_export] = pinned("fairseq.yaml") - pinned("fairseq-cuda.yaml")
    assert for_export.startswith("ctranslate2==")


def test_environments_agree_on_the_packages_that_the_project_itself_uses():
    pins = {}
    for file in (PROJECT / "envs").glob("*.*"):
        own = re.sub(r"(?s)# What those need:.*?(- pip:|$)", "", file.read_text())
        for name, version in re.findall(r"^[ -]*([\w.\[\],-]+)==?([\d.]+)(?:=\w+)?$", own, re.M):
            pins.setdefault(name, set()).add(version)
    assert pins["sacrebleu[ja,ko]"] == {"2.6.0"}
    assert {name for name, versions in pins.items() if len(versions) > 1} == {"python"}
