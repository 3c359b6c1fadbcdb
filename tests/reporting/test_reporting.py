"""Tables, figures and the report, from a study with planted scores."""

import gzip
import json
from pathlib import Path

import pandas as pd
import pytest

from helpers import read_csv
from latex import typeset
from nmt_repro.errors import UserError
from nmt_repro.evaluation.scores import write_scores
from nmt_repro.reporting.formats import Table
from nmt_repro.reporting.report import redraw
from nmt_repro.reporting.results import mark_of as mark
from nmt_repro.reporting.sections import Section
from nmt_repro.storage import study_records
from planted import statistics

AWKWARD = r"R&D 100% #1 a_b {x} $y$ <script>alert(1)</script> | ~^\ *"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    dataset = study_records.DatasetSummary(
        description=AWKWARD,
        languages=("de", "en"),
        generated=False,
        test_sets=["2016"],
        metrics=["bleu"],
        length_unit="words",
    )
    swept = {"funmt-k-1": 1, "funmt-k-2": 2}
    record = tmp_path_factory.mktemp("study") / "study.json.gz"
    study_records.StudyRecord(
        key="k",
        name="s",
        description=AWKWARD,
        datasets={"d": dataset},
        recipe="r",
        selections=["last"],
        systems=["NA", "funmt", "mixed", "vendor"],
        baseline="NA",
        seeds=[1, 2],
        sweep=study_records.SweepSummary(system="funmt", setting="k", systems=swept, seeds=[1]),
        tables=["scores", "significance", "by_length", "sweep", "trainings"],
        figures=["significance", "by_length", "learning_curves", "sweep", "agreement"],
        data={},
        statistics=[
            *(statistics("NA", 1, 30), statistics("NA", 2, 34)),
            *(statistics("funmt", 1, 31), statistics("funmt", 2, 41)),
            *(statistics("mixed", 1, 40), statistics("mixed", 2, 30)),
            *(statistics(name, 1, 50 + k, ["valid"]) for name, k in swept.items()),
            statistics("vendor", None, 20, ["2016"]),
        ],
    ).save(record)
    write_scores(record)
    redraw(record)
    return record.parent


def test_scores_are_means_with_sample_sd_and_marks(folder):
    assert (folder / "tables/scores.md").read_text().splitlines()[-4:] == [
        "| last | NA | 32.00 ± 2.83 |",
        "| last | funmt | 36.00 ± 7.07† |",
        "| last | mixed | 35.00 ± 7.07 |",  # better in one seed and worse in the other
        "| – | vendor | 20.00† |",
    ]
    [row] = read_csv(folder / "tables/scores.csv", system="NA", test_set="2016")
    assert (float(row["mean"]), float(row["sd"]), row["n"]) == (32, 2.828427, "2")


def test_seeds_meet_their_own_and_finished_translations_meet_all(folder):
    deltas = [
        (row["system"], row["seed"], float(row["delta"]))
        for row in read_csv(folder / "significance.csv")
    ]
    drawn = read_csv(folder / "figures/significance.csv")
    assert [float(row["delta"]) for row in drawn] == [delta for *_, delta in deltas]
    assert deltas == [
        *[("funmt", "1", 1), ("funmt", "2", 7), ("mixed", "1", 10), ("mixed", "2", -4)],
        *[("vendor", "1", -10), ("vendor", "2", -14)],
    ]


@pytest.mark.parametrize(
    ("p_values", "expected"), [([0.001, 0.009], "†"), ([0.001, 0.01], "*"), ([0.001, 0.05], "")]
)
def test_a_mark_is_that_of_the_weakest_seed(p_values, expected):
    assert mark(pd.DataFrame({"delta": [1, 2], "p_value": p_values})) == expected


def test_the_sweep_shows_validation_scores_and_the_baseline_with_the_same_seeds(folder):
    rows = read_csv(folder / "figures/sweep.csv", test_set="valid")
    assert [(row["value"], float(row["mean"])) for row in rows] == [
        ("1.0", 51),
        ("2.0", 52),
        ("", 30),
    ]


def test_a_methods_named_term_is_in_the_learning_curves_and_in_no_other_figure(folder):
    terms = read_csv(folder / "figures/learning_curves.csv", quantity="term/kl")
    assert {(row["system"], row["value"]) for row in terms} == {("funmt", "0.25")}
    assert not read_csv(folder / "figures/agreement.csv", quantity="term/kl")


def test_an_empty_bucket_has_a_size_and_no_score(folder):
    assert (folder / "tables/by_length.md").read_text().splitlines()[-2:] == [
        "| 11–20 | 0 | – | – | – | – |",
        "| 21–30 | 10 | 32.00 ± 2.83 | 36.00 ± 7.07 | 35.00 ± 7.07 | 20.00 |",
    ]


def test_the_report_is_one_file_in_which_text_stays_text(folder):
    page = (folder / "report.html").read_text()
    assert page.count('src="data:image/png;base64,') == page.count("src=") == 5
    assert "://" not in page and "<link" not in page
    assert "<script>" not in page and "R&amp;D 100%" in page


@pytest.mark.slow
@pytest.mark.parametrize("failed", [{"funmt"}, {"NA"}, {"NA", "funmt", "mixed", "vendor"}])
@pytest.mark.parametrize("seeds", [{2}, {1, 2, None}])
def test_a_failed_run_is_named_and_takes_the_marks_with_it(folder, failed, seeds):
    study = study_records.StudyRecord.load(folder / "study.json.gz")
    for each in list(study.statistics):
        seed = each.run and each.run.seed
        if each.system.partition("-")[0] in failed and seed in seeds:
            study.statistics.remove(each)
            names = dict(dataset="d", system=each.system, seed=seed)
            study.unfinished.append(study_records.Unfinished(**names, state="failed", cause="NaN."))
    study.save(Path("study.json.gz"))
    write_scores(Path("study.json.gz"))
    redraw(Path("study.json.gz"))

    system = min(failed)
    rows = {r.split(" | ")[1]: r for r in Path("tables/scores.md").read_text().splitlines()[6:]}
    assert list(rows) == ["NA", "funmt", "mixed", "vendor"]
    gap = "seed 2 failed" if seeds == {2} else "seeds 1, 2 failed"
    assert gap in rows[system] and "†" not in rows["funmt"]
    assert f"{system} on d: seed 2 failed. NaN." in Path("report.html").read_text()
    assert Path("tables/by_length.md").read_text().count(f"{system} on d, {gap}") == 1


TABLE = Table(
    AWKWARD, AWKWARD, [Section(AWKWARD, ["a", "b"], [[AWKWARD, "1"], ["[x]", "2"]], 1)], None
)


def test_markdown_and_latex_escape_text():
    assert r"R\&D 100% #1 a_b {x} \$y\$ \<script\>" in TABLE.markdown()
    assert r"R\&D 100\% \#1 a\_b \{x\} \$y\$ \ensuremath{<}script" in TABLE.latex()


def test_latex_compiles(folder):
    typeset([TABLE.latex(), *(path.read_text() for path in folder.glob("tables/*.tex"))])


def test_a_record_of_a_later_release_is_refused(folder):
    stored = json.loads(gzip.decompress((folder / "study.json.gz").read_bytes()))
    assert stored["format_version"] == 2
    Path("later.json").write_text(json.dumps(stored | {"format_version": 3}))
    with pytest.raises(UserError, match="newer release"):
        study_records.StudyRecord.load(Path("later.json"))
