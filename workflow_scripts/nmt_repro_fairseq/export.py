"""Turns a checkpoint into that of a plain Transformer, where the model decodes as one."""

import copy
from typing import Any

from fairseq.models.transformer import TransformerModel
from torch import Tensor, nn

from .method import Method
from .tuned.layers import Positions, is_plain_encoder, tune
from .tuned.plain import has_plain_output, is_plain_decoder

_TRAINING_ONLY = ("reverse_decoder.", "agreement_projection.")
_SETTINGS = (
    *("embed_scale", "padding_idx", "normalize_before", "num_heads", "eps", "max_norm"),
    *("self_attention", "encoder_decoder_attention", "activation_fn"),
)


def without_reverse_decoder(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint for decoding. With a stacked encoder, fairseq loads it without this plugin."""
    cfg = copy.deepcopy(checkpoint["cfg"])
    options = cfg["model"]
    if getattr(options, "dropnet_rate", None) is not None:
        raise ValueError("DropNet changes the decoder at inference too, so it needs --arch funmt")
    stacked = getattr(options, "parallel_encoder", "stacked") == "stacked"
    options.arch = options._name = "transformer" if stacked else "parallel_attention"
    cfg["task"]["_name"] = "translation"
    cfg["task"].pop("drafts", None)
    cfg["criterion"] = {"_name": "cross_entropy", "sentence_avg": False}
    cfg["optimizer"]["_name"] = "adam"
    cfg["common"]["user_dir"] = None
    return {
        "args": None,
        "cfg": cfg,
        "model": {k: v for k, v in checkpoint["model"].items() if not k.startswith(_TRAINING_ONLY)},
        "optimizer_history": checkpoint["optimizer_history"],
        "extra_state": {"train_iterator": checkpoint["extra_state"]["train_iterator"]},
    }


class NotPlainError(Exception):
    """Its message says how a method decodes otherwise than a plain Transformer."""


def transformer_weights(model: Any, task: Any) -> dict[str, Tensor]:
    """Returns a method's weights, without those of the modules that only its loss uses."""
    for name in ("read", "features", "translate"):
        if getattr(getattr(model, name), "__func__", None) is not getattr(Method, name):
            raise NotPlainError(f"its method has a `{name}` of its own")
    if not is_plain_encoder(model.encoder):
        raise NotPlainError("its method changes the encoder")
    if not (is_plain_decoder(model.decoder) and has_plain_output(model.decoder)):
        raise NotPlainError("its method changes the decoder")
    tune(plain := TransformerModel.build_model(model.args, task))
    names = [name for name, _ in plain.named_modules(remove_duplicate=False) if name]
    ours, theirs = _structure(model, names), _structure(plain, names)
    for name in (name for name in names if ours.get(name) != theirs[name]):
        raise NotPlainError(f"its method changes {name}")
    weights = model.state_dict()
    return {name: weights[name] for name in plain.state_dict()}


def _structure(model: Any, names: list[str]) -> dict[str, Any]:
    """Returns what decides the output of these plain modules, apart from their trained weights."""
    modules = dict(model.named_modules(remove_duplicate=False))
    first_owners: dict[nn.Parameter, str] = {}  # They tell which weights are tied.
    return {
        name: (
            type(module),
            [
                (key, weights.shape, first_owners.setdefault(weights, name))
                for key, weights in module.named_parameters(recurse=False)
            ],
            [getattr(module, setting, None) for setting in _SETTINGS],
            len(getattr(module, "layers", ())),
            getattr(module, "layer_norm", None) is None,
            module.weights[:256].tolist() if isinstance(module, Positions) else None,
        )
        for name in names
        if (module := modules.get(name)) is not None
    }
