"""A study's figures. Each function draws one, and returns the data that it drew."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from nmt_repro.errors import UserError, unknown
from nmt_repro.reporting.drawing import line_style, save_drawing
from nmt_repro.reporting.results import Results


def effects(results: Results, figure: Figure) -> pd.DataFrame:
    study = results.study
    data = pd.concat([results.own_effects(dataset) for dataset in study.datasets])
    panels = data.groupby(["dataset", "test_set"], sort=False)
    for [axes], ((dataset, test_set), rows) in zip(
        _grid(figure, len(panels), 1, 5.2, 0.7 + 0.3 * data.system.nunique()), panels, strict=True
    ):
        for position, row in enumerate(rows.itertuples()):
            style = line_style(study, row.system)
            axes.hlines(position, row.ci_low, row.ci_high, color=style["color"])
            axes.plot(row.effect, position, style["marker"], color=style["color"])
        axes.axvspan(-study.margin, study.margin, color="0.93", zorder=0)
        axes.set_yticks(range(len(rows)), rows.system)
        findings = axes.secondary_yaxis("right")
        findings.set_yticks(range(len(rows)), rows.conclusion)
        _frame_differences(results, axes, dataset, test_set, len(rows))
    return data


def significance(results: Results, figure: Figure) -> pd.DataFrame:
    study = results.study
    data = pd.concat([results.overall(results.significance, name) for name in study.datasets])
    panels = data.groupby(["dataset", "test_set"], sort=False)
    height = 0.7 + 0.12 * data.system.nunique() * (1 + len(study.seeds))
    for [axes], ((dataset, test_set), rows) in zip(
        _grid(figure, len(panels), 1, 5.2, height), panels, strict=True
    ):
        systems = rows.groupby("system", sort=False)
        for position, (system, seeds) in enumerate(systems):
            style = line_style(study, system)
            positions = np.linspace(position - 0.45, position + 0.45, len(seeds) + 2)[1:-1]
            axes.hlines(positions, seeds.ci_low, seeds.ci_high, color=style["color"])
            axes.plot(seeds.delta, positions, style["marker"], color=style["color"])
        axes.set_yticks(range(len(systems)), rows.system.unique())
        _frame_differences(results, axes, dataset, test_set, len(systems))
    return data


def _frame_differences(
    results: Results, axes: Axes, dataset: str, test_set: str, rows: int
) -> None:
    axes.axvline(0, color="black")
    axes.yaxis.grid(False)
    axes.set(
        title=f"{results.label(dataset)}, {test_set}",
        xlabel=f"{results.metric_label(dataset)} difference from {results.study.baseline}",
        ylim=(rows - 0.5, -0.5),
    )


def by_length(results: Results, figure: Figure) -> pd.DataFrame:
    data = pd.concat([results.lengths(dataset) for dataset in results.study.datasets])
    panels = data.groupby(["dataset", "test_set"], sort=False)
    effects = results.effects_by_length
    columns = 2 if effects.ci_low.notna().any() else 1
    for [axes, *beside], ((dataset, test_set), rows) in zip(
        _grid(figure, len(panels), columns, 3 + 2.2 * columns), panels, strict=True
    ):
        for system, line in rows.groupby("system", sort=False):
            style = line_style(results.study, system)
            axes.errorbar(range(len(line)), line["mean"], line.sd.fillna(0), capsize=2, **style)
        buckets = rows.drop_duplicates("bucket")
        labels = [f"{row.bucket}\n({row.sentences:,})" for row in buckets.itertuples()]
        axes.set_xticks(range(len(labels)), labels)
        axes.set(
            title=f"{results.label(dataset)}, {test_set}",
            xlabel=f"Source {results.study.datasets[dataset].length_unit} (sentences)",
            ylabel=results.metric_label(dataset),
        )
        for right in beside:
            own = effects[(effects.dataset == dataset) & (effects.test_set == test_set)]
            _plot_length_effects(results, right, own, list(buckets.min_length))
            right.set_xticks(range(len(labels)), buckets.bucket)
            right.set(xlabel="Source length", ylabel=f"Difference from {results.study.baseline}")
            for panel in (axes, right):
                panel.tick_params("x", labelsize=7)
    return data.drop(columns="bucket")


def _plot_length_effects(
    results: Results, axes: Axes, rows: pd.DataFrame, buckets: list[int]
) -> None:
    systems = rows.groupby("system", sort=False)
    shifts = np.linspace(-0.3, 0.3, len(systems) + 2)[1:-1]
    for shift, (system, line) in zip(shifts, systems, strict=True):
        style = line_style(results.study, system)
        style.update(linestyle="", label=None)
        positions = line.min_length.map(buckets.index).astype(float) + shift
        axes.errorbar(positions, line.effect, (line.ci_high - line.effect).fillna(0), **style)
    axes.axhline(0, color="black")


def sweep(results: Results, figure: Figure) -> pd.DataFrame:
    study = results.study
    assert study.sweep
    frames = {dataset: results.sweep(dataset) for dataset in study.datasets}
    for [axes], (dataset, rows) in zip(
        _grid(figure, len(frames), 1, 4), frames.items(), strict=True
    ):
        swept = rows[rows.value.notna()]
        style = line_style(results.study, study.sweep.system)
        axes.errorbar(swept.value, swept["mean"], swept.sd.fillna(0), capsize=2, **style)
        for baseline in rows[rows.value.isna()].itertuples():
            axes.axhline(baseline.mean, color="black", label=f"{baseline.system} (baseline)")
        axes.set_xticks(swept.value)
        label = f"Validation {results.metric_label(dataset)}"
        axes.set(title=results.label(dataset), xlabel=study.sweep.setting, ylabel=label)
    return pd.concat(frames.values())


def learning_curves(results: Results, figure: Figure) -> pd.DataFrame:
    data = _curves(results)
    data = data[data.quantity == "nll_loss"]
    panels = data.groupby("dataset", sort=False)
    for row, (dataset, rows) in zip(_grid(figure, len(panels), 2, 6.8), panels, strict=True):
        row[1].sharey(row[0])
        for axes, split, name in zip(
            row, ("train", "valid"), ("training", "validation"), strict=True
        ):
            _plot_runs(results, axes, rows[rows.split == split])
            axes.set(title=f"{results.label(dataset)}, {name}", xlabel="Update", yscale="log")
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5)))
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter(NullFormatter())
        row[0].set_ylabel("NLL (bits per token)")
    return data


AGREEMENT_PANELS = {
    "forward_loss": "Forward loss",
    "reverse_loss": "Reverse loss",
    "agreement_loss": "Agreement loss",
    "lambda_a": "Weight of agreement",
    "f_rms": "RMS of f",
    "r_rms": "RMS of r",
    "cosine": "Cosine of f and r",
    "centered_cosine": "Centred cosine",
    "r_variance": "Variance of r",
    "explained_variance": "Share explained",
}


def agreement(results: Results, figure: Figure) -> pd.DataFrame:
    data = _curves(results)
    data = data[(data.split == "train") & (data.quantity != "nll_loss")]
    panels = data.groupby("dataset", sort=False)
    # Records of format 1 may lack the last two.
    shown = list(AGREEMENT_PANELS.items())[: 10 if "r_variance" in set(data.quantity) else 8]
    rows_of_axes = _grid(figure, 2 * len(panels), len(shown) // 2, 7.4, 1.9)
    grid = iter(axes for row in rows_of_axes for axes in row)
    for dataset, rows in panels:
        for (quantity, title), axes in zip(shown, grid, strict=False):
            _plot_runs(results, axes, rows[rows.quantity == quantity])
            axes.set(title=title if len(panels) == 1 else f"{dataset}\n{title}", xlabel="Update")
    return data


def _curves(results: Results) -> pd.DataFrame:
    return pd.concat([results.curves(dataset) for dataset in results.study.datasets])


def _plot_runs(results: Results, axes: Axes, rows: pd.DataFrame) -> None:
    for (system, _), line in rows.groupby(["system", "seed"], sort=False):
        style = line_style(results.study, system)
        if len(line) > 1:
            style["marker"] = ""
        axes.plot(line["update"], line.value, **style)


def _grid(
    figure: Figure, rows: int, columns: int, width: float, row_height: float = 2.9
) -> Iterator[list[Axes]]:
    figure.set_size_inches(width, row_height * max(rows, 1) + 0.3)
    return map(list, figure.subplots(rows, columns, squeeze=False) if rows else [])


class Drawing(NamedTuple):
    draw: Callable[[Results, Figure], pd.DataFrame]
    title: str
    caption: str


FIGURES = {
    "effects": Drawing(
        effects,
        "Effects",
        "Means over seeds, with intervals that cover the noise of both training and the test set. "
        "The band is the margin of an equivalent system. A single seed has no interval.",
    ),
    "significance": Drawing(
        significance,
        "Differences in each seed",
        "A line for each seed, with the 95% interval of its paired bootstrap.",
    ),
    "by_length": Drawing(
        by_length,
        "Scores by source length",
        "Means over seeds, with bars of one SD. With several seeds, the differences have 95% "
        "intervals. A bucket with few sentences says little.",
    ),
    "sweep": Drawing(
        sweep,
        "Sweep",
        "Validation scores. Means over seeds, with bars of one SD if there are several.",
    ),
    "learning_curves": Drawing(
        learning_curves,
        "Learning curves",
        "A line for each seed. FUNMT's is its forward decoder's alone, so all are comparable.",
    ),
    "agreement": Drawing(
        agreement,
        "FUNMT's losses and states",
        "Per training token, with a line for each seed; cross-entropies are label-smoothed and in "
        "nats. f is the forward state at layer k and r the last reverse state. Their agreement "
        "is empty if their RMS falls towards 0, or if the cosine nears 1 only through an offset "
        "that all tokens share. The centred cosine takes each side's mean direction out. The "
        "variance is over the tokens, and the share explained is the part of it that f predicts.",
    ),
}


def save_figure(results: Results, name: str) -> None:
    if name not in results.study.figures:
        raise UserError(f"in this study, {unknown('figure', name, results.study.figures)}")
    save_drawing(partial(FIGURES[name].draw, results), results.folder / "figures" / name)


def draw_figure(record: Path, name: str) -> None:
    save_figure(Results(record), name)
