"""A study's figures. Each function draws one, and returns the data that it drew."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from nmt_repro.labels import SYMBOLS
from nmt_repro.reporting.drawing import grid, line_style, wrapped
from nmt_repro.reporting.results import Results
from nmt_repro.reporting.words import ACCURACY, MEASURES, accuracies, bucket_label

SETTINGS = {
    "lambda_r": f"Weight of the reverse loss, {SYMBOLS['lambda_r']}",
    "lambda_a": f"Weight of the agreement, {SYMBOLS['lambda_a']}",
    "lr": "Peak learning rate",
}
FEWEST_SENTENCES = 20  # A smaller bucket is so noisy that it would set the scale.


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
    return data.assign(margin=study.margin)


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
    return wrapped(results.study.label_with_compute(system), 16)


def _row_height(results: Results, least: float) -> float:
    lines = max(_tick_label(results, system).count("\n") + 1 for system in results.study.systems)
    return max(least, 0.06 + 0.125 * lines)


def _title(results: Results, dataset: str, part: str = "", characters: int = 40) -> str:
    whole, name = results.label(dataset, part), results.label(dataset)
    if len(whole) <= characters or not part:
        return wrapped(whole, characters)
    return f"{wrapped(name, characters)},\n{wrapped(whole.removeprefix(f'{name}, '), characters)}"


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
    keys = ["dataset", "test_set", "system", "min_length"]
    data = data.merge(
        results.effects_by_length[[*keys, "effect", "ci_low", "ci_high"]], "left", keys
    )
    panels = data.groupby(["dataset", "test_set"], sort=False)
    columns = 2 if data.ci_low.notna().any() else 1
    for [axes, *beside], ((dataset, test_set), rows) in zip(
        grid(figure, len(panels), columns), panels, strict=True
    ):
        large = rows[rows.sentences >= FEWEST_SENTENCES]
        rows = large if large.bucket.nunique() > 1 else rows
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
            _plot_length_effects(
                results, right, rows[rows.effect.notna()], list(buckets.min_length)
            )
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


def word_accuracy(results: Results, figure: Figure) -> pd.DataFrame:
    study, data = results.study, accuracies(results)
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
            axes.set_xticks(range(len(buckets)), list(map(bucket_label, buckets)), size=7)
            axes.set_xlabel(MEASURES[measure])
        row[0].set(title=_title(results, dataset, test_set), ylabel="Word accuracy (%)")
        for axes in row[1:]:
            axes.axhline(0, color="black")
            axes.set_ylabel(wrapped(f"Δ from {study.label(study.baseline)}", 24))
    return data


def sweep(results: Results, figure: Figure) -> pd.DataFrame:
    study = results.study
    assert study.sweep
    setting = SETTINGS.get(study.sweep.setting) or study.sweep.setting.replace("_", " ")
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
        axes.set(title=_title(results, dataset), xlabel=setting, ylabel=label)
    return pd.concat(frames.values())


TERM = "term/"  # In a curve, it comes before the name of a term of a method's loss.


def learning_curves(results: Results, figure: Figure) -> pd.DataFrame:
    data = _curves(results)
    data = data[(data.quantity == "nll_loss") | data.quantity.str.startswith(TERM)]
    panels = data.groupby(["dataset", "quantity"], sort=False)
    for row, ((dataset, quantity), rows) in zip(grid(figure, len(panels), 2), panels, strict=True):
        term = wrapped(f"{quantity.removeprefix(TERM)} (per token)", 24)
        for axes, (split, name) in zip(
            row, {"train": "training", "valid": "valid"}.items(), strict=True
        ):
            _plot_runs(results, axes, rows[rows.split == split])
            axes.set(title=_title(results, dataset, name), xlabel="Update")
            axes.set_ylabel("NLL (bits per token)" if quantity == "nll_loss" else term)
        if quantity != "nll_loss":  # A method's own term may be 0 or less, and need not fall.
            continue
        row[0].set_yscale("log")
        row[0].yaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5)))
        row[0].yaxis.set_major_formatter("{x:g}")
        row[0].yaxis.set_minor_formatter(NullFormatter())
        _zoom_in_on_the_end(row[1], rows[rows.split == "valid"])
    return data


def _zoom_in_on_the_end(axes: Axes, rows: pd.DataFrame) -> None:
    """The first losses are so high that they would hide the differences between the systems."""
    ends = rows.groupby(["system", "seed"])["update"].transform("max")
    late = rows.value[rows["update"] >= ends.min() / 2]
    if len(late) > 1 and (span := late.max() - rows.value.min()) > 0:
        axes.set_ylim(rows.value.min() - 0.08 * span, late.max() + 0.08 * span)
        axes.set_xlim(left=0.45 * ends.min())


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
    data = data[(data.split == "train") & data.quantity.isin(AGREEMENT_PANELS)]
    panels = data.groupby("dataset", sort=False)
    # Records of format 1 may lack the last two.
    shown = list(AGREEMENT_PANELS.items())[: 10 if "r_variance" in set(data.quantity) else 8]
    rows_of_axes = grid(figure, 2 * len(panels), len(shown) // 2, 1.5)
    cells = iter(axes for row in rows_of_axes for axes in row)
    for dataset, rows in panels:
        for (quantity, title), axes in zip(shown, cells, strict=False):
            _plot_runs(results, axes, rows[rows.quantity == quantity])
            lines = [title] if len(panels) == 1 else [results.label(dataset), title]
            axes.set(title="\n".join(wrapped(line, 17) for line in lines), xlabel="Update")
            axes.tick_params(labelsize=7)
    return data


PROBE_PANELS = {"state": "From the state", "state_and_token": "Beyond token j"}


def probe(results: Results, figure: Figure) -> pd.DataFrame:
    study = results.study
    saved = [
        (member.dataset, member.system, member.any_seed, given, ahead, without - bits)
        for member in study.statistics
        if (found := member.probe)
        for given, references in zip(PROBE_PANELS, (found.frequencies, found.token), strict=True)
        for ahead, (without, bits) in enumerate(
            zip(references, getattr(found, given), strict=True), given != "state"
        )
    ]
    columns = ["dataset", "system", "seed", "given", "tokens_ahead", "bits_saved"]
    data = pd.DataFrame(saved, columns=columns)
    panels = data.groupby("dataset", sort=False)
    for row, (dataset, rows) in zip(grid(figure, len(panels), 2), panels, strict=True):
        for axes, (given, title) in zip(row, PROBE_PANELS.items(), strict=True):
            own = rows[rows.given == given]
            for system, line in own.groupby("system", sort=False):
                bits = line.groupby("tokens_ahead").bits_saved.agg(["mean", "std"]).fillna(0)
                style = line_style(study, system)
                axes.errorbar(bits.index, bits["mean"], bits["std"], capsize=2, **style)
            ticks = own.tokens_ahead.unique()
            axes.set_xticks(ticks, [f"j + {ahead}" if ahead else "j" for ahead in ticks])
            axes.set(title=_title(results, dataset, title.lower()), xlabel="Token")
        row[0].set_ylabel(f"Bits saved by layer {study.probe_layer}")
    return data


def _curves(results: Results) -> pd.DataFrame:
    return pd.concat([results.curves(dataset) for dataset in results.study.datasets])


def _plot_runs(results: Results, axes: Axes, rows: pd.DataFrame) -> None:
    for (system, _), line in rows.groupby(["system", "seed"], sort=False):
        style = line_style(results.study, system)
        if len(line) > 1:
            style["marker"] = ""
        axes.plot(line["update"], line.value, **style)
    axes.xaxis.set_major_formatter(
        lambda update, _: f"{update / 1000:g}k" if update >= 1000 else f"{update:g}"
    )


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
        f"intervals. Buckets of fewer than {FEWEST_SENTENCES} sentences are in the CSV file alone, "
        "unless hardly any bucket is larger.",
    ),
    "word_accuracy": Drawing(
        word_accuracy,
        "Word accuracy",
        f"{ACCURACY} Means over seeds, with bars of one SD. With several seeds, the differences "
        "have 95% intervals.",
    ),
    "sweep": Drawing(
        sweep,
        "Sweep",
        "Validation scores. Means over seeds, with bars of one SD if there are several.",
    ),
    "probe": Drawing(
        probe,
        "What the decoder knows of the tokens to come",
        "Linear probes predict the tokens j to j + 4 from the state that has seen the tokens "
        "before j. The height is the bits that the state saves on held-out validation sentences. "
        "On the right, the probes are also given token j, so only knowledge beyond it counts. "
        "Means over seeds, with bars of one SD.",
    ),
    "learning_curves": Drawing(
        learning_curves,
        "Learning curves",
        "A line for each seed. A system with a second decoder shows the loss of its ordinary one "
        "alone, so all are comparable. The validation axis spans the later half of the training. "
        "A term that a method names has a row of its own, and is shown without its weight.",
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
