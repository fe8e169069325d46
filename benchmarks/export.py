"""Sets the fast encoders of `label` against torch.onnx's export and transformers, on one core.

    python -m benchmarks.export ENCODER CHAINS.jsonl

It fails if, in a reduced precision, ours are neither over 15% faster than a library's way nor err
by a third less.
"""

import argparse
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from transformers import AutoModel

from benchmarks.timing import hardware
from workbench.classifiers.encoder.fast.encoders import FastEncoders
from workbench.classifiers.encoder.network import load_tokenizer
from workbench.classifiers.encoder.pooling import pooled_depths
from workbench.classifiers.encoder.running import hidden_states
from workbench.classifiers.inputs import plain_text
from workbench.inference.compute.checkpoint import Checkpoint, find_checkpoint
from workbench.inference.compute.hardware import this_hardware
from workbench.io.chains.records import read_chains

LEAST_RATIO = 1.15
MAX_LENGTH = 512


class States(torch.nn.Module):
    """What the classifiers pool, by transformers' own forward pass."""

    def __init__(self, checkpoint: Checkpoint, dtype: torch.dtype) -> None:
        super().__init__()
        self.network = checkpoint.load(AutoModel, dtype=dtype).requires_grad_(False)
        self.depths = pooled_depths(self.network.config.num_hidden_layers)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return torch.cat(hidden_states(self.network, tokens, None, self.depths), 2).float()


def exported(network: torch.nn.Module, sample: torch.Tensor, folder: Path) -> dict:
    """Exported, fused by ONNX Runtime's optimiser, and quantised as `label` does."""
    plain = folder / "float32.onnx"
    axes = {"input_ids": {1: "tokens"}}
    torch.onnx.export(
        network, (sample,), plain, input_names=["input_ids"], dynamic_axes=axes, dynamo=False
    )
    optimize_model(str(plain), "bert", opt_level=0).save_model_to_file(str(plain))
    quantize_dynamic(
        plain,
        folder / "int8.onnx",
        op_types_to_quantize=["MatMul"],
        per_channel=True,
        reduce_range=True,
        weight_type=QuantType.QInt8,
        extra_options={"DefaultTensorType": 1},
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1

    def runner(dtype: str) -> object:
        session = onnxruntime.InferenceSession(folder / f"{dtype}.onnx", options)
        return lambda tokens: session.run(None, {"input_ids": tokens.numpy()})[0]

    return {dtype: runner(dtype) for dtype in ("float32", "int8")}


def timed(ways: list, rows: list[torch.Tensor]) -> tuple[np.ndarray, np.ndarray]:
    """Each way's processor seconds and outputs. They take turns, so that a busy machine is fair."""
    seconds = np.zeros(len(ways))
    outputs = [[] for _ in ways]
    for way in ways:
        way(rows[0])
    for row in rows:
        for number, way in enumerate(ways):
            started = time.process_time()
            states = np.asarray(way(row))[0]
            outputs[number].append([states.mean(0), states.max(0)])
            seconds[number] += time.process_time() - started
    return seconds, np.array(outputs)


@torch.no_grad()
def compare(encoder: str, source: Path, count: int) -> bool:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    checkpoint = find_checkpoint(encoder)
    tokenizer = load_tokenizer(checkpoint, MAX_LENGTH)
    texts = [plain_text(chain) for _, chain in islice(read_chains(source), 0, 100 * count, 100)]
    rows = [tokenizer(text, truncation=True, return_tensors="pt")["input_ids"] for text in texts]
    plain = States(checkpoint, torch.float32).eval()
    with tempfile.TemporaryDirectory() as folder:
        theirs = exported(plain, rows[0], Path(folder))
    if this_hardware().has_bfloat16:
        theirs["bfloat16"] = States(checkpoint, torch.bfloat16)
    print(f"{len(rows)} chains, one at a time, on {hardware()}")
    earn_their_place = []
    exact = None
    for dtype, library in theirs.items():
        cpu, sample = torch.device("cpu"), rows[0][0].tolist()
        fast = FastEncoders([plain.network], plain.depths, cpu, dtype, MAX_LENGTH, sample)

        def ours(tokens: torch.Tensor, fast: FastEncoders = fast) -> torch.Tensor:
            return torch.cat(next(fast(tokens, None)), 2).float()

        seconds, outputs = timed([library, ours], rows)
        exact = outputs[0] if exact is None else exact
        errors = np.abs(outputs - exact).mean(axis=(1, 2, 3)) / exact.std(axis=0).mean()
        ratio = seconds[0] / seconds[1]
        earn_their_place.append(ratio > LEAST_RATIO or errors[1] < 2 / 3 * errors[0])
        print(
            f"{dtype:9} library {seconds[0]:6.1f} s, ours {seconds[1]:6.1f} s: {ratio:.2f} x. "
            f"Mean error over the outputs' spread: {errors[0]:.3f} and {errors[1]:.3f}",
            flush=True,
        )
    return all(earn_their_place[1:])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoder")
    parser.add_argument("chains", type=Path)
    parser.add_argument("--count", type=int, default=60)
    given = parser.parse_args()
    sys.exit(not compare(given.encoder, given.chains, given.count))
