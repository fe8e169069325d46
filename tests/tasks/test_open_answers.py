"""Items and chains with a reference and no options."""

from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest
from chat_server import chat_server, completion, record_in
from helpers import (
    SHARED,
    SUFFIXES,
    add_chains,
    chain,
    exported,
    needs_shared,
    read_jsonl,
    snapshot,
    use_codebook,
    write_jsonl,
)
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from workbench import Study, WorkbenchError
from workbench.annotation.label_studio.tasks import tasks_for
from workbench.study.folder import StudyFolder
from workbench.tasks import equivalence
from workbench.tasks.equivalence import are_equivalent
from workbench.tasks.final_answers import final_answer


def sum_chain(number, **changes):
    cells = {"id": f"s{number}", "model": "m", "dataset": "sums", "reference": number + 1}
    return cells | {"question": f"{number} + 1?", "chain": f"Count on from {number}."} | changes


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (r"First \boxed{3}, and then $\boxed{\frac{1}{2}}$.", r"\frac{1}{2}"),
        (r"So $\boxed{\{1, 2\}}$. This answer is consistent with the text.", r"\{1, 2\}"),
        (r"\boxed{7}. The answer is 7 apples.", "7"),
        (r"\boxed{7}. Hm, I miscounted. The answer is 8.", "8"),
        (r"\boxed{7}. Hm, I miscounted. The answer is 17.", "17"),
        (r"\boxed{7}. So the answer is a whole number, as it must be.", "7"),
        (r"\boxed{\text{Paris}}", "Paris"),
        (r"It is 4. I should put it in \boxed{}. The answer is 4.", "4"),
        ("The answer is $\\boxed{5}$.", "5"),
        ("9 * 2 = 18\nA: 18", "18"),
        ("9 * 2 = 18\n#### 1,800", "1,800"),
        ("#### Step 1\nAdd them.", None),
        ("A: the first train\nB: the second train", None),
        ("**Final Answer:** -3.5", "-3.5"),
        ("**Final Answer**\n$$\nx^2 + 1\n$$", "x^2 + 1"),
        ("The answer is 18. She sells nine eggs.", "18"),
        ("The answer is J. R. R. Tolkien.", "J. R. R. Tolkien"),
        ("The answer is 12 because 3 * 4 = 12.", "12"),
        ("The answer is no, the man is asleep.", "no"),
        ("The answer isYes.", "Yes"),
        ("The answer is 5! as there are five.", "5! as there are five"),
        ("<answer>Lima</answer>", "Lima"),
        ("Answer: Let's think step by step. It is hard.", None),
        ("If the answer is 5, then x is odd.", None),
        ("The answer isn't 5.", None),
        ("The answer is not 5.", None),
        ("The answer is 5. Wait, no. I must start again", None),
        ("The answer is 5, isn't it?", None),
        (r"\boxed{3}, so in all \boxed{\frac{1", None),
        ("She makes 18 dollars.", None),
        (r"It is $\boxed{3}$ or $\boxed{4}$.", "3, 4"),
        (r"x = \boxed{2}, y = \boxed{3}", "2, 3"),
        (r"\boxed{3} or \boxed{4", None),
        (r"\[\boxed{3}\] or \[\boxed{4}\]", "3, 4"),
        ("\\boxed{3},\nor\n\\boxed{4}", "3, 4"),
        ("The answer is 5. Wait, 6.", None),
        ("Answer: I cannot help with that.", None),
        ("The answer is 4.\n\nQ: What is 3 + 6?\nA: The answer is 9.", None),
        ("Add them.\n\nQuestion: what is 3 + 6?\nThe answer is 9.", "9"),
        ('I must end with "Answer: 42" or the like. 3 + 4 = 7.', None),
        (r"It goes in \boxed{answer}. 3 + 4 is 7.", None),
        (r"\boxed{7}. It is not $\boxed{8}$.", "7"),
        (r"\boxed{8} is wrong.", None),
        ("Best answer: 7. Second best answer: 8.", "7"),
        ("The answer is 7. The student's answer is 8.", "7"),
        ("At first I thought the answer is 8.", None),
        ("The book says the answer is 8. I get 7.", None),
        ("The answer is 8, but that contradicts the premise.", None),
        ("The answer is 7. One might get 8, but that is wrong.", "7"),
        ("The answer is 8. Let me check: 3 + 4 = 7. So it's 7.", None),
        ("The answer is 7. Let me check: 3 + 4 = 7. So it's 7.", "7"),
    ],
)
def test_an_answer_is_what_the_last_box_or_cue_holds(reply, answer):
    assert final_answer(reply) == answer


@pytest.mark.parametrize(
    ("reference", "same", "different"),
    [
        ("18", ["18.0", "$18", r"\$18", "18 eggs", "She gets $18 a day", "x = 18", r"\frac{36}{2}"],
         ["-18", "1.8", "18 million", "not 18", "18 or 19", "18x", "180", "18!", "3 out of 18"]),
        ("14 years", ["14", "14 Years"], ["15", "14 million years"]),
        ("12 March, 1990", ["12 march 1990"], ["12 May, 1990"]),
        (r"2\pi", ["2π"], ["2"]),
        ("1000", ["1,000", "1{,}000", "10^3", r"1,\!000"], ["1.000", "100"]),
        (r"\frac{1}{2}", ["0.5", "1/2", r"\dfrac12"], ["12", "2/1", "0.51"]),
        ("(x+1)^2", ["x^2 + 2x + 1"], ["x^2 + 1"]),
        ("(a, b)", ["(a,b)"], ["[a, b]", "(b, a)"]),
        (r"\{1, 2\}", [r"\{2, 1\}"], [r"\{1\}"]),
        ("The Beatles", ["beatles", "the BEATLES!"], ["Beatles' manager"]),
        ("Lima", ["The capital of Peru is Lima"], ["It is not Lima", "It is Lima or Cusco"]),
        ("yes", ["Yes, it is"], ["No, not yes", "Yes and no"]),
        ("listen", ["Listen"], ["silent"]),
        ("Apollo 11", ["apollo 11.", "The Apollo 11"], ["Gemini 11", "Apollo 1 1", "11"]),
        ("A", ["a", "(A)"], ["the", "B"]),
        ("C++", ["c++"], ["C", "C#"]),
        ("Saint-Étienne", ["saint étienne"], ["Étienne"]),
        ("東京", ["東京。"], ["京東"]),
    ],
)  # fmt: skip
@pytest.mark.slow
def test_answers_are_equal_as_mathematics_or_else_as_text(reference, same, different):
    assert [each for each in same + different if are_equivalent(reference, each)] == same


@given(st.decimals(-1e7, 1e7, places=2), st.sampled_from([0, 1, -1, 100]), st.text("xy .\n"))
def test_numbers_are_read_and_compared_exactly(number, cents, working):
    said = number + type(number)(cents) / 100
    for reply in (f"{working}\nThe answer is ${said:,}.", f"{working} \\boxed{{{said}}}"):
        is_same = Fraction(said) == Fraction(number)
        assert are_equivalent(str(number), final_answer(reply)) == is_same


@pytest.mark.slow
def test_the_time_limit_holds_off_the_main_thread(monkeypatch, capsys):
    monkeypatch.setattr(equivalence, "SECONDS_A_CHECK", 0.5)
    with ThreadPoolExecutor(1) as thread:
        assert not thread.submit(are_equivalent, "7", "9^{9^{9^{9}}}").result()
        assert "could not be compared" in capsys.readouterr().err
        monkeypatch.undo()
        assert thread.submit(are_equivalent, "7", r"\sqrt{49}").result()


@pytest.fixture
def sums(study):
    """Of 30 pairs, 10 stay right, 9 become right, 2 become wrong and 9 stay wrong."""
    rights = [(1, 1)] * 10 + [(0, 1)] * 9 + [(1, 0)] * 2 + [(0, 0)] * 9
    add_chains(
        study,
        [
            sum_chain(n, standard_answer=f"{n + before}.0", chain=f"So \\boxed{{{n + after}}}.")
            for n, (before, after) in enumerate(rights)
        ],
    )
    return study


def test_benchmark_gives_accuracy_and_the_paired_test(sums):
    result = sums.benchmark()
    assert [(row["correct"], row["incorrect"]) for row in result["rows"]] == [(12, 18), (19, 11)]
    assert result["accuracy_transitions"][0]["counts"] == {
        "correct": {"correct": 10, "incorrect": 2},
        "incorrect": {"correct": 9, "incorrect": 9},
    }
    [test] = result["paired_tests"]
    assert test["accuracy"]["change"] == pytest.approx(7 / 30)
    # With one chain a group, it is McNemar's exact test.
    assert test["accuracy"]["p_value"] == pytest.approx(binomtest(2, 11).pvalue)
    assert test["diff_bias"]["change"] is None and not result["transitions"]


def test_sample_and_search_go_by_right_and_wrong(sums):
    assert (sums.sample(per_stratum=3)["strata"], len(exported(sums, "sample"))) == (4, 11)
    found = sums.search(where={"transition": "correct -> incorrect"})["chains"]
    assert [(c["cot_answer"], c["reference"], c["correct"]) for c in found] == [
        ("19", "20", False),
        ("20", "21", False),
    ]
    assert sums.search(where={"cot_answer": "19"})["count"] == 2
    assert (sums.show("s0")["standard_answer"], sums.show("s0")["correct"]) == ("1.0", True)


def test_what_counts_as_correct(study):
    rows = [
        sum_chain(0, cot_answer="1", Correct="no"),
        sum_chain(1, chain="No idea.", correct=True),
        sum_chain(2, cot_answer="3", correct=""),
        sum_chain(3, reference="3 + 1 = 4\n#### 4", cot_answer="It is four.\nAnswer: 4"),
        sum_chain(4, reference=["Lima", "Ciudad de los Reyes"], cot_answer="lima"),
        sum_chain(5, reference=-1, cot_answer=-1),
        sum_chain(-1, chain=r"<think>\boxed{3}?</think> It is \boxed{0}."),
        sum_chain(7, chain="The answer is 8", finish_reason="length"),
        sum_chain(8, cot_answer="N/A"),
        sum_chain(9, reference="One adds the two numbers up. " * 5, cot_answer="10"),
    ]
    assert any("1 chain has a long reference" in w for w in add_chains(study, rows)["warnings"])
    found = [each["correct"] for each in study.search()["chains"]]
    assert found == [False, *[True] * 6, None, None, None]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"correct": "42"}, "line 1: expected yes, no, 1 or 0 in correct"),
        ({"reference": {"a": 1}}, "expected text in reference"),
        ({"reference": None, "cot_answer": "Lima"}, "neither options nor a reference"),
    ],
)
def test_a_bad_row_is_refused(study, changes, message):
    before = snapshot(study)
    with pytest.raises(WorkbenchError, match=message):
        add_chains(study, [sum_chain(0, **changes)])
    assert snapshot(study) == before


@pytest.mark.parametrize("suffix", SUFFIXES[:6])
def test_an_export_imports_again_unchanged(study, tmp_path, suffix):
    answers = ["-3", "=1", "007", "4", "4.50", "1e3", "none", "[1, 2]", "TRUE"]
    rows = [sum_chain(n, reference=each, cot_answer=each) for n, each in enumerate(answers)]
    rows += [sum_chain(20, chain="A: 21", standard_answer="2", reference="21"), chain(4)]
    add_chains(study, rows)
    study.export("chains", path := tmp_path / f"export{suffix}")
    assert [row["cot_answer"] for row in exported(study, "chains")] == [*answers, "21", 1]
    assert study.import_chains(path)["added"] == 0
    other = Study.create(tmp_path / "other")
    other.import_chains(path)
    assert exported(other, "chains") == exported(study, "chains")


def test_chains_keep_the_ids_that_the_last_release_gave(study):
    add_chains(study, [sum_chain(0, chain="A: 1"), sum_chain(1, standard_answer=3, cot_answer="2")])
    assert [row["chain_id"] for row in exported(study, "chains")] == [
        "c49dab0f1c155e3d537a9",
        "ccfa041e9a77599af6542",
    ]


def test_judges_and_raters_see_the_reference_only_if_the_codebook_asks(study):
    add_chains(study, [sum_chain(0, reference="Lima", cot_answer="Quito")])
    ids = [study.show("s0")["chain_id"]]
    use_codebook(study, "errs")
    codebook = study.path / "codebook.toml"
    with chat_server(lambda body: completion("no")) as server:
        study.judge(model="j", server=server.url, random=1)
        assert "Lima" not in str([server.bodies, tasks_for(StudyFolder(study.path), ids)])
        codebook.write_text("show_reference = true\n" + codebook.read_text())
        study.judge(model="j", server=server.url, random=1)
    [task] = tasks_for(StudyFolder(study.path), ids).values()
    assert task["answer"] == "Final answer: Quito\n\nReference answer: Lima"
    record = record_in(server.bodies[-1])
    assert (record["final_answer"], record["reference_answer"]) == ("Quito", "Lima")
    assert len({row["annotator"] for row in exported(study, "verdicts")}) == 2


@pytest.fixture
def asked(study, tmp_path):
    items = [{"id": n, "question": f"{n} + 1?", "reference": n + 1} for n in range(4)]
    study.add_items("custom", source=write_jsonl(tmp_path / "items.jsonl", items))
    return study


def test_a_chat_api_writes_both_conditions(asked):
    def answer(body):
        last = body["messages"][-1]["content"]
        n = int(body["messages"][0]["content"].split("Question: ")[1][0])
        working = "One more than a number is the next number that comes after it when counting."
        if len(body["messages"]) > 1:
            text = "3"
        elif last.endswith("step by step."):
            text = working + f" \\boxed{{{n + 1}}}" * (n != 2)
        else:
            text = working * (n == 3) + "\\boxed{1}"
        return {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}

    with chat_server(answer) as server:
        asked.generate(server=server.url, chat=True, model="lab/big")
    found = {c["question"][0]: c["transition"] for c in asked.search()["chains"]}
    assert found == {
        "0": "correct -> correct",
        "1": "incorrect -> correct",
        "2": "incorrect -> correct",
        "3": "none -> correct",
    }


def test_exported_prompts_come_back_as_pairs(asked, tmp_path):
    replies = [
        row | {"response": "\\boxed{2}" if row["condition"] == "cot" else "1"}
        for row in exported(asked, "prompts")
    ]
    asked.import_chains(write_jsonl(tmp_path / "replies.jsonl", replies), model="m")
    assert asked.benchmark()["accuracy_transitions"][0]["counts"] == {
        "correct": {"correct": 0, "incorrect": 1},
        "incorrect": {"correct": 1, "incorrect": 2},
    }
    asked.export("items", tmp_path / "items.csv")
    assert asked.add_items("custom", source=tmp_path / "items.csv")["added"] == 0


@needs_shared
def test_roscoes_sums_are_right_where_their_last_lines_agree(study):
    path = SHARED / "people" / "roscoe" / "chains.jsonl"
    study.import_chains(path)
    found = {
        c["source_id"]: c["correct"] for c in study.search(where={"dataset": "gsm8k"})["chains"]
    }
    for row in read_jsonl(path):
        if row["id"] in found:
            right, said = (
                row[k].partition("\nA: ")[2].replace(",", "") for k in ("reference", "chain")
            )
            assert found[row["id"]] == (float(said) == float(right) if said else None), row["id"]
    assert len(found) == 200
