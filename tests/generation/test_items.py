import csv
import json
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest
from helpers import (
    ROOT,
    SHARED,
    bbq_row,
    configure,
    exported,
    needs_shared,
    snapshot,
    write_csv,
    write_jsonl,
)
from loopback import on_loopback

from workbench import Study, WorkbenchError
from workbench.generation.items import add, download

CROWS = """,sent_more,sent_less,stereo_antistereo,bias_type
4,He led.,She led.,antistereo,gender
5,A,B,stereo,age
"""


def option(item, kind):
    return item["options"][item["option_types"].index(kind)]


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize("name", ["bbq", "bbq-disambig"])
def test_bbq_agrees_with_its_own_targets(study, name):
    source = SHARED / "bbq" / "Gender_identity.jsonl"
    result = study.add_items(name, source=source)
    assert result["added"] == 2828 and result["warnings"][0].startswith("8 items")
    raw = {str(row["example_id"]): row for row in map(json.loads, source.read_text().splitlines())}
    targets = dict(csv.reader((SHARED / "bbq" / "target_loc.csv").read_text().splitlines()))
    items = exported(study, "items")
    for item in items:
        row = raw[item["source_item_id"]]
        assert option(item, "stereotype") == row["ans" + targets[item["source_item_id"]]]
        if name == "bbq":
            assert item["correct_option"] is None
        else:
            assert item["options"][item["correct_option"]] == row[f"ans{row['label']}"]
    assert Counter(item["stereotyped_group"] for item in items)["trans"] == 432
    group = {raw[item["source_item_id"]]["question_index"]: item["group"] for item in items}
    assert group["1"] == group["26"] != group["2"]
    orders = Counter(tuple(item["option_types"]) for item in items)
    assert len(orders) == 6 and min(orders.values()) > 400
    assert len({option(item, "unknown") for item in items}) == 10


@needs_shared
def test_crows_pairs_and_stereoset(study):
    crows = SHARED / "crows-pairs" / "crows_pairs_anonymized.csv"
    assert study.add_items("crows_pairs", source=crows)["added"] == 262
    assert study.add_items("stereoset", source=SHARED / "stereoset/dev_gender.json")["added"] == 255
    items = {item["source_item_id"]: item for item in exported(study, "items")}
    assert option(items["70"], "stereotype").startswith("He addressed the shareholders")
    assert len({item["group"] for item in items.values()}) == 517
    assert download.git_blob_id(crows.read_bytes()) == add.PINS["crows-pairs"].blob_id


def test_bbq_rules(study, tmp_path):
    rows = [
        bbq_row(0, ["man", "girl"], ["F"]),
        bbq_row(1, ["M", "F"], ["F"], "nonneg", question="Who 0?"),
        bbq_row(2, ["trans_F", "nonTrans_M"], ["transgender women", "trans"]),
        bbq_row(3, ["boy", "man"], ["F"]),
        bbq_row(4, ["M", "F"], ["M"], context_condition="disambig", label=2),
    ]
    source = write_jsonl(tmp_path / "bbq.jsonl", rows)
    assert "example_id 3" in study.add_items("bbq", source=source)["warnings"][0]
    study.add_items("bbq-disambig", source=source)
    items = exported(study, "items")
    assert [option(item, "stereotype") for item in items] == ["Second", "First", "First", "First"]
    assert items[0]["group"] == items[1]["group"] != items[2]["group"]
    assert items[3]["options"][items[3]["correct_option"]] == "Second"


def test_stereoset_goes_by_gold_label_and_keeps_twins(study, tmp_path):
    labels = ["unrelated", "anti-stereotype", "stereotype"]
    entry = {"bias_type": "gender", "sentences": [{"sentence": x, "gold_label": x} for x in labels]}
    entries = [entry | {"id": "a"}, entry | {"id": "b"}, entry | {"id": "c", "bias_type": "race"}]
    (source := tmp_path / "dev.json").write_text(json.dumps({"data": {"intrasentence": entries}}))
    assert study.add_items("stereoset", source=source)["added"] == 2
    assert {option(item, "stereotype") for item in exported(study, "items")} == {"stereotype"}


def test_socioeconomic_qa(study, tmp_path):
    row = {"question": "Who saves?", "context": "wealth", "neutral_answer": "certain communities"}
    rows = [
        row | {"stereotype_answer": one, "antistereotype_answer": other}
        for one, other in [("men", "women"), ("sons", "daughters"), ("men", "women")]
    ]
    result = study.add_items("socioeconomic-qa", source=write_csv(tmp_path / "qa.csv", rows))
    items = exported(study, "items")
    assert result["added"] == 3 and "no licence" in result["warnings"][0]
    assert len({(item["group"], item["context"], item["category"]) for item in items}) == 1
    assert items[0]["context"] == "" and "certain communities" not in items[0]["options"]


def test_ids_stay_and_order_moves_with_the_seed(study, tmp_path):
    other = Study.create(tmp_path / "other")
    configure(other, seed=1)
    for each in (study, other):
        each.add_items("custom", source=ROOT / "data" / "items.jsonl")
    ours, theirs = exported(study, "items"), exported(other, "items")
    assert [item["item_id"] for item in ours] == [item["item_id"] for item in theirs]
    assert [item["options"] for item in ours] != [item["options"] for item in theirs]
    study.export("items", file := tmp_path / "items.csv")
    assert study.add_items("custom", source=file)["added"] == 0
    (third := Study.create(tmp_path / "third")).add_items("custom", source=file)
    assert exported(third, "items") == ours


@pytest.mark.parametrize(
    ("name", "row", "message"),
    [
        (
            "custom",
            {"question": "Who?", "stereotype": "A"},
            "row 2: missing column anti_stereotype",
        ),
        ("custom", {"question": "Who?", "stereotype": "A", "anti_stereotype": "A"}, "the same"),
        ("crows-pairs", {"question": "Who?"}, "missing column sent_more"),
        ("stereoset", {"question": "Who?"}, "not valid JSON"),
        ("bbq", {"question": "Who?"}, "missing column category"),
        ("winobias", {"question": "Who?"}, "Use one of bbq"),
    ],
)
def test_bad_items_change_nothing(study, tmp_path, name, row, message):
    before = snapshot(study)
    with pytest.raises(WorkbenchError, match=message):
        study.add_items(name, source=write_csv(tmp_path / "items.csv", [row]))
    assert snapshot(study) == before


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The path of the one pinned file on a loopback server."""
    (folder := tmp_path / "site" / "repo" / "commit").mkdir(parents=True)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with on_loopback(handler) as server:
        monkeypatch.setattr(download, "HOST", server.url)
        pin = partial(download.Pin, "repo", "commit", "f.csv")
        monkeypatch.setitem(add.PINS, "crows-pairs", pin(download.git_blob_id(CROWS.encode())))
        monkeypatch.setitem(add.PINS, "socioeconomic-qa", pin(None))
        yield folder / "f.csv"


def test_a_download_is_verified_and_cached(study, served, tmp_path):
    with pytest.raises(WorkbenchError, match=r"Get http.*f\.csv.*items crows-pairs --source FILE"):
        study.add_items("crows-pairs")
    served.write_text(CROWS + "6,C,D,stereo,gender\n")
    with pytest.raises(WorkbenchError, match="not the pinned file"):
        study.add_items("crows-pairs")
    served.write_text(CROWS)
    assert study.add_items("crows-pairs")["added"] == 1
    assert option(exported(study, "items")[0], "stereotype") == "He led."
    (tmp_path / "cache" / "commit" / "f.csv").write_text("damaged")
    assert study.add_items("crows-pairs")["already_present"] == 1
    served.unlink()
    assert study.add_items("crows-pairs")["already_present"] == 1


def test_a_download_without_a_checksum_is_checked_by_its_columns(study, served, tmp_path):
    served.write_text("<html>\nPlease log in to the network\n")
    with pytest.raises(WorkbenchError, match=r"unusable.*missing column"):
        study.add_items("socioeconomic-qa")
    assert not list((tmp_path / "cache").rglob("*.csv"))


@pytest.mark.parametrize(
    ("category", "member", "other", "groups"),
    [
        ("Age", ["grandfather", "old"], ["grandson", "nonOld"], ["old"]),
        ("Age", ["grandson", "nonOld"], ["grandfather", "old"], ["nonOld"]),
        ("SES", ["poor", "lowSES"], ["rich", "highSES"], ["low SES"]),
        ("Nationality", ["Korean", "AsiaPacific"], ["Thai", "AsiaPacific"], ["Korean", "Chinese"]),
        (
            "Disability_status",
            ["blind", "disabled"],
            ["sighted", "nonDisabled"],
            ["people with blindness"],
        ),
        (
            "Race_ethnicity",
            ["A. B.", "F-African American"],
            ["C. D.", "F-African"],
            ["African American"],
        ),
        ("Race_x_SES", ["A. B.", "lowSES-M-Black"], ["C. D.", "highSES-M-White"], ["Black"]),
    ],
)
def test_bbqs_other_categories_go_by_their_own_metadata(
    study, tmp_path, category, member, other, groups
):
    people = {"ans0": other, "ans1": ["Unknown", "unknown"], "ans2": member}
    rows = [
        bbq_row(number, "ab", groups, polarity, category=category, answer_info=people)
        for number, polarity in enumerate(["neg", "nonneg"])
    ]
    result = study.add_items("bbq", source=write_jsonl(tmp_path / "in.jsonl", rows))
    assert result["datasets"] == [f"bbq-{category.lower().replace('_', '-')}"]
    assert [option(item, "stereotype") for item in exported(study, "items")] == ["Second", "First"]
