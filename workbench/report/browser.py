"""Picks the chains that a reader can browse, few enough to keep the page small."""

import pandas as pd
from jinja2.utils import htmlsafe_json_dumps

from workbench.report.examples import QUOTED_COLUMNS, quote
from workbench.results.card import Card
from workbench.study.answers import with_transitions
from workbench.study.folder import StudyFolder
from workbench.study.labels import label_table
from workbench.study.run_names import run_names

_MOST_CHAINS = 3000
_MOST_BYTES = 4_000_000
_SHOWN = ("chain_id", "source_id", "run", "dataset", "transition", "prompt", "chain", "answer")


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
    wanted = set(order)
    names = run_names(study.path)
    found = {
        chain["chain_id"]: quote(chain, names)
        for chain in with_transitions(study.chains, QUOTED_COLUMNS)
        if chain["chain_id"] in wanted
    }
    picked = []
    size = 0
    for chain_id in order:
        entry: dict[str, object] = {name: getattr(found[chain_id], name) for name in _SHOWN}
        entry["behaviours"] = [name for name, has in marked.get(chain_id, {}).items() if has]
        if (size := size + len(htmlsafe_json_dumps(entry))) > _MOST_BYTES:
            break
        picked.append(entry)
    return picked
