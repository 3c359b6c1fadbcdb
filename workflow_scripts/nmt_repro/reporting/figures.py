"""A study's figures. Each function draws one, and returns the data that it drew."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from nmt_repro.errors import UserError, unknown
from nmt_repro.reporting.drawing import grid, line_style, save_drawing, wrapped
from nmt_repro.reporting.results import Results
from nmt_repro.reporting.words import ACCURACY, draw_word_accuracy


def effects(results: Results, figure: Figure) -> pd.DataFrame:
    study = results.study
    data = pd.concat([results.own_effects(dataset) for dataset in study.datasets])
    panels = data.groupby(["dataset", "test_set"], sort=False)
    height = 0.7 + _row_height(results, 0.24) * data.system.nunique()
    for [axes], ((dataset, test_set), rows) in zip(
        grid(figure, len(panels), 1, height), panels, strict=True
    ):
        for position, row in enumerate(rows.itertuples()):
            style = line_style(study, row.system)
            axes.hlines(position, row.ci_low, row.ci_high, color=style["color"])
            axes.plot(row.effect, position, style["marker"], color=style["color"])
        axes.axvspan(-study.margin, study.margin, color="0.93", zorder=0)
        findings = axes.secondary_yaxis("right")
        findings.set_yticks(range(len(rows)), rows.conclusion, size=7)
        _frame_differences(results, axes, dataset, test_set, list(rows.system))
    return data


def significance(results: Results, figure: Figure) -> pd.DataFrame:
    study = results.study
    data = pd.concat([results.overall(results.significance, name) for name in study.datasets])
    panels = data.groupby(["dataset", "test_set"], sort=False)
    height = 0.7 + _row_height(results, 0.09 * (1 + data.seed.nunique())) * data.system.nunique()
    for [axes], ((dataset, test_set), rows) in zip(
        grid(figure, len(panels), 1, height), panels, strict=True
    ):
        systems = rows.groupby("system", sort=False)
        for position, (system, seeds) in enumerate(systems):
            style = line_style(study, system)
            positions = np.linspace(position - 0.45, position + 0.45, len(seeds) + 2)[1:-1]
            axes.hlines(positions, seeds.ci_low, seeds.ci_high, color=style["color"])
            axes.plot(seeds.delta, positions, style["marker"], color=style["color"])
        _frame_differences(results, axes, dataset, test_set, list(rows.system.unique()))
    return data


def _tick_label(results: Results, system: str) -> str:
    return wrapped(results.study.label(system), 16)


def _row_height(results: Results, least: float) -> float:
    lines = max(_tick_label(results, system).count("\n") + 1 for system in results.study.systems)
    return max(least, 0.06 + 0.125 * lines)


def _title(results: Results, dataset: str, *more: str, characters: int = 40) -> str:
    return wrapped(", ".join([results.label(dataset), *more]), characters)


def _difference(results: Results, of: str) -> str:
    baseline = f"from {results.study.label(results.study.baseline)}"
    gap = " " if len(of + baseline) < 22 else "\n"
    return f"Δ {of}{gap}{wrapped(baseline, 24)}"


def _frame_differences(
    results: Results, axes: Axes, dataset: str, test_set: str, systems: list[str]
) -> None:
    axes.axvline(0, color="black")
    axes.yaxis.grid(False)
    axes.set_yticks(range(len(systems)), [_tick_label(results, s) for s in systems], size=7.5)
    axes.set(
        title=_title(results, dataset, test_set, characters=28),
        xlabel=_difference(results, results.metric_label(dataset)),
        ylim=(len(systems) - 0.5, -0.5),
    )


def by_length(results: Results, figure: Figure) -> pd.DataFrame:
    data = pd.concat([results.lengths(dataset) for dataset in results.study.datasets])
    panels = data.groupby(["dataset", "test_set"], sort=False)
    effects = results.effects_by_length
    columns = 2 if effects.ci_low.notna().any() else 1
    for [axes, *beside], ((dataset, test_set), rows) in zip(
        grid(figure, len(panels), columns), panels, strict=True
    ):
        for system, line in rows.groupby("system", sort=False):
            style = line_style(results.study, system)
            axes.errorbar(range(len(line)), line["mean"], line.sd.fillna(0), capsize=2, **style)
        buckets = rows.drop_duplicates("bucket")
        ticks = [bucket.replace("\N{EN DASH}", "\N{EN DASH}\n") for bucket in buckets.bucket]
        ticks = [tick.replace("+", "+\n") for tick in ticks]
        ticks = ticks if len(ticks) > 5 else list(buckets.bucket)
        labels = [f"{t}\n({n})" for t, n in zip(ticks, buckets.sentences, strict=True)]
        axes.set_xticks(range(len(labels)), labels, size=7)
        axes.set(
            title=_title(results, dataset, test_set),
            xlabel=f"Source {results.study.datasets[dataset].length_unit} (sentences)",
            ylabel=results.metric_label(dataset),
        )
        for right in beside:
            own = effects[(effects.dataset == dataset) & (effects.test_set == test_set)]
            _plot_length_effects(results, right, own, list(buckets.min_length))
            right.set_xticks(range(len(ticks)), ticks, size=7)
            label = _difference(results, results.metric_label(dataset))
            right.set(xlabel="Source length", ylabel=label)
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
    for [axes], (dataset, rows) in zip(grid(figure, len(frames), 1), frames.items(), strict=True):
        swept = rows[rows.value.notna()]
        style = line_style(results.study, study.sweep.system)
        axes.errorbar(swept.value, swept["mean"], swept.sd.fillna(0), capsize=2, **style)
        for baseline in rows[rows.value.isna()].itertuples():
            label = line_style(study, baseline.system)["label"]
            axes.axhline(baseline.mean, color="black", label=f"{label} (baseline)")
        axes.set_xticks(swept.value)
        label = f"Validation {results.metric_label(dataset)}"
        axes.set(title=_title(results, dataset), xlabel=study.sweep.setting, ylabel=label)
    return pd.concat(frames.values())


def learning_curves(results: Results, figure: Figure) -> pd.DataFrame:
    data = _curves(results)
    data = data[data.quantity == "nll_loss"]
    panels = data.groupby("dataset", sort=False)
    for row, (dataset, rows) in zip(grid(figure, len(panels), 2), panels, strict=True):
        row[1].sharey(row[0])
        for axes, split, name in zip(
            row, ("train", "valid"), ("training", "validation"), strict=True
        ):
            _plot_runs(results, axes, rows[rows.split == split])
            axes.set(title=_title(results, dataset, name), xlabel="Update", yscale="log")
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
    rows_of_axes = grid(figure, 2 * len(panels), len(shown) // 2, 1.5)
    cells = iter(axes for row in rows_of_axes for axes in row)
    for dataset, rows in panels:
        for (quantity, title), axes in zip(shown, cells, strict=False):
            _plot_runs(results, axes, rows[rows.quantity == quantity])
            lines = [title] if len(panels) == 1 else [dataset, title]
            axes.set(title="\n".join(wrapped(line, 17) for line in lines), xlabel="Update")
            axes.tick_params(labelsize=7)
    return data


def _curves(results: Results) -> pd.DataFrame:
    return pd.concat([results.curves(dataset) for dataset in results.study.datasets])


def _plot_runs(results: Results, axes: Axes, rows: pd.DataFrame) -> None:
    for (system, _), line in rows.groupby(["system", "seed"], sort=False):
        style = line_style(results.study, system)
        if len(line) > 1:
            style["marker"] = ""
        axes.plot(line["update"], line.value, **style)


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
    "word_accuracy": Drawing(
        draw_word_accuracy,
        "Word accuracy",
        f"{ACCURACY} Means over seeds, with bars of one SD. With several seeds, the differences "
        "have 95% intervals.",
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
    labels = "".join(results.study.labels.values())
    save_drawing(partial(FIGURES[name].draw, results), results.folder / "figures" / name, labels)


def draw_figure(record: Path, name: str) -> None:
    save_figure(Results(record), name)
