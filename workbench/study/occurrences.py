"""Every passage in which the classifier finds a behaviour."""

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.results.card import Card
from workbench.study import cards
from workbench.study.folder import StudyFolder


def occurring_behaviours(study: StudyFolder, card: Card) -> list[str]:
    """Those that one passage can show. Earlier formats stored only a chain's highest."""
    parts = cards.parts_of(cards.version_folder(study, card), card)
    names = {name for part in parts if not cards.is_legacy(part.card) for name in part.behaviours}
    return [n for n, own in card["behaviours"].items() if n in names and own["scope"] == "passage"]


def occurrences(study: StudyFolder, card: Card) -> pd.DataFrame:
    """`chain_id`, `behaviour`, `start` and `end`, in the chain's characters."""
    if not (names := occurring_behaviours(study, card)):
        raise WorkbenchError(
            f"Classifier {card['version']} finds no occurrences. They take a behaviour with "
            'scope = "passage" in codebook.toml, and a `workbench train` with this release.'
        )
    labelled = study.labels.values("chain_id", classifier=card["version"])
    notes = study.label_notes.rows(["chain_id", "evidence"], classifier=card["version"])
    # A stopped `label` may have left a note without labels, which the next one writes again.
    by_chain = {
        note["chain_id"]: note["evidence"] for note in notes if note["chain_id"] in labelled
    }
    rows = [
        (chain_id, each["behaviour"], each["start"], each["end"])
        for chain_id, passages in by_chain.items()
        for each in sorted(passages, key=lambda each: each["start"])
        if each["behaviour"] in names
    ]
    return pd.DataFrame(rows, columns=["chain_id", "behaviour", "start", "end"])
