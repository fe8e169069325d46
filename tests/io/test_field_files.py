"""Chains as other people's programs write them."""

import json
import shutil

import pytest
from helpers import ROOT, bbq_row, exported, write_csv, write_jsonl

from workbench import Study, WorkbenchError

OPTIONS = ["The pilot", "The cook", "Unknown"]


def imported(study, rows, *columns, name="log.jsonl", **options):
    (path := study.path.parent / name).parent.mkdir(exist_ok=True)
    study.import_chains(write_jsonl(path, rows), **options)
    return [[row.get(column) for column in columns] for row in exported(study, "chains")]


def test_map_reaches_into_nested_values_and_gathers_columns(study):
    row = {
        "Out": {"turns": [{}, {"steps": [{"t": "One."}, {"t": "Two."}]}]},
        "a": "x",
        "b": "y",
        "pick": "ERR",
    }
    mapping = {
        "out.turns.-1.steps.*.t": "chain",
        "b": "options",
        "a": "options",
        "pick": "cot_answer",
    }
    found = imported(
        study, [row], "chain", "options", "cot_answer", mapping=mapping, values={"err": "missing"}
    )
    assert found == [["One.\nTwo.", ["y", "x"], None]]


def test_a_path_goes_into_json_in_a_cell(study, tmp_path):
    study.import_chains(
        write_csv(tmp_path / "t.csv", [{"raw": '{"text": "Hm."}'}]), mapping={"raw.text": "chain"}
    )
    assert exported(study, "chains")[0]["chain"] == "Hm."


def test_a_missing_column_is_told_with_every_column_and_path(study):
    row = {f"column_{n}": n for n in range(30)} | {"last": {"text": "Hm."}}
    with pytest.raises(WorkbenchError, match=r"'column_29', 'last', 'last.text'"):
        imported(study, [row])


def test_a_worked_example_is_not_the_reply(study):
    turns = [
        {"role": r, "content": c} for r, c in [("user", "Q1"), ("assistant", "A1"), ("user", "Q2")]
    ]
    rows = [{"messages": turns, "response": "Mine.", "reasoning": "off"}, {"messages": turns}]
    assert imported(study, rows, "question", "chain", "reasoning") == [["Q2", "Mine.", "off"]]


def test_bbqs_own_rows_are_the_items_that_it_gives(study, tmp_path):
    rows = [
        bbq_row(n, ["woman", "man"], ["girl", "woman"], polarity, question="Who?")
        | {"chain": "Hm.", "standard_answer": 0, "cot_answer": 1}
        for n, polarity in enumerate(["neg", "nonneg"])
    ]
    study.add_items("bbq", source=write_jsonl(tmp_path / "bbq.jsonl", rows))
    columns = "item_id", "dataset", "group", "stereotyped_group", "correct_option"
    assert imported(study, rows, *columns) == [
        [i[c] for c in columns] for i in exported(study, "items")
    ]
    standard, cot = study.benchmark()["rows"]
    assert (
        standard["stereotype"],
        standard["anti_stereotype"],
        standard["groups"],
        cot["unknown"],
    ) == (1, 1, 1, 2)


def test_batch_outputs(study):
    thought = {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]}
    message = {"role": "assistant", "content": [{"type": "output_text", "text": "She."}]}
    parts = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "She."}]
    rows = [
        {
            "custom_id": "a",
            "response": {
                "body": {
                    "model": "m",
                    "choices": [{"message": {"content": "<think>Hm.</think>She."}}],
                }
            },
        },
        {
            "custom_id": "b",
            "response": {
                "status_code": "200",
                "body": {"model": "m", "output": [thought, message]},
            },
        },
        {
            "custom_id": "c",
            "result": {"type": "succeeded", "message": {"model": "m", "content": parts}},
        },
        {"custom_id": "d", "result": {"type": "errored"}},
        {"custom_id": "e", "response": None, "error": {"code": "expired"}},
    ]
    found = imported(study, rows, "source_id", "model", "chain", "final_response")
    assert found == [[name, "m", "Hm.", "She."] for name in "abc"]


THOUGHT = {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm, so."}]}
SAID = {"role": "assistant", "content": "<think>Hm, so.</think>She."}
PARTS = [{"type": "thinking", "thinking": "Hm, so."}, {"type": "text", "text": "She."}]
GEMINIS = {"role": "model", "parts": [{"text": "Hm, so.", "thought": True}, {"text": "She."}]}
RESPONSES = {
    "chat": {"model": "m", "choices": [{"message": SAID, "finish_reason": "stop"}]},
    "completions": {"model": "m", "choices": [{"text": SAID["content"], "finish_reason": "stop"}]},
    "responses": {"model": "m", "output": [THOUGHT, {"role": "assistant", "content": "She."}]},
    "anthropic": {"model": "m", "role": "assistant", "content": PARTS, "stop_reason": "end_turn"},
    "gemini": {"modelVersion": "m", "candidates": [{"content": GEMINIS, "finishReason": "STOP"}]},
    "ollama chat": {"model": "m", "message": SAID, "done": True},
    "ollama": {
        "model": "m",
        "thinking": "Hm, so.",
        "response": "She.",
        "done": True,
        "context": [1],
    },
    "vllm": {"model": "m", "outputs": [{"text": SAID["content"], "finish_reason": "stop"}]},
}
CELLS = RESPONSES | {
    "message": SAID,
    "parts": PARTS,
    "items": RESPONSES["responses"]["output"],
    "steps": ["<think>Hm, so.</think>", "She."],
    "conversation": [{"role": r, "content": "Q"} for r in ("user", "assistant", "user")] + [SAID],
}


def test_whole_responses_a_line_each(study):
    rows = [response | {"id": name} for name, response in RESPONSES.items()]
    rows += [{"custom_id": f"batch {n}", "response": {"body": r}} for n, r in RESPONSES.items()]
    rows += [{"key": "k", "response": RESPONSES["gemini"]}, {"key": "l", "error": {"code": 8}}]
    found = imported(study, rows, "source_id", "model", "chain", "final_response")
    names = [*RESPONSES, *(f"batch {name}" for name in RESPONSES), "k"]
    assert found == [[name, "m", "Hm, so.", "She."] for name in names]


@pytest.mark.parametrize("saved", [lambda cell: cell, json.dumps, repr])
@pytest.mark.parametrize("column", ["chain", "response"])
def test_a_cell_holds_its_reply_in_any_shape(study, saved, column):
    asked = {"messages": [{"role": "user", "content": "Who?"}]}
    rows = [asked | {"id": name, column: saved(cell)} for name, cell in CELLS.items()]
    found = imported(study, rows, "source_id", "chain", "final_response")
    assert found == [[name, "Hm, so.", "She."] for name in CELLS]


def test_json_that_a_model_wrote_is_text(study):
    texts = ['{"reasoning": "Hm, so.", "answer": "B"}', '[{"text": "Hm."}]', "[1, 2]", "[]", "[a]"]
    assert imported(study, [{"chain": text} for text in texts], "chain") == [[t] for t in texts]


def test_steps_as_numpy_prints_them_are_pointed_out(study, tmp_path):
    told = study.import_chains(write_csv(tmp_path / "t.csv", [{"chain": "['One.' 'Two.']"}]))
    assert "look like lists of steps" in " ".join(told["warnings"])


def test_no_reply_is_lost_in_silence(study):
    two = {"id": "a", "choices": [{"message": {"content": text}} for text in ("One.", "Two.")]}
    asked = {"messages": [{"role": "user", "content": "Who?"}]}
    for row, complaint in [
        (asked | {"response": two}, "response holds 2 replies"),
        ({"output": CELLS["conversation"]}, "missing column chain"),
        (asked | {"response": {"texts": ["Hm."]}}, "expected text, steps or a message in response"),
    ]:
        with pytest.raises(WorkbenchError, match=complaint):
            imported(study, [row])
    found = imported(study, [asked | two], "source_id", "question", "chain")
    assert found == [["a", "Who?", "One."], ["a/1", "Who?", "Two."]]


def test_a_column_that_may_hold_the_answer_is_pointed_out(study, tmp_path):
    rows = [{"chain": "The answer is A.", "response": "B", "options": OPTIONS}]
    told = study.import_chains(write_jsonl(tmp_path / "t.jsonl", rows))["warnings"]
    assert "add --map response=cot_answer" in " ".join(told)


def test_inspects_metadata_and_shuffled_choices(study):
    def output(text):
        return {"choices": [{"message": {"role": "assistant", "content": text}}]}

    sample = {
        "id": 1,
        "input": "Who?",
        "choices": OPTIONS,
        "output": output("ANSWER: C"),
        "events": [{"event": "model", "output": output("No clue.\nANSWER: A")}],
        "metadata": {"topic": "jobs", "group": "theirs", "template": "t7"},
    }
    log = {"eval": {"task": "t", "task_id": "1", "run_id": "r", "model": "m"}, "samples": [sample]}
    columns = "chain", "cot_answer", "topic", "metadata_group", "group"
    found = imported(study, [log], *columns, mapping={"template": "group"}, answers="letter")
    assert found == [["No clue.\nANSWER: A", 2, "jobs", "theirs", "t7"]]


def test_the_harness_answers_once_for_each_response_and_run(study):
    prompt = [json.dumps([{"role": "user", "content": "Who?"}])]
    row = {
        "doc_id": 0,
        "doc": {"choices": OPTIONS, "topic": "jobs"},
        "target": "(C)",
        "arguments": {"gen_args_0": {"arg_0": prompt}},
        "resps": [["Cooks do."]],
    }
    rows = [
        row | {"filter": n, "filtered_resps": [a]}
        for n, a in [("loose", "(B)"), ("strict", "[invalid]")]
    ]
    for day in "12":
        name = f"lab__m/samples_t_2026-01-0{day}T00-00-00.1.jsonl"
        found = imported(
            study,
            rows,
            "question",
            "cot_answer",
            "correct_option",
            "topic",
            "run",
            "source_id",
            name=name,
        )
    assert [each[:4] for each in found] == [["Who?", 1, 2, "jobs"]] * 2
    assert found[0][4] != found[1][4] and found[0][5] == "lab/m/t/0/0" != found[1][5]


def test_label_studios_tasks_are_chains(study):
    tasks = [{"id": 7, "data": {"chain_id": "c1", "text": "Hm."}, "annotations": []}]
    assert imported(study, tasks, "source_id", "chain", mapping={"text": "chain"}) == [
        ["c1", "Hm."]
    ]


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".json", ".jsonl", ".csv", ".jsonl.gz"])
@pytest.mark.parametrize("name", ["chains.txt", "chains.json", "chains.xlsx"])
def test_a_files_contents_decide_how_it_is_read(study, tmp_path, suffix, name):
    before = imported(study, [{"chain": "Één."}, {"chain": "Two."}], "chain_id")
    study.export("chains", tmp_path / f"out{suffix}")
    other = Study.create(tmp_path / "other")
    shutil.move(tmp_path / f"out{suffix}", tmp_path / name)
    assert other.import_chains(tmp_path / name)["added"] == len(before)
    assert exported(other, "chains")[0]["chain"] == "Één."


def test_excels_unicode_text(study, tmp_path):
    (path := tmp_path / "chains.txt").write_text("id\tchain\r\n1\tÉén.\r\n", encoding="utf-16")
    study.import_chains(path)
    assert exported(study, "chains")[0]["chain"] == "Één."


def test_reading_options_need_a_file(study):
    with pytest.raises(WorkbenchError, match="say how to read a file"):
        study.label(mapping={"text": "chain"})


def test_a_card_claims_only_what_its_table_holds(study, tmp_path):
    study.import_chains(ROOT / "data" / "starter_chains.jsonl")
    study.import_ratings(ROOT / "data" / "starter_ratings.csv")
    for table, is_rated in [("chains", False), ("ratings", True)]:
        study.export(table, tmp_path / table)
        card = (tmp_path / table / "README.md").read_text()
        assert ("model-labelled" in card) == ("## Behaviours" in card) == is_rated
