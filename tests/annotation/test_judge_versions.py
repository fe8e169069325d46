"""A judge is one rater, whatever prompts it has been given."""

import pytest
from chat_server import chat_server, completion, record_in
from helpers import add_chains, chain, exported, reword, use_codebook, write_jsonl

from workbench import Study, WorkbenchError

PLAIN, WITH_EXAMPLE = 'Shows cites."', 'Shows cites."\nyes_example = "Anything"'


@pytest.fixture
def study(study):
    use_codebook(study, "cites", "hedges")
    add_chains(study, [chain(n, chain=f"Case {n}." + " So." * (n % 4 == 0)) for n in range(12)])
    return study


def judge(study, **options):
    def answer(body):
        is_yes = "Anything" in body["messages"][-1]["content"] or "So." in record_in(body)["chain"]
        return completion("yes" if is_yes else "no")

    with chat_server(answer) as server:
        return study.judge(model="j", server=server.url, **options or {"everything": True})


def yeses(study, name):
    return sum(row[name] or 0 for row in exported(study, "consensus"))


@pytest.mark.slow
def test_a_prompt_that_was_taken_back_has_no_say(study):
    first = judge(study)["annotator"]
    reword(study, PLAIN, WITH_EXAMPLE)
    with pytest.raises(WorkbenchError, match=f"as it is now.*{first}"):
        study.prevalence(judge="j")
    second = judge(study)["annotator"]
    assert (study.prevalence(judge="j")["judge"], yeses(study, "cites")) == (second, 12)
    reword(study, WITH_EXAMPLE, PLAIN)
    result = study.prevalence(judge="j")
    assert (result["judge"], result["overall"]["cites"]["raw"]) == (first, 0.25)
    assert (yeses(study, "cites"), study.agreement()["annotators"]) == (3, [first])
    assert study.prevalence(judge=second)["overall"]["cites"]["raw"] == 1


@pytest.mark.slow
def test_chains_that_only_an_abandoned_prompt_rated_have_no_label_from_it(study):
    judge(study, random=4)
    reword(study, PLAIN, WITH_EXAMPLE)
    judge(study)
    reword(study, WITH_EXAMPLE, PLAIN)
    rows = exported(study, "consensus")
    assert [sum(row[name] is not None for row in rows) for name in ("cites", "hedges")] == [4, 12]


@pytest.mark.slow
def test_another_behaviours_new_definition_leaves_the_judge_usable(study):
    first = judge(study)["annotator"]
    reword(study, "Shows hedges.", "Hedges a lot.")
    assert study.prevalence(judge="j")["judge"] == first


@pytest.mark.slow
@pytest.mark.parametrize("is_imported", [False, True])
def test_a_copied_verdict_is_no_second_rater(study, tmp_path, is_imported):
    study.sample(random=12)
    judge(study)
    reword(study, PLAIN, WITH_EXAMPLE)
    name = judge(study)["annotator"]
    if is_imported:
        ratings = write_jsonl(tmp_path / "ratings.jsonl", exported(study, "ratings"))
        chains = write_jsonl(tmp_path / "chains.jsonl", exported(study, "chains"))
        codebook = (study.path / "codebook.toml").read_text()
        study = Study.create(tmp_path / "other")
        (study.path / "codebook.toml").write_text(codebook)
        study.import_chains(chains)
        study.sample(random=12)
        assert study.import_ratings(ratings)["added"] == 48
    result = study.agreement()
    assert (result["annotators"], result["mean_kappa"]) == ([name], None)
    assert [each["kappa"] for each in result["rounds"]] == [None, None]
    assert {row["hedges_basis"] for row in exported(study, "consensus")} == {"single"}
