"""The table and the figures that only Parallel Attention has. Each figure returns its data."""

import math
import re
from collections.abc import Callable

import pandas as pd
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nmt_repro.config.papers import Exhibit
from nmt_repro.labels import METRICS, MISSING
from nmt_repro.reporting.beside import BESIDE, Cells, Key, Ours
from nmt_repro.reporting.drawing import COLUMN, grid, line_style, wrapped
from nmt_repro.reporting.fonts import fonts_for
from nmt_repro.reporting.formats import Table
from nmt_repro.reporting.paper_results import PaperResults
from nmt_repro.reporting.results import over_seeds
from nmt_repro.reporting.sections import Section
from nmt_repro.storage.paper_records import Attention, PaperStudy
from nmt_repro.storage.records import RunRecord

HEADS_IN_A_ROW = 3
UNUSED = "parallel_wmt14_en_fr"


def corpora(paper: PaperResults, exhibit: Exhibit) -> Table:
    cells, rows = Cells(paper), []
    for study in (paper.studies[need.study] for need in exhibit.needs):
        stats, test_set = study.stats, study.outline.datasets[study.dataset].test_sets[0]
        counts = {
            ("train", "sentences"): stats and stats.pairs["read"],
            ("train", "kept"): stats and stats.pairs["kept"],
            (test_set, "sentences"): stats and stats.sets[test_set].sentences,
        }
        read, kept, tested = (
            cells.beside(study, Key("", "", *key), Ours({0: count} if count else {}), ",.0f")
            for key, count in counts.items()
        )
        rows.append([study.label(), *read, kept[0], *tested])
    train, test = (f"{each.value:,.0f}" for each in paper.paper.printed(UNUSED).values())
    rows.append(["WMT14 En-Fr", "not used", train, MISSING, MISSING, "not used", test, MISSING])
    groups = [("", 1), ("Training pairs", 3), ("After filters", 1), ("Test pairs", 3)]
    part = Section("Pairs", ["Dataset", *BESIDE, "Ours", *BESIDE], rows, 1, groups)
    caption = (
        "The paper rounds its training counts, and lists WMT En-Fr without using it. It tests on "
        "about half of tst2014, and does not say which half. Δ is ours minus the paper's."
    )
    return Table("", caption, [part], cells.data.drop(columns=["sd", "seeds", "mark"]))


def _by_epoch(
    study: PaperStudy, figure: Figure, label: str, points: Callable[[RunRecord], dict[int, float]]
) -> pd.DataFrame:
    record = study.record
    assert record
    rows = [
        (system, *point)
        for system in record.systems
        for run in record.trained(study.dataset, system)
        for point in points(run).items()
    ]
    data = over_seeds(pd.DataFrame(rows, columns=["system", "epoch", "score"]), ["system", "epoch"])
    [[axes]] = grid(figure, 1, 1)
    for system, line in data.groupby("system", sort=False):
        style = line_style(record, system)
        axes.errorbar(line.epoch, line["mean"], line.sd.fillna(0), capsize=2, **style)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    lacking = f", without {len(record.unfinished)} of its runs" if record.unfinished else ""
    axes.set(title=wrapped(study.label() + lacking, 44), xlabel="Epoch", ylabel=label)
    return data


def loss_by_epoch(paper: PaperResults, exhibit: Exhibit, figure: Figure) -> pd.DataFrame:
    def points(run: RunRecord) -> dict[int, float]:
        return {p.epoch: p.values["nll_loss"] for p in run.curve if p.split == "valid"}

    study = paper.studies[exhibit.needs[0].study]
    return _by_epoch(study, figure, "Validation NLL (bits per token)", points)


def bleu_by_epoch(paper: PaperResults, exhibit: Exhibit, figure: Figure) -> pd.DataFrame:
    def points(run: RunRecord) -> dict[int, float]:
        return {
            int(match[1]): candidate.score
            for candidate in run.selection.candidates
            if (match := re.fullmatch(r"checkpoint(\d+)\.pt", " ".join(candidate.checkpoints)))
        }

    study = paper.studies[exhibit.needs[0].study]
    metric = study.outline.datasets[study.dataset].metrics[0]
    return _by_epoch(study, figure, f"Validation {METRICS[metric]}", points)


def _attention(paper: PaperResults, exhibit: Exhibit) -> tuple[str, Attention]:
    """Returns the title, and the record of the first seed."""
    study = paper.studies[exhibit.needs[0].study]
    record = next(iter(study.by_seed(Attention, "attention").values()))
    return study.label(record), record


def branch_maps(paper: PaperResults, exhibit: Exhibit, figure: Figure) -> pd.DataFrame:
    title, record = _attention(paper, exhibit)
    branches, heads = range(0, len(record.maps) - 1, 2)[:HEADS_IN_A_ROW], range(len(record.maps[0]))
    panels = {f"Branch {b}, head {h}": (b, h) for h in heads for b in branches}
    return _maps(figure, title, record, panels, len(branches))


def final_maps(paper: PaperResults, exhibit: Exhibit, figure: Figure) -> pd.DataFrame:
    title, record = _attention(paper, exhibit)
    panels = {f"Head {h}": (-1, h) for h in range(len(record.maps[0]))}
    return _maps(figure, title, record, panels, HEADS_IN_A_ROW)


def _maps(
    figure: Figure, title: str, record: Attention, panels: dict[str, tuple[int, int]], columns: int
) -> pd.DataFrame:
    rows = math.ceil(len(panels) / columns)
    figure.set_size_inches(COLUMN, 1.3 + 0.98 * rows)
    figure.suptitle(wrapped(title, 46), size="medium")
    figure.get_layout_engine().set(w_pad=0.01, h_pad=0.02, wspace=0.01, hspace=0.01)  # type: ignore[union-attr,call-arg]
    fonts, positions = fonts_for("".join(record.tokens)), range(len(record.tokens))
    for index, (name, (layer, head)) in enumerate(panels.items()):
        axes = figure.add_subplot(rows, columns, index + 1)
        scale = PowerNorm(0.5, vmin=0, vmax=1)  # the same in both figures
        image = axes.imshow(record.maps[layer][head], cmap="Greys", norm=scale, aspect="auto")
        is_lowest, is_first = index + columns >= len(panels), index % columns == 0
        ticks, none = (positions, record.tokens), ((), ())
        axes.set_xticks(*(ticks if is_lowest else none), rotation=90)
        axes.set_yticks(*(ticks if is_first else none))
        axes.tick_params(length=0, labelsize=6, labelfontfamily=fonts, pad=1.5)
        axes.set_title(name, size=6.5, pad=2)
        axes.grid(False)
        axes.spines[:].set(visible=True, linewidth=0.4)
    bar = figure.colorbar(image, ax=figure.axes, location="bottom", aspect=45, pad=0.01)
    bar.set_label("Weight of the column's token for the row's", size=7)
    bar.set_ticks([0, 0.1, 0.25, 0.5, 1], labels=["0", "0.1", "0.25", "0.5", "1"], size=7)
    data = (
        (name, query, key, record.tokens[query], record.tokens[key], weight)
        for name, (layer, head) in panels.items()
        for query, weights in enumerate(record.maps[layer][head])
        for key, weight in enumerate(weights)
    )
    return pd.DataFrame(
        data, columns=["panel", "query", "key", "query_token", "key_token", "weight"]
    )
