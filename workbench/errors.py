"""The one exception that users are meant to see."""

from collections.abc import Iterable


class WorkbenchError(Exception):
    """A problem that the user can fix. The message gives the cause, the place and the fix."""


def brief(value: object, width: int = 60) -> str:
    """Quote a user's value, short enough for a message."""
    text = repr(value)
    return text if len(text) <= width else text[: width - 1] + "…"


def listing(names: Iterable[object], most: int = 12) -> str:
    """Join names for a message, eliding a long tail."""
    texts = [str(name) for name in names]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return (", ".join(texts[:most]) or "none") + more


def choices(names: Iterable[object]) -> str:
    """Join names that the user has to pick from, so that the one that they need is there."""
    return listing(names, 500)


def first_line(error: BaseException) -> str:
    """The gist of a library's exception."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300].rstrip(".")
