"""How every figure looks, and how it is saved."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from nmt_repro.reporting.formats import save_csv
from nmt_repro.storage.study_records import StudyOutline

COLUMN = 3.3  # inches, in a two-column paper
# Okabe and Ito's colours. Dashes and markers tell the systems apart in grey, too.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#777777"]
DASHES = ["--", "-.", ":", (0, (5, 1, 1, 1, 1, 1))]
MARKERS = "s^DvP<X>"
STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "legend.fontsize": 8,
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
    if system == study.baseline:
        return {"label": system, "color": "black", "linestyle": "-", "marker": "o"}
    others = [name for name in study.systems if name != study.baseline]
    index = others.index(system) if system in others else len(others)
    return {
        "label": system,
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": DASHES[index % len(DASHES)],
        "marker": MARKERS[index % len(MARKERS)],
    }


def save_drawing(draw: Callable[[Figure], pd.DataFrame], stem: Path) -> None:
    """As PDF and PNG, with the data that `draw` returns as CSV, and one legend below all panels."""
    stem.parent.mkdir(exist_ok=True)
    with mpl.rc_context(STYLE):
        figure = Figure(layout="constrained")
        save_csv(draw(figure), stem)
        handles = {
            label: handle
            for axes in figure.axes
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        if handles:
            location, columns = "outside lower center", min(3, len(handles))
            figure.legend(handles.values(), handles.keys(), loc=location, ncols=columns)
        figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
        figure.savefig(
            stem.with_suffix(".png"), dpi=300 if figure.get_figwidth() <= COLUMN else 200
        )
