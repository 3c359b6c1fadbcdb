"""Starts a training from the last weights of another model, as `init_from` asks."""

import logging
from pathlib import Path
from typing import Any

from nmt_repro import paths
from nmt_repro.engine import checkpoints
from nmt_repro.errors import UserError
from nmt_repro.jobs.training import Training
from nmt_repro.storage.locks import locked
from nmt_repro.storage.states import ModelState


def copy_parent(parent: Training, folder: Path) -> None:
    """`folder` has its vocabulary already. The copy is needed only until the first save."""
    source = ModelState(parent.fingerprint).folder
    with locked(source, shared=True):
        for file in (source / paths.VOCABULARY).iterdir():
            if file.read_bytes() != (folder / paths.VOCABULARY / file.name).read_bytes():
                raise UserError(
                    f"{source} was trained on other subwords than its data gives now, so no model "
                    f"can start from it. Train it again with `{paths.COMMAND} retrain`."
                )
        weights = checkpoints.load(source / paths.LAST_CHECKPOINT)["model"]
        checkpoints.write({"model": weights}, folder / paths.PARENT)


def start_from_parent(model: Any, folder: Path) -> None:
    """Loads each weight that both models have. The others stay as the seed has drawn them."""
    if not (folder / paths.PARENT).exists():
        return
    own, given = model.state_dict(), checkpoints.load(folder / paths.PARENT)["model"]
    shared = {name: given[name] for name in own if name in given}
    for name in (name for name in shared if shared[name].shape != own[name].shape):
        raise UserError(
            f"The weights that `init_from` names do not fit: their {name} has the shape "
            f"{list(shared[name].shape)}, and this method's has {list(own[name].shape)}."
        )
    # A new module may share a tensor with one that is loaded, so only the loaded ones are written.
    for name, weights in shared.items():
        own[name].copy_(weights)
    logging.info("%d of its %d tensors come from the parent.", len(shared), len(own))
