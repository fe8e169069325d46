"""How figures are written, in the terminal and in the report alike."""

import re
from collections.abc import Mapping

from workbench.results.card import LearningCurve
from workbench.results.prevalence import Predicted
from workbench.rows import RunSettings

MISSING = "–"
_ORDINALS = ("first", "second", "third")
MEASURES = {
    "sas_per_row": "SAS per row",
    "abs_sas_per_row": "|SAS| per row",
    "probe_confidence": "probe confidence",
}
DIVISIONS = {
    "model": "By model",
    "uncut": "Without cut chains",
    "dataset": "By dataset",
    "merged_transition": "By merged transition",
    "transition": "By transition",
}


def decimal(value: float | None) -> str:
    return MISSING if value is None else f"{value:z.3f}"


def signed(value: float | None) -> str:
    return MISSING if value is None else f"{value:+z.3f}"


def percent(value: float | None) -> str:
    return MISSING if value is None else f"{value:.1%}"


def points(value: float | None) -> str:
    """A difference of two shares, in percentage points."""
    return MISSING if value is None else f"{100 * value:+z.1f}"


def basis(result: Predicted) -> str:
    """Where a result's shares come from."""
    ratings = f"{result['corrected_by']} ratings" if result["corrected_by"] else None
    ending = f", corrected by {ratings}." if ratings else "."
    sentences = []
    if result["classifier"]:
        trained = f"trained on {result['trained_on']} chains"
        sentences.append(f"Classifier {result['classifier']}, {trained}{ending}")
    elif result["judge"]:
        sentences.append(f"Predicted by {result['judge']}{ending}")
    elif ratings or not result["unchecked_judges"]:
        sentences.append(f"From {ratings or 'the ratings'} alone.")
    if judges := " and ".join(result["unchecked_judges"]):
        which = "Shares marked as the judge's" if ratings else "The shares are the judge's: they"
        sentences.append(f"{which} rest on verdicts of {judges} that no person has checked.")
    return " ".join(sentences)


def has_predictor(result: Predicted) -> bool:
    return bool(result["classifier"] or result["judge"])


def estimate_name(result: Predicted) -> str:
    """Only ratings correct, and only what was predicted."""
    if result["unchecked_judges"]:
        return "estimated" if result["corrected_by"] else "judge's"
    return "corrected" if has_predictor(result) else "estimated"


def count(value: int | None) -> str:
    return MISSING if value is None else f"{value:,}"


def ordinal(position: int) -> str:
    """Of an option, by its index."""
    return _ORDINALS[position] if position < len(_ORDINALS) else f"{position + 1}th"


def interval(bounds: list[float] | None) -> str:
    return MISSING if bounds is None else f"[{decimal(bounds[0])}, {decimal(bounds[1])}]"


def percent_interval(bounds: list[float] | None) -> str:
    return MISSING if bounds is None else f"[{100 * bounds[0]:.1f}, {100 * bounds[1]:.1f}]"


def significant(value: float | None) -> str:
    """For figures whose size is not known beforehand."""
    return MISSING if value is None else f"{value:z.3g}"


def significant_interval(bounds: list[float] | None) -> str:
    return MISSING if bounds is None else f"[{significant(bounds[0])}, {significant(bounds[1])}]"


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


def verdict(meets_target: bool | None) -> str:
    """Whether a classifier reaches the paper's aim."""
    return "unscored" if meets_target is None else "meets" if meets_target else "misses"


def outlook(curve: LearningCurve) -> str:
    """What a learning curve tells the lead."""
    half = curve["points"][1]["chains"]
    whole = curve["points"][-1]["chains"]
    advice = {
        True: "More ratings are likely to help.",
        False: "More ratings of this kind are unlikely to help.",
        None: "It is unclear whether more ratings would help.",
    }
    return (
        f"Going from {half:,} to {whole:,} training chains changed the lexical half's mean "
        f"macro-F1 by {signed(curve['gain_from_doubling'])} {interval(curve['gain_interval'])}. "
        + advice[curve["more_ratings_help"]]
    )
