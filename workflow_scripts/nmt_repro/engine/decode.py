"""Translates a test set with the weights that were chosen on the validation set."""

from pathlib import Path

from nmt_repro.config.schema import Search
from nmt_repro.engine.checkpoints import Group
from nmt_repro.engine.translator import Translator
from nmt_repro.records import SelectionRecord
from nmt_repro.textfiles import read_lines, write_lines


def decode(
    training: Path, search: Search, gpu: bool, selection: Path, source: Path, folder: Path
) -> None:
    lines = list(read_lines(source))
    translations: dict[Group, list[str]] = {}
    with Translator.open(training, search, gpu) as translator:
        for name, candidate in SelectionRecord.load(selection).chosen.items():
            group = tuple(training.parent / each for each in candidate.checkpoints)
            if group not in translations:
                translations[group] = translator.translate(lines, group)
            write_lines(folder / f"{name}.txt", translations[group])
