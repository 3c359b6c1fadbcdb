"""Whatever happens to a working folder, a run ends with a clean run's results or names a file."""

import os
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from helpers import OWN_CORPUS, reproduce, stamps, wait_for, write_corpus
from nmt_repro.paths import PROJECT

pytestmark = pytest.mark.slow

CONFIG = OWN_CORPUS.replace("[transformer, funmt]", "[transformer, vendor]") + (
    "    tables: [scores]\n    figures: []\n"
    "systems: {vendor: {translations: {news: vendor.en}}}\n"
    "recipes: {smoke: {extends: smoke, max_updates: 60, lr: 0.012}}\n"
)
COMMAND = [PROJECT / "reproduce", "--configfile", "mine.yaml"]
SHOWN = ["scores.csv", "significance.csv", "effects.csv", "tables/scores.md", "tables/scores.tex"]
OTHER_REFERENCE = ("the ", "one ")


def results_of(folder):
    return {name: (folder / "results/studies/mine" / name).read_text() for name in SHOWN}


def edit_reference(folder):
    """There and, the next time, back."""
    file, original = folder / "news.en", (folder / "vendor.en").read_text()
    file.write_text(
        original.replace(*OTHER_REFERENCE) if file.read_text() == original else original
    )


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """A finished folder, and the results of a run for each of the two references."""
    folder = tmp_path_factory.mktemp("damage") / "clean"
    write_corpus(folder)
    shutil.copy(folder / "news.en", folder / "vendor.en")
    (folder / "mine.yaml").write_text(CONFIG)
    reproduce(folder, *COMMAND[1:])
    other = shutil.copytree(folder, folder.with_name("other"), symlinks=True)
    edit_reference(other)
    for named in ("runs", "external", "studies", "data"):
        shutil.rmtree(other / "results" / named)
    reproduce(other, *COMMAND[1:])
    expected = {(run / "news.en").read_text(): results_of(run) for run in (folder, other)}
    assert len({results["scores.csv"] for results in expected.values()}) == 2
    return folder, expected


@pytest.fixture
def folder(clean, tmp_path):
    return shutil.copytree(clean[0], tmp_path / "work", symlinks=True)


def assert_clean(folder, clean):
    assert results_of(folder) == clean[1][(folder / "news.en").read_text()]


def truncate(file):
    os.truncate(file, file.stat().st_size // 2)


def move_times(files, seconds):
    for file in files:
        os.utime(file, (time.time() + seconds,) * 2, follow_symlinks=False)


def test_a_changed_reference_is_noticed_by_results_from_the_future(folder, clean):
    move_times((folder / "results").rglob("*"), 10**7)
    edit_reference(folder)
    move_times([folder / "news.en"], -(10**7))
    reproduce(folder, *COMMAND[1:])
    assert_clean(folder, clean)


def test_damaged_files_are_made_again_without_a_training(folder, clean):
    checkpoints = stamps(folder / "results/models", "checkpoint_*_*.pt")
    truncate(folder / "results/studies/mine/scores.csv")
    truncate(next(folder.glob("results/external/*/*/statistics.json.gz")))
    next(folder.glob("results/runs/*/*/*/*/run.json")).write_text("")
    truncate(next(folder.glob("results/models/*/training.json")))
    purged = next(folder.glob("results/prepared/*/subwords/sentencepiece.model"))
    purged.unlink()
    reproduce(folder, *COMMAND[1:])
    assert_clean(folder, clean)
    assert purged.exists()
    assert stamps(folder / "results/models", "checkpoint_*_*.pt") == checkpoints


def test_a_job_that_runs_again_hides_no_missing_result_behind_it(folder):
    [model] = folder.glob("results/models/*")
    truncate(model / "training.json")
    shutil.rmtree(translations := next(model.glob("decoded/*/valid")))
    jobs = reproduce(folder, translations.relative_to(folder), "--dry-run", *COMMAND[1:])
    assert "train_model" in jobs and "select_weights" in jobs


def test_a_text_that_is_edited_while_a_job_needs_it_is_refused(folder, clean):
    for named in ("runs", "external", "studies", "logs"):
        shutil.rmtree(folder / "results" / named)
    shutil.rmtree(next(folder.glob("results/models/*/decoded")))
    with subprocess.Popen(COMMAND, cwd=folder, stderr=subprocess.PIPE, text=True) as driver:
        wait_for((folder / "results/logs/select_weights").exists, driver)
        edit_reference(folder)
        assert "news.en changed while the workflow ran" in driver.communicate()[1]
    edit_reference(folder)
    reproduce(folder, *COMMAND[1:])
    assert_clean(folder, clean)


def test_ctrl_c_in_the_first_second_gives_no_traceback(folder):
    with subprocess.Popen(
        COMMAND,
        cwd=folder,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as driver:
        wait_for(lambda: "_pydantic_core" in Path(f"/proc/{driver.pid}/maps").read_text(), driver)
        driver.send_signal(signal.SIGINT)
        assert driver.communicate()[1] == "Interrupted.\n"


def interrupt(folder, rng):
    quiet = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    with subprocess.Popen(COMMAND, cwd=folder, start_new_session=True, **quiet) as driver:
        try:
            driver.wait(rng.uniform(2, 12))
        except subprocess.TimeoutExpired:
            os.killpg(driver.pid, signal.SIGKILL)


def mishap(folder, rng):
    """One at random. Returns what it was."""
    by_folder = {}
    for file in sorted(stamps(folder / "results")):
        if file.relative_to(folder).parts[1] not in ("logs", "tensorboard"):
            by_folder.setdefault(file.parent, []).append(file)
    file = rng.choice(rng.choice(list(by_folder.values())))
    kinds = {
        "delete": file.unlink,
        "delete the folder of": lambda: shutil.rmtree(file.parent),
        "truncate": lambda: truncate(file),
        "empty": lambda: file.write_text(""),
        "move the times around": lambda: move_times(file.parent.rglob("*"), rng.uniform(-1e8, 1e8)),
        "edit the reference, not": lambda: edit_reference(folder),
        "interrupt, not": lambda: interrupt(folder, rng),
    }
    kinds[kind := rng.choice(list(kinds))]()
    return f"{kind} {file.relative_to(folder)}"


def checkpoints_of(folder):
    files = filter(Path.exists, folder.glob("results/models/*/checkpoint*.pt"))
    return {path.name: path.read_bytes() for path in files}


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.thorough) for seed in range(1, 25))]
)
def test_any_mishaps_end_in_the_clean_results_or_an_error_that_names_a_file(folder, clean, seed):
    rng = random.Random(seed)
    print(*(mishap(folder, rng) for _ in range(5)), sep="\n")
    is_whole = checkpoints_of(folder) == checkpoints_of(clean[0])
    done = subprocess.run(COMMAND, cwd=folder, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    if done.returncode:
        assert re.search(r"Error: .*results/\S+", done.stderr), done.stderr
    else:
        assert_clean(folder, clean)
    if is_whole:
        assert checkpoints_of(folder) == checkpoints_of(clean[0])
