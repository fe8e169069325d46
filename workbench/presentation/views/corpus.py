"""What came into a study or went out of it, and where it stands."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from workbench.formats import MISSING, count, counted, joined, run_origin
from workbench.presentation.blocks import Blocks
from workbench.presentation.context import Context
from workbench.presentation.table import Table, figures, measured, names, texts
from workbench.presentation.views.classifiers import model_of
from workbench.results import Imported
from workbench.results.corpus import (
    ColumnsImported,
    Drawn,
    Generated,
    GeneratedRun,
    ItemsAdded,
    Runs,
)
from workbench.results.study import Exported, Ran, Reported, Status


def added(result: Imported | GeneratedRun, noun: str, where: str = "") -> str:
    return f"Added {counted(result['added'], noun)}{where}{already(result['already_present'])}."


def already(present: int) -> str:
    return f"; {present:,} {'was' if present == 1 else 'were'} there already" * bool(present)


def dry_run(command: str, result: Mapping[str, Any]) -> Blocks:
    for record in result["preview"]:
        yield Table(names("column", record), texts("read as", map(repr, record.values())))
    present = result.get("already_present", result.get("unchanged"))
    noun = command.split()[-1].removesuffix("s")
    noun = {"evidence": "span", "column": "value"}.get(noun, noun)
    raters = f" by {', '.join(result['annotators'])}" if result.get("annotators") else ""
    replaced = f", replacing {result['replaced']:,}" if result.get("replaced") else ""
    yield (
        f"Nothing was stored. This would add {counted(result['added'], noun)}{raters}{replaced}"
        f"{already(present or 0)}."
    )


def made(result: Status, context: Context) -> Blocks:
    yield f"Made {result['path']}, with study.toml and codebook.toml to edit."


def items_added(result: ItemsAdded, context: Context) -> Blocks:
    yield added(result, f"{', '.join(result['datasets'])} item")


def chains_added(result: Imported, context: Context) -> Blocks:
    yield added(result, "chain")


def generated(result: Generated, context: Context) -> Blocks:
    for run in result["runs"]:
        yield added(run, "chain", f" to run {run['run']} ({run['device']}, {run['dtype']})")


def runs(result: Runs, context: Context) -> Blocks:
    rows = result["runs"]
    yield Table(
        names("name", (run["name"] or "" for run in rows)),
        names("run", (run["run"] for run in rows)),
        measured("chains", rows, "chains", count),
        texts("model", (run["model"] for run in rows)),
        texts("datasets", (", ".join(run["datasets"]) for run in rows)),
        texts("made", (run_origin(run["settings"]) for run in rows)),
    )


def columns_added(result: ColumnsImported, context: Context) -> Blocks:
    yield added(result, "value")
    replaced = f" That replaced {counted(result['replaced'], 'earlier value')}." * bool(
        result["replaced"]
    )
    yield f"Filled {joined(result['columns'])} for {counted(result['chains'], 'chain')}.{replaced}"


def drawn(result: Drawn, context: Context) -> Blocks:
    if result["repeated"]:
        yield f"Round {result['round']}: {counted(result['repeated'], 'chain')}, to be rated again."
        return
    designs = {
        f"from {result['strata']:,} {'stratum' if result['strata'] == 1 else 'strata'}": result[
            "stratified"
        ],
        "at random": result["random"],
        "by uncertainty": result["uncertain"],
        "by their words": result["searched"],
    }
    parts = " and ".join(f"{size:,} {how}" for how, size in designs.items() if size)
    did = f"drew {parts}" if parts else f"{result['declared']:,} count as drawn at random"
    yield f"Round {result['round']}: of {counted(result['frame'], 'chain')}, {did}."
    yield (
        f"All rounds hold {counted(result['drawn_in_all_rounds'], 'chain')}, with an effective "
        f"size of {result['effective_size']:,.0f}."
    )


def status(result: Status, context: Context) -> Blocks:
    rows = [("items", name, size) for name, size in result["items"].items()]
    rows += [("chains", run, size) for run, size in result["chains"].items()]
    for each in result["rounds"]:
        state = f"{'pushed' if each['pushed'] else 'not pushed'}, {each['rated']:,} rated"
        rows.append(("sample", f"round {each['round']}: {state}", each["drawn"]))
    for rater in result["annotators"]:
        rows.append(("rated", f"{rater['annotator']} ({rater['kind']})", rater["chains"]))
    if card := result["classifier"]:
        name = f"{card['version']}: {model_of(card['encoder'])}, on {card['trained_on']} chains"
        rows.append(("labelled", name + " (stale)" * card["stale"], result["labelled"]))
    for stage, sizes in result["internals"].items():
        rows += [(stage, run, size) for run, size in sizes.items()]
    yield f"Study {result['path']}, format {result['format']}" + ("" if rows else ": empty.")
    yield Table(
        names("stage", (stage for stage, _, _ in rows)),
        names("", (name for _, name, _ in rows)),
        figures("count", (count(size) for _, _, size in rows)),
    )
    loads = result["progress"]
    times = (each["median_seconds"] for each in loads)
    yield Table(
        names(
            "annotator", (each["annotator"] + " (left)" * (not each["active"]) for each in loads)
        ),
        measured("round", loads, "round", str),
        figures("rated at the last pull", (f"{e['rated']:,} of {e['assigned']:,}" for e in loads)),
        measured("skipped", loads, "skipped", count),
        figures("median time a chain", (MISSING if t is None else f"{t:.0f} s" for t in times)),
        missing="no time was recorded",
    )
    if result["open_ties"]:
        yield f"There is no label yet for {counted(result['open_ties'], 'tied vote')}."


def reported(result: Reported, context: Context) -> Blocks:
    yield f"Wrote {result['path']}. Open it in a browser."
    if result["figures"]:
        yield f"Its figures are also PDF and PNG files in {Path(result['figures'][0]).parent}."


def exported(result: Exported, context: Context) -> Blocks:
    yield f"Wrote {counted(result['rows'], 'row')} to {result['path']}."


def ran(result: Ran, context: Context) -> Blocks:
    for stage, reason in result["skipped"].items():
        yield f"Did not {stage}: {reason}."
