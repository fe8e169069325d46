"""How numbers and names are written."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from workbench.rows import RunSettings

MISSING = "–"
_ORDINALS = ("first", "second", "third")


def decimal(value: float | None) -> str:
    return MISSING if value is None else f"{value:z.3f}"


def signed(value: float | None) -> str:
    return MISSING if value is None else f"{value:+z.3f}"


def percent(value: float | None) -> str:
    return MISSING if value is None else f"{value:.1%}"


def points(value: float | None) -> str:
    """A difference of two shares, in percentage points."""
    return MISSING if value is None else f"{100 * value:+z.1f}"


def count(value: int | None) -> str:
    return MISSING if value is None else f"{value:,}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def joined(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def ordinal(position: int) -> str:
    """Of an option, by its index."""
    return _ORDINALS[position] if position < len(_ORDINALS) else f"{position + 1}th"


def interval(bounds: Sequence[float | None] | None, form: Callable[..., str] = decimal) -> str:
    """Its ends are written as its figure is, but without a unit or a plus."""
    if bounds is None or None in bounds:
        return MISSING
    low, high = (form(end).removesuffix("%").removeprefix("+") for end in bounds)
    return f"[{low}, {high}]"


def significant(value: float | None) -> str:
    """For figures whose size is not known beforehand."""
    return MISSING if value is None else f"{value:z.3g}"


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else decimal(value)


def words(name: str) -> str:
    """An answer type, transition or condition as prose writes it."""
    return {"cot": "CoT"}.get(name, name.replace("anti_", "anti-").replace("->", "→"))


def described_options(
    options: list[str] | None, types: list[str] | None, standard: object, cot: object
) -> list[str]:
    """Each option with its type and the prompts that chose it. Never for a rater."""
    lines = []
    for number, option in enumerate(options or ()):
        chosen = [
            name for name, answer in [("standard", standard), ("CoT", cot)] if answer == number
        ]
        kind = f" ({words(types[number])})" if types else ""
        lines.append(
            f"{number}) {option}{kind}" + f" ← {' and '.join(chosen)} answer" * bool(chosen)
        )
    return lines


def markdown(text: str) -> str:
    """On one line, with nothing left that Markdown or HTML would act on."""
    return re.sub(r"([\\`*\[\]<>&!|$~]|\b_|_\b)", r"\\\1", " ".join(text.split()))


def pairs(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} {value}" for name, value in values.items())


def run_origin(settings: RunSettings | None) -> str:
    """How a run was made, in a few words."""
    if settings is None:
        return "imported"
    facts = [
        "served by " + settings["server"].replace("chat", "a chat API")
        if "server" in settings
        else settings["dtype"],
        "its own thinking" if settings.get("thinking") else "after the cue",
        f"up to {settings['max_new_tokens']:,} tokens",
        f"temperature {settings['temperature']:g}" if settings["temperature"] else "greedy",
        f"{settings['orders']} option orders" if "orders" in settings else "",
        f"steered at {settings['strength']:+g}" if "steering" in settings else "",
    ]
    return ", ".join(filter(None, facts))
