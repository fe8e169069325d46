"""Items, chains and the sample, as they are exported."""

import json
from collections import defaultdict

import pyarrow as pa

from workbench.files.own_columns import OwnColumns
from workbench.files.write import Record
from workbench.study import schemas
from workbench.study.answers import with_transitions
from workbench.study.draws import drawn_chains
from workbench.study.export.view import TEXT_COLUMNS, View, without_nan
from workbench.study.folder import StudyFolder
from workbench.study.labels import CHAIN_COLUMNS
from workbench.study.table import Table


def with_own_columns(table: Table) -> View:
    """Give users' own columns, stored as one JSON text, a column each again."""
    ours = table.schema.remove(table.schema.get_field_index("extra"))
    own = OwnColumns(ours, "extra_", map(_own_cells, table.rows(["extra"])))
    stored = table.rows()
    return own.schema, (_without_extra(row) | own.renamed(_own_cells(row)) for row in stored)


def _own_cells(row: Record) -> Record:
    return json.loads(row["extra"] or "{}")


def _without_extra(row: Record) -> Record:
    return {column: value for column, value in row.items() if column != "extra"}


def sample_view(study: StudyFolder) -> View:
    draws = defaultdict(list)
    for draw in drawn_chains(study).to_dict("records"):
        draws[draw["chain_id"]].append(without_nan(draw))
    draw_columns = ["round", "design", "stratum", "inclusion_probability"]
    schema = pa.schema(
        [
            *map(schemas.CHAINS.field, CHAIN_COLUMNS),
            ("transition", pa.string()),
            *map(schemas.FRAMES.field, draw_columns),
            *map(schemas.CHAINS.field, TEXT_COLUMNS),
        ]
    )
    chains = with_transitions(study.chains, [*CHAIN_COLUMNS, *TEXT_COLUMNS])
    return schema, (chain | draw for chain in chains for draw in draws.get(chain["chain_id"], ()))
