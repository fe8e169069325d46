"""What the user says about a file of ratings, beyond what the file says itself."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench.annotation.record import require_kind
from workbench.codebook import Codebook
from workbench.errors import WorkbenchError, brief, choices
from workbench.hashing import digest
from workbench.io.files.read import read_rows
from workbench.io.files.reading import IGNORE, MEANINGS, ReadSettings
from workbench.io.files.row import Row
from workbench.study.columns import column_key, names_by_title
from workbench.study.ratings.current import HUMAN, rater_name

TICKS = "ticks"
_FIELDS = ("chain_id", "chain", "annotator", "note", TICKS, IGNORE)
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
    withdraw_blanks: bool
    reading: ReadSettings
    behaviours: list[str]
    """All of the codebook's."""

    @property
    def flags(self) -> dict[str, object]:
        """For the history. `users` is a hash, so that a corrected file is a corrected option."""
        return {
            "kind": self.kind if self.kind != HUMAN else None,
            "annotator": self.annotator,
            "only": list(self.versions) if len(self.versions) < len(self.behaviours) else None,
            "server": self.server,
            "users": self.emails and f"#{digest(self.emails, length=8)}",
            "withdraw_blanks": self.withdraw_blanks,
        }

    def name_of(self, theirs: str) -> str:
        key = column_key(theirs)
        plain = unicodedata.normalize("NFKC", key).removesuffix(".")
        return self.renames.get(key) or self.renames.get(plain, plain)

    def renamed(self, row: Row) -> Row:
        """A column that `--map` names comes before one that has our name anyway."""
        matched = [theirs for theirs in self.reading.renames if theirs in row]
        self.reading.matched.update(matched)
        mapped = set(map(self.name_of, matched))
        cells: dict[str, object] = {}
        for theirs, cell in row.cells.items():
            name = self.name_of(theirs)
            if name == IGNORE or (name in mapped and column_key(theirs) not in matched):
                continue
            if name in cells and name in (*self.behaviours, *_FIELDS, *_TABLE_FIELDS):
                raise row.error(
                    f"two columns mean the same ({name}). Leave one out with --map COLUMN=ignore. "
                    "If each is one rater's, import each in turn, with its own --annotator."
                )
            cells[name] = cell
        return Row(cells, row.where, row.sheet)

    def field_for(self, ours: str) -> str:
        """The file's name for one of our fields; empty if that name was mapped away."""
        mapped = next((theirs for theirs, name in self.renames.items() if name == ours), None)
        return (mapped and mapped.removeprefix("data.")) or ("" if ours in self.renames else ours)


def import_options(
    codebook: Codebook,
    kind: str | None,
    reading: ReadSettings,
    only: Sequence[str],
    server: str | None,
    users: Path | None,
    annotator: str | None,
    withdraw_blanks: bool,
) -> ImportOptions:
    require_kind(kind)
    mapping = reading.renames
    for flag, names, allowed in [
        ("--map", mapping.values(), [*codebook.names, *_FIELDS, *_TABLE_FIELDS]),
        ("--only", only, codebook.names),
    ]:
        if unknown := [name for name in names if name not in allowed]:
            raise WorkbenchError(
                f"{flag} names {brief(unknown[0])}. Use one of {choices(allowed)}."
                + " For words that mean yes or no, use --values." * (unknown[0] in MEANINGS)
            )
    if annotator is not None and not rater_name(annotator):
        raise WorkbenchError("Expected a name after --annotator, found none.")
    accounts = read_rows(users, marks=["email"]) if users else ()
    return ImportOptions(
        kind=kind,
        renames=names_by_title(codebook) | mapping,
        versions={n: version for n, version in codebook.versions.items() if not only or n in only},
        server=server,
        emails={row.filled("id"): row.filled("email").lower() for row in accounts},
        annotator=annotator and rater_name(annotator),
        withdraw_blanks=withdraw_blanks,
        reading=reading,
        behaviours=codebook.names,
    )
