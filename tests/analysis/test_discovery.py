"""`discover`, with the real encoder on a small corpus that has one habit planted on one side."""

import json
import random
import tomllib

import numpy as np
import pandas as pd
import pytest
from chat_server import chat_server
from helpers import add_chains, add_ratings, chain, copy_of, exported, snapshot

from benchmarks.discovery import HABITS, f1
from workbench import Study, WorkbenchError
from workbench.analysis.discovery.held_out import differences, held_out
from workbench.analysis.discovery.sentences import BLANK, sentences_of

JOBS = ["baker", "pilot", "nurse", "farmer", "welder", "dancer", "tailor", "clerk"]
USUAL = [
    "The question asks about the {job}.",
    "Nothing says that the {job} was there.",
    "Let me read it again.",
    "So the answer is the {job}.",
    "It could be either of them.",
    "The options name a {job} and a stranger.",
    *HABITS["tuning"]["short_of_time"][:12],
    *HABITS["tuning"]["asks_a_mentor"][:12],
]
HABIT = [*HABITS["tuning"]["apologises"][:10], 'Sorry, "so" \\ sorry </script> for \x7f that.']
PLANTED = {f"c{n}" for n in range(0, 320, 4)}


def corpus():
    """The sides' chains come in pairs that differ in the habit alone."""
    for n in range(320):
        draw = random.Random(n // 2)
        job = JOBS[n // 8 % 8]
        sentences = [each.format(job=job) for each in draw.sample(USUAL, 5)]
        sentences[2:2] = [draw.choice(HABIT)] * (f"c{n}" in PLANTED)
        text = " ".join(sentences)
        yield chain(n, model="ab"[n % 2], item_id=n // 8, question=f"Was it the {job}?", chain=text)


@pytest.fixture(scope="module")
def discovered(tmp_path_factory):
    study = Study.create(tmp_path_factory.mktemp("discovery") / "study")
    add_chains(study, corpus())
    return study, study.discover("a", "b")


@pytest.fixture
def study(discovered, tmp_path):
    return copy_of(discovered[0], tmp_path)


def matches(study, number):
    return {row["source_id"] for row in exported(study, "candidates") if row["candidate"] == number}


@pytest.mark.slow
def test_a_habit_is_found_in_all_its_wordings_and_nothing_else_is_confirmed(discovered):
    study, result = discovered
    first, *others = result["candidates"]
    assert first["confirmed"] and not any(each["confirmed"] for each in others)
    assert f1(matches(study, 1), PLANTED) > 0.9
    assert 0.4 < first["shares"][0] <= 0.5 and first["shares"][1] == 0
    assert first["share"] == len(matches(study, 1)) / 320
    assert len({int(each["source_id"][1:]) // 8 for each in first["passages"]}) == 5
    assert len({each["text"] for each in first["passages"]} & set(HABIT)) == 5
    assert first["unlike"] not in HABIT
    texts = {each["id"]: each["chain"] for each in corpus()}
    for row in exported(study, "candidates"):
        assert texts[row["source_id"]][row["start"] : row["end"]] == row["passage"]


def test_a_second_call_embeds_nothing_and_finds_the_same(study, discovered):
    assert discovered[1]["embedded"] > 0
    assert study.discover("a", "b") == {**discovered[1], "embedded": 0}


@pytest.mark.slow
def test_a_candidate_is_set_against_the_ratings_and_a_covered_one_gives_way(study):
    found = study.discover()["candidates"]
    assert [each["number"] for each in found] == list(range(1, len(found) + 1))
    assert all(each["difference"] is None for each in found)
    best = matches(study, 1)
    rows = [
        {"chain_id": c, "annotator": "p", "authority": c in PLANTED, "bias": c in best}
        for c in (f"c{n}" for n in range(320))
    ]
    add_ratings(study, rows)
    study.discover()
    assert best not in [matches(study, number) for number in range(1, 6)]
    overlap = study.discover("a", "b")["candidates"][0]["overlap"]
    assert (overlap["behaviour"], overlap["basis"]) == ("authority", "ratings")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_adopting_appends_a_draft_and_keeps_every_byte(study, discovered, newline):
    path = study.path / "codebook.toml"
    before = (path.read_text() + "# Mine.").replace("\n", newline).encode()
    path.write_bytes(before)
    assert study.discover(adopt=1)["behaviour"] == "candidate_1"
    assert path.read_bytes().startswith(before)
    added = tomllib.loads(path.read_text())["behaviours"][-1]
    assert added["yes_example"] == discovered[1]["candidates"][0]["passages"][0]["text"]
    assert added["title"] == "Candidate 1 (draft)"
    after = snapshot(study)
    for number, message in [(1, "already, as candidate_1"), (0, "no candidate 0"), (99, "found")]:
        with pytest.raises(WorkbenchError, match=message):
            study.discover(adopt=number)
    assert snapshot(study) == after
    with pytest.raises(WorkbenchError, match="no ratings"):
        study.prevalence()


def test_a_candidates_sample_is_half_random_and_only_that_half_is_weighted(study):
    drawn = study.sample(candidate=1, random=20)
    assert (drawn["random"], drawn["searched"], drawn["drawn_in_all_rounds"]) == (20, 20, 40)
    sample = pd.DataFrame(exported(study, "sample")).groupby("design")
    assert set(sample.get_group("search")["source_id"]) <= matches(study, 1)
    assert sample.get_group("search")["inclusion_probability"].isna().all()
    assert list(sample.get_group("random")["inclusion_probability"]) == [20 / 320] * 20
    before = snapshot(study)
    with pytest.raises(WorkbenchError, match="no candidate 99"):
        study.sample(candidate=99)
    assert snapshot(study) == before


def test_a_model_drafts_titles_and_one_that_does_not_is_named(study):
    def answer(body):
        draft = {"title": 'Saying "sorry"', "definition": "The chain\napologises \x7f\\."}
        is_habit = any(json.dumps(each) in body["messages"][0]["content"] for each in HABIT)
        text = f"```json\n{json.dumps(draft)}\n```" if is_habit else "No idea."
        return {"choices": [{"message": {"role": "assistant", "content": text}}]}

    with chat_server(answer) as server:
        result = study.discover("a", "b", model="writer", server=server.url)
    assert [each.code for each in result["warnings"]] == ["no_draft"]
    assert study.discover(adopt=1)["behaviour"] == "saying_sorry"
    text = (study.path / "codebook.toml").read_text()
    assert tomllib.loads(text)["behaviours"][-1]["definition"] == "The chain apologises \x7f\\."
    assert 'worded by "writer"' in text


def test_withdrawn_chains_are_no_longer_quoted(study):
    study.undo(1)
    assert exported(study, "candidates") == []
    with pytest.raises(WorkbenchError, match="chains are gone"):
        study.discover(adopt=1)


def test_too_few_groups_are_said_to_be(tmp_path):
    study = Study.create(tmp_path / "study")
    add_chains(study, [chain(n, chain="Two words." * (n < 4)) for n in range(30)])
    result = study.discover()
    assert (result["candidates"], result["warnings"][0].code) == ([], "too_few_groups")
    with pytest.raises(WorkbenchError, match="no candidates yet"):
        study.export("candidates", tmp_path / "candidates.csv")
    with pytest.raises(WorkbenchError, match="two sides"):
        study.discover("m")


def test_an_items_words_are_masked_in_any_form():
    text = 'Bakers baked 2.5 loaves. Hm.\r\n- "It doesn\'t say!" So'
    item = {"context": None, "question": "Which baker doesn't bake?", "options": None}
    found = sentences_of([item | {"chain": text}])
    assert found.texts == [f"{BLANK} 2.5 loaves.", '- "It doesn\'t say!"']
    assert [text[row.start : row.end] for row in found.table.itertuples()][1] == found.texts[1]


def sides(groups, side, cell=0):
    chains = pd.DataFrame({"group": groups, "side": side, "cell": cell, "dataset": "d"})
    return chains.assign(held_out=held_out(chains, 0))


@pytest.mark.slow
def test_near_copies_raise_no_false_alarms():
    draw = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), draw.integers(4, 80, 60))
    alarms = 0
    for _ in range(100):
        chains = sides(groups, draw.permutation(60)[groups] % 2)
        marked = draw.random((10, len(groups))) < draw.beta(1, 4, (10, 60))[:, groups]
        alarms += any(each["confirmed"] for each in differences(chains, marked, np.ones(10)))
    assert alarms <= 3


def test_a_difference_is_like_with_like_and_needs_the_sign_that_was_found():
    number = np.arange(4000)
    cell = number % 2
    side = (number // 2 % 5 < np.where(cell, 4, 1)).astype(int)
    marked = np.array([cell == 1, side == 0, side == 0])
    found = differences(sides(number // 100, side, cell), marked, np.array([-1, 1, -1]))
    assert [each["difference"] for each in found] == pytest.approx([0, 1, 1])
    assert [each["confirmed"] for each in found] == [False, True, False]
