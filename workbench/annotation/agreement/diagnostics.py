"""Where disagreement comes from: which annotator, which round and which chains."""

import math

import pandas as pd

from workbench.results.agreement import AgainstMajority, AgainstTheRest, Disputed, RoundAgreement
from workbench.stats.kappa import Pairs, kappa_of, mean_of_defined
from workbench.stats.reliability import others_majority
from workbench.stats.scores import confusion
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import is_unnamed, votes_by_round
from workbench.study.ratings.judge_versions import one_vote_a_judge, with_judges

_MOST_DISPUTED = 10
_EXCERPT_CHARACTERS = 400


def answer_table(votes: pd.DataFrame) -> pd.DataFrame:
    """One behaviour's votes as chains by annotators."""
    return votes.pivot(index="chain_id", columns="annotator", values="value").astype(float)


def of_named_raters(table: pd.DataFrame) -> pd.DataFrame:
    """Cohen's κ is between two people, and a column of unnamed votes is no person."""
    return table[[name for name in table if not is_unnamed(name)]]


def against_the_rest(tables: dict[str, pd.DataFrame]) -> list[AgainstTheRest]:
    """Each annotator's κ with the majority of the others, and how often each side says yes."""
    found: dict[str, dict[str, AgainstMajority]] = {}
    for name, table in tables.items():
        own = table.to_numpy(dtype=float)
        cells = confusion(own, others_majority(own)).sum(0).T
        for annotator, counts, kappa in zip(
            table.columns, cells.T.tolist(), kappa_of(cells).tolist(), strict=True
        ):
            if (size := sum(counts)) and not is_unnamed(annotator):
                found.setdefault(annotator, {})[name] = {
                    "kappa": None if math.isnan(kappa) else kappa,
                    "n": size,
                    "yes_share": (counts[2] + counts[3]) / size,
                    "rest_yes_share": (counts[1] + counts[3]) / size,
                }
    return [
        {
            "annotator": annotator,
            "mean_kappa": mean_of_defined(each["kappa"] for each in behaviours.values()),
            "behaviours": behaviours,
        }
        for annotator, behaviours in sorted(found.items())
    ]


def trend(study: StudyFolder, kind: str | None) -> list[RoundAgreement]:
    """κ in each round by that round's own votes, never across two versions of a definition."""
    votes = with_judges(study, votes_by_round(study))
    current = study.codebook.versions
    parts = votes[votes["kind"] == kind].groupby(["round", "behaviour", "version"])
    return [
        {
            "round": int(number),
            "behaviour": name,
            "version": version,
            "current": current.get(name) == version,
            "kappa": pairs.kappa,
            "n": len(pairs.chain_ids),
        }
        for (number, name, version), pairs in (
            (key, Pairs(of_named_raters(answer_table(one_vote_a_judge(part)))))
            for key, part in parts
        )
    ]


def most_disputed(study: StudyFolder, votes: pd.DataFrame) -> list[Disputed]:
    """Ranked by the share of rater pairs that disagree, summed over the behaviours."""
    tally = votes.groupby(["chain_id", "behaviour"])["value"].agg(yes="sum", cast="size")
    split = tally[(tally["yes"] > 0) & (tally["yes"] < tally["cast"])]
    opposed = (
        2 * split["yes"] * (split["cast"] - split["yes"]) / (split["cast"] * (split["cast"] - 1))
    )
    top = opposed.astype(float).groupby("chain_id").sum().nlargest(_MOST_DISPUTED)
    ranked = set(top.index)
    chains = study.chains.by_chain(ranked, ["source_id", "chain"]) if ranked else {}
    disputed: list[Disputed] = []
    for chain_id, score in top.items():
        own = votes[votes["chain_id"] == chain_id].sort_values("annotator")
        text = " ".join(chains[chain_id]["chain"].split())
        disputed.append(
            {
                "chain_id": chain_id,
                "source_id": chains[chain_id]["source_id"],
                "disagreement": score,
                "excerpt": text[:_EXCERPT_CHARACTERS] + "…" * (len(text) > _EXCERPT_CHARACTERS),
                "behaviours": {
                    name: {
                        "yes": list(cast.loc[cast["value"], "annotator"]),
                        "no": list(cast.loc[~cast["value"], "annotator"]),
                    }
                    for name, cast in own.groupby("behaviour")
                    if (chain_id, name) in split.index
                },
            }
        )
    return disputed
