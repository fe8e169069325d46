"""A DataFrame or a Dataset gives what its file would, and a notebook's cell can be run again."""

import datasets
import numpy as np
import pandas as pd
import pytest
from helpers import add_chains, chain, exported, snapshot

from workbench import Study, WorkbenchError

ROWS = [chain(0, mine=1), chain(1, cot_answer=None, mine=None), chain(2, id="007", mine=3)]


def with_arrays(rows):
    return pd.DataFrame(rows).assign(options=lambda frame: frame["options"].map(np.array))


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame,
        with_arrays,
        lambda rows: pd.DataFrame(rows).convert_dtypes().set_index("id"),
        lambda rows: datasets.Dataset.from_list([chain(9, mine=0), *rows]).select([1, 2, 3]),
    ],
)
def test_a_table_gives_the_chains_of_its_file(study, tmp_path, table):
    add_chains(other := Study.create(tmp_path / "other"), ROWS)
    study.import_chains(table(ROWS))
    assert exported(study, "chains") == exported(other, "chains")
    before = snapshot(study)
    assert study.import_chains(table(ROWS))["added"] == 0 and snapshot(study) == before


def test_an_edited_frame_updates_its_chains_and_another_is_added(study):
    first = pd.DataFrame(ROWS)
    study.import_chains(first)
    study.import_chains(first.assign(model="n"))
    study.import_chains(pd.DataFrame([chain(5)]))
    assert study.import_chains(first.assign(cot_answer=2))["added"] == 0
    with pytest.raises(WorkbenchError, match=r"lacks 1 of its chains.*replace=True.*add=True"):
        study.import_chains(first[:2])
    study.import_chains(first[:2].assign(cot_answer=1), replace=True)
    found = study.table("chains").groupby("model")["cot_answer"].agg(["size", "sum"])
    assert found.to_dict("index") == {"m": {"size": 3, "sum": 3}, "n": {"size": 3, "sum": 0}}


def test_equal_ratings_are_two_raters_or_a_correction_as_the_user_says(study):
    add_chains(study, ROWS)
    votes = pd.DataFrame({"chain_id": ["c0", "c1"], "bias": [True, pd.NA]})
    study.import_ratings(votes, annotator="a")
    with pytest.raises(WorkbenchError, match=r"other options.*replace=True.*add=True"):
        study.import_ratings(votes, annotator="b")
    study.import_ratings(votes, annotator="b", replace=True)
    study.import_ratings(votes, annotator="c", add=True)
    labels = datasets.Features(
        chain_id=datasets.Value("string"), bias=datasets.ClassLabel(names=["yes", "no"])
    )
    dataset = datasets.Dataset.from_dict({"chain_id": ["c0"], "bias": [1]}, labels)
    study.import_ratings(dataset, annotator="d")
    found = study.table("ratings")[["annotator", "bias"]].to_numpy().tolist()
    assert found == [["b", "yes"], ["c", "yes"], ["d", "no"]]


def test_each_frame_of_columns_adds_or_updates_its_own(study):
    add_chains(study, ROWS)
    for cells in ({"level": 1}, {"topic": "sums"}, {"level": 2}):
        study.import_columns(pd.DataFrame({"chain_id": ["c0"], **cells}))
    assert study.table("chains").loc[0, ["level", "topic"]].tolist() == [2, "sums"]


def test_items_and_mistakes(study):
    items = pd.DataFrame({"question": ["Who?"], "stereotype": "He", "anti_stereotype": "She"})
    assert study.add_items("custom", source=items)["added"] == 1
    with pytest.raises(WorkbenchError, match="<DataFrame>, position 1: cot_answer is 7"):
        study.import_chains(pd.DataFrame([chain(0), chain(1, cot_answer=7)]))
    with pytest.raises(WorkbenchError, match=r"found <list>"):
        study.import_chains(ROWS)


def test_a_frame_adds_columns(study):
    add_chains(study, ROWS)
    study.import_columns(pd.DataFrame({"chain_id": ["c0", "c1"], "level": ["easy", "hard"]}))
    assert [row["level"] for row in exported(study, "chains")] == ["easy", "hard", None]
