"""`judge` when a provider fails, filters, or refuses a parameter, live and in batches."""

from pathlib import Path

import pytest
from chat_server import chat_server, completion, record_in
from helpers import (
    add_chains,
    chain,
    configure,
    exported,
    read_jsonl,
    snapshot,
    use_codebook,
    write_jsonl,
)
from huggingface_hub import constants

from workbench import WorkbenchError

SIZE = 4
FLAGGED = {"error": {"message": "j requires moderation, and your input was flagged."}}
FAULTS = [
    (200, {"error": {"code": 502, "message": "Provider returned error"}}, None),
    (200, completion("yes", finish_reason="error"), None),
    (200, completion("yes", finish_reason="insufficient_system_resource"), None),
    (200, {"choices": []}, None),
    (400, {"error": {"message": "The prompt is too long."}}, None),
    (403, FLAGGED, "refused"),
    (400, {"error": {"code": "content_filter", "message": "Filtered."}}, "refused"),
    (200, completion("yes", finish_reason="content_filter"), "refused"),
    (200, completion("", message={"content": "I can't help with that."}), "refused"),
    (200, completion("yes", finish_reason="length"), "unreadable"),
]


@pytest.fixture
def study(study):
    use_codebook(study, "cites")
    add_chains(study, [chain(n, chain=f"Case {n}.") for n in range(SIZE)])
    configure(study, judge={"concurrency": 1})
    return study


def judge(study, answer=lambda body: completion("no"), model="j", **options):
    with chat_server(answer) as server:
        return study.judge(
            model=model, server=server.url, everything=True, **options
        ), server.bodies


def batch(study, path, model="j", **options):
    study.judge(model=model, requests=path, **options or {"everything": True})
    return read_jsonl(path)


def parameters(body):
    return {name: value for name, value in body.items() if name != "messages"}


@pytest.mark.slow
@pytest.mark.parametrize("is_batch", [False, True])
@pytest.mark.parametrize(("status", "fault", "stored"), FAULTS)
def test_a_failure_is_asked_again_and_a_refusal_is_kept(
    study, tmp_path, is_batch, status, fault, stored
):
    def answer(body):
        is_first = record_in(body)["chain"] == "Case 0."
        return (status, fault, {}) if is_first else (200, completion("no"), {})

    if is_batch:
        output = [
            {"custom_id": row["custom_id"], "response": {"status_code": code, "body": body}}
            for row in batch(study, tmp_path / "in.jsonl")
            for code, body, _ in [answer(row["body"])]
        ]
        result = study.judge(replies=write_jsonl(tmp_path / "out.jsonl", output))
    else:
        result, _ = judge(study, answer)
    assert (result["added"], result["failed"]) == (SIZE - 1, stored is None)
    statuses = {row["source_id"]: row["status"] for row in exported(study, "verdicts")}
    assert statuses.get("c0") == stored
    assert len(judge(study)[1]) == (stored is None)


def test_a_refusal_that_a_verdict_quotes_is_no_refusal(study):
    assert judge(study, lambda body: completion("yes", "I can't help."))[0]["added"] == SIZE


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (403, "You are not allowed to request logprobs from this model"),
        (400, "Logprobs is not enabled"),
        (500, "log probabilities are not implemented"),
        (200, "Unknown name 'topLogprobs'"),
        (422, "Extra inputs are not permitted"),
    ],
)
def test_logprobs_go_however_they_are_refused(study, status, words):
    refusal = status, {"error": {"message": words}}, {}
    result, bodies = judge(study, lambda body: refusal if "logprobs" in body else completion("no"))
    assert (result["added"], len(bodies)) == (SIZE, SIZE + 1)
    assert all(body["temperature"] == 0 for body in bodies)


def test_a_wrong_key_is_blamed(study):
    with pytest.raises(WorkbenchError, match=r"key in WORKBENCH_SERVER_KEY\.$"):
        judge(study, lambda body: (401, {"error": "Unknown key."}, {}))


@pytest.mark.parametrize(
    ("model", "is_reasoning"),
    [("gpt-4o", False), ("olmo-3", False), ("o3-mini", True), ("openai/gpt-5.1", True)],
)
def test_a_batch_has_the_parameters_of_a_live_request(study, tmp_path, model, is_reasoning):
    written = batch(study, tmp_path / "in.jsonl", model)[0]["body"]
    assert written == judge(study, model=model, retry=True)[1][0]
    assert {name in written for name in ("temperature", "logprobs")} == {not is_reasoning}


@pytest.mark.slow
def test_the_parameters_that_a_server_took_are_recorded_and_go_into_batches(study, tmp_path):
    refusal = 400, {"error": "Unsupported parameter: 'temperature'."}, {}
    result, bodies = judge(study, lambda b: refusal if "temperature" in b else completion("no"))
    assert "does not take temperature" in result["warnings"][0]
    add_chains(study, [chain(9)])
    [row] = batch(study, tmp_path / "in.jsonl")
    assert parameters(row["body"]) == parameters(bodies[-1]) and "temperature" not in row["body"]
    page = Path(study.report()["path"]).read_text()
    assert "top_logprobs 20" in page and "temperature 0" not in page


def test_pending_requests_are_left_out_until_they_are_asked_for(study, tmp_path):
    first = batch(study, tmp_path / "a.jsonl", random=3)
    with pytest.raises(WorkbenchError, match="no reply yet"):
        batch(study, tmp_path / "a.jsonl")
    assert read_jsonl(tmp_path / "a.jsonl") == first
    [other] = batch(study, tmp_path / "b.jsonl")
    assert other not in first
    result, bodies = judge(study)
    assert (result["pending"], result["already_present"], bodies) == (SIZE, 0, [])
    assert len(batch(study, tmp_path / "a.jsonl", everything=True, retry=True)) == SIZE


def test_requests_never_overwrite_a_batchs_output(study, tmp_path):
    output = write_jsonl(tmp_path / "out.jsonl", [{"custom_id": "v1", "response": {}}])
    with pytest.raises(WorkbenchError, match=r"out\.jsonl"):
        batch(study, output)
    assert "response" in read_jsonl(output)[0]


def test_a_dry_run_asks_no_hub(study, monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    before = snapshot(study)
    result = study.judge(model="lab/never-fetched", everything=True, dry_run=True)
    assert (result["requests"], snapshot(study)) == (SIZE, before) and result["tokens"]
    assert not (tmp_path / "hub").exists()
