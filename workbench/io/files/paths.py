"""Reaches into nested values by a dotted path, such as `response.choices.0.text`."""

import re
from collections.abc import Sequence
from typing import Any

from workbench.io.files.row import parse_literal
from workbench.study.columns import column_key

EVERY = "*"


def reach(value: Any, steps: Sequence[str]) -> Any:
    """Raises LookupError where the path leads nowhere. A sheet's cell may hold JSON as text."""
    if not steps:
        return value
    value = parse_literal(value) if isinstance(value, str) else value
    if isinstance(value, dict):
        by_key = {column_key(str(name)): each for name, each in value.items()}
        for end in range(len(steps), 0, -1):  # A name may itself hold a dot.
            if (key := ".".join(steps[:end])) in by_key:
                return reach(by_key[key], steps[end:])
    elif isinstance(value, list) and steps[0] == EVERY:
        return [reach(each, steps[1:]) for each in value]
    elif isinstance(value, list) and re.fullmatch(r"_?\d+", steps[0]):
        # column_key has made an underscore of a minus.
        return reach(value[int(steps[0].replace("_", "-"))], steps[1:])
    raise LookupError(steps[0])
