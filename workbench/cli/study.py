"""The commands about the study as a whole."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from workbench.api.demo import demo_folder, run_demo
from workbench.api.study import Study
from workbench.cli.app import HERE, Arg, Folder, Json, app, command
from workbench.cli.output import StagePrinter, command_line, finish, say, show


@app.command()
def demo(
    study: Annotated[Path | None, Option(metavar="DIR", help="Where to make it.")] = None,
    json: Json = False,
) -> None:
    """Run a whole small study on built-in inputs.

    It goes in demo-study, unless the current folder is empty or a demo.
    """
    folder = study or demo_folder()
    say(
        "The demo's items and starter chains are model-written, and its ratings model-labelled.\n"
        "Its figures show how the tool works, and are no findings.",
        stderr=json,
    )
    show("run", run_demo(folder, StagePrinter(json, folder)), json, folder)
    say(
        "\nTo rate the demo's sample in Label Studio:\n"
        f"  {command_line('studio start', folder)}\n"
        f"  {command_line('annotators add you@example.org colleague@example.org', folder)}\n"
        "Log in and rate with the details that this gives you. Then:\n"
        f"  {command_line('pull', folder)}",
        stderr=json,
    )


@app.command()
def init(
    folder: Annotated[Path | None, Argument(metavar="DIR", help="Where to make it.")] = None,
    preset: Annotated[
        str, Option(help="`paper` sets the paper's models and benchmarks.")
    ] = "default",
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Make a new study."""
    result = Study.create(folder or study, preset=preset).status()
    finish("init", result, json, folder or study, "run" if preset == "paper" else "items bbq")


command(
    "report",
    Study.report,
    "Write the study up as one HTML page.",
    output=Arg("Default: the study's report.html.", "FILE"),
    then="export labels labels.csv",
)
command(
    "export",
    Study.export,
    "Write a table to a file.",
    table="items, prompts, chains, sample, ratings, skips, evidence, verdicts, consensus, labels, "
    "occurrences, interventions, candidates, contradicted, attention, probes, steering, contrasts, "
    "steered-shares, paper or archive",
    file=".csv, .tsv, .xlsx, .json, .jsonl or .parquet; no suffix for a `datasets` folder; .tex "
    "for paper; .zip for archive",
)
command("status", Study.status, "Show where the study stands.", then=lambda state: state["next"])
command("history", Study.history, "List every import, pull and draw.")
command(
    "undo",
    Study.undo,
    "Withdraw an import, pull or draw. Undoing an undo restores it.",
    number=Arg("The entry's number in `history`. Default: the last.", "N"),
    force="Undo it even if its chains are rated or its draw was pushed.",
    dry_run="Say what depends on it, and change nothing.",
)


@app.command()
def run(study: Folder = HERE, json: Json = False) -> None:
    """Run every stage that can run, with the settings in study.toml.

    It adds the listed benchmarks, generates, draws the first round, pushes and pulls if you have
    pushed before, trains if the labels have changed, labels, corrects the shares, looks inside the
    model and writes the report.
    """
    result = Study(study).run(on_stage=StagePrinter(json, study))
    finish("run", result, json, study, Study(study).status()["next"])
