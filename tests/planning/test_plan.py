"""What makes two trainings the same one, and what the user hears before any work."""

import gzip
import re
from pathlib import Path

import pytest

from helpers import OWN_CORPUS, runs_of, write_corpus
from nmt_repro.config.loading import load_config
from nmt_repro.errors import UserError
from nmt_repro.planning.plan import Plan
from nmt_repro.text.reading.lines import write_lines
from nmt_repro.workflow.preflight import check_run


@pytest.fixture(autouse=True)
def corpus(in_an_empty_folder):
    write_corpus()


def hashes(*changes):
    return runs_of(OWN_CORPUS, *changes)["funmt"].hashes


def recipe(settings):
    return f"recipes:\n  smoke: {{extends: smoke, {settings}}}"


def system(settings):
    return f"systems:\n  funmt: {{extends: funmt, {settings}}}"


def dataset(settings):
    return f"datasets:\n  own: {{extends: own, {settings}}}"


@pytest.mark.parametrize(
    ("change", "retrains", "selects_again"),
    [
        (recipe("lr: 0.001"), True, False),
        (recipe("max_updates: 21"), True, False),
        (system("lambda_r: 0.4"), True, False),
        (dataset("bpe_merges: 50"), True, False),
        (dataset("train: {source: valid.de, target: valid.en}"), True, False),
        ("studies:\n  mine: {extends: mine, seeds: [2]}", True, False),
        (recipe("beam: 3"), False, True),
        (dataset("metrics: [chrf]"), False, True),
        (dataset("valid: {source: news.de, target: news.en}"), False, True),
        (system("k: 1, lambda_a: 1, lambda_r: 5e-1"), False, False),  # the defaults, spelt out
        (recipe("max_tokens: 512"), False, False),
        (dataset("metrics: [bleu]"), False, False),
    ],
)
def test_what_a_change_of_settings_costs(change, retrains, selects_again):
    before, after = hashes(), hashes(change)
    assert (before["fingerprint"] != after["fingerprint"]) == retrains
    assert (before["search"] != after["search"]) == selects_again


def test_test_data_has_no_part_in_training_or_selection():
    before = runs_of(OWN_CORPUS)["funmt"]
    hashes_before, key_before = before.hashes, before.key
    Path("news.en").write_text("other references\n" * 15)
    Path("news.de").write_text("andere Quellen\n" * 15)
    after = runs_of(OWN_CORPUS)["funmt"]
    assert after.hashes == hashes_before
    assert after.key != key_before


def test_saving_the_corpus_in_another_form_retrains_nothing():
    before = hashes()
    windows = b"\xef\xbb\xbf" + Path("train.de").read_bytes().replace(b"\n", b" \r\n").rstrip()
    Path("moved.DE.GZ").write_bytes(gzip.compress(windows))
    assert hashes(dataset("train: {source: moved.DE.GZ, target: train.en}")) == before


def test_an_edit_of_the_same_size_is_noticed():
    before, text = hashes(), Path("train.de")
    text.write_text(text.read_text().replace("Hund", "Mund", 1))
    assert hashes()["fingerprint"] != before["fingerprint"]


def test_the_sweep_shares_a_model_and_never_sees_a_test_set():
    runs = {(run.system, run.seed): run for run in Plan(load_config()).runs("demo")}
    swept = {name: run for (name, _), run in runs.items() if "lambda_r" in name}
    assert [run.sets for run in swept.values()] == [["valid"]] * 3
    assert swept["funmt-lambda_r-0.5"].hashes == runs["funmt", 1].hashes
    assert len({run.training.fingerprint for run in runs.values()}) == len(runs) - 1


def test_fingerprints_never_change():
    """Users' models are stored under these, so a new setting must leave them as they are."""
    runs = Plan(load_config()).runs("multi30k")
    fingerprints = {run.system: run.training.fingerprint for run in runs if run.training.seed == 1}
    assert fingerprints["transformer"] == "b40839f8e8cee808"
    assert fingerprints["funmt"] == "757b36f9d26ab6bf"
    assert fingerprints["aapa2"] == "e0a5f431fe262d78"


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("news.en", None, "news.en: No such file or directory."),
        ("valid.de", b"", "valid.de: the file is empty."),
        ("train.en", b"one\n", "but train.de has 300, train.en has 1."),
        ("news.de", "gut\nschön\n".encode("latin-1"), "news.de, line 2: byte 4 is not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_before_any_work(file, content, message):
    Path(file).unlink() if content is None else Path(file).write_bytes(content)
    with pytest.raises(UserError, match=re.escape(message)):
        list(check_run(runs_of(OWN_CORPUS)["funmt"]))


@pytest.mark.parametrize("name", ["train", "news"])
def test_a_stray_blank_line_on_each_side_is_refused(name):
    source, target = (Path(f"{name}.{each}").read_text().splitlines() for each in ("de", "en"))
    write_lines(Path(f"{name}.de"), [*source[:5], "", *source[5:]])
    write_lines(Path(f"{name}.en"), [*target, ""])
    places = f"{name}.de, line 6 and {name}.en, line {len(target) + 1}: each side has a blank"
    with pytest.raises(UserError, match=places):
        list(check_run(runs_of(OWN_CORPUS)["funmt"]))


def test_an_empty_reference_is_reported_before_any_work():
    Path("news.en").write_text("a\n" * 6 + " \n" + "a\n" * 8)
    [warning] = check_run(runs_of(OWN_CORPUS)["funmt"])
    assert warning.startswith("news.en, line 7: empty reference.")
