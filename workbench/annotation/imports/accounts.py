"""Names the annotators of an export, where every server numbers its accounts from 1."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from workbench.annotation.annotations import Annotation
from workbench.annotation.imports.options import ImportOptions
from workbench.errors import WorkbenchError, listing

_FIRST_SERVER = "label-studio"


def name_accounts(
    path: Path, annotations: Sequence[Annotation], known: Mapping[str, str], options: ImportOptions
) -> dict[str, str]:
    """A name for each author: an email if one is known, else SERVER#NUMBER.

    `known` gives the annotator of each annotation that the study has. One of those in the file
    proves which server it comes from.
    """
    authors = {each.author for each in annotations}
    seen_as = {each.author: known[each.source] for each in annotations if each.source in known}
    names = seen_as | {a: a for a in authors if not a.isdigit()} | options.emails
    if not (unnamed := authors - names.keys()):
        return names
    servers = {_server(name) for name in known.values()} - {None}
    server = options.server or next(filter(None, map(_server, seen_as.values())), None)
    if server is None and servers:
        raise WorkbenchError(
            f"{path} names annotators by number ({listing(sorted(unnamed))}), and nothing shows "
            f"whether it comes from the same server as earlier imports ({listing(servers)}). Add "
            "--server with that name if it does, or a new name if not; or give emails with --users."
        )
    return names | {number: f"{server or _FIRST_SERVER}#{number}" for number in unnamed}


def _server(annotator: str) -> str | None:
    server, _, number = annotator.rpartition("#")
    return server if server and number.isdigit() else None
