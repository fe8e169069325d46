"""Long texts are written and read in parts of bounded size."""

import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from workbench import WorkbenchError
from workbench.io.files.read import read_rows
from workbench.io.files.readers import json_files
from workbench.study.storage import parquet as batches
from workbench.study.table import Table

SCHEMA = pa.schema({"chain_id": pa.string(), "chain": pa.string()})
ROWS = [{"chain_id": str(n), "chain": f"{n} " + "word " * 4000} for n in range(1500)]
MOST_BYTES = batches.BYTES_A_BATCH + batches.ROWS_A_PIECE * 21_000


def test_row_groups_are_bounded_by_bytes(tmp_path):
    table = Table(tmp_path / "chains", SCHEMA)
    assert table.append(ROWS) == len(ROWS) and list(table.rows()) == ROWS
    file = pq.ParquetFile(table.shards()[0])
    sizes = [file.read_row_group(n).nbytes for n in range(file.num_row_groups)]
    assert len(sizes) == 3 and max(sizes) < MOST_BYTES


def test_one_large_row_group_is_read_in_parts(tmp_path):
    pq.write_table(pa.Table.from_pylist(ROWS, SCHEMA), path := tmp_path / "00000001.parquet")
    parts = list(Table(tmp_path, SCHEMA).batches(None))
    assert max(part.nbytes for part in parts) < MOST_BYTES
    assert [row for part in parts for row in part.to_pylist()] == ROWS
    assert [row.cells for row in read_rows(path)] == ROWS


def test_a_json_list_is_read_in_parts_as_json_reads_it_whole(tmp_path, monkeypatch):
    draw = random.Random(0)
    path = tmp_path / "rows.json"
    for _ in range(300):
        monkeypatch.setattr(json_files, "_CHUNK", draw.randrange(1, 30))
        values = draw.choices([1234.5e10, 'a],"é', {"b": [1, {}]}, None], k=draw.randrange(1, 5))
        text = json.dumps([{"a": each} for each in values], indent=draw.choice([None, 1]))
        place = draw.randrange(1, len(text) * 2)
        path.write_text(text := text[:place] + draw.choice(["", ",", "]"]) + text[place + 1 :])
        try:
            expected = json.loads(text)
        except ValueError:
            with pytest.raises(WorkbenchError, match="not valid JSON"):
                list(read_rows(path))
        else:
            assert [row.cells for row in read_rows(path)] == expected
