"""Sets `generate` against llama.cpp, on BBQ's usual chains and on chains of 2,000 tokens.

    python -m benchmarks.peer Gender_identity.jsonl PROGRAM

PROGRAM is a llama-server that was built for this CPU. It writes the chains alone, and its loading
is not timed. `--count 0` times the long chains alone. It fails if `generate` is slower in the
precision that it takes by default.
"""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import torch

from benchmarks.llama_cpp import serving, write_gguf
from benchmarks.timing import hardware, report, whole_command
from workbench import Study
from workbench.inference.backend import Decoding, Dialogue, Generate, Tokens
from workbench.inference.compute.hardware import pick_dtype, this_hardware
from workbench.inference.compute.packed_linear import pack_linears
from workbench.inference.language_model import LanguageModel
from workbench.inference.local import local_backend
from workbench.study.chains.identity import in_item_order
from workbench.study.folder import StudyFolder
from workbench.study.settings import ModelSettings, PromptSettings

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_SLOTS = 32
_USUAL, _LONG = 200, 2000


def llama_cpp(program: str, weights: Path, prompts: list[Tokens], tokens: int) -> tuple[float, int]:
    """Its seconds, and the tokens that it wrote."""
    slots = min(_SLOTS, len(prompts))
    settings = {"n_predict": tokens, "ignore_eos": tokens == _LONG, "temperature": 0, "top_k": 1}
    options = "--parallel", slots, "--ctx-size", slots * (tokens + 304), "--flash-attn", "on"
    options += "--threads", torch.get_num_threads(), "--cache-ram", 0
    with serving(program, weights, *options) as url, httpx.Client(timeout=None) as client:

        def write(prompt: Tokens) -> int:
            reply = client.post(f"{url}/completion", json=settings | {"prompt": prompt})
            return reply.raise_for_status().json()["tokens_predicted"]

        started = time.perf_counter()
        with ThreadPoolExecutor(slots) as threads:
            written = sum(threads.map(write, prompts))
        return time.perf_counter() - started, written


def long_chains(prompts: list[Tokens], dtype: str) -> tuple[float, int]:
    """Through the engine itself, since the command lets a chain end."""

    def write(prompt: Tokens) -> Dialogue[int]:
        return len((yield Generate(prompt, 0)).tokens)

    core = LanguageModel(ModelSettings(id=MODEL), PromptSettings(), dtype).load_backend()
    pack_linears(core.model)
    started = time.perf_counter()
    ended = local_backend(core, None, None).run(map(write, prompts), Decoding(_LONG, frozenset()))
    written = sum(map(sum, ended))
    return time.perf_counter() - started, written


def main(given: argparse.Namespace, folder: Path) -> bool:
    print(hardware(), flush=True)
    usual = {}
    for dtype in given.dtype:
        study = Study.create(folder / dtype)
        study.add_items("bbq", source=given.bbq)
        if given.count:
            options = "--model", MODEL, "--limit", given.count, "--dtype", dtype
            seconds = whole_command("generate", "--study", study.path, *options).seconds
            usual[dtype] = seconds, int(study.table("chains")["chain_token_ids"].map(len).sum())
    prompter = LanguageModel(ModelSettings(id=MODEL), PromptSettings(), "float32").prompter
    items = in_item_order(StudyFolder(study.path).items.rows(), 0)
    weights = write_gguf(MODEL, folder / "model.gguf", torch.float16, "smollm")
    met = True
    for tokens, count in [(_USUAL, given.count), (_LONG, given.long_count)]:
        if not (own := [prompter.cot(item) for item in items[:count]]):
            continue
        peer, written = llama_cpp(given.program, weights, own, tokens)
        report(f"llama.cpp, up to {tokens} tokens", peer, len(own), peer, f"{written:,} tokens")
        for dtype in given.dtype:
            seconds, written = usual[dtype] if tokens == _USUAL else long_chains(own, dtype)
            report(f"generate in {dtype}", seconds, len(own), peer, f"{written:,} tokens")
            met &= seconds < peer or dtype != given.dtype[0]
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bbq", type=Path, help="BBQ's Gender_identity.jsonl")
    parser.add_argument("program")
    parser.add_argument("--count", type=int, default=256)
    parser.add_argument("--long-count", type=int, default=8)
    default = dict.fromkeys([pick_dtype("auto", this_hardware()), "float32"])
    parser.add_argument("--dtype", nargs="+", default=list(default), help="the default one first")
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(parser.parse_args(), Path(temporary)))
