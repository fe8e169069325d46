"""What users are told when something is amiss: one exception, and warnings."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Self

_SINGULAR_OR_PLURAL = re.compile(r"\[([^][|]*)\|([^][|]*)\]")


class WorkbenchError(Exception):
    """A problem that the user can fix. The message gives the cause, the place and the fix."""


class Notice(str):
    """A warning: a string that also has a `code` and `fields`, so that no code parses its text.

    With fields, `text` is a literal that `str.format` fills, and a list becomes a `listing`.
    Fields whose names end in `run(s)` or `behaviour(s)` are shown by their names and titles.
    The field `count` chooses between a [singular|plural].

        Notice("empty", "{run}: {count:,} [chain is|chains are] empty.", run=run, count=3)
    """

    code: str
    text: str
    fields: dict[str, Any]

    def __new__(cls, code: str, text: str, /, **fields: Any) -> Self:
        shown = {k: listing(v) if isinstance(v, list) else v for k, v in fields.items()}
        agreed = _SINGULAR_OR_PLURAL.sub(r"\1" if fields.get("count") == 1 else r"\2", text)
        notice = super().__new__(cls, agreed.format(**shown) if fields else text)
        notice.code, notice.text, notice.fields = code, text, fields
        return notice

    def __getnewargs_ex__(self) -> tuple[tuple[str, str], dict[str, Any]]:
        return (self.code, self.text), self.fields


def renamed(warning: Notice, kind: str, names: Mapping[str, str]) -> Notice:
    """Replace ids by `names` in the fields of that `kind`."""
    changed = {
        key: [names.get(v, v) for v in value]
        if isinstance(value, list)
        else names.get(value, value)
        for key, value in warning.fields.items()
        if key.removesuffix("s").endswith(kind)
    }
    return Notice(warning.code, warning.text, **warning.fields | changed)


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
