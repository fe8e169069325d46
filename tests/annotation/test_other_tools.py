"""Ratings from MTurk, doccano, Argilla and taxonomies, and sheets that a spreadsheet saved."""

import json
from datetime import UTC, datetime

import pytest
from helpers import add_chains, add_ratings, chain, exported, use_codebook, write_csv, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

from workbench import WorkbenchError
from workbench.io.files.row import Row
from workbench.io.files.times import is_day_first, read_time


@pytest.fixture
def corpus(study):
    use_codebook(study, "cites", "hedges")
    add_chains(study, [chain(n) for n in range(3)])
    return study


def answers(study):
    rows = exported(study, "ratings")
    return sorted((r["source_id"], r["annotator"], r["cites"], r["hedges"]) for r in rows)


def task(number, **annotation):
    made = {"id": number, "completed_by": {"email": "a@x"}, "created_at": "2026-01-01T00:00:00Z"}
    return {"data": {"chain_id": f"c{number}"}, "annotations": [made | annotation]}


def taxonomy(*paths):
    return [{"from_name": "tree", "type": "taxonomy", "value": {"taxonomy": paths}}]


def test_a_taxonomys_last_step_may_answer(corpus, tmp_path):
    results = [
        taxonomy(["Cites", "No"], ["Hedges", "Yes"]),
        taxonomy(["Style", "Cites", "A study"], ["Hedges", "Unsure"]),
        taxonomy(["Hedges", "Absent"]),
    ]
    path = tmp_path / "export.json"
    path.write_text(json.dumps([task(n, result=each) for n, each in enumerate(results)]))
    corpus.import_ratings(path, values={"unsure": "missing", "absent": "no"})
    assert [row[2:] for row in answers(corpus)] == [("no", "yes"), ("yes", None), ("no", "no")]


def test_a_later_export_keeps_the_answer_that_a_colleague_edited(corpus, tmp_path):
    path = tmp_path / "export.json"
    edit = {"updated_by": {"email": "b@x"}, "updated_at": "2026-02-01T00:00:00Z"}
    for word, more, others in [("Yes", {}, []), ("No", edit, []), ("No", edit, [1])]:
        tasks = [task(0, result=taxonomy(["Cites", word]), **more)]
        path.write_text(json.dumps(tasks + [task(n, result=taxonomy(["Hedges"])) for n in others]))
        corpus.import_ratings(path)
        assert answers(corpus)[0] == ("c0", "a@x", "yes", "no")


def test_mturks_short_rows_and_rejected_work(corpus, tmp_path):
    header = "WorkerId,AssignmentStatus,Input.id,Answer.cites,Approve,Reject\n"
    rows = "W1,Approved,c0,yes\nW2,Rejected,c0,no\nW3,Submitted,c0,no\n"
    mapping = {"WorkerId": "annotator", "Input.id": "chain_id", "Answer.cites": "cites"}
    (path := tmp_path / "batch.csv").write_text(header + rows + "W4,Approved,c1")
    with pytest.raises(WorkbenchError, match=r"row 5: expected 6 cells.*found 3, and 4 in"):
        corpus.import_ratings(path, mapping=mapping)
    path.write_text(header + rows)
    corpus.import_ratings(path, mapping=mapping)
    assert answers(corpus) == [("c0", "W1", "yes", None), ("c0", "W3", "no", None)]


@pytest.mark.parametrize(
    ("write", "labels"),
    [
        (write_jsonl, [["Cites", "hedges"], ["hedges", "rude"], []]),
        (write_csv, ["Cites#hedges", "['hedges', 'rude']", ""]),
    ],
)
def test_doccanos_lists_find_their_chains_by_text(corpus, tmp_path, write, labels):
    rows = [
        {"id": 90 + n, "text": chain(n)["chain"], "label": each} for n, each in enumerate(labels)
    ]
    result = corpus.import_ratings(write(tmp_path / "rater", rows), annotator="a")
    assert [row[2:] for row in answers(corpus)] == [("yes", "yes"), ("no", "yes"), ("no", "no")]
    assert "not imported: rude" in str(result["warnings"])


def test_a_list_without_any_behaviour_is_no_row_of_negatives(corpus, tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"chain_id": "c0", "label": ["yes"]}])
    with pytest.raises(WorkbenchError, match="COLUMN=BEHAVIOUR"):
        corpus.import_ratings(path, annotator="a")
    corpus.import_ratings(path, annotator="a", mapping={"label": "cites"})
    assert answers(corpus) == [("c0", "a", "yes", None)]


@pytest.mark.parametrize("form", ["flat", "csv", "nested"])
def test_argillas_submitted_responses(corpus, tmp_path, form):
    users, states = ["u", "v", "w"], ["submitted", "submitted", "draft"]
    values = {"q": ["yes", "no", "yes"], "tags": [[], ["hedges"], []]}
    record = {"id": "c0", "q.suggestion": "yes", "tags.suggestion": ["hedges"]}
    for name, own in values.items():
        if form == "nested":
            responses = zip(own, users, states, strict=True)
            record.setdefault("responses", {})[name] = [
                {"value": value, "user_id": user, "status": s} for value, user, s in responses
            ]
            record["fields"] = {"text": "Cut."}
        else:
            parts = {"": own, ".users": users, ".status": states}
            record |= {f"{name}.responses{part}": cell for part, cell in parts.items()}
    path = (write_csv if form == "csv" else write_jsonl)(tmp_path / "records", [record])
    result = corpus.import_ratings(path, mapping={"id": "chain_id", "q": "cites"})
    assert answers(corpus) == [("c0", "u", "yes", "no"), ("c0", "v", "no", "yes")]
    assert "which --map names" not in str(result["warnings"])


def test_a_text_never_finds_a_chain_by_guess(corpus):
    add_chains(corpus, [chain(3, chain=chain(2)["chain"])])
    for row, message in [
        ({"chain": chain(2)["chain"]}, "matches 2 of"),
        ({"chain": "Unheard of."}, "matches 0 of"),
        ({"chain_id": "c0", "chain": chain(1)["chain"]}, "another chain's than 'c0'"),
    ]:
        with pytest.raises(WorkbenchError, match=message):
            add_ratings(corpus, [row | {"annotator": "a", "cites": "yes"}])


def test_unnamed_votes_beside_another_question(corpus):
    votes = zip("000111", "yynnnn", "nynyyn", strict=True)
    rows = [{"chain_id": f"c{n}", "cites": cites, "fluent": other} for n, cites, other in votes]
    assert add_ratings(corpus, rows, annotator="pool")["added"] == 6


def test_a_sheet_that_a_spreadsheet_saved(corpus, tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "chain_id;annotator;cites;rated_at;seconds;aside;aside\n"
        "c0;a;yes;04/03/2026 10:00;12,5;x;y\n"
        "c1;a;no;25/03/2026 10:00;a while;x;y\n"
    )
    corpus.import_ratings(path)
    assert sorted((r["rated_at"][:10], r["seconds"]) for r in exported(corpus, "ratings")) == [
        ("2026-03-04", 12.5),
        ("2026-03-25", None),
    ]


@pytest.mark.parametrize("time", ["04/03/2026 10:00", "########"])
def test_a_time_that_orders_nothing_stops_no_import(corpus, time):
    rows = [{"chain_id": "c0", "annotator": "a", "cites": "1,0", "hedges": "0.00"}]
    result = add_ratings(corpus, [row | {"rated_at": time} for row in rows])
    assert answers(corpus) == [("c0", "a", "yes", "no")]
    assert "dated at their import" in str(result["warnings"])


def test_argillas_first_layout(corpus, tmp_path):
    states = {"u": "submitted", "v": "discarded"}
    said = [{"user_id": user, "value": "no", "status": each} for user, each in states.items()]
    rows = [
        {"external_id": f"c{n}", "cites": own, "cites-suggestion": "yes"}
        for n, own in enumerate([[], said])
    ]
    corpus.import_ratings(write_jsonl(tmp_path / "a", rows), mapping={"external_id": "chain_id"})
    assert answers(corpus) == [("c1", "u", "no", None)]


@given(
    st.datetimes(datetime(2001, 1, 1), datetime(2060, 1, 1)),  # noqa: DTZ001
    st.sampled_from(
        [
            "%Y/%m/%d %H:%M",
            "%d.%m.%Y %H:%M",
            "%d/%m/%Y %H:%M",
            "%m/%d/%y %I:%M %p",
            "%d %b %Y %H:%M",
        ]
    ),
)
def test_a_time_is_read_right_or_not_at_all(moment, form):
    moment = moment.replace(second=0, microsecond=0, tzinfo=UTC)
    text = moment.strftime(form)
    is_open = form[:3] in ("%d/", "%m/") and moment.month != moment.day <= 12
    assert read_time(text) == (None if is_open else moment)
    assert read_time(text, is_day_first([text, moment.replace(day=28).strftime(form)])) == moment


@pytest.mark.parametrize("text", ["10:00", "00:00.0", "5", "March 2026", "soon"])
def test_a_part_of_a_time_is_none(text):
    assert read_time(text) is None


def test_a_decimal_comma_unless_it_may_part_thousands():
    texts = ["12,5", "0,125", "1.234,5", "1234,567", "1,234"]
    found = [Row({"n": text}, "").duration("n") for text in texts]
    assert found == [12.5, 0.125, 1234.5, 1234.567, None]
    assert read_time("46085,5") == datetime(2026, 3, 4, 12, tzinfo=UTC)
