"""Each key of a recipe and of a system arrives where it counts, for most in fairseq's config.

A case gives keys values other than their defaults, each with what must then be seen.
"""

from operator import attrgetter
from pathlib import Path

import pytest

from nmt_repro.config.loading import load_config
from nmt_repro.config.schema import Recipe, System
from nmt_repro.engine import checkpoints
from nmt_repro.engine.arguments import NEVER, fairseq_arguments
from nmt_repro.engine.selection import select
from nmt_repro.engine.worker import fairseq_config
from nmt_repro.jobs.machine import Placement
from nmt_repro.planning.plan import Plan
from nmt_repro.storage.records import SelectionRecord
from nmt_repro_fairseq.tuned.search import BeamSearch
from pipeline import train_run


def on_both_sides(option, value):
    return {f"model.{side}_{option}": value for side in ("encoder", "decoder")}


RECIPES = {
    "by updates": {
        "width": (24, on_both_sides("embed_dim", 24)),
        "ffn_width": (40, on_both_sides("ffn_embed_dim", 40)),
        "heads": (3, on_both_sides("attention_heads", 3)),
        "encoder_layers": (4, {"model.encoder_layers": 4}),
        "decoder_layers": (5, {"model.decoder_layers": 5}),
        "normalize_before": (True, on_both_sides("normalize_before", True)),
        "share_embeddings": (
            "decoder",
            {"model.share_all_embeddings": False, "model.share_decoder_input_output_embed": True},
        ),
        "activation": ("gelu", {"model.activation_fn": "gelu"}),
        "dropout": (0.21, {"model.dropout": 0.21}),
        "attention_dropout": (0.22, {"model.attention_dropout": 0.22}),
        "activation_dropout": (0.23, {"model.activation_dropout": 0.23}),
        "label_smoothing": (0.24, {"criterion.label_smoothing": 0.24}),
        "lr": (0.003, {"optimization.lr": [0.003]}),
        "schedule": (
            "linear",
            {"lr_scheduler._name": "polynomial_decay", "lr_scheduler.total_num_update": 700},
        ),
        "warmup_updates": (17, {"lr_scheduler.warmup_updates": 17}),
        "adam_betas": ([0.8, 0.95], {"optimizer.adam_betas": "(0.8, 0.95)"}),
        "adam_eps": (1e-5, {"optimizer.adam_eps": 1e-5}),
        "weight_decay": (0.02, {"optimizer.weight_decay": 0.02}),
        "clip_norm": (2.5, {"optimization.clip_norm": 2.5}),
        "tokens_per_update": (900, {"optimization.update_freq": [3]}),
        "max_tokens": (300, {"dataset.max_tokens": 300}),
        "max_updates": (700, {"optimization.max_update": 700, "common.log_interval": 14}),
        "save_every": (
            35,
            {
                "checkpoint.save_interval_updates": 35,
                "dataset.validate_interval_updates": 35,
                "checkpoint.save_interval": NEVER,
                "dataset.validate_interval": NEVER,
            },
        ),
        "patience": (7, {"checkpoint.patience": 7}),
        "precision": ("fp16", {"common.fp16": True, "common.bf16": False}),
    },
    "by epochs": {
        "max_epochs": (9, {"optimization.max_epoch": 9, "optimization.max_update": 0}),
        "tokens_per_update": (900, {"dataset.max_tokens": 900, "optimization.update_freq": [1]}),
        "share_embeddings": (
            "none",
            {"model.share_all_embeddings": False, "model.share_decoder_input_output_embed": False},
        ),
        "precision": ("bf16", {"common.fp16": False, "common.bf16": True, "common.tpu": False}),
        "gpu": (
            False,
            {
                "common.cpu": True,
                "dataset.num_workers": 0,
                "distributed_training.distributed_backend": "gloo",
            },
        ),
    },
}
SYSTEMS = {
    "deeper": {
        "encoder_layers": (7, {"model.encoder_layers": 7}),
        "decoder_layers": (8, {"model.decoder_layers": 8}),
    },
    "funmt": {
        "reverse_decoder": (
            True,
            {"model.arch": "funmt", "task._name": "funmt_translation", "criterion._name": "funmt"},
        ),
        "k": (4, {"model.agreement_layer": 4}),
        "lambda_r": (0.3, {"criterion.lambda_r": 0.3}),
        "lambda_a": (2.5, {"criterion.lambda_a": 2.5}),
        "agreement": ("kl", {"model.agreement": "kl"}),
        "agreement_start_fraction": (0.4, {"criterion.agreement_start_fraction": 0.4}),
        "agreement_gradient": ("forward_only", {"criterion.agreement_gradient": "forward_only"}),
        "reverse_positions": ("right", {"model.reverse_positions": "right"}),
        "reverse_embeddings": ("separate", {"model.reverse_embeddings": "separate"}),
        "dropnet_rate": (0.0, {"model.dropnet_rate": 0.0}),  # unlike None, 0 turns it on
    },
    "twin": {
        "reverse_decoder": (True, {"model.arch": "funmt"}),
        "second_decoder": ("forward", {"model.second_decoder": "forward"}),
    },
    "added branches": {
        "encoder": ("apa", {"model.arch": "parallel_attention", "model.parallel_encoder": "apa"}),
        "branches": (3, {"model.branches": 3}),
        "branch_depth": (2, {"model.branch_depth": 2}),
        "merge": ("mean", {"model.branch_merge": "mean"}),
    },
    "concatenated branches": {
        "encoder": ("acpa", {"model.parallel_encoder": "acpa"}),
        "reducer": ("ffn", {"model.branch_reducer": "ffn"}),
    },
    "module on funmt": {
        "reverse_decoder": (True, {"model.arch": "funmt_method"}),
        "module": ("right_to_left", {"criterion._name": "funmt_method"}),
        "lambda_r": (0.3, {"criterion.lambda_r": 0.3}),
    },
    "module": {
        "module": (
            "future_kd",
            {
                "model.arch": "method",
                "model.method": "future_kd",
                "task._name": "method_translation",
                "criterion._name": "method",
            },
        ),
        "options": ({"weight": 0.6}, {"model.method_options": '{"weight": 0.6}'}),
    },
}
# With a seed of 5, on two GPUs, and with no key but the budget.
OTHERWISE = {
    "task._name": "translation",
    "task.source_lang": "src",
    "task.target_lang": "tgt",
    "task.max_source_positions": 1024,
    "task.max_target_positions": 1024,
    "model.arch": "transformer",
    "model.share_all_embeddings": True,
    "criterion._name": "fused_cross_entropy",
    "optimizer._name": "fused_adam",
    "lr_scheduler._name": "inverse_sqrt",
    "lr_scheduler.warmup_init_lr": 1e-7,
    "common.seed": 5,
    "common.cpu": False,
    "common.log_format": "json",
    "dataset.num_workers": 1,
    "dataset.required_batch_size_multiple": 1,
    "dataset.validate_interval": 1,
    "checkpoint.save_interval": 1,
    "checkpoint.best_checkpoint_metric": "nll_loss",
    "checkpoint.load_checkpoint_on_all_dp_ranks": True,
    "distributed_training.distributed_world_size": 2,
    "distributed_training.distributed_backend": "nccl",
    "distributed_training.ddp_backend": "legacy_ddp",
}
SEARCH = dict(beam=3, length_penalty=0.7, max_output_ratio=0.25, max_output_extra=2)
WITH_A_TEST_OF_THEIR_OWN = {"selections", "drafts", "note", "label", "translations", "recipe"}
WITH_A_TEST_OF_THEIR_OWN |= {"cut_outputs", "draft_ratio", "dataset", "init_from"}

BUDGET = dict(max_updates=2)
TINY = BUDGET | dict(width=8, ffn_width=8, heads=2, encoder_layers=1, decoder_layers=1)


def plan_of(recipe, system):
    sizes = dict(train=20, valid=2, test=2)
    entries = dict(
        datasets=dict(languages=["de", "en"], generated=sizes, bpe_merges=20),
        recipes=recipe,
        systems=system,
        studies=dict(datasets=["mine"], recipe="mine", systems=["mine"], seeds=[5]),
    )
    return Plan(load_config(overrides={kind: {"mine": entry} for kind, entry in entries.items()}))


def run_of(recipe, system):
    [run] = plan_of(recipe, system).runs("mine")
    return run


def parsed(run, **placement):
    arguments = fairseq_arguments(run.training, Placement(gpu=run.wants_gpu, **placement))
    return fairseq_config(["data", *arguments], run.training.recipe)


def given(case):
    return {key: value for key, (value, _) in case.items()}


def assert_seen(config, *expectations):
    for expected in expectations:
        for option, value in expected.items():
            seen = attrgetter(option)(config)
            assert getattr(seen, "value", seen) == value, option  # some choices are enums


@pytest.mark.parametrize(
    ("entry", "cases", "further"), [(Recipe, RECIPES, SEARCH), (System, SYSTEMS, {})]
)
def test_every_key_is_checked_here_away_from_its_default(entry, cases, further):
    checked = set(WITH_A_TEST_OF_THEIR_OWN)
    for values in (*map(given, cases.values()), further):
        checked |= {key for key in values if values[key] != entry.model_fields[key].default}
    assert entry.model_fields.keys() - checked == set()
    assert all(seen for case in cases.values() for _, seen in case.values())


@pytest.mark.parametrize("case", RECIPES.values(), ids=RECIPES)
def test_a_recipe_reaches_fairseq(case):
    assert_seen(parsed(run_of(given(case), {})), *(seen for _, seen in case.values()))


@pytest.mark.parametrize("case", SYSTEMS.values(), ids=SYSTEMS)
def test_a_system_reaches_fairseq(case):
    assert_seen(parsed(run_of(BUDGET, given(case))), *(seen for _, seen in case.values()))


@pytest.mark.parametrize("case", RECIPES.values(), ids=RECIPES)
def test_the_keys_that_a_system_lays_over_the_recipe_reach_fairseq(case):
    run = run_of(BUDGET, {"recipe": {"max_updates": None} | given(case) | SEARCH})
    assert_seen(parsed(run), *(seen for _, seen in case.values()))
    assert run.hashes == run_of(given(case) | SEARCH, {}).hashes


def test_the_seed_the_devices_and_the_fixed_options_reach_fairseq():
    run = run_of(BUDGET | dict(max_tokens=1024), {})
    assert_seen(parsed(run, processes_per_node=2), OTHERWISE, {"optimization.update_freq": [2]})


def test_the_search_and_the_selections_reach_the_decoder(monkeypatch):
    run = run_of(TINY | SEARCH | dict(selections=["best", "last_five"]), {})
    searches, search = [], BeamSearch.__call__

    def noting(self, *arguments):
        searches.append({key: getattr(self, key) for key in SEARCH})
        return search(self, *arguments)

    monkeypatch.setattr(BeamSearch, "__call__", noting)
    select(train_run(run), run.search, False, "bleu", run.data.valid.text, Path("s.json"), Path())
    assert searches and all(each == SEARCH for each in searches)
    assert list(SelectionRecord.load(Path("s.json")).chosen) == ["best", "last_five"]


@pytest.mark.slow
def test_drafts_reach_fairseq():
    run = run_of(TINY, dict(module="async_bidirectional", drafts=["right_to_left"]))
    config = checkpoints.load(train_run(run).with_name("checkpoint_last.pt"))["cfg"]
    [drafter] = run.drafters
    assert drafter.system == "right_to_left"
    assert drafter.training.fingerprint in config["task"]["drafts"]


def test_a_note_reaches_the_report_and_translations_take_the_place_of_a_training():
    plan = plan_of(BUDGET, dict(note="by hand", translations={"test": "mine.en"}))
    assert plan.outline("mine").system_notes == {"mine": "by hand"}
    [external] = plan.externals("mine")
    assert [file.path for file in external.translations["test"].files] == [Path("mine.en")]
    assert not list(plan.runs("mine"))
