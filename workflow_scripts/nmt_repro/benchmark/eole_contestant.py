"""Eole's side of a comparison of training steps. It runs under a Python that has Eole.

It answers `time`, `memory` and `parameters` as contestant.py does, and needs no fairseq.
"""

import json
import sys
from typing import Any

import torch
from eole.config.run import TrainConfig
from eole.models.model import get_model_class
from eole.modules.transformer_mlp import MLP
from eole.train_single import TrainingInitializer
from eole.trainer import build_trainer
from eole.utils import Statistics
from eole.utils.optimizers import Optimizer

from nmt_repro.benchmark.rows import peak_megabytes
from nmt_repro.engine.clock import seconds_of


def _config(recipe: dict[str, Any], dictionary: str) -> Any:
    """Returns Eole's settings for the recipe's model. Its padding has fairseq's number."""
    return TrainConfig(
        data={"unread": {"path_src": dictionary, "path_tgt": dictionary}},
        src_vocab=dictionary,
        share_vocab=True,
        vocab_size_multiple=1,
        model={
            "architecture": "transformer",
            "hidden_size": recipe["width"],
            "transformer_ff": recipe["ffn_width"],
            "heads": recipe["heads"],
            "encoder": {"layers": recipe["encoder_layers"]},
            "decoder": {"layers": recipe["decoder_layers"]},
            "embeddings": {"word_vec_size": recipe["width"]},
            "share_embeddings": True,
            "share_decoder_embeddings": True,
            "generator_bias": False,
            "add_qkvbias": True,
            "add_final_linear_bias": True,
            "add_ffnbias": True,
        },
        training={
            "optim": "adamw",
            "learning_rate": recipe["lr"] / recipe["warmup_updates"],
            "max_grad_norm": recipe["clip_norm"],
            "label_smoothing": recipe["label_smoothing"],
            "dropout": [recipe["dropout"]],
            "attention_dropout": [recipe["attention_dropout"]],
            "compute_dtype": "fp32",
            "self_attn_backend": "pytorch",
            "normalization": "tokens",
        },
    )


def _converted(sample: dict[str, Any]) -> dict[str, Any]:
    given, rows = sample["net_input"], sample["nsentences"]
    return {
        "src": given["src_tokens"],
        "srclen": given["src_lengths"],
        "tgt": torch.cat([given["prev_output_tokens"][:, :1], sample["target"]], dim=1),
        "sco": torch.ones(rows),
        "cid": ["unread"] * rows,
        "cid_line_number": sample["id"].tolist(),
        "images": None,
        "prefix_len": None,
    }


def serve(recipe: dict[str, Any], dictionary: str, file: str) -> None:
    context = TrainingInitializer(_config(recipe, dictionary)).initialize()
    config, vocabularies = context.config, context.vocabs
    model = get_model_class(config.model).for_training(config.model, vocabularies, config.training)
    for block in (module for module in model.modules() if isinstance(module, MLP)):
        block.dropout_1.p = recipe["activation_dropout"]  # Eole has no setting of its own for it.
    trainer = build_trainer(config, -1, model, vocabularies, Optimizer.from_config(model, config))
    turns = [[(_converted(one), one["ntokens"]) for one in turn] for turn in torch.load(file)]

    for line in sys.stdin:
        command, turn = json.loads(line)

        def steps(turn: int = turn) -> None:
            for batch, tokens in turns[turn]:
                trainer._train_step([batch], tokens, Statistics(), Statistics())

        answers = {
            "time": lambda: seconds_of(steps),
            "memory": peak_megabytes,
            "parameters": lambda: sum(weights.numel() for weights in model.parameters()),
        }
        print(json.dumps(answers[command]()), flush=True)


if __name__ == "__main__":
    serve(*json.loads(sys.argv[1]))
