"""The `search` stage."""

from itertools import islice
from pathlib import Path

import pyarrow as pa

from workbench.corpus.matching import Query, matching
from workbench.corpus.trust import outdated_warnings
from workbench.errors import WorkbenchError
from workbench.files.write import Cells, require_writable, write_rows
from workbench.results.search import FoundChain, Searched
from workbench.rows import Chain
from workbench.search.details import COLUMNS, rows_about, with_details
from workbench.search.show import find_chain
from workbench.study import schemas
from workbench.study.cards import current_card
from workbench.study.folder import StudyFolder
from workbench.study.outputs import require_harmless

_MOST_ALIKE = 20


def search(
    study: StudyFolder, query: Query, like: str | None, limit: int | None, output: Path | None
) -> Searched:
    if limit is not None and limit < 0:
        raise WorkbenchError(f"Expected --limit to be 0 or more, found {limit}.")
    if output:
        require_writable(output)
        require_harmless(output, study)
    cosines = {}
    if like is None:
        count, chains = _first_hits(study, query, limit)
    else:
        from workbench.search.similar import similarities

        cosines = similarities(find_chain(study, like), matching(study, query, ["chain"]))
        nearest = set(islice(cosines, _MOST_ALIKE if limit is None else limit))
        chains = sorted(
            rows_about(study.chains, nearest, COLUMNS), key=lambda c: -cosines[c["chain_id"]]
        )
        count = len(cosines)
    found = with_details(study, chains)
    for each in found:
        each["similarity"] = cosines.get(each["chain_id"])
        places = (match for pattern in query.patterns for match in pattern.finditer(each["chain"]))
        each["matches"] = sorted(list(match.span()) for match in places if match[0])
    if output:
        _write(output, found, like is not None)
    card = current_card(study)
    warnings = outdated_warnings(study, card) if card and query.labels else []
    return {
        "count": count,
        "chains": found,
        "output": str(output) if output else None,
        "warnings": warnings,
    }


def _first_hits(study: StudyFolder, query: Query, limit: int | None) -> tuple[int, list[Chain]]:
    ids = [each for batch in matching(study, query, []) for each in batch["chain_id"].to_pylist()]
    first = ids[:limit]
    # The other columns are read only as far as the last of those.
    return len(ids), list(islice(rows_about(study.chains, first, COLUMNS), len(first)))


def _write(path: Path, found: list[FoundChain], with_similarity: bool) -> None:
    rows: list[Cells] = [
        {
            **each,
            **{f"{name}_label": value for name, value in each["labels"].items()},
            **{f"{name}_rating": value for name, value in each["ratings"].items()},
        }
        for each in found
    ]
    verdicts = sorted({name for row in rows for name in row} - FoundChain.__annotations__.keys())
    fields = [*map(schemas.CHAINS.field, COLUMNS), ("transition", pa.string())]
    fields += [("similarity", pa.float64())] * with_similarity
    write_rows(path, pa.schema([*fields, *((name, pa.bool_()) for name in verdicts)]), rows)
