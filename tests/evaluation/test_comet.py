"""COMET: what is refused, what it costs to add, and its scores against the library's own."""

import json
import re
import shutil
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from helpers import OWN_CORPUS, config_of, read_csv, reproduce, runs_of, stamps, write_corpus
from nmt_repro.errors import UserError
from nmt_repro.paths import PROJECT
from nmt_repro.storage.hashes import checksum
from nmt_repro.storage.records import CometScores
from nmt_repro.text.reading.lines import read_lines, write_lines


def with_keys(keys):
    return f"datasets: {{own: {{extends: own, {keys}}}}}"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("metrics: [comet, bleu]", "metrics: the first one chooses checkpoints"),
        ("comet_model: a/b", "comet_model: has no effect"),
        ("metrics: [bleu, comet], comet_model: ./folder", "path of a .ckpt file"),
        (
            "metrics: [bleu, comet], test: {t: {target: news.en}}",
            "test.t: COMET needs its `source`",
        ),
    ],
)
def test_what_cannot_work_is_refused(keys, message):
    with pytest.raises(UserError, match=message):
        config_of(OWN_CORPUS, with_keys(keys))


def test_comet_and_its_model_change_the_scores_and_no_training_or_decoding():
    write_corpus()
    changes = [
        "metrics: [bleu]",
        "metrics: [bleu, comet]",
        "metrics: [bleu, comet], comet_model: a/b",
    ]
    runs = [runs_of(OWN_CORPUS, with_keys(keys))["funmt"] for keys in changes]
    assert runs[0].hashes == runs[1].hashes == runs[2].hashes
    assert len({run.key for run in runs}) == 3


@pytest.mark.slow
def test_the_jobs_of_a_study_with_comet():
    write_corpus()
    config_of(OWN_CORPUS, with_keys("metrics: [bleu, comet]"))
    options = ["--configfile", "mine.yaml", "mine1.yaml", "--dry-run", "--sdm", "env-modules"]
    jobs = reproduce(Path(), *options)
    assert re.search("(?m)^fetch_comet +1$", jobs) and re.search("(?m)^comet_run +2$", jobs)


STUDY = """
datasets:
  own:
    extends: own
    metrics: [bleu, comet]
    comet_model: %s
    test: {news: {source: news.de, target: [news.en, other.en]}}
systems:
  vendor: {translations: {news: vendor0.en}}
  seeded: {translations: {news: [vendor1.en, vendor2.en, vendor3.en]}}
studies:
  mine: {extends: mine, systems: [transformer, vendor], tables: [scores, effects], figures: []}
  given: {datasets: [own], systems: [vendor, seeded], tables: [effects], figures: []}
"""


@pytest.fixture
def programs():
    """The folder of those of envs/comet.yaml, which is built if it is missing."""
    command = ["snakemake", "comet.yaml.prefix", "--cores=1", "--directory=located"]
    command += [f"--snakefile={PROJECT}/envs/locate.smk"]
    subprocess.run([*command, f"--workflow-profile={PROJECT}/profiles/default"], check=True)
    return Path(Path("located/comet.yaml.prefix").read_text(), "bin")


@pytest.mark.thorough
def test_scores_are_those_of_comet_score(programs, monkeypatch):
    def make_model(seed):
        script = PROJECT / "tests/support/tiny_comet.py"
        subprocess.run([programs / "python", script, "tiny", str(seed)], check=True)

    def run(model, *targets, **options):
        config_of(OWN_CORPUS, STUDY % model)
        files = ["--configfile", "mine.yaml", "mine1.yaml"]
        return reproduce(Path(), *targets, "--cores", 1, *files, **options)

    def expected(*files):
        """For each file, the mean over its sentences of the mean over their references."""
        scores = []
        for reference in ("news.en", "other.en"):
            command = [programs / "comet-score", "-s", "news.de", "-r", reference, "-t", *files]
            command += ["--model", "tiny/checkpoints/model.ckpt", "--gpus", "0", "--quiet"]
            subprocess.run([*command, "--to_json", "found.json"], check=True)
            found = json.loads(Path("found.json").read_text())
            scores.append([[100 * sentence["COMET"] for sentence in found[f]] for f in files])
        scores[1] = np.where(np.arange(15) == 0, scores[0], scores[1])  # its first line is empty
        return np.mean(scores, axis=(0, 2))

    def ours(study):
        return read_csv(f"results/studies/{study}/scores.csv", metric="comet")

    write_corpus()
    references = list(read_lines(Path("news.en")))
    write_lines(Path("other.en"), ["", *(line.upper() for line in references[1:])])
    vendors = [f"vendor{n}.en" for n in range(4)]
    for n, file in enumerate(vendors):
        write_lines(Path(file), [" ".join(line.split()[2 * n :]) for line in references])
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(Path("hub").absolute()))
    checkpoint = "tiny/checkpoints/model.ckpt"
    assert f"comet_model: {checkpoint} is no file" in run(checkpoint, succeeds=False)
    assert "me/tiny could not be fetched" in run("me/tiny", "fetch", succeeds=False)

    make_model(seed=1)
    run(checkpoint, "mine", "given")
    trained = "results/runs/own/smoke/transformer/seed1/translations/last/news.txt"
    scores = expected(trained, *vendors)
    assert np.diff(np.sort(scores)).min() > 0.005
    found = [float(row["score"]) for row in [ours("mine")[0], *ours("given")]]
    assert found == pytest.approx(scores, abs=1e-3)
    weights = f"sha256:{checksum(Path(checkpoint))[:12]}|version:2.2.7"
    assert {row["signature"] for row in ours("mine")} == {f"nrefs:var|model:{checkpoint}|{weights}"}
    [test] = read_csv("results/studies/mine/significance.csv", metric="comet")
    assert float(test["delta"]) == pytest.approx(scores[1] - scores[0], abs=1e-3)
    assert float(test["ci_low"]) < float(test["delta"]) < float(test["ci_high"])
    [effect] = read_csv("results/studies/given/tables/effects.csv", metric="comet")
    low, high = stats.ttest_1samp(scores[2:] - scores[1], 0).confidence_interval()
    assert float(effect["effect"]) == pytest.approx((low + high) / 2, abs=1e-3)
    assert float(effect["ci_low"]) < low + 0.01 and high - 0.01 < float(effect["ci_high"])
    assert '"COMET": [' in Path("results/studies/mine/translations.html").read_text()
    assert "Everything is up to date." in run(checkpoint, "mine", "given")

    # Other weights under the same path, and then by name, from Hugging Face's cache.
    models = stamps(Path("results/models"))
    make_model(seed=2)
    run(checkpoint)
    changed = [float(row["score"]) for row in ours("mine")]
    assert changed == pytest.approx(expected(trained, vendors[0]), abs=1e-3)
    assert changed != pytest.approx(found[:2], abs=0.1)
    shutil.copytree("tiny", f"hub/models--me--tiny/snapshots/{'a' * 40}")
    Path("hub/models--me--tiny/refs").mkdir()
    Path("hub/models--me--tiny/refs/main").write_text("a" * 40)
    run("me/tiny")
    assert [float(row["score"]) for row in ours("mine")] == changed
    assert "|model:me/tiny|" in ours("mine")[0]["signature"]
    assert stamps(Path("results/models")) == models


@pytest.mark.thorough
def test_a_node_without_a_network_scores_with_a_real_tokeniser(programs, monkeypatch):
    """XLM-R's has 250,000 pieces, and about so large a one transformers would ask the Hub."""
    script = PROJECT / "tests/support/tiny_comet.py"
    command = [programs / "python", script, "tiny", "1", "FacebookAI/xlm-roberta-base"]
    subprocess.run(command, check=True)
    write_corpus()
    for number in range(4):
        shutil.copy("news.en", f"vendor{number}.en")
    shutil.copy("news.en", "other.en")
    config_of(OWN_CORPUS, STUDY % "tiny/checkpoints/model.ckpt")
    record = "results/external/own/vendor/comet.json.gz"
    with socket.socket() as closed:  # it does not listen, so each connection to it fails
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("HF_HUB_CACHE", str(Path("tiny/hub").absolute()))
        reproduce(Path(), record, "--configfile", "mine.yaml", "mine1.yaml")
    [scored] = CometScores.load(Path(record)).scored
    assert len(scored.rows) == 15 and len(set(map(tuple, scored.rows))) > 1
