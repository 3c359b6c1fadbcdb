"""The wheel, installed by pip and used far from the checkout: the tutorial, translate, export."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import read_csv, write_corpus
from nmt_repro.paths import PROJECT, VERSION
from nmt_repro.text.reading.lines import read_lines

pytestmark = pytest.mark.slow

RUN = "results/runs/my_corpus/smoke/funmt/seed1"
SOURCE = "results/data/my_corpus/sets/test.src"
# Long enough for answers that differ, and that end before their limit.
LONGER = (
    "recipes: {smoke: {extends: demo, max_updates: 160, beam: 3, selections: [last_five, last]}}"
)
TINY = "width: 32, warmup_updates: 5, max_updates: 20, beam: 1, selections: [last]"
# Changes to the tutorial's files, for time. Of the rates, one learns nothing and one diverges.
SHORTER = {
    "mine.yaml": {
        "run: [mine]": f"run: [mine]\n{LONGER}",
        "# bpe_merges: 8000": "metrics: [chrf] #",
        "funmt, aapa2]": "funmt]\n    tables: [scores]\n    figures: [by_length]",
    },
    "idea.yaml": {
        "extends: cpu_short": f"extends: demo, {TINY}",
        "[2e-3, 4e-3, 8e-3]": "[1e-7, 6e-3, 1e30]",
        "seeds: [1, 2, 3]": "seeds: [1, 2]\n    tables: [scores, tuning]\n    figures: []",
    },
    "rdrop.yaml": {
        "[iwslt14_de_en]": "[demo]",
        "extends: fairseq_iwslt14": "extends: smoke, dropout: 0.3",
        "300000": "24",
        "seeds: [1, 2, 3]": "seeds: [1, 2]\n    tables: []\n    figures: []",
    },
}
SYSTEMS = ("transformer", "two_ahead")
PLAIN = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def call(*command, folder=None, given=b"", succeeds=True):
    """What it prints, or its message where it should fail."""
    done = subprocess.run(command, cwd=folder, env=PLAIN, input=given, capture_output=True)
    assert (done.returncode == 0) == succeeds, done.stdout.decode() + done.stderr.decode()
    assert b"Traceback" not in done.stderr
    assert not str(command[0]).endswith("nmt-repro") or b"| INFO |" not in done.stderr
    return (done.stdout if succeeds else done.stderr).decode()


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install") / "ann's tools"
    pip = [sys.executable, "-m", "pip"]
    call(*pip, "wheel", "--no-deps", f"--wheel-dir={folder.parent}", PROJECT)
    call(sys.executable, "-m", "venv", "--without-pip", folder)
    call(*pip, f"--python={folder}", "install", "--no-index", *folder.parent.glob("*.whl"))
    return folder / "bin/nmt-repro"


@pytest.fixture(scope="module")
def tutorial(command, tmp_path_factory):
    """Follows it from its second block on, and gives the folder and what each command printed."""
    folder, printed = tmp_path_factory.mktemp("installed") / "my runs", {}
    folder.mkdir()
    write_corpus(folder, train=2000)
    page = (PROJECT / "docs/tutorial.md").read_text(encoding="utf-8")
    shortened = dict(SHORTER)
    for kind, block in re.findall(r"```(sh|python|yaml)\n(.*?)```", page, re.DOTALL)[1:]:
        if kind != "sh":
            file = folder / block.partition("\n")[0].removeprefix("# ")
            file.parent.mkdir(exist_ok=True)
            file.write_text(block)
        for line in block.splitlines() if kind == "sh" else ():
            for name in [name for name in shortened if (folder / name).exists()]:
                text = (folder / name).read_text()
                for old, new in shortened.pop(name).items():
                    assert old in text
                    text = text.replace(old, new)
                (folder / name).write_text(text)
            script = f'nmt-repro() {{ "$0" "$@" 2>&1; }}; {line}'
            printed[line.partition("#")[0].strip()] = call(
                "bash", "-c", script, command, folder=folder
            )
    assert not any("Traceback" in text or "| INFO |" in text for text in printed.values())
    return folder, printed


@pytest.fixture(scope="module")
def work(tutorial):
    return tutorial[0]


@pytest.fixture(scope="module")
def expected(work):
    """The workflow's own translation of the held-out test set."""
    text = (work / RUN / "translations/last_five/test.txt").read_text()
    assert len(set(text.splitlines())) > 50
    assert text != (work / RUN / "translations/last/test.txt").read_text()
    return text


def test_help_and_version_need_no_set_up(command, monkeypatch):
    monkeypatch.setitem(PLAIN, "NMT_REPRO_ENVS", "environments")
    assert call(command, "--version") == f"nmt-repro {VERSION.read_text()}"
    assert call(command, "demo", "-h").startswith("usage: nmt-repro [TARGET...]")
    assert not Path("environments").exists()


def test_our_profiles_and_configs_are_found_from_an_empty_folder(command):
    options = ["--profile", "slurm", "--configfile", "configs/substitutes.yaml"]
    jobs = call(command, "results/runs/demo/demo/funmt/seed1/run.json", "-n", *options)
    assert "slurm" in jobs and "train_model" in jobs


def test_no_test_set_is_decoded_for_a_setting_that_lost_the_tuning(work):
    grid = read_csv(work / "results/studies/idea/tables/tuning.csv")
    assert [(row["system"], row["chosen"], row["diverged"]) for row in grid] == [
        (system, *outcome)
        for system in SYSTEMS
        for outcome in [("False", "False"), ("True", "False"), ("False", "True")]
    ]
    decoded = {}
    for record in work.glob("results/models/*/training.json"):
        settings = json.loads(record.read_text())["settings"]
        sets = [path for path in record.parent.glob("decoded/*/*") if path.is_dir()]
        if settings["recipe"]["max_updates"] == 20:  # not the starter's two
            decoded.setdefault(settings["recipe"]["lr"], []).append({path.name for path in sets})
    assert decoded[1e-7] == [{"valid"}] * 2
    assert [len(sets) for sets in decoded[6e-3]] == [2] * 4  # the test set too, for both seeds
    assert len(list(work.glob("results/models/*"))) == 2 + 6 + 2 + 4
    assert (
        len(list(work.glob("results/models/*/decoded"))) == 8 + 4
    )  # none for the two that diverged
    recipes = {path.name for path in work.glob("results/runs/my_corpus/*")}
    assert recipes == {"smoke", "quick-lr-0.006"}


def test_the_winners_are_compared_and_their_tuning_is_their_first_seed(work):
    study = work / "results/studies/idea"
    for row in read_csv(study / "tables/tuning.csv", chosen="True"):
        where = dict(system=row["system"], seed="1")
        [first] = read_csv(study / "scores.csv", **where, test_set="valid")
        assert float(first["score"]) == pytest.approx(float(row["valid_score"]), abs=1e-5)
    where = dict(test_set="test")
    a1, a2, b1, b2 = (float(row["score"]) for row in read_csv(study / "scores.csv", **where))
    [effect] = read_csv(study / "effects.csv", **where)
    assert float(effect["effect"]) == pytest.approx((b1 + b2 - a1 - a2) / 2, abs=1e-5)
    assert 'id="tuning"' in (study / "report.html").read_text()


def test_the_models_of_the_second_machine_are_not_trained_again(tutorial):
    printed = tutorial[1]["nmt-repro --configfile mine.yaml idea.yaml"]
    assert "two_ahead is tuned to lr 0.006." in printed and "scores near 0 are expected" in printed
    assert set(re.findall(r"Training my_corpus/quick-lr-(\S+): (?:done|failed)", printed)) == {
        *(f"{lr}/transformer/seed1" for lr in ("1e-07", "0.006", "1e_30")),
        "0.006/transformer/seed2",
    }


def test_a_third_paper_gets_its_verdict_and_its_report(tutorial):
    work, printed = tutorial
    assert "Claims of rdrop" in printed["nmt-repro plan --configfile rdrop.yaml"]
    [claim] = read_csv(work / "results/papers/rdrop/claims.csv")
    study = work / "results/studies/rdrop_iwslt14"
    [effect] = read_csv(study / "effects.csv", metric="bleu")
    shared = ("effect", "ci_low", "ci_high", "seeds", "compute_ratio")
    assert [claim[key] for key in shared] == [effect[key] for key in shared]
    assert read_csv(study / "claims.csv") == [claim]
    assert claim["size"] == "ruled out"
    # It makes two passes, and each runs the output layer once more for the KL term.
    assert float(claim["compute_ratio"]) == pytest.approx(2.15, 0.05)
    assert f"the Transformer: {claim['verdict']}" in printed["nmt-repro --configfile rdrop.yaml"]
    page = (work / "results/papers/rdrop/report.html").read_text()
    assert "Does R-Drop hold?" in page and "37.25" in page and "is generated by a" in page
    assert page.index("on a generated corpus") < page.index("Holds")


def test_the_starter_config_trains_and_is_never_overwritten(command, tutorial):
    work, printed = tutorial
    assert "nmt-repro --configfile mine.yaml" in printed["nmt-repro init"]
    assert read_csv(work / "results/studies/mine/scores.csv", system="funmt", test_set="test")
    versions = json.loads((work / RUN / "run.json").read_text())["versions"]
    assert versions["nmt-repro"] == VERSION.read_text().strip()
    assert "mine.yaml exists already" in call(command, "init", folder=work, succeeds=False)


def test_translate_answers_each_line_as_the_workflow_does(command, work, expected):
    first, *rest = read_lines(work / SOURCE)
    entity = f"&#{ord(first[0])};{first[1:]}"
    given = "\r\n".join([f"\ufeff{first}", *rest, "", " ", entity]).encode()
    answer = call(command, "translate", work / RUN, given=given)
    assert answer == f"{expected}\n\n{expected.splitlines()[0]}\n"


def test_translate_takes_files_and_another_selection(command, work):
    shutil.copy(work / SOURCE, "my text")
    label, options = RUN.removeprefix("results/runs/"), ["-d", work, "--selection", "last"]
    assert call(command, "translate", label, *options, "my text", "-o", "my answer") == ""
    assert Path("my answer").read_text() == (work / RUN / "translations/last/test.txt").read_text()


def test_too_long_a_line_leaves_no_output(command, work):
    given = b"Hund\n" + b"Hund " * 1024
    message = call(command, "translate", work / RUN, "-o", "out", given=given, succeeds=False)
    assert "standard input, line 2" in message and "at most 1,023" in message
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("system", "toolkit"),
    [("transformer", "fairseq"), ("funmt", "fairseq"), ("funmt", "ctranslate2")],
)
def test_an_export_translates_as_the_workflow_does(command, work, system, toolkit):
    run = work / RUN.replace("funmt", system)
    expected = (run / "translations/last_five/test.txt").read_text()
    call(command, "export", run, "made", "--to", toolkit)
    folder, source = Path("made").rename("moved"), (work / SOURCE).read_bytes()
    assert call(sys.executable, folder / "translate.py", given=source) == expected
    refusal = call(sys.executable, folder / "translate.py", given=b"a\rb\r", succeeds=False)
    assert "standard input, line 1: its lines end in CR alone" in refusal
    if (system, toolkit) == ("funmt", "fairseq"):
        subwords = call(sys.executable, folder / "translate.py", "--subwords", given=source)
        stock = [sys.executable, "-m", "fairseq_cli.interactive", ".", "--path=model.pt"]
        stock += ["-s", "src", "-t", "tgt", "--beam=3", "--remove-bpe=sentencepiece", "--cpu"]
        printed = call(*stock, folder=folder, given=subwords.partition("\n")[0].encode())
        words = next(read_lines(work / RUN / "translations/last_five/test.txt"))
        assert f"\t{words}\n" in printed
