"""Says where shares come from, in the same words wherever they are shown."""

from workbench.formats import joined
from workbench.presentation.context import Context
from workbench.presentation.views.classifiers import Judged, marked
from workbench.results.prevalence import Predicted, Share


def basis(result: Predicted, raw: bool = False) -> str:
    """With `raw`, of the raw shares alone."""
    ratings = f"{result['corrected_by']} ratings" if result["corrected_by"] and not raw else None
    ending = f", corrected by {ratings}." if ratings else ", uncorrected."
    sentences = []
    if result["classifier"]:
        trained = f"trained on {result['trained_on']} chains"
        sentences.append(f"Predicted by classifier {result['classifier']}, {trained}{ending}")
    elif result["judge"]:
        sentences.append(f"Predicted by {result['judge']}{ending}")
    elif ratings or not result["unchecked_judges"]:
        sentences.append(f"From {ratings or 'the ratings'} alone.")
    if result["unchecked_judges"] and not raw:
        which = "Shares marked as the judge's" if ratings else "The shares are the judge's: they"
        judges = joined(result["unchecked_judges"])
        sentences.append(f"{which} rest on verdicts of {judges} that no person has checked.")
    return " ".join(sentences)


def has_predictor(result: Predicted) -> bool:
    return bool(result["classifier"] or result["judge"])


def estimate_name(result: Predicted) -> str:
    """Only ratings correct, and only what was predicted."""
    if result["unchecked_judges"]:
        return "estimated" if result["corrected_by"] else "judge's"
    return "corrected" if has_predictor(result) else "estimated"


def labels_of(result: Predicted, shares: Judged, context: Context) -> tuple[list[str], list[str]]:
    """For a figure: the behaviours' names, and what their marks mean."""
    return (
        marked(shares, context) if result["classifier"] else (list(map(context.title, shares)), [])
    )


def caution(*shares: Share) -> str:
    """Of one share, or of the two sides of a difference."""
    if reasons := [share["reason"] for share in shares if share["reason"]]:
        return reasons[0].replace("_", " ")
    [share, *other] = shares
    gaps = sum(each["gaps"] for each in shares)
    found = {
        "the judge's": share["unchecked_judges"],
        f"{gaps:,} unrated": gaps,
        f"of {share['covered']:,} chains alone": not other and share["covered"] < share["chains"],
    }
    return ", ".join(text for text, holds in found.items() if holds)
