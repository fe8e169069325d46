"""What an import would have stored."""

from collections.abc import Iterable
from itertools import islice

from workbench.results import DryRun
from workbench.study.storage.parquet import Cells

_SHOWN = 3
_LONGEST_TEXT = 200


def preview(records: Iterable[Cells]) -> DryRun:
    """The keys that a dry run adds to a result."""
    return {"dry_run": True, "preview": list(map(_shortened, islice(records, _SHOWN)))}


def _shortened(record: Cells) -> dict[str, object]:
    shown = {name: value for name, value in record.items() if value not in (None, "", [])}
    return {
        name: value[:_LONGEST_TEXT] + "…"
        if isinstance(value, str) and len(value) > _LONGEST_TEXT
        else value
        for name, value in shown.items()
        if not name.endswith("_token_ids")
    }
