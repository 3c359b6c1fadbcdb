"""How every figure looks, and how it is saved."""

import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nmt_repro.reporting.fonts import fonts_for
from nmt_repro.reporting.formats import save_csv
from nmt_repro.storage.study_records import StudyOutline

COLUMN, PAGE = 3.03, 6.29  # inches: 7.7 and 16 cm, as in an ACL paper
# Okabe and Ito's colours. Dashes and markers tell the systems apart in grey, too.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#777777"]
DASHES = ["--", "-.", ":", (0, (5, 1, 1, 1, 1, 1))]
MARKERS = "s^DvP<X>"
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "legend.fontsize": 7.5,
    "legend.columnspacing": 1.2,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "0.92",
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "text.parse_math": False,
}


def line_style(study: StudyOutline, system: str) -> dict[str, Any]:
    """A system looks the same in every figure of its study."""
    label = f" {study.label(system)}"  # matplotlib leaves out one that begins with an underscore
    if system == study.baseline:
        return {"label": label, "color": "black", "linestyle": "-", "marker": "o"}
    others = [name for name in study.systems if name != study.baseline]
    index = others.index(system) if system in others else len(others)
    return {
        "label": label,
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": DASHES[index % len(DASHES)],
        "marker": MARKERS[index % len(MARKERS)],
    }


def grid(figure: Figure, rows: int, columns: int, row_height: float = 2.2) -> Iterator[list[Axes]]:
    """One column of a paper wide, or with panels side by side two."""
    figure.set_size_inches(COLUMN if columns == 1 else PAGE, row_height * max(rows, 1))
    return map(list, figure.subplots(rows, columns, squeeze=False) if rows else [])


def wrapped(text: str, characters: int) -> str:
    """An underscore is as good a place for a break as a hyphen."""
    lines = textwrap.wrap(text.replace("_", "_\0 "), characters)
    return "\n".join(lines).replace("\0 ", "").replace("\0", "")


def _add_legend(figure: Figure) -> None:
    """One below all panels, in as many columns as fit. The figure grows by its height."""
    handles = {
        wrapped(label.strip(), 36): handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    for columns in range(min(len(handles), 5), 0, -1):
        legend = figure.legend(handles.values(), handles, loc="outside lower center", ncols=columns)
        width, height = (pixels / figure.dpi for pixels in legend.get_window_extent().size)
        if width <= figure.get_figwidth() or columns == 1:
            figure.set_figheight(figure.get_figheight() + height)
            return
        legend.remove()


def save_drawing(draw: Callable[[Figure], pd.DataFrame], stem: Path, labels: str = "") -> None:
    """As PDF and PNG, with the data that `draw` returns as CSV. `labels` choose the fonts."""
    stem.parent.mkdir(exist_ok=True)
    with mpl.rc_context(STYLE | {"font.family": fonts_for(labels)}):
        figure = Figure(layout="constrained")
        save_csv(draw(figure), stem)
        _add_legend(figure)
        figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
        figure.savefig(stem.with_suffix(".png"), dpi=240)
