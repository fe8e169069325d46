"""Keeps a spreadsheet from running text as a formula, reversibly."""

import re

# Text that already starts with quotes gets one more, so that the escape can be undone.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def escape_formula(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
