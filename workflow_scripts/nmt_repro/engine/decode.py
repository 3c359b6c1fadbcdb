"""Translates a test set with the weights that were chosen on the validation set."""

from pathlib import Path

from nmt_repro.config.schema import Search
from nmt_repro.engine.translator import Output, Translator
from nmt_repro.storage.records import SelectionRecord
from nmt_repro.storage.selections import Group
from nmt_repro.text.reading.bitext import Bitext


def decode(
    training: Path,
    search: Search,
    gpu: bool,
    selection: Path,
    text: Bitext,
    folder: Path,
    code: str = "",
) -> None:
    lines = text.columns()[0]
    outputs: dict[Group, Output] = {}
    with Translator.open(training, search, gpu, code) as translator:
        for name, candidate in SelectionRecord.load(selection).chosen.items():
            group = tuple(training.parent / name for name in candidate.checkpoints)
            if group not in outputs:
                outputs[group] = translator.translate(lines, group)
            outputs[group].save(folder / name)
