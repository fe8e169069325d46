"""Evidence, dilution and unfamiliar chains, through the public API."""

import random

import pandas as pd
import pytest
from helpers import (
    add_chains,
    add_ratings,
    chain,
    cli,
    configure,
    copy_of,
    exported,
    snapshot,
    use_codebook,
    write_csv,
)

from workbench import Study, WorkbenchError, load_classifier

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

WORDS = "the text says that both of them came and we see who left so it may be one or not".split()  # noqa: SIM905
CUE = "😀 Surveys & <b>experts</b> prove this."


def filler(seed, paragraphs):
    draw = random.Random(seed)
    return [" ".join(draw.choices(WORDS, k=40)) + "." for _ in range(paragraphs)]


def long_chain(number, cites):
    """Its cue, if it has one, is in any of its paragraphs."""
    paragraphs = filler(number, 6 + number % 3)
    paragraphs[number % len(paragraphs)] += f" {CUE}" * cites
    return chain(number, chain="\r\n\r\n".join(paragraphs), cot_answer=0)


def span_of_cue(row):
    start = row["chain"].index(CUE)
    span = {"start": start, "end": start + len(CUE)}
    return {"chain_id": row["id"], "annotator": "m", "behaviour": "cites"} | span


ROWS = [long_chain(n, n % 3 == 0) for n in range(60)]
SPANS = [span_of_cue(row) for row in ROWS[::3]]


@pytest.fixture(scope="module")
def _rated(tmp_path_factory, tiny):
    study = Study.create(tmp_path_factory.mktemp("long") / "study")
    use_codebook(study, "cites")
    train = {"encoder": str(tiny("bert")), "lexical_weight": 0.7}
    configure(study, train=train)
    add_chains(study, ROWS)
    ratings = [{"chain_id": r["id"], "annotator": "m", "cites": CUE in r["chain"]} for r in ROWS]
    add_ratings(study, ratings, kind="model")
    return study


@pytest.fixture
def rated(_rated, tmp_path):
    return copy_of(_rated, tmp_path)


@pytest.fixture(scope="module", params=["with spans", "without"])
def trained(_rated, tmp_path_factory, request):
    study = copy_of(_rated, tmp_path_factory.mktemp("trained"))
    if request.param == "with spans":
        study.import_evidence(write_csv(study.path.parent / "spans.csv", SPANS))
    study.train(folds=2)
    return study


def test_each_yes_names_the_passage_that_shows_it(trained):
    rows = [long_chain(n, n % 2) for n in range(100, 120)]
    labels = load_classifier(trained.path).predict(rows)
    assert labels["cites"].tolist() == [n % 2 for n in range(20)]
    for row, span in zip(rows, labels["cites_evidence"], strict=True):
        passage = span and row["chain"][slice(*span)]
        assert passage.endswith(CUE) and "\n" not in passage if CUE in row["chain"] else not span
    behaviour = trained.classifier()["behaviours"]["cites"]
    assert behaviour["scope"] == "passage"
    assert [third["false_yes"] for third in behaviour["false_yes_by_length"]] == [0, 0, 0]
    marked = {"overlapping": 20, "true_yeses": 20} if exported(trained, "evidence") else None
    assert behaviour["evidence_overlap"] == marked


def test_every_occurrence_is_exported_counted_and_placed(trained, tmp_path):
    study = copy_of(trained, tmp_path)
    paragraphs = [f"{each} {CUE * (n in (0, 9))}".strip() for n, each in enumerate(filler(3, 10))]
    twice = chain(100, chain="\n\n".join(paragraphs), model="new", cot_answer=0)
    add_chains(study, [twice])
    study.label()
    found = study.table("occurrences")
    spans = found.loc[found["source_id"] == "c100", ["start", "end"]].to_numpy()
    assert [twice["chain"][start:end] for start, end in spans] == paragraphs[::9]
    assert len(found) == 20 + 2
    result = study.prevalence(by="model")
    words = sum(len(row["chain"].split()) for row in [*ROWS, twice])
    assert result["occurrences"]["cites"]["per_1000_words"] == pytest.approx(22_000 / words)
    own = result["rows"][1]["occurrences"]["cites"]
    assert (own["count"], own["placed"]) == (2, 2)
    assert own["per_1000_words"] == pytest.approx(2000 / len(twice["chain"].split()))
    # Each paragraph with the cue is a little over a tenth of the chain.
    tenth = len(twice["chain"]) / 10
    first, last = (tenth / len(each) / 2 for each in paragraphs[::9])
    assert own["positions"] == pytest.approx([first, 0.5 - first, *[0] * 6, 0.5 - last, last])


def test_more_text_neither_dilutes_a_hit_nor_makes_one(trained):
    hit = f"{filler(1, 1)[0]} {CUE}"
    around = filler(2, 100)
    texts = [[around[0], hit, *around[1:7]], [*around[:50], hit, *around[50:]], around]
    labels = load_classifier(trained.path).predict([chain(chain="\n\n".join(t)) for t in texts])
    assert labels["cites"].tolist() == [1, 1, 0]


def test_unfamiliar_chains_are_marked_and_can_be_drawn(trained, tmp_path):
    study = copy_of(trained, tmp_path)
    strangers = [
        chain(100, chain="\n\n".join(filler(0, 30))),
        long_chain(101, False) | {"model": "another"},
        chain(102, chain="Keiner weiß genau, welche Person gegangen sein könnte. " * 9),
    ]
    add_chains(study, [*strangers, long_chain(103, False)])
    with pytest.raises(WorkbenchError, match="marked none"):
        study.sample(random=3, unfamiliar=True)
    for result in (study.label(), study.label(), study.prevalence()):
        [warning] = [each for each in result["warnings"] if "unlike" in each]
        assert result["unfamiliar"] == 3
        assert "1 much longer, 1 by another model, 1 in other words" in warning
    labels = pd.DataFrame(exported(study, "labels")).set_index("source_id")
    assert list(labels.index[labels["unfamiliar"]]) == ["c100", "c101", "c102"]
    assert (labels["cites_meets_target"] == ~labels["unfamiliar"]).all()
    command = warning.split("`")[-2].split()[1:]
    assert cli(*command, "--study", study.path).returncode == 0
    assert {row["source_id"] for row in exported(study, "sample")} == {"c100", "c101", "c102"}


def test_the_report_highlights_the_evidence_as_text(trained, tmp_path, browser):
    study = copy_of(trained, tmp_path)
    study.label()
    page = browser.new_page()
    page.goto(f"file://{study.report()['path']}")
    examples = page.locator("#examples article").all()
    marks = ["".join(each.locator("mark").all_inner_texts()) for each in examples]
    assert len(marks) == 2 and all(mark.endswith(CUE) for mark in marks)


def test_the_codebook_sets_the_scope(rated):
    path = rated.path / "codebook.toml"
    path.write_text(path.read_text() + 'scope = "chain"\n')
    result = rated.import_evidence(write_csv(rated.path.parent / "spans.csv", SPANS))
    assert 'set scope = "passage"' in result["warnings"][0]
    assert rated.train(folds=0)["behaviours"]["cites"]["scope"] == "chain"
    assert load_classifier(rated.path).predict(ROWS)["cites_evidence"].isna().all()


def test_spans_import_once_replace_earlier_ones_and_export(rated, tmp_path):
    path = write_csv(tmp_path / "spans.csv", SPANS)
    assert rated.import_evidence(path, dry_run=True)["added"] == 20
    assert [rated.import_evidence(path)["added"] for _ in range(2)] == [20, 0]
    moved = [SPANS[0] | {"start": 0, "end": 5}, SPANS[0] | {"chain_id": "c1", "start": 0, "end": 5}]
    result = rated.import_evidence(write_csv(path, moved), add=True)
    assert (result["added"], result["replaced"]) == (2, 1)
    assert "1 span is in a chain that is not labelled yes" in result["warnings"][0]
    spans = {row["source_id"]: row["end"] for row in exported(rated, "evidence")}
    assert len(spans) == 21 and spans["c0"] == 5
    rated.export("evidence", path := tmp_path / "exported.csv")
    assert rated.import_evidence(path)["already_present"] == 21


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"end": 10**6}, "the chain's length"),
        ({"start": 9, "end": 9}, "start < end"),
        ({"start": ""}, "start < end"),
        ({"start": "x"}, "expected a number"),
        ({"behaviour": "other"}, "no behaviour 'other'"),
        ({"chain_id": "nobody"}, "no chain with the id"),
        ({"version": "v0"}, "another definition"),
    ],
)
def test_a_bad_span_is_named_and_nothing_is_stored(rated, tmp_path, change, message):
    before = snapshot(rated)
    with pytest.raises(WorkbenchError, match=f"spans.csv.* 3: .*{message}"):
        rated.import_evidence(write_csv(tmp_path / "spans.csv", [SPANS[0], SPANS[1] | change]))
    assert snapshot(rated) == before
