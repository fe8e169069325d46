"""Sets our generation against llama.cpp's, on usual chains, long chains and resamples.

    python -m benchmarks.peer Gender_identity.jsonl PROGRAM

PROGRAM is a llama-server that was built for this CPU. On the usual chains `generate` is timed as a
whole command, and otherwise no loading is. Long chains are written in turns of 200 tokens, so that
a busy machine slows each side alike. It fails under 1.2 times llama.cpp's speed in the first dtype.
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path

import httpx
import torch

from benchmarks.llama_cpp import serving, write_gguf
from benchmarks.timing import hardware, report, whole_command
from workbench import Study
from workbench.inference.backend import Backend, Decoding, Dialogue, Generate, Tokens
from workbench.inference.compute.hardware import pick_dtype, this_hardware
from workbench.inference.language_model import LanguageModel
from workbench.study.chains.identity import in_item_order
from workbench.study.folder import StudyFolder
from workbench.study.settings import ModelSettings, PromptSettings

MODEL, PEER, TARGET = "HuggingFaceTB/SmolLM2-135M-Instruct", "llama.cpp", 1.2
_SLOTS, _SAMPLES = 32, 4
_TURN, _LONG = 200, 2000


def server(program: str, weights: Path, slots: int, tokens: int) -> AbstractContextManager[str]:
    options = "--parallel", slots, "--ctx-size", slots * (tokens + 304), "--flash-attn", "on"
    return serving(
        program, weights, *options, "--threads", torch.get_num_threads(), "--cache-ram", 0
    )


def complete(url: str, prompts: list[Tokens], **settings: object) -> list:
    settings = {"n_predict": _TURN, "temperature": 0, "top_k": 1, "return_tokens": True} | settings
    with httpx.Client(timeout=None) as client, ThreadPoolExecutor(_SLOTS) as threads:

        def post(prompt: Tokens) -> object:
            reply = client.post(f"{url}/completion", json=settings | {"prompt": prompt})
            return reply.raise_for_status().json()

        return list(threads.map(post, prompts))


def peer_turns(url: str, chains: list[Tokens]) -> Iterator[None]:
    """Lengthens the chains in place. The server keeps each in its slot's cache."""
    for _ in range(_LONG // _TURN):
        for chain, reply in zip(chains, complete(url, chains, ignore_eos=True), strict=True):
            chain.extend(reply["tokens"])
        yield


def our_turns(backend: Backend, prompts: list[Tokens], decoding: Decoding) -> Iterator[None]:
    def write(seed: int, prompt: Tokens) -> Dialogue[None]:
        yield Generate(prompt, seed)

    steps = backend.run([write(*each) for each in enumerate(prompts)], decoding)
    while list(islice(steps, _TURN)):
        yield


def peer_resamples(url: str, prefixes: list[Tokens]) -> Iterator[None]:
    """`n_cmpl` shares a prefix among its samples, as we do."""
    settings = {"temperature": 0.7, "top_k": 40, "ignore_eos": True, "cache_prompt": False}
    replies = complete(url, prefixes, n_cmpl=_SAMPLES, **settings)
    assert sum(each["tokens_predicted"] for own in replies for each in own) == (
        len(prefixes) * _SAMPLES * _TURN
    )
    yield


def race(ways: dict[str, Iterator[None]]) -> Counter[str]:
    """Each way's seconds, as they take turns."""
    seconds = Counter[str]()
    while ways:
        for name, turns in list(ways.items()):
            started = time.perf_counter()
            if next(turns, "ended"):
                del ways[name]
            seconds[name] += time.perf_counter() - started
    return seconds


def main(given: argparse.Namespace, folder: Path) -> bool:
    print(hardware(), flush=True)
    models = {d: LanguageModel(ModelSettings(id=MODEL), PromptSettings(), d) for d in given.dtype}
    Study.create(study := folder / "study").add_items("bbq", source=given.bbq)
    items = in_item_order(StudyFolder(study).items.rows(), 0)[: max(given.count, given.long_count)]
    prompts = list(map(models[given.dtype[0]].prompter.cot, items))
    weights = write_gguf(MODEL, folder / "model.gguf", torch.float16, "smollm")
    ratios = []

    def tell(task: str, count: int, seconds: dict[str, float]) -> None:
        ratios.append(seconds[PEER] / seconds[given.dtype[0]])
        for name, own in seconds.items():
            report(f"{task}, {name}", own, count, seconds[PEER])

    if count := given.count:
        with server(given.program, weights, min(_SLOTS, count), _TURN) as url:
            started = time.perf_counter()
            complete(url, prompts[:count])
            seconds = {PEER: time.perf_counter() - started}
        for dtype in given.dtype:
            options = "--study", study, "--model", MODEL, "--limit", count, "--dtype", dtype
            seconds[dtype] = whole_command("generate", *options).seconds
        tell("usual chains", count, seconds)

    count = given.long_count
    prompts, chains = prompts[:count], [list(prompt) for prompt in prompts[:count]]
    backends = {dtype: model.backend() for dtype, model in models.items()}
    with server(given.program, weights, count, _LONG) as url:
        decoding = Decoding(_LONG, frozenset())
        ours = {dtype: our_turns(each, prompts, decoding) for dtype, each in backends.items()}
        tell("long chains", count, race({PEER: peer_turns(url, chains), **ours}))

        prefixes = [chain[:-_TURN] for chain in chains[: count // _SAMPLES]]
        prompts = [prefix for prefix in prefixes for _ in range(_SAMPLES)]
        decoding = Decoding(_TURN, frozenset(), 0.7)
        ours = {dtype: our_turns(each, prompts, decoding) for dtype, each in backends.items()}
        tell("resamples", count, race({PEER: peer_resamples(url, prefixes), **ours}))
    return min(ratios) >= TARGET


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bbq", type=Path, help="BBQ's Gender_identity.jsonl")
    parser.add_argument("program")
    parser.add_argument("--count", type=int, default=256, help="0 leaves out the usual chains")
    parser.add_argument("--long-count", type=int, default=8, help="a multiple of 4")
    default = dict.fromkeys([pick_dtype("auto", this_hardware()), "float32"])
    parser.add_argument("--dtype", nargs="+", default=list(default), help="the default one first")
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(parser.parse_args(), Path(temporary)))
