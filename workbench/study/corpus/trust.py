"""What to warn of before anyone relies on a classifier's labels."""

from collections import Counter
from collections.abc import Mapping

from workbench.errors import Notice
from workbench.results.card import Card
from workbench.results.classifiers import Described
from workbench.study.classifiers.cards import TARGET, up_to_date, version_folder
from workbench.study.classifiers.labels import LONGER, OTHER_MODEL, OTHER_WORDS
from workbench.study.corpus.stale import is_stale
from workbench.study.folder import StudyFolder

FEW_OF_A_CLASS = 10
_DIFFERENCES = {
    LONGER: "much longer",
    OTHER_MODEL: "by another model",
    OTHER_WORDS: "in other words",
}
_TO_RATE = 100


def most_plausible_share(rated_share: float) -> float:
    """Above this share of positives, a classifier is at odds with its ratings."""
    return 2 * rated_share + 0.1


def described(study: StudyFolder, card: Card) -> Described:
    """The card as a command's result."""
    warnings = outdated_warnings(study, card) + quality_warnings(card)
    if scarce := [
        n for n, b in card["behaviours"].items() if min(b["yes"], b["no"]) < FEW_OF_A_CLASS
    ]:
        text = f"Under {FEW_OF_A_CLASS} labels of one class make scores rough: {{behaviours}}."
        warnings.append(Notice("scarce_labels", text, behaviours=scarce))
    if card["truncated"]:
        text = "{count:,} [chain|chains] passed {most} tokens and lost [its|their] middle."
        warnings.append(Notice("truncated", text, count=card["truncated"], most=card["max_length"]))
    return {
        **card,
        "path": str(version_folder(study, card)),
        "stale": is_stale(study, card),
        "warnings": warnings,
    }


def quality_warnings(card: Card) -> list[Notice]:
    if not card["folds"]:
        text = "With --folds 0 there are no scores: these classifiers' quality is unknown."
        return [Notice("unscored", text)]
    missing = [name for name, each in card["behaviours"].items() if each["meets_target"] is False]
    text = f"Under the paper's aim of {TARGET} accuracy and macro-F1: {{behaviours}}."
    return [Notice("under_target", text, behaviours=missing)] if missing else []


def outdated_warnings(study: StudyFolder, card: Card) -> list[Notice]:
    stale = (
        "Classifier {version} is stale: it was trained on rows that have since been withdrawn. "
        "Run `workbench train` again."
    )
    text = (
        "Classifier {version} was trained on a definition of {behaviour} that codebook.toml no "
        "longer holds. Rate the new definition and run `workbench train` again."
    )
    return [Notice("stale", stale, version=card["version"])] * is_stale(study, card) + [
        Notice("outdated", text, version=card["version"], behaviour=name)
        for name in card["behaviours"]
        if name not in up_to_date(study, card)
    ]


def unfamiliar_warnings(
    card: Card, differences: Counter[tuple[str, ...]], chains: int, in_study: bool = True
) -> list[Notice]:
    """`differences` counts the unfamiliar ones among the `chains`, by how they differ."""
    if not (count := differences.total()):
        return []
    ways = Counter[str]()
    for own, number in differences.items():
        ways.update(dict.fromkeys(own, number))
    described = [f"{ways[way]:,} {words}" for way, words in _DIFFERENCES.items() if ways[way]]
    to_rate = min(count, _TO_RATE)
    first = (
        "" if in_study else "import them into the classifier's study, run `workbench label` and "
    )
    text = (
        "{count:,} of {chains:,} chains [is|are] unlike those that classifier {version} was "
        "trained on ({ways}). Its scores do not hold for [it|them], and the unfamiliar column "
        "marks [it|them]. Rate [it|{to_rate} of them] and train again: {first}`workbench sample "
        "--unfamiliar --random {to_rate}`."
    )
    return [
        Notice(
            "unfamiliar",
            text,
            count=count,
            chains=chains,
            version=card["version"],
            ways=", ".join(described),
            to_rate=to_rate,
            first=first,
        )
    ]


def share_warnings(card: Card, shares: Mapping[str, float | None], chains: int) -> list[Notice]:
    """Where a classifier that has shown no skill marks far more chains than its raters did."""
    warnings: list[Notice] = []
    for name, each in card["behaviours"].items():
        rated_share = each["yes"] / (each["yes"] + each["no"])
        recall = each["recall"]
        is_doubtful = each["yes"] < FEW_OF_A_CLASS if recall is None else recall < 0.5
        share = shares.get(name) or 0
        if is_doubtful and chains >= _TO_RATE and share > most_plausible_share(rated_share):
            text = (
                f"Do not trust {{behaviour}}: it marks {share:.0%} of these chains, "
                f"but its raters marked {rated_share:.0%} of theirs"
                + ("" if recall is None else f", and out of fold it found {recall:.0%} of those")
                + ". Rate more positives and train again: `workbench sample --uncertain 50`."
            )
            warnings.append(Notice("implausible_share", text, behaviour=name))
    return warnings
