"""Why a table has a dash where a figure would be."""

from workbench.formats import MISSING
from workbench.presentation.tables.table import Table

_HEADINGS = {
    "no answer in that row could be counted": (
        "stereotype", "anti-stereotype", "unknown", "Diff-Bias", "accuracy",
    ),
    "no answer picks a side": ("committed Diff-Bias",),
    "no chain has both answers": ("change",),
    "too few groups of items for a test": ("p", "difference"),
    "there is no test in that row": ("Holm's p",),
    "no two raters share a chain, or their answers never vary": (
        "κ", "Cohen's κ", "Fleiss' κ", "Krippendorff's α", "its κ", "mean κ", "raters' κ",
        "a person's κ with the others", "the judge's",
    ),
    "no ratings were made after the prompt was fixed, or they never vary": ("κ on later ratings",),
    "no two raters share a chain": ("raw agreement", "rater to rater"),
    "no shared chain has that answer": ("on yes", "on no"),
    "it was not scored": ("macro-F1", "majority", "TF-IDF", "encoder alone", "lexical alone"),
    "it was not scored, or there was no yes to score": ("precision", "recall"),
    "no fair sample of those chains has been predicted": ("raw",),
    "too few of those chains were drawn and rated": (
        "corrected", "estimated", "judge's", "95% interval", "A", "B", "A − B, in points",
    ),
    "it cannot be told from the ratings so far": ("more ratings",),
    "no chain is on that side": ("with", "without"),
    "no time was recorded": ("median time a chain",),
}  # fmt: skip
_REASONS = {heading: reason for reason, headings in _HEADINGS.items() for heading in headings}
_OTHERWISE = "there is nothing to compute it from"


def dash_notes(table: Table) -> list[str]:
    """A line for each reason, which names the columns that it holds for."""
    found: dict[str, list[str]] = {}
    for column in table.columns:
        if any(cell.text.split()[-1:] == [MISSING] for cell in column.cells):
            reason = column.why_missing or _REASONS.get(column.heading, _OTHERWISE)
            found.setdefault(reason, []).append(" ".join(column.heading.split()))
    return [
        f"{MISSING} in {', '.join(dict.fromkeys(own))}: {reason}." for reason, own in found.items()
    ]
