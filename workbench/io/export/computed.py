"""What the classifiers and the internals stages computed, as it is exported."""

import json
from typing import Any

import pyarrow as pa

from workbench.errors import WorkbenchError
from workbench.io.export.view import View, source_ids_of
from workbench.study.classifiers.cards import require_card
from workbench.study.classifiers.labels import occurrences, wide_labels, wide_schema
from workbench.study.columns import CHAIN_COLUMNS
from workbench.study.folder import StudyFolder
from workbench.study.results.candidates import PASSAGES, candidate_passages, require_discovery
from workbench.study.results.interventions import current_interventions
from workbench.study.results.saved import SavedResults
from workbench.study.storage import schemas
from workbench.study.storage.scratch import Scratch


def labels_view(study: StudyFolder) -> View:
    card = require_card(study)
    chains = Scratch()
    for chain in study.chains.rows(CHAIN_COLUMNS):
        chains[chain["chain_id"]] = json.dumps(chain)
    found = ((chains.get(str(row["chain_id"])), row) for row in wide_labels(study, card))
    return wide_schema(card), (json.loads(chain) | row for chain, row in found if chain)


def occurrences_view(study: StudyFolder) -> View:
    card = require_card(study)
    source_ids = source_ids_of(study)
    found = occurrences(study, card).assign(classifier=card["version"])
    found = found[found["chain_id"].isin(source_ids)]
    names = dict.fromkeys(["chain_id", "source_id", "behaviour"], pa.string())
    schema = pa.schema(names | {"start": pa.int32(), "end": pa.int32(), "classifier": pa.string()})
    rows = found.to_dict("records")
    return schema, (row | {"source_id": source_ids[row["chain_id"]]} for row in rows)


def candidates_view(study: StudyFolder) -> View:
    require_discovery(study)
    passages = candidate_passages(study)
    chains = study.chains.by_chain(set(passages["chain_id"]), ["source_id", "chain"])
    schema = PASSAGES.insert(2, pa.field("source_id", pa.string()))
    return schema.append(pa.field("passage", pa.string())), (
        row._asdict()
        | {
            "source_id": chains[row.chain_id]["source_id"],
            "passage": chains[row.chain_id]["chain"][row.start : row.end],
        }
        for row in passages.itertuples(index=False)
    )


def attention_view(study: StudyFolder) -> View:
    source_ids = source_ids_of(study)
    schema = schemas.ATTENTION.insert(1, pa.field("source_id", pa.string()))
    rows = study.attention.rows()
    return schema, ({**row, "source_id": source_ids.get(row["chain_id"])} for row in rows)


def interventions_view(study: StudyFolder) -> View:
    chains = study.chains.by_chain(study.interventions.values("chain_id"), ["source_id", "run"])
    schema = schemas.INTERVENTIONS
    for name in ("run", "source_id"):
        schema = schema.insert(1, pa.field(name, pa.string()))
    return schema, ({**row, **chains[row["chain_id"]]} for row in current_interventions(study))


def findings_view(saved: SavedResults[Any], key: str, study: StudyFolder) -> View:
    """The rows of a stage's latest result."""
    if not (results := saved.load(study)):
        raise WorkbenchError(
            f"There is nothing to export yet. Run `workbench {saved.stage}` first."
        )
    rows = [
        {name: result[name] for name in ("run", "condition") if name in result} | row
        for result in results
        for row in result[key]
    ]
    return pa.Table.from_pylist(rows).schema if rows else pa.schema({"run": pa.string()}), rows
