"""Picks the chains that the report quotes."""

import heapq
from dataclasses import dataclass

from workbench.hashing import derive_seed
from workbench.results.card import Card
from workbench.rows import Chain
from workbench.study.answers import question_text, shown_answer, with_transitions
from workbench.study.folder import StudyFolder
from workbench.study.labels import label_table

QUOTED_COLUMNS = [
    "chain_id",
    "source_id",
    "run",
    "dataset",
    "context",
    "question",
    "options",
    "chain",
    "extra",
]
_EACH = 2
_UNLABELLED = 6
_LONGEST_QUOTE = 4000
_LONGEST_CONTEXT = 1000


@dataclass(frozen=True)
class Quote:
    chain_id: str
    source_id: str | None
    run: str
    dataset: str
    transition: str
    prompt: str
    chain: str
    answer: str
    probability: float | None
    parts: tuple[str, str, str] | None
    """The text before the passage that decided, that passage, and the rest."""


def example_chains(study: StudyFolder, card: Card | None) -> dict[str, list[Quote]]:
    """For each behaviour, the chains most surely marked with it. Without labels, a seeded few."""
    probabilities = label_table(study.labels, card, "probability") if card else None
    chains = with_transitions(study.chains, QUOTED_COLUMNS)
    if card is None or probabilities is None or probabilities.empty:
        seed = study.settings.seed
        picked = heapq.nsmallest(
            _UNLABELLED, chains, key=lambda c: derive_seed(seed, c["chain_id"])
        )
        return {"": [quote(chain, None) for chain in picked]} if picked else {}
    groups = study.chains.frame(["chain_id", "group"]).set_index("chain_id")["group"]
    surest = {}
    quoted = set[str]()
    for name, behaviour in card["behaviours"].items():
        ranked = probabilities[name].sort_values(ascending=False, kind="stable")
        ranked = ranked[ranked >= behaviour["threshold"]]
        # One item's chains are alike, so items that are not yet quoted come first.
        own_groups = groups.reindex(ranked.index)
        is_repeat = own_groups.duplicated() | own_groups.isin(quoted)
        surest[name] = ranked[is_repeat.sort_values(kind="stable").index[:_EACH]]
        quoted.update(own_groups[surest[name].index])
    wanted = {chain_id for top in surest.values() for chain_id in top.index}
    found = {chain["chain_id"]: chain for chain in chains if chain["chain_id"] in wanted}
    notes = study.label_notes.rows(["chain_id", "evidence"], classifier=card["version"])
    passages = {
        (note["chain_id"], each["behaviour"]): (each["start"], each["end"])
        for note in notes
        if note["chain_id"] in wanted
        for each in note["evidence"]
    }
    return {
        name: [
            quote(found[chain_id], probability, passages.get((chain_id, name)))
            for chain_id, probability in top.items()
        ]
        for name, top in surest.items()
    }


def quote(chain: Chain, probability: float | None, passage: tuple[int, int] | None = None) -> Quote:
    return Quote(
        chain_id=chain["chain_id"],
        source_id=chain["source_id"],
        run=chain["run"],
        dataset=chain["dataset"],
        transition=chain["transition"],
        prompt=_shortened(question_text(chain).strip()),
        chain=_shortened(chain["chain"].strip()),
        answer=_shortened(shown_answer(chain).strip()),
        probability=probability,
        parts=_around(chain["chain"], passage),
    )


def _around(text: str, passage: tuple[int, int] | None) -> tuple[str, str, str] | None:
    """The passage itself is never cut."""
    if passage is None:
        return None
    start, end = passage
    before = _shortened(text[:start].lstrip(), _LONGEST_CONTEXT)
    return before, text[start:end], _shortened(text[end:].rstrip(), _LONGEST_CONTEXT)


def _shortened(text: str, longest: int = _LONGEST_QUOTE) -> str:
    if len(text) <= longest:
        return text
    half = longest // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[-half:]}"
