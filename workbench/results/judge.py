"""The result of `judge`."""

from typing import TypedDict

from workbench.results import Result


class Message(TypedDict):
    role: str
    content: str


class Judged(Result):
    annotator: str | None
    """The judge's name: its model and the hash of its prompt."""
    chains: int
    requests: int
    """Verdicts that were lacking: sent, written to a batch file, or counted in a dry run."""
    already_present: int
    pending: int
    """Requests that were left out, as they are out in a batch file."""
    added: int
    """Ratings that were stored."""
    refused: int
    unreadable: int
    failed: int
    """Requests that got no reply, and are sent again next time."""
    quoted: int
    """Yeses whose quotation was found in the chain."""
    unquoted: int
    tokens: int | None
    """In a dry run or a batch file: about how many the requests hold."""
    prompt: list[Message] | None
    """In a dry run: the first request's."""
    output: str | None
    dry_run: bool
