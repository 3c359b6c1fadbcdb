"""A training's settings, as options of `fairseq-train`."""

import json
from typing import Any

from nmt_repro.config.schema import MethodSettings, Optimization
from nmt_repro.jobs.machine import Placement
from nmt_repro.jobs.training import Training
from nmt_repro.paths import SIDES
from nmt_repro.text.subwords import MAX_POSITIONS

Options = dict[str, Any]  # True is a bare flag; False and None leave the option out
NEVER = 10**9


def fairseq_arguments(training: Training, placement: Placement) -> list[str]:
    recipe = training.recipe
    options = {
        "task": "translation",
        "source-lang": SIDES[0],
        "target-lang": SIDES[1],
        "seed": training.seed,
        "log-format": "json",
        "log-interval": log_interval(recipe),
        **_devices(recipe, placement),
        **_model(recipe),
        **_optimizer(recipe),
        **_budget(recipe),
        **_method(training.method),
    }
    return [
        f"--{name}" if value is True else f"--{name}={value}"
        for name, value in options.items()
        if value is not None and value is not False
    ]


def log_interval(recipe: Optimization) -> int:
    """Updates between two points of the training curve."""
    return min(max(recipe.max_updates // 50, 1), 100) if recipe.max_updates else 50


def _devices(recipe: Optimization, placement: Placement) -> Options:
    return {
        "cpu": not placement.gpu,
        "num-workers": int(placement.gpu),  # a GPU would wait while its process forms a batch
        "fp16": recipe.precision == "fp16",
        "amp": recipe.precision == "mixed",
        # An update has the same batches, however many processes share them.
        "update-freq": recipe.batches_per_update // placement.processes,
        "distributed-world-size": placement.processes,
        "distributed-backend": "nccl" if placement.gpu else "gloo",
        "ddp-backend": "legacy_ddp",  # the one that also works on the CPU, where it is tested
        "load-checkpoint-on-all-dp-ranks": True,  # a broadcast would need unsafe unpickling
    }


def _model(recipe: Optimization) -> Options:
    options: Options = {
        "arch": "transformer",
        "encoder-layers": recipe.encoder_layers,
        "decoder-layers": recipe.decoder_layers,
        "share-all-embeddings": recipe.share_embeddings == "all",
        "share-decoder-input-output-embed": recipe.share_embeddings == "decoder",
        "activation-fn": recipe.activation,
        "dropout": recipe.dropout,
        "attention-dropout": recipe.attention_dropout,
        "activation-dropout": recipe.activation_dropout,
        "max-source-positions": MAX_POSITIONS,
        "max-target-positions": MAX_POSITIONS,
    }
    for side in ("encoder", "decoder"):
        options[f"{side}-embed-dim"] = recipe.width
        options[f"{side}-ffn-embed-dim"] = recipe.ffn_width
        options[f"{side}-attention-heads"] = recipe.heads
        options[f"{side}-normalize-before"] = recipe.normalize_before
    return options


def _optimizer(recipe: Optimization) -> Options:
    schedule: Options = {"lr-scheduler": "inverse_sqrt", "warmup-init-lr": 1e-7}
    if recipe.schedule == "linear":
        schedule = {"lr-scheduler": "polynomial_decay", "total-num-update": recipe.max_updates}
    return {
        "criterion": "fused_cross_entropy",
        "label-smoothing": recipe.label_smoothing,
        "optimizer": "fused_adam",
        "adam-betas": recipe.adam_betas,
        "adam-eps": recipe.adam_eps,
        "weight-decay": recipe.weight_decay,
        "clip-norm": recipe.clip_norm,
        "lr": recipe.lr,
        "warmup-updates": recipe.warmup_updates,
        **schedule,
    }


def _budget(recipe: Optimization) -> Options:
    # With save_every, the end of an epoch is no occasion to save, unless it ends the training.
    epochs_between_saves = (recipe.max_epochs or NEVER) if recipe.save_every else 1
    return {
        "max-tokens": recipe.batch_tokens,
        "required-batch-size-multiple": 1,
        "max-update": recipe.max_updates,
        "max-epoch": recipe.max_epochs,
        "save-interval": epochs_between_saves,
        "validate-interval": epochs_between_saves,
        "save-interval-updates": recipe.save_every,
        "validate-interval-updates": recipe.save_every,
        "patience": recipe.patience,
        "best-checkpoint-metric": "nll_loss",  # `loss` has each method's own further terms
    }


def _method(method: MethodSettings) -> Options:
    options: Options = {}
    if method.encoder != "stacked":
        options |= {
            "arch": "parallel_attention",
            "parallel-encoder": method.encoder,
            "branches": method.branches,
            "branch-depth": method.branch_depth,
            "branch-merge": method.merge,
            "branch-reducer": method.reducer,
        }
    if method.reverse_decoder:
        options |= {
            "arch": "funmt",
            "task": "funmt_translation",
            "criterion": "funmt",
            "second-decoder": method.second_decoder,
            "agreement-layer": method.k,
            "lambda-r": method.lambda_r,
            "lambda-a": method.lambda_a,
            "agreement": method.agreement,
            "agreement-start-fraction": method.agreement_start_fraction,
            "agreement-gradient": method.agreement_gradient,
            "reverse-positions": method.reverse_positions,
            "reverse-embeddings": method.reverse_embeddings,
            "dropnet-rate": method.dropnet_rate,
        }
    if method.module:
        kind = "funmt_method" if method.reverse_decoder else "method"
        options |= {
            "arch": kind,
            "task": "method_translation",
            "criterion": kind,
            "method": method.module,
            "method-options": json.dumps(method.options),
        }
    return options
