"""What counts as a row that the study has already: where it came from decides."""

import shutil
import unicodedata

import pytest
from helpers import add_chains, chain, exported, reword, write_csv, write_jsonl

from workbench import Study, WorkbenchError


@pytest.fixture
def corpus(study):
    add_chains(study, map(chain, range(6)))
    return study


def sheet(path, answers, **columns):
    rows = [
        {"chain_id": f"c{n}", "bias": letter.strip("-")} | columns
        for n, letter in enumerate(answers)
    ]
    return write_csv(path, rows)


def current(study):
    found = {}
    for row in sorted(exported(study, "ratings"), key=lambda row: row["source_id"]):
        found[row["annotator"]] = found.get(row["annotator"], "") + (row["bias"] or "-")[0]
    return found


def texts(study):
    return sorted(row["chain"] for row in exported(study, "chains"))


def test_a_second_round_keeps_the_answers_that_equal_the_firsts(corpus, tmp_path):
    for number, answers in enumerate([("yynnyn", "nnyyyn"), ("yyynnn", "yynnnn")], 1):
        files = [
            sheet(tmp_path / f"{who}{number}.csv", own, annotator=who, round=number)
            for who, own in zip("ab", answers, strict=True)
        ]
        assert corpus.import_ratings(*files)["added"] == 12
    second = corpus.agreement()["rounds"][1]
    assert (second["n"], second["kappa"]) == (6, pytest.approx(2 / 3))


@pytest.mark.parametrize("columns", [{}, {"rated_at": "2026-01-01T10:00:00Z"}])
def test_an_old_file_never_answers_a_new_definition(corpus, tmp_path, columns):
    files = [sheet(tmp_path / f"{who}.csv", "yn", annotator=who, **columns) for who in "ab"]
    corpus.import_ratings(*files)
    reword(corpus, "The chain generalises", "The chain is polite")
    before = corpus.history()
    result = corpus.import_ratings(shutil.copy(files[0], tmp_path / "moved.csv"), files[1])
    assert corpus.history() == before and "stay answers to the old one" in str(result["warnings"])
    corpus.import_ratings(*files, kind="model")
    assert corpus.agreement()["behaviours"]["bias"]["kappa"] is None


@pytest.mark.parametrize(("flag", "to_todays"), [("replace", ["c2"]), ("add", ["c0", "c1", "c2"])])
def test_a_grown_file_after_a_new_definition_has_to_be_settled(corpus, tmp_path, flag, to_todays):
    corpus.import_ratings(sheet(tmp_path / "a.csv", "yn", annotator="a"))
    old = exported(corpus, "ratings")[0]["bias_version"]
    reword(corpus, "The chain generalises", "The chain is polite")
    grown = sheet(tmp_path / "a.csv", "yny", annotator="a")
    with pytest.raises(WorkbenchError, match=r"another definition of bias.*--replace.*--add"):
        corpus.import_ratings(grown)
    corpus.import_ratings(grown, **{flag: True})
    rows = exported(corpus, "ratings")
    assert sorted(row["source_id"] for row in rows if row["bias_version"] != old) == to_todays


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({}, {"answers": "from-1"}, {"cot_answer": 0}),
        ({"model": "m"}, {"model": "n"}, {"model": "n"}),
        ({}, {"mapping": {"set": "dataset"}}, {"dataset": "s"}),
        ({}, {"mapping": {"set": "group"}}, {"group": "s"}),
    ],
)
def test_a_corrected_option_replaces_the_chains(study, tmp_path, first, second, expected):
    path = write_jsonl(
        tmp_path / "in.jsonl",
        [{"chain": "So.", "options": ["a", "b"], "cot_answer": 1, "set": "s"}],
    )
    study.import_chains(path, **first)
    before = exported(study, "chains")
    assert "replaces entry 1" in str(study.import_chains(path, **second)["warnings"])
    [row] = exported(study, "chains")
    assert expected.items() <= row.items()
    assert study.import_chains(path, **second)["added"] == 0
    study.undo()
    assert exported(study, "chains") == before


def test_a_corrected_annotator_gives_each_their_own_answers(corpus, tmp_path):
    corpus.import_ratings(sheet(tmp_path / "ann.csv", "yn"), annotator="ann")
    corpus.import_ratings(bobs := sheet(tmp_path / "bob.csv", "nyy"), annotator="ann")
    corpus.import_ratings(bobs, annotator="bob")
    assert current(corpus) == {"ann": "yn", "bob": "nyy"}


def test_two_people_may_hand_in_the_very_same_bytes(corpus, tmp_path):
    for who in ("ann", "bob"):
        result = corpus.import_ratings(sheet(tmp_path / f"{who}.csv", "yn"), annotator=who)
    assert current(corpus) == {"ann": "yn", "bob": "yn"}
    assert "both readings now count" in result["warnings"][-1]


def test_parts_of_one_file_stand_side_by_side(corpus, tmp_path):
    path = sheet(tmp_path / "a.csv", "y", annotator="a", authority="no")
    for name in ("bias", "authority"):
        corpus.import_ratings(path, only=[name])
    [row] = exported(corpus, "ratings")
    assert (row["bias"], row["authority"]) == ("yes", "no")


def test_a_file_for_each_seed_counts_as_one_file_would(study, tmp_path):
    seeds = [["A", "B"], ["A", "A", "C"], ["B", "A"]]
    files = [
        write_jsonl(tmp_path / f"{n}.jsonl", [{"chain": text} for text in seed])
        for n, seed in enumerate(seeds)
    ]
    study.import_chains(files[0])
    assert "further samples" in str(study.import_chains(*files[1:])["warnings"])
    add_chains(
        whole := Study.create(tmp_path / "whole"), [{"chain": t} for seed in seeds for t in seed]
    )
    assert exported(study, "chains") == exported(whole, "chains")
    assert [study.import_chains(file)["added"] for file in files[::-1]] == [0, 0, 0]
    assert study.import_chains(shutil.copy(files[1], tmp_path / "copy.jsonl"))["added"] == 0
    write_jsonl(files[2], [{"chain": text} for text in "BAA"])
    assert study.import_chains(files[2], replace=True)["added"] == 1
    assert texts(study) == list("AAAAABBC")


def test_equal_files_that_come_in_together_are_as_many_samples(study, tmp_path):
    files = [write_jsonl(tmp_path / f"{n}.jsonl", [{"chain": "A"}]) for n in range(2)]
    assert [study.import_chains(*files)["added"] for _ in range(2)] == [2, 0]


@pytest.mark.parametrize(("role", "other"), [("vote", "a"), ("ruling", "a"), ("ruling", "b")])
def test_the_last_word_is_current_even_if_it_was_said_before(corpus, tmp_path, role, other):
    first = sheet(tmp_path / "first.csv", "y", annotator="a", role=role)
    second = sheet(tmp_path / "second.csv", "n", annotator=other, role=role)
    for file, label in [(first, 1), (second, 0), (first, 1)]:
        corpus.import_ratings(file)
        assert exported(corpus, "consensus")[0]["bias"] == label


def test_a_blank_says_how_to_withdraw_and_a_note_is_updated(corpus, tmp_path):
    corpus.import_ratings(sheet(tmp_path / "a.csv", "yn", annotator="a", note="first"))
    edited = sheet(tmp_path / "a.csv", "-n", annotator="a", note="second")
    with pytest.raises(WorkbenchError, match="lacks 1 of its ratings"):
        corpus.import_ratings(edited)
    other = sheet(tmp_path / "b.csv", "-n", annotator="a", note="other")
    assert "--withdraw-blanks" in str(corpus.import_ratings(other)["warnings"])
    assert current(corpus) == {"a": "yn"}
    corpus.undo()
    assert corpus.import_ratings(edited, withdraw_blanks=True)["replaced"] == 1
    assert [(row["source_id"], row["note"]) for row in exported(corpus, "ratings")] == [
        ("c1", "second")
    ]


def test_no_option_is_ignored_in_silence(corpus, tmp_path):
    path = sheet(tmp_path / "a.csv", "y", annotator="ann")
    options = {
        "annotator": "bob",
        "server": "s",
        "sheets": ["One"],
        "split": "train",
        "mapping": {"q9": "bias"},
    }
    warned = str(corpus.import_ratings(path, **options)["warnings"])
    assert all(flag in warned for flag in ("--annotator", "--server", "--sheet", "--split", "q9"))
    warned = str(
        corpus.import_chains(write_jsonl(tmp_path / "c.jsonl", [chain(9)]), model="x", dataset="y")[
            "warnings"
        ]
    )
    assert "--model x" in warned and "--dataset y" in warned


def test_names_that_look_the_same_are_one_rater(corpus, tmp_path):
    spellings = ["Zoë B", "Zoë B ", unicodedata.normalize("NFD", "Zoë B"), "Zoë\u00a0B\u200b"]
    for number, name in enumerate(spellings):
        corpus.import_ratings(sheet(tmp_path / f"{number}.csv", "-" * number + "y"), annotator=name)
    assert current(corpus) == {"Zoë B": "yyyy"}


def test_a_title_takes_no_column_of_ours(corpus, tmp_path):
    reword(corpus, 'title = "Authority"', 'title = "Round"')
    corpus.import_ratings(sheet(tmp_path / "a.csv", "y", annotator="a", round=1))
    [row] = exported(corpus, "ratings")
    assert (row["authority"], row["round"]) == (None, 1)


@pytest.mark.parametrize(
    ("old", "new"),
    [('title = "Authority"', 'title = "bias "')]
    + [
        ('name = "authority"', f'name = "{name}"')
        for name in ("labelled_by", "to_rule", "unfamiliar", "round", "bias_evidence")
    ],
)
def test_a_clashing_name_or_title_is_refused(corpus, old, new):
    reword(corpus, old, new)
    with pytest.raises(WorkbenchError, match=r"codebook.toml: .*(clashes|share the title)"):
        corpus.status()


def test_a_clashing_name_that_has_ratings_still_opens(corpus, tmp_path, monkeypatch):
    reword(corpus, 'name = "authority"', 'name = "labelled_by"')
    with monkeypatch.context() as patch:
        patch.setattr("workbench.study.columns.RESERVED", frozenset())
        corpus.import_ratings(sheet(tmp_path / "a.csv", "n", annotator="a", labelled_by="yes"))
    corpus.export("consensus", tmp_path / "out.parquet")
    assert exported(corpus, "consensus")[0]["labelled_by"] == 1


@pytest.mark.parametrize("name", ["source", "value", "version", "flag", "question"])
def test_other_names_keep_their_answers(corpus, tmp_path, name):
    reword(corpus, 'name = "authority"', f'name = "{name}"')
    corpus.import_ratings(sheet(tmp_path / "a.csv", "n", annotator="a", **{name: "yes"}))
    assert exported(corpus, "ratings")[0][name] == "yes"
