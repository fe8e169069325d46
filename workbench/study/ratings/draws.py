"""The chains that have been drawn for rating."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from workbench.hashing import derive_seed
from workbench.stats.design import Design
from workbench.study.folder import StudyFolder
from workbench.study.storage.shards import rows_of

DECLARED = "declared"
"""A sample that the user drew at random elsewhere."""
PROBABILITY_DESIGNS = ("stratified", "random", DECLARED)
UNCERTAIN = "uncertain"
SEARCH = "search"
REPEAT = "repeat"


def drawn_chains(study: StudyFolder) -> pd.DataFrame:
    """A row for each chain and round, with its probability of being in the sample of all rounds.

    That is given what the earlier rounds drew; `estimate_probabilities` has the weights.
    A pick by uncertainty or by a search is in no such sample, and has no probability.
    """
    frames = study.frames.frame(
        ["chain_id", "round", "design", "stratum", "drawn", "inclusion_probability"]
    )
    by_chance = frames[frames["design"].isin(PROBABILITY_DESIGNS)]
    sampled = by_chance["chain_id"].isin(by_chance.loc[by_chance["drawn"], "chain_id"])
    overall = by_chance[sampled].groupby("chain_id")["inclusion_probability"].last()
    drawn = frames.loc[frames["drawn"], ["chain_id", "round", "design", "stratum"]]
    probabilities = overall.reindex(drawn["chain_id"]).to_numpy()
    return drawn.assign(inclusion_probability=probabilities).reset_index(drop=True)


def in_sheet_order(study: StudyFolder) -> pd.DataFrame:
    """`drawn_chains` by round, and in each at random, so that any first part is a random sample."""
    drawn = drawn_chains(study)
    keys = [derive_seed(study.settings.seed, "sheet", chain_id) for chain_id in drawn["chain_id"]]
    return drawn.iloc[np.lexsort([keys, drawn["round"]])]


def rated_before_drawn(study: StudyFolder) -> set[tuple[str, str]]:
    """Each chain and annotator whose rating came in before the draw that took the chain."""
    noted = (step.entry.get("rated_before", ()) for step in study.history.steps)
    found = {(chain_id, annotator) for pairs in noted for chain_id, annotator in pairs}
    steps = [step for step in study.history.steps if step.entry["at"]]
    for draw in (step for step in steps if step.table == "frames"):
        earlier = [s.shard for s in steps if s.table == "ratings" and s.number < draw.number]
        if earlier and draw.entry["id"] not in study.history.withdrawn_by:
            frame = pd.read_parquet(draw.shard, columns=["chain_id", "design", "drawn"])
            is_ours = frame["design"].isin(set(PROBABILITY_DESIGNS) - {DECLARED})
            drawn = set(frame.loc[frame["drawn"] & is_ours, "chain_id"])
            ratings = rows_of(earlier, ["chain_id", "annotator"])
            found |= {(r["chain_id"], r["annotator"]) for r in ratings if r["chain_id"] in drawn}
    return found


def design_of(study: StudyFolder, chain_ids: pd.Index) -> Design:
    """The draws and picks, from which every corrected share takes its weights."""
    columns = ["round", "design", "chain_id", "stratum", "drawn", "draw_probability"]
    frames = study.frames.frame(columns)
    return Design(frames[frames["design"] != REPEAT], chain_ids)


def estimate_probabilities(study: StudyFolder, rated: Collection[str] = ()) -> pd.Series:
    """Each drawn chain's probability, whose inverse is its weight in a corrected share.

    For a `rated` chain it is adjusted for non-response.
    """
    chain_ids = pd.Index(sorted(study.frames.values("chain_id")))
    design = design_of(study, chain_ids)
    is_rated = chain_ids.isin(rated)
    chances = np.where(is_rated, design.chances(is_rated), design.chances(design.drawn))
    return pd.Series(chances, chain_ids)[design.drawn]
