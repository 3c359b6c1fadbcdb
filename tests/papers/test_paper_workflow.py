"""The papers' targets with the real Snakemake: at full scale as a dry run, and a slice for real."""

import re
import shutil
from pathlib import Path

import pytest

from browser import broken_links
from helpers import read_csv, reproduce, stamps
from nmt_repro.paths import PROJECT

pytestmark = pytest.mark.slow

SLICE = """\
papers: {funmt: {seeds: [1]}, parallel_attention: {seeds: [1]}}
datasets:
  rehearsal_nist: {extends: rehearsal_nist, generated: {train: 200, valid: 10, test: {mt03: 60}}}
recipes:
  rehearsal_big: {extends: rehearsal_big, max_updates: 10, selections: [overall]}
  rehearsal_iwslt16: {extends: rehearsal_iwslt16, max_epochs: 1}
studies:
  funmt_wmt14_en_de: {extends: funmt_nist_big}
"""


def trainings(output):
    return int((re.search(r"^train_model +(\d+)$", output, re.MULTILINE) or [0, 0])[1])


def test_without_a_licence_the_rest_of_both_papers_resolves(tmp_path):
    output = reproduce(tmp_path, "-n", "funmt_paper", "parallel_attention_paper")
    assert trainings(output) == 3 * (5 + 6 + 5 + 8 + 3)  # IWSLT14, WMT and rivals; WMT14 and 16
    assert output.count("Left out, since nist_zh_en lacks corpora/nist/train.zh") == 1


@pytest.mark.parametrize(
    ("target", "claim", "expected"),
    [("funmt_paper", "iwslt14", 6), ("results/papers/funmt/claims.csv", "training_speed", 0)],
)
def test_a_paper_that_is_named_as_a_target_trains_for_its_chosen_claims_alone(
    tmp_path, target, claim, expected
):
    choice = f"papers={{funmt: {{claims: [{claim}]}}}}"
    assert trainings(reproduce(tmp_path, "-n", target, "--config", choice)) == expected


@pytest.mark.parametrize(
    ("target", "expected"), [("funmt/tables/table7.tex", 9), ("funmt/tables/table1.md", 1)]
)
def test_one_table_trains_only_what_it_needs(tmp_path, target, expected):
    options = ["--configfile", PROJECT / "configs/substitutes.yaml"]
    assert trainings(reproduce(tmp_path, "-n", f"results/papers/{target}", *options)) == expected


def test_a_slice_of_the_rehearsal_and_a_report_of_it(tmp_path):
    Path("slice.yaml").write_text(SLICE)
    options = ["--configfile", PROJECT / "configs/rehearsal.yaml", "slice.yaml"]
    funmt, parallel = Path("results/papers/funmt"), Path("results/papers/parallel_attention")
    targets = [funmt / f"tables/table{n}.md" for n in (1, 5, 8)] + [
        parallel / "figures/figure5.pdf"
    ]
    speed = funmt / "records/speed-funmt_wmt14_en_de-seed1.json.gz"
    reproduce(tmp_path, *targets, speed, funmt / "figures/figure3.png", *options)
    assert len(list(Path("results/models").iterdir())) == 3
    assert len(read_csv(next(funmt.glob("ratings/*.csv")))) == 50
    weights = [
        float(row["weight"]) for row in read_csv(parallel / "figures/figure5.csv", query="0")
    ]
    assert sum(weights) == pytest.approx(3 * 8, abs=0.01)

    # `figures` gathers the finished runs of every study that has them.
    models = stamps(Path("results/models"))
    reproduce(tmp_path, "figures", *options)
    assert {row["verdict"] for row in read_csv(funmt / "claims.csv")} == {"not run"}
    assert stamps(Path("results/models")) == models
    assert not broken_links(Path("results"))
    assert "This is a rehearsal." in (funmt / "report.html").read_text()
    states = {row["system"]: row["state"] for row in read_csv(funmt / "tables/table7.csv")}
    assert states == {"funmt": "done", "funmt_k4": "not run", "funmt_k5": "not run"}
    [row] = read_csv(funmt / "tables/table3.csv", quantity="training_speed", system="funmt")
    assert (row["state"], row["published"]) == ("done", "")

    # The records alone are enough to draw it again, with no config.
    expected = {path: path.read_bytes() for path in stamps(funmt)}
    for folder in (funmt, "results/studies"):
        shutil.copytree(
            folder, Path("laptop", folder), ignore=shutil.ignore_patterns("tables", "figures")
        )
    reproduce(tmp_path / "laptop", "figures")
    copies = {path: "laptop" / path for path in expected}
    assert [
        p for p, copy in copies.items() if copy.exists() and copy.read_bytes() != expected[p]
    ] == []
    assert Path("laptop", funmt, "tables/table7.md").exists()
