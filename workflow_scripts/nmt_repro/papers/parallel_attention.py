"""The tables of the Parallel Attention paper."""

from nmt_repro.config import papers as catalogue
from nmt_repro.config.papers import PARALLEL_IWSLT, PARALLEL_WMT14, PARALLEL_WMT16
from nmt_repro.labels import METRICS, MISSING, number
from nmt_repro.papers import tables
from nmt_repro.papers.cells import BESIDE, LEGEND, CellKey, Cells, PaperNumber, published_numbers
from nmt_repro.papers.measures import speed_changes
from nmt_repro.papers.stored import Measured, Stored
from nmt_repro.reporting.formats import Table
from nmt_repro.reporting.sections import Section
from nmt_repro.text.metrics import SENTENCE_MEAN

UNUSED = "parallel_wmt14_en_fr"


def table1(stored: Stored) -> Table:
    cells, rows = Cells(), []
    for study in (*PARALLEL_IWSLT, PARALLEL_WMT14):
        outcome = stored.outcome(study)
        stats, test_set = outcome.stats, outcome.test_sets[0]
        counts = {
            ("train", "sentences"): stats and stats.pairs["read"],
            ("train", "kept"): stats and stats.pairs["kept"],
            (test_set, "sentences"): stats and stats.sets[test_set].sentences,
        }
        absence = outcome.measured("", {}).absence
        read, kept, tested = (
            cells.beside(
                outcome,
                CellKey(study, "", "", *key),
                Measured({0: n} if n else {}, 1, absence),
                ",.0f",
            )
            for key, n in counts.items()
        )
        rows.append([outcome.label, *read, kept[0], *tested])
    train, test = (f"{n.value:,.0f}" for p, n in published_numbers().items() if p.study == UNUSED)
    rows.append(["wmt14_en_fr", "not used", train, MISSING, MISSING, "not used", test, MISSING])
    groups = [("", 1), ("Training pairs", 3), ("After filters", 1), ("Test pairs", 3)]
    part = Section("Pairs", ["Dataset", *BESIDE, "Ours", *BESIDE], rows, 1, groups)
    caption = (
        "The paper rounds its training counts, and lists WMT En-Fr without using it. It tests on "
        "about half of tst2014, and does not say which half. Δ is ours minus the paper's."
    )
    return Table("Corpora", caption, [part], cells.data.drop(columns=["sd", "seeds", "mark"]))


def _quality(cells: Cells, stored: Stored, study: str) -> Section:
    outcome, rows = stored.outcome(study), []
    test_set = outcome.test_sets[0]
    for system in outcome.outline.systems:
        key = CellKey(study, system, "", test_set)
        runs = outcome.score(system, test_set).by_seed.values()
        rows.append([system, cells.score(outcome, key, outcome.outline.baseline)[0]])
        rows[-1].append(", ".join(f"{score:.2f}" for score in runs) or MISSING)
        rows[-1] += cells.score(outcome, key._replace(quantity=SENTENCE_MEAN))
    groups = [("", 1), (METRICS[outcome.metrics[0]], 2), (METRICS[SENTENCE_MEAN], 3)]
    header = ["System", "Ours", "Each seed", *BESIDE]
    return Section(f"{outcome.label}, {test_set}", header, rows, 1, groups)


def _cost(cells: Cells, stored: Stored, study: str) -> Section:
    outcome, rows = stored.outcome(study), []
    baseline = outcome.outline.baseline
    for system in outcome.outline.systems:
        runs, key = outcome.runs(system), CellKey(study, system, quantity="seconds")
        sizes = outcome.measured(system, {seed: r.parameters for seed, r in list(runs.items())[:1]})
        cells.beside(
            outcome,
            key._replace(quantity="parameters"),
            Measured(sizes.by_seed, 1, sizes.absence),
        )
        seconds = {seed: run.own_seconds * run.processes for seed, run in runs.items()}
        changes = speed_changes(stored, study, "train", system, baseline)
        relative = {seed: 1 / (1 + change / 100) for seed, change in changes.items()}
        own, other = (published_numbers().get(key._replace(system=s)) for s in (system, baseline))
        rows.append(
            [
                system,
                number(sizes.mean, ",.0f"),
                *cells.beside(outcome, key, outcome.measured(system, seconds), ",.0f"),
                *cells.beside(
                    outcome,
                    key._replace(quantity="relative_time"),
                    outcome.measured(system, relative),
                    published=own and other and PaperNumber(own.value / other.value),
                ),
            ]
        )
    devices = sorted({r.device for s in outcome.outline.systems for r in outcome.runs(s).values()})
    groups = [("", 2), ("Seconds of training", 3), (f"Time relative to {baseline}", 3)]
    heading = ", ".join([outcome.label, "cost", *(f"on {device}" for device in devices)])
    return Section(heading, ["System", "Parameters", *BESIDE * 2], rows, 1, groups)


def _results(stored: Stored, title: str, *studies: str) -> Table:
    cells = Cells()
    parts = [part(cells, stored, study) for study in studies for part in (_quality, _cost)]
    caption = (
        f"{tables.selection_note(stored, studies)} "
        "SacreBLEU is the result; * and † mark p < 0.05 and p < 0.01 against "
        "the Transformer in every seed. The paper's scores are probably a sentence-mean character "
        "BLEU, so they stand beside ours of that kind, and are no pass mark. Its seconds are those "
        f"of a GTX 1070. Our relative times are of all systems in turns on one device. {LEGEND}"
    )
    return Table(title, caption, parts, cells.data)


def table2(stored: Stored) -> Table:
    return _results(stored, "IWSLT En-De and En-Fr", *PARALLEL_IWSLT)


def table3(stored: Stored) -> Table:
    return _results(stored, "WMT14 En-De", PARALLEL_WMT14)


def table4(stored: Stored) -> Table:
    cells, outcome, parts = Cells(), stored.outcome(PARALLEL_WMT16), []
    metrics = ("bleu", "uncased_bleu")
    for test_set in outcome.test_sets:
        rows = [[system] for system in outcome.outline.systems]
        for row in rows:
            for metric in metrics:
                row += cells.score(outcome, CellKey(PARALLEL_WMT16, row[0], "", test_set, metric))
        groups = [("", 1), *((METRICS[metric], 3) for metric in metrics)]
        parts.append(
            Section(f"{outcome.label}, {test_set}", ["System", *BESIDE * 2], rows, 1, groups)
        )
    caption = (
        "The paper's runs are in Tensor2Tensor, so ours are an analogue. It names no test set, and "
        "its level suits newstest2014. Its cased scores exceed its uncased ones, which cannot be, "
        f"so its columns are probably swapped. They stand here as printed. {LEGEND}"
    )
    return Table("WMT16 En-De", caption, parts, cells.data)


def controls(stored: Stored) -> Table:
    caption = (
        "apa6 has the parameters of the Transformer, and aapa2 those of stack3. The longer "
        "training tells a better model from one that only learns sooner."
    )
    return tables.controls(stored, catalogue.PARALLEL_CONTROLS, caption)
