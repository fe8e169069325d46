"""Imports more of the user's own columns, for chains that are in the study."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from workbench.annotation.imports.chain_index import ChainIndex
from workbench.errors import Notice, WorkbenchError, brief, listing
from workbench.io.files.read import read_rows
from workbench.io.files.reading import ReadSettings
from workbench.io.history.imports import Choice, Import, Reading, preview
from workbench.results import DryRun
from workbench.results.corpus import ColumnsImported
from workbench.rows import CONDITIONS, AddedCells, own_cells
from workbench.study.chains.answers import FINAL_RESPONSE
from workbench.study.chains.identity import CONTENT_ID
from workbench.study.columns import column_key
from workbench.study.folder import StudyFolder
from workbench.study.storage import schemas
from workbench.tasks.open_answer import STORED_CELLS

_OURS = {
    *schemas.CHAINS.names,
    *STORED_CELLS,
    *(CONTENT_ID, FINAL_RESPONSE, "transition", "merged_transition"),
    *(f"{condition}_answer_from" for condition in CONDITIONS),
}
_Cells = dict[str, object]


def import_columns(
    study: StudyFolder, paths: Sequence[Path], reading: ReadSettings, dry_run: bool, choice: Choice
) -> ColumnsImported:
    """A filled cell takes the place of the chain's earlier one. An empty one changes nothing."""
    study.require_chains()
    with study.writing(dry_run):
        job = Import(study, "import columns", paths, reading, choice._asdict())
        job.look_back(["chain_id"])
        stored = {c["chain_id"]: own_cells(c) for c in study.chains.rows(["chain_id", "extra"])}
        spellings = {column_key(name): name for cells in stored.values() for name in cells}
        rows = list(_read(study, job.sources, reading, spellings))
        given: dict[str, _Cells] = {}
        for _, chain_id, cells in rows:
            given.setdefault(chain_id, {}).update(cells)
        if not (columns := sorted({name for cells in given.values() for name in cells})):
            raise WorkbenchError(
                f"{listing(paths)} has no value in a column of your own. Add one beside chain_id, "
                "or give a column another name with --map THEIRS=NAME."
            )
        job.keep_versions(
            lambda old: any(own_cells(r).keys() & given.get(r["chain_id"], ()) for r in old.rows())
        )
        pairs = [(stored[c].get(name), v) for c, own in given.items() for name, v in own.items()]
        changed = [old for old, new in pairs if old is None or str(old) != str(new)]

        def doubt(earlier: Reading) -> str | None:
            lost = (own_cells(r).keys() - given.get(r["chain_id"], {}) for r in earlier.rows())
            count = sum(map(len, lost))
            return f"this reading lacks {count:,} of its values" if count else None

        has_news = bool(changed) or any(map(doubt, job.replaced))
        if not (has_news and job.goes_ahead(doubt, bool(changed))):
            job.replaced, rows = [], []
        if not dry_run:
            job.commit(
                study.chains.added,
                (
                    (position, AddedCells(chain_id=c, extra=json.dumps(cells, ensure_ascii=False)))
                    for position, c, cells in rows
                ),
            )
    return {
        "columns": columns,
        "chains": len(given),
        "added": len(changed),
        "already_present": len(pairs) - len(changed),
        "replaced": sum(old is not None for old in changed),
        "warnings": reading.warnings + job.warnings(len(changed)),
        **(preview({"chain_id": c, **own} for c, own in given.items()) if dry_run else DryRun()),
    }


def _read(
    study: StudyFolder, paths: Sequence[Path], reading: ReadSettings, spellings: dict[str, str]
) -> Iterator[tuple[int, str, _Cells]]:
    """Each row's file, chain and filled cells, under the names that the study has for them."""
    index = ChainIndex(study)
    seen: dict[tuple[str, str], object] = {}
    ours = set[str]()
    for position, path in enumerate(paths):
        for row in read_rows(path, reading, ["chain_id"]):
            chain_id, cells = index.of_row(row), {}
            ours.update(_OURS.intersection(map(column_key, row.cells)))
            for written, value in json.loads(row.others(_OURS) or "{}").items():
                name = spellings.setdefault(column_key(written), written.strip())
                if (first := seen.setdefault((chain_id, name), value)) != value:
                    raise row.error(
                        f"the chain has two values of {name}, {brief(first)} and {brief(value)}. "
                        "Keep one. Nothing was imported."
                    )
                cells[name] = value
            if cells:
                yield position, chain_id, cells
    if names := sorted(ours - {"chain_id", "source_id", "chain"}):
        text = (
            "The study's own columns stay as they are: {names}. To keep yours beside one, give it "
            "another name with --map THEIRS=NAME."
        )
        reading.warnings.append(Notice("reserved_columns", text, names=names))
