"""The commands that have a model rate chains, and that measure raters' agreement."""

from pathlib import Path
from typing import Annotated

from typer import Option

from workbench.api.study import Study
from workbench.cli.app import (
    HERE,
    Folder,
    Json,
    app,
)
from workbench.cli.output import finish


@app.command()
def agreement(
    kind: Annotated[
        str | None, Option(help="human or model. Default: human, if any overlap.")
    ] = None,
    min_kappa: Annotated[
        float | None, Option(help="Flag behaviours under this κ. Default: 0.6.")
    ] = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Show how well the annotators agree, and where they do not."""
    result = Study(study).agreement(kind=kind, min_kappa=min_kappa)
    next_command = (
        "adjudicate" if result["open_ties"] else "train" if result["chains"] else "status"
    )
    finish("agreement", result, json, study, next_command)


@app.command()
def judge(
    model: Annotated[
        str | None, Option(help="Its name at the server, or a Hub name or folder.")
    ] = None,
    server: Annotated[
        str | None, Option(metavar="URL", help="An OpenAI-compatible chat endpoint.")
    ] = None,
    rated: Annotated[
        bool, Option("--rated", help="The chains that people rated. The default.")
    ] = False,
    drawn: Annotated[bool, Option("--drawn", help="The chains of every round.")] = False,
    random: Annotated[
        int | None, Option(metavar="N", help="The first N in a seeded order.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Every chain.")] = False,
    requests: Annotated[
        Path | None, Option(metavar="FILE", help="Write an OpenAI batch file instead.")
    ] = None,
    replies: Annotated[Path | None, Option(metavar="FILE", help="Read a batch's output.")] = None,
    retry: Annotated[
        bool,
        Option("--retry", help="Ask again for refusals, unreadable replies and pending batches."),
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the prompt and the tokens, and ask nothing.")
    ] = False,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Have a model rate chains from the codebook."""
    result = Study(study).judge(
        model=model,
        server=server,
        rated=rated,
        drawn=drawn,
        random=random,
        everything=everything,
        requests=requests,
        replies=replies,
        retry=retry,
        dry_run=dry_run,
    )
    finish("judge", result, json, study, "judge --replies FILE" if requests else "agreement")
