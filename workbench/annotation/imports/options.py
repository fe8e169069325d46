"""What the user says about a file of ratings, beyond what the file says itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench.annotation.record import require_kind
from workbench.codebook import Codebook
from workbench.errors import WorkbenchError, brief, listing
from workbench.files.read import read_rows
from workbench.files.reading import IGNORE, ReadSettings
from workbench.files.row import column_key

_FIELDS = ("chain_id", "chain", "annotator", "note", IGNORE)
_TABLE_FIELDS = ("behaviour", "value", "rated_at", "round", "kind", "role", "seconds")


@dataclass(frozen=True)
class ImportOptions:
    kind: str | None
    renames: dict[str, str]
    """Our name for a column, control or choice."""
    versions: dict[str, str]
    """The behaviours to import."""
    server: str | None
    emails: dict[str, str]
    """By account number."""
    annotator: str | None
    """For rows that name none."""
    reading: ReadSettings
    behaviours: list[str]
    """All of the codebook's."""

    def name_of(self, theirs: str) -> str:
        return self.renames.get(column_key(theirs), column_key(theirs))

    def field_for(self, ours: str) -> str:
        """The file's name for one of our fields; empty if that name was mapped away."""
        mapped = next((theirs for theirs, name in self.renames.items() if name == ours), None)
        return mapped or ("" if ours in self.renames else ours)


def import_options(
    codebook: Codebook,
    kind: str | None,
    reading: ReadSettings,
    only: Sequence[str],
    server: str | None,
    users: Path | None,
    annotator: str | None,
) -> ImportOptions:
    require_kind(kind)
    mapping = reading.renames
    for flag, names, allowed in [
        ("--map", mapping.values(), [*codebook.names, *_FIELDS, *_TABLE_FIELDS]),
        ("--only", only, codebook.names),
    ]:
        if unknown := [name for name in names if name not in allowed]:
            raise WorkbenchError(
                f"{flag} names {brief(unknown[0])}. Use one of {listing(allowed, 40)}."
            )
    titles = {column_key(each.title): each.name for each in codebook.behaviours}
    renames = {
        title: name for title, name in titles.items() if title not in (*codebook.names, *_FIELDS)
    }
    accounts = read_rows(users, marks=["email"]) if users else ()
    return ImportOptions(
        kind=kind,
        renames=renames | mapping,
        versions={n: version for n, version in codebook.versions.items() if not only or n in only},
        server=server,
        emails={row.filled("id"): row.filled("email").lower() for row in accounts},
        annotator=annotator,
        reading=reading,
        behaviours=codebook.names,
    )
