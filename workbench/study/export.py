"""Writes the study's tables in the forms that users read and that `import` takes back."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from workbench.errors import WorkbenchError, brief, listing
from workbench.files.row import column_key
from workbench.files.write import Record, require_writable, write_rows
from workbench.study import schemas
from workbench.study.answers import final_answer_text, question_text, with_transitions
from workbench.study.cards import require_card
from workbench.study.draws import drawn_chains
from workbench.study.examples import contradicted
from workbench.study.folder import StudyFolder
from workbench.study.labels import CHAIN_COLUMNS, wide_labels, wide_schema
from workbench.study.ratings import REVIEW, consensus, current_ratings, in_force, provenance
from workbench.study.results import saved_results
from workbench.study.table import Table

View = tuple[pa.Schema, Iterable[Record]]

_TEXT_COLUMNS = ("context", "question", "options", "chain", "cot_answer")
_SCALAR_TYPES = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


def export_table(study: StudyFolder, table: str, path: Path) -> Record:
    if table not in _VIEWS:
        raise WorkbenchError(f"No table is named {brief(table)}. Use one of {listing(_VIEWS)}.")
    require_output(study, path)
    schema, rows = _VIEWS[table](study)
    if path.suffix.lower() == ".parquet":
        rows = _mixed_values_as_json(schema, rows)
    count = write_rows(path, schema, rows)
    warnings = [] if count else [f"The {table} table is empty, and so is the file."]
    return {"table": table, "path": str(path), "rows": count, "warnings": warnings}


def require_output(study: StudyFolder, path: Path) -> None:
    require_writable(path)
    if path.resolve().is_relative_to((study.path / "tables").resolve()):
        raise WorkbenchError(f"{path} is among the study's own tables. Write it somewhere else.")


def _with_own_columns(table: Table) -> View:
    """Give users' own columns, stored as one JSON text, a column each again."""
    kinds: defaultdict[str, set[type]] = defaultdict(set)
    for row in table.rows(["extra"]):
        for name, value in json.loads(row["extra"] or "{}").items():
            too_large = isinstance(value, int) and abs(value) >= 2**53
            kinds[name].add(object if too_large else type(value))
    schema = table.schema.remove(table.schema.get_field_index("extra"))
    headers = {}
    for name, seen in sorted(kinds.items()):
        headers[name] = name
        while column_key(headers[name]) in map(column_key, schema.names):
            headers[name] = "extra_" + headers[name]
        kind = float if seen == {int, float} else seen.pop() if len(seen) == 1 else object
        schema = schema.append(pa.field(headers[name], _SCALAR_TYPES.get(kind, pa.string())))

    def rows() -> Iterator[Record]:
        for row in table.rows():
            own = json.loads(row.pop("extra") or "{}")
            yield row | {headers[name]: value for name, value in own.items() if name in headers}

    return schema, rows()


def _mixed_values_as_json(schema: pa.Schema, rows: Iterable[Record]) -> Iterator[Record]:
    """A Parquet column has one type, so a user's column of several holds JSON text."""
    text_columns = [field.name for field in schema if field.type == pa.string()]
    for row in rows:
        mixed = [name for name in text_columns if not isinstance(row.get(name), str | None)]
        yield row | {name: json.dumps(row[name], ensure_ascii=False) for name in mixed}


def _sample(study: StudyFolder) -> View:
    draws = defaultdict(list)
    for draw in drawn_chains(study).to_dict("records"):
        draws[draw["chain_id"]].append(_without_nan(draw))
    draw_columns = ["round", "design", "stratum", "inclusion_probability"]
    schema = pa.schema(
        [
            *map(schemas.CHAINS.field, CHAIN_COLUMNS),
            ("transition", pa.string()),
            *map(schemas.FRAMES.field, draw_columns),
            *map(schemas.CHAINS.field, _TEXT_COLUMNS),
        ]
    )
    chains = with_transitions(study.chains, [*CHAIN_COLUMNS, *_TEXT_COLUMNS])
    return schema, (chain | draw for chain in chains for draw in draws.get(chain["chain_id"], ()))


def _ratings(study: StudyFolder) -> View:
    ratings = in_force(study).sort_values("rated_at", kind="stable")
    names = list(dict.fromkeys([*study.codebook.names, *ratings["behaviour"]]))
    source_ids = _source_ids(study)
    rows: dict[tuple, Record] = {}
    for stored in ratings.to_dict("records"):
        rating = _without_nan(stored)
        rating["round"] = rating["round"] and int(rating["round"])
        key = (
            rating["chain_id"],
            rating["annotator"],
            rating["kind"],
            rating["role"],
            rating["round"] or 0,
        )
        row = rows.setdefault(key, {"source_id": source_ids.get(rating["chain_id"])})
        row |= rating | {
            rating["behaviour"]: "yes" if rating["value"] else "no",
            f"{rating['behaviour']}_version": rating["version"],
        }
    schema = pa.schema(
        [
            *((name, pa.string()) for name in ["chain_id", "source_id", "annotator", *names]),
            *map(schemas.RATINGS.field, ["kind", "role", "round", "rated_at", "seconds", "note"]),
            *((f"{name}_version", pa.string()) for name in names),
        ]
    )
    return schema, (rows[key] for key in sorted(rows))


def _consensus(study: StudyFolder) -> View:
    names, source_ids = study.codebook.names, _source_ids(study)
    rows = []
    for chain_id, labels in consensus(current_ratings(study)[0]).groupby("chain_id"):
        row = {"chain_id": chain_id, "source_id": source_ids.get(chain_id)}
        for label in labels.itertuples():
            row[label.behaviour] = None if pd.isna(label.label) else int(label.label)
            row[f"{label.behaviour}_basis"] = label.basis
        rows.append(row | {"labelled_by": provenance(labels["kind"])})
    columns = dict.fromkeys(["chain_id", "source_id", "labelled_by"], pa.string())
    for name in names:
        columns |= {name: pa.int8(), f"{name}_basis": pa.string()}
    return pa.schema(columns), rows


def _contradicted(study: StudyFolder) -> View:
    """A sheet for rulings. Filled in, it imports as reviews."""
    card, rows = require_card(study), dict[str, Record]()
    for row in contradicted(study, card).itertuples():
        sheet = rows.setdefault(row.chain_id, {"role": REVIEW, "to_rule": []})
        sheet["to_rule"].append(f"{row.behaviour} (rated {'yes' if row.label else 'no'})")
    for chain in study.chains.rows(["chain_id", "source_id", *_TEXT_COLUMNS]):
        if sheet := rows.get(chain["chain_id"], {}):
            texts = {"prompt": question_text(chain), "answer": final_answer_text(chain)}
            sheet |= chain | texts | {"to_rule": ", ".join(sheet["to_rule"])}
    columns = ["chain_id", "source_id", "prompt", "chain", "answer", "to_rule", "annotator", "role"]
    return pa.schema(dict.fromkeys([*columns, *study.codebook.names], pa.string())), rows.values()


def _without_nan(row: Record) -> Record:
    return {column: None if pd.isna(value) else value for column, value in row.items()}


def _source_ids(study: StudyFolder) -> dict[str, Any]:
    return {c["chain_id"]: c["source_id"] for c in study.chains.rows(["chain_id", "source_id"])}


def _labels(study: StudyFolder) -> View:
    card = require_card(study)
    labelled = wide_labels(study, card)
    chains = {chain["chain_id"]: chain for chain in study.chains.rows(CHAIN_COLUMNS)}
    return wide_schema(card), (
        chains[r["chain_id"]] | r for r in labelled if r["chain_id"] in chains
    )


def _attention(study: StudyFolder) -> View:
    source_ids = _source_ids(study)
    schema = schemas.ATTENTION.insert(1, pa.field("source_id", pa.string()))
    rows = study.attention.rows()
    return schema, (row | {"source_id": source_ids.get(row["chain_id"])} for row in rows)


def _findings(stage: str, key: str, study: StudyFolder) -> View:
    """The rows of a stage's latest result."""
    rows = [
        {name: result[name] for name in ("run", "condition") if name in result} | row
        for result in saved_results(study, stage)
        for row in result[key]
    ]
    if not saved_results(study, stage):
        raise WorkbenchError(f"There is nothing to export yet. Run `workbench {stage}` first.")
    return pa.Table.from_pylist(rows).schema if rows else pa.schema({"run": pa.string()}), rows


_VIEWS: dict[str, Callable[[StudyFolder], View]] = {
    "items": lambda study: _with_own_columns(study.items),
    "chains": lambda study: _with_own_columns(study.chains),
    "sample": _sample,
    "ratings": _ratings,
    "consensus": _consensus,
    "labels": _labels,
    "contradicted": _contradicted,
    "attention": _attention,
    "probes": partial(_findings, "probe", "rows"),
    "steering": partial(_findings, "steer", "rows"),
    "contrasts": partial(_findings, "contrast", "rows"),
    "steered-shares": partial(_findings, "contrast", "steering"),
}
