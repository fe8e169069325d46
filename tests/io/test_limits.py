"""The limits hold in every format, before anything is unpacked."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import Workbook

from workbench import WorkbenchError
from workbench.io.files import limits
from workbench.io.files.read import read_rows


def repeated(text, times):
    return pa.DictionaryArray.from_arrays(pa.array([0] * times, pa.int32()), [text])


@pytest.mark.parametrize(
    "column",
    [
        lambda: repeated("a" * 1_000_000, 3000),
        lambda: pa.ListArray.from_arrays(range(0, 3001, 3), repeated("a" * 1_000_000, 3000)),
        lambda: pa.StructArray.from_arrays([repeated("a" * 1_000_000, 3000)], ["inner"]),
    ],
)
def test_a_dictionary_that_unpacks_to_gigabytes_is_refused_unread(tmp_path, column):
    pq.write_table(
        pa.table({"chain": column()}),
        path := tmp_path / "in.parquet",
        compression="zstd",
        store_schema=False,
    )
    usual = pa.default_memory_pool()
    pa.set_memory_pool(pool := pa.proxy_memory_pool(usual))
    try:
        with pytest.raises(WorkbenchError, match="unpacks to over 256 MB"):
            next(read_rows(path))
    finally:
        pa.set_memory_pool(usual)
    assert path.stat().st_size < 2000 and pool.max_memory() < 50_000_000


@pytest.mark.parametrize("suffix", ["json", "parquet", "delta.parquet", "xlsx"])
def test_the_row_limit_holds_in_every_format(tmp_path, monkeypatch, suffix):
    rows = [{"chain": "é" * 90, "more": "b"}, {"chain": "a" * 60, "more": "b" * 60}]
    path = tmp_path / f"in.{suffix}"
    if suffix == "json":
        path.write_text(json.dumps(rows))
    elif suffix == "xlsx":
        book = Workbook()
        for cells in [list(rows[0]), *(list(row.values()) for row in rows)]:
            book.active.append(cells)
        book.save(path)
    else:
        delta = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
        pq.write_table(pa.Table.from_pylist(rows), path, **delta if "delta" in suffix else {})
    assert [row.cells for row in read_rows(path)] == rows
    monkeypatch.setattr(limits, "LONGEST_ROW", 100)
    with pytest.raises(WorkbenchError, match=r"(entry 2|row 2|row 3) holds over 100 characters"):
        list(read_rows(path))


def test_parquet_of_any_shape_is_read_as_it_is(tmp_path):
    table = pa.table(
        {
            "lists": [[["a"], None], None, []],
            "struct": [{"a": "x", "b": [1]}, None, {"a": None, "b": []}],
            "map": pa.array([[("k", "v")], None, []], pa.map_(pa.string(), pa.string())),
            "fixed": pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.int8(), 2)),
            "large": pa.array(["a", None, ""], pa.large_string()),
            "bytes": [b"a", None, b""],
            "nothing": [None] * 3,
            "empty": pa.array([None] * 3, pa.string()),
        }
    )
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=2)
    assert [row.cells for row in read_rows(tmp_path / "in.parquet")] == table.to_pylist()
