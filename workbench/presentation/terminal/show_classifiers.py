"""Prints classifiers' cards, comparisons and labelling."""

from workbench.formats import MISSING, decimal, interval, outlook, percent, signed
from workbench.presentation.tables import classifiers as tables
from workbench.presentation.tables.table import Table
from workbench.presentation.terminal.console import say, show_table, table
from workbench.results.card import BehaviourCard, Card
from workbench.results.classifiers import (
    BehaviourChange,
    Chosen,
    Contradicted,
    Described,
    Labelling,
    ListedVersion,
    ScoreChange,
    Trained,
    Versions,
    VersionsCompared,
)

_SETTINGS = (
    "encoder encoder_revision shared folds seed epochs learning_rate batch_size max_length "
    "teaching_passages passage_characters lexical_weight device precision "
    "codebook_version trained_at origin"
)
_MOST_LISTED = 30


def show_train(card: Trained) -> None:
    _scores(card)
    verb = "was trained earlier" if card["reused"] else "is trained"
    say(
        f"Classifier {card['version']} ({card['encoder']}) {verb} on {card['chains']:,} "
        f"{card['trained_on']} chains, and saved in {card['path']}."
    )
    if card["judges"]:
        say(f"It learnt from {', '.join(card['judges'])} too, whose labels enter no score.")
    if kept := [name for name, each in card["behaviours"].items() if each["kept_in"]]:
        say(f"Kept as they were, with their own scores: {', '.join(kept)}.")


def show_card(card: Described) -> None:
    say(
        f"Classifier {card['version']}, in {card['path']}, learnt from {card['chains']:,} "
        f"{card['trained_on']} chains of {card['groups']:,} groups of items.\n"
    )
    table(
        ["setting", ""],
        [],
        ([k, card.get(k)] for k in _SETTINGS.split() if card.get(k) is not None),
    )
    if card["folds"]:
        show_table(tables.confusion(card, {}))
    if curve := card["learning_curve"]:
        points = curve["points"]
        rows = [
            [n, *(decimal(p["behaviours"][n]) for p in points)] for n in points[0]["behaviours"]
        ]
        rows.append(["mean", *(decimal(point["mean_macro_f1"]) for point in points)])
        table(["lexical macro-F1, by chains"], [f"{p['chains']:,}" for p in points], rows)
    _passages(card)
    _scores(card)
    for reason in card["skipped"].values():
        say(f"Not trained: {reason}")


def _passages(card: Card) -> None:
    if rows := [
        _passage_row(name, each) for name, each in card["behaviours"].items() if each["scope"]
    ]:
        table(
            ["behaviour", "scope"],
            ["lexical weight", "evidence overlaps", "false yeses, by words"],
            rows,
        )
        if card["folds"]:
            show_table(
                tables.comparisons(card, {}).only("macro-F1", "encoder alone", "lexical alone")
            )


def _passage_row(name: str, behaviour: BehaviourCard) -> list[object]:
    overlap = behaviour["evidence_overlap"]
    thirds = [
        f"{third['false_yes']}/{third['chains']} to {third['most_words']:,}"
        for third in behaviour["false_yes_by_length"] or ()
    ]
    return [
        name,
        behaviour["scope"],
        f"{behaviour['lexical_weight']:.2f}",
        f"{overlap['overlapping']} of {overlap['true_yeses']}" if overlap else MISSING,
        ", ".join(thirds) or MISSING,
    ]


def _scores(card: Card) -> None:
    scores = tables.scores(card, {})
    if not card["folds"]:
        show_table(scores.only("yes", "no").without("the aim"))
        return
    show_table(scores.only("yes", "no", "accuracy", "precision", "recall").without("the aim"))
    others = tables.comparisons(card, {}).only("majority", "TF-IDF", "rater to rater")
    show_table(Table(*scores.only("macro-F1").columns, *others.without("behaviour").columns))
    say(
        f"Mean macro-F1 is {_mean_macro_f1(card)}, out of fold "
        f"({card['folds']} folds). The aim is {card['target']} in it and in accuracy.\n"
        "Brackets hold 95% intervals."
    )
    if card["learning_curve"]:
        say(outlook(card["learning_curve"]))


def _mean_macro_f1(card: Card | ListedVersion) -> str:
    bounds = card["mean_macro_f1_interval"]
    return decimal(card["mean_macro_f1"]) + (f" {interval(bounds)}" if bounds else "")


def show_list(result: Versions) -> None:
    if not result["versions"]:
        say("The study has no classifiers yet.")
        return
    table(
        ["version", "trained", "encoder", "on"],
        ["chains", "folds", "mean macro-F1", "meet the aim"],
        (
            [
                each["version"]
                + (" (current)" if each["version"] == result["current"] else "")
                + ", stale" * each["stale"],
                each["trained_at"][:10],
                each["encoder"] + (", shared" if each["shared"] else ""),
                each["trained_on"],
                f"{each['chains']:,}",
                each["folds"],
                _mean_macro_f1(each),
                f"{len(each['meet_target'])} of {len(each['behaviours'])}"
                if each["folds"]
                else MISSING,
            ]
            for each in result["versions"]
        ),
    )


def show_compare(result: VersionsCompared) -> None:
    names = [result["first"], result["second"]]
    if result["settings"]:
        table(["setting", *names], [], ([k, *both] for k, both in result["settings"].items()))
    mean = BehaviourChange(macro_f1=result["mean_macro_f1"], labels_changed=None)
    rows = [*result["behaviours"].items(), ("mean", mean)]
    table(
        ["macro-F1"],
        [*names, "change", "95% interval", "labels changed"],
        (
            [name, *_change(each["macro_f1"]), percent(each["labels_changed"])]
            for name, each in rows
        ),
    )
    say(
        f"Scores are out of fold, on the {result['chains']:,} rated chains that both have. "
        f"Both have labelled {result['labelled_by_both']:,} chains."
    )


def _change(scores: ScoreChange | None) -> list[str]:
    if scores is None:
        return [MISSING] * 4
    both = [decimal(scores["first"]), decimal(scores["second"])]
    return [*both, signed(scores["change"]), interval(scores["interval"])]


def show_use(card: Chosen) -> None:
    origin = f", copied from {card['origin']}" if card["copied"] else ""
    say(f"The current classifier is {card['version']} ({card['encoder']}){origin}.")


def show_contradicted(result: Contradicted) -> None:
    rows = result["rows"]
    if rows:
        table(
            ["chain", "behaviour", "rated"],
            ["probability of yes"],
            (
                [
                    row["source_id"] or row["chain_id"],
                    row["behaviour"],
                    f"{'yes' if row['label'] else 'no'} ({row['basis']})",
                    decimal(row["probability"]),
                ]
                for row in rows[:_MOST_LISTED]
            ),
        )
    say(
        f"Classifier {result['classifier']} contradicts {len(rows):,} labels on "
        f"{result['chains']:,} chains."
        + (f" These are its surest {_MOST_LISTED}." if len(rows) > _MOST_LISTED else "")
    )
    if rows:
        say("To rule on them in a spreadsheet: `workbench export contradicted FILE.csv`.")


def show_label(result: Labelling) -> None:
    done = result["already_present"]
    say(
        f"Labelled {result['labelled']:,} chains with classifier {result['classifier']}, trained "
        f"on {result['trained_on']} chains"
        + (f"; {done:,} had its labels already." if done else ".")
    )
    if result["dtype"] not in (None, "float32"):
        say(f"Computed in {result['dtype']}. --dtype float32 is exact, and slower.")
    if result["output"]:
        say(f"Wrote {result['output']}.")
