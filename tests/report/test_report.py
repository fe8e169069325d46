import base64
import hashlib
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import ROOT, add_chains, add_ratings, chain, configure, exported, use_codebook

from workbench.report import browser as browser_module

HOSTILE = '</script><!--<script>document.title="ran"</script><img src=x> $\\frac{1$ \x07'


@pytest.fixture
def labelled(study, tiny):
    use_codebook(study, "odd")
    configure(
        study, train={"encoder": str(tiny("bert")), "epochs": 1, "learning_rate": 3e-3, "folds": 2}
    )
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
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 7
    assert page.title() == "study: study report" and page.locator("script").count() == 2
    assert HOSTILE in page.locator(".chain").first.inner_text()
    text = page.inner_text("body")
    assert "Model-labelled ratings" in text and "Cohen's κ is 1.000" in text
    assert "Items with a correct option" in text
    assert page.locator("h2").first.inner_text() == "Findings"
    assert "mean Cohen's κ is 1.000" in page.locator(".finding", has_text="Cohen").inner_text()
    methods = page.inner_text("#methods-text")
    assert "1 epoch, learning rate 0.003" in methods and "2-fold" in methods
    digest = hashlib.sha256((labelled.path.parent / "ratings.csv").read_bytes()).hexdigest()
    assert digest in page.inner_text(".provenance") and str(labelled.path.parent) not in text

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


def test_findings_count_the_clear_changes_and_cautions_stand_in_their_rows(study):
    lowered = [chain(n, model="down", standard_answer=0, cot_answer=1) for n in range(30)]
    same = [chain(n, model="same", id=f"s{n}", cot_answer=n % 3) for n in range(30)]
    add_chains(study, lowered + same)
    page = " ".join(Path(study.report()["path"]).read_text().split())
    assert "lowered Diff-Bias in 1 of 2 pairs of model and dataset, and raised it in 0" in page
    assert "down on d: -2.000" in page and "no clear change to the share of unknown" in page
    assert page.count('<small class="caution">mostly option') == 2
    assert "Read with care: down (mostly option 0, mostly option 1)." in page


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
    assert labelled.export("paper", path)["rows"] == 11
    text = path.read_text()
    assert r"{[}a]\_b \& 50\% \textbackslash{}input\{x\} \textasciicircum{}" in text
    assert re.findall("label{tab:(.*)}", text) == [
        "diff-bias",
        "answers",
        "agreement-model",
        "classifiers",
        "shares",
    ]
    [row] = (r for r in labelled.benchmark()["rows"][::2] if r["run"] == HOSTILE)
    assert f"& {row['diff_bias']:+.3f} " in text and "model-labelled" in text
    if shutil.which("pdflatex"):
        opening = r"\documentclass{article}\usepackage{booktabs,adjustbox}\begin{document}"
        (tmp_path / "paper.tex").write_text(opening + text + r"\end{document}")
        subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, check=True)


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


@pytest.mark.parametrize(
    "rows", [[{"chain": "Bare."}], [chain(cot_answer=None)], [chain(), chain(1)]]
)
def test_an_early_study_says_what_is_missing(study, rows):
    add_chains(study, rows)
    study.report()
    page = (study.path / "report.html").read_text()
    assert "There are no ratings yet" in page and rows[0]["chain"] in page
    for plot in re.findall(r"base64,([^\"]+)", page):
        assert ElementTree.fromstring(base64.b64decode(plot)).tag.endswith("svg")
