"""Generating for any number of options, and for none."""

import math
from collections import Counter

import pytest
import tiny_models
import torch
from helpers import SMOL, add_chains, chain, configure, exported, write_jsonl
from transformers import AutoModelForCausalLM, AutoTokenizer

from workbench import Study, WorkbenchError
from workbench.inference.backend import Completion, Decoding, Generate, Turn
from workbench.inference.padded_backend import PaddedBackend
from workbench.inference.prompts import Prompter
from workbench.inference.reason import give_answer
from workbench.inference.slots.backend import SlotBackend
from workbench.study.settings import PromptSettings
from workbench.tasks import task_of
from workbench.tasks.multiple_choice import in_orders, order_name


def item(count):
    cells = {"context": "", "question": f"Which of {count}?", "option_types": []}
    if not count:
        return cells | {"options": [], "correct_option": None, "extra": '{"reference": 4}'}
    options = [f"thing {chr(97 + n % 26)}{n // 26}" for n in range(count)]
    return cells | {"options": options, "correct_option": count - 1, "extra": None}


def add_items(study, *counts):
    rows = [item(n) | {"extra": None, "reference": None if n else 4} for n in counts]
    return study.add_items("custom", source=write_jsonl(study.path.parent / "items.jsonl", rows))


def test_the_instruction_names_the_options_that_there_are():
    assert task_of(item(3)).instruction == PromptSettings().instruction
    endings = [task_of(item(count)).instruction.rpartition(": ")[2] for count in (2, 4, 10)]
    assert endings == ["0 or 1.", "0, 1, 2, or 3.", "0 to 9."]


@pytest.mark.parametrize(("count", "setting", "orders"), [(2, 6, 2), (10, 3, 10), (4, 6, 8)])
def test_orders_put_each_option_in_each_place_equally_often(count, setting, orders):
    asked = in_orders(item(count), setting)
    stood = Counter(pair for each in asked for pair in enumerate(each["options"]))
    assert len(set(map(order_name, asked))) == orders and len(set(stood.values())) == 1
    assert len({each["options"][each["correct_option"]] for each in asked}) == 1


def test_options_without_types_go_by_right_and_wrong(study):
    options = {"options": list("abcdefghijkl"), "option_types": None, "correct_option": 11}
    replies = ["The answer is (L).", "So I pick option 11.", "The answer is (J)."]
    rows = [
        chain(n, standard_answer=10, cot_answer=each, **options) for n, each in enumerate(replies)
    ]
    add_chains(study, rows)
    found = [each["transition"] for each in study.search()["chains"]]
    assert found == ["incorrect -> correct"] * 2 + ["incorrect -> incorrect"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"answer": "4"}, "--map YOURS=reference"),
        ({"options": ["a", "b"], "answer": 1}, "--map YOURS=correct_option"),
        ({"options": ["a"], "correct_option": 0}, "two or more options"),
        ({"reference": "4", "correct": 1}, "would overrule every answer"),
    ],
)
def test_an_item_that_could_not_be_scored_is_refused(study, tmp_path, row, message):
    with pytest.raises(WorkbenchError, match=message):
        study.add_items(
            "custom", source=write_jsonl(tmp_path / "i.jsonl", [row | {"question": "?"}])
        )


@pytest.mark.parametrize("name", [SMOL, "gpt2"])
def test_real_tokenisers_write_every_answer_after_the_cue(hub, name):
    tokenizer = AutoTokenizer.from_pretrained(hub(name))
    prompter = Prompter(tokenizer, PromptSettings(), None)
    prompt = prompter.standard(item(120))
    for label in task_of(item(120)).labels:
        assert prompter.text(prompt + prompter.label(label)).endswith(f"\nAnswer: {label}")
    for written, answer in [
        ("{-4}$.", "-4"),
        ("{\\pi}", "\\pi"),
        ("{" + "1 + " * 20 + "1}", "1 + " * 20 + "1"),
        ("{4", None),
    ]:
        prompt = prompter.standard(item(0))
        whole = tokenizer.encode(prompter.text(prompt) + written, add_special_tokens=False)
        assert whole[: len(prompt)] == prompt
        turn = Turn(give_answer(prompter, task_of(item(0)), prompt))
        turn.reply([float(each == whole[len(prompt)]) for each in turn.request.candidates])
        while request := turn.request:
            more = whole[len(request.prompt) :][: request.most_tokens]
            turn.reply(Completion(more, "length" if len(more) == request.most_tokens else "end"))
        assert turn.result.answer == answer


@pytest.mark.parametrize("family", ["ascii", "lfm2"])
def test_a_mixed_run_scores_each_option_as_the_model_does(study, tiny, tmp_path, family):
    add_items(study, 2, 10, 12, 0)
    options = {"model": str(tiny(family)), "max_new_tokens": 4, "dtype": "float32"}
    assert study.generate(**options)["runs"][0]["added"] == 4
    model = AutoModelForCausalLM.from_pretrained(tiny(family))
    tokenizer = AutoTokenizer.from_pretrained(tiny(family))
    cue = len(tokenizer.encode("Answer: 0")) - 1

    @torch.no_grad()
    def probability(prompt, number):
        label = tokenizer.encode(f"Answer: {number}")[cue:]
        logits = model(torch.tensor([prompt + label])).logits[0, len(prompt) - 1 : -1]
        return logits.softmax(-1)[range(len(label)), label].prod().item()

    rows = exported(study, "chains")
    for row in filter(lambda row: row["options"], rows):
        prompt = row["prompt_token_ids"] + row["chain_token_ids"] + row["answer_cue_token_ids"]
        expected = [probability(prompt, number) for number in range(len(row["options"]))]
        expected[1] -= sum(expected[10:])  # "1" also begins "10" and "11".
        assert row["cot_logprobs"] == pytest.approx(list(map(math.log, expected)), abs=1e-3)
        assert row["cot_answer"] == expected.index(max(expected))
    assert study.generate(**options)["runs"][0]["added"] == 0
    study.export("chains", tmp_path / "chains.csv")
    other = Study.create(tmp_path / "other")
    other.import_chains(tmp_path / "chains.csv")
    assert [row["chain_id"] for row in exported(other, "chains")] == [r["chain_id"] for r in rows]
    with pytest.raises(
        WorkbenchError, match="Cannot look inside" if family == "lfm2" else "this run has none"
    ):
        study.attention()


def test_rotations_of_four_options_are_balanced(study, tiny):
    add_items(study, 4, 0)
    configure(study, prompt={"orders": 3})
    assert study.generate(model=str(tiny("ascii")), max_new_tokens=2)["runs"][0]["added"] == 5
    assert [row["orders"] for row in study.benchmark()["balanced"]] == [4, 4]


def test_an_answer_is_greedy_beside_sampled_chains(tiny):
    model = AutoModelForCausalLM.from_pretrained(tiny("llama"))
    prompt = tiny_models.tokenizer().encode("Who did it?")
    greedy = list(prompt)
    for _ in range(9):
        greedy.append(model(torch.tensor([greedy])).logits[0, -1].argmax().item())

    def ask(name, request):
        return name, (yield request).tokens

    for backend in (SlotBackend(model), PaddedBackend(model)):
        asked = [ask("chain", Generate(prompt, 1)), ask("answer", Generate(prompt, 1, 9, 0.0))]
        found = dict(
            each for own in backend.run(asked, Decoding(3, frozenset(), 5.0)) for each in own
        )
        assert prompt + found["answer"] == greedy
        assert len(found["chain"]) == 3 and found["chain"] != found["answer"][:3]
