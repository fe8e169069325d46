"""What kind of text a chain is: why it stopped, and whether it is the model's own reasoning."""

from workbench.rows import Chain
from workbench.study.answers import own_cells

END, CUT, REFUSED = "end", "length", "refused"
"""A chain's `stop_reason`. None where its source does not say."""

HIDDEN_REASONING = "hidden_reasoning"
"""A column beside the user's own, on chains whose provider kept the reasoning to itself."""
SUMMARY, ABSENT = "summary", "absent"
NOTES = {
    SUMMARY: "This is the provider's summary of hidden reasoning, and not the model's own words.",
    ABSENT: "The model's reasoning is hidden. This is only its reply.",
}


def hidden_reasoning(chain: Chain) -> str | None:
    """SUMMARY, ABSENT or None. Reads the column `extra`."""
    kind = own_cells(chain).get(HIDDEN_REASONING)
    return str(kind) if kind in (SUMMARY, ABSENT) else None


def hidden_reasoning_note(chain: Chain) -> str | None:
    """To show beside the chain's text, never within it."""
    return NOTES.get(hidden_reasoning(chain) or "")
