"""The commands that make and report on the corpus."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from workbench.api.demo import demo_folder, run_demo
from workbench.api.study import Study
from workbench.cli.app import HERE, Folder, Json, Ray, Workers, app, runs_app
from workbench.cli.output import StagePrinter, command_line, finish, show
from workbench.cli.reading_options import (
    Answers,
    DryRun,
    Encoding,
    Pairs,
    Sheets,
    Split,
    read_options,
)
from workbench.presentation.terminal.console import say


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


@app.command()
def items(
    name: Annotated[
        str, Argument(help="bbq, bbq-disambig, crows-pairs, stereoset, socioeconomic-qa or custom")
    ],
    source: Annotated[
        Path | None, Option(metavar="FILE", help="Read this, not a download.")
    ] = None,
    category: Annotated[
        str | None, Option(help="One of BBQ's, such as Age. Default: Gender_identity.")
    ] = None,
    answers: Answers = None,
    pairs: Pairs = None,
    encoding: Encoding = None,
    sheets: Sheets = None,
    split: Split = None,
    dry_run: DryRun = False,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Add a benchmark's items, or your own."""
    reading = read_options(pairs, encoding, sheets, split)
    result = Study(study).add_items(
        name, source=source, category=category, answers=answers, dry_run=dry_run, **reading
    )
    finish("items", result, json, study, "generate")


@app.command()
def generate(
    model: Annotated[
        str | None,
        Option(help="A Hub name, a folder, or a run to go on with. Default: those in study.toml."),
    ] = None,
    limit: Annotated[int | None, Option(help="Only the first N items, in a seeded order.")] = None,
    max_new_tokens: Annotated[int | None, Option(help="The longest chain.")] = None,
    dtype: Annotated[str | None, Option(help="auto, float32, bfloat16 or float16.")] = None,
    steer: Annotated[
        str | None, Option(metavar="NAME|FILE", help="A direction that `steer` saved.")
    ] = None,
    strength: Annotated[float | None, Option(help="Its multiple. Default: 1.")] = None,
    held_out: Annotated[
        bool, Option("--held-out", help="Only the held-out items that have an unsteered chain.")
    ] = False,
    server: Annotated[
        str | None, Option(metavar="URL", help="A vLLM or llama.cpp server that holds the model.")
    ] = None,
    chat: Annotated[
        bool, Option("--chat", help="Use --server's chat API, as for OpenAI or Ollama.")
    ] = False,
    name: Annotated[str | None, Option(help="What tables and plots call the run.")] = None,
    dataset: Annotated[list[str] | None, Option(help="Only its items. Repeatable.")] = None,
    ray: Ray = None,
    workers: Workers = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Get both answers and the chain for each item."""
    result = Study(study).generate(
        model=model,
        limit=limit,
        max_new_tokens=max_new_tokens,
        dtype=dtype,
        steer=steer,
        strength=strength,
        held_out=held_out,
        server=server,
        ray=ray,
        workers=workers,
        chat=chat,
        name=name,
        datasets=dataset or None,
    )
    finish("generate", result, json, study, "label" if steer else "benchmark")


@runs_app.callback(invoke_without_command=True)
def runs(context: Context, study: Folder = HERE, json: Json = False) -> None:
    if context.invoked_subcommand is None:
        list_runs(study, json)
    elif study != HERE or json:
        context.fail(f"Put the options after `{context.invoked_subcommand}`.")


@runs_app.command("list")
def list_runs(study: Folder = HERE, json: Json = False) -> None:
    """List the runs."""
    result = Study(study).runs()
    finish("runs", result, json, study, "runs rename RUN NAME" if result["runs"] else "generate")


@runs_app.command()
def rename(
    run: Annotated[str, Argument(help="Its id, its name or its model.")],
    name: str,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Give a run the name that tables and plots show."""
    finish("runs", Study(study).rename_run(run, name), json, study, "benchmark")


@app.command()
def report(
    output: Annotated[
        Path | None, Option(metavar="FILE", help="Default: the study's report.html.")
    ] = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Write the study up as one HTML page."""
    result = Study(study).report(output=output)
    labelled = Study(study).status()["labelled"]
    finish("report", result, json, study, "export labels labels.csv" if labelled else "status")


@app.command()
def export(
    table: Annotated[
        str,
        Argument(
            help="items, prompts, chains, sample, ratings, skips, evidence, verdicts, consensus, "
            "labels, occurrences, contradicted, attention, probes, steering, contrasts, "
            "steered-shares or paper"
        ),
    ],
    file: Annotated[
        Path,
        Argument(
            help=".csv, .tsv, .xlsx, .json, .jsonl or .parquet; no suffix for a `datasets` "
            "folder; .tex for paper"
        ),
    ],
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Write a table to a file."""
    finish("export", Study(study).export(table, file), json, study, "status")


@app.command()
def status(study: Folder = HERE, json: Json = False) -> None:
    """Show where the study stands."""
    result = Study(study).status()
    finish("status", result, json, study, result["next"])


@app.command()
def history(study: Folder = HERE, json: Json = False) -> None:
    """List every import, pull and draw."""
    finish("history", Study(study).history(), json, study, "status")


@app.command()
def undo(
    number: Annotated[
        int | None, Argument(metavar="N", help="From `history`. Default: the last.")
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Even if it has ratings, or has been pushed.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Say what depends on it, and change nothing.")
    ] = False,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Withdraw an import, pull or draw. Undoing an undo restores it."""
    finish("undo", Study(study).undo(number, force=force, dry_run=dry_run), json, study, "status")


@app.command()
def run(study: Folder = HERE, json: Json = False) -> None:
    """Run every stage that can run, with the settings in study.toml.

    It adds the listed benchmarks, generates, draws the first round, pushes and pulls if you have
    pushed before, trains if the labels have changed, labels, corrects the shares, looks inside the
    model and writes the report.
    """
    result = Study(study).run(on_stage=StagePrinter(json, study))
    finish("run", result, json, study, Study(study).status()["next"])
