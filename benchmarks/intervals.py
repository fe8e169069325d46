"""Simulates whole studies, to see how often `prevalence`'s intervals hold the truth.

Run it as `python benchmarks/intervals.py [STUDIES]`. Each study draws with the code of `sample`,
loses a tenth of its ratings, trains a class-balanced linear classifier for each fold, and corrects
with the code of `prevalence`. It fails if an interval holds too seldom, or gains nothing.
"""

import sys
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from workbench.sampling.draw import draw_within_strata
from workbench.stats.design import Design
from workbench.stats.folds import Folds
from workbench.stats.prevalence import correct, is_large_enough, wilson

CHAINS, GROUPS, STRATA, FEATURES, FOLDS = 6000, 300, 144, 12, 5
DESIGNS = {
    "stratified": [("stratified", 2)],
    "random": [("random", 300)],
    "combined": [("stratified", 2), ("random", 150)],
}
SHARES = {"rare": 0.03, "common": 0.25}
SEPARATIONS = {"good": 5.0, "poor": 1.5}
ANSWERED, LEAST_COVERAGE = 0.9, 0.93


class Corpus:
    """Strata differ in size and in how often they show a behaviour. A group's chains are alike."""

    def __init__(self, random: np.random.Generator) -> None:
        self.random = random
        self.strata = random.choice(STRATA, CHAINS, p=random.dirichlet(np.full(STRATA, 0.35)))
        self.groups = random.integers(GROUPS, size=CHAINS)

    def behaviour(self, share: float, separation: float) -> tuple[np.ndarray, np.ndarray]:
        normal = self.random.normal
        leaning = normal(size=STRATA)[self.strata] + normal(size=GROUPS)[self.groups]
        leaning += normal(size=CHAINS)
        truth = leaning > np.quantile(leaning, 1 - share)
        features = normal(size=(GROUPS, FEATURES))[self.groups] + normal(size=(CHAINS, FEATURES))
        features = features / np.sqrt(2)
        features[:, 0] += separation * truth
        return truth.astype(float), np.column_stack([features, np.ones(CHAINS)])

    def sample(self, draws: list[tuple[str, int]]) -> Design:
        frame, made = pd.DataFrame({"chain_id": range(CHAINS), "taken": False, "prior": 0.0}), []
        for number, (design, size) in enumerate(draws):
            frame["stratum"] = self.strata if design == "stratified" else 0
            draw = draw_within_strata(frame, size, int(self.random.integers(2**60)))
            frame["taken"] |= draw["drawn"]
            frame["prior"] = draw["inclusion_probability"]
            made.append(draw.assign(round=number, design=design))
        return Design(pd.concat(made), frame.index)


def classify(features: np.ndarray, truth: np.ndarray, learnt: np.ndarray) -> np.ndarray:
    """Weighing the classes equally makes it say yes too often."""
    inputs, labels = features[learnt], truth[learnt]
    weights = np.where(labels, 1 / max(labels.sum(), 1), 1 / (1 - labels).sum())
    gram = (inputs.T * weights) @ inputs + 0.01 * np.eye(inputs.shape[1])
    return features @ np.linalg.solve(gram, (inputs.T * weights) @ (labels - 0.5)) > 0


def simulate_study(seed: int) -> Iterator[dict]:
    corpus = Corpus(np.random.default_rng(seed))
    behaviours = {
        (share, quality): corpus.behaviour(SHARES[share], SEPARATIONS[quality])
        for share, quality in product(SHARES, SEPARATIONS)
    }
    for name, draws in DESIGNS.items():
        design = corpus.sample(draws)
        rated = design.drawn & (corpus.random.random(CHAINS) < ANSWERED)
        chances = design.chances(rated)
        covered = chances > 0
        dealt = Folds.deal(list(map(str, corpus.groups[rated])), FOLDS, seed)
        folds = dealt.of(map(str, range(GROUPS)))[corpus.groups]
        for (share, quality), (truth, features) in behaviours.items():
            by_fold = [classify(features, truth, rated & (folds != fold)) for fold in range(FOLDS)]
            held_out = np.choose(folds, by_fold)
            found = correct(held_out[covered].mean(), truth[rated], held_out[rated], chances[rated])
            if not is_large_enough(found.size):
                continue
            low, high = found.interval()
            alone = wilson(np.average(truth[rated], weights=1 / chances[rated]), found.size)
            yield {
                "design": name,
                "behaviour": share,
                "classifier": quality,
                "coverage": low <= truth[covered].mean() <= high,
                "width": high - low,
                "ratings_alone": alone[1] - alone[0],
                "bias": found.estimate - truth[covered].mean(),
                "raw_bias": classify(features, truth, rated).mean() - truth.mean(),
                "size": found.size,
            }


def simulate(studies: int) -> pd.DataFrame:
    rows = pd.DataFrame(row for seed in range(studies) for row in simulate_study(seed))
    settings = rows.groupby(["design", "behaviour", "classifier"], sort=False)
    return settings.mean().assign(studies=settings.size())


def failures(table: pd.DataFrame) -> list[str]:
    should_gain = table.query("design != 'stratified' and classifier == 'good'")
    no_gain = should_gain.index[should_gain["width"] >= should_gain["ratings_alone"]]
    too_seldom = table.index[table["coverage"] < LEAST_COVERAGE]
    return [f"{setting} holds the truth too seldom" for setting in too_seldom] + [
        f"{setting} is no narrower than the ratings alone" for setting in no_gain
    ]


if __name__ == "__main__":
    results = simulate(int(sys.argv[1]) if sys.argv[1:] else 1200)
    print(results.round(3).to_string())
    sys.exit("\n".join(failures(results)) or None)
