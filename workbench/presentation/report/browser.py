"""Picks the chains that a reader can browse, few enough to keep the page small."""

import heapq
from collections import defaultdict
from typing import TypedDict

import pandas as pd
from jinja2.utils import htmlsafe_json_dumps

from workbench.formats import words
from workbench.presentation.context import Context
from workbench.presentation.report.examples import positives, read, short_quote
from workbench.presentation.views.interventions import beside_sentences, curve_caption
from workbench.results.card import Card
from workbench.study.chains.answers import with_transitions
from workbench.study.corpus import patterns
from workbench.study.results.candidates import candidate_passages
from workbench.study.results.interventions import TRUNCATE, answer_curves

_MOST_CHAINS = 3000
_MOST_BYTES = 4_000_000
_MOST_SHARE_OF_ONE = 0.1


class Browsable(TypedDict):
    """What `browser.js` reads."""

    chains: list[dict[str, object]]
    source: str
    """Of the behaviours: label or rating, as `search` calls them."""
    titles: dict[str, str]
    candidates: list[int]
    rules: dict[str, object]
    """So that the page finds the words that `search` does."""


def browsable(card: Card | None, context: Context) -> Browsable:
    study = context.study
    source, marked = positives(study, card)
    passages = candidate_passages(study)
    matching = [set(own) for _, own in passages.groupby("candidate")["chain_id"]]
    order = _by_turns(context, marked, matching)
    spans: dict[str, dict[int, list[list[int]]]] = defaultdict(dict)
    for row in passages[passages["chain_id"].isin(order)].itertuples():
        spans[row.chain_id].setdefault(row.candidate, []).append([row.start, row.end])
    curves = answer_curves(study, set(order))
    marked = marked.reindex(order, fill_value=False)
    behaviours = marked.to_dict("index")
    ranks = {chain_id: rank for rank, chain_id in enumerate(order)}
    kept: list[tuple[int, int, dict[str, object]]] = []
    total = 0
    for chain in read(study, ranks):
        chain_id = chain["chain_id"]
        quoted = short_quote(chain, context)
        entry: dict[str, object] = {
            **{name: getattr(quoted, name) for name in ("heading", "before", "after")},
            "run": context.names.get(chain["run"], chain["run"]),
            "transition": words(chain["transition"]),
            "text": chain["chain"],
            "marks": [
                [*mark, each["behaviour"]]
                for mark, each in zip(quoted.marks, chain["evidence"], strict=False)
            ],
            "behaviours": [name for name, has in behaviours.get(chain_id, {}).items() if has],
            "candidates": spans[chain_id],
        }
        for curve in curves.get(chain_id, [])[:1]:
            entry["answers"] = [*zip(curve["ends"], beside_sentences(curve), strict=True)]
            entry["after"] = f"{quoted.after}\n{curve_caption(curve)}".strip()
        if (size := len(htmlsafe_json_dumps(entry))) <= _MOST_SHARE_OF_ONE * _MOST_BYTES:
            heapq.heappush(kept, (-ranks[chain_id], size, entry))
            total += size
        while total > _MOST_BYTES:
            total -= heapq.heappop(kept)[1]
    return {
        "chains": [entry for _, _, entry in sorted(kept, reverse=True)],
        "source": source,
        "titles": {name: context.title(name) for name in marked},
        "candidates": passages["candidate"].unique().tolist(),
        "rules": {
            "alike": patterns.ALIKE,
            "invisible": patterns.INVISIBLE,
            "spaces": patterns.SPACES,
        },
    }


def _by_turns(context: Context, marked: pd.DataFrame, candidates: list[set[str]]) -> pd.Index:
    """Every run's transitions, and every behaviour and candidate within them, take turns."""
    columns = ["chain_id", "run", "transition"]
    rows = with_transitions(context.study.chains, columns[:2])
    chains = pd.DataFrame([list(map(row.get, columns)) for row in rows], columns=columns)
    # Ids are hashes, so their order is as good as a random one.
    chains = chains.set_index("chain_id").sort_index()
    marked = marked.reindex(chains.index, fill_value=False)
    parts = [chains, *(chains[marked[name]] for name in marked)]
    parts += [chains[chains.index.isin(own)] for own in candidates]
    turns = pd.concat([part.groupby(["run", "transition"]).cumcount() for part in parts], axis=1)
    order = turns.min(axis=1).sort_values(kind="stable").index
    # Truncated chains come first, since they have most to show.
    is_plain = ~order.isin(context.study.interventions.values("chain_id", test=TRUNCATE))
    return order[is_plain.argsort(kind="stable")][:_MOST_CHAINS]
