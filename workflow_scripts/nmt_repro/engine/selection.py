"""FUNMT's rule for choosing weights: the best of twelve candidates on the validation set.

They are the last ten checkpoints, the mean of the last five, and the mean of the last ten.
"""

from collections.abc import Sequence
from pathlib import Path

from nmt_repro.config.schema import Search
from nmt_repro.engine import checkpoints
from nmt_repro.engine.translator import Translator
from nmt_repro.metrics import score_of_rows, sentence_statistics
from nmt_repro.records import Candidate, SelectionRecord
from nmt_repro.textfiles import read_aligned, write_lines

Group = tuple[Path, ...]  # checkpoints to average


def contenders(saved: Sequence[Path], selection: str) -> list[Group]:
    """The candidates that a selection chooses among. Of two equal scores, the first wins."""
    singles: list[Group] = [(path,) for path in reversed(saved[-checkpoints.KEPT :])]
    means = [tuple(saved[-5:]), tuple(saved[-checkpoints.KEPT :])]
    groups = {"last": singles[:1], "best": singles, "averaged": means, "overall": singles + means}
    return list(dict.fromkeys(groups[selection]))


def select(
    training: Path, search: Search, metric: str, valid: list[Path], output: Path, folder: Path
) -> None:
    """`valid` is a source and its references. Its translations go to `folder`."""
    translator = Translator(training, search)
    saved, language = translator.checkpoints, translator.preparation.languages[1]
    sources, *references = zip(*read_aligned(*valid), strict=True)
    updates = {path: checkpoints.updates_of(checkpoints.load(path)) for path in saved}

    candidates: dict[Group, Candidate] = {}
    translations: dict[Group, list[str]] = {}
    groups = {selection: contenders(saved, selection) for selection in search.selections}
    for group in dict.fromkeys(group for each in groups.values() for group in each):
        translations[group] = translator.translate(sources, group)
        rows, signature = sentence_statistics(metric, language, translations[group], references)
        candidates[group] = Candidate(
            checkpoints=[path.name for path in group],
            updates=[updates[path] for path in group],
            score=score_of_rows(metric, rows),
        )

    chosen = {s: max(each, key=lambda g: candidates[g].score) for s, each in groups.items()}
    for selection, group in chosen.items():
        write_lines(folder / f"{selection}.txt", translations[group])
    notes = []
    if len(saved) < checkpoints.KEPT and search.selections != ["last"]:
        notes.append(
            f"Selection and averaging had {len(saved)} of the {checkpoints.KEPT} checkpoints "
            "that they ask for. A smaller save_every gives more."
        )
    SelectionRecord(
        signature=signature,
        decoding_parameters=translator.parameters,
        candidates=sorted(candidates.values(), key=lambda c: (len(c.updates), c.updates)),
        chosen={selection: candidates[group] for selection, group in chosen.items()},
        notes=notes,
    ).save(output)
