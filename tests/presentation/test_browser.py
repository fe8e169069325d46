"""The report's chain browser, in Chromium."""

import json
import shlex

import pytest
from helpers import add_chains, add_ratings, chain, use_codebook, write_csv
from typer.testing import CliRunner

from workbench.cli import app

TEXTS = [
    "🙂🙂 First a guess. Let me  CHECK <b>that</b>. Wait, no.",
    "Filler. " * 900 + "I don’t know: let me check the ﬁancé.",
    "Nothing here.",
]
SPANS = [
    (0, "verifies", "Let me  CHECK <b>that</b>."),
    (0, "retracts", "Wait, no."),
    (1, "verifies", "let me check"),
]


@pytest.fixture
def page(study, browser, tmp_path):
    use_codebook(study, "verifies", "retracts")
    add_chains(study, [chain(n, chain=text, model="ab"[n % 2]) for n, text in enumerate(TEXTS)])
    study.rename_run("a", "it's A")
    add_ratings(
        study,
        [
            {"chain_id": f"c{n}", "annotator": "ann", "verifies": n < 2, "retracts": n == 0}
            for n in range(3)
        ],
    )
    spans = [
        {
            "chain_id": f"c{n}",
            "annotator": "ann",
            "behaviour": name,
            "start": (start := TEXTS[n].index(text)),
            "end": start + len(text),
        }
        for n, name, text in SPANS
    ]
    study.import_evidence(write_csv(tmp_path / "spans.csv", spans))
    page = browser.new_page()
    page.goto(f"file://{study.report()['path']}")
    yield page
    page.close()


def marks(page, selector="mark"):
    return sorted(page.locator(f"#browser-chains {selector}").all_text_contents())


def test_passages_and_searched_words_are_marked(page):
    assert marks(page) == sorted(text for *_, text in SPANS)
    assert marks(page, ".tag") == ["retracts, by ann", "verifies, by ann", "verifies, by ann"]
    page.select_option("[name=behaviour]", "retracts")
    assert marks(page) == ["Wait, no."]
    page.select_option("[name=behaviour]", "")
    for typed, found in {
        "me check": ["me  CHECK", "me check"],
        "don't": ["don’t"],
        "fiancé": ["ﬁancé"],
    }.items():
        page.fill("[name=words]", typed)
        assert marks(page, "mark.words") == found
    is_in_view = "m => m.offsetTop - m.parentElement.scrollTop < m.parentElement.clientHeight"
    assert page.locator("#browser-chains mark.words").evaluate(is_in_view)


def test_its_command_counts_rated_chains_as_it_does(page, study):
    for name, value, expected in [("behaviour", "verifies", 2), ("run", "it's A", 1)]:
        page.select_option(f"[name={name}]", value)
        words = shlex.split(page.text_content("#browser-command"))[1:]
        done = CliRunner().invoke(app, [*words, "--json", "--study", str(study.path)])
        assert json.loads(done.stdout)["count"] == expected
        assert page.inner_text("[name=count]") == f"{expected} of 3 chains"
