"""The papers' diagrams, of the models as they are built here. A column is 3.3 units wide."""

from itertools import pairwise
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from nmt_repro.config.papers import Exhibit
from nmt_repro.reporting.drawing import COLUMN
from nmt_repro.reporting.paper_results import PaperResults

WIDTH = 3.3
LAYER, ADDED, PLAIN = "0.93", "#BFDDF2", "none"
Point = tuple[float, float]


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    def edge(self, right: float, up: float) -> Point:
        """Both run from -1 to 1."""
        return self.x + right * self.width / 2, self.y + up * self.height / 2


class Canvas:
    def __init__(self, figure: Figure, height: float) -> None:
        figure.set_size_inches(COLUMN, height * COLUMN / WIDTH)
        figure.set_layout_engine("none")
        self.axes = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(0, height))
        self.axes.set_axis_off()
        self.labels: list[str] = []

    @property
    def data(self) -> pd.DataFrame:
        return pd.DataFrame({"label": self.labels})

    def text(self, x: float, y: float, text: str, size: float = 7, weight: str = "normal") -> None:
        style = {"size": size, "weight": weight, "parse_math": True}
        self.axes.text(x, y, text, ha="center", va="center", **style)  # type: ignore[arg-type]
        self.labels.append(text.replace("\n", " "))

    def box(
        self, x: float, y: float, text: str, width: float, fill: str = LAYER, dashed: bool = False
    ) -> Box:
        box = Box(x, y, width, 0.08 + 0.12 * (text.count("\n") + 1))
        if fill != PLAIN:
            self.frame(box, fill, dashed)
        self.text(x, y, text)
        return box

    def frame(self, box: Box, fill: str, dashed: bool) -> None:
        shape, line = "round,pad=0,rounding_size=0.04", "--" if dashed else "-"
        patch = FancyBboxPatch(box.edge(-1, -1), box.width, box.height, shape, fc=fill, ec="black")
        patch.set(linewidth=0.6, linestyle=line)
        self.axes.add_patch(patch)

    def arrow(self, *points: Point) -> None:
        self.axes.plot(*zip(*points[:-1], strict=True), color="black", linewidth=0.7)
        look = dict(arrowstyle="-|>", color="black", lw=0.7, shrinkA=0, shrinkB=0, mutation_scale=6)
        self.axes.annotate("", points[-1], points[-2], arrowprops=look)

    def upwards(self, *boxes: Box) -> None:
        for lower, upper in pairwise(boxes):
            self.arrow(lower.edge(0, 1), upper.edge(0, -1))


def funmt(_paper: PaperResults, _exhibit: Exhibit, figure: Figure) -> pd.DataFrame:
    c = Canvas(figure, 3.05)
    left, middle, right, width = 0.58, 1.65, 2.72, 1.02
    lower = c.box(left, 0.95, "Forward layers\n1 to $k$", width)
    f = c.box(left, 1.47, "$f_j$", 0.3, PLAIN)
    upper = c.box(left, 1.97, "Forward layers\n$k+1$ to $L$", width)
    c.upwards(
        c.box(left, 0.2, "Earlier words\n$y_{<j}$", width, PLAIN),
        *(lower, f, upper),
        c.box(left, 2.46, "Linear, softmax", width),
        c.box(left, 2.87, "Forward loss on $y_j$", width, PLAIN),
    )
    reverse = c.box(right, 0.95, "Reverse layers\n1 to $L$", width, ADDED, dashed=True)
    r = c.box(right, 1.47, "$r_j$", 0.3, PLAIN)
    c.upwards(
        c.box(right, 0.2, "Later words\n$y_{>j}$", width, PLAIN),
        *(reverse, r),
        c.box(right, 2.46, "Linear, softmax", width, ADDED, dashed=True),
        c.box(right, 2.87, "Reverse loss on $y_j$", width, PLAIN),
    )
    encoder = c.box(middle, 0.95, "Encoder\n$L$ layers", 0.62)
    c.upwards(c.box(middle, 0.2, "Source\n$x$", 0.6, PLAIN), encoder)
    c.arrow(encoder.edge(-1, 0), lower.edge(1, 0))
    c.arrow(encoder.edge(1, 0), reverse.edge(-1, 0))
    c.arrow(encoder.edge(-0.7, 1), (encoder.edge(-0.7, 1)[0], upper.y), upper.edge(1, 0))
    agreement = c.box(1.97, 1.47, "Agreement\n$\\Vert f_j - r_j \\Vert^2 / m$", 0.82, ADDED, True)
    c.arrow(f.edge(1, 0), agreement.edge(-1, 0))
    c.arrow(r.edge(-1, 0), agreement.edge(1, 0))
    return c.data


def transformer(_paper: PaperResults, _exhibit: Exhibit, figure: Figure) -> pd.DataFrame:
    c = Canvas(figure, 3.3)
    left, right, width = 0.8, 2.42, 1.2
    encoder = [c.box(left, 1.15, "Self-attention", width), c.box(left, 1.55, "Feed-forward", width)]
    decoder = [
        c.box(right, 1.15, "Masked self-attention", width),
        c.box(right, 1.55, "Attention to the source", width),
        c.box(right, 1.95, "Feed-forward", width),
    ]
    for x, name, layers in [(left, "Source", encoder), (right, "Earlier target words", decoder)]:
        words = c.box(x, 0.15, name, width, PLAIN)
        c.upwards(words, c.box(x, 0.6, "Embedding, position", width), *layers)
        height = layers[-1].y - layers[0].y + 0.4
        c.frame(Box(x, (layers[0].y + layers[-1].y) / 2, width + 0.14, height), PLAIN, True)
        c.text(x + 0.45, layers[-1].y + 0.3, "$L$ times")
    c.arrow(encoder[-1].edge(0, 1), (left, 2.05), (1.6, 2.05), (1.6, 1.55), decoder[1].edge(-1, 0))
    output = c.box(right, 2.65, "Linear, softmax", width)
    c.upwards(decoder[-1], output, c.box(right, 3.1, "Next word", width, PLAIN))
    return c.data


def parallel_encoders(_paper: PaperResults, _exhibit: Exhibit, figure: Figure) -> pd.DataFrame:
    c = Canvas(figure, 2.75)
    stages = {"APA": ["Sum"], "ACPA": ["Concatenate", "Linear, ReLU", "Final layer"]}
    stages["AAPA"] = ["Sum", "Final layer"]
    for x, (name, steps) in zip((0.55, 1.65, 2.75), stages.items(), strict=True):
        c.text(x, 2.63, name, 8, "bold")
        source = c.box(x, 0.15, "Embedding", 0.9)
        boxes = [c.box(x, 1.05 + 0.4 * n, step, 0.9) for n, step in enumerate(steps)]
        for side, label in {-1: "$B_1$", 1: "$B_N$"}.items():
            branch = c.box(x + 0.3 * side, 0.6, label, 0.3, ADDED)
            c.arrow(source.edge(side * 2 / 3, 1), branch.edge(0, -1))
            c.arrow(branch.edge(0, 1), boxes[0].edge(side * 2 / 3, -1))
        c.text(x, 0.6, "\N{MIDLINE HORIZONTAL ELLIPSIS}")
        c.upwards(*boxes, c.box(x, 2.32, "To the decoder", 0.9, PLAIN))
    return c.data
