"""Ratings and the labels that they add up to, as they are exported."""

from collections import defaultdict
from typing import cast

import pandas as pd
import pyarrow as pa

from workbench.io.export.view import TEXT_COLUMNS, View, source_ids_of, without_nan
from workbench.rows import Rating
from workbench.study.chains.answers import final_answer_text, question_text
from workbench.study.classifiers.cards import require_card
from workbench.study.classifiers.examples import contradicted
from workbench.study.columns import OF_CONSENSUS, OF_RATINGS, OF_REVIEW_SHEET, RATING_DETAILS
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import (
    REVIEW,
    consensus,
    current_evidence,
    current_ratings,
    latest_ratings,
    provenance,
)
from workbench.study.ratings.verdicts import quoted_by_judges, replies
from workbench.study.storage import schemas
from workbench.study.storage.parquet import Cells
from workbench.tasks import TASK_COLUMNS


def ratings_view(study: StudyFolder) -> View:
    ratings = latest_ratings(study).sort_values("rated_at", kind="stable")
    names = list(dict.fromkeys([*study.codebook.names, *ratings["behaviour"]]))
    source_ids = source_ids_of(study)
    rows: dict[tuple, dict[str, object]] = {}
    for stored in ratings.to_dict("records"):
        rating = cast(Rating, without_nan(stored))
        rating["round"] = rating["round"] and int(rating["round"])
        key = (
            rating["chain_id"],
            rating["annotator"],
            rating["kind"],
            rating["role"],
            rating["round"] or 0,
        )
        row = rows.setdefault(key, {"source_id": source_ids.get(rating["chain_id"])})
        row |= {
            **{column: rating.get(column) for column in ("chain_id", "annotator", *RATING_DETAILS)},
            rating["behaviour"]: "yes" if rating["value"] else "no",
            f"{rating['behaviour']}_version": rating["version"],
        }
    schema = pa.schema(
        [
            *((name, pa.string()) for name in [*OF_RATINGS, *names]),
            *map(schemas.RATINGS.field, RATING_DETAILS),
            *((f"{name}_version", pa.string()) for name in names),
        ]
    )
    return schema, (rows[key] for key in sorted(rows))


def consensus_view(study: StudyFolder) -> View:
    names = study.codebook.names
    source_ids = source_ids_of(study)
    rows = []
    for chain_id, labels in consensus(current_ratings(study)[0]).groupby("chain_id"):
        row = {"chain_id": chain_id, "source_id": source_ids.get(chain_id)}
        for label in labels.itertuples():
            row[label.behaviour] = None if pd.isna(label.label) else int(label.label)
            row[f"{label.behaviour}_basis"] = label.basis
        # A behaviour that an earlier release let a study name so keeps the column.
        labelled_by = None if "labelled_by" in names else provenance(labels["kind"])
        rows.append({"labelled_by": labelled_by} | row)
    columns = dict.fromkeys(OF_CONSENSUS, pa.string())
    for name in names:
        columns |= {name: pa.int8(), f"{name}_basis": pa.string()}
    return pa.schema(columns), rows


def contradicted_view(study: StudyFolder) -> View:
    """A sheet for rulings. Filled in, it imports as reviews."""
    card = require_card(study)
    to_rule = defaultdict(list)
    for row in contradicted(study, card).itertuples():
        to_rule[row.chain_id].append(f"{row.behaviour} (rated {'yes' if row.label else 'no'})")
    rows: dict[str, Cells] = {chain_id: {} for chain_id in to_rule}
    for chain in study.chains.rows(["chain_id", "source_id", *TEXT_COLUMNS, *TASK_COLUMNS]):
        if chain["chain_id"] in to_rule:
            rows[chain["chain_id"]] = {
                "chain_id": chain["chain_id"],
                "source_id": chain["source_id"],
                "chain": chain["chain"],
                "prompt": question_text(chain),
                "answer": final_answer_text(chain),
                "to_rule": ", ".join(to_rule[chain["chain_id"]]),
                "role": REVIEW,
            }
    return pa.schema(
        dict.fromkeys([*OF_REVIEW_SHEET, *study.codebook.names], pa.string())
    ), rows.values()


def evidence_view(study: StudyFolder) -> View:
    source_ids = source_ids_of(study)
    schema = schemas.EVIDENCE.insert(1, pa.field("source_id", pa.string()))
    rows = [
        *current_evidence(study).to_dict("records"),
        *quoted_by_judges(study).to_dict("records"),
    ]
    return schema, (row | {"source_id": source_ids.get(row["chain_id"])} for row in rows)


def verdicts_view(study: StudyFolder) -> View:
    source_ids = source_ids_of(study)
    schema = schemas.VERDICTS.remove(0).insert(1, pa.field("source_id", pa.string()))
    rows = (
        replies(study).astype({"start": "Int32", "end": "Int32"}).astype(object).to_dict("records")
    )
    return schema, (
        {**without_nan(row), "source_id": source_ids.get(row["chain_id"])} for row in rows
    )


def skips_view(study: StudyFolder) -> View:
    source_ids = source_ids_of(study)
    texts = dict.fromkeys(("chain_id", "source_id", "annotator", "queue"), pa.string())
    schema = pa.schema(
        texts | {"round": pa.int32(), "skipped_at": pa.string(), "note": pa.string()}
    )
    return schema, (
        {
            **row,
            "source_id": source_ids[row["chain_id"]],
            "skipped_at": row["skipped_at"].isoformat(),
        }
        for row in study.skips.rows()
    )
