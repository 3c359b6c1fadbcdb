"""The papers' figures of results, one column wide. Each returns the data that it drew."""

import math
import re
import textwrap
from collections.abc import Callable, Iterable

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nmt_repro.config.corpora import VALID
from nmt_repro.config.papers import BOTH, CURVES, LAMBDA, NIST_BIG
from nmt_repro.evaluation.lengths import by_length
from nmt_repro.labels import METRICS
from nmt_repro.papers.stored import Outcome, Stored
from nmt_repro.reporting.drawing import COLUMN, line_style
from nmt_repro.reporting.fonts import fonts_for
from nmt_repro.reporting.results import over_seeds
from nmt_repro.storage.paper_records import Attention
from nmt_repro.storage.records import RunRecord

HEADS_IN_A_ROW = 3


def _begin(figure: Figure, outcome: Outcome, height: float, has_data: bool) -> bool:
    """A figure is cited on its own, so its title says what it is of, and what it lacks."""
    lacking = len(outcome.record.unfinished) if outcome.record and has_data else 0
    title = outcome.label + (f", without {lacking} of its runs" if lacking else "")
    figure.set_size_inches(COLUMN, height if has_data else 1.2)
    figure.suptitle(textwrap.fill(title, 46), size=8)
    if not has_data:
        figure.text(0.5, 0.4, outcome.measured("", {}).absence, ha="center", size=12, color="0.4")
    return has_data


def _lines(axes: Axes, outcome: Outcome, data: pd.DataFrame, x: str) -> None:
    for system, line in data.groupby("system", sort=False):
        style = line_style(outcome.outline, system)
        axes.errorbar(line[x], line["mean"], line.sd.fillna(0), capsize=2, **style)


def lambda_sweep(stored: Stored, figure: Figure) -> pd.DataFrame:
    outcome = stored.outcome(LAMBDA)
    sweep, baseline = outcome.outline.sweep, outcome.outline.baseline
    scores = outcome.score(baseline, VALID).by_seed
    rows: list[tuple[str, float | str, float]] = [
        (baseline, math.nan, scores[s]) for s in (sweep.baseline_seeds(scores) if sweep else scores)
    ]
    if sweep:
        for name, value in sweep.systems.items():
            rows += [(sweep.system, value, s) for s in outcome.score(name, VALID).by_seed.values()]
    data = over_seeds(pd.DataFrame(rows, columns=["system", "value", "score"]), ["system", "value"])
    if _begin(figure, outcome, 2.2, bool(rows)):
        axes = figure.subplots()
        _lines(axes, outcome, data[data.system != baseline], "value")
        for row in data[data.system == baseline].fillna(0).itertuples():
            axes.axhline(
                row.mean, color="black", label=line_style(outcome.outline, baseline)["label"]
            )
            axes.axhspan(row.mean - row.sd, row.mean + row.sd, color="0.88", zorder=0)
        axes.set_xticks(data.value.dropna())
        label = f"Validation {METRICS[outcome.metrics[0]]}"
        axes.set(xlabel=sweep.setting if sweep else "", ylabel=label)
    return data


def lengths(stored: Stored, figure: Figure) -> pd.DataFrame:
    outcome = stored.outcome(NIST_BIG)
    columns = ["system", "seed", "min_length", "max_length", "sentences", "score"]
    rows = pd.DataFrame(
        [
            (system, seed, *bucket)
            for system in BOTH
            for seed, pooled in outcome.pooled(system).items()
            for bucket in by_length(outcome.metrics[0], *pooled)
        ],
        columns=columns,
    ).astype({"score": float})
    data = over_seeds(rows, ["system", *columns[2:5]])
    if _begin(figure, outcome, 2.4, not rows.empty):
        axes = figure.subplots()
        _lines(axes, outcome, data.assign(place=data.groupby("system").cumcount()), "place")
        labels = [
            f"{row.min_length}"
            + ("+" if pd.isna(row.max_length) else f"\N{EN DASH}{row.max_length:.0f}")
            + f"\n({row.sentences})"
            for row in data.drop_duplicates("min_length").itertuples()
        ]
        axes.set_xticks(range(len(labels)), labels, size=7)
        unit = outcome.outline.datasets[outcome.dataset].length_unit
        axes.set(xlabel=f"Source {unit} (sentences)", ylabel=METRICS[outcome.metrics[0]])
    return data


def _by_epoch(
    outcome: Outcome, figure: Figure, label: str, points: Callable[[RunRecord], dict[int, float]]
) -> pd.DataFrame:
    rows = [
        (system, *point)
        for system in outcome.outline.systems
        for run in outcome.runs(system).values()
        for point in points(run).items()
    ]
    data = over_seeds(pd.DataFrame(rows, columns=["system", "epoch", "score"]), ["system", "epoch"])
    if _begin(figure, outcome, 2.2, bool(rows)):
        axes = figure.subplots()
        _lines(axes, outcome, data, "epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(xlabel="Epoch", ylabel=label)
    return data


def loss_by_epoch(stored: Stored, figure: Figure) -> pd.DataFrame:
    def points(run: RunRecord) -> dict[int, float]:
        return {p.epoch: p.values["nll_loss"] for p in run.curve if p.split == "valid"}

    return _by_epoch(stored.outcome(CURVES), figure, "Validation NLL (bits per token)", points)


def bleu_by_epoch(stored: Stored, figure: Figure) -> pd.DataFrame:
    def points(run: RunRecord) -> dict[int, float]:
        return {
            int(match[1]): candidate.score
            for candidate in run.selection.candidates
            if (match := re.fullmatch(r"checkpoint(\d+)\.pt", " ".join(candidate.checkpoints)))
        }

    outcome = stored.outcome(CURVES)
    return _by_epoch(outcome, figure, f"Validation {METRICS[outcome.metrics[0]]}", points)


def branch_maps(stored: Stored, figure: Figure) -> pd.DataFrame:
    record = stored.of_first_seed(Attention, "attention", CURVES)
    branches = range(0, len(record.maps) - 1, 2)[:HEADS_IN_A_ROW] if record else range(0)
    heads = range(len(record.maps[0]) if record else 0)
    panels = {f"Branch {b}, head {h}": (b, h) for h in heads for b in branches}
    return _maps(stored, figure, record, panels, len(branches))


def final_maps(stored: Stored, figure: Figure) -> pd.DataFrame:
    record = stored.of_first_seed(Attention, "attention", CURVES)
    panels = {f"Head {h}": (-1, h) for h in range(len(record.maps[0]) if record else 0)}
    return _maps(stored, figure, record, panels, HEADS_IN_A_ROW)


def _maps(
    stored: Stored,
    figure: Figure,
    record: Attention | None,
    panels: dict[str, tuple[int, int]],
    columns: int,
) -> pd.DataFrame:
    rows = math.ceil(len(panels) / max(columns, 1))
    data: Iterable[tuple[object, ...]] = []
    if _begin(figure, stored.outcome(CURVES), 1.3 + 0.98 * rows, bool(record)) and record:
        figure.get_layout_engine().set(w_pad=0.01, h_pad=0.02, wspace=0.01, hspace=0.01)  # type: ignore[union-attr,call-arg]
        fonts = fonts_for("".join(record.tokens))
        positions, grid = range(len(record.tokens)), []
        for index, (title, (layer, head)) in enumerate(panels.items()):
            grid.append(axes := figure.add_subplot(rows, columns, index + 1))
            scale = PowerNorm(0.5, vmin=0, vmax=1)  # the same in both figures
            image = axes.imshow(record.maps[layer][head], cmap="Greys", norm=scale, aspect="auto")
            is_lowest, is_first = index + columns >= len(panels), index % columns == 0
            ticks, none = (positions, record.tokens), ((), ())
            axes.set_xticks(*(ticks if is_lowest else none), rotation=90)
            axes.set_yticks(*(ticks if is_first else none))
            axes.tick_params(length=0, labelsize=6, labelfontfamily=fonts, pad=1.5)
            axes.set_title(title, size=6.5, pad=2)
            axes.grid(False)
            axes.spines[:].set(visible=True, linewidth=0.4)
        bar = figure.colorbar(image, ax=grid, location="bottom", aspect=45, pad=0.01)
        bar.set_label("Weight of the column's token for the row's", size=7)
        bar.set_ticks([0, 0.1, 0.25, 0.5, 1], labels=["0", "0.1", "0.25", "0.5", "1"], size=7)
        data = (
            (title, query, key, record.tokens[query], record.tokens[key], weight)
            for title, (layer, head) in panels.items()
            for query, weights in enumerate(record.maps[layer][head])
            for key, weight in enumerate(weights)
        )
    names = ["panel", "query", "key", "query_token", "key_token", "weight"]
    return pd.DataFrame(data, columns=names)
