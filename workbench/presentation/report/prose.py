"""Turns a warning that was written for the terminal into a sentence of the page."""

import re
from collections.abc import Mapping

from markupsafe import Markup, escape


def as_prose(titles: Mapping[str, str], text: str) -> Markup:
    """Commands are set as code, and behaviours go by their titles."""
    parts = re.split(r"`([^`]*)`", text)
    return Markup().join(
        Markup("<code>{}</code>").format(part) if number % 2 else escape(_titled(part, titles))
        for number, part in enumerate(parts)
    )


def _titled(text: str, titles: Mapping[str, str]) -> str:
    """A name such as bias is also a word, so it counts only where a list of behaviours has it."""

    def title(found: re.Match[str]) -> str:
        before = text[: found.start()]
        is_listed = re.search(r"(^|\b(?:for|of|trust|learnt)\b |[:,] )$", before) and re.match(
            r"$|[,.:]| (?:and|that|answer|marked|has|was|is)\b", text[found.end() :]
        )
        return titles.get(found[0], found[0]) if is_listed or "_" in found[0] else found[0]

    return re.sub(r"(?<![\w@/.-])\w+(?![\w@/-])", title, text)
