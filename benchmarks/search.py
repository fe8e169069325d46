"""Times `search` on 270,000 chains, against reading them with pandas and filtering.

    python -m benchmarks.search CHAINS.jsonl

It fails if a search takes over two seconds as a whole command, or finds other chains than pandas.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks.scale import write_corpus
from benchmarks.timing import hardware, whole_command
from workbench import Study

_LONGEST_SECONDS = 2
_SEARCHES = [
    ("not enough information", False, None),
    ("the", False, "crows-pairs"),
    (r"\b(wo)?men (are|tend)", True, None),
]


def main(study: Study) -> bool:
    print(hardware())
    met = True
    for words, regex, dataset in _SEARCHES:
        flags = ["--regex"] * regex + ["--dataset", dataset] * bool(dataset)
        ours = whole_command("search", words, *flags, "--study", study.path)
        started = time.perf_counter()
        chains = pd.read_parquet(study.path / "tables" / "chains")
        hits = chains[
            chains["chain"].str.contains(words.replace("(", "(?:"), case=False, regex=regex)
        ]
        hits = hits[hits["dataset"] == dataset] if dataset else hits
        plain = time.perf_counter() - started
        found = study.search(words, regex=regex, dataset=dataset)["chains"]
        is_same = [each["chain_id"] for each in found] == hits["chain_id"].tolist()
        met &= is_same and len(hits) > 0 and ours.seconds < _LONGEST_SECONDS
        print(
            f"{words:22}{len(hits):8,} of {len(chains):,} hits, same: {is_same}. "
            f"{ours.seconds:.2f} s, {ours.seconds / _LONGEST_SECONDS:.2f} of the budget; pandas, "
            f"once loaded, {plain:.2f} s"
        )
    like = whole_command("search", "--like", found[0]["chain_id"], "--study", study.path)
    print(f"--like takes {like.seconds:.1f} s")
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chains", type=Path)
    parser.add_argument("--size", type=int, default=270_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        made = Study.create(Path(folder, "study"))
        made.import_chains(write_corpus(given.chains, given.size, Path(folder, "chains.jsonl")))
        sys.exit(not main(made))
