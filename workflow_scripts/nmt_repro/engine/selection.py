"""Chooses the weights to decode with, by their scores on the validation set."""

from collections.abc import Sequence
from pathlib import Path

from nmt_repro.config.schema import Search
from nmt_repro.engine import checkpoints
from nmt_repro.engine.translator import Translator
from nmt_repro.storage.records import Candidate, SelectionRecord
from nmt_repro.storage.selections import KEPT, contenders, kept_selection, refuse_pruned
from nmt_repro.text.metrics import score_of_rows, sentence_statistics
from nmt_repro.text.reading.bitext import Bitext


def select(
    training: Path,
    search: Search,
    gpu: bool,
    metric: str,
    valid: Bitext,
    output: Path,
    folder: Path,
    code: str = "",
) -> None:
    """The translations of the validation set go to `folder`."""
    sources, *references = valid.columns()
    with Translator.open(training, search, gpu, code) as translator:
        if kept := kept_selection(output):
            for selection, chosen_one in kept.chosen.items():
                weights = [training.parent / name for name in chosen_one.checkpoints]
                translator.translate(sources, weights).save(folder / selection)
            kept.save(output)
            return
        refuse_pruned("The run", training.parent, output, search.selections)
        updates = checkpoints.final_checkpoints(training.parent)
        groups = {name: contenders(list(updates), name) for name in search.selections}
        unique = dict.fromkeys(group for choices in groups.values() for group in choices)
        translations = {group: translator.translate(sources, group) for group in unique}

    candidates, settings = {}, translator.preparation
    for group, (lines, tokens, _) in translations.items():
        rows, signature = sentence_statistics(metric, settings, lines, references, tokens)
        candidates[group] = Candidate(
            checkpoints=[path.name for path in group],
            updates=[updates[path] for path in group],
            score=score_of_rows(metric, rows),
        )
    chosen = {s: max(choices, key=lambda g: candidates[g].score) for s, choices in groups.items()}
    for selection, group in chosen.items():
        translations[group].save(folder / selection)
    SelectionRecord(
        signature=signature,
        decoding_parameters=translator.decoder.parameters,
        candidates=sorted(candidates.values(), key=lambda c: (len(c.updates), c.updates)),
        chosen={selection: candidates[group] for selection, group in chosen.items()},
        notes=_notes(len(updates), search.selections),
    ).save(output)


def _notes(saved: int, selections: Sequence[str]) -> list[str]:
    asked = max({"last": 1, "last_five": 5}.get(selection, KEPT) for selection in selections)
    if saved >= asked:
        return []
    return [
        f"Selection and averaging had {saved} of the {asked} checkpoints that they ask for. "
        "A smaller save_every gives more."
    ]
