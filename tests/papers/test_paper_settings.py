"""The papers' run matrices, held to the papers and to fairseq's own architectures."""

from argparse import Namespace
from collections import namedtuple
from pathlib import Path
from statistics import fmean

import pytest
import torch
from fairseq.logging import metrics
from fairseq.models import ARCH_CONFIG_REGISTRY

from helpers import config_of
from nmt_repro.config.claim_checks import _check_claim
from nmt_repro.config.loading import load_config
from nmt_repro.engine.speed import build_trainer, full_batches, write_vocabularies
from nmt_repro.errors import UserError
from nmt_repro.jobs.training import Training
from nmt_repro.paths import PROJECT
from nmt_repro.planning.departures import departures_of
from nmt_repro.planning.measurements import all_needs, planned_measurements
from nmt_repro.planning.papers import paper_record
from nmt_repro.planning.plan import Plan
from nmt_repro.planning.runs import with_needed

BUILT_IN = Plan(load_config())
PAPERS = BUILT_IN.config.papers
CellKey = namedtuple("CellKey", "study system selection test_set")
IWSLT, BASE, BIG = (
    "transformer_iwslt_de_en",
    "transformer_wmt_en_de",
    "transformer_vaswani_wmt_en_de_big",
)
TABLE_9 = {  # with the architecture, beam and length penalty of the text
    "funmt_iwslt14": (4, 15000, 1, 5e-4, 150, IWSLT, 5, 0.6),
    "funmt_aspec": (4, 15000, 1, 5e-4, 150, IWSLT, 5, 0.6),
    "funmt_nist_base": (4, 6144, 2, 7e-4, 30, BASE, 4, 0.6),
    "funmt_nist_big": (8, 4096, 3, 5e-4, 30, BIG, 4, 0.6),
    "funmt_wmt14_base": (8, 6144, 2, 7e-4, 80_000, BASE, 4, 0.6),
    "funmt_wmt14_en_de": (8, 6144, 2, 5e-4, 200_000, BIG, 4, 0.6),
    "funmt_wmt14_en_fr": (8, 6827, 3, 5e-4, 150_000, BIG.replace("en_de", "en_fr"), 4, 0.6),
    "funmt_wmt17": (8, 12288, 4, 1e-3, 150_000, BASE, 12, 0.4),
}


def recipe_of(study):
    return BUILT_IN.config.recipes[BUILT_IN.config.studies[study].recipe]


@pytest.mark.parametrize("study", TABLE_9)
def test_a_recipe_is_that_of_table_9(study):
    gpus, tokens, accumulated, lr, limit, architecture, beam, alpha = TABLE_9[study]
    r, stock = recipe_of(study), Namespace()
    assert (r.batch_tokens, r.batches_per_update, r.lr) == (tokens, gpus * accumulated, lr)
    assert (r.max_epochs, r.max_updates) == ((limit, None) if limit <= 150 else (None, limit))
    assert (r.beam, r.length_penalty, r.selections[0]) == (beam, alpha, "overall")
    assert (r.adam_betas, r.adam_eps, r.warmup_updates) == ((0.9, 0.98), 1e-6, 4000)
    assert (r.schedule, r.label_smoothing, r.clip_norm) == ("inverse_sqrt", 0.1, 0)

    ARCH_CONFIG_REGISTRY[architecture](stock)
    ours = dict(embed_dim=r.width, ffn_embed_dim=r.ffn_width, attention_heads=r.heads)
    ours |= dict(normalize_before=r.normalize_before)
    for side, layers in {"encoder": r.encoder_layers, "decoder": r.decoder_layers}.items():
        assert {k: getattr(stock, f"{side}_{k}") for k in ours} == ours
        assert getattr(stock, f"{side}_layers") == layers
    assert r.dropout == (0.3 if architecture == IWSLT else stock.dropout)
    assert r.attention_dropout == stock.attention_dropout


def trainings(paper):
    """As (dataset, recipe, what the system resolves to, seed), which needs no corpus."""
    config = BUILT_IN.config
    runs = (
        run
        for study in PAPERS[paper].studies
        for run in with_needed(BUILT_IN.estimated.first_runs(study))
    )
    return {
        (r.data.name, r.recipe_name, config.systems[r.system].model_dump_json(), r.seed)
        for r in runs
    }


def test_the_matrices_have_the_papers_runs_and_the_controls():
    assert len(trainings("funmt")) == 3 * (22 + 6 + 5)
    assert len(trainings("parallel_attention")) == 3 * (12 + 8 + 3 + 3 + 2)


def training_of(study, system):
    config = BUILT_IN.config
    preparation = BUILT_IN.data[config.studies[study].datasets[0]].preparation
    return Training.resolve("", preparation, recipe_of(study), config.systems[system], 1)


def parameters(trainer):
    return sum(each.numel() for each in trainer.get_model().parameters())


@pytest.mark.slow
def test_the_calibration_model_has_the_size_that_fairseq_logs():
    write_vocabularies(Path(), 8848, 6632)
    assert (
        parameters(build_trainer(training_of("calibration", "transformer"), Path())) == 39_469_056
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("study", "system"),
    [
        (s, name)
        for s in ("funmt_aspec", "funmt_nist_base", "funmt_nist_big")
        for name in ("transformer", "funmt")
    ]
    + [
        ("parallel_wmt14", s)
        for s in ("transformer_large", "aapa7_large", "aapa5", "acpa5", "apa6")
    ],
)
def test_a_full_size_model_takes_a_training_step(study, system):
    write_vocabularies(Path(), 64, 64)
    trainer = build_trainer(training_of(study, system), Path())
    trainer.begin_epoch(1)
    weights = trainer.get_model().encoder.embed_tokens.weight
    before = weights.detach().clone()
    sentences = [torch.tensor([5, 6, 7, 2]), torch.tensor([8, 9, 2])]
    with metrics.aggregate() as logged:
        trainer.train_step(full_batches(trainer.task, [sentences] * 2, tokens=8, count=1))
    assert 4 < logged["nll_loss"].avg < 20 and not torch.equal(weights, before)
    assert parameters(trainer) > 30e6


def published_numbers():
    paper = PAPERS["funmt"]
    return {
        CellKey(study, *key[:3]): printed
        for study in paper.numbers
        for key, printed in paper.printed(study).items()
        if key[3] == "score"
    }


def test_the_published_averages_are_the_means_of_their_sets():
    numbers = published_numbers()
    averages = [p for p in numbers if p.test_set == "average" and p.selection]
    assert len(averages) == 8
    for key in averages:
        sets = [numbers[key._replace(test_set=f"mt0{n}")].value for n in (3, 4, 5, 6, 8)]
        assert numbers[key].value == pytest.approx(fmean(sets), abs=0.006)


def test_a_claimed_gain_is_the_difference_of_the_published_scores():
    numbers = published_numbers()
    claims = [c for c in PAPERS["funmt"].claims.values() if c.measure == "score" and c.claimed]
    assert len(claims) == 14

    def gain(claim, study):
        sets = ["average", "valid", "test", "newstest2014", "newstest2017"]
        selections = [claim.selection, "averaged"]  # NIST's table has no row without one
        keys = (CellKey(study, claim.against[0], s, name) for s in selections for name in sets)
        key = next(filter(numbers.__contains__, keys))
        return numbers[key._replace(system=claim.system[-1])].value - numbers[key].value

    for claim in claims:
        mean = fmean(gain(claim, study) for study in claim.study)
        assert claim.claimed == pytest.approx(mean, abs=0.005)


@pytest.mark.parametrize("paper", PAPERS)
def test_every_claim_is_of_runs_of_its_paper(paper):
    for claim in PAPERS[paper].claims.values():
        for study in claim.study:
            assert study in PAPERS[paper].studies
            assert {*claim.system, *claim.against} <= {
                run.system for run in BUILT_IN.estimated.runs(study)
            }
            _check_claim(BUILT_IN.config, claim, BUILT_IN.config.studies[study], [])


@pytest.mark.parametrize(
    ("config", "reductions", "changes"),
    [
        ("run: [funmt_paper]", [], []),
        ("systems: {transformer: {encoder_layers: 1}}", ["transformer with encoder_layers 1"], []),
        (
            "datasets: {iwslt14_de_en: {extends: iwslt14_de_en, metrics: chrf}}",
            ["scored in chrf"],
            [],
        ),
        (
            "datasets:\n  iwslt14_de_en:\n"
            "    {extends: iwslt14_de_en, metrics: bleu, remove_overlap: true}\n"
            "recipes: {funmt_iwslt14: {extends: funmt_iwslt14, selections: [last, overall]}}",
            [],
            ["the selection last", "remove_overlap True", "scored in bleu"],
        ),
        ("recipes: {funmt_iwslt14: {extends: funmt_iwslt14, max_epochs: 9}}", ["max_epochs 9"], []),
        (
            "datasets: {iwslt14_de_en: {extends: iwslt14_de_en, sample: 9}}",
            ["a sample of 9 pairs"],
            [],
        ),
        (
            "studies: {funmt_iwslt14: {extends: funmt_iwslt14, datasets: [iwslt14_de_en_x]}}\n"
            "datasets: {iwslt14_de_en_x: {extends: iwslt14_de_en}}",
            ["not the built-in iwslt14_de_en"],
            [],
        ),
        (
            "recipes: {funmt_iwslt14: {extends: funmt_iwslt14, precision: fp16}}\n"
            "systems: {funmt: {extends: funmt, reverse_positions: right}}",
            [],
            ["precision fp16", "funmt with reverse_positions right"],
        ),
    ],
)
def test_a_smaller_experiment_is_told_from_another_reading(config, reductions, changes):
    experiment = departures_of(config_of(config), "funmt_iwslt14")
    assert (experiment.reductions, experiment.changes) == (reductions, changes)


SWEEP = (
    "studies:\n  funmt_nist_lambda:\n    extends: funmt_nist_lambda\n"
    "    sweep: {system: funmt, setting: lambda_r, values: [%s]}"
)


@pytest.mark.parametrize(
    ("config", "study", "reductions", "changes"),
    [
        (
            "systems: {funmt: {extends: funmt, decoder_layers: 8, k: 2}}",
            "funmt_nist_lambda",
            ["funmt with decoder_layers 8"],
            ["funmt with k 2"],
        ),
        (SWEEP % "0.5, 0.9", "funmt_nist_lambda", ["a sweep of funmt over lambda_r 0.5, 0.9"], []),
        (SWEEP % "0.9, 0.7, 0.5, 0.3, 0.1", "funmt_nist_lambda", [], []),
        (
            SWEEP % "0.1, 0.3, 0.5, 0.6, 0.7, 0.9",
            "funmt_nist_lambda",
            [],
            ["a sweep of funmt over lambda_r 0.1, 0.3, 0.5, 0.6, 0.7, 0.9"],
        ),
        (
            "systems: {right_to_left: {extends: right_to_left, decoder_layers: 1}}",
            "funmt_wmt14_en_de",
            ["right_to_left with decoder_layers 1"],
            [],
        ),
    ],
)
def test_sweeps_and_drafters_are_held_to_the_paper_too(config, study, reductions, changes):
    experiment = departures_of(config_of(config), study)
    assert (experiment.reductions, experiment.changes) == (reductions, changes)


def test_every_record_is_made_again_when_another_selection_comes_first():
    def keys(selections):
        recipe = f"{{extends: funmt_nist_big, selections: [{selections}]}}"
        Path("mine.yaml").write_text(f"recipes: {{funmt_nist_big: {recipe}}}")
        config = load_config([PROJECT / "configs/substitutes.yaml", Path("mine.yaml")])
        schedule = Plan(config).schedule("funmt_paper")
        found = planned_measurements(schedule, all_needs(schedule)).values()
        return {(m.kind, m.key(False)) for m in found if m.study == "funmt_nist_big"}

    before, after = keys("last, best"), keys("best, last")
    assert {kind for kind, _ in before} >= {"mistakes", "sample", "examples"}
    assert before.isdisjoint(after)


@pytest.mark.parametrize("paper", PAPERS)
def test_the_substitutes_leave_no_corpus_to_supply(paper):
    plan = Plan(load_config([PROJECT / "configs/substitutes.yaml"]))
    missing = BUILT_IN.schedule(f"{paper}_paper").missing
    assert missing and not plan.schedule(f"{paper}_paper").missing
    for study in missing:
        assert departures_of(plan.config, study).reductions[0].startswith("substitute for")


def test_one_setting_gives_all_of_a_papers_studies_their_seeds():
    config = config_of("papers: {funmt: {seeds: [7]}}")
    assert {tuple(config.studies[study].seeds) for study in PAPERS["funmt"].studies} == {(7,)}


def test_a_users_entry_need_not_suit_the_studies_that_they_do_not_run():
    mine = "datasets: {wmt17_en_de: {languages: [en, de], test: {t: {target: t.de}}}}\n"
    with pytest.raises(UserError, match="it needs `train`"):
        paper_record(Plan(config_of(mine)).schedule("funmt_paper"))
    with pytest.raises(UserError, match="it needs `train`"):
        config_of(mine + "run: [funmt_wmt17]")
    assert list(config_of(mine).unusable) == ["funmt_wmt17"]
