"""Tries the CUDA paths: their tests, `train` and `label` with seven classifiers, and `generate`.

    python -m benchmarks.gpu [--small]

The weights are random, in the shapes of DeBERTa-base and Qwen2.5-7B, so it downloads nothing. It
needs 24 GB on the GPU and 20 GB of temporary disk. A part that fails does not stop the others. The
speed targets are set for CPUs, so it only reports speeds. `--small` tries it without a GPU.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import traceback
from itertools import count, cycle, islice
from pathlib import Path

import tomlkit
import torch

from benchmarks import generation, labelling
from benchmarks.random_models import DEBERTA_BASE, QWEN_7B, save_decoder, save_encoder
from benchmarks.timing import whole_command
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


def cuda_tests(folder: Path, small: bool) -> None:
    files = [path for path in Path("tests").rglob("*.py") if "def test_cuda" in path.read_text()]
    subprocess.run([sys.executable, "-m", "pytest", "-q", "-k", "test_cuda", *files], check=True)


def classifiers(folder: Path, small: bool) -> None:
    """Seven heads on a frozen encoder, as by default, and then seven fine-tuned networks."""
    study = Study.create(folder / "study")
    study.import_chains(bundled("data/starter_chains.jsonl"))
    study.import_ratings(bundled("data/starter_ratings.csv"), kind="model")
    encoder = save_encoder(folder / "encoder", DEBERTA_BASE | (_SMALL if small else {}))
    chains = varied("data/starter_chains.jsonl", size := 30 if small else 5000, folder / "c.jsonl")
    settings = tomlkit.parse((path := study.path / "study.toml").read_text()).unwrap()
    for epochs in (0, 1 if small else 3):
        settings["train"] = {"encoder": str(encoder), "epochs": epochs}
        path.write_text(tomlkit.dumps(settings))
        trained = whole_command("train", "--study", study.path, "--separate", "--folds=0", "--json")
        card = trained.result
        print(f"train, {epochs} epochs in {card['precision']}: {trained.seconds:.1f} s", flush=True)
    labelling.compare(Path(card["path"]), chains, size, every=7)


def language_model(folder: Path, small: bool) -> None:
    decoder = save_decoder(folder / "decoder", QWEN_7B | (_SMALL if small else {}))
    release_memory()
    items = varied("data/items.jsonl", size := 8 if small else 256, folder / "items.jsonl")
    generation.compare(("custom", items), str(decoder), size, "bfloat16")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true")
    small = parser.parse_args().small
    if not small and not torch.cuda.is_available():
        sys.exit("There is no CUDA GPU. To try the script itself, add --small.")
    os.environ["HF_HUB_OFFLINE"] = "1"
    failed = []
    for part in (cuda_tests, classifiers, language_model):
        started = time.perf_counter()
        try:
            with tempfile.TemporaryDirectory() as temporary:
                part(Path(temporary), small)
        except (Exception, SystemExit):
            traceback.print_exc()
            failed.append(part.__name__)
        print(f"== {part.__name__} took {time.perf_counter() - started:.0f} s", flush=True)
        release_memory()
    sys.exit(f"Failed: {', '.join(failed)}." if failed else 0)
