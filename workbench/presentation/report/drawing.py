"""What all plots share: a style, colours that survive colour blindness, and ways to save them."""

import base64
import io
import textwrap
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, count, product
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from workbench.hashing import digest
from workbench.io.files.written import is_as_written, recorded_digests, write_recorded

Chosen = TypeVar("Chosen")

BLUE = "#0072B2"
ORANGE = "#D55E00"
GREY = "#BBBBBB"
INK = "#222222"
SERIES = (BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", INK)
MARKERS = "osD^vPX*"
FILE_FORMATS = ("pdf", "png")
PAPER_WIDTH = 6.5
SMALL = 7
"""Points of the smallest text."""
LINE = 0.125
"""Inches of a line of text."""
_PHONE_WIDTH = 3.9
_LONGEST_NAME = 120
_USUAL_LETTER_EMS = 0.58

_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.titlesize": 8,
    "figure.labelsize": SMALL,
    "lines.markersize": 4.5,
    "text.parse_math": False,  # Model and dataset names are text, dollar signs included.
    "pdf.fonttype": 42,  # Many journals refuse the default, Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "workbench",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "figure.constrained_layout.use": True,
}


@contextmanager
def styled(width: float = PAPER_WIDTH) -> Iterator[None]:
    with mpl.rc_context(_STYLE | {"figure.figsize": (width, 4)}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text.
        yield


def figure_of(height: float) -> Figure:
    """As wide as a paper's text, or as a phone."""
    return Figure((mpl.rcParams["figure.figsize"][0], height))


def by_width(on_paper: Chosen, on_a_phone: Chosen) -> Chosen:
    return on_paper if mpl.rcParams["figure.figsize"][0] == PAPER_WIDTH else on_a_phone


class Drawn(NamedTuple):
    wide: str
    narrow: str
    """Both are SVG, as data URIs."""
    links: dict[str, str]
    """By format, the file's address from the page."""


class Gallery:
    """Draws plots for the page, and keeps a PDF and a PNG of each in a folder beside it.

    Users keep files there too, and those are never replaced or removed.
    """

    def __init__(self, folder: Path, page: Path) -> None:
        self.folder = folder
        self.files: list[str] = []
        self.warnings: list[str] = []
        self._last_page = page.read_bytes() if page.is_file() else b""

    def draw(self, name: str, plot: Callable[..., Figure], *inputs: Any) -> Drawn:
        figure, links = self.save(name, plot, *inputs)
        with styled(), mpl.rc_context({"figure.constrained_layout.use": False}):
            wide = _data_uri(figure)
        with styled(_PHONE_WIDTH):
            narrow = _data_uri(plot(*inputs))
        return Drawn(wide, narrow, links)

    def save(
        self, name: str, plot: Callable[..., Figure], *inputs: Any
    ) -> tuple[Figure, dict[str, str]]:
        links = {}
        with styled():
            figure = plot(*inputs)
            for suffix in FILE_FORMATS:
                # Drawn in memory, since the PDF writer hides a full disk behind its own error.
                drawn = io.BytesIO()
                figure.savefig(drawn, format=suffix, dpi=300, metadata={"CreationDate": None})
                mpl.rcParams["figure.constrained_layout.use"] = False
                figure.set_layout_engine(None)  # Once is enough, and it takes half the time.
                write_recorded(path := self._free_path(name, suffix), drawn.getvalue())
                self.files.append(str(path))
                links[suffix] = self._link(path)
        return figure, links

    def discard_unless_drawn(self, patterns: Iterable[str]) -> None:
        """An earlier classifier's figure must not pass for today's."""
        for pattern, ending, suffix in product(patterns, ("", "~*"), FILE_FORMATS):
            for path in self.folder.glob(f"{pattern}{ending}.{suffix}"):
                if str(path) not in self.files and self._is_ours(path):
                    path.unlink()

    def _free_path(self, name: str, suffix: str) -> Path:
        usual = self.folder / f"{name}.{suffix}"
        paths = chain([usual], (usual.with_stem(f"{name}~{number}") for number in count(2)))
        path = next(each for each in paths if not each.exists() or self._is_ours(each))
        if path != usual:
            self.warnings.append(
                f"{usual} is not as workbench wrote it, so it is kept, and today's figure is "
                f"{path.name}. Rename or delete it to free the name."
            )
        return path

    def _is_ours(self, path: Path) -> bool:
        if recorded_digests(path) or not path.is_file():
            return is_as_written(path)
        # Earlier releases recorded their figures only as the page's links.
        is_linked = f'<a href="{self._link(path)}">'.encode() in self._last_page
        return is_linked and b"Matplotlib" in path.read_bytes()

    def _link(self, path: Path) -> str:
        return quote(f"{self.folder.name}/{path.name}")


def _data_uri(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def heatmap(axes: Axes, shares: np.ndarray, texts: list[list[str]]) -> None:
    y, x = (np.arange(size + 1) - 0.5 for size in shares.shape)
    axes.pcolormesh(x, y, shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if share > 0.6 else INK
        axes.text(
            column, row, texts[row][column], ha="center", va="center", color=colour, size=SMALL
        )
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)


def name_rows(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)


def row_labels(names: Iterable[str]) -> list[str]:
    return [wrapped(name, by_width(28, 18)) for name in names]


def height_of(labels: list[str], least: float = 0.28) -> float:
    """Inches for a row of each."""
    return len(labels) * max([least, *(LINE * (each.count("\n") + 1.5) for each in labels)])


def across(text: str) -> str:
    """A title or a footnote, in lines that fit the figure."""
    return filled(_printable(text), by_width(100, 58))


def wrapped(name: str, width: int) -> str:
    """A name is broken into lines, so that it keeps whatever tells it from another."""
    return filled(shortened(name), width)


def shortened(name: str) -> str:
    name = _printable(name)
    if len(name) > _LONGEST_NAME:
        return f"{name[:60]}…{name[-45:]} #{digest(name, length=4)}"
    return name


def filled(text: str, letters: int) -> str:
    """In lines no wider than so many usual letters. Capitals take more room."""
    for most in range(letters, 0, -1):
        lines = textwrap.wrap(text, most)
        if all(_ems(line) <= letters * _USUAL_LETTER_EMS for line in lines):
            break
    return "\n".join(lines)


def _ems(line: str) -> float:
    return text_to_path.get_text_width_height_descent(line, FontProperties(size=1), False)[0]


def _printable(text: str) -> str:
    """SVG cannot hold control characters."""
    return "".join(character if character.isprintable() else " " for character in text)
