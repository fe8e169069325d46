"""Prints each stage's result for people."""

from collections.abc import Callable

from workbench.cli.show_benchmark import show_benchmark
from workbench.cli.terminal import say, table
from workbench.formats import count, decimal, percent
from workbench.pipeline import Result


def _added(result: Result, what: str) -> str:
    present = result["already_present"]
    return f"Added {result['added']:,} {what}" + (
        f"; {present:,} were there already." if present else "."
    )


def _generate(result: Result) -> None:
    for run in result["runs"]:
        say(_added(run, f"chains to run {run['run']} ({run['device']}, {run['dtype']})"))


def _sample(result: Result) -> None:
    say(
        f"Round {result['round']}: drew {result['drawn']:,} of {result['frame']:,} chains, "
        f"{result['stratified']:,} from {result['strata']:,} strata and {result['random']:,} at "
        f"random.\nAll rounds hold {result['drawn_in_all_rounds']:,} chains, with an effective "
        f"size of {result['effective_size']:.0f}."
    )


def _push(result: Result) -> None:
    table(
        ["annotator", "their link"],
        ["round", "tasks", "added"],
        (
            [each["annotator"], each["link"], each["round"], each["tasks"], each["added"]]
            for each in result["projects"]
        ),
    )
    say("Send each annotator their own link.")


def _recorded(result: Result) -> None:
    say(
        f"Stored {result['added']:,} new ratings, of which {result['replaced']:,} replace an "
        f"earlier answer; {result['unchanged']:,} were there already."
    )


def _pull(result: Result) -> None:
    figures = ["round", "tasks", "rated", "skipped", "flagged"]
    rows = ([each["annotator"], *(each[key] for key in figures)] for each in result["projects"])
    table(["annotator"], figures, rows)
    _recorded(result)


def _import_ratings(result: Result) -> None:
    if result["chains"]:
        raters = ", ".join(result["annotators"])
        say(f"Read ratings of {result['chains']:,} chains, {result['labelled_by']} by {raters}.")
    _recorded(result)


def _agreement(result: Result) -> None:
    behaviours = result["behaviours"]

    def figures(each: Result) -> list[str]:
        return [each["band"], decimal(each["kappa"]), percent(each["agreement"]), count(each["n"])]

    if any(each["pairs"] for each in behaviours.values()):
        pairs = (
            [name, " & ".join(pair["annotators"]), *figures(pair)]
            for name, each in behaviours.items()
            for pair in each["pairs"]
        )
        table(["behaviour", "pair", "band"], ["κ", "agreement", "n"], pairs)
        means = ([name, *figures(each)] for name, each in behaviours.items())
        table(["behaviour", "band"], ["mean κ", "agreement", "n"], means)
        say(
            f"Mean κ is {decimal(result['mean_kappa'])} ({result['band']}), over "
            f"{result['chains']:,} {result['labelled_by']} chains."
        )
    for other in set(result["kinds"]) - {result["kind"]}:
        say(f"The study's {other} ratings are never pooled with these: see --kind {other}.")


def _train(result: Result) -> None:
    table(
        ["behaviour"],
        ["yes", "no", "accuracy", "macro-F1"],
        (
            [name, each["yes"], each["no"], decimal(each["accuracy"]), decimal(each["macro_f1"])]
            for name, each in result["behaviours"].items()
        ),
    )
    if result["folds"]:
        say(
            f"Mean macro-F1 is {decimal(result['mean_macro_f1'])}, "
            f"out of fold ({result['folds']} folds)."
        )
    verb = "was trained earlier" if result["reused"] else "is trained"
    say(
        f"Classifier {result['version']} ({result['encoder']}) {verb} on {result['chains']:,} "
        f"{result['trained_on']} chains, and saved in {result['path']}."
    )


def _label(result: Result) -> None:
    done = result["already_present"]
    say(
        f"Labelled {result['labelled']:,} chains with classifier {result['classifier']}, trained "
        f"on {result['trained_on']} chains"
        + (f"; {done:,} had its labels already." if done else ".")
    )
    if result["output"]:
        say(f"Wrote {result['output']}.")


def _status(result: Result) -> None:
    rows = [["items", name, count(n)] for name, n in result["items"].items()]
    rows += [["chains", run, count(n)] for run, n in result["chains"].items()]
    for each in result["rounds"]:
        state = f"{'pushed' if each['pushed'] else 'not pushed'}, {each['rated']:,} rated"
        rows.append(["sample", f"round {each['round']}: {state}", count(each["drawn"])])
    for each in result["annotators"]:
        rows.append(["rated", f"{each['annotator']} ({each['kind']})", count(each["chains"])])
    if card := result["classifier"]:
        name = f"{card['version']}: {card['encoder']}, on {card['trained_on']} chains"
        rows.append(["labelled", name, count(result["labelled"])])
    say(f"Study {result['path']}, format {result['format']}" + ("" if rows else ": empty."))
    if rows:
        table(["stage", ""], ["count"], rows)


def _run(result: Result) -> None:
    for stage, reason in result["skipped"].items():
        say(f"Did not {stage}: {reason}.")


SHOW: dict[str, Callable[[Result], None]] = {
    "init": lambda result: say(
        f"Made {result['path']}, with study.toml and codebook.toml to edit."
    ),
    "items": lambda result: say(_added(result, f"{result['dataset']} items")),
    "generate": _generate,
    "import chains": lambda result: say(_added(result, "chains")),
    "benchmark": show_benchmark,
    "sample": _sample,
    "push": _push,
    "pull": _pull,
    "import ratings": _import_ratings,
    "agreement": _agreement,
    "train": _train,
    "label": _label,
    "report": lambda result: say(f"Wrote {result['path']}. Open it in a browser."),
    "export": lambda result: say(f"Wrote {result['rows']:,} rows to {result['path']}."),
    "status": _status,
    "run": _run,
}
