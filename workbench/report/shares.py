"""The raw share of chains that the classifiers mark with each behaviour."""

import pandas as pd

from workbench.files.write import Record
from workbench.study.answers import UNANSWERED, with_transitions
from workbench.study.cards import Card
from workbench.study.folder import StudyFolder


def label_table(study: StudyFolder, card: Card, column: str) -> pd.DataFrame:
    """Chains by behaviours, holding `label` or `probability`."""
    labels = study.labels.frame(["chain_id", "classifier", "behaviour", column])
    labels = labels[labels["classifier"] == card["version"]]
    table = labels.pivot(index="chain_id", columns="behaviour", values=column)
    return table.reindex(columns=list(card["behaviours"]))


def behaviour_shares(study: StudyFolder, card: Card) -> dict[str, list[Record]]:
    """For each way of dividing the corpus, rows of `name`, `chains` and `shares`."""
    labels = label_table(study, card, "label")
    if labels.empty:
        return {}
    columns = ["chain_id", "run", "dataset", "stop_reason"]
    chains = (
        pd.DataFrame(with_transitions(study.chains, columns), columns=[*columns, "transition"])
        .set_index("chain_id")
        .reindex(labels.index)
    )
    was_cut = chains["stop_reason"] == "length"
    runs_with_cuts = chains["run"].isin(chains.loc[was_cut, "run"].unique())
    divisions = {
        "Overall": pd.Series("all chains", labels.index),
        "By model": chains["run"],
        "Without cut chains": chains["run"].where(runs_with_cuts & ~was_cut),
        "By dataset": chains["dataset"],
        "By transition": chains["transition"],
    }
    return {
        title: [
            {"name": name, "chains": len(part), "shares": part.mean().to_dict()}
            for name, part in sorted(labels.groupby(division), key=lambda g: g[0] == UNANSWERED)
        ]
        for title, division in divisions.items()
        if division.notna().any()
    }
