"""What init, translate and export check before they need an environment."""

import re
from pathlib import Path

import pytest

from nmt_repro import paths
from nmt_repro.cli.commands.arguments import run_command
from nmt_repro.cli.commands.finished import find_run, obstacle_to_export
from nmt_repro.config.loading import load_config
from nmt_repro.errors import UserError
from nmt_repro.storage.records import RunRecord, TrainingRecord
from stored import RUN, restore


@pytest.fixture
def stored():
    restore(1)
    return RunRecord.load(RUN / "run.json")


def test_the_starter_config_holds_with_each_suggestion_in_use():
    run_command(["init", "-d", "new"])
    assert load_config([Path("new/mine.yaml")]).run == ["mine"]
    assert Path("new/slurm/config.yaml").exists()
    text = re.sub(r"(?m)^ +train: .*\n", "", Path("new/mine.yaml").read_text())
    Path("all.yaml").write_text(re.sub(r"(?m)^( *)# (?= *[a-z_]+:( |$))", r"\1", text))
    config = load_config([Path("all.yaml")])
    assert config.datasets["my_corpus"].test_sets == ["news"]
    assert "funmt_gentle" in config.systems and "longer" in config.recipes


@pytest.mark.parametrize("name", [f"{RUN}/", f"{RUN}/run.json", "/".join(RUN.parts[2:])])
def test_a_run_is_found_by_its_folder_its_record_or_its_label(stored, name):
    Path("results").rename("scratch")
    Path("results").symlink_to("scratch")
    run = find_run(name, Path(), None, {"beam": 7})
    assert (run.working_folder, run.selection, run.search.beam) == (Path.cwd(), "last", 7)
    assert run.weights[0].parent == Path.cwd() / paths.MODEL.format(fingerprint=stored.fingerprint)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"translate {RUN}0", f"Did you mean '{RUN}'"),
        (f"translate {RUN} --selection best", "has the selections last."),
        (f"translate {RUN} absent.de", "absent.de: No such file or directory."),
        (f"translate {RUN} {RUN}/run.json -o {RUN}/./run.json", "is the input."),
        (f"translate {RUN} --gpu", "--gpu needs an NVIDIA card"),
        (f"export {RUN} results", "results is not empty."),
        (f"export {RUN} {RUN}/run.json", "run.json: Not a directory."),
    ],
)
def test_a_fault_is_named(stored, monkeypatch, arguments, message):
    monkeypatch.setattr("nmt_repro.cli.commands.arguments.visible_gpus", list)
    with pytest.raises(UserError, match=re.escape(message)):
        run_command(arguments.split())


def test_the_choice_of_weights_is_not_applied_to_a_repeated_training(stored):
    file = Path(paths.TRAINING.format(fingerprint=stored.fingerprint))
    TrainingRecord.load(file).model_copy(update={"started": "later"}).save(file)
    with pytest.raises(UserError, match="has been trained again"):
        find_run(str(RUN), Path(), None, None)
    file.unlink()
    with pytest.raises(UserError, match="missing or unfinished"):
        find_run(str(RUN), Path(), None, None)


@pytest.mark.parametrize(
    ("method", "reason"),
    [
        ({"encoder": "aapa"}, "side by side"),
        ({"dropnet_rate": 0.0}, "DropNet"),
    ],
)
def test_export_says_why_a_system_has_no_stock_form(stored, method, reason):
    assert obstacle_to_export(stored) is None
    stored.settings["method"] |= method
    stored.save(RUN / "run.json")
    with pytest.raises(UserError, match=f"cannot be exported: .*{reason}"):
        run_command(["export", str(RUN), "out"])
