"""Small corpora and configs, and the real ./reproduce."""

import csv
import subprocess
import time
from itertools import islice
from pathlib import Path

from nmt_repro.config.loading import load_config
from nmt_repro.corpus.grammar import sentence_pairs
from nmt_repro.paths import PROJECT
from nmt_repro.planning.plan import Plan
from nmt_repro.text.reading.lines import write_lines

REFERENCE = ["the red boat left the harbour", "we ate soup at noon"]

OWN_CORPUS = """\
run: [mine]
datasets:
  own:
    languages: [de, en]
    train: {source: train.de, target: train.en}
    valid: {source: valid.de, target: valid.en}
    test:
      news: {source: news.de, target: news.en}
studies:
  mine:
    datasets: [own]
    recipe: smoke
    systems: [transformer, funmt]
"""


def write_corpus(folder=Path(), **sizes):
    pairs = sentence_pairs(seed=7)
    for name, size in ({"train": 300, "valid": 12, "news": 15} | sizes).items():
        for language, lines in zip(
            ("de", "en"), zip(*islice(pairs, size), strict=True), strict=True
        ):
            write_lines(folder / f"{name}.{language}", lines)


def config_of(*texts):
    """The config that these files, laid over each other, make."""
    files = [Path(f"mine{index or ''}.yaml") for index in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text, encoding="utf-8")
    return load_config(files)


def runs_of(*texts):
    return {run.system: run for run in Plan(config_of(*texts)).runs("mine")}


def reproduce(folder, *arguments, succeeds=True, project=PROJECT):
    done = subprocess.run(
        [project / "reproduce", *map(str, arguments)],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (done.returncode == 0) == succeeds, done.stdout
    return done.stdout


def read_csv(path, **where):
    with Path(path).open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if where.items() <= row.items()]


def stamps(folder, pattern="*"):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob(pattern) if path.is_file()}


def copy_of_project(folder):
    """With the files' times, as `cp -a` makes it."""
    names = ("Snakefile", "reproduce", "config.yaml", "configs", "envs", "profiles", "rules")
    folder.mkdir(parents=True)
    subprocess.run(
        ["cp", "-a", *names, "slurm", "VERSION", "workflow_scripts", folder],
        cwd=PROJECT,
        check=True,
    )
    return folder


def wait_for(condition, process):
    """Polls while `process` lives, for ten minutes at most."""
    for _ in range(6000):
        if found := condition():
            return found
        assert process.poll() is None, "the workflow ended first"
        time.sleep(0.1)
    raise TimeoutError
