"""The `search` stage."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from workbench.analysis.search.details import COLUMNS, Details, rows_about
from workbench.analysis.search.show import find_chain
from workbench.errors import WorkbenchError
from workbench.io.files.write import require_writable, write_rows
from workbench.io.outputs import require_harmless
from workbench.results.search import FoundChain, Searched
from workbench.study.chains.answers import for_answers
from workbench.study.classifiers.cards import current_card
from workbench.study.corpus.matching import Query, matching
from workbench.study.corpus.trust import outdated_warnings
from workbench.study.folder import StudyFolder
from workbench.study.storage import schemas
from workbench.study.storage.parquet import Cells
from workbench.tasks import TASK_COLUMNS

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
        ids = [c for batch in matching(study, query, []) for c in batch["chain_id"].to_pylist()]
    else:
        from workbench.analysis.search.similar import similarities

        cosines = similarities(find_chain(study, like), matching(study, query, ["chain"]))
        ids = list(cosines)
        limit = _MOST_ALIKE if limit is None else limit
    hits = Hits(study, query, ids[:limit], cosines)
    if output:
        hits.write(output, like is not None)
    card = current_card(study)
    warnings = outdated_warnings(study, card) if card and query.labels else []
    return {
        "count": len(ids),
        "chains": hits,
        "output": str(output) if output else None,
        "warnings": warnings,
    }


class Hits(Sequence[FoundChain]):
    """Reads the chains as they are needed, since they can be the whole corpus."""

    def __init__(
        self, study: StudyFolder, query: Query, ids: list[str], cosines: Mapping[str, float]
    ) -> None:
        self._study = study
        self._query = query
        self._ids = ids
        self._cosines = cosines
        self._details = Details(study, ids)

    def __len__(self) -> int:
        return len(self._ids)

    def __iter__(self) -> Iterator[FoundChain]:
        return map(self._with_matches, self._read(self._ids))

    def __getitem__(self, place: Any) -> Any:
        is_slice = isinstance(place, slice)
        ids = self._ids[place] if is_slice else [self._ids[place]]
        found = list(map(self._with_matches, self._read(ids)))
        return found if is_slice else found[0]

    def write(self, path: Path, with_similarity: bool) -> None:
        verdicts = sorted({name for each in self._ids for name in self._verdicts(each)})
        fields = [*map(schemas.CHAINS.field, COLUMNS)]
        fields += [("transition", pa.string()), ("hidden_reasoning", pa.string())]
        fields += [("reference", pa.string()), ("correct", pa.bool_())]
        fields += [("similarity", pa.float64())] * with_similarity
        fields += [(name, pa.bool_()) for name in verdicts]
        rows = ({**each, **self._verdicts(each["chain_id"])} for each in self._read(self._ids))
        write_rows(path, for_answers(pa.schema(fields), self._study.chains), rows)

    def _verdicts(self, chain_id: str) -> Cells:
        return {
            **{f"{name}_label": value for name, value in self._details.labels[chain_id].items()},
            **{f"{name}_rating": value for name, value in self._details.ratings[chain_id].items()},
        }

    def _read(self, ids: list[str]) -> Iterator[FoundChain]:
        # The table is read only as far as the last of them.
        chains = islice(rows_about(self._study.chains, ids, [*COLUMNS, *TASK_COLUMNS]), len(ids))
        cosines = self._cosines
        for chain in sorted(chains, key=lambda c: -cosines[c["chain_id"]]) if cosines else chains:
            yield self._details.beside(chain) | {"similarity": cosines.get(chain["chain_id"])}

    def _with_matches(self, found: FoundChain) -> FoundChain:
        places = (each for own in self._query.patterns for each in own.places(found["chain"]))
        return found | {"matches": sorted(places)}
