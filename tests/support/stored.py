"""The records of a tiny study, as a release wrote them. formats/N/ never changes once released."""

import gzip
import json
import shutil
from pathlib import Path

from ruamel.yaml import YAML

from nmt_repro.storage import records, study_records

FORMATS = Path(__file__).parents[1] / "formats"
RUN = Path("results/runs/tiny/smoke/funmt/seed1")
KINDS = {
    "attempts.json": records.Attempts,
    "run.json": records.RunRecord,
    "selection.json": records.SelectionRecord,
    "statistics.json.gz": records.Statistics,
    "stats.json": records.DataStats,
    "study.json.gz": study_records.StudyRecord,
    "training.json": records.TrainingRecord,
}


def restore(version):
    """Into the current folder."""
    shutil.copytree(FORMATS / str(version), Path(), dirs_exist_ok=True)


def with_upgrade_lines(file):
    """Returns the config in a file of an earlier release, with the lines of CHANGELOG.md added."""
    values = YAML(typ="safe").load(file)
    for dataset in values["datasets"].values():
        if dataset.get("remove_overlap") is True:
            dataset["remove_overlap"] = "exact"
        if "extends" not in dataset:
            dataset.setdefault("segmentation", "bpe")
            dataset.setdefault("remove_overlap", False)
            if {"train", "valid"} <= dataset.keys() and "test" not in dataset:
                dataset.setdefault("hold_out", {}).setdefault("sets", "test")
    parallel = {"extends": "parallel_wmt14", "attention_dropout": 0, "activation_dropout": 0}
    values.setdefault("recipes", {}).update(
        parallel_wmt14=parallel,
        parallel_converged={"extends": "parallel_converged", "patience": None},
    )
    values["datasets"]["tatoeba_de_en"] = dict(
        extends="tatoeba_de_en", segmentation="bpe", remove_overlap=False
    )
    return values


def assert_records_open_whole():
    files = list(Path("results").rglob("*.json*"))
    assert {file.name for file in files} == KINDS.keys()
    for file in files:
        text = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        loaded = KINDS[file.name].load(file).model_dump(exclude_unset=True)
        stored = json.loads(text)
        # Two fields are read from elsewhere: the first becomes notes on systems, and attempts.json
        # has the second. Neither says anything in a study without a method file of the user's.
        assert not stored.pop("edited_methods", None) and not stored.pop("method_files", None)
        assert json.loads(json.dumps(loaded, default=list)) == stored, file
