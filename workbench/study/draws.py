"""The chains that have been drawn for rating."""

import pandas as pd

from workbench.study.folder import StudyFolder


def drawn_chains(study: StudyFolder) -> pd.DataFrame:
    """A row for each chain and round, with its probability of being in the sample of all rounds."""
    frames = study.frames.frame()
    overall = frames.groupby("chain_id")["inclusion_probability"].last()
    drawn = frames.loc[frames["drawn"], ["chain_id", "round", "design", "stratum"]]
    probabilities = overall.reindex(drawn["chain_id"]).to_numpy()
    return drawn.assign(inclusion_probability=probabilities).reset_index(drop=True)
