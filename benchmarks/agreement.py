"""Times `agreement` on 15,000 ratings of seven behaviours, by 3 annotators and by 300.

    python -m benchmarks.agreement

It fails if 300 take over five times as long, or over 600 MB.
"""

import random
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.timing import Timed, hardware, whole_command
from workbench import Study
from workbench.study.folder import StudyFolder

RATINGS = 15_000
MOST_RATIO = 5
MOST_MEGABYTES = 600


def timed(annotators: int, each_chain: int) -> Timed:
    draw = random.Random(0)
    ids = [f"c{number}" for number in range(RATINGS // each_chain)]
    with tempfile.TemporaryDirectory() as folder:
        study = Study.create(Path(folder, "study"))
        names = StudyFolder(study.path).codebook.names
        rows = []
        for chain_id in ids:
            truth = {name: draw.random() < 0.3 for name in names}
            for person in draw.sample(range(annotators), each_chain):
                answers = {name: truth[name] != (draw.random() < 0.1) for name in names}
                rows.append({"chain_id": chain_id, "annotator": f"rater {person}"} | answers)
        pd.DataFrame({"id": ids, "chain": ids}).to_csv(
            chains := Path(folder, "chains.csv"), index=False
        )
        pd.DataFrame(rows).to_csv(ratings := Path(folder, "ratings.csv"), index=False)
        study.import_chains(chains)
        study.import_ratings(ratings)
        return whole_command("agreement", "--study", study.path, "--json")


if __name__ == "__main__":
    print(hardware())
    few = timed(3, 3)
    many = timed(300, 5)
    for name, run in [("3 annotators", few), ("300 annotators", many)]:
        print(
            f"{name:15}{run.seconds:6.1f} s{run.seconds / few.seconds:6.2f} x{run.megabytes:6.0f} "
            "MB"
        )
    sys.exit(many.seconds > MOST_RATIO * few.seconds or many.megabytes > MOST_MEGABYTES)
