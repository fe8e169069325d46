"""Items, chains and the sample, as they are exported."""

import json
from collections import defaultdict
from collections.abc import Iterator

import pyarrow as pa

from workbench.files.row import column_key
from workbench.files.write import Record
from workbench.study import schemas
from workbench.study.answers import with_transitions
from workbench.study.draws import drawn_chains
from workbench.study.export.view import TEXT_COLUMNS, View, without_nan
from workbench.study.folder import StudyFolder
from workbench.study.labels import CHAIN_COLUMNS
from workbench.study.table import Table

_SCALAR_TYPES = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


def with_own_columns(table: Table) -> View:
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
