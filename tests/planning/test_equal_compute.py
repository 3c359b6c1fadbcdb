"""The budgets of a study with `equal: compute`, from planted counts of FLOPs."""

import shutil
from pathlib import Path

import pytest

from helpers import OWN_CORPUS, config_of, read_csv, write_corpus
from nmt_repro import paths
from nmt_repro.cli.overview import print_plan
from nmt_repro.errors import UserError
from nmt_repro.evaluation.collect import collect
from nmt_repro.evaluation.scores import write_scores
from nmt_repro.planning.plan import Plan
from nmt_repro.reporting.report import redraw
from nmt_repro.storage.records import Flops, Probe
from nmt_repro.storage.study_records import StudyRecord
from nmt_repro.workflow.inputs import Inputs
from nmt_repro.workflow.lookup import PREFERRED, Lookup
from planted import statistics

RECORD = Path(paths.STUDY_RECORD.format(study="mine"))
PER_UPDATE = {"transformer": 100, "funmt": 181, "aapa2": 179}


@pytest.fixture(autouse=True)
def corpus(in_an_empty_folder, monkeypatch):
    monkeypatch.setenv(PREFERRED, "")
    write_corpus()


def planned(keys="", rest="", equal="compute"):
    study = f"studies: {{mine: {{extends: mine, equal: {equal}, {keys}}}}}\n{rest}"
    return Plan(config_of(OWN_CORPUS, study))


def counted(keys="", rest=""):
    """A wider model costs more in proportion, and so does one that needs another first."""
    for run in planned(keys, rest).uncounted("mine"):
        per_update = PER_UPDATE.get(run.system, 100) * run.design.recipe.width // 32
        earlier = 2000 * len(run.drafters)
        Flops(per_update=per_update, updates_per_epoch=7, earlier=earlier).save(Path(run.flops))
    return planned(keys, rest)


def budgets(runs):
    return [(run.design.recipe.max_updates, run.design.recipe.max_epochs) for run in runs]


def test_nothing_trains_until_every_system_is_counted():
    plan = planned("tune: {lr: [0.1, 0.2]}")
    targets = Inputs(Lookup(plan, print)).study_targets("mine")
    assert [Path(target).parent.name for target in targets] == ["flops"] * 4
    assert not plan.trainings("mine")
    assert len(plan.outline("mine").unplanned) == 2


def test_the_others_train_longer_and_the_costliest_and_its_equals_keep_their_trainings():
    keys = "systems: [transformer, funmt, aapa2], seeds: [1, 2], max_seeds: 3"
    longer, *_ = runs = counted(keys).possible_runs("mine", 3)
    assert budgets(runs) == [(36, None)] * 3 + [(20, None)] * 6
    assert longer.label == "own/smoke-max_updates-36/transformer/seed1"
    plain = planned(keys, equal="updates").possible_runs("mine", 3)
    assert [(run.label, run.key) for run in runs[3:]] == [(run.label, run.key) for run in plain[3:]]


def test_every_setting_of_a_tuning_gets_the_flops_of_the_costliest():
    trials = counted("tune: {width: [32, 64]}").trials("mine")
    assert [updates for updates, _ in budgets(trials)] == [72, 36, 40, 20]


@pytest.mark.parametrize(("epochs", "longer"), [(150, (None, 270)), (3, (38, None))])
def test_a_budget_of_few_epochs_becomes_one_of_updates(epochs, longer):
    keys = f"schedule: inverse_sqrt, max_updates: null, max_epochs: {epochs}"
    plan = counted(rest=f"recipes: {{smoke: {{extends: smoke, {keys}}}}}")
    assert budgets(plan.runs("mine")) == [longer, (None, epochs)]


def test_a_drafter_counts_towards_its_system_and_keeps_the_recipes_budget():
    plan = counted("systems: [transformer, async_bidirectional]")
    assert [(run.system, *budgets([run])) for run in plan.trainings("mine")] == [
        ("transformer", (40, None)),
        ("right_to_left", (20, None)),
        ("async_bidirectional", (20, None)),
    ]


def test_the_studys_record_stands_in_for_counts_that_are_lost():
    plan = counted()
    collect("key", plan.outline("mine"), [], [], [], RECORD)
    shutil.rmtree("results/models")
    assert budgets(planned().runs("mine")) == [(36, None), (20, None)]


def test_plan_estimates_the_budgets_before_they_are_counted(capsys):
    print_plan(planned())
    printed = capsys.readouterr().out
    assert "own/smoke-max_updates-" in printed and "The longer budgets are estimates" in printed


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("tune: {max_updates: [5, 9]}", "max_updates cannot be varied"),
        ("systems: [transformer, vendor]", "compute of finished translations is not known"),
        ("probe_layer: 3", "transformer has only 2 decoder layers"),
    ],
)
def test_what_cannot_be_done_is_refused(keys, message):
    with pytest.raises(UserError, match=message):
        planned(keys, "systems: {vendor: {translations: {news: news.en}}}")


def reported(per_update, nll=3.0):
    plan = planned("seeds: [1, 2], probe_layer: 1, figures: [effects, probe]", equal="updates")
    for run in plan.runs("mine"):
        member = statistics(run.system, run.seed, 30 + run.seed, run.sets, "own")
        member.run.flops = Flops(per_update=per_update[run.system], updates_per_epoch=1)
        member.run.updates, member.run.frequency_bits = 1000, 9.0
        for point in member.run.curve:
            point.values = {"nll_loss": nll if run.system == "funmt" else 3.0}
        member.probe = Probe(
            layer=1, frequencies=[6] * 5, state=[4] * 5, token=[5] * 4, state_and_token=[4.5] * 4
        )
        member.save(Path(run.statistics))
    files = [Path(run.statistics) for run in plan.runs("mine")]
    collect("key", plan.outline("mine"), files, [], [], RECORD)
    write_scores(RECORD)
    redraw(RECORD)
    return RECORD.parent


def test_whatever_states_an_effect_says_that_the_compute_was_unequal():
    folder = reported(PER_UPDATE)
    [effect] = read_csv(folder / "effects.csv")
    assert float(effect["compute_ratio"]) == 1.81
    assert [row["training_flops"] for row in read_csv(folder / "costs.csv")] == ["100000", "181000"]
    assert "with 1.8× the training compute: " in (folder / "report.html").read_text()
    for table in ("effects", "scores", "significance", "by_length", "length_ratio"):
        assert "FUNMT has 1.8× that of Transformer" in (folder / f"tables/{table}.md").read_text()
    assert StudyRecord.load(RECORD).label_with_compute("funmt") == "FUNMT (1.8× compute)"
    saved = {(row["given"], row["bits_saved"]) for row in read_csv(folder / "figures/probe.csv")}
    assert saved == {("state", "2.0"), ("state_and_token", "0.5")}


def test_compute_within_a_tenth_goes_unremarked_and_a_model_of_word_frequencies_does_not():
    report = (reported({"transformer": 100, "funmt": 109}, nll=8.8) / "report.html").read_text()
    assert "training compute" not in report.lower()
    assert report.count("has learnt no more than how common each word is") == 2
