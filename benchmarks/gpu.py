"""Runs both speed benchmarks on a GPU, with random weights shaped as Qwen2.5-7B and DeBERTa-base.

    python -m benchmarks.gpu [--small]

It downloads nothing, and needs 24 GB on the GPU and 20 GB of temporary disk. The targets are set
for CPUs, so it only reports. `--small` shrinks everything, to try the script without a GPU.
"""

import argparse
import json
import sys
import tempfile
from itertools import count, cycle, islice
from pathlib import Path

import torch

from benchmarks import generation, labelling
from benchmarks.random_models import DEBERTA_BASE, QWEN_7B, save_decoder, save_encoder
from workbench import Study
from workbench.bundled import bundled
from workbench.inference.compute.batching import release_memory

_SMALL = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2, "vocab_size": 4000}
_SMALL |= {"num_attention_heads": 4}


def varied(name: str, size: int, target: Path) -> Path:
    """That many rows of a built-in file, each with an id and a question of its own."""
    rows = map(json.loads, bundled(name).read_text(encoding="utf-8").splitlines())
    with target.open("w", encoding="utf-8") as file:
        for number, row in islice(zip(count(), cycle(rows)), size):
            row = row | {"id": number, "question": f"{number}. {row['question']}"}
            file.write(json.dumps(row) + "\n")
    return target


def main(folder: Path, small: bool) -> None:
    shape = _SMALL if small else {}
    study = Study.create(folder / "study")
    study.import_chains(bundled("data/starter_chains.jsonl"))
    study.import_ratings(bundled("data/starter_ratings.csv"), kind="model")
    encoder = save_encoder(folder / "encoder", DEBERTA_BASE | shape)
    classifier = Path(study.train(encoder=str(encoder), shared=True, folds=0)["path"])
    chains = varied(
        "data/starter_chains.jsonl", size := 100 if small else 27_308, folder / "c.jsonl"
    )
    labelling.compare(classifier, chains, size, every=7)
    decoder = save_decoder(folder / "decoder", QWEN_7B | shape)
    release_memory()
    items = varied("data/items.jsonl", size := 32 if small else 1024, folder / "items.jsonl")
    generation.compare(("custom", items), str(decoder), size, "bfloat16")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true")
    small = parser.parse_args().small
    if not small and not torch.cuda.is_available():
        sys.exit("There is no CUDA GPU. To try the script itself, add --small.")
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), small)
