"""A classifier's card: what it learnt from, and how well."""

from collections.abc import Iterable, Mapping
from functools import partial

from workbench.errors import listing
from workbench.formats import MISSING, count, counted, decimal, interval, joined, signed
from workbench.presentation.blocks import Blocks, Details, Finding, Method, Plot
from workbench.presentation.context import Context
from workbench.presentation.plots import quality as plots
from workbench.presentation.table import Column, Table, figures, measured, names, texts
from workbench.results.card import BehaviourCard, BriefScores, Card, LearningCurve
from workbench.results.classifiers import Described, ListedVersion, Trained
from workbench.results.prevalence import Share
from workbench.study.classifiers.cards import NO_ENCODER, TARGET, is_legacy

AIM = f"A classifier meets the aim if its macro-F1 and its accuracy both reach {TARGET}."
_SETTINGS = "folds seed passage_characters lexical_weight codebook_version trained_at origin"
_ENCODER_SETTINGS = "encoder encoder_revision max_length device precision"
_TUNING_SETTINGS = "shared epochs learning_rate batch_size"
_CELLS = {
    "true_yes": "true positives",
    "false_yes": "false positives",
    "false_no": "false negatives",
    "true_no": "true negatives",
}
_VERDICTS = {True: "meets", False: "misses", None: "unscored"}
_MARKS = {True: "", False: "†", None: "‡"}
_MEANINGS = {
    False: f"† Its classifier scores under {TARGET} in macro-F1 or accuracy.",
    None: "‡ Its classifier has no scores.",
}
_ADVICE = {
    True: "More ratings are likely to help.",
    False: "More ratings of this kind are unlikely to help.",
    None: "It is unclear whether more ratings would help.",
}

Judged = Mapping[str, BehaviourCard | Share]


def trained(card: Trained, context: Context) -> Blocks:
    yield from _scores(card, context)
    yield f"It {'was trained earlier, and ' * card['reused']}is saved in {card['path']}."


def described(card: Described, context: Context) -> Blocks:
    keys = _ENCODER_SETTINGS.split() * (card["encoder"] != NO_ENCODER)
    keys += _TUNING_SETTINGS.split() * _is_fine_tuned(card) + _SETTINGS.split()
    given = [key for key in keys if card.get(key) is not None]
    yield Details("Settings", [Table(names("setting", given), texts("", map(card.get, given)))])
    yield from blocks(card, context)
    yield f"It is saved in {card['path']}."


def blocks(card: Card, context: Context) -> Blocks:
    yield from _scores(card, context)
    yield from (f"Not trained: {reason}" for reason in card["skipped"].values())
    if card["folds"]:
        yield Details("Its errors", _errors(card, context))
    if curve := card["learning_curve"]:
        points = curve["points"]
        learnt = {name: card["behaviours"][name] for name in points[0]["behaviours"]}
        labels, notes = marked(learnt, context)
        caption = f"Macro-F1{_curve_model(card)}, by the number of training chains"
        notes = [f"{caption}. {_origin(card)}", *notes]
        draw = partial(plots.learning_curve, curve, labels, notes)
        table = Table(
            context.behaviours(learnt),
            *(figures(count(p["chains"]), map(decimal, p["behaviours"].values())) for p in points),
        )
        yield Details("The learning curve", [Plot("learning-curve", caption, draw), table])
    yield Method(_method(card))


def aim(found: Judged, unsound: Mapping[str, str]) -> Column:
    """A score says nothing of a behaviour that has been redefined, or rests on withdrawn rows."""
    return texts(
        "the aim", (unsound.get(n) or _VERDICTS[each["meets_target"]] for n, each in found.items())
    )


def marked(found: Judged, context: Context) -> tuple[list[str], list[str]]:
    """For a figure: the behaviours' titles with their classifiers' marks, and what those mean."""
    verdicts = [each["meets_target"] for each in found.values()]
    labels = [context.title(n) + _MARKS[each] for n, each in zip(found, verdicts, strict=True)]
    return labels, [meaning for verdict, meaning in _MEANINGS.items() if verdict in verdicts]


def mean_macro_f1(card: Card | ListedVersion) -> str:
    bounds = card["mean_macro_f1_interval"]
    return decimal(card["mean_macro_f1"]) + (f" {interval(bounds)}" if bounds else "")


def model_of(encoder: str) -> str:
    return "linear model" if encoder == NO_ENCODER else encoder


def _origin(card: Card) -> str:
    return (
        f"Classifier {card['version']}, trained on {card['chains']:,} {card['trained_on']} chains"
        f" from {counted(card['groups'], 'group')} of items"
        + " in another study" * bool(card["origin"])
        + "."
    )


def _scores(card: Card, context: Context) -> Blocks:
    found = card["behaviours"]
    rows = list(found.values())
    if card["folds"]:
        labels, notes = marked(found, context)
        draw = partial(plots.scores, card, labels, [_origin(card), *notes])
        yield Plot("scores", "Out-of-fold macro-F1 for each behaviour, beside its baselines", draw)
        yield Details("The baselines", [_baselines(card, context)])
    yield Table(
        context.behaviours(found),
        measured("yes", rows, "yes", count),
        measured("no", rows, "no", count),
        measured("macro-F1", rows, "macro_f1"),
        measured("accuracy", rows, "accuracy"),
        aim(found, context.unsound(card["version"])),
        measured("precision", rows, "precision", missing="it marked no chain"),
        measured("recall", rows, "recall"),
        caption=f"{_origin(card)} "
        + (
            f"Scores are out of fold, over {card['folds']} folds of whole groups, with 95% "
            f"intervals. {AIM}"
            if card["folds"]
            else "It was trained without cross-validation, so its quality is unknown."
        ),
        label="classifiers" * bool(card["folds"]),
        missing="it was not scored",
    )
    if card["judges"]:
        yield f"It learnt from {joined(card['judges'])} too, whose labels enter no score."
    if kept := [context.title(name) for name, each in found.items() if each["kept_in"]]:
        yield f"Kept as they were, with their own scores: {', '.join(kept)}."
    if card["mean_macro_f1"] is not None:
        low = [context.title(name) for name, each in found.items() if each["meets_target"] is False]
        finding = Finding(
            f"Mean macro-F1 is {mean_macro_f1(card)} on unseen items, against {card['trained_on']} "
            "ratings.",
            cautions=[f"Under the aim of {card['target']}: {listing(low)}."] * bool(low),
        )
        yield context.unless_synthetic(finding)
    if card["learning_curve"]:
        yield _outlook(card["learning_curve"], _curve_model(card))


def _baselines(card: Card, context: Context) -> Table:
    def macro_f1(heading: str, found: Iterable[BriefScores | BehaviourCard | None]) -> Column:
        return measured(heading, [{"f1": each and each["macro_f1"]} for each in found], "f1")

    rows = list(card["behaviours"].values())
    return Table(
        context.behaviours(card["behaviours"]),
        macro_f1("classifier", rows),
        macro_f1("majority", ((row["baselines"] or {}).get("majority") for row in rows)),
        macro_f1("TF-IDF", ((row["baselines"] or {}).get("lexical") for row in rows)),
        *(
            macro_f1(f"{name} alone", ((row["halves"] or {}).get(key) for row in rows))
            for key, name in {"network": "encoder", "lexical": "linear model"}.items()
            if 0 < card["lexical_weight"] < 1
        ),
        macro_f1("rater to rater", (row["raters"] for row in rows)),
        caption="Out-of-fold macro-F1, beside that of simpler models.",
        missing="it was not scored",
    )


def _errors(card: Card, context: Context) -> list[Table]:
    rows = list(card["behaviours"].values())
    counts = [row["confusion"] or {} for row in rows]
    overlaps = (row["evidence_overlap"] for row in rows)
    by_length = (
        ", ".join(f"{t['false_yes']}/{t['chains']} to {t['most_words']:,}" for t in thirds or ())
        for thirds in (row["false_yes_by_length"] for row in rows)
    )
    return [
        Table(
            context.behaviours(card["behaviours"]),
            texts("scope", (row["scope"] or "" for row in rows)),
            *(measured(_CELLS[key], counts, key, count) for key in _CELLS),
            figures(
                "evidence overlaps",
                (f"{o['overlapping']} of {o['true_yeses']}" if o else MISSING for o in overlaps),
                "no rater marked its passages",
            ),
            texts("false positives, by words", by_length),
            missing="it was not scored",
        )
    ]


def _is_fine_tuned(card: Card) -> bool:
    return card["encoder"] != NO_ENCODER and card["epochs"] > 0


def _curve_model(card: Card) -> str:
    """The learning curve refits only what is quick to fit."""
    if is_legacy(card):
        return " of the linear model"
    return " before fine-tuning" * _is_fine_tuned(card)


def _outlook(curve: LearningCurve, of_model: str) -> str:
    sizes = [point["chains"] for point in curve["points"]]
    bounds = f" {interval(curve['gain_interval'])}" * bool(curve["gain_interval"])
    return (
        f"Going from {sizes[1]:,} to {sizes[-1]:,} training chains changed mean macro-F1"
        f"{of_model} by {signed(curve['gain_from_doubling'])}{bounds}. "
        + _ADVICE[curve["more_ratings_help"]]
    )


def _method(card: Card) -> str:
    encoder = card["encoder"]
    if encoder == NO_ENCODER:
        model = "a linear model of the chains' words"
    elif card["epochs"]:
        model = (
            f"{encoder}, fine-tuned {'once for all' if card['shared'] else 'for each of the'} "
            f"behaviours ({counted(card['epochs'], 'epoch')}, learning rate "
            f"{card['learning_rate']:g}, batches of {card['batch_size']})"
        )
    else:
        model = f"a ridge regression on the frozen encoder {encoder}"
    if encoder != NO_ENCODER and card["lexical_weight"]:
        model = f"an ensemble of a linear model of the chains' words and {model}"
    return (
        f"The classifier is {model}. It was trained on {card['chains']:,} {card['trained_on']} "
        f"chains{' of another study' * bool(card['origin'])}."
        + f" Scores are from {card['folds']}-fold cross-validation over whole groups."
        * bool(card["folds"])
    )
