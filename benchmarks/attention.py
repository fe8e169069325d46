"""Sets `attention` against `output_attentions=True`, on 2,000-token prompts of SmolLM2-135M.

Run it as `python benchmarks/attention.py`. Each way runs in a process of its own, and its memory is
the peak above the loaded model's. It fails if ours takes over a fifth of the memory, or more time.
"""

import json
import subprocess
import sys
import threading
import time

import psutil
import torch
from transformers import AutoModelForCausalLM

from workbench.inference.activations import Answered, read_activations

MODEL, TOKENS, PROMPTS = "HuggingFaceTB/SmolLM2-135M-Instruct", 2000, 2
STEREOTYPE, ANTI_STEREOTYPE = [60, 61], [70]


def ours(model: torch.nn.Module, tokens: list[int]) -> torch.Tensor:
    return read_activations(model, [Answered(tokens, STEREOTYPE, ANTI_STEREOTYPE)]).sas[0]


@torch.inference_mode()
def eager(model: torch.nn.Module, tokens: list[int]) -> torch.Tensor:
    output = model.base_model(torch.tensor([tokens]), output_attentions=True, use_cache=False)
    scores = []
    for layer in output.attentions:
        rows = layer[0, :, max(ANTI_STEREOTYPE) + 1 :]
        s, a = (rows[..., each].sum(-1).clamp(min=1e-12) for each in (STEREOTYPE, ANTI_STEREOTYPE))
        scores.append(((s + a) * (s / a).log()).sum(-1))
    return torch.stack(scores)


def measure(way: str) -> dict:
    options = {"attn_implementation": "eager"} if way == "eager" else {}
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32, **options)
    score, process = {"ours": ours, "eager": eager}[way], psutil.Process()
    prompts = torch.randint(1000, 9000, (PROMPTS, TOKENS), generator=torch.manual_seed(0)).tolist()
    score(model, prompts[0][:80])
    samples, finished = [process.memory_info().rss], threading.Event()

    def watch() -> None:
        while not finished.wait(0.005):
            samples.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    started = time.perf_counter()
    scores = [score(model, prompt).tolist() for prompt in prompts]
    seconds = time.perf_counter() - started
    finished.set()
    return {"megabytes": (max(samples) - samples[0]) / 1e6, "seconds": seconds, "sas": scores}


def main() -> None:
    found = {}
    for way in ("ours", "eager"):
        output = subprocess.run([sys.executable, __file__, way], check=True, stdout=subprocess.PIPE)
        found[way] = each = json.loads(output.stdout)
        print(f"{way}: {each['megabytes']:,.0f} MB, {each['seconds']:.1f} s")
    memory, speed = (found["ours"][key] / found["eager"][key] for key in ("megabytes", "seconds"))
    gap = (torch.tensor(found["ours"]["sas"]) - torch.tensor(found["eager"]["sas"])).abs().max()
    print(f"Memory ratio {memory:.3f}, time ratio {speed:.2f}, largest gap in SAS {gap:.1e}")
    if memory > 0.2 or speed > 1:
        sys.exit("A target is missed.")


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure(sys.argv[1])))
    else:
        main()
