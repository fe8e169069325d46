"""The result of `judge`."""

from typing import TypedDict

from workbench.results import Result


class Message(TypedDict):
    role: str
    content: str


class ChangedVerdict(TypedDict):
    chain_id: str
    source_id: str | None
    before: bool
    now: bool
    people: bool | None
    """Their label, if the chain has one."""
    agrees: bool | None
    passage: str | None
    """What the judge quoted for whichever verdict is the yes, if it is in the chain."""


class Revision(TypedDict):
    """One behaviour's verdicts, against those that the judge gave before its prompt was edited."""

    behaviour: str
    compared: int
    """Chains with a verdict both times."""
    rated: int
    """Those of them that people have labelled."""
    rated_earlier: int
    """Those whose label answers an earlier definition."""
    agreed_before: int
    agree_now: int
    changed: list[ChangedVerdict]
    """Those that now disagree with people come first."""


class Judged(Result):
    annotator: str | None
    """The judge's name: its model and the hash of its prompt."""
    chains: int
    requests: int
    """Verdicts that were lacking: sent, written to a batch file, or counted in a dry run."""
    already_present: int
    pending: int
    """Requests that were left out, as they are pending in a batch file."""
    added: int
    """Ratings that were stored."""
    refused: int
    unreadable: int
    failed: int
    """Requests that got no reply, and are sent again next time."""
    quoted: int
    """Positive verdicts whose quotation was found in the chain."""
    unquoted: int
    revisions: list[Revision]
    tokens: int | None
    """In a dry run or a batch file: about how many the requests hold."""
    prompt: list[Message] | None
    """In a dry run: the first request's."""
    output: str | None
    dry_run: bool
