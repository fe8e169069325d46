"""The style of every figure, and the fonts that its text needs."""

import io
from collections.abc import Callable
from functools import cache
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager, get_font
from matplotlib.text import Text

_FONT = "DejaVu Sans"
_STYLE: Any = {
    "font.family": _FONT,
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.titlesize": 8,
    "figure.labelsize": 7,
    "lines.markersize": 4.5,
    "text.parse_math": False,  # Model and dataset names are text, dollar signs included.
    "pdf.fonttype": 42,  # Many journals refuse the default, Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "workbench",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
}


class PaperFigure(Figure):
    """Keeps its style wherever it is saved, and shows in a notebook without pyplot."""

    def savefig(self, *given: Any, **options: Any) -> None:
        with mpl.rc_context(_STYLE):
            super().savefig(*given, **options)

    def as_bytes(self, suffix: str, dpi: int = 300) -> bytes:
        """The same figure gives the same bytes."""
        buffer = io.BytesIO()
        undated = {"Date" if suffix == "svg" else "CreationDate": None}
        self.savefig(buffer, format=suffix, dpi=dpi, metadata=undated)
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.as_bytes("png", dpi=130)


def drawn(draw: Callable[[], Any]) -> PaperFigure:
    with mpl.rc_context(_STYLE):
        figure = draw()
        texts = figure.findobj(Text)
    letters = sorted({letter for text in texts for letter in text.get_text() if letter != "\n"})
    families = list(dict.fromkeys([_FONT, *filter(None, map(family_with, letters))]))
    for text in texts:
        text.set_fontfamily(families)
    return figure


@cache
def family_with(letter: str) -> str | None:
    """An installed font that has it."""
    if letter.isascii():
        return _FONT
    regular = [each for each in fontManager.ttflist if (each.style, each.weight) == ("normal", 400)]
    for font in sorted(regular, key=lambda f: (f.name != _FONT, "Sans" not in f.name, f.name)):
        # The last resort has a box for every character.
        if "Last Resort" not in font.name and get_font(font.fname).get_char_index(ord(letter)):
            return font.name
    return None
