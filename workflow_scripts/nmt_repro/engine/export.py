"""`export`: a run as a folder that needs nothing else of this project."""

import json
import shutil
from argparse import Namespace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from nmt_repro import paths
from nmt_repro.config.corpora import Preparation
from nmt_repro.config.frozen import read_stored
from nmt_repro.engine import checkpoints
from nmt_repro.engine.translator import Translator, reads_composed
from nmt_repro.errors import UserError, naming_files
from nmt_repro.jobs.arguments import FinishedRun, Toolkit
from nmt_repro.storage.atomic import replacing
from nmt_repro.storage.locks import locked
from nmt_repro.storage.records import FORMAT_VERSION
from nmt_repro_fairseq.export import (
    NotPlainError,
    transformer_weights,
    without_reverse_decoder,
)

PACKAGE = paths.SCRIPTS / "nmt_repro"
SEGMENTERS = {"jieba": ["jieba"], "mecab": ["mecab-python3", "ipadic"]}


def export(run: FinishedRun, toolkit: Toolkit, folder: Path) -> None:
    folder = folder.resolve()
    with naming_files(), locked(run.training.parent, shared=True), replacing(folder) as whole:
        shutil.copytree(run.training.parent / paths.VOCABULARY, whole)
        write = _write_for_fairseq if toolkit == "fairseq" else _write_for_ctranslate2
        write(_plain_checkpoint(run), whole)
        _write_program(run, toolkit, whole)
    print(f"Ready: {folder}. Its README.md says how to use it.")


def _plain_checkpoint(run: FinishedRun) -> dict[str, Any]:
    state = checkpoints.load(run.training.parent / paths.LAST_CHECKPOINT)
    state |= {"model": checkpoints.average_weights(run.weights)}
    if run.record.settings["method"].get("module"):
        code = run.record.settings.get("search_code", "")
        decoder = Translator(run.training, run.search, code=code).decoder.load(run.weights)
        try:
            state |= {"model": transformer_weights(decoder.model, decoder.task)}
        except NotPlainError as obstacle:
            raise UserError(
                f"{run.record.system} cannot be exported: {obstacle}, and an export decodes as a "
                f"plain Transformer. `{paths.COMMAND} translate` works with every run."
            ) from None
    state = without_reverse_decoder(state)
    state["cfg"]["task"]["data"] = "."
    return state


def _write_for_fairseq(state: dict[str, Any], folder: Path) -> None:
    """Without a Namespace in it, torch's safe loading opens it, so fairseq needs no patch."""
    torch.save(
        state | {"cfg": state["cfg"] | {"model": vars(state["cfg"]["model"])}}, folder / "model.pt"
    )


def _write_for_ctranslate2(state: dict[str, Any], folder: Path) -> None:
    from ctranslate2.converters import FairseqConverter  # the CUDA environment lacks it

    if (activation := state["cfg"]["model"].activation_fn) in ("tanh", "linear"):
        raise UserError(f"CTranslate2 has no `activation: {activation}`. Export to fairseq.")

    options = Namespace(**vars(state["cfg"]["model"]) | {"task": "translation"})
    torch.save(state | {"args": options}, checkpoint := folder / "model.pt")
    FairseqConverter(str(checkpoint), str(folder), *paths.SIDES).convert(str(folder / "model"))
    for file in (checkpoint, *folder.glob(paths.DICTIONARY.format(side="*"))):
        file.unlink()


def _write_program(run: FinishedRun, toolkit: Toolkit, folder: Path) -> None:
    """The modules for text are the very ones that prepared the training data."""
    for name in ("utf8.py", "entities.py", "words.py", "subwords.py"):
        shutil.copyfile(PACKAGE / "text" / name, folder / name)
    shutil.copyfile(PACKAGE / "standalone/translate.py", folder / "translate.py")
    shutil.copyfile(PACKAGE / f"standalone/with_{toolkit}.py", folder / "search.py")
    shutil.copyfile(paths.PROJECT / "LICENSE", folder / "LICENSE")

    preparation = read_stored(Preparation, run.record.settings["preparation"])
    settings = {
        "format_version": FORMAT_VERSION,
        "selection": run.selection,
        "decodes_entities": run.record.decodes_entities,
        "composes_accents": reads_composed(run.training.parent),
        "preparation": preparation.model_dump()
        | {"tokenizers": preparation.tokenizers, "dotless": preparation.dotless},
        "search": run.search.model_dump(exclude={"selections"}),
    }
    (folder / "settings.json").write_text(json.dumps(settings, indent=1) + "\n")
    run.record.save(folder / "run.json")

    packages = ["sacremoses", "subword-nmt", "regex", *([] if toolkit == "fairseq" else [toolkit])]
    segmenters = [package for n in preparation.tokenizers for package in SEGMENTERS.get(n, [])]
    packages += ["sentencepiece"] if preparation.is_raw else segmenters
    pins = [f"{name}=={version(name)}\n" for name in dict.fromkeys(packages)]
    (folder / "requirements.txt").write_text("".join(pins))
    readme = (PACKAGE / f"standalone/with_{toolkit}.md").read_text()
    joining = "--remove-bpe=sentencepiece" if preparation.is_raw else "--remove-bpe"
    (folder / "README.md").write_text(readme.format(run=run.record, joining=joining, **settings))
