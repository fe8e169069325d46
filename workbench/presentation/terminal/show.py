"""Prints each stage's result for people."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from workbench.formats import count, run_origin
from workbench.presentation.terminal import (
    show_classifiers,
    show_history,
    show_internals,
    show_team,
)
from workbench.presentation.terminal.console import say, table
from workbench.presentation.terminal.show_agreement import show_agreement
from workbench.presentation.terminal.show_benchmark import show_benchmark
from workbench.presentation.terminal.show_chains import show_chain, show_search
from workbench.presentation.terminal.show_prevalence import show_comparison, show_prevalence
from workbench.results import Imported
from workbench.results.annotation import EvidenceImported, RatingsImported
from workbench.results.corpus import Drawn, Generated, GeneratedRun, Runs
from workbench.results.judge import Judged
from workbench.results.study import Ran, Reported, Status


def _added(result: Imported | GeneratedRun, what: str) -> str:
    present = result["already_present"]
    return f"Added {result['added']:,} {what}" + (
        f"; {present:,} were there already." if present else "."
    )


def show_dry_run(stage: str, result: Mapping[str, Any]) -> None:
    for record in result["preview"]:
        table(["column", "read as"], [], ([name, repr(value)] for name, value in record.items()))
    what = stage.split()[-1]
    present = result.get("already_present", result.get("unchanged"))
    raters = f" by {', '.join(result['annotators'])}" if result.get("annotators") else ""
    replaced = f", replacing {result['replaced']:,}" if result.get("replaced") else ""
    say(
        f"Nothing was stored. This would add {result['added']:,} {what}{raters}{replaced}; "
        f"{present:,} are there already."
    )


def _generate(result: Generated) -> None:
    for run in result["runs"]:
        say(_added(run, f"chains to run {run['run']} ({run['device']}, {run['dtype']})"))


def _runs(result: Runs) -> None:
    rows = (
        [
            run["name"] or "",
            run["run"],
            run["model"],
            ", ".join(run["datasets"]),
            run_origin(run["settings"]),
            count(run["chains"]),
        ]
        for run in result["runs"]
    )
    table(["name", "run", "model", "datasets", "made"], ["chains"], rows)


def _sample(result: Drawn) -> None:
    if result["repeated"]:
        say(f"Round {result['round']}: {result['repeated']:,} chains, to be rated again.")
        return
    designs = {
        f"from {result['strata']:,} strata": result["stratified"],
        "at random": result["random"],
        "by uncertainty": result["uncertain"],
        "by their words": result["searched"],
    }
    parts = [f"{drawn:,} {how}" for how, drawn in designs.items() if drawn]
    say(
        f"Round {result['round']}: of {result['frame']:,} chains, drew {' and '.join(parts)}.\n"
        f"All rounds hold {result['drawn_in_all_rounds']:,} chains, with an effective size of "
        f"{result['effective_size']:,.0f}."
    )


def _import_ratings(result: RatingsImported) -> None:
    if result["chains"]:
        raters = ", ".join(result["annotators"])
        say(f"Read ratings of {result['chains']:,} chains, {result['labelled_by']} by {raters}.")
    show_team.show_recorded(result)


def _import_evidence(result: EvidenceImported) -> None:
    say(_added(result, "spans"))
    if result["replaced"]:
        say(f"They replace {result['replaced']:,} earlier ones by the same annotators.")


def _judge(result: Judged) -> None:
    for message in result["prompt"] or ():
        say(f"{message['role']}:", "bold")
        say(message["content"] + "\n")
    if result["tokens"] is not None:
        verb = (
            f"Wrote to {result['output']}"
            if result["output"]
            else "Nothing was sent. This would send"
        )
        say(
            f"{verb} {result['requests']:,} requests on {result['chains']:,} chains, of about "
            f"{result['tokens']:,} tokens in all; {result['already_present']:,} verdicts are there "
            "already."
        )
    elif result["annotator"]:
        say(
            f"Stored {result['added']:,} ratings of {result['chains']:,} chains by "
            f"{result['annotator']}; {result['already_present']:,} verdicts were there already.\n"
            f"{result['quoted']:,} yeses quote the chain, and {result['unquoted']:,} do not."
        )


def _status(result: Status) -> None:
    rows = [["items", name, count(n)] for name, n in result["items"].items()]
    rows += [["chains", run, count(n)] for run, n in result["chains"].items()]
    for each in result["rounds"]:
        state = f"{'pushed' if each['pushed'] else 'not pushed'}, {each['rated']:,} rated"
        rows.append(["sample", f"round {each['round']}: {state}", count(each["drawn"])])
    for rater in result["annotators"]:
        rows.append(["rated", f"{rater['annotator']} ({rater['kind']})", count(rater["chains"])])
    if card := result["classifier"]:
        name = (
            f"{card['version']}: {card['encoder']}, on {card['trained_on']} chains"
            + " (stale)" * card["stale"]
        )
        rows.append(["labelled", name, count(result["labelled"])])
    for stage, runs in result["internals"].items():
        rows += [[stage, run, count(chains)] for run, chains in runs.items()]
    say(f"Study {result['path']}, format {result['format']}" + ("" if rows else ": empty."))
    if rows:
        table(["stage", ""], ["count"], rows)
    if result["progress"]:
        loads = (
            [
                each["annotator"] + ("" if each["active"] else " (left)"),
                each["round"],
                f"{each['rated']:,} of {each['assigned']:,}",
                each["skipped"],
                "–" if each["median_seconds"] is None else f"{each['median_seconds']:.0f} s",
            ]
            for each in result["progress"]
        )
        table(
            ["annotator"],
            ["round", "rated at the last pull", "skipped", "median time a chain"],
            loads,
        )
    if result["open_ties"]:
        say(f"{result['open_ties']:,} tied votes have no label yet.")


def _report(result: Reported) -> None:
    say(f"Wrote {result['path']}. Open it in a browser.")
    if result["figures"]:
        say(f"Its figures are also PDF and PNG files in {Path(result['figures'][0]).parent}.")


def _run(result: Ran) -> None:
    for stage, reason in result["skipped"].items():
        say(f"Did not {stage}: {reason}.")


SHOW: dict[str, Callable[[Any], None]] = {
    "init": lambda result: say(
        f"Made {result['path']}, with study.toml and codebook.toml to edit."
    ),
    "items": lambda result: say(_added(result, f"{', '.join(result['datasets'])} items")),
    "generate": _generate,
    "runs": _runs,
    "search": show_search,
    "show": show_chain,
    "import chains": lambda result: say(_added(result, "chains")),
    "benchmark": show_benchmark,
    "sample": _sample,
    "studio start": show_team.show_start,
    "studio stop": show_team.show_stop,
    "push": show_team.show_push,
    "pull": show_team.show_pull,
    "adjudicate": show_team.show_adjudicate,
    "import ratings": _import_ratings,
    "import evidence": _import_evidence,
    "judge": _judge,
    "compare": show_comparison,
    "agreement": show_agreement,
    "train": show_classifiers.show_train,
    "classifiers list": show_classifiers.show_list,
    "classifiers show": show_classifiers.show_card,
    "classifiers compare": show_classifiers.show_compare,
    "classifiers use": show_classifiers.show_use,
    "classifiers contradicted": show_classifiers.show_contradicted,
    "label": show_classifiers.show_label,
    "prevalence": show_prevalence,
    "attention": show_internals.show_attention,
    "probe": show_internals.show_probe,
    "steer": show_internals.show_steer,
    "contrast": show_internals.show_contrast,
    "report": _report,
    "export": lambda result: say(f"Wrote {result['rows']:,} rows to {result['path']}."),
    "status": _status,
    "run": _run,
    "history": show_history.show_history,
    "undo": show_history.show_undo,
}
