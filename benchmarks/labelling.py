"""Sets `label` against a float32 transformers pipeline for each behaviour.

    python -m benchmarks.labelling CLASSIFIER CHAINS.jsonl

It fails if `label` is under 20 times as fast, or under 99% of its labels equal float32's.
"""

import argparse
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import pandas as pd
import torch
from transformers import pipeline

from benchmarks.timing import hardware, report, whole_command
from workbench.classifiers import layout
from workbench.classifiers.encoder.running import SavedEncoder
from workbench.classifiers.inputs import plain_text
from workbench.inference.compute.checkpoint import quiet_transformers
from workbench.inference.compute.hardware import pick_device
from workbench.io.chains.records import read_chains
from workbench.study.classifiers.cards import read_card

TARGET = 20
AGREEMENT = 0.99


def whole_texts(classifier: Path, source: Path) -> list[str]:
    """Each chain with its question and answer, in as few parts as the encoder's limit allows."""
    tokenizer = SavedEncoder(layout.pretrained_encoder(classifier)).tokenizer
    texts = [plain_text(chain) for _, chain in read_chains(source)]
    windows = tokenizer(texts, truncation=True, return_overflowing_tokens=True)["input_ids"]
    return tokenizer.batch_decode(windows, skip_special_tokens=True)


def pipelines_seconds(classifier: Path, texts: list[str], every: int) -> tuple[float, str]:
    """Loading is left out. Each pipeline reads one text in `every`, and its time is scaled up.

    They start at different texts, so that at 7 or less every text is timed.
    """
    on_gpu, seconds, size = torch.cuda.is_available(), 0.0, 0
    for number in range(len(read_card(classifier)["behaviours"])):
        with quiet_transformers():
            folder = str(layout.pretrained_encoder(classifier))  # Any head costs the same.
            classify = pipeline(
                "text-classification", folder, dtype=torch.float32, device=pick_device()
            )

        def timed(some: list[str], batch_size: int, classify: object = classify) -> float:
            started = time.perf_counter()
            classify(some, batch_size=batch_size, truncation=True, top_k=None)
            return time.perf_counter() - started

        timed(texts[:2], 2)
        if not size:
            trial, sizes = texts[: 1024 if on_gpu else 16], (16, 64, 256) if on_gpu else (1, 4, 16)
            size = min(sizes, key=lambda each: timed(trial, each))
        # Runs of neighbours, which are alike in length, as they would be batched in the file.
        starts = range(number % every * size, len(texts), every * size)
        own = [text for start in starts for text in texts[start : start + size]] or texts
        seconds += timed(own, size) * len(texts) / len(own)
    return seconds, f"batches of {size}"


def compare(classifier: Path, source: Path, count: int, every: int) -> bool:
    names = list(read_card(classifier)["behaviours"])
    with tempfile.TemporaryDirectory() as folder, source.open(encoding="utf-8") as lines:
        chains = Path(folder, "chains.jsonl")
        chains.write_text("".join(islice(lines, count)), encoding="utf-8")
        texts = whole_texts(classifier, chains)
        count = sum(1 for _ in read_chains(chains))
        print(f"{count:,} chains on {hardware()}", flush=True)
        baseline, note = pipelines_seconds(classifier, texts, every)
        report(f"{len(names)} pipelines", baseline, count, baseline, note)
        runs, labels = {}, {}
        for dtype in ("auto", "float32"):
            output = Path(folder, f"{dtype}.parquet")
            options = "--classifier", classifier, "--output", output, "--dtype", dtype, "--json"
            runs[dtype] = run = whole_command("label", chains, *options)
            labels[dtype] = pd.read_parquet(output)
            report(f"label --dtype {dtype}", run.seconds, count, baseline, run.result["dtype"])
    equal = (labels["auto"][names] == labels["float32"][names]).to_numpy()
    chances = [f"{name}_prob" for name in names]
    moved = (labels["auto"][chances] - labels["float32"][chances]).abs().to_numpy()
    shares = (labels["auto"][names].mean() - labels["float32"][names].mean()).abs()
    print(f"Equal labels: {equal.mean():.2%}; in the worst behaviour, {equal.mean(0).min():.2%}.")
    print(f"Probabilities move by {moved.mean():.4f} on average, and {moved.max():.3f} at most.")
    print(f"A behaviour's share moves by {100 * shares.max():.2f} points at most.")
    return baseline / runs["auto"].seconds >= TARGET and equal.mean() >= AGREEMENT


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("classifier", type=Path, help="a version's folder")
    parser.add_argument("chains", type=Path)
    parser.add_argument("--count", type=int, default=3000)
    parser.add_argument("--every", type=int, default=7, help="1 runs the pipelines in full")
    given = parser.parse_args()
    sys.exit(not compare(given.classifier, given.chains, given.count, given.every))
