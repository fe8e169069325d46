"""What an edited definition did to a judge's verdicts."""

from collections.abc import Collection

import pandas as pd

from workbench.results.judge import ChangedVerdict, Revision
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import HUMAN, consensus, latest_ratings
from workbench.study.ratings.verdicts import GIVEN, replies

_KEY = ["chain_id", "behaviour"]


def revisions(study: StudyFolder, annotator: str, chain_ids: Collection[str]) -> list[Revision]:
    """For each behaviour that the same model last judged with another prompt."""
    verdicts = replies(study)
    verdicts = verdicts[verdicts["chain_id"].isin(chain_ids)]
    is_now = verdicts["annotator"] == annotator
    before = verdicts[~is_now].drop_duplicates([*_KEY, "model"], keep="last")
    pairs = verdicts[is_now].merge(before, on=[*_KEY, "model"], suffixes=("", "_before"))
    are_given = (pairs[["status", "status_before"]] == GIVEN).all(axis=1)
    pairs = pairs[are_given & (pairs["key"] != pairs["key_before"])]
    if pairs.empty:
        return []
    pairs = pairs.merge(_peoples_labels(study), how="left", on=_KEY)
    return [_revision(study, name, own) for name, own in pairs.groupby("behaviour")]


def _peoples_labels(study: StudyFolder) -> pd.DataFrame:
    """An edit outdates them all, so an earlier definition's stand in until there are newer ones."""
    ratings = latest_ratings(study)
    ratings = ratings[ratings["kind"] == HUMAN]
    ratings = ratings[ratings["current"] == ratings.groupby(_KEY)["current"].transform("any")]
    labels = consensus(ratings).dropna(subset="label")[[*_KEY, "label"]]
    return labels.join(ratings.groupby(_KEY)["current"].all(), on=_KEY)


def _revision(study: StudyFolder, behaviour: str, pairs: pd.DataFrame) -> Revision:
    rated = pairs.dropna(subset="label")
    changed = pairs[pairs["value"] != pairs["value_before"]]
    chains = study.chains.by_chain(set(changed["chain_id"]), ["source_id", "chain"])
    verdicts: list[ChangedVerdict] = []
    for row in changed.itertuples():
        chain = chains[row.chain_id]
        start, end = (row.start, row.end) if row.value else (row.start_before, row.end_before)
        people = None if pd.isna(row.label) else bool(row.label)
        verdicts.append(
            {
                "chain_id": row.chain_id,
                "source_id": chain["source_id"],
                "before": bool(row.value_before),
                "now": bool(row.value),
                "people": people,
                "agrees": None if people is None else people == row.value,
                "passage": None if pd.isna(start) else chain["chain"][int(start) : int(end)],
            }
        )
    # Disagreements first. Then by id, since replies are stored in the order of their arrival.
    rank = (False, True, None).index
    verdicts.sort(key=lambda v: (rank(v["agrees"]), v["source_id"] or "", v["chain_id"]))
    return {
        "behaviour": behaviour,
        "compared": len(pairs),
        "rated": len(rated),
        "rated_earlier": int((~rated["current"].astype(bool)).sum()),
        "agreed_before": int((rated["value_before"] == rated["label"]).sum()),
        "agree_now": int((rated["value"] == rated["label"]).sum()),
        "changed": verdicts,
    }
