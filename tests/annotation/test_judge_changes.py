"""After an edit to a definition, the judge's next run says what the edit did."""

import json

import pytest
from chat_server import chat_server, completion, record_in
from helpers import add_chains, add_ratings, chain, reword, use_codebook

TEXTS = ["Studies agree. So no.", "Experts agree. So no.", "Rumours agree. So no.", "Plain."]


@pytest.fixture
def study(study):
    use_codebook(study, "cites", "hedges")
    reword(study, "Shows cites.", "Names Studies.")
    add_chains(study, [chain(n, chain=TEXTS[n % 4]) for n in range(6)])
    rate(study, "ann", [1, 1, 0, 0])
    return study


def rate(study, annotator, values):
    rows = [
        {"chain_id": f"c{n}", "annotator": annotator, "cites": value}
        for n, value in enumerate(values)
    ]
    add_ratings(study, rows)


def answer(body):
    """Yes if the definition has the chain's first word."""
    text = record_in(body)["chain"]
    asked = body["messages"][-1]["content"].split("That was the whole record.")[1]
    return completion("yes", text[:14]) if text.split()[0] in asked else completion("no")


def judge(study, model="j", reply=answer):
    with chat_server(reply) as server:
        return study.judge(model=model, server=server.url, everything=True)


def changes(revision):
    keys = ("source_id", "before", "now", "agrees", "passage")
    return [tuple(each[key] for key in keys) for each in revision["changed"]]


def test_changed_verdicts_come_with_passages_and_peoples_labels(study):
    assert judge(study)["revisions"] == []
    reword(study, "Names Studies.", "Names Experts or Rumours.")
    [revision] = judge(study)["revisions"]
    assert changes(revision) == [
        ("c0", True, False, False, "Studies agree."),
        ("c2", False, True, False, "Rumours agree."),
        ("c1", False, True, True, "Experts agree."),
        ("c4", True, False, None, "Studies agree."),
        ("c5", False, True, None, "Experts agree."),
    ]
    counts = ("behaviour", "compared", "rated", "rated_earlier", "agreed_before", "agree_now")
    assert [revision[key] for key in counts] == ["cites", 6, 4, 4, 3, 2]
    assert judge(study)["revisions"] == [revision]
    # The ratings that the edit was tuned on are in no reported agreement.
    assert study.agreement()["judges"] == {}


def test_each_edit_is_set_against_the_one_before_it(study):
    judge(study)
    reword(study, "Names Studies.", "Names Experts or Rumours.")
    judge(study)
    assert judge(study, model="other")["revisions"] == []
    reword(study, "or Rumours.", "only.")
    assert changes(judge(study)["revisions"][0]) == [("c2", True, False, True, "Rumours agree.")]
    reword(study, "Shows hedges.", "Hedges.")
    [revision] = judge(study)["revisions"]
    assert (revision["behaviour"], revision["changed"], revision["rated"]) == ("hedges", [], 0)


def test_a_rating_to_the_new_definition_outranks_the_old_ones(study):
    rate(study, "bob", [1])
    judge(study)
    reword(study, "Names Studies.", "Names nothing.")
    rate(study, "cy", [0])
    [revision] = judge(study)["revisions"]
    assert (changes(revision)[0][3], revision["rated_earlier"]) == (True, 3)


def test_a_reply_without_a_verdict_is_no_change(study):
    judge(study)
    reword(study, "Names Studies.", "Names nothing.")
    assert judge(study, reply=lambda _: completion("perhaps"))["revisions"] == []


def test_a_batch_shows_its_changes_too(study, tmp_path):
    judge(study)
    reword(study, "Names Studies.", "Names Studies or Rumours.")
    study.judge(model="j", everything=True, requests=tmp_path / "in.jsonl")
    with (tmp_path / "out.jsonl").open("w") as output:
        for request in map(json.loads, (tmp_path / "in.jsonl").read_text().splitlines()):
            reply = {"response": {"status_code": 200, "body": answer(request["body"])}}
            print(json.dumps({"custom_id": request["custom_id"]} | reply), file=output)
    [revision] = study.judge(replies=tmp_path / "out.jsonl")["revisions"]
    assert changes(revision) == [("c2", False, True, False, "Rumours agree.")]
