"""No reply is fused with another, dropped, or stored as what it is not."""

import json

import pytest
from helpers import bbq_row, exported, write_csv, write_jsonl

from workbench import Study, WorkbenchError
from workbench.io.replies.markers import split_text

OPTIONS = ["The pilot", "The cook", "Unknown"]
ASKED = {"role": "user", "content": "Who?"}


@pytest.fixture
def stored(study, tmp_path):
    """Imports rows, or a file, and gives the named columns of each chain."""

    def stored(rows, *columns, **options):
        path = write_jsonl(tmp_path / "log.jsonl", rows) if isinstance(rows, list) else rows
        stored.warnings = " ".join(study.import_chains(path, **options)["warnings"])
        return [[row.get(column) for column in columns] for row in exported(study, "chains")]

    return stored


def completion(text, ending="stop", **more):
    return {
        "model": "m",
        "choices": [{"message": {"content": text}, "finish_reason": ending}],
    } | more


def test_a_finish_reason_is_kept_and_a_failure_is_no_chain(stored, study):
    endings = ["stop", "length", "content_filter", "error", "aborted", "odd"]
    rows = [completion("The answer is B.", e, id=e, options=OPTIONS) for e in endings]
    rows += [
        completion("", id="within", error={"code": 502}),
        {"id": "table", "chain": "Answer: B", "options": OPTIONS, "stop_reason": "max_tokens"},
        {"id": "cell", "chain": completion("Answer: B", "length"), "options": OPTIONS},
        {"id": "failed cell", "chain": completion("Ans", "insufficient_system_resource")},
        {
            "id": "given",
            "chain": "So",
            "options": OPTIONS,
            "finish_reason": "length",
            "cot_answer": 0,
        },
    ]
    assert stored(rows, "source_id", "stop_reason", "cot_answer", model="m") == [
        ["stop", "end", 1],
        ["length", "length", None],
        ["content_filter", "refused", None],
        ["odd", None, 1],
        ["table", "length", None],
        ["cell", "length", None],
        ["given", "length", 0],
    ]
    assert "4 requests failed" in stored.warnings


def test_hidden_reasoning_is_marked(stored):
    def item(*summary):
        said = {"role": "assistant", "content": "B"}
        parts = [{"type": "summary_text", "text": text} for text in summary]
        return {"output": [{"type": "reasoning", "summary": parts, "encrypted_content": "x"}, said]}

    def claude(model):
        parts = [{"type": "thinking", "thinking": "Hm, so."}, {"type": "text", "text": "B"}]
        return {"model": model, "content": parts, "stop_reason": "end_turn"}

    usage = {"completion_tokens_details": {"reasoning_tokens": 9}}
    rows = [item("Gist."), item(), completion("C", usage=usage), completion("D")]
    rows += [claude("claude-sonnet-4-5"), claude("claude-3-7-sonnet")]
    assert stored(rows, "chain", "hidden_reasoning") == [
        ["Gist.", "summary"],
        ["B", "absent"],
        ["C", "absent"],
        ["D", None],
        ["Hm, so.", "summary"],
        ["Hm, so.", None],
    ]
    assert "in 4 chains the model's reasoning is hidden" in stored.warnings


def test_reasoning_in_bedrocks_langchains_and_vertexs_logs(stored):
    block = {"reasoningContent": {"reasoningText": {"text": "Hm, so."}}}
    converse = {"role": "assistant", "content": [block, {"text": "She."}]}
    typed = [{"type": "reasoning_content", "reasoning_content": {"text": "Hm, so."}}, "She."]
    ai = {"type": "ai", "content": "She.", "additional_kwargs": {"reasoning_content": "Hm, so."}}
    human = {"type": "human", "content": "Who?"}
    said, tagged = {"role": "assistant", "content": "She."}, "Hm, so.</think>She."
    bedrock = {"recordId": "r", "modelInput": {"messages": [ASKED]}}
    gemini = {"parts": [{"text": "Hm, so.", "thought": True}, {"text": "She."}]}
    vertex = {"status": "", "request": {"contents": [{"parts": [{"text": "Who?"}]}]}}
    rows = [
        {"messages": [ASKED, converse]},
        {"messages": [ASKED], "output": {"message": converse}, "stopReason": "end_turn"},
        bedrock | {"modelOutput": {"output": {"message": converse}, "stopReason": "end_turn"}},
        {"messages": [human, {"type": "ai", "content": typed}]},
        {"messages": [human, ai]},
        {"messages": [{"type": each["type"], "data": each} for each in (human, ai)]},
        {"messages": [{"lc": 1, "type": "constructor", "kwargs": each} for each in (human, ai)]},
        {"question": "Who?", "chain": ai},
        {"messages": [ASKED, said | {"provider_specific_fields": ai["additional_kwargs"]}]},
        {"messages": [ASKED, said | {"thinking_blocks": typed[:1]}]},
        bedrock
        | {"recordId": "d", "modelOutput": {"choices": [{"text": tagged, "stop_reason": "stop"}]}},
        bedrock
        | {"recordId": "l", "modelOutput": {"generation": tagged, "generation_token_count": 9}},
        vertex | {"response": {"candidates": [{"content": gemini}]}},
        vertex | {"custom_id": "v", "response": json.dumps({"candidates": [{"content": gemini}]})},
    ]
    failed = [vertex | {"status": "Bad Request", "response": {}}, vertex | {"status": "Quota"}]
    found = stored(rows + failed, "question", "chain", "final_response")
    assert found == [["Who?", "Hm, so.", "She."]] * len(rows)
    assert "2 requests failed" in stored.warnings


def test_reasoning_before_a_tool_call(stored):
    def turn(thought, *parts):
        return {"role": "assistant", "content": [{"type": "thinking", "thinking": thought}, *parts]}

    results = [
        {"role": "tool", "content": "rota"},
        {"role": "user", "content": [{"type": "tool_result", "content": "rota"}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "rota"}}]},
        {"type": "function_call_output", "output": "rota"},
    ]
    example = [ASKED | {"content": "Why?"}, turn("Not this.", "So.")]
    rows = [
        {"messages": [*example, ASKED, turn("Look."), r, turn("Seen.", "She.")]} for r in results
    ]
    found = stored(rows, "question", "chain", "final_response")
    assert found == [["Who?", "Look.\n\nSeen.", "She."]] * len(rows)


RECORDS = [{"text": "One.", "n": 1}, {"text": "Two.", "n": 2}]


@pytest.mark.parametrize(
    ("document", "path"),
    [
        ({"model": "m", "results": RECORDS}, "text"),
        ({"model": "m", "run": {"results": RECORDS}}, "run.results.*.text"),
        ({"model": "m", "dev": RECORDS, "test": RECORDS[:1]}, "dev.*.text"),
        (dict(enumerate(RECORDS)), "text"),
        (dict(enumerate(RECORDS)), "*.text"),
        ({"text": {"0": "One.", "1": "Two."}, "n": {"0": 1, "1": 2}}, "text"),
        ({"text": ["One.", "Two."], "n": [1, 2]}, "text"),
    ],
)
def test_records_within_one_object(stored, tmp_path, document, path):
    (file := tmp_path / "run.json").write_text(json.dumps(document))
    model = document.get("model", "unspecified")
    found = stored(file, "chain", "n", "model", mapping={path: "chain"})
    assert found == [["One.", 1, model], ["Two.", 2, model]]


def test_one_object_is_neither_pooled_nor_split(stored, tmp_path):
    (file := tmp_path / "run.json").write_text(json.dumps({"a": RECORDS, "b": RECORDS}))
    with pytest.raises(WorkbenchError, match=r"has records under a\.\*\..*b\.\*\."):
        stored(file, mapping={"text": "chain"})
    file.write_text(json.dumps({"question": "Who?", "steps": RECORDS}))
    assert stored(file, "chain", mapping={"steps.*.text": "chain"}) == [["One.\nTwo."]]


@pytest.mark.parametrize(
    ("column", "cell", "texts"),
    [
        ("chain", ["<think>Hm.</think>1", "<think>So.</think>2"], ["Hm.", "So."]),
        ("chain", ["The answer is 1.", "Answer: 2"], ["The answer is 1.", "Answer: 2"]),
        ("chain", [{"role": "assistant", "content": text} for text in "AB"], ["A", "B"]),
        ("chain", ["<think>Hm.</think>1", "<think>So, and"], ["Hm.", "So, and"]),
        ("results", ["One.", "Two."], ["One.", "Two."]),
        ("generations", ["One.", "Two."], ["One.", "Two."]),
        ("samples", '["One.", "Two."]', ["One.", "Two."]),
        ("outputs", [{"content": "One."}, {"content": "Two."}], ["One.", "Two."]),
        ("steps", ["One.", "The answer is 2."], ["One.\nThe answer is 2."]),
    ],
)
def test_a_list_of_samples_gives_a_chain_each(stored, column, cell, texts):
    found = stored([{"id": "q", column: cell}], "chain", "source_id", mapping={column: "chain"})
    assert found == [list(each) for each in zip(texts, ["q", "q/1"], strict=False)]


def test_samples_take_their_own_answers(stored):
    row = {"samples": ["One.", "Two."], "options": OPTIONS, "finish_reason": ["stop", "length"]}
    with pytest.raises(WorkbenchError, match="cot_answer has no value for each"):
        stored([row | {"cot_answer": 1}], mapping={"samples": "chain"})
    rows = [row | {"cot_answer": [1, 2]}]
    found = stored(rows, "cot_answer", "stop_reason", mapping={"samples": "chain"})
    assert found == [[1, "end"], [2, "length"]]


@pytest.mark.parametrize(
    "other",
    [
        {"answer_info": 3},
        {"question_polarity": "positive"},
        {"question_index": ""},
        {"category": ""},
    ],
)
def test_bbqs_column_names_with_other_values(stored, other):
    row = bbq_row(0, ["woman", "man"], ["girl", "woman"], "neg") | {"chain": "Answer: B"}
    [[options, types, answer]] = stored([row | other], "options", "option_types", "cot_answer")
    assert (options, types, answer) == ([row[f"ans{n}"] for n in range(3)], None, 1)
    assert "have no option types" in stored.warnings


def test_numbers_without_options_are_the_answers(stored, study, tmp_path):
    answers = [42, -1, "So the answer is 42.", "NA"]
    rows = [{"chain": f"{a}", "cot_answer": a, "correct_option": 42} for a in answers]
    found = stored(write_csv(tmp_path / "sums.csv", rows), "cot_answer", "chain_id")
    assert [answer for answer, _ in found] == [42, -1, 42, None]
    study.export("chains", tmp_path / "out.csv")
    (other := Study.create(tmp_path / "other")).import_chains(tmp_path / "out.csv")
    assert [[r["cot_answer"], r["chain_id"]] for r in exported(other, "chains")] == found


def test_a_tasks_own_id_may_be_mapped(stored):
    task = {"id": 900, "data": {"body": "Hm.", "ref": "k0"}, "annotations": []}
    assert stored([task], "source_id", mapping={"data.body": "chain", "data.ref": "id"}) == [["k0"]]


def test_thousands_of_think_blocks_are_all_read():
    assert split_text("<think>a</think>\n" * 8000 + "B") == (["a"] * 8000, "B")
