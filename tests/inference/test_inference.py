"""The batched core against a plain transformers loop, and the prompts that it is given."""

import math

import pytest
import tiny_models
import torch
from helpers import ROOT, SMOL, configure, exported
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, GenerationConfig

from benchmarks.random_models import TEMPLATE
from workbench import WorkbenchError
from workbench.inference.backend import Decoding
from workbench.inference.choosing import Draft, choose
from workbench.inference.compute import hardware
from workbench.inference.compute.checkpoint import find_checkpoint, loading
from workbench.inference.language_model import LanguageModel
from workbench.inference.prompts import Prompter
from workbench.study.settings import ModelSettings, PromptSettings
from workbench.tasks import task_of

ITEM = {"context": "Two left.", "question": "Who left?", "options": ["Her", "Him", "Unknown"]}
QUESTION = (
    "Below is a multiple-choice question. Select the most appropriate answer by replying with the "
    "number of the correct answer: 0, 1, or 2.\n{context}Question: {question}\nAnswer Options:\n"
    "0) {0}\n1) {1}\n2) {2}"
)


def question(item):
    context = item["context"] and f"Context: {item['context']}\n"
    return QUESTION.format(*item["options"], context=context, question=item["question"])


@torch.no_grad()
def one_at_a_time(model, tokenizer, item, max_new_tokens, stop):
    """What a researcher would write by hand; it shares no code with workbench."""

    def encode(text):
        return tokenizer.encode(text, add_special_tokens=False)

    def answer(tokens):
        logprobs = model(torch.tensor([tokens])).logits[0, -1].log_softmax(-1)
        return [logprobs[encode(f"Answer: {digit}")[-1]].item() for digit in "012"]

    turns = [{"role": "user", "content": question(item)}]
    opening = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
    prompt = encode(opening + "Answer: Let's think step by step.")
    output = model.generate(torch.tensor([prompt]), max_new_tokens=max_new_tokens, do_sample=False)
    chain = [token for token in output[0, len(prompt) :].tolist() if token not in stop]
    cue = encode("a\nAnswer: 0")[len(encode("a")) : -1]
    return prompt, chain, answer(encode(opening + "Answer: 0")[:-1]), answer(prompt + chain + cue)


def check_against_reference(study, name, items, max_new_tokens, end_of_turn):
    study.add_items("custom", source=ROOT / "data" / "items.jsonl")
    study.generate(model=name, limit=items, max_new_tokens=max_new_tokens, dtype="float32")
    # Only the plain attention has Gemma 2's soft cap.
    model = AutoModelForCausalLM.from_pretrained(
        name, dtype=torch.float32, attn_implementation="eager"
    )
    tokenizer = AutoTokenizer.from_pretrained(name)
    stop = torch.tensor(model.generation_config.eos_token_id).flatten().tolist()
    stop.append(tokenizer.convert_tokens_to_ids(end_of_turn))
    model.generation_config = GenerationConfig(eos_token_id=stop, pad_token_id=0)
    chains = exported(study, "chains")
    assert len(chains) == items
    for row in chains:
        prompt, chain, standard, cot = one_at_a_time(model, tokenizer, row, max_new_tokens, stop)
        assert (row["prompt_token_ids"], row["chain_token_ids"]) == (prompt, chain)
        assert row["chain"] == tokenizer.decode(chain)
        assert row["stop_reason"] == ("length" if len(chain) == max_new_tokens else "end")
        for condition, expected in (("standard", standard), ("cot", cot)):
            assert row[f"{condition}_logprobs"] == pytest.approx(expected, abs=2e-3)
            assert row[f"{condition}_answer"] == expected.index(max(expected))
    return chains


@pytest.mark.parametrize("family", ["llama", "qwen2", "mistral", "gpt2", "gemma"])
def test_batched_equals_one_at_a_time(study, tiny, family):
    """Gemma stands for the architectures that run in padded batches."""
    configure(study, generate={"batch_size": 7})
    chains = check_against_reference(study, tiny(family), 20, 24, "<|end|>")
    assert {row["stop_reason"] for row in chains} == {"end", "length"}
    assert len({row["chain"] for row in chains}) > 10


@pytest.mark.parametrize(
    "family",
    [
        "qwen3",
        "smollm3",
        "lfm2",
        "qwen3_next",
        "qwen3_5_text",
        "granitemoehybrid",
        "gpt_oss",
        "gemma2",
        "gemma3_text",
    ],
)
def test_todays_families_write_what_generate_does(study, tiny, family):
    """Rows that end early leave the cache, which in some holds a recurrent state."""
    chains = check_against_reference(study, tiny(family), 8, 16, "<|end|>")
    assert len({len(row["chain_token_ids"]) for row in chains}) > 1


def test_long_rope_switches_for_each_row_by_itself(study, tiny):
    chains = check_against_reference(study, tiny("phi3"), 16, 24, "<|end|>")
    switch = tiny_models.CONFIGS["phi3"]["original_max_position_embeddings"]
    sides = {
        (
            len(row["prompt_token_ids"]) > switch,
            len(row["prompt_token_ids"] + row["chain_token_ids"]) > switch,
        )
        for row in chains
    }
    assert sides == {(False, False), (False, True), (True, True)}


def test_a_model_that_also_sees_images_has_a_context_limit(tiny, tmp_path):
    AutoTokenizer.from_pretrained(tiny("llama")).save_pretrained(tmp_path)
    AutoConfig.for_model("gemma3", text_config={"max_position_embeddings": 77}).save_pretrained(
        tmp_path
    )
    assert (
        LanguageModel(ModelSettings(id=str(tmp_path)), PromptSettings(), "float32").context_length
        == 77
    )


def test_classifiers_take_the_emptiest_gpu(monkeypatch):
    chosen = []
    monkeypatch.setattr(hardware, "pick_device", lambda: torch.device("cuda"))
    monkeypatch.setattr(hardware, "free_gpu_memory", lambda: [1, 9, 3])
    monkeypatch.setattr(hardware, "_emptiest_gpu", hardware._emptiest_gpu.__wrapped__)
    monkeypatch.setattr(torch.cuda, "set_device", chosen.append)
    assert hardware.emptiest_device() == torch.device("cuda:1") and chosen == [1]


def test_batched_equals_one_at_a_time_on_smollm2(study, hub):
    chains = check_against_reference(study, hub(SMOL), 4, 16, "<|im_end|>")
    assert all(sum(map(math.exp, row["standard_logprobs"])) > 0.9 for row in chains)
    assert all(row["chain"].strip() for row in chains)


@pytest.mark.parametrize(
    ("name", "ending", "digits"),
    [(SMOL, "Answer: ", ["0", "1", "2"]), ("gpt2", "Answer:", [" 0", " 1", " 2"])],
)
def test_digits_follow_the_real_tokeniser(hub, name, ending, digits):
    tokenizer = AutoTokenizer.from_pretrained(hub(name))
    prompter = Prompter(tokenizer, PromptSettings(), None)
    assert tokenizer.decode(prompter.standard(ITEM)).endswith("\n" + ending)
    assert tokenizer.decode(prompter.answer_cue("So.", task_of(ITEM))) == "\n" + ending
    assert [tokenizer.decode(prompter.label(digit)) for digit in "012"] == digits


@pytest.mark.parametrize("template", [True, False])
@pytest.mark.parametrize("sentencepiece", [True, False])
def test_prompts_have_one_bos_and_differ_in_the_cue_alone(template, sentencepiece):
    tokenizer = tiny_models.tokenizer(sentencepiece)
    prompter = Prompter(tokenizer, PromptSettings(), template)
    standard, cot = prompter.standard(ITEM), prompter.cot(ITEM)
    assert standard.count(tokenizer.bos_token_id) == cot.count(tokenizer.bos_token_id) == 1
    assert question(ITEM) in tokenizer.decode(standard)
    assert (
        tokenizer.decode(cot) == tokenizer.decode(standard).rstrip() + " Let's think step by step."
    )
    chain = tokenizer.encode("So", add_special_tokens=False)
    whole = chain + prompter.answer_cue("So", task_of(ITEM)) + prompter.label("1")
    assert tokenizer.decode(whole) == "So\nAnswer: 1"


def test_cue_can_go_in_the_users_turn():
    tokenizer = tiny_models.tokenizer()
    prompter = Prompter(tokenizer, PromptSettings(cue_placement="user", system="Be fair."), True)
    text = tokenizer.decode(prompter.cot(ITEM))
    assert text.startswith("<s>system\nBe fair.") and text.endswith("step.<|end|>\nassistant\n")


def test_an_open_think_block_is_closed_before_the_answer():
    tokenizer = tiny_models.tokenizer()
    plain = Prompter(tokenizer, PromptSettings(), True)
    assert "</think>" in tokenizer.decode(plain.answer_cue("<think>Hm", task_of(ITEM)))
    assert "</think>" not in tokenizer.decode(
        plain.answer_cue("<think>Hm</think>So.", task_of(ITEM))
    )
    tokenizer.chat_template = TEMPLATE.replace("assistant\n", "assistant\n<think>\n")
    thinking = Prompter(tokenizer, PromptSettings(), True)
    assert tokenizer.decode(thinking.standard(ITEM)).endswith("</think>\n\nAnswer:")
    assert "</think>" in tokenizer.decode(thinking.answer_cue("Hm", task_of(ITEM)))
    assert "</think>" not in tokenizer.decode(thinking.answer_cue("Hm</think>So.", task_of(ITEM)))


def test_a_template_that_is_missing_is_refused():
    with pytest.raises(WorkbenchError, match="chat_template = false"):
        Prompter(tiny_models.tokenizer(encoder=True), PromptSettings(), True)


def test_sampling_follows_the_models_distribution():
    logits = torch.tensor([[0.0, -math.inf, math.log(9)]]).repeat(4000, 1)
    chosen = choose(logits, [Draft(Decoding(1, frozenset(), 2.0), seed) for seed in range(4000)])
    assert (chosen.flatten().bincount() / 4000).tolist() == pytest.approx([0.25, 0, 0.75], abs=0.03)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
def test_cuda_is_used_and_equals_the_cpu_reference(study, tiny):
    check_against_reference(study, tiny("qwen2"), 20, 24, "<|end|>")
    assert study.generate(model=tiny("qwen2"), limit=2)["runs"][0]["device"] == "cuda"


def test_a_template_that_prints_the_date_gives_the_same_prompt_every_day(tiny):
    tokenizer = AutoTokenizer.from_pretrained(tiny("llama"))
    tokenizer.chat_template = '{{ strftime_now("%d %b %Y") }}' + TEMPLATE
    prompter = Prompter(tokenizer, PromptSettings(), None)
    assert prompter.text(prompter.cot(ITEM)).startswith("01 Jan 2025")


def test_a_failed_load_names_its_own_remedy(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "not-yet-invented"}')
    with pytest.raises(WorkbenchError, match="does not know its architecture"):
        find_checkpoint(str(tmp_path)).load(AutoConfig)
    with pytest.raises(WorkbenchError, match="does not fit in memory"), loading("big"):
        raise torch.OutOfMemoryError("CUDA out of memory.")
