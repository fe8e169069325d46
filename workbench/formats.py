"""How figures are written, in the terminal and in the report alike."""

MISSING = "–"


def decimal(value: float | None) -> str:
    return MISSING if value is None else f"{value:z.3f}"


def signed(value: float | None) -> str:
    return MISSING if value is None else f"{value:+z.3f}"


def percent(value: float | None) -> str:
    return MISSING if value is None else f"{value:.1%}"


def count(value: int | None) -> str:
    return MISSING if value is None else f"{value:,}"


def interval(bounds: list[float] | None) -> str:
    return MISSING if bounds is None else f"[{decimal(bounds[0])}, {decimal(bounds[1])}]"


def percent_interval(bounds: list[float] | None) -> str:
    return MISSING if bounds is None else f"[{100 * bounds[0]:.1f}, {100 * bounds[1]:.1f}]"


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else decimal(value)


def words(name: str) -> str:
    """An answer type, transition or condition as prose writes it."""
    return {"cot": "CoT"}.get(name, name.replace("anti_", "anti-").replace("->", "→"))
