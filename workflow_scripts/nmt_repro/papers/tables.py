"""The forms of table that both papers use."""

from collections.abc import Sequence

from nmt_repro.evaluation.effects import Effect
from nmt_repro.labels import METRICS, MISSING, number
from nmt_repro.papers.cells import BESIDE, CellKey, Cells
from nmt_repro.papers.claims import Claim
from nmt_repro.papers.measures import Contrast, score
from nmt_repro.papers.stored import AVERAGE, Stored
from nmt_repro.reporting.formats import Table
from nmt_repro.reporting.sections import Section


def selection_note(stored: Stored, studies: Sequence[str]) -> str:
    notes = {study: stored.outcome(study).selection_note for study in studies}
    if len(set(notes.values())) == 1:
        return notes[studies[0]]
    return " ".join(f"{study}: {note}" for study, note in notes.items())


def by_system(cells: Cells, stored: Stored, study: str, test_set: str = "") -> Section:
    """The first metric beside the paper's, and the dataset's other kinds of BLEU after it."""
    outcome = stored.outcome(study)
    test_set = test_set or outcome.test_sets[0]
    baseline = outcome.outline.baseline
    marked = baseline if baseline == "transformer" and test_set != AVERAGE else ""
    others = [metric for metric in outcome.metrics[1:] if metric != "chrf"]
    rows = [
        [system, *cells.score(outcome, CellKey(study, system, "", test_set), marked)]
        + [cells.score(outcome, CellKey(study, system, "", test_set, m))[0] for m in others]
        for system in outcome.outline.systems
    ]
    groups = [("", 1), (METRICS[outcome.metrics[0]], 3), *((METRICS[m], 1) for m in others)]
    header = ["System", *BESIDE, *["Ours"] * len(others)]
    return Section(f"{outcome.label}, {test_set}", header, rows, 1, groups)


def controls(stored: Stored, studies: Sequence[str], caption: str) -> Table:
    cells, parts = Cells(), []
    for study in studies:
        outcome, rows = stored.outcome(study), []
        baseline = outcome.outline.baseline
        claim = Claim(text="", where="", study=[study], system=[])
        for system in outcome.outline.systems:
            ours = cells.score(outcome, CellKey(study, system, "", AVERAGE))[0]
            contrast = Contrast(stored, outcome, claim, system, baseline)
            gain = Effect.over({} if system == baseline else score(contrast), outcome.outline.seeds)
            (low, high), mean = gain.ends, gain.mean if gain.seeds else None
            cells.rows[-1] |= {"gain": mean, "ci_low": low, "ci_high": high}
            ends = MISSING if low is None else f"{number(low, '+.2f')} to {number(high, '+.2f')}"
            rows.append([system, ours, number(mean, "+.2f"), ends])
        header = ["System", METRICS[outcome.metrics[0]], f"Δ from {baseline}", "95% interval"]
        parts.append(Section(f"{outcome.label}, recipe {outcome.outline.recipe}", header, rows, 1))
    caption += (
        " Means over the test sets, ± sample SD over seeds. The intervals cover the noise of both "
        "seeds and sentences, without seeds that a look has added. The paper has no such runs."
    )
    return Table("Controls", caption, parts, cells.data)
