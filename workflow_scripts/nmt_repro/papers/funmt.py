"""The tables of numbers in the FUNMT paper."""

from collections.abc import Iterator

import pandas as pd

from nmt_repro.config import papers as catalogue
from nmt_repro.config.corpora import VALID
from nmt_repro.config.papers import BOTH, FUNMT_WMT, NIST_BASE, NIST_BIG
from nmt_repro.labels import METRICS, MISSING, SELECTIONS, number
from nmt_repro.papers import tables
from nmt_repro.papers.cells import BESIDE, LEGEND, MARKS, CellKey, Cells, published_numbers
from nmt_repro.papers.measures import speed_changes
from nmt_repro.papers.ratings import FAULTS, Ratings
from nmt_repro.papers.stored import AVERAGE, Measured, Outcome, Stored
from nmt_repro.reporting.formats import Table
from nmt_repro.reporting.sections import Section
from nmt_repro.storage.paper_records import Speeds

RIVALS = ("async_bidirectional", "future_kd", "sync_bidirectional", "future_cost")
SPEEDS = {"train": "training_speed", "decode": "decoding_speed"}


def table2(stored: Stored) -> Table:
    cells, parts = Cells(), []
    for study, size in {NIST_BASE: "base", NIST_BIG: "big"}.items():
        outcome = stored.outcome(study)
        for selection in ("best", "averaged"):
            rows = []
            for name in [*outcome.test_sets, AVERAGE]:
                keys = (CellKey(study, system, selection, name) for system in BOTH)
                baseline = "" if name == AVERAGE else BOTH[0]
                rows.append([name, *(c for p in keys for c in cells.score(outcome, p, baseline))])
            heading = f"{outcome.label}, {size}, {SELECTIONS[selection]}"
            groups = [("", 1), ("Transformer", 3), ("FUNMT", 3)]
            parts.append(Section(heading, ["Set", *BESIDE * 2], rows, 1, groups, [len(rows) - 1]))
    caption = f"In {METRICS[outcome.metrics[0]]}. The paper calls an average an ensemble."
    return Table("NIST Zh-En", f"{caption} {LEGEND} {MARKS}", parts, cells.data)


def table3(stored: Stored) -> Table:
    cells, parts = Cells(), []
    for study in FUNMT_WMT:
        part, outcome = tables.by_system(cells, stored, study), stored.outcome(study)
        part.rules.append(len(part.rows))
        for system, quoted in _quoted(cells, outcome, outcome.test_sets[0], ["score"]):
            part.rows.append([system, *quoted, *[MISSING] * (len(part.header) - 4)])
        parts.append(part)

    study, outcome, rows = FUNMT_WMT[0], stored.outcome(FUNMT_WMT[0]), []
    baseline = outcome.outline.baseline
    for system in (system for system in outcome.outline.systems if system != baseline):
        rows.append([system])
        for kind, quantity in SPEEDS.items():
            ours = outcome.measured(system, speed_changes(stored, study, kind, system, baseline))
            rows[-1] += cells.beside(
                outcome, CellKey(study, system, quantity=quantity), ours, "+.1f"
            )
    rules = [len(rows)]
    rows += [
        [system, *quoted] for system, quoted in _quoted(cells, outcome, "", [*SPEEDS.values()])
    ]
    groups = [("", 1), ("Training speed, %", 3), ("Decoding speed, %", 3)]
    parts.append(
        Section(f"{outcome.label}, speed", ["System", *BESIDE * 2], rows, 1, groups, rules)
    )
    devices = {speeds.device for speeds in stored.by_seed(Speeds, "speed", study).values()}
    caption = (
        f"{tables.selection_note(stored, FUNMT_WMT)} "
        "The paper quotes the rival methods from other work, with other baselines, so our reruns "
        "have rows of their own. "
        "Speeds are changes from the Transformer's, in target tokens and in sentences a second, "
        f"timed in turns{''.join(f' on {name}' for name in sorted(devices))}. Decoding includes "
        "any draft pass. Training leaves out the earlier trainings that the bidirectional methods "
        f"need.{outcome.outline.noted} {LEGEND} {MARKS}"
    )
    return Table("WMT, and speed", caption, parts, cells.data)


def _quoted(
    cells: Cells, outcome: Outcome, test_set: str, quantities: list[str]
) -> Iterator[tuple[str, list[str]]]:
    """Rows of their own, which have no number of ours."""
    for system in () if outcome.reductions else (f"{rival} (quoted)" for rival in RIVALS):
        keys = [
            CellKey(outcome.outline.name, system, "", test_set, quantity) for quantity in quantities
        ]
        if keys[0] in published_numbers():
            form, nothing = ".2f" if test_set else "+.1f", Measured({}, 0, MISSING)
            shown = [cell for p in keys for cell in cells.beside(outcome, p, nothing, form)]
            for row in cells.rows[-len(keys) :]:
                row |= {"state": "quoted", "recipe": "", "selection": ""}
            yield system, shown


def _by_system(
    stored: Stored, title: str, caption: str, *studies: str, test_set: str = ""
) -> Table:
    cells = Cells()
    parts = [tables.by_system(cells, stored, study, test_set) for study in studies]
    return Table(
        title, f"{tables.selection_note(stored, studies)} {caption} {LEGEND}", parts, cells.data
    )


def table4(stored: Stored) -> Table:
    return _by_system(stored, "IWSLT14 De-En and ASPEC Zh-Ja", MARKS, *catalogue.FUNMT_SMALL)


def table5(stored: Stored) -> Table:
    cells, outcome, ratings = Cells(), stored.outcome(NIST_BIG), Ratings(stored, NIST_BIG)
    ratings.write_sheet()
    absence = "waiting" if ratings.sentences else outcome.measured("", {}).absence
    rows = [[system] for system in BOTH]
    for row, system in zip(rows, BOTH, strict=True):
        for fault in FAULTS:
            total = {0: sum(ratings.counts[system, fault])} if ratings.counts else {}
            key = CellKey(NIST_BIG, system, quantity=fault)
            row += cells.beside(outcome, key, Measured(total, 1, absence), ".1f")
            cells.rows[-1]["seeds"] = len({sentence.seed for sentence in ratings.sentences})
    caption = f"Source words in {len(ratings.sentences) or 50} sampled test sentences"
    if ratings.sheets:
        caption += (
            f", as people counted them on blinded sheets (the mean of {len(ratings.sheets)})."
        )
    elif ratings.sentences:
        caption += f". This table is waiting for people to fill in {ratings.path}."
    else:
        caption += ". The sheet for people to fill in is written once the models have run."
    groups = [("", 1), ("Mistranslated", 3), ("Missed", 3)]
    part = Section(outcome.label, ["System", *BESIDE * 2], rows, 1, groups)
    return Table("Human evaluation", " ".join([caption, *ratings.notes]), [part], cells.data)


def table6(stored: Stored) -> Table:
    caption = "They are scored on the validation set, which also chose them."
    return _by_system(
        stored, "DropNet, and KL for MSE", caption, catalogue.ABLATIONS, test_set=VALID
    )


def table7(stored: Stored) -> Table:
    caption = "funmt has k = 3. The scores are means over the test sets."
    return _by_system(
        stored, "The layer k of agreement", caption, catalogue.LAYERS, test_set=AVERAGE
    )


SETTINGS = {
    "tokens_per_update": ("Update tokens", ",.0f"),
    "max_tokens": ("Batch, T", ",.0f"),
    "lr": ("Peak lr", "g"),
    "max_epochs": ("Epochs", ".0f"),
    "max_updates": ("Updates", ",.0f"),
}
FURTHER = {
    "width": "Width",
    "ffn_width": "Feed-forward",
    "heads": "Heads",
    "dropout": "Dropout",
    "weight_decay": "Decay",
    "warmup_updates": "Warm-up",
    "beam": "Beam",
    "length_penalty": "Length penalty",
}


def table9(stored: Stored) -> Table:
    studies = [key.study for key in published_numbers() if key.quantity == "gpus"]
    data, stated, further = [], [], []
    for study in studies:
        recipe = stored.paper.experiments[study].recipe
        recipe = recipe | {"max_tokens": recipe["max_tokens"] or recipe["tokens_per_update"]}
        theirs = {p.quantity: n.value for p, n in published_numbers().items() if p.study == study}
        theirs["tokens_per_update"] = theirs["gpus"] * theirs["max_tokens"] * theirs["update_freq"]
        stated.append([study.removeprefix("funmt_")])
        for key, (_, form) in SETTINGS.items():
            ours, printed = recipe[key], theirs.get(key)
            difference = None if ours is None or printed is None else ours - printed
            data.append((study, key, ours, printed, difference))
            stated[-1] += [number(ours, form), number(printed, form)]
        data += [(study, key, recipe[key], None, None) for key in FURTHER]
        further.append([stated[-1][0], *(f"{recipe[key]:g}" for key in FURTHER)])
    groups = [("", 1), *((title, 2) for title, _ in SETTINGS.values())]
    parts = [
        Section("Stated", ["Study", *BESIDE[:2] * len(SETTINGS)], stated, 1, groups),
        Section("Further settings of ours", ["Study", *FURTHER.values()], further, 1),
    ]
    columns = ["study", "setting", "ours", "published", "difference"]
    differing = sum(key in SETTINGS and ours != printed for _, key, ours, printed, _ in data)
    caption = (
        "The paper's tokens per update are its GPUs times T times F. Ours are the same on any "
        f"number of GPUs. {differing or 'None'} of the stated settings differ."
    )
    return Table("Settings", caption, parts, pd.DataFrame(data, columns=columns))


def controls(stored: Stored) -> Table:
    caption = (
        "funmt_reverse_only has the second decoder and no agreement. In funmt_detached, agreement "
        "does not move the reverse decoder."
    )
    return tables.controls(stored, catalogue.FUNMT_CONTROLS, caption)
