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
from nmt_repro.storage.study_records import StudyRecord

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


def line_style(study: StudyRecord, system: str) -> dict[str, Any]:
    """A system looks the same in every figure of its study."""
    # Without the space, matplotlib would leave out a label that begins with an underscore.
    label = f" {study.label_with_compute(system)}"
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


def placeholder(text: str, figure: Figure) -> pd.DataFrame:
    """Stands in for a figure that has no data yet, and that no report shows."""
    figure.set_size_inches(COLUMN, 0.6)
    figure.text(0.5, 0.5, wrapped(text, 48), ha="center", va="center")
    return pd.DataFrame()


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
    """Saves a figure as PDF and PNG, and the data that `draw` returns as CSV.

    `labels` choose the fonts.
    """
    stem.parent.mkdir(exist_ok=True)
    with mpl.rc_context():
        mpl.rcdefaults()  # A matplotlibrc in the user's home is for their other plots.
        mpl.rcParams.update(STYLE | {"font.family": fonts_for(labels)})
        if Path("matplotlibrc").exists():
            mpl.rc_file("matplotlibrc", use_default_template=False)
        figure = Figure(layout="constrained")
        save_csv(draw(figure), stem)
        _add_legend(figure)
        # Each save would otherwise lay the figure out again, which takes as long as the drawing.
        if figure.axes:
            figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine(None)
        figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})
        figure.savefig(stem.with_suffix(".png"), dpi=240)
