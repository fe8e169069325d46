"""Measures the peak memory of importing, reading and exporting 5,000 chains of 10,000 words.

    python -m benchmarks.memory CHAINS.jsonl

The words are drawn from the file's chains. It fails if a command takes over 600 MB. A workbook is
left out, since its cells cannot hold such chains.
"""

import argparse
import json
import random
import shutil
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.timing import hardware, whole_command
from workbench import Study

_MOST_MEGABYTES = 600
_WORDS = 10_000
_SUFFIXES = [".jsonl", ".json", ".csv", ".tsv", ".csv.gz", ".parquet", ""]


def write_long_chains(source: Path, size: int, target: Path) -> Path:
    lines = source.read_text(encoding="utf-8").splitlines()
    words = [word for line in lines for word in json.loads(line)["chain"].split()]
    draw = random.Random(0)
    with target.open("w", encoding="utf-8") as file:
        for number in range(size):
            text = " ".join(draw.choices(words, k=_WORDS))
            file.write(json.dumps({"id": f"c{number}", "model": "m", "chain": text}) + "\n")
    return target


def with_one_row_group(study: Path, copy: Path) -> Path:
    """As earlier releases wrote a study, and as pandas writes a table."""
    [shard] = shutil.copytree(study, copy).glob("tables/chains/*.parquet")
    footer = {k: v for k, v in pq.read_metadata(shard).metadata.items() if k != b"ARROW:schema"}
    pq.write_table(pq.read_table(shard).replace_schema_metadata(footer), shard, compression="zstd")
    return copy


def main(source: Path, size: int, folder: Path) -> bool:
    peaks = []

    def run(study: Path, *words: str | Path) -> None:
        timed = whole_command(*words, "--study", study)
        peaks.append(timed.megabytes)
        name = " ".join(word.name if isinstance(word, Path) else word for word in words)
        print(f"| {study.name} | `{name}` | {timed.megabytes:.0f} |", flush=True)

    new = Study.create(folder / "new").path
    run(new, "import", "chains", write_long_chains(source, size, folder / "long.jsonl"))
    for study in (new, with_one_row_group(new, folder / "one-group")):
        run(study, "show", f"c{size - 1}")
        run(study, "search", "the")
        run(study, "search", "nurse", "--json")
        run(study, "search", "the", "--output", folder / "hits.parquet")
        run(study, "search", "--regex", r"\b(wo)?men (are|tend)")
        run(study, "search", "--like", "c0")
        for suffix in _SUFFIXES:
            run(study, "export", "chains", folder / f"chains{suffix}")
    pq.write_table(pq.read_table(folder / "chains.parquet"), folder / "one-group.parquet")
    for path in [*(folder / f"chains{each}" for each in _SUFFIXES), folder / "one-group.parquet"]:
        run(Study.create(folder / "empty").path, "import", "chains", path)
        shutil.rmtree(folder / "empty")
    print(f"At most {max(peaks):.0f} MB, on {hardware()}")
    return max(peaks) < _MOST_MEGABYTES


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chains", type=Path)
    parser.add_argument("--size", type=int, default=5000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(given.chains, given.size, Path(temporary)))
