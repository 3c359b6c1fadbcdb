"""The tables of the length ratio and of word accuracy."""

import pandas as pd

from nmt_repro.labels import interval, mean_and_sd, number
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
                *(number(row.effect, "+.3f"), interval(row.ci_low, row.ci_high, "+.3f")),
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


def accuracies(results: Results) -> pd.DataFrame:
    return results.words[results.words.measure.isin(list(MEASURES))]


def bucket_label(name: str) -> str:
    return name.replace("-", "\N{EN DASH}")


def word_accuracy(results: Results) -> Table:
    study, data, parts = results.study, accuracies(results), []
    for (dataset, test_set, measure), rows in data.groupby(
        ["dataset", "test_set", "measure"], sort=False
    ):
        shown = [
            [bucket_label(bucket), f"{words:,}"]
            + [mean_and_sd(cell.mean, cell.sd) for cell in cells.itertuples()]
            for (bucket, words), cells in rows.groupby(["bucket", "words"], sort=False)
        ]
        header = [MEASURES[measure], "Words", *map(study.label, rows.system.unique())]
        parts.append(Section(results.label(dataset, test_set), header, shown, 1))
    caption = ACCURACY
    if data.sd.notna().any():
        caption += " Mean ± sample SD over seeds."
    return Table("Word accuracy", caption + results.selection_note, parts, data)
