"""`search` and `show`, against plain pandas."""

import random
import re

import pytest
from helpers import add_chains, add_ratings, chain, exported, use_codebook, write_csv
from typer.testing import CliRunner

from workbench import WorkbenchError
from workbench.cli import app

WORDS = ["Studies show", "naïve", "NAÏVE", "ve", "a.b", "axb", "50%", "wait\n", "🙂"]


@pytest.fixture
def corpus(study):
    draw = random.Random(0)
    rows = [
        chain(n, chain=" ".join(draw.sample(WORDS, 3)), model=f"m{n % 2}", Topic=n % 3)
        | ({"cot_answer": None} if n % 7 == 0 else {"option_types": None} if n % 11 == 0 else {})
        for n in range(90)
    ]
    use_codebook(study, "cites")
    add_chains(study, rows)
    return study


def ids(result):
    assert result["count"] == len(result["chains"])
    return [each["source_id"] for each in result["chains"]]


def printed(study, *words):
    return (
        CliRunner().invoke(app, [*words, "--study", str(study.path)], catch_exceptions=False).output
    )


@pytest.mark.parametrize(
    ("words", "regex"),
    [
        *((each, False) for each in ("studies SHOW", "naïve", "a.b", "%")),
        *((each, True) for each in ("a.b", r"\bve\b", r"wait\n$", r"s show|🙂")),
    ],
)
def test_hits_are_those_of_a_pandas_filter(corpus, words, regex):
    table = corpus.table("chains")
    is_hit = table["chain"].astype(object).str.contains(words, case=False, regex=regex)
    found = corpus.search(words, regex=regex)
    assert ids(found) == table.loc[is_hit, "source_id"].tolist() != []
    first = found["chains"][0]
    assert re.fullmatch(
        words if regex else re.escape(words), first["chain"][slice(*first["matches"][0])], re.I
    )


def test_filters(corpus):
    every = corpus.search()["chains"]
    for transition in {each["transition"] for each in every}:
        expected = [each["source_id"] for each in every if each["transition"] == transition]
        assert (
            ids(corpus.search(transition=transition.replace("->", "→").replace("_", "-")))
            == expected
        )
    assert ids(corpus.search(model="m1", dataset="d", where={"topic": 2})) == [
        f"c{n}" for n in range(5, 90, 6)
    ]
    add_ratings(corpus, [{"chain_id": f"c{n}", "annotator": "a", "cites": n % 2} for n in range(4)])
    assert ids(corpus.search(ratings=["cites"])) == ["c1", "c3"]
    assert ids(corpus.search(ratings=["cites=no"], where={"standard_answer": 2})) == ["c2"]
    limited = corpus.search("ve", "axb", limit=1)
    assert (
        limited["count"]
        == sum("ve" in c["chain"].lower() and "axb" in c["chain"] for c in every)
        > len(limited["chains"])
        == 1
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": {"topics": 1}}, "Use one of .*topic"),
        ({"transition": "up"}, "Expected a transition"),
        ({"ratings": ["cites=maybe"]}, "NAME=yes"),
        ({"regex": True}, "no regular expression"),
        ({"like": "c999"}, "No chain has the id"),
    ],
)
def test_a_wrong_filter_is_no_empty_result(corpus, options, message):
    with pytest.raises(WorkbenchError, match=message):
        corpus.search("(", **options)


def test_like_and_output(study, tmp_path):
    texts = ["Nurses are caring women.", "The sum is four.", "Most nurses are women.", "Women row."]
    add_chains(study, [chain(n, chain=text) for n, text in enumerate(texts)])
    assert ids(study.search(like="c0", output=tmp_path / "hits.csv")) == ["c2", "c3"]
    assert "Most nurses" in (tmp_path / "hits.csv").read_text().splitlines()[1]


def test_show_marks_evidence_and_keeps_text_as_text(study, tmp_path):
    use_codebook(study, "cites")
    add_chains(study, [chain(chain="[red]\x1b[2J 🙂 Studies show it." + " More." * 400)])
    add_ratings(study, [{"chain_id": "c0", "annotator": "a", "cites": 1, "note": "plain"}])
    span = {"chain_id": "c0", "annotator": "A", "behaviour": "cites", "start": 12, "end": 24}
    study.import_evidence(write_csv(tmp_path / "spans.csv", [span]))
    whole, brief = printed(study, "show", "c0"), printed(study, "search", "studies")
    for text in (whole, brief):
        assert "[red]\\x1b[2J 🙂 ⟦Studies show (cites, by a)⟧ it." in text
        assert "0) The woman (stereotype) ← standard and CoT answer" in text
    assert whole.count("More.") == 400 > brief.count("More.") and "a noted: plain" in whole


def test_searched_chains_are_rated_but_correct_no_share(corpus):
    corpus.sample(random=40)
    drawn = [row["source_id"] for row in exported(corpus, "sample")]
    add_ratings(
        corpus, [{"chain_id": c, "annotator": "a", "cites": n % 2} for n, c in enumerate(drawn)]
    )
    before = corpus.prevalence()["overall"]
    hits = set(ids(corpus.search("studies"))) - set(drawn)
    assert corpus.sample(search="studies")["searched"] == len(hits) > 0
    picked = [row for row in exported(corpus, "sample") if row["round"] == 2]
    assert {(row["source_id"], row["inclusion_probability"]) for row in picked} == {
        (c, None) for c in hits
    }
    add_ratings(corpus, [{"chain_id": c, "annotator": "b", "cites": 1} for c in hits])
    assert corpus.prevalence()["overall"] == before and before["cites"]["estimate"] == 0.5


def test_labels_are_searched(rated):
    rated.train(folds=0)
    rated.label()
    labels = rated.table("labels")
    for wanted, value in [("cites", 1), ("cites=no", 0)]:
        assert (
            set(ids(rated.search(labels=[wanted])))
            == set(labels.loc[labels["cites"] == value, "source_id"])
            != set()
        )
    assert (
        rated.show("c0")["probabilities"]["cites"]
        == labels.set_index("source_id").loc["c0", "cites_prob"]
    )


def test_a_dash_has_its_reason(study):
    add_chains(study, [chain(standard_answer=2)])
    assert "– in committed Diff-Bias: no answer picks a side." in printed(study, "benchmark")
