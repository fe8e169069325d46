"""What every inference back end offers. Token ids are the whole contract.

A dialogue is a generator that yields requests and is sent their replies. A back end sees all of
one item's requests in turn, and so need read no token twice.
"""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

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


@dataclass(frozen=True)
class Generate:
    """Asks for a `Completion`, which depends on the seed and never on the batch."""

    prompt: Tokens
    seed: int
    most_tokens: int | None = None
    temperature: float | None = None
    """These two stand in for the `Decoding`'s, where they are given."""
    tail: int = 1
    """As in `Score`."""

    def under(self, decoding: Decoding) -> Decoding:
        temperature = decoding.temperature if self.temperature is None else self.temperature
        limit = self.most_tokens or decoding.max_new_tokens
        return replace(decoding, max_new_tokens=limit, temperature=temperature)


@dataclass(frozen=True)
class Score:
    """Asks for each candidate's log-probability as the next token; None if it is not known."""

    prompt: Tokens
    candidates: Tokens
    tail: int = 1
    """How many tokens at the prompt's end a steered back end steers."""


Outcome = TypeVar("Outcome")
Dialogue = Generator[Generate | Score, Any, Outcome]


class Backend(Protocol):
    def run(
        self, dialogues: Iterable[Dialogue[Outcome]], decoding: Decoding
    ) -> Iterator[list[Outcome]]:
        """Yield the dialogues' results as they end, and an empty list now and then if none has."""


class Turn:
    """A dialogue under way: its open `request` or, once that is None, its `result`."""

    result: Any

    def __init__(self, dialogue: Dialogue) -> None:
        self._dialogue = dialogue
        self.request: Any = next(dialogue)

    def reply(self, answer: Any) -> None:
        try:
            self.request = self._dialogue.send(answer)
        except StopIteration as end:
            self.request = None
            self.result = end.value
