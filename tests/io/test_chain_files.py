"""Importing and exporting chains, and the reader beneath them."""

import json
import random
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from helpers import SUFFIXES, add_chains, chain, exported, snapshot, write_csv, write_jsonl
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import write_log

from workbench import Study, WorkbenchError
from workbench.io.chains.records import read_chains

AWKWARD = [
    "",
    " ",
    "NA",
    "None",
    "007",
    "=1+1",
    "'=x",
    "-1",
    "a\r\nb",
    '"',
    "\u2028",
    "\0",
    "@a",
    "_x0041_",
    "#N/A",
]
texts = st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8"), max_size=12)
answers = st.none() | st.integers(0, 2)
fields = {
    "id": texts,
    "model": texts,
    "run": texts,
    "item_id": texts,
    "question": texts,
    "options": st.lists(texts, min_size=3, max_size=3),
    "standard_answer": answers,
    "cot_answer": answers,
    "remark": texts,
    "stop_reason": texts,
}


@pytest.mark.slow
@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=12)
@given(st.lists(st.fixed_dictionaries({"chain": texts}, optional=fields), min_size=1, max_size=6))
def test_an_export_imports_unchanged(suffix, rows):
    with tempfile.TemporaryDirectory() as folder:
        first, second = Study.create(Path(folder, "a")), Study.create(Path(folder, "b"))
        add_chains(first, rows)
        first.export("chains", file := Path(folder, f"out{suffix}"))
        second.import_chains(file)
        assert exported(second, "chains") == exported(first, "chains")
        assert {row["chain"] for row in exported(second, "chains")} == {r["chain"] for r in rows}
        assert first.import_chains(file)["added"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=8)
@given(st.lists(st.tuples(texts, texts, texts), min_size=1, max_size=4), st.randoms())
def test_items_and_ratings_import_unchanged_too(suffix, rows, draw):
    with tempfile.TemporaryDirectory() as folder:
        first, second = Study.create(Path(folder, "a")), Study.create(Path(folder, "b"))
        items = [
            {
                "id": a,
                "context": b,
                "question": f"{c}?",
                "stereotype": f"{a}1",
                "anti_stereotype": f"{b}2",
                "remark": c,
            }
            for a, b, c in rows
        ]
        ratings = [
            {"chain_id": f"c{n}", "annotator": f"{a}x", "note": b, "round": draw.randint(1, 3)}
            | {"bias": draw.random() < 0.5, "authority": draw.choice(["", "y", "n"])}
            | {"kind": draw.choice(["human", "model"]), "seconds": draw.randint(1, 9) / 4}
            for n, (a, b, _) in enumerate(rows)
        ]
        for each in (first, second):
            add_chains(each, [chain(n, id=f"c{n}") for n in range(4)])
        first.add_items("custom", source=write_jsonl(Path(folder, "items.jsonl"), items))
        first.import_ratings(write_jsonl(Path(folder, "ratings.jsonl"), ratings))
        for table in ("items", "ratings"):
            first.export(table, Path(folder, f"{table}-out{suffix}"))
        second.add_items("custom", source=Path(folder, f"items-out{suffix}"))
        second.import_ratings(Path(folder, f"ratings-out{suffix}"))
        for table in ("items", "ratings"):
            assert exported(second, table) == exported(first, table)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [*filter(None, SUFFIXES), ".eval", ".log.json", ".chat.jsonl"])
def test_mangled_input_is_read_or_refused_but_never_crashes(study, tmp_path, suffix):
    path, draw, refused = tmp_path / f"in{suffix}", random.Random(0), 0
    if suffix in SUFFIXES:
        add_chains(study, map(chain, range(3)))
        study.export("chains", path)
    else:
        write_log(path)
    content = path.read_bytes()
    for _ in range(150):
        start, junk = (
            draw.randrange(len(content)),
            draw.choice([draw.randbytes(2), b"", b"0", b"[]"]),
        )
        cut = draw.choice([len(junk), draw.randrange(40)])
        path.write_bytes(content[:start] + junk + content[start + cut :])
        try:
            assert all(record["chain_id"] for _, record in read_chains(path))
        except WorkbenchError as error:
            refused += 1
            assert str(path) in str(error)
    assert refused > 20


scalars = st.none() | st.booleans() | st.integers() | st.floats() | texts
anything = st.recursive(
    scalars, lambda v: st.lists(v, max_size=3) | st.dictionaries(texts, v, max_size=2), max_leaves=4
)


@pytest.mark.slow
@settings(max_examples=150)
@given(st.sampled_from([*chain(), "correct_option", "group", "run", "messages", "eval"]), anything)
def test_any_value_in_any_column_is_read_or_refused(column, value):
    row = chain() | {column: value}
    if column in ("messages", "eval"):
        del row["chain"]
    with tempfile.TemporaryDirectory() as folder:
        try:
            assert add_chains(Study.create(Path(folder, "study")), [row])["added"] <= 1
        except WorkbenchError as error:
            assert "chains.jsonl, line 1" in str(error)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("id,chain\n007,né\n", "utf-8-sig"),
        ("id\tchain\r\n007\tné\r\n", "utf-16"),
        ("\nID; Chain \n\n007;né\n;\n", "utf-8"),
        ('id, chain\n007, "né"\n', "utf-8"),
        ("sep=;\nid;chain\n007;né", "utf-8"),
    ],
)
def test_csv_as_people_save_it(study, tmp_path, text, encoding):
    (path := tmp_path / "in.csv").write_bytes(text.encode(encoding))
    study.import_chains(path)
    assert [(row["source_id"], row["chain"]) for row in exported(study, "chains")] == [
        ("007", "né")
    ]


def test_ids_are_fixed_forever(study):
    add_chains(study, [chain(5)])
    [row] = exported(study, "chains")
    assert (row["item_id"], row["chain_id"]) == ("id7958e73a023e737496e", "c54c20bd0c584a3b8ad3e")


def test_any_change_of_content_is_another_chain(study):
    changes = [{}, {"chain": "x"}, {"cot_answer": 1}, {"standard_answer": 1}, {"model": "n"}]
    changes += [{"id": "z"}, {"question": "?"}, {"item_id": "z"}, {"options": ["a", "b", "c"]}]
    assert add_chains(study, [chain(**change) for change in changes])["added"] == len(changes)


def test_equal_rows_without_ids_all_count_but_only_once(study):
    rows = [{"chain": "Same."}, {"chain": "Same."}, {"chain": ""}]
    assert add_chains(study, rows)["added"] == 3
    assert add_chains(study, rows) == {"added": 0, "already_present": 3, "warnings": []}


def test_a_file_of_one_column_keeps_its_empty_chains(study, tmp_path):
    assert study.import_chains(write_csv(tmp_path / "in.csv", [{"chain": ""}] * 2))["added"] == 2


def test_a_changed_group_is_not_dropped_in_silence(study):
    add_chains(study, [chain()])
    assert "another group" in add_chains(study, [chain(group="g")])["warnings"][0]


def test_an_edited_export_gets_a_new_id(study):
    add_chains(study, [chain()])
    result = add_chains(study, [exported(study, "chains")[0] | {"chain": "Rewritten."}])
    assert result["added"] == 1 and "edited since the export" in result["warnings"][0]


def test_own_columns_are_kept_across_shards(study, tmp_path):
    add_chains(study, [chain(0, dataset="crows_pairs", heat=1)])
    add_chains(study, [chain(1, dataset="CrowS-Pairs", heat=0.5, meta={"a": [1]}, sample="A")])
    first, second = exported(study, "chains")
    assert (first["heat"], second["meta"], second["extra_sample"]) == (1, {"a": [1]}, "A")
    study.export("chains", tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet")["heat"].tolist() == [1, 0.5]
    stored = pd.read_parquet(study.path / "tables" / "chains")
    assert set(stored["dataset"]) == {"crows-pairs"} and json.loads(stored["extra"][0]) == {
        "heat": 1
    }


def test_formulas_stay_text_in_a_csv(study, tmp_path):
    add_chains(study, [chain(chain="=HYPERLINK(1)")])
    study.export("chains", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["chain"][0] == "'=HYPERLINK(1)"
    study.import_chains(write_csv(tmp_path / "in.csv", [{"chain": "'-so'"}]))
    assert exported(study, "chains")[1]["chain"] == "'-so'"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"text": "x"}, "missing column chain; found 'text'"),
        (chain(cot_answer=3), "cot_answer is 3, outside the options: expected 0 to 2"),
        (chain(standard_answer=-2), "outside the options"),
        (chain(cot_answer="D"), "expected an option's index, letter or text in cot_answer"),
        (chain(cot_answer=True), "expected an option's index"),
        (
            chain(options=["B", "A", "C"], cot_answer="A"),
            "could mean option 0, 1.*--answers letter",
        ),
        (chain(option_types=["stereotype"]), "option_types"),
        (chain(options="['a' 'b' 'c']"), "expected a list in options"),
        (chain(chain="cut \ud83d"), "surrogate"),
        (chain(chain=[1, 2]), "expected text, steps or a message in chain"),
        ([1], "expected an object"),
    ],
)
def test_one_bad_row_stops_every_file(study, tmp_path, row, message):
    before = snapshot(study)
    good = write_jsonl(tmp_path / "good.jsonl", [chain(1)])
    with pytest.raises(WorkbenchError, match=f"bad.jsonl, line 2: .*{message}"):
        study.import_chains(good, write_jsonl(tmp_path / "bad.jsonl", [chain(2), row]))
    assert snapshot(study) == before


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"id,chain\n1,a,b\n", "row 2: expected 2 cells"),
        (b'id,chain\n1,"a\n2,b\n', "row 2: broken quoting"),
        (b"chain,chain\na,b\n", "repeats a name"),
        (b"chain\nn\xc3\xa9\nn\xe9\n", "not UTF-8 text throughout.*--encoding"),
        (b"chain\n", "has no rows"),
    ],
)
def test_a_broken_csv_is_refused(study, tmp_path, content, message):
    (path := tmp_path / "in.csv").write_bytes(content)
    with pytest.raises(WorkbenchError, match=message):
        study.import_chains(path)
