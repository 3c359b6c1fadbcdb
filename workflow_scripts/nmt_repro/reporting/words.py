"""The tables and the figure of the length ratio and of word accuracy."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from nmt_repro.labels import MISSING, mean_and_sd, number
from nmt_repro.reporting.drawing import grid, line_style, wrapped
from nmt_repro.reporting.formats import Table
from nmt_repro.reporting.results import Results
from nmt_repro.reporting.sections import Section

MEASURES = {
    "position": "Position in the reference",
    "training_frequency": "Count in the training text",
    "reference_frequency": "Count in the references",
}
ACCURACY = (
    "The share of the reference's words that the translation has, in percent. Longer translations "
    "gain by it, so read it with the length ratio."
)


def length_ratio(results: Results) -> Table:
    study, parts = results.study, []
    data = results.words[results.words.measure == "length_ratio"].drop(columns="bucket")
    for dataset, rows in data.groupby("dataset", sort=False):
        shown = [
            [
                *(row.test_set, study.label(row.system), mean_and_sd(row.mean, row.sd, 3)),
                MISSING if pd.isna(row.effect) else number(row.effect, "+.3f"),
                MISSING
                if pd.isna(row.ci_low)
                else f"{number(row.ci_low, '+.3f')} to {number(row.ci_high, '+.3f')}",
            ]
            for row in rows.itertuples()
        ]
        header = ["Set", "System", "Ratio", "Δ", "95% interval"]
        part = Section(results.label(dataset), header, shown, 2, folds=["Set"])
        parts.append(part.with_columns(range(5 if rows.ci_low.notna().any() else 4)))
    caption = (
        "The length of the translations over that of the references, as BLEU counts it. Mean ± "
        f"sample SD where there are several seeds. Δ is from {study.label(study.baseline)}."
    )
    return Table("Length ratio", caption + results.selection_note, parts, data)


def _accuracies(results: Results) -> pd.DataFrame:
    return results.words[results.words.measure.isin(list(MEASURES))]


def _bucket(name: str) -> str:
    return name.replace("-", "\N{EN DASH}")


def word_accuracy(results: Results) -> Table:
    study, data, parts = results.study, _accuracies(results), []
    marked = data.assign(mark=np.where((data.ci_low > 0) | (data.ci_high < 0), "*", ""))
    for (dataset, test_set, measure), rows in marked.groupby(
        ["dataset", "test_set", "measure"], sort=False
    ):
        shown = [
            [_bucket(bucket), f"{words:,}"]
            + [mean_and_sd(cell.mean, cell.sd) + cell.mark for cell in cells.itertuples()]
            for (bucket, words), cells in rows.groupby(["bucket", "words"], sort=False)
        ]
        header = [MEASURES[measure], "Words", *map(study.label, rows.system.unique())]
        parts.append(Section(f"{results.label(dataset)}, {test_set}", header, shown, 1))
    caption = ACCURACY
    if data.ci_low.notna().any():
        caption += (
            " Mean ± sample SD over seeds. * marks a difference from "
            f"{study.label(study.baseline)} whose 95% interval leaves out 0. That is not corrected "
            "for the number of cells."
        )
    return Table("Word accuracy", caption + results.selection_note, parts, data)


def draw_word_accuracy(results: Results, figure: Figure) -> pd.DataFrame:
    study, data = results.study, _accuracies(results)
    panels = data.groupby(["dataset", "test_set", "measure"], sort=False)
    columns = 2 if data.effect.notna().any() else 1
    for row, ((dataset, test_set, measure), rows) in zip(
        grid(figure, len(panels), columns, 1.9), panels, strict=True
    ):
        systems, buckets = rows.groupby("system", sort=False), rows.bucket.unique()
        shifts = np.linspace(-0.35, 0.35, len(systems) + 2)[1:-1]
        for shift, (system, line) in zip(shifts, systems, strict=True):
            style, places = line_style(study, system), np.arange(len(line))
            row[0].errorbar(places, line["mean"], line.sd.fillna(0), capsize=2, **style)
            if line.effect.notna().any():
                reach = (line.ci_high - line.effect).fillna(0)
                style.update(linestyle="", label=None)
                row[1].errorbar(places + shift, line.effect, reach, **style)
        for axes in row:
            axes.set_xticks(range(len(buckets)), list(map(_bucket, buckets)), size=7)
            axes.set_xlabel(MEASURES[measure])
        title = wrapped(f"{results.label(dataset)}, {test_set}", 40)
        row[0].set(title=title, ylabel="Word accuracy (%)")
        for axes in row[1:]:
            axes.axhline(0, color="black")
            axes.set_ylabel(wrapped(f"Δ from {study.label(study.baseline)}", 24))
    return data
