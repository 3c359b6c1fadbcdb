"""The papers' folders of format 1 open, and give the numbers that they gave.

The archive has both whole run matrices with made-up statistics, as commit 4c901cd stored them, and
the CSV files that it computed from those.
"""

import tarfile
from pathlib import Path

import pytest

from browser import broken_links
from helpers import read_csv, reproduce
from nmt_repro.storage.study_records import StudyRecord
from stored import FORMATS

STUDY = Path("results/studies/funmt_iwslt14/study.json.gz")
# The rule for intervals has been corrected since, and a sweep's figure names each of its systems.
CHANGED = {"controls": {"ci_low", "ci_high"}, "figure2": {"system"}}
OF_A_CLAIM = ("id", "unit", "claimed", "effect", "seeds")


def cells(rows, columns):
    def value(text):
        try:
            return round(float(text), 4)
        except ValueError:
            return text

    return {tuple(value(row[column]) for column in columns) for row in rows}


@pytest.mark.slow
def test_all_tables_figures_and_effects_are_made_again_with_their_numbers(tmp_path):
    with tarfile.open(FORMATS / "1/folders/papers-4c901cd.tar.xz") as archive:
        archive.extractall(filter="data")
    pins = {file: read_csv(file) for file in Path("results").rglob("*.csv")}
    assert len(pins) == 22 + 2 + 2  # with each paper's controls and claims
    for file in pins:
        file.unlink()
    # This study was also run on its own, with a plan that the upgrade must not replace.
    own = StudyRecord.load(Path("results/papers/funmt/records/scores-funmt_iwslt14.json.gz"))
    own.model_copy(update={"max_seeds": 10}).save(STUDY)
    reproduce(tmp_path, "figures")
    for file, rows in pins.items():
        kept = (
            OF_A_CLAIM if file.stem == "claims" else rows[0].keys() - CHANGED.get(file.stem, set())
        )
        assert cells(rows, kept) <= cells(read_csv(file), kept), file
    assert not broken_links(Path("results"))
    assert StudyRecord.load(STUDY).max_seeds == 10
