"""What all plots share: a style, colours that survive colour blindness, and ways to save them."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workbench.files.atomic import atomic_path

BLUE = "#0072B2"
ORANGE = "#D55E00"
GREY = "#BBBBBB"
INK = "#222222"
SERIES = (BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", INK)
MARKERS = "osD^vPX*"
WIDTH = 10.0
FILE_FORMATS = ("pdf", "png")
_STYLE: Any = {
    "font.size": 10,
    "text.parse_math": False,  # Model and dataset names are text, dollar signs included.
    "pdf.fonttype": 42,  # Many journals refuse the default, Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "workbench",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


@contextmanager
def _styled() -> Iterator[None]:
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text.
        yield


def as_data_uri(plot: Callable[..., Figure], *inputs: Any) -> str:
    with _styled():
        return _data_uri(plot(*inputs))


class Gallery:
    """Draws plots for the page, and keeps a PDF and a PNG of each in a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: list[str] = []

    def draw(self, name: str, plot: Callable[..., Figure], *inputs: Any) -> str:
        figure = self.save(name, plot, *inputs)
        with _styled():
            return _data_uri(figure)

    def save(self, name: str, plot: Callable[..., Figure], *inputs: Any) -> Figure:
        with _styled():
            figure = plot(*inputs)
            for suffix in FILE_FORMATS:
                # Drawn in memory, since the PDF writer hides a full disk behind its own error.
                figure.savefig(drawn := io.BytesIO(), format=suffix, dpi=200)
                with atomic_path(path := self.folder / f"{name}.{suffix}") as partial:
                    partial.write_bytes(drawn.getvalue())
                self.files.append(str(path))
        return figure

    def discard_unless_drawn(self, names: Iterable[str]) -> None:
        """An earlier classifier's figure must not pass for today's."""
        for name, suffix in product(names, FILE_FORMATS):
            if str(path := self.folder / f"{name}.{suffix}") not in self.files:
                path.unlink(missing_ok=True)


def _data_uri(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def heatmap(axes: Axes, shares: np.ndarray, texts: list[list[str]]) -> None:
    y, x = (np.arange(size + 1) - 0.5 for size in shares.shape)
    axes.pcolormesh(x, y, shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if share > 0.6 else INK
        axes.text(column, row, texts[row][column], ha="center", va="center", color=colour)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)


def name_rows(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)


def short(name: str, width: int = 38) -> str:
    """Keeps a name's end, where a run has its hash. SVG cannot hold control characters."""
    name = "".join(character if character.isprintable() else " " for character in name)
    return name if len(name) <= width else f"{name[: width - 13]}…{name[-12:]}"
