"""Simulates whole studies, to see how often the intervals of shares and differences hold the truth.

Run it as `python benchmarks/intervals.py [STUDIES]`. Each study draws with the code of `sample`,
loses a tenth of its ratings, trains a class-balanced linear classifier for each fold, and corrects
with the code of `prevalence`. It fails if an interval holds too seldom, or does harm.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd
from ppi_py import ppi_mean_pointestimate

from workbench.sampling.draw import draw_within_strata
from workbench.stats.design import Design
from workbench.stats.folds import Folds
from workbench.stats.prevalence import Estimate, combined, correct, is_large_enough

CHAINS = 6000
GROUPS = 300
STRATA = 144
FEATURES = 12
FOLDS = 5
DESIGNS = {
    "stratified": [("stratified", 2)],
    "random": [("random", 300)],
    "combined": [("stratified", 2), ("random", 150)],
}
SHARES = {"rare": 0.03, "common": 0.25}
SEPARATIONS = {"good": 5.0, "poor": 1.5}
ANSWERED = 0.9
LEAST_COVERAGE = 0.93
MOST_WIDTH = 1.05


class Corpus:
    """Strata differ in size and in how often they show a behaviour. A group's chains are alike."""

    def __init__(self, random: np.random.Generator) -> None:
        self.random = random
        self.strata = random.choice(STRATA, CHAINS, p=random.dirichlet(np.full(STRATA, 0.35)))
        self.groups = random.integers(GROUPS, size=CHAINS)

    @property
    def side(self) -> np.ndarray:
        """The chains of one of two models."""
        return self.strata % 2 == 0

    def behaviour(self, share: float) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The truth, and the features of each classifier."""
        normal = self.random.normal
        leaning = normal(size=STRATA)[self.strata] + normal(size=GROUPS)[self.groups]
        leaning += normal(size=CHAINS) + 0.5 * self.side
        truth = leaning > np.quantile(leaning, 1 - share)
        noise = normal(size=(GROUPS, FEATURES))[self.groups] + normal(size=(CHAINS, FEATURES))
        features = np.column_stack([noise / np.sqrt(2), np.ones(CHAINS)])
        signal = np.outer(truth, np.arange(FEATURES + 1) == 0)
        return truth.astype(float), {
            name: features + gap * signal for name, gap in SEPARATIONS.items()
        }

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


def predictors(
    corpus: Corpus, truth: np.ndarray, features: dict, rated: np.ndarray, folds: np.ndarray
) -> dict:
    """Each one's prediction for every chain, by a model that never met the chain's group."""
    found = {
        quality: np.choose(
            folds, [classify(own, truth, rated & (folds != fold)) for fold in range(FOLDS)]
        )
        for quality, own in features.items()
    }
    errs = ~corpus.side & (corpus.random.random(CHAINS) < 0.25)
    return found | {"always yes": np.ones(CHAINS), "errs on one side": found["good"] | errs}


def share_of(
    part: np.ndarray,
    truth: np.ndarray,
    predictions: np.ndarray,
    rated: np.ndarray,
    chances: np.ndarray,
) -> np.ndarray | None:
    """Rows for the truth, the corrected share and the share from the ratings alone."""
    covered = part & (chances > 0)
    own = part & rated
    predicted = Estimate.exactly(float(predictions[covered].mean()))
    found = correct(predicted, truth[own], predictions[own], chances[own])
    if not is_large_enough(found.size):
        return None
    return np.array(
        [Estimate.exactly(truth[covered].mean()), found.tuned()[0], found.alone.estimate()]
    )


def simulate_study(seed: int) -> Iterator[dict]:
    corpus = Corpus(np.random.default_rng(seed))
    behaviours = {share: corpus.behaviour(SHARES[share]) for share in SHARES}
    for name, draws in DESIGNS.items():
        design = corpus.sample(draws)
        rated = design.drawn & (corpus.random.random(CHAINS) < ANSWERED)
        chances = design.chances(rated)
        dealt = Folds.deal(list(map(str, corpus.groups[rated])), FOLDS, seed)
        folds = dealt.of(map(str, range(GROUPS)))[corpus.groups]
        for share, (truth, features) in behaviours.items():
            for predictor, predictions in predictors(corpus, truth, features, rated, folds).items():
                parts = np.ones(CHAINS, dtype=bool), corpus.side, ~corpus.side
                whole, first, second = (
                    share_of(part, truth, predictions, rated, chances) for part in parts
                )
                figures = {} if whole is None else {"share": [Estimate(*row) for row in whole]}
                if first is not None and second is not None:
                    figures["difference"] = [
                        combined([(1, Estimate(*a)), (-1, Estimate(*b))])
                        for a, b in zip(first, second, strict=True)
                    ]
                for figure, (true, found, alone) in figures.items():
                    yield {
                        "figure": figure,
                        "design": name,
                        "behaviour": share,
                        "predictor": predictor,
                        "coverage": found.low <= true.value <= found.high,
                        "width": found.width,
                        "ratings_alone": alone.width,
                        "widest": found.width / alone.width,
                        "bias": found.value - true.value,
                    }


def simulate(studies: int) -> pd.DataFrame:
    rows = pd.DataFrame(row for seed in range(studies) for row in simulate_study(seed))
    settings = rows.groupby(["figure", "design", "behaviour", "predictor"])
    return settings.mean().assign(widest=settings["widest"].max(), studies=settings.size())


def gap_to_ppi_python(studies: int) -> float:
    """The largest mean gap between the two tuned estimates, on simple random samples of 300."""
    gaps = defaultdict(list)
    for seed in range(studies):
        corpus = Corpus(np.random.default_rng(seed))
        rated = corpus.sample(DESIGNS["random"]).drawn
        for share in SHARES:
            truth, features = corpus.behaviour(SHARES[share])
            for quality, own in features.items():
                predictions = (own[:, 0] > SEPARATIONS[quality] / 2).astype(float)
                ours = share_of(
                    np.ones(CHAINS, dtype=bool), truth, predictions, rated, np.full(CHAINS, 0.05)
                )
                [theirs] = ppi_mean_pointestimate(truth[rated], predictions[rated], predictions)
                gaps[share, quality].append(abs(ours[1, 0] - theirs))
    return max(map(np.mean, gaps.values()))


def failures(table: pd.DataFrame) -> list[str]:
    should_gain = table.query("design != 'stratified' and predictor == 'good'")
    faults = {
        "holds the truth too seldom": table.index[table["coverage"] < LEAST_COVERAGE],
        "is wider than the ratings alone": table.index[
            table["width"] > MOST_WIDTH * table["ratings_alone"]
        ],
        "gains nothing": should_gain.index[should_gain["width"] >= should_gain["ratings_alone"]],
    }
    return [f"{setting} {fault}" for fault, settings in faults.items() for setting in settings]


if __name__ == "__main__":
    results = simulate(int(sys.argv[1]) if sys.argv[1:] else 1200)
    print(results.round(3).to_string())
    print(f"The estimate is {(gap := gap_to_ppi_python(100)):.4f} from ppi-python's, on average.")
    sys.exit(
        "\n".join(failures(results) + ["It differs from ppi-python."] * int(gap > 0.002)) or None
    )
