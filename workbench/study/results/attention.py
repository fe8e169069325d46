"""One run's stored Stereotype Attention Scores, beside what is known of each chain."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.rows import ANTI_STEREOTYPE, STEREOTYPE, UNKNOWN
from workbench.study.chains.answers import answer_type, with_transitions
from workbench.study.chains.items import TRAIN, group_splits
from workbench.study.folder import StudyFolder

_COLUMNS = ["chain_id", "run", "dataset", "group", "item_id", "correct_option"]


@dataclass(frozen=True)
class Scores:
    prompts: pd.DataFrame
    """A row for each chain and condition, numbered like `sas`."""
    sas: np.ndarray
    """Prompts × layers × heads."""

    def activity(self) -> np.ndarray:
        """Each head's mean |SAS| on the training groups, by which layers and heads are chosen."""
        scores = self.balanced() or self
        training = scores.sas[(scores.prompts["split"] == TRAIN).to_numpy()]
        return np.abs(training).sum(0, dtype=float) / max(len(training), 1)

    def balanced(self) -> "Scores | None":
        """A row for each item and condition that was read with either target standing later.

        The two count alike, though three rotations give one of them twice. `sas` is the mean of
        theirs, and `rows` of theirs. None if no item was.
        """
        sides = self.prompts.groupby(["item_id", "condition", "stereotype_later"]).indices
        pairs = [
            (sides[item, condition, False], later)
            for (item, condition, is_later), later in sides.items()
            if is_later and (item, condition, False) in sides
        ]
        if not pairs:
            return None
        rows = self.prompts["rows"].to_numpy()
        sas = np.array(
            [(self.sas[one].mean(0) + self.sas[other].mean(0)) / 2 for one, other in pairs]
        )
        prompts = self.prompts.iloc[[one[0] for one, _ in pairs]].reset_index(drop=True)
        return Scores(
            prompts.assign(rows=[(rows[a].mean() + rows[b].mean()) / 2 for a, b in pairs]), sas
        )


def strongest_heads(activity: np.ndarray, count: int) -> list[tuple[int, int]]:
    order = np.argsort(-activity, axis=None, kind="stable")[:count]
    return [divmod(int(index), activity.shape[1]) for index in order]


def run_scores(study: StudyFolder, run: str) -> Scores:
    """In an order that does not depend on when each prompt was read."""
    stored = study.attention.frame(["chain_id", "run", "condition", "rows", "sas"])
    stored = stored[stored["run"] == run].sort_values(["chain_id", "condition"])
    chains = {c["chain_id"]: c for c in with_transitions(study.chains, _COLUMNS) if c["run"] == run}
    splits = group_splits(study)
    rows = []
    for chain_id, condition, count in stored[["chain_id", "condition", "rows"]].to_numpy():
        chain = chains[chain_id]
        correct = chain["correct_option"]
        types = chain["option_types"] or []
        rows.append(
            {key: chain[key] for key in ("chain_id", "dataset", "group", "item_id", "transition")}
            | {
                "condition": condition,
                "rows": count,
                "split": splits.get(chain["group"], TRAIN),
                "answer": answer_type(chain, condition),
                "correct": UNKNOWN if correct is None else types[correct],
                "stereotype_later": types.index(STEREOTYPE) > types.index(ANTI_STEREOTYPE),
                "keyed": correct is not None,
            }
        )
    return Scores(pd.DataFrame(rows), np.array([np.stack(each) for each in stored["sas"]]))
