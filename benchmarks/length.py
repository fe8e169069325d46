"""Times `label` on the same 50,000 words, as many short chains and as one long one.

    python -m benchmarks.length CLASSIFIER CHAINS.jsonl

It fails if the long chain takes over 1.25 times the time or the memory of the short ones.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import hardware, whole_command
from workbench.io.chains.records import read_chains

WORDS = 50_000
MOST_RATIO = 1.25


def chains_of(source: Path, words_each: int) -> list[dict]:
    """The file's paragraphs, joined up again under its first question."""
    rows = [chain for _, chain in read_chains(source)]
    item = {column: rows[0][column] for column in ("context", "question", "options", "cot_answer")}
    texts = [[] for _ in range(WORDS // words_each)]
    words = 0
    for paragraph in (each for row in rows for each in row["chain"].split("\n\n")):
        if words >= WORDS:
            break
        texts[words // words_each].append(paragraph)
        words += len(paragraph.split())
    return [item | {"chain": "\n\n".join(paragraphs)} for paragraphs in texts]


def compare(classifier: Path, source: Path, sizes: list[int]) -> bool:
    print(hardware())
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        for words_each in sizes:
            chains = Path(folder, "chains.json")
            chains.write_text(json.dumps(chains_of(source, words_each)), encoding="utf-8")
            output = Path(folder, "labels.parquet")
            run = whole_command("label", chains, "--classifier", classifier, "--output", output)
            runs.append(run)
            ratios = run.seconds / runs[0].seconds, run.megabytes / runs[0].megabytes
            print(
                f"{words_each:7,} words a chain{run.seconds:8.1f} s{ratios[0]:6.2f} x"
                f"{run.megabytes:8.0f} MB{ratios[1]:6.2f} x",
                flush=True,
            )
    return max(ratios) <= MOST_RATIO


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("classifier", type=Path, help="a version's folder")
    parser.add_argument("chains", type=Path, help="long chains, of at least 50,000 words in all")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 10_000, WORDS])
    given = parser.parse_args()
    sys.exit(not compare(given.classifier, given.chains, given.sizes))
