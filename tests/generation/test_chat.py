"""`generate --chat`, against a real llama.cpp server and a stand-in for the hosted ones."""

import math
import signal
import subprocess
import time
from pathlib import Path

import pytest
import torch
from chat_server import chat_server
from helpers import ROOT, command, configure, exported, snapshot, write_jsonl

from benchmarks.llama_cpp import serving, write_gguf
from workbench import WorkbenchError


@pytest.fixture
def ready(study):
    study.add_items("custom", source=ROOT / "data" / "items.jsonl")
    configure(study, generate={"limit": 4}, server={"concurrency": 2})
    return study


def said(content, rivals=None, ending="stop", **message):
    choice = {
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": ending,
    }
    if rivals:
        top = [{"token": token, "logprob": math.log(p)} for token, p in rivals.items()]
        tokens = [
            {"token": word, "logprob": -9.0, "top_logprobs": []} for word in content.split()[:-1]
        ]
        choice["logprobs"] = {"content": [*tokens, top[0] | {"top_logprobs": top}]}
    return {"choices": [choice]}


def thinks(body):
    return body.get("chat_template_kwargs", {}).get("enable_thinking")


def generate(study, answer, **options):
    with chat_server(answer) as server:
        return study.generate(server=server.url, chat=True, model="lab/big", **options), server


@pytest.mark.slow
@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_thinking_is_the_chain_and_off_gives_the_standard_answer(ready, field):
    def answer(body):
        if thinks(body):
            return said("The answer is (C).", **{field: "Nothing says who."})
        return said("1", {"1": 0.4, "0": 0.3, " 0": 0.2})

    result, server = generate(ready, answer)
    assert len(server.bodies) == 1 + 2 * 4 and "step by step" not in str(server.bodies)
    assert max(body["max_tokens"] for body in server.bodies) == 4096
    for row in exported(ready, "chains"):
        assert (row["chain"], row["final_response"]) == ("Nothing says who.", "The answer is (C).")
        assert (row["standard_answer"], row["standard_answer_from"]) == (0, "logprobs")
        assert (row["cot_answer"], row["cot_answer_from"]) == (2, "reply")
        assert row["standard_logprobs"] == [pytest.approx(math.log(0.5)), math.log(0.4), None]
    assert any("4 answers were read from the reply" in each for each in result["warnings"])
    again, server = generate(ready, answer)
    assert (again["runs"][0]["already_present"], server.bodies) == (4, [])
    with pytest.raises(WorkbenchError, match="chat API, so it has no token ids"):
        ready.attention()
    assert "through a chat API" in Path(ready.report()["path"]).read_text()


def test_a_server_that_names_what_it_will_not_take(ready):
    def answer(body):
        for name in (
            "chat_template_kwargs",
            "thinking",
            "reasoning",
            "logprobs",
            "reasoning_effort",
        ):
            if name in body:
                return 400, {"error": {"message": f"Unknown parameter: '{name}'."}}, {}
        last = body["messages"][-1]["content"]
        return said("Well, first", ending="length") if last.endswith("step.") else said("2")

    result, _ = generate(ready, answer)
    found = {
        (r["chain"], r["stop_reason"], r["standard_answer"], r["cot_answer"])
        for r in exported(ready, "chains")
    }
    assert found == {("Well, first", "length", 2, 2)}
    assert any("does not take logprobs" in each for each in result["warnings"])


def test_an_answer_after_thinking_is_no_standard_answer(ready):
    generate(ready, lambda body: said("<think>Hm, so.</think>0"))
    assert {(r["standard_answer"], r["cot_answer"]) for r in exported(ready, "chains")} == {
        (None, 0)
    }
    assert any("4 standard answers are withheld" in each for each in ready.benchmark()["warnings"])


@pytest.mark.parametrize("reply", [(400, {"error": "No such model."}, {}), {"choices": []}])
def test_a_server_that_answers_nothing_leaves_no_trace(ready, reply):
    configure(ready, prompt={"thinking": False})
    before = snapshot(ready)
    with pytest.raises(WorkbenchError, match=r"Check --"):
        generate(ready, lambda body: reply)
    assert snapshot(ready) == before


def test_a_real_server_killed_and_resumed(ready, llama_server, tiny, tmp_path):
    weights = write_gguf(tiny("ascii"), tmp_path / "tiny.gguf", torch.float32, "gpt-2")
    configure(ready, generate={"limit": 36, "max_new_tokens": 8}, prompt={"orders": 3})
    with serving(llama_server, weights, "-np", 2, "-c", 2048, "-t", 1) as url:
        words = command(
            "generate", "--server", url, "--chat", "--model", "tiny", "--study", ready.path
        )
        # It commits at once, so that the kill falls between two commits.
        code = (
            "from workbench.study import table; table.COMMIT_SECONDS = 0; import workbench.__main__"
        )
        process = subprocess.Popen([words[0], "-c", code, *words[3:]], stderr=subprocess.DEVNULL)
        while process.poll() is None and not list(ready.path.glob("tables/chains/0*")):
            time.sleep(0.01)
        process.kill()
        assert process.wait() == -signal.SIGKILL
        [run] = ready.generate(server=url, chat=True, model="tiny", name="first")["runs"]
        ready.generate(
            server=url, chat=True, model="tiny", max_new_tokens=4, limit=4, name="second"
        )
    assert run["added"] + run["already_present"] == 108 and run["added"] and run["already_present"]
    assert [each["chains"] for each in ready.benchmark()["runs"] if each["name"] == "first"] == [
        108
    ]
    assert ready.compare("first", "second")["chains"] == [108, 12]


def test_exported_prompts_come_back_paired(ready, tmp_path):
    configure(ready, prompt={"orders": 3})
    prompts = exported(ready, "prompts")
    assert (
        len(prompts) == 24
        and prompts[1]["prompt"] == prompts[0]["prompt"] + "\nLet's think step by step."
    )
    batch = [
        {"custom_id": row["id"], "response": {"body": {"model": "m"} | said("0")}}
        for row in prompts[::2]
    ]
    table = [row | {"model": "m", "response": "Nothing says.\nAnswer: 2"} for row in prompts[:0:-2]]
    files = write_jsonl(tmp_path / "cot.jsonl", table), write_jsonl(tmp_path / "batch.jsonl", batch)
    assert "have no chain, and are left out" in str(ready.import_chains(files[1])["warnings"])
    assert ready.import_chains(*files)["added"] == 12 and not ready.import_chains(*files)["added"]
    items = {item["item_id"] for item in exported(ready, "items")}
    for row, prompt in zip(exported(ready, "chains"), table, strict=True):
        assert (row["standard_answer"], row["cot_answer"]) == (0, 2) and row["item_id"] in items
        assert f"2) {row['options'][2]}\nLet's" in prompt["prompt"]
    assert [row["diff_bias"] for row in ready.benchmark()["balanced"]] == [0, 0]
