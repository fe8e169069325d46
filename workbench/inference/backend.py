"""What every inference back end offers. Token ids are the whole contract."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

Tokens = list[int]


@dataclass(frozen=True)
class Decoding:
    max_new_tokens: int
    stop_tokens: frozenset[int]
    temperature: float = 0.0


@dataclass(frozen=True)
class Completion:
    tokens: Tokens
    """Without the token that ended the turn."""
    stop_reason: str
    """`end` if the model stopped, `length` if the token limit stopped it."""


class Backend(Protocol):
    def generate(
        self, prompts: Sequence[Tokens], decoding: Decoding, seeds: Sequence[int]
    ) -> Iterator[dict[int, Completion]]:
        """Continue each prompt, yielding after each step the rows that it finished, by index.

        A row's result depends on its own seed, never on its batch.
        """

    def score(
        self, prompts: Sequence[Tokens], candidates: Tokens, tails: Sequence[int] | None = None
    ) -> list[list[float]]:
        """The log-probability of each candidate as the token after each prompt.

        A steered back end steers each prompt's last token, or as many as `tails` says.
        """
