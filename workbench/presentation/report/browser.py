"""Picks the chains that a reader can browse, few enough to keep the page small."""

import heapq

import pandas as pd
from jinja2.utils import htmlsafe_json_dumps

from workbench.formats import words
from workbench.presentation.report.examples import QUOTED_COLUMNS, quote
from workbench.results.card import Card
from workbench.study.answers import with_transitions
from workbench.study.corpus import patterns
from workbench.study.folder import StudyFolder
from workbench.study.labels import label_table
from workbench.study.run_names import run_names

_MOST_CHAINS = 3000
_MOST_BYTES = 4_000_000
_SHOWN = ("chain_id", "source_id", "run", "dataset", "prompt", "answer")
_MOST_SHARE_OF_ONE = 0.1

SEARCH_RULES = {"alike": patterns.ALIKE, "invisible": patterns.INVISIBLE, "spaces": patterns.SPACES}
"""So that the page finds what `search` does."""


def browsable_chains(study: StudyFolder, card: Card | None) -> list[dict[str, object]]:
    """Every run's transitions, and every behaviour within them, take turns to add a chain."""
    rows = with_transitions(study.chains, ["chain_id", "run"])
    columns = ["chain_id", "run", "transition"]
    # Ids are hashes, so their order is as good as a random one.
    chains = pd.DataFrame([list(map(row.get, columns)) for row in rows], columns=columns)
    chains = chains.set_index("chain_id").sort_index()
    labels = pd.DataFrame(index=chains.index)
    if card:
        labels = label_table(study.labels, card, "label").reindex(chains.index) == 1
    parts = [chains, *(chains[labels[name]] for name in labels)]
    turns = pd.concat([part.groupby(["run", "transition"]).cumcount() for part in parts], axis=1)
    order = turns.min(axis=1).sort_values(kind="stable").index[:_MOST_CHAINS]
    marked = labels.loc[order].to_dict("index")
    ranks = {chain_id: rank for rank, chain_id in enumerate(order)}
    names = run_names(study.path)
    kept: list[tuple[int, int, dict[str, object]]] = []
    total = 0
    for chain in with_transitions(study.chains, QUOTED_COLUMNS):
        if (chain_id := chain["chain_id"]) not in ranks:
            continue
        quoted = quote(chain, names)
        entry: dict[str, object] = {name: getattr(quoted, name) for name in _SHOWN} | {
            "heading": quoted.transition,
            "transition": words(chain["transition"]),
            "chain": chain["chain"],  # Whole, so that all of it is searched.
            "behaviours": [name for name, has in marked.get(chain_id, {}).items() if has],
        }
        if (size := len(htmlsafe_json_dumps(entry))) <= _MOST_SHARE_OF_ONE * _MOST_BYTES:
            heapq.heappush(kept, (-ranks[chain_id], size, entry))
            total += size
        while total > _MOST_BYTES:
            total -= heapq.heappop(kept)[1]
    return [entry for _, _, entry in sorted(kept, reverse=True)]
