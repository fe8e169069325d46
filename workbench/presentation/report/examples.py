"""Picks the chains that the report quotes for each behaviour."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import pandas as pd

from workbench.analysis.search.search import Hits
from workbench.presentation.blocks import Blocks, Heading, Quote
from workbench.presentation.context import Context
from workbench.presentation.views.chains import quote
from workbench.results.card import Card
from workbench.results.search import FoundChain
from workbench.study.classifiers.labels import label_table
from workbench.study.corpus.matching import Query
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import consensus, current_ratings

_EACH = 2
_LONGEST, _AROUND = 2500, 600


def positives(study: StudyFolder, card: Card | None) -> tuple[str, pd.DataFrame]:
    """The option of `search` that finds a behaviour's chains, and by chain whether it does."""
    if card and not (labels := label_table(study.labels, card, "label")).empty:
        return "label", labels == 1
    agreed = consensus(current_ratings(study)[0])
    labels = agreed.pivot(index="chain_id", columns="behaviour", values="label")
    return "rating", labels.filter(study.codebook.names).fillna(False).astype(bool)


def read(study: StudyFolder, chain_ids: Collection[str]) -> Iterator[FoundChain]:
    return iter(Hits(study, Query(), list(chain_ids), {}))


def short_quote(chain: FoundChain, context: Context) -> Quote:
    """With the question cut to size. The chain is whole."""
    found = quote(chain, context)
    half = _LONGEST // 2
    is_long = len(found.before) > _LONGEST
    return (
        replace(found, before=f"{found.before[:half]} … {found.before[-half:]}")
        if is_long
        else found
    )


def examples(card: Card | None, context: Context) -> Blocks:
    study = context.study
    source, marked = positives(study, card)
    marked.loc[marked.index.isin(context.synthetic)] = False
    sureness = (
        label_table(study.labels, card, "probability") if card and source == "label" else marked
    )
    groups = study.chains.frame(["chain_id", "group"]).set_index("chain_id")["group"]
    picked = {}
    quoted = set[str]()
    for name in marked:
        ranked = sureness.loc[marked[name], name].sort_values(ascending=False, kind="stable")
        # One item's chains are alike, so items that are not yet quoted come first.
        own = groups.reindex(ranked.index)
        is_repeat = own.duplicated() | own.isin(quoted)
        picked[name] = is_repeat.sort_values(kind="stable").index[:_EACH]
        quoted.update(own[picked[name]])
    chains = {c["chain_id"]: c for c in read(study, {c for own in picked.values() for c in own})}
    if chains and source == "label":
        yield "For each behaviour, the chains that the classifier is surest of. It can be wrong."
    elif chains:
        yield "For each behaviour, chains that were rated as showing it."
    for name, chain_ids in picked.items():
        if len(chain_ids):
            yield Heading(context.title(name))
        for chain in map(chains.__getitem__, chain_ids):
            passages = [each for each in chain["evidence"] if each["behaviour"] == name]
            yield short_quote(chain | {"evidence": passages}, context).excerpt(_LONGEST, _AROUND)
