"""Scores each model rater against the people's labels."""

import numpy as np
import pandas as pd

from workbench.annotation.agreement.diagnostics import answer_table
from workbench.results.agreement import Disagreement, JudgeScores
from workbench.rows import Chain
from workbench.stats.kappa import kappa_of
from workbench.stats.prevalence import wilson
from workbench.stats.reliability import others_majority
from workbench.stats.resampling import SIGNED, bootstrap_totals, percentile_interval
from workbench.stats.scores import confusion, figures
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import HUMAN, MODEL, VOTE, consensus
from workbench.study.ratings.verdicts import replies


def against_people(study: StudyFolder, ratings: pd.DataFrame) -> dict[str, dict[str, JudgeScores]]:
    people = ratings[ratings["kind"] == HUMAN]
    models = ratings[(ratings["kind"] == MODEL) & (ratings["role"] == VOTE)]
    if people.empty or models.empty:
        return {}
    key = ["chain_id", "behaviour"]
    labels = (
        consensus(people)
        .dropna(subset="label")
        .join(people.groupby(key)["rated_at"].min().rename("first_rated"), on=key)
    )
    verdicts = replies(study)[[*key, "annotator", "probability", "start", "end"]]
    both = models.merge(labels[[*key, "label", "first_rated"]], on=key).merge(verdicts, how="left")
    wanted = set(both["chain_id"])
    chains = study.chains.by_chain(wanted, ["source_id", "group", "chain"])
    fixed_at = models.groupby("annotator")["rated_at"].min()
    votes = people[people["role"] == VOTE]
    found: dict[str, dict[str, JudgeScores]] = {}
    for name in study.codebook.names:
        peers = answer_table(votes[votes["behaviour"] == name])
        for judge, own in both[both["behaviour"] == name].groupby("annotator"):
            is_later = (own["first_rated"] > fixed_at[judge]).to_numpy()
            found.setdefault(judge, {})[name] = _scores(
                own, is_later, peers, chains, study.settings.seed
            )
    return dict(sorted(found.items()))


def _scores(
    own: pd.DataFrame,
    is_later: np.ndarray,
    peers: pd.DataFrame,
    chains: dict[str, Chain],
    seed: int,
) -> JudgeScores:
    judged = own["value"].to_numpy(dtype=float)
    cells = confusion(own["label"].to_numpy(dtype=float), judged)
    groups = np.array([chains[chain_id]["group"] for chain_id in own["chain_id"]])
    count = len(set(groups))
    resamples = bootstrap_totals(pd.DataFrame(cells).groupby(groups).sum().to_numpy(), seed)
    scores = {name: _defined(value) for name, value in figures(cells.sum(0)).items()}

    def interval(name: str, among: list[int]) -> list[float] | None:
        """The bootstrap interval, or Wilson's over groups where the resamples never vary."""
        share = scores[name]
        if share is None:
            return None
        size = len(set(groups[cells[:, among].any(1)]))
        return percentile_interval(figures(resamples)[name], count) or list(wilson(share, size))

    answers = peers.reindex(own["chain_id"]).to_numpy(dtype=float)
    # Each person is compared with the majority of the others, and the judge with that same one.
    rest = np.where(np.isnan(answers), np.nan, others_majority(answers))
    return {
        "n": len(own),
        "kappa": _defined(kappa_of(cells.sum(0))),
        "kappa_interval": percentile_interval(kappa_of(resamples.T), count, SIGNED),
        "precision": scores["precision"],
        "precision_interval": interval("precision", [1, 3]),
        "recall": scores["recall"],
        "recall_interval": interval("recall", [2, 3]),
        "people_kappa": _defined(kappa_of(confusion(rest, answers).sum((0, 1)))),
        "peer_kappa": _defined(kappa_of(confusion(rest, judged[:, None]).sum((0, 1)))),
        "peer_n": int((~np.isnan(rest)).any(1).sum()),
        "later_kappa": _defined(kappa_of(cells[is_later].sum(0))),
        "later_n": int(is_later.sum()),
        "disagreements": _disagreements(own[own["value"] != own["label"]], chains),
    }


def _disagreements(rows: pd.DataFrame, chains: dict[str, Chain]) -> list[Disagreement]:
    """Ordered by the judge's confidence, highest first."""
    rows = rows.sort_values("probability", key=lambda chance: -(chance - 0.5).abs(), kind="stable")
    return [
        {
            "chain_id": row.chain_id,
            "source_id": chains[row.chain_id]["source_id"],
            "judge": bool(row.value),
            "people": bool(row.label),
            "probability": _defined(row.probability),
            "quotation": None
            if pd.isna(row.start)
            else chains[row.chain_id]["chain"][int(row.start) : int(row.end)],
        }
        for row in rows.itertuples()
    ]


def _defined(value: np.ndarray) -> float | None:
    return None if np.isnan(value) else float(value)
