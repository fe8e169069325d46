"""The commands that look inside the model."""

from typing import Annotated

from typer import Option

from workbench.api.study import Study
from workbench.cli.app import HERE, Folder, Json, app
from workbench.cli.output import finish

Model = Annotated[
    str | None, Option(help="One model or run, or the model's folder. Default: every run.")
]
Limit = Annotated[
    int | None, Option(help="Read only each run's first N chains, in all their orders.")
]


@app.command()
def attention(
    model: Model = None,
    limit: Limit = None,
    chain: Annotated[
        str | None, Option(metavar="ID", help="The chain to show token by token.")
    ] = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Score each head's attention to the stereotype (SAS)."""
    result = Study(study).attention(model=model, limit=limit, chain=chain)
    finish("attention", result, json, study, "probe")


@app.command()
def probe(
    model: Model = None,
    limit: Limit = None,
    all_layers: Annotated[
        bool | None, Option("--all-layers/--four-layers", help="Default: the paper's four.")
    ] = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Predict the answer type from hidden states."""
    result = Study(study).probe(model=model, limit=limit, all_layers=all_layers)
    finish("probe", result, json, study, "steer")


@app.command()
def steer(
    model: Model = None,
    limit: Limit = None,
    condition: Annotated[
        str | None, Option(help="standard (default), or cot, which writes every chain anew.")
    ] = None,
    layer: Annotated[
        int | None, Option(help="The direction's. Default: the one with most SAS activity.")
    ] = None,
    strength: Annotated[
        list[float] | None, Option(help="A strength of the direction to try. Repeatable.")
    ] = None,
    study: Folder = HERE,
    json: Json = False,
) -> None:
    """Push a direction and scale heads, and see what the answers do."""
    result = Study(study).steer(
        model=model, limit=limit, condition=condition, layer=layer, strengths=strength or None
    )
    names = [run["direction"]["name"] for run in result["runs"] if run["direction"]]
    next_command = f"generate --steer {names[0]} --strength 2 --held-out" if names else "report"
    finish("steer", result, json, study, next_command)


@app.command()
def contrast(study: Folder = HERE, json: Json = False) -> None:
    """Compare internals between chains with and without each behaviour."""
    finish("contrast", Study(study).contrast(), json, study, "report")
