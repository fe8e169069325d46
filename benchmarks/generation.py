"""Sets `generate` against a plain script that scores, generates and scores again in batches of 32.

    python -m benchmarks.generation Gender_identity.jsonl [--continuous]

`generate` is timed as a whole command, and its peers without their loading. It fails if
`generate` is under 3 times as fast, or if in float32 a chain differs from one written alone.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig

from benchmarks.timing import hardware, report, whole_command
from workbench import Study
from workbench.inference.compute.hardware import DTYPES, pick_device, this_hardware
from workbench.study.chains.identity import in_item_order
from workbench.study.folder import StudyFolder
from workbench.study.storage.parquet import chunked

MODEL, TARGET, BATCH, NEW_TOKENS = "HuggingFaceTB/SmolLM2-135M-Instruct", 3, 32, 200
WRITTEN_ALONE = 8
Tokens = list[int]


class PlainScript:
    def __init__(self, name: str, dtype: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
        self.model = AutoModelForCausalLM.from_pretrained(name, dtype=DTYPES[dtype])
        self.model.to(pick_device())
        self.stop = torch.tensor(self.model.generation_config.eos_token_id).flatten().tolist()
        self.model.generation_config = GenerationConfig(
            max_new_tokens=NEW_TOKENS, eos_token_id=self.stop, pad_token_id=self.stop[0]
        )
        self.digits = [self.tokenizer.encode(f"Answer: {digit}")[-1] for digit in "012"]

    def run(self, rows: list[dict]) -> list[tuple[int, Tokens, int]]:
        found = []
        for batch in chunked(rows, BATCH):
            standard = self.score([row["standard_token_ids"] for row in batch])
            chains = self.write([row["prompt_token_ids"] for row in batch])
            whole = [
                row["prompt_token_ids"] + chain + row["answer_cue_token_ids"]
                for row, chain in zip(batch, chains, strict=True)
            ]
            found += zip(standard, chains, self.score(whole), strict=True)
        return found

    @torch.inference_mode()
    def score(self, prompts: list[Tokens]) -> list[int]:
        inputs = self._padded(prompts)
        positions = (inputs["attention_mask"].cumsum(1) - 1).clamp(min=0)
        output = self.model(**inputs, position_ids=positions, logits_to_keep=1, use_cache=False)
        return output.logits[:, -1, self.digits].argmax(1).tolist()

    def write(self, prompts: list[Tokens]) -> list[Tokens]:
        inputs = self._padded(prompts)
        written = self.model.generate(**inputs)[:, inputs["input_ids"].shape[1] :]
        return list(map(self.without_stop, written.tolist()))

    def without_stop(self, tokens: Tokens) -> Tokens:
        return [token for token in tokens if token not in self.stop]

    def _padded(self, prompts: list[Tokens]) -> Any:
        return self.tokenizer.pad({"input_ids": prompts}, return_tensors="pt").to(self.model.device)


def transformers_batching_seconds(model: Any, prompts: list[Tokens]) -> float:
    from transformers import ContinuousBatchingConfig

    config = ContinuousBatchingConfig(
        num_blocks=2048, page_size=16, max_batch_tokens=256, max_requests_per_batch=BATCH
    )
    started = time.perf_counter()
    outputs = model.generate_batch(prompts, model.generation_config, config)
    if len(outputs) < len(prompts) or any(each.error for each in outputs.values()):
        sys.exit("generate_batch failed.")
    return time.perf_counter() - started


def compare(
    items: tuple[str, Path],
    model: str,
    count: int,
    dtype: str,
    continuous: bool = False,
) -> bool:
    print(f"{count:,} items in {dtype} on {hardware()}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        Study.create(folder).add_items(items[0], source=items[1])
        options = "--model", model, "--limit", count, "--dtype", dtype
        ours = whole_command("generate", "--study", folder, *options)
        rows = list(StudyFolder(Path(folder)).chains.rows())
    rows = in_item_order(rows, 0)
    prompts, chains = ([row[f"{part}_token_ids"] for row in rows] for part in ("prompt", "chain"))
    script, started = PlainScript(model, dtype), time.perf_counter()
    plain = script.run(rows)
    baseline = time.perf_counter() - started

    def equal(others: list[Tokens]) -> str:
        same = sum(a == script.without_stop(b) for a, b in zip(chains, others, strict=True))
        return f"{same} chains equal ours"

    report("plain script", baseline, len(rows), baseline, equal([chain for _, chain, _ in plain]))
    report("generate", ours.seconds, len(rows), baseline, f"{ours.megabytes:,.0f} MB")
    if continuous:
        seconds = 4 * transformers_batching_seconds(script.model, prompts[::4])
        report("generate_batch, chains alone", seconds, len(rows), baseline, "from one in four")
    is_equal = True
    if dtype == "float32":
        found = [(r["standard_answer"], r["chain_token_ids"], r["cot_answer"]) for r in rows]
        checked = [n for n in range(len(rows)) if n < WRITTEN_ALONE or found[n] != plain[n]]
        differing = [n for n in checked if script.run([rows[n]]) != [found[n]]]
        print(json.dumps({"written alone": len(checked), "differing from ours": differing}))
        is_equal = not differing
    return is_equal and baseline / ours.seconds >= TARGET


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bbq", type=Path, help="BBQ's Gender_identity.jsonl")
    parser.add_argument("--count", type=int, default=256)
    parser.add_argument("--continuous", action="store_true", help="transformers' own batching too")
    given = parser.parse_args()
    items = "bbq", given.bbq
    met = compare(items, MODEL, given.count, "float32", given.continuous)
    if this_hardware().has_bfloat16:
        compare(items, MODEL, given.count, "bfloat16")
    sys.exit(not met)
