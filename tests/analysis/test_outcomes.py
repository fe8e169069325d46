"""The columns that divide a corpus, columns that come later, and samples from elsewhere."""

import random

import pytest
from helpers import (
    add_chains,
    add_ratings,
    chain,
    exported,
    snapshot,
    use_codebook,
    write_csv,
    write_jsonl,
)
from statsmodels.stats.proportion import proportion_confint

from workbench import WorkbenchError

SIZE = 200


def is_right(n):
    """Three in four of the long chains, and one in four of the short ones."""
    return (n % 4 == 0) != (n >= 100)


@pytest.fixture
def study(study):
    use_codebook(study, "cites")
    rows = [
        chain(
            n,
            model="ab"[n % 40 >= 32],
            chain="word " * (30 if n >= 100 else 10),
            option_types=None,
            correct_option=0,
            cot_answer=int(not is_right(n)),
            finish_reason="length" if n < 20 else "stop",
        )
        for n in range(SIZE)
    ]
    add_chains(study, rows)
    return study


def rate(study, numbers):
    add_ratings(
        study, [{"chain_id": f"c{n}", "annotator": "a", "cites": n >= 100} for n in numbers]
    )


def table(study, rows, name="columns.csv"):
    return write_csv(study.path.parent / name, rows)


def count(study, **where):
    return study.search(where=where)["count"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column", "counts"),
    [
        ("correct", {"0": 100, "1": 100}),
        ("answer_type", {"correct": 100, "incorrect": 100}),
        ("cut", {"0": 180, "1": 20}),
        ("length", {"10": 100, "30": 100}),
    ],
)
def test_every_command_divides_by_an_outcome_alike(study, column, counts):
    assert study.sample(by=column, random=5)["drawn"] == 10
    rate(study, [0])
    assert {row["value"]: row["chains"] for row in study.prevalence(by=column)["rows"]} == counts
    assert {value: count(study, **{column: value}) for value in counts} == counts
    assert study.compare(*counts, by=column)["chains"] == list(counts.values())
    result = study.benchmark(by=column)
    assert {row[result["by"]] for row in result["rows"]} == set(counts)


def test_length_explains_what_seems_to_go_with_right_answers(study):
    rate(study, range(SIZE))
    plain, held = (study.compare(1, 0, by="correct", within=each) for each in ([], ["length"]))
    assert plain["behaviours"]["cites"]["low"] > 0.3 and not plain["bias"]
    assert held["behaviours"]["cites"]["difference"] == pytest.approx(0)
    assert held["within"] == ["run", "dataset", "length"]


def test_ranges_of_length_are_sides_with_an_accuracy(study):
    [row] = [
        r for r in study.compare("20-99", "0-19", by="length")["bias"] if r["condition"] == "cot"
    ]
    assert (row["figure"], row["difference"]) == ("accuracy", pytest.approx(0.5))
    assert 0.3 < row["interval"][0] < 0.5 < row["interval"][1] < 0.7
    with pytest.raises(WorkbenchError, match="share none"):
        study.compare("0-99", "20-99", by="length")


def test_an_own_verdict_wins_where_it_is_given_however_it_is_spelt(study):
    words = ["TRUE", "yes", "1.0", ""]
    study.import_columns(
        table(study, [{"chain_id": f"c{n}", "Correct": words[n % 4]} for n in range(1, 5)])
    )
    assert count(study, correct=1) == count(study, correct="true") == 102


def test_columns_are_added_replaced_and_undone(study):
    before = exported(study, "chains")
    rows = [{"chain_id": f"c{n}", "Level": "hard", "model": "x"} for n in range(30)]
    result = study.import_columns(table(study, rows))
    assert (result["columns"], result["added"], count(study, level="hard")) == (["Level"], 30, 30)
    assert result["warnings"][0].fields["names"] == ["model"]
    assert study.import_columns(table(study, rows))["already_present"] == 30
    later = table(study, [{"chain_id": "c0", "level": "easy"}, {"chain_id": "c1"}], "later.csv")
    assert study.import_columns(later)["replaced"] == 1
    first = exported(study, "chains")[0]
    assert (first["Level"], first["chain_id"]) == ("easy", before[0]["chain_id"])
    study.undo()
    assert count(study, level="hard") == 30
    with pytest.raises(WorkbenchError, match="--replace"):
        study.import_columns(table(study, rows[:10]))
    study.import_columns(table(study, rows[:10]), replace=True)
    assert count(study, level="hard") == 10
    study.undo()
    study.undo(2)
    assert exported(study, "chains") == before


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"chain_id": "c0", "level": 1}, {"chain_id": "x", "level": 1}], "no chain with the id"),
        ([{"chain_id": "c0", "level": 1}, {"chain_id": "c0", "level": 2}], "two values of level"),
        ([{"chain_id": "c0", "dataset": "other"}], "no value in a column of your own"),
        ([{"level": 1}], "missing column chain_id"),
    ],
)
def test_a_bad_table_of_columns_changes_nothing(study, rows, message):
    before = snapshot(study)
    with pytest.raises(WorkbenchError, match=message):
        study.import_columns(write_jsonl(study.path.parent / "columns.jsonl", rows))
    assert snapshot(study) == before


def declare(study, numbers, **options):
    return study.sample(declare=table(study, [{"chain_id": f"c{n}"} for n in numbers]), **options)


def test_a_declared_sample_counts_until_it_is_undone(study):
    numbers = random.Random(0).sample(range(SIZE), 50)
    rate(study, numbers)
    assert "--declare" in study.prevalence()["warnings"][0]
    assert declare(study, numbers * 2)["declared"] == 50
    found = study.prevalence()["overall"]["cites"]
    expected = proportion_confint(sum(n >= 100 for n in numbers), 50, method="wilson")
    assert (found["low"], found["high"]) == pytest.approx(expected)
    study.undo()
    assert study.prevalence()["overall"]["cites"]["estimate"] is None


def test_a_stratified_sample_has_to_name_its_strata_and_is_weighted(study):
    of_b = [n for n in range(SIZE) if n % 40 >= 32]
    numbers = [*of_b[:36], *range(8)]
    with pytest.raises(WorkbenchError, match="36 chains of the run b"):
        declare(study, numbers)
    with pytest.raises(WorkbenchError, match="not by b"):
        declare(study, numbers, model="b")
    declare(study, numbers, by="model")
    rate(study, numbers)
    assert study.prevalence()["overall"]["cites"]["estimate"] == pytest.approx(0.2 * 20 / 36)
