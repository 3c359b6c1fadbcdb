"""The wheel, installed by pip and used far from the checkout: init, a study, translate, export."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import read_csv, write_corpus
from nmt_repro.paths import PROJECT, VERSION
from nmt_repro.text.reading.lines import read_lines

pytestmark = pytest.mark.slow

RUN = "results/runs/my_corpus/smoke/funmt/seed1"
SOURCE = "results/data/my_corpus/sets/test.src"
# Long enough for answers that differ, and that end before their limit.
LONGER = """\
recipes:
  smoke: {extends: demo, max_updates: 160, beam: 3, selections: [last_five, last]}
studies:
  mine: {extends: mine, systems: [transformer, funmt], tables: [scores], figures: [by_length]}
"""
PLAIN = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def call(*command, folder=None, given=b"", succeeds=True):
    """What it prints, or its message where it should fail."""
    done = subprocess.run(command, cwd=folder, env=PLAIN, input=given, capture_output=True)
    assert (done.returncode == 0) == succeeds, done.stdout.decode() + done.stderr.decode()
    assert b"Traceback" not in done.stderr
    assert not str(command[0]).endswith("nmt-repro") or b"| INFO |" not in done.stderr
    return (done.stdout if succeeds else done.stderr).decode()


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install") / "ann's tools"
    pip = [sys.executable, "-m", "pip"]
    call(*pip, "wheel", "--no-deps", f"--wheel-dir={folder.parent}", PROJECT)
    call(sys.executable, "-m", "venv", "--without-pip", folder)
    call(*pip, f"--python={folder}", "install", "--no-index", *folder.parent.glob("*.whl"))
    return folder / "bin/nmt-repro"


@pytest.fixture(scope="module")
def work(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed") / "my runs"
    folder.mkdir()
    assert "nmt-repro --configfile mine.yaml" in call(command, "init", folder=folder)
    write_corpus(folder, train=2000)
    (folder / "longer.yaml").write_text(LONGER)
    call(command, "--configfile", "mine.yaml", "longer.yaml", folder=folder)
    return folder


@pytest.fixture(scope="module")
def expected(work):
    """The workflow's own translation of the held-out test set."""
    text = (work / RUN / "translations/last_five/test.txt").read_text()
    assert len(set(text.splitlines())) > 50
    assert text != (work / RUN / "translations/last/test.txt").read_text()
    return text


def test_help_and_version_need_no_set_up(command, monkeypatch):
    monkeypatch.setitem(PLAIN, "NMT_REPRO_ENVS", "environments")
    assert call(command, "--version") == f"nmt-repro {VERSION.read_text()}"
    assert call(command, "demo", "-h").startswith("usage: nmt-repro [TARGET...]")
    assert not Path("environments").exists()


def test_our_profiles_and_configs_are_found_from_an_empty_folder(command):
    options = ["--profile", "slurm", "--configfile", "configs/substitutes.yaml"]
    jobs = call(command, "results/runs/demo/demo/funmt/seed1/run.json", "-n", *options)
    assert "slurm" in jobs and "train_model" in jobs


def test_the_starter_config_trains_and_is_never_overwritten(command, work):
    assert read_csv(work / "results/studies/mine/scores.csv", system="funmt", test_set="test")
    versions = json.loads((work / RUN / "run.json").read_text())["versions"]
    assert versions["nmt-repro"] == VERSION.read_text().strip()
    assert "mine.yaml exists already" in call(command, "init", folder=work, succeeds=False)


def test_translate_answers_each_line_as_the_workflow_does(command, work, expected):
    first, *rest = read_lines(work / SOURCE)
    entity = f"&#{ord(first[0])};{first[1:]}"
    given = "\r\n".join([f"\ufeff{first}", *rest, "", " ", entity]).encode()
    answer = call(command, "translate", work / RUN, given=given)
    assert answer == f"{expected}\n\n{expected.splitlines()[0]}\n"


def test_translate_takes_files_and_another_selection(command, work):
    shutil.copy(work / SOURCE, "my text")
    label, options = RUN.removeprefix("results/runs/"), ["-d", work, "--selection", "last"]
    assert call(command, "translate", label, *options, "my text", "-o", "my answer") == ""
    assert Path("my answer").read_text() == (work / RUN / "translations/last/test.txt").read_text()


def test_separate_accents_are_named_and_too_long_a_line_leaves_no_output(command, work):
    given = "Ko\N{COMBINING DIAERESIS}nig\n".encode() + b"Hund " * 1024
    message = call(command, "translate", work / RUN, "-o", "out", given=given, succeeds=False)
    assert "Warning: standard input, line 1: not in Unicode's composed form" in message
    assert "standard input, line 2" in message and "at most 1,023" in message
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("system", "toolkit"),
    [("transformer", "fairseq"), ("funmt", "fairseq"), ("funmt", "ctranslate2")],
)
def test_an_export_translates_as_the_workflow_does(command, work, system, toolkit):
    run = work / RUN.replace("funmt", system)
    expected = (run / "translations/last_five/test.txt").read_text()
    call(command, "export", run, "made", "--to", toolkit)
    folder, source = Path("made").rename("moved"), (work / SOURCE).read_bytes()
    assert call(sys.executable, folder / "translate.py", given=source) == expected
    refusal = call(sys.executable, folder / "translate.py", given=b"a\rb\r", succeeds=False)
    assert "standard input, line 1: its lines end in CR alone" in refusal
    if (system, toolkit) == ("funmt", "fairseq"):
        subwords = call(sys.executable, folder / "translate.py", "--subwords", given=source)
        stock = [sys.executable, "-m", "fairseq_cli.interactive", ".", "--path=model.pt"]
        stock += ["-s", "src", "-t", "tgt", "--beam=3", "--remove-bpe=sentencepiece", "--cpu"]
        printed = call(*stock, folder=folder, given=subwords.partition("\n")[0].encode())
        words = next(read_lines(work / RUN / "translations/last_five/test.txt"))
        assert f"\t{words}\n" in printed
