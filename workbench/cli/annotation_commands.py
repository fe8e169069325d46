"""The commands that get chains rated."""

from typing import Annotated

from typer import Argument, Option

from workbench.api.study import Study
from workbench.cli.app import (
    HERE,
    Folder,
    Json,
    Token,
    Url,
    annotators_app,
    app,
    studio_app,
)
from workbench.cli.output import finish

Emails = Annotated[list[str], Argument(metavar="EMAIL...")]
AccountKind = Annotated[str | None, Option(help="`model` if models work these accounts.")]
Raters = Annotated[
    int | None, Option(metavar="K", help="From now on, K rate each chain; 0 is everyone.")
]


@studio_app.command()
def start(
    host: Annotated[
        str | None, Option(help="0.0.0.0 serves the network. Default: loopback.")
    ] = None,
    port: Annotated[int | None, Option(help="Default: the last one, at first 8080.")] = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Start the server, installing it on first use."""
    result = Study(study).start_studio(host=host, port=port)
    has_team = Study(study).status()["team"]
    finish("studio start", result, json, study, "push" if has_team else "annotators add EMAIL...")


@studio_app.command()
def stop(study: Folder = HERE, json: Json = False) -> None:
    """Stop the server. Its data stays."""
    finish("studio stop", Study(study).stop_studio(), json, study, "status")


@annotators_app.command()
def add(
    emails: Emails,
    raters: Raters = None,
    kind: AccountKind = None,
    url: Url = None,
    token: Token = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Give each person a login and a link to their own work."""
    result = Study(study).add_annotators(*emails, url=url, token=token, kind=kind, raters=raters)
    finish("push", result, json, study, "pull" if result["projects"] else "sample")


@annotators_app.command()
def remove(
    emails: Emails, url: Url = None, token: Token = None, study: Folder = HERE, json: Json = False
) -> None:
    """Keep their ratings, and pass the rest of their work on."""
    finish(
        "push", Study(study).remove_annotators(*emails, url=url, token=token), json, study, "status"
    )


@app.command()
def push(
    annotator: Annotated[
        list[str] | None,
        Option(metavar="EMAIL", help="Add an existing account to the team. Repeatable."),
    ] = None,
    raters: Raters = None,
    kind: AccountKind = None,
    url: Url = None,
    token: Token = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Send the drawn chains to Label Studio."""
    result = Study(study).push(
        url=url, token=token, annotators=annotator or (), kind=kind, raters=raters
    )
    finish("push", result, json, study, "pull")


@app.command()
def pull(url: Url = None, token: Token = None, study: Folder = HERE, json: Json = False) -> None:
    """Fetch answers and rulings from Label Studio."""
    finish("pull", Study(study).pull(url=url, token=token), json, study, "agreement")


@app.command()
def adjudicate(
    everything: Annotated[bool, Option("--all", help="Every disagreement, not only ties.")] = False,
    contradicted: Annotated[
        bool, Option("--contradicted", help="The labels that the classifier disputes.")
    ] = False,
    by: Annotated[str | None, Option(metavar="EMAIL", help="Who rules. Default: you.")] = None,
    kind: AccountKind = None,
    url: Url = None,
    token: Token = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Send ties to an adjudicator, with the votes and notes."""
    result = Study(study).adjudicate(
        everything=everything, contradicted=contradicted, by=by, kind=kind, url=url, token=token
    )
    finish("adjudicate", result, json, study, "pull" if result["chains"] else "train")
