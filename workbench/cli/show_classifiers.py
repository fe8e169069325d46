"""Prints classifiers' cards, comparisons and labelling."""

from workbench.cli.terminal import say, table
from workbench.formats import MISSING, decimal, interval, outlook, percent, signed, verdict
from workbench.pipeline import Result

_SETTINGS = (
    "encoder encoder_revision shared folds seed epochs learning_rate batch_size max_length "
    "teaching_passages passage_characters lexical_weight device precision "
    "codebook_version trained_at origin"
)
_MOST_LISTED = 30


def show_train(card: Result) -> None:
    _scores(card)
    verb = "was trained earlier" if card["reused"] else "is trained"
    say(
        f"Classifier {card['version']} ({card['encoder']}) {verb} on {card['chains']:,} "
        f"{card['trained_on']} chains, and saved in {card['path']}."
    )
    if kept := [name for name, each in card["behaviours"].items() if each["kept_in"]]:
        say(f"Kept as they were, with their own scores: {', '.join(kept)}.")


def show_card(card: Result) -> None:
    say(
        f"Classifier {card['version']}, in {card['path']}, learnt from {card['chains']:,} "
        f"{card['trained_on']} chains of {card['groups']:,} groups of items.\n"
    )
    table(["setting", ""], [], ([k, card[k]] for k in _SETTINGS.split() if card[k] is not None))
    if counted := {name: each for name, each in card["behaviours"].items() if each["confusion"]}:
        table(
            ["behaviour"],
            [cell.replace("_", " ") for cell in next(iter(counted.values()))["confusion"]],
            ([name, *each["confusion"].values()] for name, each in counted.items()),
        )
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


def _passages(card: Result) -> None:
    behaviours = {name: each for name, each in card["behaviours"].items() if each["scope"]}
    if behaviours:
        table(
            ["behaviour", "scope"],
            [
                "lexical weight",
                "encoder alone",
                "lexical alone",
                "evidence overlaps",
                "false yeses, by words",
            ],
            (
                [
                    name,
                    each["scope"],
                    f"{each['lexical_weight']:.2f}",
                    *(_macro_f1((each["halves"] or {}).get(key)) for key in ("network", "lexical")),
                    "{overlapping} of {true_yeses}".format(**each["evidence_overlap"])
                    if each["evidence_overlap"]
                    else MISSING,
                    ", ".join(
                        "{false_yes}/{chains} to {most_words:,}".format(**third)
                        for third in each["false_yes_by_length"] or ()
                    )
                    or MISSING,
                ]
                for name, each in behaviours.items()
            ),
        )


def _scores(card: Result) -> None:
    behaviours = card["behaviours"]
    if not card["folds"]:
        table(["behaviour"], ["yes", "no"], ([n, b["yes"], b["no"]] for n, b in behaviours.items()))
        return
    figures = ("accuracy", "precision", "recall")
    table(
        ["behaviour"],
        ["yes", "no", *figures],
        (
            [name, each["yes"], each["no"], *(_with_interval(each, key) for key in figures)]
            for name, each in behaviours.items()
        ),
    )
    table(
        ["macro-F1", f"aim of {card['target']}"],
        ["classifier", "majority", "TF-IDF", "rater to rater"],
        (
            [name, verdict(each["meets_target"]), _with_interval(each, "macro_f1")]
            + [_macro_f1((each["baselines"] or {}).get(key)) for key in ("majority", "lexical")]
            + [_macro_f1(each["raters"])]
            for name, each in behaviours.items()
        ),
    )
    say(
        f"Mean macro-F1 is {_with_interval(card, 'mean_macro_f1')}, out of fold "
        f"({card['folds']} folds). Brackets hold 95% intervals."
    )
    if card["learning_curve"]:
        say(outlook(card["learning_curve"]))


def _with_interval(scores: Result, key: str) -> str:
    bounds = scores[f"{key}_interval"]
    return decimal(scores[key]) + (f" {interval(bounds)}" if bounds else "")


def _macro_f1(scores: Result | None) -> str:
    return decimal(scores["macro_f1"]) if scores else MISSING


def show_list(result: Result) -> None:
    if not result["versions"]:
        say("The study has no classifiers yet.")
        return
    table(
        ["version", "trained", "encoder", "on"],
        ["chains", "folds", "mean macro-F1", "meet the aim"],
        (
            [
                each["version"] + (" (current)" if each["version"] == result["current"] else ""),
                each["trained_at"][:10],
                each["encoder"] + (", shared" if each["shared"] else ""),
                each["trained_on"],
                f"{each['chains']:,}",
                each["folds"],
                _with_interval(each, "mean_macro_f1"),
                f"{len(each['meet_target'])} of {len(each['behaviours'])}"
                if each["folds"]
                else MISSING,
            ]
            for each in result["versions"]
        ),
    )


def show_compare(result: Result) -> None:
    names = [result["first"], result["second"]]
    if result["settings"]:
        table(["setting", *names], [], ([k, *both] for k, both in result["settings"].items()))
    rows = result["behaviours"] | {"mean": {"macro_f1": result["mean_macro_f1"]}}
    table(
        ["macro-F1"],
        [*names, "change", "95% interval", "labels changed"],
        (
            [name, *_change(each["macro_f1"]), percent(each.get("labels_changed"))]
            for name, each in rows.items()
        ),
    )
    say(
        f"Scores are out of fold, on the {result['chains']:,} rated chains that both have. "
        f"Both have labelled {result['labelled_by_both']:,} chains."
    )


def _change(scores: Result | None) -> list[str]:
    if scores is None:
        return [MISSING] * 4
    both = [decimal(scores["first"]), decimal(scores["second"])]
    return [*both, signed(scores["change"]), interval(scores["interval"])]


def show_use(card: Result) -> None:
    origin = f", copied from {card['origin']}" if card["copied"] else ""
    say(f"The current classifier is {card['version']} ({card['encoder']}){origin}.")


def show_contradicted(result: Result) -> None:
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


def show_label(result: Result) -> None:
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
