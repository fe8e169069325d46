"""The commands that find and show chains."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from workbench.api.study import Study
from workbench.cli.app import HERE, Folder, Json, app
from workbench.cli.output import finish
from workbench.cli.reading_options import pairs_of

_PRINTED = 10


@app.command()
def search(
    words: Annotated[
        list[str] | None,
        Argument(help="Each must stand in the chain, in any case. Quote a phrase."),
    ] = None,
    regex: Annotated[bool, Option("--regex", help="The words are RE2 patterns.")] = False,
    model: Annotated[str | None, Option(help="A model or a run.")] = None,
    dataset: str | None = None,
    transition: Annotated[str | None, Option(help="Such as 'stereotype -> unknown'.")] = None,
    label: Annotated[
        list[str] | None, Option(metavar="NAME[=no]", help="By the classifier. Repeatable.")
    ] = None,
    rating: Annotated[
        list[str] | None, Option(metavar="NAME[=no]", help="By the raters. Repeatable.")
    ] = None,
    where: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE", help="By any column. Repeatable.")
    ] = None,
    like: Annotated[
        str | None, Option(metavar="CHAIN", help="Rank by likeness to this one.")
    ] = None,
    limit: Annotated[
        int | None, Option(help=f"Default: {_PRINTED}, but all with --json or --output.")
    ] = None,
    output: Annotated[Path | None, Option(metavar="FILE", help="Write the hits here.")] = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Find chains by their words, labels, ratings or columns."""
    result = Study(study).search(
        *(words or ()),
        regex=regex,
        model=model,
        dataset=dataset,
        transition=transition,
        labels=label or (),
        ratings=rating or (),
        where=pairs_of("--where COLUMN=VALUE", where, at_first=True),
        like=like,
        limit=_PRINTED if limit is None and not (json or output) else limit,
        output=output,
        stream=json or bool(output),
    )
    first = next((f"show {each['chain_id']}" for each in result["chains"]), "search WORDS")
    finish("search", result, json, study, first)


@app.command()
def show(
    chain: Annotated[str, Argument(help="Its id, the opening of that, or its source's id.")],
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Print a chain whole, with its labels, ratings and evidence."""
    result = Study(study).show(chain)
    finish("show", result, json, study, f"search --like {result['chain_id']}")
