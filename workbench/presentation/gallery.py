"""Keeps a PDF and a PNG of each figure in a folder where users keep files too."""

import base64
from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path
from typing import Any
from urllib.parse import quote

from markupsafe import Markup

from workbench.errors import Notice
from workbench.io.files.written import is_as_written, recorded_digests, write_recorded
from workbench.presentation.blocks import Plot, of_kind
from workbench.presentation.context import Context
from workbench.presentation.plots.canvas import PaperFigure, drawn
from workbench.presentation.views import blocks_of, named

_FORMATS = ("pdf", "png")


class Gallery:
    """It never replaces or removes a file that is not as it wrote it."""

    def __init__(self, folder: Path, page: Path) -> None:
        self.folder = folder
        self.files: list[str] = []
        self.warnings: list[Notice] = []
        self._last_page = page.read_bytes() if page.is_file() else b""

    def save(self, plot: Plot) -> PaperFigure:
        figure = drawn(plot.draw)
        for suffix in _FORMATS:
            # Drawn in memory, since the PDF writer hides a full disk behind its own error.
            content = figure.as_bytes(suffix)
            figure.set_layout_engine(None)  # Once is enough, and it takes half the time.
            write_recorded(path := self._free_path(plot.name, suffix), content)
            self.files.append(str(path))
        return figure

    def picture(self, plot: Plot) -> Markup:
        """Saves it, and gives it for the page, with links to its files."""
        svg = base64.b64encode(self.save(plot).as_bytes("svg")).decode()
        links = Markup(" ").join(
            Markup('<a href="{}">{}</a>').format(self._link(path), path.suffix[1:].upper())
            for path in map(Path, self.files[-len(_FORMATS) :])
        )
        return Markup(
            '<figure><div class="wide"><img src="data:image/svg+xml;base64,{0}" alt="{1}"></div>'
            '<figcaption>{1}. <span class="files">{2}</span></figcaption></figure>'
        ).format(svg, plot.caption, links)

    def discard_the_rest(self) -> None:
        """An earlier classifier's figure must not pass for today's."""
        for path in chain.from_iterable(self.folder.glob(f"*.{suffix}") for suffix in _FORMATS):
            if str(path) not in self.files and self._is_ours(path):
                path.unlink()

    def _free_path(self, name: str, suffix: str) -> Path:
        usual = self.folder / f"{name}.{suffix}"
        paths: Iterable[Path] = chain([usual], (usual.with_stem(f"{name}~{n}") for n in count(2)))
        path = next(each for each in paths if not each.exists() or self._is_ours(each))
        if path != usual:
            self.warnings.append(
                Notice(
                    "figure_kept",
                    f"{usual} is not as workbench wrote it, so it is kept, and today's figure is "
                    f"{path.name}. Rename or delete it to free the name.",
                )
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


def with_figures(command: str, result: Any, study: Path) -> Any:
    context = Context(study)
    gallery = Gallery(study / "figures", study / "report.html")
    for plot in of_kind(Plot, blocks_of(command, named(command, result, context), context)):
        gallery.save(plot)
    return result | {"figures": gallery.files, "warnings": result["warnings"] + gallery.warnings}
