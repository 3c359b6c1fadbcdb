"""Which of a paper's runs start under `claims` and `gpu_hours`, and what `plan` says of them."""

import re
from pathlib import Path

import pytest

from helpers import config_of
from nmt_repro.cli.overview import print_plan
from nmt_repro.errors import UserError
from nmt_repro.planning.estimates import Estimates
from nmt_repro.planning.plan import Plan
from nmt_repro.storage.records import TrainingRecord
from stored import FORMATS

FINISHED = TrainingRecord.load(next(FORMATS.glob("1/results/models/*/training.json")))


def schedule_of(settings):
    config = config_of(f"run: [funmt_paper]\npapers: {{funmt: {{{settings}}}}}")
    return Plan(config).schedule("funmt_paper")


def test_claims_pick_their_runs_and_no_others():
    labels = schedule_of("claims: [agreement_iwslt14, aspec]").labels
    assert {label.rpartition("/")[0] for label in labels} == {
        f"iwslt14_de_en/funmt_iwslt14/{system}" for system in ("funmt", "funmt_reverse_only")
    }
    with pytest.raises(UserError, match=r"unknown claim 'iwslt'\. Did you mean 'iwslt14'"):
        schedule_of("claims: [iwslt]")


@pytest.mark.parametrize(("slowness", "claims"), [(1, 3), (1.5, 2), (4, 0)])
def test_a_budget_holds_however_wrong_the_assumed_speed_is(slowness, claims):
    """Each round's runs finish, in a multiple of the hours that were assumed at first."""
    assumed, spent, rounds = schedule_of("gpu_hours: 170").plan.estimates, 0, []
    while True:
        schedule = schedule_of("gpu_hours: 170")
        runs = [run for study in schedule.studies for run in schedule.plan.runs(study)]
        if not (new := {run.identity: run for run in runs if not run.model.finished}):
            break
        rounds.append(len(new))
        for run in new.values():
            spent += (hours := slowness * assumed.of(run).hours)
            facts = {"training_seconds": 3600 * hours, "device": "a GPU"}
            FINISHED.model_copy(update=facts).save(run.model.record)
    assert schedule.spent == pytest.approx(spent) and spent <= 170
    assert rounds[0] == 1 and len(rounds) == 1 + claims
    assert "it needs about" in schedule.left_out["wmt14_en_de"]


@pytest.mark.parametrize(("seconds", "basis"), [(5, "assumed"), (300, "measured")])
def test_a_training_of_seconds_gives_the_speed_for_its_own_recipe_alone(seconds, basis):
    plan = Plan(config_of("studies: {short: {extends: demo, recipe: smoke}}"))
    first, second, *_ = plan.runs("short")
    facts = {"training_seconds": seconds, "device": "cpu"}
    FINISHED.model_copy(update=facts).save(first.model.record)
    estimates = Estimates(plan)
    assert estimates.of(second).basis == "measured"
    assert {estimates.of(run).basis for run in plan.runs("demo")} == {basis}


def test_the_plan_of_a_paper_fits_one_screen_with_the_cheapest_claim_first(capsys):
    print_plan(Plan(config_of("run: [funmt_paper]")))
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 36
    rows = [re.match(r" *(\w+) +([\d,.]+) +(\d+%|–) +(.*\S)", line) for line in lines[4:29]]
    hours = [round(float(row[2].replace(",", ""))) for row in rows]
    assert hours == sorted(hours) and hours[0] < 100 < 10_000 < hours[-1]
    assert all(re.match(r" *\w+_speed +\d\d? min ", line) for line in lines[2:4])
    by_name = {row[1]: row.group(3, 4) for row in rows}
    assert by_name["iwslt14"][1] == "iwslt14_de_en (open)"
    assert by_name["kl"][1] == "nist_zh_en (not open)"
    assert int(by_name["kl"][0][:-1]) < 10 and int(by_name["overall"][0][:-1]) > 80
    assert not Path("results").exists()


def test_a_study_has_a_budget_and_a_plan_as_a_paper_has(capsys):
    claims = "{gain: {text: x, system: funmt, above: 0}}"
    study = f"{{extends: funmt_iwslt14, gpu_hours: %s, claims: {claims}}}"
    text = f"run: [mine]\nstudies: {{mine: {study}}}"
    plan = Plan(config_of(text % 1))
    assert plan.runs("mine") == [] and len(plan.unscheduled("mine")) == 2
    assert "it needs about" in plan.schedule("mine").left_out["gain"]
    assert len(Plan(config_of(text % 1000)).runs("mine")) == 1  # The first one measures the speed.
    print_plan(plan)
    assert re.search(r"gain +\d+ +0%", capsys.readouterr().out)  # One seed can decide nothing.


def test_a_study_on_its_own_has_all_its_runs_whatever_a_paper_picks():
    config = config_of("papers: {funmt: {claims: [agreement_iwslt14]}}")
    counts = [
        len(Plan(config, [target]).runs("funmt_iwslt14_controls"))
        for target in ("funmt_paper", "funmt_iwslt14_controls")
    ]
    assert counts == [2 * 3, 5 * 3]


def test_a_budget_counts_the_training_that_a_system_starts_from():
    parent = "{dataset: wmt14_en_de, recipe: funmt_wmt14_base, system: transformer}"
    config = config_of(
        f"systems: {{tuned: {{init_from: {parent}}}}}\n"
        "recipes: {brief: {extends: funmt_wmt14_base, max_updates: 100}}\n"
        "studies: {s: {datasets: [wmt14_en_de], recipe: brief, systems: [tuned], gpu_hours: 5}}"
    )
    assert Plan(config).runs("s") == []


@pytest.mark.parametrize("order", ["a, b", "b, a"])
def test_one_studys_budget_takes_no_shared_baseline_from_another(order):
    config = config_of(
        "studies:\n  a: {extends: funmt_iwslt14, gpu_hours: 1}\n"
        "  b: {extends: funmt_iwslt14, systems: [transformer, aapa2]}\n"
        f"papers: {{p: {{title: T, studies: [{order}]}}}}"
    )
    plan = Plan(config, ["p_paper"])
    assert [run.system for run in plan.trainings("b")] == ["transformer", "aapa2"]
    assert "funmt" not in {run.system for run in plan.trainings("a")}
