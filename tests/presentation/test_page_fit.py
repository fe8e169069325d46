"""At five models and four datasets, every figure and table fits a page at 7 pt or more."""

import re
import shutil
import subprocess

import pytest
from matplotlib.text import Text
from studies import five_by_four

from workbench import Study
from workbench.presentation.blocks import Plot, of_kind
from workbench.presentation.context import Context
from workbench.presentation.plots import canvas, drawing
from workbench.presentation.report.contents import gather
from workbench.presentation.report.sections import result_sections

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return five_by_four(Study.create(tmp_path_factory.mktemp("large") / "study"))


@pytest.mark.filterwarnings("error")  # Of a missing glyph, or of a layout that collapsed.
def test_figures(large):
    context = Context(large.path)
    sections = result_sections(gather(context), context)
    plots = {p.name: p for each in sections for p in of_kind(Plot, each.blocks)}
    assert {"bias", "transitions", "figure-3-corrected", "shares-by-model"} <= plots.keys()
    for name, plot in plots.items():
        figure = canvas.drawn(plot.draw)
        figure.draw_without_rendering()
        width, height = figure.get_size_inches()
        assert width == 6.5 and height <= 9, name
        assert (
            figure.bbox_inches.padded(0.03).count_contains(figure.get_tightbbox().corners()) == 4
        ), name
        assert min(each.get_fontsize() for each in figure.findobj(Text) if each.get_text()) >= 7, (
            name
        )
        for axes in figure.axes * (name != "figure-3-corrected"):
            boxes = [each.get_window_extent() for each in axes.get_yticklabels()]
            assert all(box.count_overlaps(boxes) == 1 for box in boxes), name


def test_a_name_that_no_font_has_is_put_in_latin_letters(monkeypatch):
    assert drawing.wrapped("Модель κ", 20) == "Модель κ"
    monkeypatch.setattr(canvas, "family_with", str.isascii)
    assert drawing.wrapped("通义千问-7B", 20) == "TongYiQianWen-7B"


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and subprocess.getoutput("kpsewhich adjustbox.sty")),
    reason="there is no LaTeX with adjustbox (texlive-latex-extra)",
)
def test_latex_tables_need_no_shrinking(large, tmp_path):
    large.export("paper", path := tmp_path / "tables.tex")
    text = path.read_text()
    assert {"diff-bias", "paired-tests", "shares"} <= set(re.findall("label{tab:(.*)}", text))
    assert "label{tab:differences-" in text and "label{tab:answer-differences-" in text
    path.write_text(text.replace("max width=\\linewidth", ""))
    opening = r"\documentclass{article}\usepackage{booktabs,adjustbox}\begin{document}"
    (tmp_path / "paper.tex").write_text(opening + r"\input{tables}\end{document}")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, errors="replace"
    )
    assert done.returncode == 0 and not re.search("Overfull|too large", done.stdout), done.stdout
