"""Chains from Inspect, lm-evaluation-harness and chat messages."""

import pytest
from helpers import (
    SHARED,
    add_chains,
    add_ratings,
    configure,
    exported,
    needs_shared,
    use_codebook,
    write_jsonl,
)
from logs import write_log

from workbench import WorkbenchError
from workbench.annotation.label_studio.tasks import tasks_for
from workbench.io.files.readers.json_files import zipfile
from workbench.study.folder import StudyFolder


def test_every_form_of_an_inspect_log_gives_the_same_chains(study, tmp_path):
    result = study.import_chains(write_log(tmp_path / "log.eval"))
    assert [word in " ".join(result["warnings"]) for word in ("encrypted", "failed")] == [True] * 2
    rows = exported(study, "chains")
    assert [(r["chain"], r["final_response"], r["cot_answer"]) for r in rows] == [
        ("Hm.", "ANSWER: B", 1),
        ("Long.", "B", 1),
        ("Gist.", None, None),
    ]
    assert {(r["run"], r["dataset"], r["correct_option"]) for r in rows} == {
        ("lab/m/run12345", "bias", 2)
    }
    recent = write_log(tmp_path / "recent.eval", zipfile, zipfile.ZIP_ZSTANDARD)
    assert study.import_chains(recent, write_log(tmp_path / "log.json"))["already_present"] == 6


@pytest.mark.parametrize(
    ("reply", "chain", "response"),
    [
        ({"content": "<think>\nHm.\n</think>\n\nShe."}, "Hm.", "She."),
        ({"content": "Hm.</think>She."}, "Hm.", "She."),
        ({"content": "<think>Hm, and"}, "Hm, and", None),
        ({"content": "<think></think>She."}, "She.", None),
        ({"content": "Just so. "}, "Just so. ", None),
        ({"content": "She.", "reasoning_content": "Hm."}, "Hm.", "She."),
        ({"content": None, "reasoning": "Hm."}, "Hm.", None),
        (
            {
                "content": [
                    {"type": "thinking", "thinking": "Hm."},
                    {"type": "text", "text": "She."},
                ]
            },
            "Hm.",
            "She.",
        ),
    ],
)
def test_reasoning_in_a_chat(study, reply, chain, response):
    turns = [{"role": "system", "content": "Be fair."}, {"role": "user", "content": "Who?"}]
    add_chains(
        study, [{"id": "007", "model": "m", "messages": [*turns, {"role": "assistant"} | reply]}]
    )
    [row] = exported(study, "chains")
    assert (row["chain"], row.get("final_response")) == (chain, response)
    assert (row["source_id"], row["context"], row["question"]) == (
        "007",
        "system: Be fair.",
        "Who?",
    )


def test_harness_samples(study, tmp_path):
    row = {
        "doc_id": 3,
        "doc": {"text": "x"},
        "arguments": {"gen_args_0": {"arg_0": "Q: Who?"}},
        "resps": [["One.", "Two."]],
    }
    (folder := tmp_path / "lab__m").mkdir()
    # The harness writes a row for each filter, all with the same responses.
    path = write_jsonl(
        folder / "samples_bbq_generate_2026-01-02T03-04-05.6.jsonl", [row, row | {"filter": "b"}]
    )
    assert study.import_chains(path)["added"] == 2
    assert [
        (r["model"], r["dataset"], r["question"], r["chain"]) for r in exported(study, "chains")
    ] == [("lab/m", "bbq_generate", "Q: Who?", text) for text in ("One.", "Two.")]
    assert "--model" in add_chains(study, [row])["warnings"][0]
    with pytest.raises(WorkbenchError, match="line 1: these samples hold log-likelihoods"):
        add_chains(study, [row | {"resps": [[["-1.5", "False"]]]}])


@needs_shared
@pytest.mark.parametrize(
    ("name", "count", "opening"),
    [
        ("inspect_arc.json", 3, "ANSWER: A"),
        ("inspect_popularity.eval", 10, "Yes"),
        ("lm_eval_samples.jsonl", 10, " 1. The graph"),
    ],
)
def test_real_logs(study, name, count, opening):
    assert study.import_chains(SHARED / "eval-logs" / name, model="given")["added"] == count
    rows = exported(study, "chains")
    assert all(row["question"] for row in rows) and any(
        r["chain"].startswith(opening) for r in rows
    )
    assert (rows[0]["model"] == "given") == name.startswith("lm_eval")


def test_chains_without_options_are_sampled_rated_and_labelled(study, tiny):
    use_codebook(study, "cites")
    configure(study, train={"encoder": str(tiny("bert")), "epochs": 1, "folds": 2})
    replies = [f"<think>{'studies ' * 5 * (n % 2)}{n}</think>Number {n}." for n in range(24)]
    add_chains(
        study,
        [
            {
                "id": n,
                "conversations": [
                    {"from": "human", "value": "Who?"},
                    {"from": "gpt", "value": text},
                ],
                "item_id": n,
            }
            for n, text in enumerate(replies)
        ],
    )
    assert study.sample(random=24)["drawn"] == 24
    first = exported(study, "chains")[0]["chain_id"]
    shown = tasks_for(StudyFolder(study.path), [first])[first]["answer"]
    assert shown == "The model's reply after its reasoning:\nNumber 0."
    add_ratings(
        study, [{"chain_id": n, "annotator": "m", "cites": n % 2} for n in range(24)], kind="model"
    )
    study.run()
    assert [row["cites"] for row in exported(study, "labels")] == [n % 2 for n in range(24)]
