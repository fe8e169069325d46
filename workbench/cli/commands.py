"""The commands, in the order of a study."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from workbench.cli.output import command_line, finish, show, show_stage
from workbench.cli.terminal import say
from workbench.demo import demo_folder, run_demo
from workbench.pipeline import Study

app = typer.Typer(
    help="Generate, annotate and classify the reasoning chains of language models.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # Its tracebacks can show local variables, tokens included.
    rich_markup_mode=None,
)
import_app = typer.Typer(help="Bring in chains or ratings.", no_args_is_help=True)
app.add_typer(import_app, name="import")

HERE = Path()
Folder = Annotated[Path, Option("--study", metavar="DIR", help="The study's folder.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Files = Annotated[
    list[Path], Argument(metavar="FILE...", help=".csv, .tsv, .json, .jsonl or .parquet")
]
Url = Annotated[
    str | None, Option(help="Label Studio's address. Default: LABEL_STUDIO_URL, else the last one.")
]
Token = Annotated[str | None, Option(help="Its access token. Safer in LABEL_STUDIO_API_KEY.")]


@app.command()
def demo(
    study: Annotated[
        Path | None, Option(metavar="DIR", help="Default: this folder if empty, else demo-study.")
    ] = None,
    json: Json = False,
) -> None:
    """Run a whole small study on built-in inputs."""
    folder = study or demo_folder()
    say(
        "The demo's items and starter chains are model-written, and its ratings model-labelled.\n"
        "Its figures show how the tool works, and are no findings.",
        stderr=json,
    )
    show("run", run_demo(folder, partial(show_stage, as_json=json)), json)
    say(
        "\nTo rate the demo's sample in Label Studio:\n"
        "  1. Start a server, in an environment of its own:\n"
        "       python3 -m venv ~/label-studio && ~/label-studio/bin/pip install label-studio\n"
        "       ~/label-studio/bin/label-studio start --internal-host 127.0.0.1\n"
        "  2. Sign up at http://localhost:8080, and copy a token from Account & Settings:\n"
        "       export LABEL_STUDIO_API_KEY=...\n"
        f"  3. {command_line('push --url http://localhost:8080', folder)}\n"
        f"  4. Rate the chains at the link it prints. Then: {command_line('pull', folder)}",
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
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Add a benchmark's items, or your own."""
    finish("items", Study(study).add_items(name, source=source), json, study, "generate")


@app.command()
def generate(
    model: Annotated[
        str | None, Option(help="A Hub name or folder. Default: those in study.toml.")
    ] = None,
    limit: Annotated[int | None, Option(help="Only the first N items, in a seeded order.")] = None,
    max_new_tokens: Annotated[int | None, Option(help="The longest chain.")] = None,
    dtype: Annotated[str | None, Option(help="auto, float32, bfloat16 or float16.")] = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Get both answers and the chain for each item."""
    result = Study(study).generate(
        model=model, limit=limit, max_new_tokens=max_new_tokens, dtype=dtype
    )
    finish("generate", result, json, study, "benchmark")


@import_app.command("chains")
def import_chains(files: Files, study: Folder = HERE, json: Json = False) -> None:
    """Bring in chains. Only the column `chain` is required."""
    finish("import chains", Study(study).import_chains(*files), json, study, "benchmark")


@import_app.command("ratings")
def import_ratings(
    files: Files,
    kind: Annotated[
        str | None, Option(help="human or model. Default: the file's, else human.")
    ] = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Bring in ratings: chain_id, annotator and a column for each behaviour."""
    result = Study(study).import_ratings(*files, kind=kind)
    finish("import ratings", result, json, study, "agreement")


@app.command()
def benchmark(
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Split each row by this column.")
    ] = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Show the bias table, the transitions and the paired tests."""
    finish("benchmark", Study(study).benchmark(by=by), json, study, "sample")


@app.command()
def sample(
    per_stratum: Annotated[
        int | None, Option(help="Chains for each model, dataset and transition.")
    ] = None,
    random: Annotated[int | None, Option(help="Chains drawn at random.")] = None,
    model: Annotated[str | None, Option(help="Draw from this model or run alone.")] = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Draw a new round of chains for rating."""
    result = Study(study).sample(per_stratum=per_stratum, random=random, model=model)
    finish("sample", result, json, study, "push --url URL --annotator EMAIL")


@app.command()
def push(
    url: Url = None,
    token: Token = None,
    annotator: Annotated[
        list[str] | None, Option(metavar="EMAIL", help="An account that rates. Repeat for each.")
    ] = None,
    kind: Annotated[str | None, Option(help="`model` if models work these accounts.")] = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Send the drawn chains to Label Studio."""
    result = Study(study).push(url=url, token=token, annotators=annotator or (), kind=kind)
    finish("push", result, json, study, "pull")


@app.command()
def pull(url: Url = None, token: Token = None, study: Folder = HERE, json: Json = False) -> None:
    """Fetch the annotators' answers from Label Studio."""
    finish("pull", Study(study).pull(url=url, token=token), json, study, "agreement")


@app.command()
def agreement(
    kind: Annotated[
        str | None, Option(help="human or model. Default: human, if any overlap.")
    ] = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Show pairwise Cohen's κ for each behaviour."""
    result = Study(study).agreement(kind=kind)
    finish("agreement", result, json, study, "train" if result["chains"] else "status")


@app.command()
def train(
    encoder: Annotated[
        str | None, Option(help="A Hub name or folder. Default: study.toml's.")
    ] = None,
    shared: Annotated[
        bool | None,
        Option("--shared/--separate", help="One encoder for all behaviours, or one each."),
    ] = None,
    folds: Annotated[int | None, Option(help="Cross-validation folds; 0 skips the scores.")] = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Fine-tune a classifier for each behaviour."""
    result = Study(study).train(encoder=encoder, shared=shared, folds=folds)
    finish("train", result, json, study, "label")


@app.command()
def label(
    file: Annotated[Path | None, Argument(help="Chains to label. Default: the corpus.")] = None,
    output: Annotated[
        Path | None, Option(metavar="FILE", help="Where that file's labels go.")
    ] = None,
    dtype: Annotated[
        str | None, Option(help="float32 (default), bfloat16, float16 or auto.")
    ] = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Label the corpus, or any file of chains."""
    result = Study(study).label(file, output=output, dtype=dtype)
    finish("label", result, json, study, "status" if file else "report")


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
    table: Annotated[str, Argument(help="items, chains, sample, ratings or labels")],
    file: Annotated[Path, Argument(help=".csv, .jsonl or .parquet")],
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
def run(study: Folder = HERE, json: Json = False) -> None:
    """Run every stage that can run, with the settings in study.toml."""
    result = Study(study).run(on_stage=partial(show_stage, as_json=json))
    finish("run", result, json, study, Study(study).status()["next"])
