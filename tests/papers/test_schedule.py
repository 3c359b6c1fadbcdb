"""Which of a paper's runs start under `claims` and `gpu_hours`, and what `plan` says of them."""

import re
from pathlib import Path

import pytest

from helpers import config_of
from nmt_repro.cli.overview import print_plan
from nmt_repro.errors import UserError
from nmt_repro.papers.plan import PaperPlan
from nmt_repro.planning.estimates import Estimates
from nmt_repro.planning.plan import Plan
from nmt_repro.storage.records import TrainingRecord
from stored import FORMATS

FINISHED = TrainingRecord.load(next(FORMATS.glob("1/results/models/*/training.json")))


def schedule_of(settings):
    config = config_of(f"run: [funmt_paper]\npapers: {{funmt: {{{settings}}}}}")
    return PaperPlan(Plan(config), "funmt").schedule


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
    assumed, spent, rounds = schedule_of("gpu_hours: 170").estimates, 0, []
    while True:
        schedule = schedule_of("gpu_hours: 170")
        runs = [run for study in schedule.studies for run in schedule.runs(study)]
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
    assert len(lines) <= 32
    rows = [re.match(r" *(\w+) +([\d,]+) +(\d+%|–) +(.*\))", line) for line in lines[2:26]]
    hours = [int(row[2].replace(",", "")) for row in rows]
    assert hours == sorted(hours) and hours[0] < 100 < 10_000 < hours[-1]
    by_name = {row[1]: row.group(3, 4) for row in rows}
    assert by_name["iwslt14"][1] == "iwslt14_de_en (open)"
    assert by_name["kl"][1] == "nist_zh_en (not open)"
    assert int(by_name["kl"][0][:-1]) < 10 and int(by_name["overall"][0][:-1]) > 80
    assert not Path("results").exists()
