import base64
import re
from xml.etree import ElementTree

import pytest
from helpers import ROOT, add_chains, add_ratings, chain, configure, exported, use_codebook

HOSTILE = '<script>document.title="ran"</script><img src=x> $\\frac{1$ \x07'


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
    page.goto(address := (labelled.path / "report.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [address] and not errors
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 7
    assert page.title() == "study: study report" and page.locator("script").count() == 0
    assert HOSTILE in page.locator(".chain").first.inner_text()
    text = page.inner_text("body")
    assert "Model-labelled ratings" in text and "Cohen's κ is 1.000" in text
    assert "Items with a correct option" in text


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
