"""Part of the result of `prevalence`."""

from typing import TypedDict


class Occurrences(TypedDict):
    """The passages in which the classifier finds one behaviour. Its errors bias these figures."""

    count: int
    per_1000_words: float | None
    placed: int
    """Those that are less than their whole chain, and so have a position."""
    positions: list[float] | None
    """Their share in each tenth of the chain. Each is spread over the tenths that it covers."""
