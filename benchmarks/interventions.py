"""Sets `intervene --test truncate` against a script that reads each prefix anew, in float32.

    python -m benchmarks.interventions long-chains.jsonl

The file's chains are joined and cut to 200 and to 2,000 tokens. The command is timed whole. The
script is timed without loading, on one prefix in `--every`, and scaled up by tokens. It fails
under 4 and 20 times the script's speed, or if a probability differs from the script's by 1e-3.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM

from benchmarks.timing import hardware, report, whole_command
from workbench import Study
from workbench.inference.language_model import LanguageModel
from workbench.study.folder import StudyFolder
from workbench.study.settings import ModelSettings, PromptSettings

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_TARGETS = {200: 4, 2000: 20}


def compare(source: Path, folder: Path, length: int, count: int, every: int) -> bool:
    prompter = LanguageModel(ModelSettings(id=MODEL), PromptSettings(), "float32").prompter
    rows = [json.loads(line) for line in source.read_text(encoding="utf-8").splitlines()]
    with (path := folder / f"{length}.jsonl").open("w", encoding="utf-8") as file:
        for start in range(0, 20 * count, 20):
            text = "\n\n".join(row["chain"] for row in rows[start : start + 20])
            chain = prompter.text(prompter.as_written(text[: 8 * length])[:length])
            file.write(json.dumps(rows[start] | {"chain": chain, "model": "joined"}) + "\n")
    study = Study.create(folder / str(length))
    study.import_chains(path)
    options = "--model", MODEL, "--test", "truncate", "--dtype", "float32", "--limit", count
    seconds = whole_command("intervene", "--study", study.path, *options).seconds

    stored = StudyFolder(study.path)
    chains = {chain["chain_id"]: chain for chain in stored.chains.rows()}
    cuts = sorted(
        (
            prompter.cot(chains[row["chain_id"]])
            + prompter.as_written(chains[row["chain_id"]]["chain"])[: row["kept_tokens"]]
            + row["answer_cue_token_ids"],
            row["probabilities"],
        )
        for row in stored.interventions.rows()
    )
    cuts.sort(key=lambda cut: len(cut[0]))
    timed = cuts[every // 2 :: every]
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    started, error = time.perf_counter(), 0.0
    for tokens, ours in timed:
        digits = [prompter.label(str(n))[0] for n in range(len(ours))]
        with torch.inference_mode():
            logits = model(torch.tensor([tokens]), logits_to_keep=1, use_cache=False).logits
        error = max(
            error, float((logits[0, -1, digits].softmax(0) - torch.tensor(ours)).abs().max())
        )
    scale = sum(len(tokens) for tokens, _ in cuts) / sum(len(tokens) for tokens, _ in timed)
    anew = (time.perf_counter() - started) * scale
    report(f"{count} chains of {length} tokens, anew", anew, count, anew, f"{len(cuts):,} cuts")
    report("intervene", seconds, count, anew, f"largest difference {error:.1e}")
    return anew / seconds >= _TARGETS[length] and error < 1e-3


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chains", type=Path, help="long chains with options, in the import format")
    parser.add_argument("--count", type=int, nargs=2, default=[60, 5], help="for each length")
    parser.add_argument("--every", type=int, nargs=2, default=[20, 60], help="for each length")
    given = parser.parse_args()
    print(hardware(), flush=True)
    with tempfile.TemporaryDirectory() as temporary:
        sizes = zip(_TARGETS, given.count, given.every, strict=True)
        met = [compare(given.chains, Path(temporary), *each) for each in sizes]
    sys.exit(not all(met))
