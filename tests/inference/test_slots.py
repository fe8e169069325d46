"""Continuous batching against transformers' own padded batches, on seeded random dialogues."""

import random

import pytest
import torch
from transformers import AutoModelForCausalLM

from workbench import WorkbenchError
from workbench.inference.backend import Decoding, Generate, Score
from workbench.inference.compute.overlap import ahead
from workbench.inference.compute.packed_linear import PackedLinear, pack_linears
from workbench.inference.padded_backend import PaddedBackend
from workbench.inference.slots import backend as slots
from workbench.inference.slots import cache, step
from workbench.inference.steering import Push, ScaleHeads

OPENING, DIGITS = list(range(10, 30)), [5, 6, 7]
STEERING = {
    "none": None,
    "push": Push(0, torch.linspace(-3, 3, 32)),
    "heads": ScaleHeads([(0, 1)], 0),
}


def dialogue(number, longest=60):
    draw = random.Random(number)
    question = OPENING + draw.choices(range(5, 600), k=draw.randint(0, longest))
    standard = yield Score([*question, 8], DIGITS)
    chain = yield Generate(prompt := [*question, 9, 10], number)
    cot = yield Score([*prompt, *chain.tokens, 11, 8], DIGITS, len(chain.tokens) + 3)
    return {"number": number, "prompt": prompt, "chain": chain, "scores": standard + cot}


def results(backend, dialogues, temperature=0.0):
    batches = backend.run(dialogues, Decoding(12, frozenset(range(300, 360)), temperature))
    return sorted((row for batch in batches for row in batch), key=lambda row: row["number"])


def assert_equal(found, expected):
    assert [row["chain"] for row in found] == [row["chain"] for row in expected]
    for ours, theirs in zip(found, expected, strict=True):
        assert ours["scores"] == pytest.approx(theirs["scores"], abs=2e-3)


@pytest.mark.parametrize(("steering", "temperature"), [("none", 1), ("push", 0), ("heads", 0)])
@pytest.mark.parametrize("family", ["llama", "qwen2", "mistral", "gpt2"])
def test_slots_equal_padded_batches(tiny, family, steering, temperature, monkeypatch):
    """Prompts are read in parts, slots refill and move, and a long prompt grows the cache."""
    monkeypatch.setitem(slots._TOKENS_A_STEP, "cpu", 50)
    monkeypatch.setitem(slots.SLOTS_A_BLOCK, "cpu", 2)
    model, push = AutoModelForCausalLM.from_pretrained(tiny(family)), STEERING[steering]
    found, expected = (
        results(backend, (dialogue(n, 450 if n > 16 else 60) for n in range(22)), temperature)
        for backend in (
            slots.SlotBackend(model, 5, push),
            PaddedBackend(model, None, push),
        )
    )
    assert max(len(row["prompt"]) for row in found) > 200
    assert {row["chain"].stop_reason for row in found} == {"end", "length"}
    assert_equal(found, expected)


def test_no_token_is_read_twice_and_the_cache_is_allocated_once(tiny, monkeypatch):
    model, read, caches = AutoModelForCausalLM.from_pretrained(tiny("llama")), [], []
    model.get_input_embeddings().register_forward_hook(
        lambda _, ids, __: read.append(ids[0].numel())
    )
    monkeypatch.setattr(slots, "Cache", lambda *a: caches.append(cache.Cache(*a)) or caches[-1])
    found = results(slots.SlotBackend(model, 8), map(dialogue, range(40)))
    own = sum(len(row["prompt"]) - len(OPENING) + len(row["chain"].tokens) + 3 for row in found)
    assert sum(read) <= len(OPENING) + own and len(caches) == 1


def test_the_cache_keeps_to_the_free_memory(tiny, monkeypatch):
    model = AutoModelForCausalLM.from_pretrained(tiny("llama"))
    monkeypatch.setattr(cache, "free_memory", lambda device: 1_000_000)
    held = sum(layer.nbytes for layer in cache.Cache(model, 500, 128).layers)
    assert 250_000 < held <= 300_000


def test_the_head_may_be_on_another_device_than_the_first_layers(tiny, monkeypatch):
    """The meta device, which holds shapes alone, stands for the first of two GPUs."""
    monkeypatch.setitem(cache._SHARE_OF_FREE_MEMORY, "meta", 0.3)
    monkeypatch.setitem(step.SLOTS_A_BLOCK, "meta", 2)
    monkeypatch.setitem(step._CHUNKS_A_CALL, "meta", 2)
    model, states = AutoModelForCausalLM.from_pretrained(tiny("llama")), torch.randn(1, 5, 32)
    model.model.to("meta").norm.register_forward_hook(lambda *_: states)
    chunks = [step.Chunk(0, 0, [5, 6], 2), step.Chunk(1, 0, [5, 6, 7], 3)]
    logits = step.forward(model, cache.Cache(model, 2, 64), chunks, [0, 1], None)
    assert model.device.type == "meta"
    assert torch.allclose(logits, model.lm_head(states[0, [1, 4]]))


def test_overflow_is_an_error_and_no_chain(tiny):
    model = AutoModelForCausalLM.from_pretrained(tiny("llama"))
    model.get_input_embeddings().weight.data[10] = torch.inf

    def chain_alone():
        return {"number": 0, "chain": (yield Generate(OPENING, 0))}

    for each in (dialogue(0), chain_alone()):
        with pytest.raises(WorkbenchError, match="not finite"):
            results(slots.SlotBackend(model), [each])


@pytest.mark.skipif("fbgemm" not in torch.backends.quantized.supported_engines, reason="not x86")
@pytest.mark.parametrize("width", [300, 400])
def test_weights_are_packed_only_where_that_loses_nothing(width):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(300, width), torch.nn.Linear(300, 300))
    model[0].weight.data = (model[0].weight * torch.logspace(-7, 1, 300)).bfloat16().float()
    model.device, model.dtype, states = torch.device("cpu"), torch.float32, torch.eye(300)[None]
    model[0].bias.data[:150] = 0
    expected = model[0](states)
    pack_linears(model)
    assert [type(each) for each in model] == [PackedLinear, torch.nn.Linear]
    assert torch.allclose(model[0](states), expected, rtol=1e-6, atol=1e-11)


def test_working_ahead_keeps_order_and_errors_and_stops_when_left():
    made = []

    def numbers():
        for number in range(50):
            made.append(number)
            yield 10 // (9 - number)

    with pytest.raises(ZeroDivisionError):
        list(ahead(numbers(), 3))
    made.clear()
    stream = ahead(numbers(), 3)
    assert [next(stream) for _ in range(5)] == [1, 1, 1, 1, 2]
    stream.close()
    assert len(made) <= 8


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
def test_cuda_waits_for_the_gpu_by_step_and_not_by_row(tiny):
    model = AutoModelForCausalLM.from_pretrained(tiny("qwen2"))
    expected = results(slots.SlotBackend(model), map(dialogue, range(256)))
    torch.cuda.set_sync_debug_mode("warn")
    try:
        with pytest.warns(UserWarning, match="synchroniz") as waits:
            found = results(slots.SlotBackend(model.cuda()), map(dialogue, range(256)))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert len(waits) < 256
    assert sum(a["chain"] == b["chain"] for a, b in zip(found, expected, strict=True)) >= 250
