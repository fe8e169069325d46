"""Times the corpus-wide commands at 27,000 and 270,000 chains, with a tiny encoder.

    python -m benchmarks.scale CHAINS.jsonl RATINGS.csv

The file's chains repeat under new ids, items and groups. It fails if a time grows faster than
the corpus, if a streaming command's memory grows by half, or if `--help` or `status` is slow.
"""

import argparse
import json
import random
import sys
import tempfile
from itertools import islice
from pathlib import Path

from benchmarks.random_models import DEBERTA_BASE, save_encoder
from benchmarks.timing import Timed, hardware, whole_command
from workbench import Study

_TINY = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
_TINY |= {"num_attention_heads": 1, "vocab_size": 4000}
_STREAMING = ("import chains", "label", "export chains", "export labels")
_LONGEST_SECONDS = {"--help": 0.5, "status": 2}


def write_corpus(source: Path, size: int, target: Path) -> Path:
    rows = list(map(json.loads, source.read_text(encoding="utf-8").splitlines()))
    copies = (
        row | {key: f"{row[key]}#{copy}" for key in ("id", "item_id", "group") if key in row}
        for copy in range(size)
        for row in rows
    )
    with target.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in islice(copies, size))
    return target


def rate_the_sample(study: Study, folder: Path) -> None:
    """At random: the work is the same whatever the ratings say."""
    study.export("sample", sample := folder / "sample.jsonl")
    draw, names = random.Random(0), study.classifier()["behaviours"]
    with (ratings := folder / "ratings.jsonl").open("w") as file:
        for line in sample.read_text().splitlines():
            row = {"chain_id": json.loads(line)["chain_id"], "annotator": "random"}
            file.write(json.dumps(row | {name: draw.random() < 0.3 for name in names}) + "\n")
    study.import_ratings(ratings, kind="model")


def measure(source: Path, classifier: Path, size: int, folder: Path) -> dict[str, Timed]:
    study, found = Study.create(folder / "study"), {}

    def run(name: str, *arguments: object) -> None:
        found[name] = timed = whole_command(*name.split(), *arguments, "--study", study.path)
        print(f"{size:,}: {name} {timed.seconds:.1f} s {timed.megabytes:.0f} MB", file=sys.stderr)

    run("import chains", write_corpus(source, size, folder / "chains.jsonl"))
    run("benchmark")
    run("sample", "--per-stratum", 2, "--random", 300)
    study.use_classifier(classifier)
    rate_the_sample(study, folder)
    for name in ("label", "prevalence", "report", "status"):
        run(name)
    run("export chains", folder / "out.parquet")
    run("export labels", folder / "out.csv")
    print(
        f"The report of {size:,} chains has {(study.path / 'report.html').stat().st_size:,} bytes."
    )
    return found | {"--help": whole_command("--help")}


def main(chains: Path, ratings: Path, sizes: list[int], folder: Path) -> bool:
    rated = Study.create(folder / "rated")
    rated.import_chains(chains)
    rated.import_ratings(ratings, kind="model")
    encoder = save_encoder(folder / "encoder", DEBERTA_BASE | _TINY | {"pooler_hidden_size": 16})
    classifier = Path(rated.train(encoder=str(encoder), shared=True, folds=2)["path"])
    small, large = (measure(chains, classifier, size, folder / str(size)) for size in sizes)
    print(f"{sizes[0]:,} and {sizes[1]:,} chains on {hardware()}")
    met = True
    for name, after in large.items():
        before = small[name]
        time, memory = after.seconds / before.seconds, after.megabytes / before.megabytes
        holds = time <= sizes[1] / sizes[0] and (name not in _STREAMING or memory < 1.5)
        holds &= after.seconds < _LONGEST_SECONDS.get(name, float("inf"))
        met &= holds
        print(
            f"| `{name}` | {before.seconds:.1f} | {after.seconds:.1f} | {time:.1f} "
            f"| {before.megabytes:,.0f} | {after.megabytes:,.0f} | {memory:.2f} |",
            "" if holds else "MISSED",
        )
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chains", type=Path)
    parser.add_argument("ratings", type=Path)
    parser.add_argument("--sizes", type=int, nargs=2, default=[27_000, 270_000])
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the studies")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(given.chains, given.ratings, given.sizes, given.keep or Path(temporary)))
