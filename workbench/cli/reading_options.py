"""The options of every command that reads users' files."""

from typing import Annotated

from typer import Option

from workbench.api.base import ReadOptions
from workbench.errors import WorkbenchError, brief

Pairs = Annotated[
    list[str] | None,
    Option(
        "--map",
        metavar="THEIRS=OURS",
        help="Rename a column or a dotted path, or `ignore` it. Repeatable.",
    ),
]
Values = Annotated[
    list[str] | None,
    Option(metavar="THEIRS=MEANING", help="A word that means yes, no or missing. Repeatable."),
]
Encoding = Annotated[str | None, Option(help="Of text that is not UTF-8, UTF-16 or Windows-1252.")]
Sheets = Annotated[
    list[str] | None, Option("--sheet", metavar="NAME", help="Read this sheet. Repeatable.")
]
Split = Annotated[str | None, Option(metavar="[CONFIG/]SPLIT", help="Of a `datasets` dataset.")]
Answers = Annotated[
    str | None, Option(help="How answers name an option: index, from-1, letter or text.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would be read, and store nothing.")]


def read_options(
    pairs: list[str] | None,
    encoding: str | None,
    sheets: list[str] | None,
    split: str | None,
    values: list[str] | None = None,
) -> ReadOptions:
    return {
        "mapping": pairs_of("--map THEIRS=OURS", pairs),
        "encoding": encoding,
        "sheets": sheets or (),
        "split": split,
        "values": pairs_of("--values THEIRS=MEANING", values),
    }


def pairs_of(expected: str, given: list[str] | None, at_first: bool = False) -> dict[str, str]:
    if malformed := [pair for pair in given or () if "=" not in pair]:
        raise WorkbenchError(f"Expected {expected}, found {brief(malformed[0])}.")
    return dict((pair.split if at_first else pair.rsplit)("=", 1) for pair in given or ())
