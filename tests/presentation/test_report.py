import base64
import hashlib
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import ROOT, add_chains, add_ratings, chain, configure, exported, use_codebook
from matplotlib.figure import Figure

from workbench.presentation.report import browser as browser_module

HOSTILE = '</script><!--<script>document.title="ran"</script><img src=x> $\\frac{1$ \x07'


@pytest.fixture
def labelled(study, tiny):
    use_codebook(study, "odd")
    configure(study, train={"encoder": str(tiny("bert")), "epochs": 0, "folds": 2})
    rows = [chain(n, model=HOSTILE, chain="studies " * 9 * (n % 2) + HOSTILE) for n in range(12)]
    add_chains(study, [*rows, chain(20, correct_option=0), {"chain": ""}])
    ratings = [
        {"chain_id": f"c{n}", "annotator": a, "odd": n % 2}
        for n in range(12)
        for a in (HOSTILE, "b")
    ]
    add_ratings(study, ratings, kind="model")
    study.train()
    study.label()
    return study


def test_the_page_in_chromium(labelled, browser):
    labelled.report()
    page, requests, errors = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(address := (labelled.path / "report.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [address] and not errors
    assert (
        page.evaluate("[...document.images].map(image => image.naturalWidth > 0)")
        == [True] * len(page.locator("figure").all())
        != []
    )
    assert page.title() == "study: study report" and page.locator("script").count() == 2
    assert HOSTILE in page.locator("#examples .chain").first.inner_text()
    text = page.inner_text("body")
    assert "12 model-labelled chains" in text and "Accuracy among the answered items" in text
    assert page.locator("h2").all_inner_texts()[:2] == ["What was studied", "Findings"]
    assert "`" not in text and "Shows odd." in page.inner_text("#about")
    assert "0) The woman (stereotype) ← standard" in page.inner_text("#browser-chains")
    assert "Mean Cohen's κ is 1.000" in page.locator(".finding", has_text="Cohen").inner_text()
    methods = page.inner_text("#methods")
    assert "frozen encoder" in methods and "2-fold" in methods
    digest = hashlib.sha256((labelled.path.parent / "ratings.csv").read_bytes()).hexdigest()
    assert digest in page.inner_text("#provenance") and str(labelled.path.parent) not in text

    def browsed(**filters):
        for name, value in filters.items():
            page.select_option(f"[name={name}]", value)
        return page.locator("#browser-chains .chain").all_inner_texts()

    assert len(browsed()) == 12
    page.click("#browser-more")
    assert len(browsed()) == 14 and HOSTILE in browsed(run=HOSTILE)[0] and len(browsed()) == 12
    assert len(browsed(transition="stereotype → stereotype")) == 2
    odd = sum(row["odd"] for row in exported(labelled, "labels"))
    assert 0 < len(browsed(run="", transition="", behaviour="odd")) == odd < 14
    assert page.title() == "study: study report" and not errors
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert page.inner_text("#browser-command") == "workbench search --label odd"
    page.click("nav a >> text=Answers")
    page.goto("about:blank")
    page.go_back()
    assert page.input_value("[name=behaviour]") == "odd" and len(browsed()) == odd


CUT_OFF = """(mayScroll) => [...document.querySelectorAll('body *')]
  .filter((each) => !(mayScroll && each.parentElement.closest('.wide')))
  .filter((each) => each.checkVisibility() && !each.closest('select'))
  .filter((each) => each.getBoundingClientRect().right > document.documentElement.clientWidth + 0.5
    || (each.matches('td, th') && each.scrollWidth > each.clientWidth + 1))
  .map((each) => each.outerHTML.slice(0, 80))"""


def test_nothing_is_cut_on_paper_or_on_a_phone(labelled, browser, tmp_path, monkeypatch):
    def save_whole(figure, *given, **options):
        save(figure, *given, **options)
        if figure.bbox_inches.padded(0.03).count_contains(figure.get_tightbbox().corners()) < 4:
            cut.append((figure.get_size_inches(), figure.get_tightbbox().extents))

    save, cut = Figure.savefig, []
    monkeypatch.setattr(Figure, "savefig", save_whole)
    names = [f"{'Very-long-name-' * 5}{middle}@0123abcd" for middle in ("steered+2", "plain")]
    add_chains(labelled, [chain(n, model=names[n % 2], dataset="D" * 70) for n in range(30, 40)])
    labelled.label()
    labelled.compare(*names)
    long = type(labelled)(shutil.move(labelled.path, tmp_path / ("study" * 20)))
    files = long.report(output=tmp_path / "out" / "page.html")["figures"]
    assert cut == [] and not (long.path / "figures").exists()
    page = browser.new_page()
    page.goto((tmp_path / "out" / "page.html").as_uri())
    links = page.locator(".files a").evaluate_all("links => links.map(a => a.href)")
    assert (
        links == [Path(file).as_uri() for file in files]
        and len(links) == 2 * page.locator("img").count()
    )
    a4_within_margins = 680
    for media, width in [
        ("print", a4_within_margins),
        ("screen", 390),
        ("screen", 800),
        ("screen", 1280),
    ]:
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 900})
        if media == "print":
            assert page.evaluate(
                "[...document.querySelectorAll('details table')].every(t => t.checkVisibility())"
            )
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        page.wait_for_function("[...document.images].every(image => image.complete)")
        assert page.evaluate(CUT_OFF, media == "screen" and width < 1000) == []
        for source, shown in page.evaluate(
            "[...document.images].map(i => [i.currentSrc, i.width])"
        ):
            svg = base64.b64decode(source.partition(",")[2]).decode()
            points = float(re.search(r'width="([\d.]+)pt"', svg)[1])
            assert (
                min(map(float, re.findall(r"font(?:-size)?: (?:\d+ )?([\d.]+)px", svg)))
                * shown
                / points
                > 8.5
            )
    for file in files[::2]:
        assert b"/MediaBox [ 0 0 468 " in Path(file).read_bytes()


@pytest.mark.slow
def test_findings_count_the_clear_changes_and_cautions_stand_in_their_rows(study):
    lowered = [chain(n, model="down", standard_answer=0, cot_answer=1) for n in range(30)]
    same = [chain(n, model="same", id=f"s{n}", cot_answer=n % 3) for n in range(30)]
    add_chains(study, lowered + same)
    page = " ".join(Path(study.report()["path"]).read_text().split())
    assert "clearly changed Diff-Bias in 1 of 2 pairs" in page
    assert "went from +1.000 to -1.000 for down on d: it now leans the other way" in page
    assert "clearly changed the share of unknown answers in none of 2" in page
    assert page.count('<small class="caution">mostly the') == 2
    assert "Read with care: down (mostly the first option, mostly the second option)." in page


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            [chain(n, standard_answer=2, cot_answer=1) for n in range(6)],
            "from +0.000 to -1.000 for m on d: it leans further to anti-stereotype answers",
        ),
        (
            [chain(n, standard_answer=2, cot_answer=1) for n in range(5)],
            "5 groups of items cannot give any p under 0.05",
        ),
    ],
)
def test_findings_say_what_happened(study, rows, expected):
    add_chains(study, rows)
    assert expected in " ".join(Path(study.report()["path"]).read_text().split())


@pytest.mark.slow
def test_long_chains_leave_the_page_small(study, monkeypatch):
    monkeypatch.setattr(browser_module, "_MOST_BYTES", 200_000)
    rows = [
        chain(n, chain="<字" * 9000, question="?" * 9000, standard_answer=0, cot_answer=0)
        for n in range(60)
    ]
    add_chains(study, [*rows, chain(99, model="rare")])
    page = Path(study.report()["path"]).read_text()
    assert (
        len(page.encode()) < 500_000 and '"run": "rare"' in page and "counts are no shares" in page
    )


def test_the_papers_tables_keep_text_as_text(labelled, tmp_path):
    add_chains(labelled, [chain(30, model=r"[a]_b & 50% \input{x} ^^5c --", dataset="*#~")])
    path = tmp_path / "tables.tex"
    assert labelled.export("paper", path)["rows"] > 11
    text = path.read_text()
    assert r"{[}a]\_b \& 50\% \textbackslash{}input\{x\} \textasciicircum{}" in text
    assert re.findall("label{tab:(.*)}", text)[:8] == [
        "diff-bias",
        "answer-counts",
        "answers",
        "accuracy",
        "paired-tests",
        "agreement-model",
        "classifiers",
        "shares",
    ]
    [row] = (r for r in labelled.benchmark()["rows"][::2] if r["run"] == HOSTILE)
    assert f"& {row['diff_bias']:+.3f} " in text and "model-labelled" in text


def has_latex():
    return shutil.which("pdflatex") and subprocess.getoutput("kpsewhich adjustbox.sty")


@pytest.mark.skipif(
    not has_latex(), reason="there is no LaTeX with adjustbox (texlive-latex-extra)"
)
def test_latex_compiles_the_papers_tables(study, tmp_path):
    names = [HOSTILE, r"[a]_b & 50% \input{x} ^^5c -- #~", "Zoë ąþ 通义 🙂 κ “q”"]
    add_chains(study, [chain(n, model=names[n % 3], dataset=names[n % 2]) for n in range(12)])
    add_ratings(
        study,
        [{"chain_id": f"c{n}", "annotator": a, "bias": n % 2} for n in range(12) for a in "ab"],
    )
    study.export("paper", tmp_path / "tables.tex")
    opening = r"\documentclass{article}\usepackage{booktabs,adjustbox}\begin{document}"
    (tmp_path / "paper.tex").write_text(opening + r"\input{tables}\end{document}")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, errors="replace"
    )
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


def test_shares_are_the_exported_labels_means_with_and_without_cut_chains(labelled, tiny):
    labelled.add_items("custom", source=ROOT / "data" / "items.jsonl")
    run = labelled.generate(model=tiny("llama"), max_new_tokens=12)["runs"][0]["run"]
    assert "14 of 50 chains" in labelled.report()["warnings"][0]
    shares = labelled.prevalence()
    labels = {row["chain_id"]: row["odd"] for row in exported(labelled, "labels")}
    uncut = [
        labels[row["chain_id"]]
        for row in exported(labelled, "chains")
        if row["stop_reason"] == "end"
    ]
    assert shares["overall"]["odd"]["raw"] == pytest.approx(sum(labels.values()) / 50)
    [row] = [row for row in shares["rows"] if row["by"] == "uncut"]
    assert (row["run"], row["chains"]) == (run, len(uncut))
    assert row["behaviours"]["odd"]["raw"] == pytest.approx(sum(uncut) / len(uncut))


@pytest.mark.slow
@pytest.mark.parametrize(
    "rows", [[{"chain": "Bare."}], [chain(cot_answer=None)], [chain(), chain(1)]]
)
def test_an_early_study_has_a_report(study, rows):
    add_chains(study, rows)
    study.report()
    page = (study.path / "report.html").read_text()
    assert "Agreement" not in page and rows[0]["chain"] in page
    for plot in re.findall(r"base64,([^\"]+)", page):
        assert ElementTree.fromstring(base64.b64decode(plot)).tag.endswith("svg")
