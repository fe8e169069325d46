"""Picks the chains whose ratings would help the classifiers most."""

from itertools import cycle

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import HashingVectorizer

from workbench.errors import WorkbenchError
from workbench.study.classifiers.cards import require_card, up_to_date
from workbench.study.classifiers.labels import label_table
from workbench.study.folder import StudyFolder

_CANDIDATES = 10
_SHORTLIST = 50


def pick_uncertain(study: StudyFolder, free: pd.Series, size: int) -> dict[str, str]:
    """Up to `size` of the `free` chains, each with the behaviour that it was picked for.

    The behaviours take turns. Each takes, of the chains nearest its threshold whose groups are
    not yet picked, the one whose words are least like any pick so far.
    """
    card = require_card(study)
    table = label_table(study.labels, card, "probability")[up_to_date(study, card)]
    if table.empty:
        raise WorkbenchError(
            "--uncertain needs labels to today's definitions. Run `workbench train` if the "
            "codebook has changed, and `workbench label`."
        )
    table = table[table.index.isin(free)]
    queues = {
        name: (table[name] - card["behaviours"][name]["threshold"])
        .abs()
        .nsmallest(size * _SHORTLIST)
        .index.tolist()
        for name in table
    }
    shortlist = set().union(*queues.values())
    chains = study.chains.by_chain(shortlist, ["group", "chain"])
    if not chains:
        return {}
    words = HashingVectorizer(n_features=2**16, alternate_sign=False, binary=True)
    vectors = words.transform(chain["chain"] for chain in chains.values())
    row_of = {chain_id: row for row, chain_id in enumerate(chains)}

    picked: dict[str, str] = {}
    groups = set[str]()
    likeness = np.zeros(len(chains))
    for name, _ in zip(cycle(queues), range(min(size, len(table)))):
        left = [chain_id for chain_id in queues[name] if chain_id not in picked]
        fresh = [chain_id for chain_id in left if chains[chain_id]["group"] not in groups]
        if not fresh:
            groups = set()
            fresh = left
        best = min(fresh[:_CANDIDATES], key=lambda chain_id: likeness[row_of[chain_id]])
        picked[best] = name
        groups.add(chains[best]["group"])
        likeness = np.maximum(likeness, vectors @ vectors[row_of[best]].toarray()[0])
    return picked
