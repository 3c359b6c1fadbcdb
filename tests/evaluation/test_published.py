"""results/published/ follows from its own records, and the pages quote it as it is."""

import re
import shutil
import statistics
from pathlib import Path

import pytest

from helpers import read_csv
from nmt_repro.evaluation.scores import write_scores
from nmt_repro.labels import mean_and_sd, number
from nmt_repro.paths import PROJECT
from nmt_repro.storage.study_records import StudyRecord

PUBLISHED = PROJECT / "results/published"
PAGES = {  # the studies of each page's tables, in order
    "README.md": ["iwslt14_sample", "multi30k"],
    "docs/measurements.md": ["multi30k_variants", "multi30k_rivals"],
}


def rows_of(study):
    """System, seeds, BLEU on each test set, and the effects on all pooled."""
    [dataset] = StudyRecord.load(PUBLISHED / study / "study.json.gz").datasets.values()
    scores = read_csv(PUBLISHED / study / "scores.csv", metric=dataset.metrics[0])
    whole = "pooled" if dataset.test_sets[1:] else dataset.test_sets[0]
    for system in dict.fromkeys(row["system"] for row in scores if row["test_set"] == whole):
        cells = []
        for name in dataset.test_sets:
            own = [r for r in scores if (r["system"], r["test_set"]) == (system, name)]
            values = [float(row["score"]) for row in own]
            sd = statistics.stdev(values) if values[1:] else None
            cells.append(mean_and_sd(statistics.fmean(values), sd))
        for metric in dataset.metrics:
            where = dict(system=system, metric=metric, test_set=whole)
            for row in read_csv(PUBLISHED / study / "effects.csv", **where) or [{}]:
                numbers = (row.get(name) for name in ("effect", "ci_low", "ci_high"))
                effect, low, high = (text and number(float(text), "+.2f") for text in numbers)
                cells.append(f"{effect} ({low} to {high})" if low else effect or "")
        yield f"| `{system}` | {len(values)} | {' | '.join(cells)} |"


@pytest.mark.parametrize("page", PAGES)
def test_a_page_has_the_published_scores(page):
    rows = re.findall(r"(?m)^\| `\w+` \| \d \|.*", (PROJECT / page).read_text(encoding="utf-8"))
    assert rows == [row for study in PAGES[page] for row in rows_of(study)]


@pytest.mark.slow
@pytest.mark.parametrize("study", sorted(path.name for path in PUBLISHED.iterdir()))
def test_the_scores_follow_from_the_record(study):
    write_scores(Path(shutil.copy(PUBLISHED / study / "study.json.gz", Path())))
    for name in ("scores.csv", "significance.csv", "by_length.csv", "effects.csv"):
        assert read_csv(name) == read_csv(PUBLISHED / study / name)
