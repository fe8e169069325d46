"""Picks the chains that the report quotes."""

import heapq
from collections.abc import Mapping
from dataclasses import dataclass

from workbench.formats import described_options, words
from workbench.hashing import derive_seed
from workbench.results.card import Card
from workbench.rows import Chain
from workbench.study.answers import (
    CONDITIONS,
    UNANSWERED,
    answer_in,
    final_answer_text,
    shown_answer,
    with_transitions,
)
from workbench.study.folder import StudyFolder
from workbench.study.labels import label_table
from workbench.study.reasoning import hidden_reasoning_note
from workbench.study.run_names import run_names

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
    """In words. Where there is none, why."""
    prompt: str
    chain: str
    answer: str
    """Both, as far as they are known, after a note if the chain is not the model's reasoning."""
    probability: float | None
    parts: tuple[str, str, str] | None
    """The text before the passage that decided, that passage, and the rest."""


def example_chains(study: StudyFolder, card: Card | None) -> dict[str, list[Quote]]:
    """For each behaviour, the chains most surely marked with it. Without labels, a seeded few."""
    probabilities = label_table(study.labels, card, "probability") if card else None
    names = run_names(study.path)
    chains = with_transitions(study.chains, QUOTED_COLUMNS)
    if card is None or probabilities is None or probabilities.empty:
        seed = study.settings.seed
        picked = heapq.nsmallest(
            _UNLABELLED, chains, key=lambda c: derive_seed(seed, c["chain_id"])
        )
        return {"": [quote(chain, names) for chain in picked]} if picked else {}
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
        for each in note["evidence"][::-1]
    }
    return {
        name: [
            quote(found[chain_id], names, probability, passages.get((chain_id, name)))
            for chain_id, probability in top.items()
        ]
        for name, top in surest.items()
    }


def quote(
    chain: Chain,
    names: Mapping[str, str],
    probability: float | None = None,
    passage: tuple[int, int] | None = None,
) -> Quote:
    options = described_options(chain["options"], chain["option_types"], None, None)
    standard = final_answer_text(chain, "standard")
    final = _shortened(shown_answer(chain).strip())
    answers = [f"Standard answer: {standard}", f"After the chain: {final}"]
    return Quote(
        chain_id=chain["chain_id"],
        source_id=chain["source_id"],
        run=names.get(chain["run"], chain["run"]),
        dataset=chain["dataset"],
        transition=_heading(chain),
        prompt=_shortened(
            "\n".join(filter(None, [chain["context"], chain["question"], *options])).strip()
        ),
        chain=_shortened(chain["chain"].strip()),
        answer="\n".join(filter(None, [hidden_reasoning_note(chain), *answers])),
        probability=probability,
        parts=_around(chain["chain"], passage),
    )


def _heading(chain: Chain) -> str:
    if chain["transition"] != UNANSWERED:
        return words(chain["transition"])
    missing = [words(condition) for condition in CONDITIONS if answer_in(chain, condition) is None]
    if len(missing) == len(CONDITIONS):
        return UNANSWERED
    return f"no {missing[0]} answer" if missing else "answered, but the options have no types"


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
