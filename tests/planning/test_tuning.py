"""Which setting wins a tuning, and what runs before and after, from planted validation scores."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from helpers import OWN_CORPUS, config_of, read_csv, write_corpus
from nmt_repro import paths
from nmt_repro.cli.overview import print_plan
from nmt_repro.cli.status import status_of
from nmt_repro.evaluation.collect import collect
from nmt_repro.evaluation.publish import publish
from nmt_repro.evaluation.scores import write_scores
from nmt_repro.planning.plan import Plan
from nmt_repro.reporting.report import redraw
from nmt_repro.storage.records import Candidate, Failure, SelectionRecord
from nmt_repro.storage.study_records import StudyRecord, WantedSeeds
from nmt_repro.workflow.inputs import Inputs
from nmt_repro.workflow.lookup import PREFERRED, Lookup
from nmt_repro.workflow.unfinished import study_to_publish
from planted import statistics

GRID = "tune: {lr: [1e-3, 2e-3], dropout: [0, 0.3]}, seeds: [4, 5]"
SCORES = {"transformer": [10, 30, 20, 30], "funmt": [10, "diverged", 25, 5]}
BEST = {"transformer": "smoke-lr-0.001-dropout-0.3", "funmt": "smoke-lr-0.002-dropout-0.0"}
RECORD = Path(paths.STUDY_RECORD.format(study="mine"))


@pytest.fixture(autouse=True)
def corpus(in_an_empty_folder, monkeypatch):
    monkeypatch.setenv(PREFERRED, "")
    write_corpus()


def planned(keys="", rest="", grid=GRID):
    return Plan(
        config_of(OWN_CORPUS, f"studies: {{mine: {{extends: mine, {grid}, {keys}}}}}\n{rest}")
    )


def plant(scores, plan=None):
    for system, outcomes in scores.items():
        trials = (plan or planned()).tuning("mine").trials["own", system]
        for run, outcome in zip(trials, outcomes, strict=True):
            if isinstance(outcome, str):
                Failure(cause=outcome, message="", repeats=True).save(
                    run.model.folder / paths.FAILURE
                )
            elif outcome is not None:
                chosen = {"last": Candidate(checkpoints=[], updates=[20], score=outcome)}
                SelectionRecord(
                    signature="", decoding_parameters=1, candidates=[], chosen=chosen, notes=[]
                ).save(Path(paths.SELECTION.format(**run.hashes)))


def labels(plan, study="mine"):
    return [run.label.removeprefix("own/") for run in plan.runs(study)]


def targets(plan):
    return Inputs(Lookup(plan, print)).study_targets("mine")


def report(plan, scores):
    """`scores` are by system, and rise by one with each seed."""
    files = []
    for run in plan.runs("mine"):
        member = statistics(run.system, run.seed, scores[run.system] + run.seed, run.sets, "own")
        member.key, member.run.recipe = run.key, run.recipe
        member.save(file := Path(run.statistics))
        files.append(file)
    collect("key", plan.study_outline("mine"), files, [], [], RECORD)
    write_scores(RECORD)
    redraw(RECORD)
    return RECORD.parent


def test_at_first_every_system_tries_every_setting_and_nothing_else_is_asked_for():
    plan = planned()
    tried = [
        (r.system, r.design.recipe.lr, r.design.recipe.dropout, r.seed) for r in plan.trials("mine")
    ]
    assert tried == [
        (system, lr, dropout, 4) for system in SCORES for lr in (1e-3, 2e-3) for dropout in (0, 0.3)
    ]
    assert [Path(target).name for target in targets(plan)] == ["selection.json"] * 8


def test_the_highest_score_wins_the_first_of_equals_and_its_training_is_the_first_seed():
    plant(SCORES)
    plan = planned()
    assert labels(plan) == [f"{BEST[s]}/{s}/seed{seed}" for s in BEST for seed in (4, 5)]
    assert all(run.sets == ["valid", "news"] for run in plan.runs("mine"))
    assert len({run.identity for run in plan.trainings("mine")}) == 8 + 2
    assert len(Inputs(Lookup(plan, print)).trials("mine")) == 7  # without the one that diverged


@pytest.mark.parametrize("outcome", [None, "out of memory"])
def test_a_system_has_no_winner_while_a_setting_is_untried(outcome):
    plant(SCORES | {"funmt": [10, outcome, 25, 5]})
    plan = planned("tables: [scores, tuning], figures: []")
    assert labels(plan) == [f"{BEST['transformer']}/transformer/seed{n}" for n in (4, 5)]
    tables = report(plan, {"transformer": 30}) / "tables"
    assert "Left out: FUNMT on own, seeds 4, 5 not run" in (tables / "scores.md").read_text()
    assert "| 0.001 | 0.3 | **30.00** | – |" in (tables / "tuning.md").read_text()
    assert not read_csv(tables / "tuning.csv", system="funmt", chosen="True")


def test_a_report_can_be_made_before_any_system_has_a_winner():
    plant({"funmt": [10, None, None, None]})
    assert "Its tuning has not ended." in (report(planned(), {}) / "report.html").read_text()


def test_a_system_that_always_diverges_stops_the_study():
    plant({"funmt": ["diverged"] * 4})
    with pytest.raises(SystemExit, match="funmt diverged on own with every setting"):
        targets(planned())


def test_a_setting_has_lost_if_its_drafter_diverged():
    plan = planned("systems: [async_bidirectional]")
    plant({"async_bidirectional": [1, None, 2, 1]}, plan)
    [drafter] = plan.tuning("mine").trials["own", "async_bidirectional"][1].drafters
    Failure(cause="diverged", message="", repeats=True).save(drafter.model.folder / paths.FAILURE)
    assert labels(Plan(plan.config))[0] == f"{BEST['funmt']}/async_bidirectional/seed4"


def test_studies_with_other_winners_have_other_folders_and_share_their_models():
    plant(SCORES)
    others = """studies:
      narrow: {extends: mine, tune: {lr: [1e-3], dropout: [0]}}
      plain: {extends: mine, tune: null}"""
    config = config_of(OWN_CORPUS, f"studies: {{mine: {{extends: mine, {GRID}}}}}", others)
    plan = Plan(config)
    assert labels(plan, "narrow")[0] == "smoke-lr-0.001-dropout-0.0/transformer/seed4"
    assert len({label for s in ("mine", "narrow", "plain") for label in labels(plan, s)}) == 12


def test_the_report_shows_the_grid_and_compares_winners_of_different_settings():
    plant(SCORES)
    folder = report(planned("figures: []"), {"transformer": 30, "funmt": 32})
    assert (folder / "tables/tuning.md").read_text().splitlines()[-6:] == [
        "| lr | dropout | Transformer | FUNMT |",
        "|:--|:--|--:|--:|",
        "| 0.001 | 0.0 | 10.00 | 10.00 |",
        "| 0.001 | 0.3 | **30.00** | diverged |",
        "| 0.002 | 0.0 | 20.00 | **25.00** |",
        "| 0.002 | 0.3 | 30.00 | 5.00 |",
    ]
    [effect] = read_csv(folder / "effects.csv")
    assert (effect["recipe"], effect["seeds"], float(effect["effect"])) == (BEST["funmt"], "2", 2)
    assert [float(row["delta"]) for row in read_csv(folder / "significance.csv")] == [2, 2]
    assert (
        "best of the same 4 settings of lr and dropout" in (folder / "tables/scores.md").read_text()
    )


def test_the_record_stands_in_for_deleted_models_but_not_for_one_to_be_retrained():
    plant(SCORES)
    plan = planned("tables: [], figures: []")
    report(plan, {"transformer": 30, "funmt": 32})
    shutil.rmtree("results/models")
    assert labels(planned()) == labels(plan) and not planned().trials("mine")
    plan.trials("mine")[0].model.folder.mkdir(parents=True)
    assert [run.label for run in planned().trials("mine")] == [plan.trials("mine")[0].label]
    assert {run.system for run in planned().runs("mine")} == {"funmt"}


def test_further_seeds_go_to_the_winners_and_are_forgotten_when_another_wins():
    plant(SCORES)
    wanted = WantedSeeds(
        key=planned("max_seeds: 3").schedule("mine").first_look, seeds={"own/funmt": 3}
    )
    wanted.save(RECORD.with_name(paths.WANTED_SEEDS))
    assert labels(planned("max_seeds: 3")) == [
        f"{BEST[s]}/{s}/seed{seed}" for s in BEST for seed in (4, 5, 6)
    ]
    plant({"funmt": [99, None, None, None]})
    assert len(labels(planned("max_seeds: 3"))) == 4


def test_a_sweep_starts_from_the_best_setting():
    plant(SCORES)
    plan = planned("sweep: {system: funmt, setting: lambda_r, values: [0.5], seeds: [4]}")
    *_, winner, _, swept = plan.runs("mine")
    assert (swept.sets, swept.hashes) == (["valid"], winner.hashes)


def test_publishing_joins_the_tunings_of_two_machines_and_never_replaces_a_tuning():
    output = Path(paths.PUBLISHED_RECORD.format(study="mine"))
    for system, score in {"transformer": 30, "funmt": 32}.items():
        plant({system: SCORES[system]})
        plan = planned("tables: [], figures: []")
        report(plan, {system: score})
        given = study_to_publish(Lookup(plan, print), SimpleNamespace(study="mine"))
        publish(**given | {"statistics": list(map(Path, given["statistics"]))}, output=output)
        for folder in ("models", "runs", "studies"):
            shutil.rmtree(f"results/{folder}")
    record = StudyRecord.load(output)
    assert [member.run.recipe for member in record.statistics] == [
        BEST[s] for s in BEST for _ in "45"
    ]
    assert not record.unfinished
    assert len(planned().trials("mine")) == 8 and not labels(planned())


def test_plan_and_status_show_the_trials_and_what_follows(capsys):
    plant({"funmt": SCORES["funmt"]})
    print_plan(planned())
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "own/smoke-lr-0.001-dropout-0.3/funmt/seed4 diverged, so it lost" in lines
    assert sum(line.startswith("own/") for line in lines) == 8 + 2
    assert any(
        line.startswith("own/(best)/transformer/seed5 waits for the tuning") for line in lines
    )
    loser = planned().trials("mine")[4]
    loser.model.record.touch()
    assert status_of(loser, []).state == "finished"


@pytest.mark.parametrize(
    ("setting", "values", "read", "names"),
    [
        ("lr", [0.001, 1e-05], lambda r: r.design.recipe.lr, ["0.001", "1e-05"]),
        ("beam", [2, 3], lambda r: r.search.beam, ["2", "3"]),
        (
            "normalize_before",
            [True, False],
            lambda r: r.design.recipe.normalize_before,
            ["true", "false"],
        ),
        ("adam_betas", [[0.9, 0.99]], lambda r: list(r.design.recipe.adam_betas), ["0.9_0.99"]),
        ("encoder", ["apa", "aapa"], lambda r: r.design.method.encoder, ["apa", "aapa"]),
        ("options.weight", [0.1, 2], lambda r: r.design.method.options["weight"], ["0.1", "2"]),
        ("options.gate", [False], lambda r: r.design.method.options["gate"], ["false"]),
    ],
)
def test_a_sweep_varies_any_key_and_is_drawn(setting, values, read, names):
    sweep = f"sweep: {{system: future_cost, setting: {setting}, values: {values}}}"
    plan = planned("systems: [transformer], tables: [sweep], figures: [sweep]", grid=sweep)
    _, *swept = plan.runs("mine")
    assert repr([read(run) for run in swept]) == repr(values)
    assert [run.system for run in swept] == [f"future_cost-{setting}-{name}" for name in names]
    assert all(run.sets == ["valid"] and len(run.design.method.options) == 2 for run in swept)
    scores = {"transformer": 30} | {run.system: 40 + n for n, run in enumerate(swept)}
    rows = read_csv(report(plan, scores) / "figures/sweep.csv")
    assert {row["system"]: float(row["mean"]) - 1 for row in rows} == scores


def test_the_report_says_that_a_system_departs_from_the_recipe():
    systems = "systems: {funmt: {extends: funmt, recipe: {dropout: 0.3, beam: 2}}}"
    folder = report(planned("figures: []", systems, "seeds: [1]"), {"transformer": 1, "funmt": 2})
    for page in ("report.html", "tables/scores.tex"):
        assert (
            "FUNMT departs from the recipe, with dropout 0.3, beam 2."
            in (folder / page).read_text()
        )
