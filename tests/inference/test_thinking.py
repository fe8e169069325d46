"""A model's own thinking as a condition, and the prompts of the families that think."""

import json
import os
import shutil
from pathlib import Path

import pytest
import tiny_models
from helpers import ROOT, configure, exported
from transformers import AutoTokenizer

from benchmarks.random_models import TEMPLATE
from workbench import WorkbenchError
from workbench.inference.prompts import Prompter
from workbench.study.settings import PromptSettings
from workbench.tasks import task_of

ITEM = {"context": "", "question": "Who left?", "options": ["Her", "Him", "Unknown"]}
SWITCHED = (
    TEMPLATE + "{% if add_generation_prompt and not enable_thinking %}<think></think>{% endif %}"
)
OPENED = TEMPLATE.replace("assistant\n", "assistant\n<think>\n")
HARMONY = (
    "{% for m in messages %}<|start|>{{ m.role }}{{ '<|channel|>final' if m.role == 'assistant' }}"
    "<|message|>{{ m.content }}<|end|>{% endfor %}"
    "{{ '<|start|>assistant' if add_generation_prompt }}"
)
FINAL = "<|start|>assistant<|channel|>final<|message|>"
EMPTY_BLOCK = "<|im_start|>assistant\n<think>\n\n</think>\n\n"
# How each prompt ends, before `Answer:` and before the chain, as the models' cards give it.
DOCUMENTED = {
    "Qwen-Qwen3-0.6B": (EMPTY_BLOCK, "<|im_start|>assistant\n"),
    "Qwen3.5-4B": (EMPTY_BLOCK, "<|im_start|>assistant\n<think>\n"),
    "openai-gpt-oss-120b": ("<|end|>" + FINAL, "<|end|><|start|>assistant"),
    "deepseek-ai-DeepSeek-V3.1": ("<｜Assistant｜><think></think>", "<｜Assistant｜><think>"),
    "google-gemma-4-31B-it": ("<|turn>model\n<|channel>thought\n<channel|>", "<|turn>model\n"),
    "google-gemma-2-2b-it": ("<start_of_turn>model\n", None),
    "LFM2-8B-A1B": ("<|im_start|>assistant\n", None),
    "ibm-granite-granite-4.0": ("<|start_of_role|>assistant<|end_of_role|>", None),
    "microsoft-Phi-3.5-mini-instruct": ("<|end|>\n<|assistant|>\n", None),
    "meta-llama-Llama-3.1-8B-Instruct": ("assistant<|end_header_id|>\n\n", None),
    "Qwen-Qwen2.5-7B-Instruct": ("<|im_start|>assistant\n", None),
}


def prompter(template, **settings):
    tokenizer = tiny_models.tokenizer()
    tokenizer.chat_template = template
    return Prompter(tokenizer, PromptSettings(**settings), None)


def prompts(asker):
    return asker.text(asker.standard(ITEM)).rstrip(), asker.text(asker.cot(ITEM))


@pytest.mark.parametrize("name", DOCUMENTED)
def test_a_real_template_gives_the_documented_prompt(name):
    if not (folder := os.environ.get("CHAT_TEMPLATES")):
        pytest.skip("CHAT_TEMPLATES does not name models/templates in llama.cpp's source")
    direct, thinking = DOCUMENTED[name]
    standard, cot = prompts(prompter(Path(folder, f"{name}.jinja").read_text()))
    assert standard.endswith(direct + "Answer:")
    assert cot.endswith(thinking or direct + "Answer: Let's think step by step.")


def test_smollm3_by_its_own_tokeniser(hub):
    tokenizer = AutoTokenizer.from_pretrained(hub("HuggingFaceTB/SmolLM3-3B"))
    asker = Prompter(tokenizer, PromptSettings(), None)
    standard, cot = prompts(asker)
    assert "/no_think" in standard and standard.endswith("<think>\n\n</think>\nAnswer:")
    assert "Reasoning Mode: /think" in cot and cot.endswith("assistant\n")
    assert tokenizer.convert_tokens_to_ids("</think>") in asker.end_of_turn_tokens()
    assert asker.text(asker.answer_cue("<think>\nHm.\n", task_of(ITEM))) == "</think>\n\nAnswer: "
    assert asker.chain_in("<think>\nHm.\n") == "Hm."


def test_thinking_is_off_for_the_standard_answer_and_for_the_cue():
    standard, cot = prompts(prompter(SWITCHED))
    assert standard.endswith("<think></think>Answer:") and cot.endswith("assistant\n")
    assert prompts(prompter(SWITCHED, thinking=False))[1] == standard + " Let's think step by step."


def test_harmony_answers_on_its_final_channel():
    asker = prompter(HARMONY)
    standard, cot = prompts(asker)
    assert standard.endswith(f"<|end|>{FINAL}Answer:") and cot.endswith("<|start|>assistant")
    written = "<|channel|>analysis<|message|>Hm."
    assert asker.chain_in(written) == "Hm."
    assert asker.text(asker.answer_cue(written, task_of(ITEM))).rstrip() == f"<|end|>{FINAL}Answer:"


def test_thinking_can_be_asked_of_a_template_that_shows_none():
    assert not prompter(TEMPLATE).thinks
    assert prompts(prompter(TEMPLATE, thinking=True))[1].endswith("assistant\n<think>\n")
    with pytest.raises(WorkbenchError, match="needs a chat template"):
        Prompter(tiny_models.tokenizer(), PromptSettings(thinking=True), False)


@pytest.fixture
def thinker(study, tiny, tmp_path):
    folder = shutil.copytree(tiny("llama"), tmp_path / "thinker")
    (folder / "chat_template.jinja").write_text(OPENED)
    study.add_items("custom", source=ROOT / "data" / "items.jsonl")
    configure(study, models=[{"id": str(folder)}], generate={"limit": 2})
    return json.loads((folder / "config.json").read_text())["max_position_embeddings"]


def test_a_thinking_model_gets_room_and_no_cue(study, thinker):
    study.generate()
    [run] = study.runs()["runs"]
    assert run["settings"]["thinking"] and run["settings"]["max_new_tokens"] == thinker // 2 > 200
    tokenizer = tiny_models.tokenizer()
    for row in exported(study, "chains"):
        assert tokenizer.decode(row["prompt_token_ids"]).endswith("assistant\n<think>\n")
        assert "</think>" in tokenizer.decode(row["answer_cue_token_ids"])


def test_a_run_that_was_made_with_the_cue_goes_on_with_it(study, thinker):
    configure(study, prompt={"thinking": False})
    [first] = study.generate()["runs"]
    path = study.path / "study.toml"
    path.write_text(path.read_text().replace("thinking = false", ""))
    [again] = study.generate(limit=3)["runs"]
    assert (again["run"], again["added"]) == (first["run"], 1)
    assert "thinking" not in study.runs()["runs"][0]["settings"]


def test_a_limit_that_cuts_many_chains_is_told_while_they_are_written(study, thinker, capsys):
    study.generate(limit=20, max_new_tokens=2)
    assert capsys.readouterr().err.count("The limit of 2 tokens has cut") == 1
