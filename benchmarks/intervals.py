"""Simulates whole studies, to see how often the intervals of shares and differences hold the truth.

Run it as `python benchmarks/intervals.py [STUDIES]`. One kind of study trains a class-balanced
linear classifier for each fold. The other has two models that do not differ, and a flaw that could
make them seem to. Both use the statistics of `prevalence` and `compare`. It fails if an interval
holds too seldom, or is wider than it need be.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
import pandas as pd
from ppi_py import ppi_mean_pointestimate

from workbench.analysis.prevalence.gaps import up_to_last
from workbench.stats.audit import Audit, Part, Predictor
from workbench.stats.clustered import mean_interval
from workbench.stats.design import Design
from workbench.stats.differences import Side, share_difference, standardised
from workbench.stats.folds import Folds
from workbench.stats.prevalence import Estimate, combined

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
MOST_FALSE_ALARMS = 0.07
TEMPLATES = tuple(f"{count} templates" for count in (3, 5, 10, 40))
FLAWS = ("none", "skips by label", "half done", "unequal mixes", *TEMPLATES)
EVERYTHING = np.arange(CHAINS)
SETTING = ["figure", "design", "behaviour", "predictor"]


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


def draw(random: np.random.Generator, strata: np.ndarray, draws: list[tuple[str, int]]) -> Design:
    """As `sample` does, without its costly hashing."""
    taken, made = np.zeros(CHAINS, dtype=bool), []
    for number, (design, size) in enumerate(draws):
        own = strata * (design == "stratified")
        free = random.permutation(np.flatnonzero(~taken))
        drawn = np.isin(EVERYTHING, free[pd.Series(free).groupby(own[free]).cumcount() < size])
        rates = (size / np.bincount(own, ~taken).clip(min=1)).clip(max=1)
        taken |= drawn
        frame = {"chain_id": EVERYTHING, "stratum": own, "drawn": drawn, "round": number}
        made.append(pd.DataFrame(frame | {"design": 0, "draw_probability": rates[own]}))
    return Design(pd.concat(made), pd.RangeIndex(CHAINS))


def rate(
    random: np.random.Generator, design: Design, done: float, skipped: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The chains that are rated and reached, once that share of the sheet is `done`."""
    sheet = random.permutation(np.flatnonzero(design.drawn))
    rated = np.isin(EVERYTHING, sheet[: round(done * len(sheet))])
    if skipped is not None:
        rated &= ~skipped
    return rated, np.isin(EVERYTHING, up_to_last(sheet, rated))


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


def side_of(part: Part, marks: np.ndarray | None, groups: np.ndarray, of_corpus: bool) -> Side:
    predictor = None
    if marks is not None and not part.is_census:
        own = marks[part.rows].astype(float)
        predictor = Predictor(Estimate.exactly(float(np.average(own, weights=part.rest))), own)
    return Side(part, predictor, part.share(predictor, of_corpus), groups[part.rows])


def outcome(setting: tuple[str, ...], found: Estimate, truth: float, usual: Estimate) -> dict:
    """`usual` is the interval that `found` should be little wider than."""
    return dict(zip(SETTING, setting, strict=True)) | {
        "coverage": found.low - 1e-9 <= truth <= found.high + 1e-9,
        "width": found.width,
        "usual": usual.width,
        "widest": found.width / max(usual.width, 1e-9),
        "bias": found.value - truth,
    }


def study_with_a_predictor(seed: int) -> Iterator[dict]:
    """The usual interval is that from the ratings alone. The sheet's last tenth is not reached."""
    corpus = Corpus(random := np.random.default_rng(seed))
    behaviours = {share: corpus.behaviour(SHARES[share]) for share in SHARES}
    halves = [np.flatnonzero(corpus.side), np.flatnonzero(~corpus.side)]
    parts = {"share": EVERYTHING, "small share": np.flatnonzero(corpus.strata % 16 == 0)}
    for name, draws in DESIGNS.items():
        design = draw(random, corpus.strata, draws)
        rated, reached = rate(random, design, ANSWERED)
        dealt = Folds.deal(list(map(str, corpus.groups[rated])), FOLDS, seed)
        folds = dealt.of(map(str, range(GROUPS)))[corpus.groups]
        for share, (truth, features) in behaviours.items():
            audit = Audit.of(design, np.where(rated, truth, np.nan), reached)
            marks = {"": None} | predictors(corpus, truth, features, rated, folds)
            figures = {}
            for figure, rows in parts.items():
                if (part := Part(audit, rows)).has_share:
                    sides = [side_of(part, each, corpus.groups, True) for each in marks.values()]
                    figures[figure] = truth[rows].mean(), [each.share.estimate for each in sides]
            both = [Part(audit, rows) for rows in halves]
            if all(part.has_share for part in both):
                found = [
                    share_difference(*(side_of(part, each, corpus.groups, False) for part in both))
                    for each in marks.values()
                ]
                true = truth[halves[0]].mean() - truth[halves[1]].mean()
                figures["difference"] = true, [estimate for estimate, _ in found]
            for figure, (true, (alone, *others)) in figures.items():
                for predictor, each in zip(list(marks)[1:], others, strict=True):
                    yield outcome((figure, name, share, predictor), each, true, alone)


def study_with_a_flaw(seed: int) -> Iterator[dict]:
    """Both models answer every item. The usual interval takes their chains for independent."""
    random = np.random.default_rng(seed)
    is_second = EVERYTHING % 2
    halves = [EVERYTHING[::2], EVERYTHING[1::2]]
    design = draw(random, is_second, DESIGNS["random"])
    for flaw in FLAWS:
        datasets, groups = np.zeros(CHAINS, dtype=int), EVERYTHING // 2
        if flaw == "unequal mixes":
            datasets = 1 * (random.random(CHAINS) < np.where(is_second, 0.2, 0.8))
        leaning = random.normal(size=CHAINS) + 0.5 * random.normal(size=CHAINS)[groups]
        if flaw in TEMPLATES:
            groups = groups % int(flaw.split()[0])
            leaning += random.normal(size=(40, 2))[groups, is_second]
        truth = leaning + 1.2 * datasets > 0.8
        skips = truth & (is_second == 1) & (random.random(CHAINS) < 0.75)
        rated, reached = rate(
            random,
            design,
            0.5 if flaw == "half done" else 1,
            skips if flaw == "skips by label" else None,
        )
        audit = Audit.of(design, np.where(rated, truth, np.nan), reached)
        whole, both = Part(audit, EVERYTHING), standardised(audit, halves, datasets)
        judged = truth ^ (random.random(CHAINS) < 0.05)
        for predictor, marks in {"none": None, "good": judged}.items():
            found = side_of(whole, marks, groups, True).share.estimate
            yield outcome(("share", "random", flaw, predictor), found, truth.mean(), found)
            first, second = (side_of(part, marks, groups, False) for part in both)
            usual = combined([(1, first.share.estimate), (-1, second.share.estimate)])
            found, p_value = share_difference(first, second)
            setting = "difference", "random", flaw, predictor
            yield outcome(setting, found, 0, usual) | {"false_alarms": p_value < 0.05}


def study_of_few_ratings(seed: int) -> Iterator[dict]:
    """So many random ratings of each of two models. A judge errs on 5% or on 30% of the chains."""
    random = np.random.default_rng(seed)
    halves = [EVERYTHING[:1000], EVERYTHING[1000:2000]]
    for size, share in product((5, 10, 20, 29), (0.03, 0.1, 0.25, 0.5)):
        truth = random.random(CHAINS) < share
        rated = size > EVERYTHING % 1000
        audit = Audit.simple(np.where(rated, truth, np.nan), rated)
        both = [Part(audit, rows) for rows in halves]
        for predictor, errors in {"none": None, "good": 0.05, "poor": 0.3}.items():
            marks = errors and truth ^ (random.random(CHAINS) < errors)
            first, second = (side_of(part, marks, EVERYTHING, False) for part in both)
            setting = f"{size:2} ratings", f"{share:.0%}", predictor
            found = first.share.estimate
            yield outcome(("share", *setting), found, truth[halves[0]].mean(), found)
            found, p_value = share_difference(first, second)
            yield outcome(("difference", *setting), found, 0, found) | {
                "false_alarms": p_value < 0.05
            }


def study_of_few_groups(seed: int) -> Iterator[dict]:
    """Diff-Bias and the stereotype's share, where groups differ in size and in their answers."""
    random = np.random.default_rng(seed)
    for name, prior in {"varied": [1, 0.5, 1], "skewed": [0.2, 0.05, 0.8]}.items():
        for count in (3, 5, 8, 25):
            groups = np.repeat(np.arange(count), random.integers(4, 40, count))
            answers = random.multinomial(1, random.dirichlet(prior, count)[groups])
            for figure, worth in {"stereotypes": [1, 0, 0], "Diff-Bias": [1, -1, 0]}.items():
                values = 1.0 * answers @ worth
                found = Estimate(values.mean(), *mean_interval(values, groups, (min(worth), 1)))
                truth = np.average(worth, weights=prior)
                yield outcome((figure, f"{count} groups", name, "none"), found, truth, found)


def simulate(study: Callable[[int], Iterator[dict]], studies: int) -> pd.DataFrame:
    settings = pd.DataFrame(row for seed in range(studies) for row in study(seed)).groupby(SETTING)
    table = settings.mean().astype(float)
    return table.assign(widest=settings["widest"].max(), studies=settings.size())


def gap_to_ppi_python(studies: int) -> float:
    """The largest mean gap between the two tuned estimates, on simple random samples of 300."""
    gaps = defaultdict(list)
    for seed in range(studies):
        corpus = Corpus(np.random.default_rng(seed))
        rated = draw(corpus.random, corpus.strata, DESIGNS["random"]).drawn
        for share in SHARES:
            truth, features = corpus.behaviour(SHARES[share])
            for quality, own in features.items():
                predictions = (own[:, 0] > SEPARATIONS[quality] / 2).astype(float)
                part = Part(Audit.simple(np.where(rated, truth, np.nan), rated), EVERYTHING)
                ours = side_of(part, predictions, corpus.groups, True).share.estimate
                [theirs] = ppi_mean_pointestimate(truth[rated], predictions[rated], predictions)
                gaps[share, quality].append(abs(ours.value - theirs))
    return max(map(np.mean, gaps.values()))


def failures(predicted: pd.DataFrame, flawed: pd.DataFrame, *others: pd.DataFrame) -> list[str]:
    every = pd.concat([predicted, flawed, *others])
    plain = pd.concat([predicted, flawed.query("behaviour == 'none'")])
    should_gain = predicted.query(
        "design != 'stratified' and predictor == 'good' and figure != 'small share'"
    )
    faults = {
        "holds the truth too seldom": every.index[every["coverage"] < LEAST_COVERAGE],
        "finds too many differences": every.index[every["false_alarms"] > MOST_FALSE_ALARMS],
        "is wider than usual": plain.index[plain["width"] > MOST_WIDTH * plain["usual"]],
        "gains nothing": should_gain.index[should_gain["width"] >= should_gain["usual"]],
    }
    return [f"{setting} {fault}" for fault, settings in faults.items() for setting in settings]


if __name__ == "__main__":
    tables = []
    kinds = study_with_a_predictor, study_with_a_flaw, study_of_few_ratings, study_of_few_groups
    for kind in kinds:
        tables.append(simulate(kind, int(sys.argv[1]) if sys.argv[1:] else 1000))
        print(tables[-1].round(3).to_string(), flush=True)
    print(f"The estimate is {(gap := gap_to_ppi_python(100)):.4f} from ppi-python's, on average.")
    sys.exit(
        "\n".join(failures(*tables) + ["It differs from ppi-python."] * int(gap > 0.002)) or None
    )
