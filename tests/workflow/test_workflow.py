"""./reproduce on a user's own files, with the real Snakemake and its environments."""

import json
import os
import re
import shutil
import signal
import subprocess
from itertools import islice
from pathlib import Path

import pytest
import sacrebleu

from helpers import OWN_CORPUS, REFERENCE, read_csv, reproduce, stamps, write_corpus
from nmt_repro.corpus.grammar import sentence_pairs
from nmt_repro.paths import PROJECT
from nmt_repro.text.reading.lines import read_lines, write_lines
from servers import serving

pytestmark = pytest.mark.slow

WITH_VENDOR = OWN_CORPUS.replace("[transformer, funmt]", "[transformer, funmt_aapa5, vendor]") + (
    """systems:\n  vendor: {translations: {news: "vendor's {1} $HOME.en"}}\n"""
)
FINISHED = """\
run: [mine]
datasets:
  own: {languages: [de, en], test: {news: {target: news.en}}}
systems:
  vendor: {translations: {news: vendor.en}}
studies:
  mine: {datasets: [own], systems: [vendor]}
"""
ONE_TABLE = """\
datasets:
  own:
    languages: [de, en]
    train: my pairs.tsv
    segmentation: word
    vocabulary: separate
    metrics: [tokenized_bleu, chrf]
recipes:
  untied: {extends: smoke, share_embeddings: none}
studies:
  mine: {datasets: [own], recipe: untied, systems: [transformer]}
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workflow") / "ann's runs"
    write_corpus(folder)
    shutil.copy(folder / "news.en", folder / "vendor's {1} $HOME.en")
    (folder / "mine.yaml").write_text(WITH_VENDOR)
    reproduce(folder.parent, "-d", folder.name, "--configfile", folder / "mine.yaml")
    return folder


@pytest.fixture
def copy(finished, tmp_path):
    """The finished study, moved, and without Snakemake's memory of it."""
    ignore = shutil.ignore_patterns(".snakemake")
    return shutil.copytree(finished, tmp_path / "copy", symlinks=True, ignore=ignore)


def test_scores_are_those_of_the_stored_translations(finished):
    run = finished / "results/runs/own/smoke/funmt_aapa5/seed1"
    lines, reference = (
        list(read_lines(p)) for p in (run / "translations/last/news.txt", finished / "news.en")
    )
    scores = finished / "results/studies/mine/scores.csv"
    [row] = read_csv(scores, system="funmt_aapa5", test_set="news", metric="chrf")
    assert float(row["score"]) == pytest.approx(sacrebleu.corpus_chrf(lines, [reference]).score)
    assert read_csv(scores, system="vendor", metric="bleu")[0]["score"] == "100.0"

    record = json.loads((run / "run.json").read_text())
    assert record["format_version"] == 1 and record["settings"]["method"]["k"] == 1
    assert (finished / "results/models" / record["fingerprint"] / "checkpoint_last.pt").exists()
    assert record["selection"]["decoding_parameters"] < record["parameters"]


def test_changed_settings_train_anew_and_keep_the_old_model(copy):
    target = "results/runs/own/smoke/transformer/seed1/run.json"
    first, models = (copy / target).read_text(), stamps(copy / "results/models")
    (copy / "lr.yaml").write_text("recipes: {smoke: {extends: smoke, lr: 1e-3}}")
    output = reproduce(copy, target, "--configfile", "mine.yaml", "lr.yaml")
    assert "now means another training (lr: 0.006 -> 0.001)" in output
    assert json.loads((copy / target).read_text())["settings"]["recipe"]["lr"] == 0.001
    assert models.items() <= stamps(copy / "results/models").items()

    shutil.rmtree(copy / ".snakemake")
    assert "Training" not in reproduce(copy, target, "--configfile", "mine.yaml")
    assert (copy / target).read_text() == first


def test_one_table_is_enough_to_train_and_test(tmp_path):
    pairs = islice(sentence_pairs(seed=5), 400)
    write_lines(Path("my pairs.tsv"), ["en\tde", *(f"It’s {en}\t{de}" for de, en in pairs)])
    Path("mine.yaml").write_text(ONE_TABLE)
    reproduce(tmp_path, "results/studies/mine/scores.csv", "--configfile", "mine.yaml")
    stats = Path("results/data/own/stats.json").read_text()
    assert "a perfect translation of test would lose" in stats
    translation = Path("results/runs/own/untied/transformer/seed1/translations/last/test.txt")
    reference = Path("results/data/own/sets/test.ref1")
    lines, references = (list(read_lines(path)) for path in (translation, reference))
    [row] = read_csv("results/studies/mine/scores.csv", test_set="test", metric="chrf")
    assert float(row["score"]) == pytest.approx(sacrebleu.corpus_chrf(lines, [references]).score)
    assert len(lines) == 20


def test_figures_needs_the_study_folder_alone(finished, tmp_path):
    study = Path("results/studies/mine")
    study.mkdir(parents=True)
    shutil.copy(finished / study / "study.json.gz", study)
    reproduce(tmp_path, "figures")
    assert "translations.html" not in (study / "report.html").read_text()  # no record has the text
    shutil.copy(finished / study / "translations.html", study)
    shutil.rmtree(study / "tables")  # a second call draws them as the first did
    reproduce(tmp_path, "figures")
    files = [path.relative_to(finished) for path in stamps(finished / study)]
    assert len(files) > 20
    linked = (study / "report.html").read_text()  # Only this folder has an index to link to.
    (study / "report.html").write_text(re.sub('<nav aria-label="Other reports">.*\n', "", linked))
    assert [path for path in files if path.read_bytes() != (finished / path).read_bytes()] == []


def test_finished_translations_need_no_fairseq_and_follow_their_file(tmp_path):
    Path("mine.yaml").write_text(FINISHED)
    write_lines(Path("news.en"), REFERENCE)
    for lines, expected in [(REFERENCE, "100.00"), ([REFERENCE[0], ""], "43.46")]:
        write_lines(Path("vendor.en"), lines)
        assert expected in reproduce(tmp_path, "--configfile", "mine.yaml")
    jobs = reproduce(tmp_path, "--configfile", "mine.yaml", "--list-conda-envs")
    assert "analysis.yaml" in jobs and "fairseq.yaml" not in jobs


@pytest.mark.parametrize(
    ("config", "arguments", "message"),
    [
        (FINISHED, [], "Error: vendor.en: No such file or directory."),
        (OWN_CORPUS, [], "Error: valid.de: No such file or directory."),
        (FINISHED.replace("systems: [", "sistems: ["), [], "line 7: studies.mine.sistems: unknown"),
        (FINISHED, ["mien"], "unknown target 'mien'. Did you mean 'mine'?"),
        (FINISHED, ["--no-such-option"], "unrecognized arguments: --no-such-option"),
        (FINISHED, ["--cores", "x"], "must be integer or 'all'"),
        (FINISHED, ["--config", "mine.yaml"], "For a file, use --configfile."),
        (FINISHED, ["mine.yaml"], "a config is given as --configfile mine.yaml"),
        (FINISHED, ["-d", "mine.yaml"], "mine.yaml is a file, and -d needs a folder."),
    ],
    ids=["translation", "corpus", "key", "target", "option", "value", "config", "file", "folder"],
)
def test_a_fault_stops_it_with_one_line(tmp_path, config, arguments, message):
    Path("mine.yaml").write_text(config)
    [line] = reproduce(
        tmp_path, *arguments, "--configfile", "mine.yaml", succeeds=False
    ).splitlines()
    assert message in line
    assert not Path("results").exists()


def test_slips_are_named(tmp_path):
    Path("mine.yaml").write_text(OWN_CORPUS.removeprefix("run: [mine]"))
    assert "Add `run: [mine]`" in reproduce(tmp_path, "plan", "--configfile", "mine.yaml")
    assert "Add `run: [mine]`" in reproduce(tmp_path, "-n", "--configfile", "mine.yaml")
    assert "nothing to draw" in reproduce(tmp_path, "figures")

    Path("mine.yaml").write_text(OWN_CORPUS)
    write_corpus()
    write_lines(Path("train.en"), REFERENCE)
    assert "To fix: These files" in reproduce(tmp_path, "plan", "--configfile", "mine.yaml")

    Path("mine.yaml").write_text(FINISHED)
    write_lines(Path("news.en"), REFERENCE)
    write_lines(Path("vendor.en"), ["the red bo@@ at", REFERENCE[1]])
    refusal = reproduce(tmp_path, "--configfile", "mine.yaml", succeeds=False)
    assert refusal.startswith("Error: vendor.en, line 1: ") and "[subword_markers]" in refusal


def test_plain_snakemake_refuses_a_runtime_of_thirty_days():
    Path("cluster").mkdir()
    Path("cluster/config.yaml").write_text("default-resources:\n  runtime: 12:00:00\n")
    command = ["snakemake", "-n", "-s", PROJECT / "Snakefile", "--profile", "cluster"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "config.yaml, line 2" in done.stderr and "Traceback" not in done.stderr


def test_snakemakes_own_errors_are_shown(tmp_path):
    assert "No rule to produce results/no.txt" in reproduce(
        tmp_path, "results/no.txt", succeeds=False
    )


def test_fetch_makes_the_downloads_and_nothing_else(tmp_path):
    write_lines(Path("vendor.en"), REFERENCE)
    with serving({"news.en": "\n".join(REFERENCE).encode()}) as server:
        config = FINISHED.replace("news.en", f'"{server.url}/news.en"')
        Path("mine.yaml").write_text(config.replace("run: [mine]", "run: [demo]"))
        assert "are ready" in reproduce(tmp_path, "fetch", "mine", "--configfile", "mine.yaml")
    made = {"downloads", "logs", "models", "receipts"}  # `models` has the pin of its checksum
    assert {path.name for path in Path("results").iterdir()} == made


def test_snakemake_describes_a_container(tmp_path):
    command = ["snakemake", "-s", PROJECT / "Snakefile", "--containerize"]
    dockerfile = subprocess.check_output(command, text=True)
    assert dockerfile.startswith("FROM ") and dockerfile.count("conda env create") == 3


def test_an_option_that_is_given_twice_counts_twice_or_is_refused(tmp_path):
    Path("a.yaml").write_text("studies: {2024_01: {extends: demo, recipe: smoke}}")
    Path("b.yaml").write_text("studies: {1.10: {extends: demo}}")
    options = ["--configfile", "a.yaml", "--config", "run=2024_01", "--configfile=b.yaml"]
    options += ["-C", "mirrors=[]"]
    assert "demo/smoke/funmt/seed2" in reproduce(tmp_path, "plan", *options)
    assert "results/studies/2024_01/" in reproduce(tmp_path, "-n", *options)
    command = ["snakemake", "-n", "-s", PROJECT / "Snakefile", *options]
    assert "is given twice" in subprocess.run(command, capture_output=True, text=True).stderr


def test_a_costly_run_says_so_before_its_first_job(tmp_path):
    Path("mine.yaml").write_text("studies: {demo: {extends: demo, recipe: funmt_wmt14_big}}")
    command = [PROJECT / "reproduce", "--profile=profiles/gpu", "--configfile", "mine.yaml"]
    command.append("--workflow-profile=none")  # so that it builds no environment
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as driver:
        first = driver.stderr.readline().decode()
        os.killpg(driver.pid, signal.SIGKILL)
    assert re.match(r"This will train 8 models, in about [\d,]{6} GPU-hours \(assumed\)", first)
