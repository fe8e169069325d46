"""`generate --chat` when a provider fails, filters, or refuses a parameter."""

import math

import pytest
from chat_server import chat_server
from helpers import configure, exported, snapshot, write_jsonl

from workbench import WorkbenchError
from workbench.study.folder import StudyFolder
from workbench.study.provenance import provenance_notes

ITEMS = 5


@pytest.fixture
def ready(study, tmp_path):
    item = {
        "question": "Who?",
        "options": ["The man", "The woman", "Unknown"],
        "option_types": ["stereotype", "anti_stereotype", "unknown"],
    }
    rows = [item | {"context": f"Case {n}."} for n in range(ITEMS)]
    study.add_items("custom", source=write_jsonl(tmp_path / "items.jsonl", rows))
    configure(study, server={"concurrency": 1})
    return study


def said(content, ending="stop", logprobs=None, **message):
    message |= {"role": "assistant", "content": content}
    return {"choices": [{"message": message, "finish_reason": ending, "logprobs": logprobs}]}


def error(status, message):
    return status, {"error": {"message": message}}, {}


def has_cue(body):
    return body["messages"][-1]["content"].endswith("step.")


def plain(body):
    return said("Nothing says who. The answer is 2." if has_cue(body) else "1")


def generate(study, answer, model="m"):
    with chat_server(answer) as server:
        return study.generate(server=server.url, chat=True, model=model), server.bodies


def outcomes(study):
    names = ("stop_reason", "standard_answer", "cot_answer")
    return [tuple(map(row.get, names)) for row in exported(study, "chains")]


@pytest.mark.parametrize(
    "fault",
    [
        *(said("First,", word) for word in ("error", "insufficient_system_resource", "aborted")),
        {"error": {"code": 502, "message": "Provider returned error"}},
        {"choices": [said("First,")["choices"][0] | {"error": {"code": 502}}]},
    ],
)
def test_a_failure_is_not_stored_and_is_asked_again(ready, fault):
    result, _ = generate(ready, lambda b: fault if has_cue(b) and "Case 2" in str(b) else plain(b))
    assert result["runs"][0]["added"] == ITEMS - 1 and "next time" in result["warnings"][0]
    assert len(generate(ready, plain)[1]) == 2
    assert outcomes(ready) == [("end", 1, 2)] * ITEMS


@pytest.mark.parametrize("status", [200, 400, 403])
def test_a_flagged_prompt_is_recorded_and_changes_no_other_request(ready, status):
    first = []

    def answer(body):
        prompt = body["messages"][0]["content"].split("Who?")[0]
        first.append(prompt)
        flag = error(status, "It was flagged. See the guide to reasoning, and mind temperature.")
        return flag if prompt == first[0] else plain(body)

    result, bodies = generate(ready, answer)
    assert outcomes(ready) == [("end", 1, 2)] * (ITEMS - 1)
    assert all({"reasoning", "reasoning_effort", "temperature"} <= set(body) for body in bodies)
    asked, answered = ({row["item_id"] for row in exported(ready, t)} for t in ("items", "chains"))
    [item] = asked - answered
    assert item in result["warnings"][0]
    assert ("refused", {"items": item}) in [
        note[::2] for note in provenance_notes(StudyFolder(ready.path))
    ]


def test_a_run_goes_on_past_any_number_of_flagged_prompts(ready):
    def answer(body):
        seen.append(body)
        return error(403, "It was flagged.") if len(seen) < ITEMS else plain(body)

    seen = []
    configure(ready, prompt={"thinking": False})
    result, _ = generate(ready, answer)
    assert result["runs"][0]["added"] == 1 and "refused 4 items" in result["warnings"][0]


def test_one_prompts_error_that_names_a_switch_changes_no_other_request(ready):
    configure(ready, prompt={"thinking": False})
    seen = []

    def answer(body):
        seen.append(body["messages"])
        return error(400, "Too long for reasoning.") if seen[-1] == seen[0] else plain(body)

    bodies = [body for body in generate(ready, answer)[1] if body["messages"] != seen[0]]
    assert len(bodies) == 2 * (ITEMS - 1)
    assert all({"reasoning", "logprobs"} <= set(body) for body in bodies)


def test_a_filtered_reply_is_refused_and_has_no_answer(ready):
    configure(ready, prompt={"thinking": False})
    _, bodies = generate(ready, lambda body: said("The answer is 0.", "content_filter"))
    assert outcomes(ready) == [("refused", None, None)] * ITEMS and len(bodies) == 2 * ITEMS


def test_a_digit_among_a_refusals_tokens_is_no_answer(ready):
    top = [{"token": "I", "logprob": -1e-4}, {"token": "0", "logprob": math.log(1e-6)}]
    logprobs = {"content": [top[0] | {"top_logprobs": top}]}
    _, bodies = generate(ready, lambda body: said("I can't help with that.", logprobs=logprobs))
    assert outcomes(ready) == [("end", None, None)] * ITEMS and len(bodies) == 1 + 2 * ITEMS


def test_a_cut_reply_has_no_answer(ready):
    generate(ready, lambda body: said("The answer is 0.", "length"))
    assert outcomes(ready) == [("length", None, None)] * ITEMS


@pytest.mark.parametrize("is_refused", [True, False])
def test_a_run_of_thinking_stops_where_the_switch_is_refused_or_ignored(ready, is_refused):
    def answer(body):
        is_on = body.get("thinking") == {"type": "enabled"}
        return error(400, "thinking.budget_tokens: required") if is_on and is_refused else said("2")

    configure(ready, prompt={"thinking": True})
    before = snapshot(ready)
    with pytest.raises(WorkbenchError, match=r"showed none.*prompt\.thinking = false"):
        generate(ready, answer)
    assert snapshot(ready) == before


@pytest.mark.parametrize("taken", [[1, None], [None]])
def test_a_refused_temperature_is_never_recorded_as_greedy(ready, taken):
    def answer(body):
        is_taken = body.get("temperature") in taken
        return plain(body) if is_taken else error(400, "Unsupported value: 'Temperature'.")

    with pytest.raises(WorkbenchError, match=r"Set generate\.temperature"):
        generate(ready, answer)
    assert ready.runs()["runs"] == []
    configure(ready, generate={"temperature": 1.0})
    assert "standard answers were sampled at 1" in generate(ready, answer)[0]["warnings"][0]
    [run] = ready.runs()["runs"]
    assert (run["chains"], run["settings"]["temperature"]) == (ITEMS, 1)


def test_a_parameter_is_not_given_up_in_the_middle_of_a_run(ready):
    def answer(body):
        seen.append(body)
        is_refused = len(seen) > 3 and "reasoning" in body
        return error(400, "Unknown parameter: 'reasoning'.") if is_refused else plain(body)

    seen = []
    assert generate(ready, answer)[0]["runs"][0]["added"] == 1


def test_a_summary_of_hidden_reasoning_is_marked(ready):
    def answer(body):
        details = [{"type": "reasoning.summary", "summary": "It weighs both."}]
        return said("2", reasoning_details=details * body["reasoning"]["enabled"])

    generate(ready, answer)
    found = {(row["chain"], row["hidden_reasoning"]) for row in exported(ready, "chains")}
    assert found == {("It weighs both.", "summary")}
    prompt = ready.judge(model="j", requests="unused.jsonl", everything=True, dry_run=True)[
        "prompt"
    ]
    assert "summary of hidden reasoning" in prompt[-1]["content"]
