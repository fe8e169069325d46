"""The commands that get chains rated."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from workbench.cli.app import (
    HERE,
    Files,
    Folder,
    Json,
    Token,
    Url,
    annotators_app,
    app,
    import_app,
    studio_app,
)
from workbench.cli.output import finish
from workbench.cli.reading_options import (
    DryRun,
    Encoding,
    Pairs,
    Sheets,
    Split,
    Values,
    read_options,
)
from workbench.pipeline import Study

Emails = Annotated[list[str], Argument(metavar="EMAIL...")]
AccountKind = Annotated[str | None, Option(help="`model` if models work these accounts.")]
Raters = Annotated[
    int | None, Option(metavar="K", help="From now on, K rate each chain; 0 is everyone.")
]


@app.command()
def sample(
    per_stratum: Annotated[
        int | None, Option(help="Chains for each model, dataset and transition.")
    ] = None,
    random: Annotated[int | None, Option(help="Chains drawn at random.")] = None,
    uncertain: Annotated[
        int | None, Option(help="Chains that the classifiers are least sure of.")
    ] = None,
    model: Annotated[str | None, Option(help="Draw from this model or run alone.")] = None,
    unfamiliar: Annotated[
        bool, Option("--unfamiliar", help="Draw from the chains that are unlike the rated ones.")
    ] = False,
    by: Annotated[
        str | None,
        Option(metavar="COLUMN", help="So many from each value; 60 at random by default."),
    ] = None,
    search: Annotated[
        list[str] | None,
        Option(metavar="WORDS", help="The chains that hold them: 100, or --random N. Repeatable."),
    ] = None,
    regex: Annotated[bool, Option("--regex", help="--search is a regular expression.")] = False,
    repeat: Annotated[
        int | None, Option(metavar="ROUND", help="Rate a round's chains again.")
    ] = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Draw a new round of chains for rating."""
    result = Study(study).sample(
        per_stratum=per_stratum,
        random=random,
        model=model,
        repeat=repeat,
        uncertain=uncertain,
        unfamiliar=unfamiliar,
        by=by,
        search=search or (),
        regex=regex,
    )
    finish(
        "sample",
        result,
        json,
        study,
        "push" if Study(study).status()["team"] else "studio start",
    )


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
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Bring in marked spans: chain_id, annotator, behaviour, start and end."""
    reading = read_options(pairs, encoding, sheets, split)
    result = Study(study).import_evidence(*files, dry_run=dry_run, **reading)
    finish("import evidence", result, json, study, "train")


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
        bool, Option("--retry", help="Ask again for refusals and unreadable replies.")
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
