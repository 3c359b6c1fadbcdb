"""FUNMT's rule for choosing weights: the best of twelve candidates on the validation set.

They are the last ten checkpoints, the mean of the last five, and the mean of the last ten.
"""

from collections.abc import Sequence
from pathlib import Path

from nmt_repro.config.schema import Search
from nmt_repro.engine import checkpoints
from nmt_repro.engine.checkpoints import Group
from nmt_repro.engine.translator import Translator
from nmt_repro.errors import UserError
from nmt_repro.storage.records import Candidate, SelectionRecord
from nmt_repro.text.metrics import score_of_rows, sentence_statistics
from nmt_repro.text.reading.bitext import Bitext


def contenders(saved: Sequence[Path], selection: str) -> list[Group]:
    """The candidates that a selection chooses among. Of two equal scores, the first wins."""
    singles: list[Group] = [(path,) for path in reversed(saved[-checkpoints.KEPT :])]
    means = [tuple(saved[-5:]), tuple(saved[-checkpoints.KEPT :])]
    groups = {"last": singles[:1], "best": singles, "averaged": means, "overall": singles + means}
    groups |= {"last_five": means[:1], "last_ten": means[1:]}
    return list(dict.fromkeys(groups[selection]))


def select(
    training: Path,
    search: Search,
    gpu: bool,
    metric: str,
    valid: Bitext,
    output: Path,
    folder: Path,
) -> None:
    """The translations of the validation set go to `folder`."""
    sources, *references = valid.columns()
    with Translator.open(training, search, gpu) as translator:
        updates = checkpoints.final_checkpoints(training.parent)
        groups, notes = _available_contenders(list(updates), search.selections)
        unique = dict.fromkeys(group for choices in groups.values() for group in choices)
        translations = {group: translator.translate(sources, group) for group in unique}

    candidates, settings = {}, translator.preparation
    for group, (lines, tokens) in translations.items():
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
        notes=notes,
    ).save(output)


def _available_contenders(
    saved: Sequence[Path], selections: Sequence[str]
) -> tuple[dict[str, list[Group]], list[str]]:
    """By selection, with a note on each way in which they fall short of the rule."""
    groups, notes = {}, []
    asked = max(
        {"last": 1, "last_five": 5}.get(selection, checkpoints.KEPT) for selection in selections
    )
    if len(saved) < asked:
        notes.append(
            f"Selection and averaging had {len(saved)} of the {asked} checkpoints "
            "that they ask for. A smaller save_every gives more."
        )
    for selection in selections:
        wanted = contenders(saved, selection)
        groups[selection] = list(filter(checkpoints.is_available, wanted))
        if not groups[selection]:
            raise UserError(f"{saved[-1].parent} was pruned, and has no '{selection}' weights.")
        if len(groups[selection]) < len(wanted):
            notes.append(
                f"The model was pruned, so '{selection}' chose among {len(groups[selection])} of "
                f"its {len(wanted)} candidates."
            )
    return groups, notes
