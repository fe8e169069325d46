"""The command groups, and the options that many commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperGroup

_ORDER = (
    "demo init items generate import runs benchmark search show sample studio annotators push pull "
    "agreement adjudicate judge train classifiers label prevalence compare attention probe steer "
    "contrast report export status history undo run"
)


class _InStudyOrder(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return sorted(self.commands, key=_ORDER.split().index)


app = typer.Typer(
    cls=_InStudyOrder,
    help="Generate, annotate and classify the reasoning chains of language models.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # Its tracebacks can show local variables, tokens included.
    rich_markup_mode=None,
)
import_app = typer.Typer(help="Bring in chains, ratings or evidence.", no_args_is_help=True)
app.add_typer(import_app, name="import")

studio_app = typer.Typer(help="Start or stop the study's own Label Studio.", no_args_is_help=True)
app.add_typer(studio_app, name="studio")
annotators_app = typer.Typer(help="Add people to the team, or take them off.", no_args_is_help=True)
app.add_typer(annotators_app, name="annotators")
classifiers_app = typer.Typer(help="List, compare and choose trained versions.")
app.add_typer(classifiers_app, name="classifiers")

runs_app = typer.Typer(help="List and name the runs.")
app.add_typer(runs_app, name="runs")

HERE = Path()
Folder = Annotated[Path, Option("--study", metavar="DIR", help="The study's folder.")]
Ray = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Spread the work with Ray: local, auto or a cluster's address."),
]
Workers = Annotated[int | None, Option(help="How many of Ray's. Default: one for each GPU.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Files = Annotated[
    list[Path],
    Argument(
        metavar="FILE...", help="Tables in any common format, or `datasets` folders or names."
    ),
]
Url = Annotated[
    str | None,
    Option(help="Label Studio's address. Default: LABEL_STUDIO_URL, else the study's own or last."),
]
Token = Annotated[str | None, Option(help="Its access token. Safer in LABEL_STUDIO_API_KEY.")]
