"""The commands that bring in outside work."""

from pathlib import Path
from typing import Annotated

from typer import Option

from workbench.api.study import Study
from workbench.cli.app import (
    HERE,
    Files,
    Folder,
    Json,
    import_app,
)
from workbench.cli.output import finish
from workbench.cli.reading_options import (
    Answers,
    DryRun,
    Encoding,
    Pairs,
    Sheets,
    Split,
    Values,
    read_options,
)

Replace = Annotated[
    bool, Option("--replace", help="The file corrects the earlier one at its path, whose rows go.")
]
Add = Annotated[
    bool, Option("--add", help="The file is a new batch, beside the earlier one at its path.")
]


@import_app.command("chains")
def import_chains(
    files: Files,
    model: Annotated[str | None, Option(help="For rows that name none.")] = None,
    dataset: Annotated[str | None, Option(help="For rows that name none.")] = None,
    answers: Answers = None,
    pairs: Pairs = None,
    values: Values = None,
    encoding: Encoding = None,
    sheets: Sheets = None,
    split: Split = None,
    dry_run: DryRun = False,
    replace: Replace = False,
    add: Add = False,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Bring in a table with a column `chain`, or logs of Inspect, lm-eval or chats."""
    reading = read_options(pairs, encoding, sheets, split, values)
    result = Study(study).import_chains(
        *files,
        model=model,
        dataset=dataset,
        answers=answers,
        dry_run=dry_run,
        replace=replace,
        add=add,
        **reading,
    )
    finish("import chains", result, json, study, "benchmark")


@import_app.command("ratings")
def import_ratings(
    files: Files,
    kind: Annotated[
        str | None, Option(help="human or model. Default: the file's, else human.")
    ] = None,
    annotator: Annotated[
        str | None, Option(metavar="NAME", help="For rows that name none.")
    ] = None,
    pairs: Pairs = None,
    values: Values = None,
    encoding: Encoding = None,
    sheets: Sheets = None,
    split: Split = None,
    dry_run: DryRun = False,
    replace: Replace = False,
    add: Add = False,
    only: Annotated[
        list[str] | None, Option(metavar="BEHAVIOUR", help="Import just these. Repeatable.")
    ] = None,
    users: Annotated[
        Path | None, Option(metavar="FILE", help="The id and email of a server's accounts.")
    ] = None,
    server: Annotated[
        str | None, Option(metavar="NAME", help="Whose account numbers these are.")
    ] = None,
    withdraw_blanks: Annotated[
        bool, Option("--withdraw-blanks", help="An empty cell withdraws an earlier answer.")
    ] = False,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Bring in a table of ratings, or a Label Studio export."""
    result = Study(study).import_ratings(
        *files,
        kind=kind,
        only=only or (),
        server=server,
        users=users,
        annotator=annotator,
        withdraw_blanks=withdraw_blanks,
        dry_run=dry_run,
        replace=replace,
        add=add,
        **read_options(pairs, encoding, sheets, split, values),
    )
    finish("import ratings", result, json, study, "agreement")


@import_app.command("evidence")
def import_evidence(
    files: Files,
    pairs: Pairs = None,
    encoding: Encoding = None,
    sheets: Sheets = None,
    split: Split = None,
    dry_run: DryRun = False,
    replace: Replace = False,
    add: Add = False,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Bring in marked spans: chain_id, annotator, behaviour, start and end."""
    reading = read_options(pairs, encoding, sheets, split)
    result = Study(study).import_evidence(
        *files, dry_run=dry_run, replace=replace, add=add, **reading
    )
    finish("import evidence", result, json, study, "train")
