"""Rules that a user adds behave as in any Snakemake workflow."""

import re
from pathlib import Path

import pytest

from helpers import copy_of_project, reproduce, stamps
from nmt_repro.paths import PROJECT

pytestmark = pytest.mark.slow

RULES = """
rule greeting:
    input: "name.txt"
    output: "extra.txt"
    params: word="hello"
    shell: "python greet.py {params.word} < {input} > {output}"

rule plots:
    input: "extra.txt"
    output: "plots/extra.txt"
    shell: "cp {input} {output}"

rule constant:
    output: "results/studies/mine/constant.txt"
    run: open(output[0], "w").close()
"""


def test_added_rules_run_again_for_snakemakes_own_reasons_and_no_others(tmp_path):
    def build():
        targets = ["extra.txt", "plots", "results/studies/mine/constant.txt"]
        reproduce(project, *targets, project=project)
        return (project / "plots/extra.txt").read_text()

    project = copy_of_project(tmp_path / "project")
    snakefile = project / "Snakefile"
    snakefile.write_text(snakefile.read_text() + RULES)
    (project / "greet.py").write_text("import sys, marks; print(sys.argv[1], input() + marks.END)")
    (project / "marks.py").write_text("END = '!'")
    (project / "name.txt").write_text("Ann")
    assert build() == "hello Ann!\n"
    before = stamps(project, "*extra.txt"), stamps(project / "results")
    build()
    assert (stamps(project, "*extra.txt"), stamps(project / "results")) == before
    snakefile.write_text(snakefile.read_text().replace("hello", "goodbye"))
    assert build() == "goodbye Ann!\n"
    (project / "name.txt").write_text("Bo")
    assert build() == "goodbye Bo!\n"
    assert stamps(project / "results") == before[1]


def test_the_example_in_the_manual_reads_a_studys_scores(tmp_path):
    project = copy_of_project(tmp_path / "project")
    page = (PROJECT / "docs/reruns.md").read_text()
    [example] = re.findall(r"(?s)```python\n(rule .*?)```", page)
    with Path(project, "Snakefile").open("a") as file:
        file.write(f"\n{example}")
    jobs = reproduce(project, "plots/bleu.csv", "--dry-run", project=project)
    assert re.search(r"(?m)^bleu_rows +1$", jobs) and re.search(r"(?m)^compare_systems +1$", jobs)
