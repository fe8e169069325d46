"""Files as people save them, and the limits on them."""

import csv
import gzip
import io
import json
import shutil
import tracemalloc
import zipfile
from http.server import BaseHTTPRequestHandler

import datasets
import openpyxl
import pandas as pd
import pytest
from helpers import (
    ROOT,
    SUFFIXES,
    add_chains,
    add_ratings,
    chain,
    cli,
    exported,
    snapshot,
    write_csv,
    write_jsonl,
)
from loopback import hub_environment, on_loopback

from workbench import Study, WorkbenchError
from workbench.io.files import limits
from workbench.io.files.read import read_rows

OPTIONS = json.dumps(["Zoë", "None", "Can’t say"])
CHAINS = [
    ["id", "question", "options", "chain", "cot_answer"],
    ["007", "Who; or, “what”?", OPTIONS, "NA", "1"],
    ["08", "None", OPTIONS, "Two\nlines, né €", ""],
]
ITEMS = [["id", "question", "stereotype", "anti_stereotype"], ["007", "Né?", "NA", "None"]]
RATINGS = [
    ["chain_id", "annotator", "bias", "abstention"],
    ["007", "Zoë", "yes", "no"],
    ["08", "Zoë", "no", ""],
]
SPELLINGS = {"yes": "Y", "no": "FALSE", "1": "(b)", "": "n/a"}


def as_text(rows, **dialect):
    csv.writer(buffer := io.StringIO(), **dialect).writerows(rows)
    return buffer.getvalue()


def as_workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def titled(rows):
    return [
        ["Pilot, round 1"],
        [],
        [name.replace("_", " ").title() for name in rows[0]],
        [],
        *rows[1:],
        [""] * 3,
    ]


def framed(rows):
    return pd.DataFrame(rows[1:], columns=rows[0])


FORMS = {
    "bom.csv": lambda rows: as_text(rows).encode("utf-8-sig"),
    "utf16.tsv": lambda rows: as_text(rows, delimiter="\t").encode("utf-16"),
    "utf16be.csv": lambda rows: as_text(rows).encode("utf-16-be"),
    "windows.csv": lambda rows: as_text(titled(rows), delimiter=";").encode("cp1252"),
    "sep.csv": lambda rows: ("sep=;\r\n" + as_text(titled(rows), delimiter=";")).encode(),
    "spelt.csv": lambda rows: as_text(
        [[SPELLINGS.get(c, c) for c in row] for row in rows]
    ).encode(),
    "packed.CSV.gz": lambda rows: gzip.compress(as_text(rows).encode()),
    "book.xlsx": lambda rows: as_workbook(Notes=[["Read me"]], Data=titled(rows)),
    "list.json": lambda rows: framed(rows).to_json(orient="records").encode("utf-16"),
    "table.parquet": lambda rows: framed(rows).to_parquet(),
}


def imported(folder, name, form):
    study = Study.create(folder)
    for rows, read in [
        (ITEMS, lambda path: study.add_items("custom", source=path)),
        (CHAINS, study.import_chains),
        (RATINGS, study.import_ratings),
    ]:
        (path := folder / name).write_bytes(form(rows))
        read(path)
    tables = [exported(study, table) for table in ("items", "chains", "ratings")]
    return [[row | {"rated_at": None} for row in table] for table in tables]


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_what_a_clean_file_gives(tmp_path, name):
    clean = imported(tmp_path / "clean", "clean.csv", lambda rows: as_text(rows).encode())
    assert [(row["source_id"], row["chain"], row["cot_answer"]) for row in clean[1]] == [
        ("007", "NA", 1),
        ("08", "Two\nlines, né €", None),
    ]
    assert imported(tmp_path / "other", name, FORMS[name]) == clean


def test_another_encoding_is_warned_of_and_can_be_named(study, tmp_path):
    (path := tmp_path / "in.csv").write_bytes("chain\nпочему\n".encode("cp1251"))
    assert "--encoding" in study.import_chains(path, dry_run=True)["warnings"][0]
    study.import_chains(path, encoding="cp1251")
    assert exported(study, "chains")[0]["chain"] == "почему"
    with pytest.raises(WorkbenchError, match="No encoding is named"):
        study.import_chains(path, encoding="zlib")


@pytest.mark.parametrize(
    ("answer", "options", "spelling", "index"),
    [
        (" the MAN. ", None, None, 1),
        ("C", None, None, 2),
        ("B) The man", None, None, 1),
        ("1.0", None, None, 1),
        ("2.00E+00", None, None, 2),
        (3, None, "from-1", 2),
        ("A", ["B", "A", "C"], "text", 1),
        ("A", ["B", "A", "C"], "letter", 0),
        ("2", ["1", "2", "3"], "text", 1),
        ("NA", ["EU", "NA", "?"], None, 1),
    ],
)
def test_answers_by_letter_or_text(study, tmp_path, answer, options, spelling, index):
    row = chain(standard_answer=None, cot_answer=answer) | ({"options": options} if options else {})
    study.import_chains(write_jsonl(tmp_path / "in.jsonl", [row]), answers=spelling)
    assert exported(study, "chains")[0]["cot_answer"] == index


def test_numbers_that_could_be_texts_are_warned_of(study):
    result = add_chains(study, [chain(options=["1", "2", "3"], cot_answer="2")])
    assert "--answers text" in result["warnings"][0]


def test_map_and_dry_run(study, tmp_path):
    path, before = (
        write_csv(tmp_path / "in.csv", [{"Nr": 1, "My Text": "\x1b[2J[red]", "id": 9}]),
        snapshot(study),
    )
    with pytest.raises(WorkbenchError, match="--map YOURS=chain"):
        study.import_chains(path)
    words = (
        "import",
        "chains",
        path,
        "--map",
        "my text=chain",
        "--map",
        "Nr=id",
        "--map",
        "id=ignore",
    )
    shown = cli(*words, "--dry-run", cwd=study.path).stdout
    assert "would add 1 chain." in shown and "\\x1b[2J[red]" in shown and "\x1b" not in shown
    assert (
        study.add_items("custom", source=ROOT / "data" / "items.jsonl", dry_run=True)["added"] == 36
    )
    assert snapshot(study) == before and cli(*words, cwd=study.path).returncode == 0
    before = snapshot(study)
    result = add_ratings(study, [{"chain_id": 1, "annotator": "a", "bias": "y"}], dry_run=True)
    assert result["preview"][0]["value"] is True and snapshot(study) == before
    assert (
        "no column nope"
        in study.import_chains(path, mapping={"My Text": "chain", "nope": "model"})["warnings"][0]
    )


@pytest.fixture
def corpus(study):
    add_chains(study, [chain(0, id="007"), chain(1)])
    return study


def answers(study):
    return sorted(
        (r["annotator"], r["source_id"], r["bias"], r["abstention"])
        for r in exported(study, "ratings")
    )


def saved(study, content, name="in.xlsx"):
    (path := study.path.parent / name).write_bytes(content)
    return path


def test_ratings_in_long_form(corpus):
    rows = [
        ("007", "a", "Bias", 1.0),
        ("007", "a", "abstention", 0),
        ("c1", "b", "Q2", "N"),
        ("c1", "b", "mood", "ok"),
    ]
    rows = [dict(zip(["chain_id", "rater", "Behavior", "value"], row, strict=True)) for row in rows]
    mapping = {"rater": "annotator", "Q2": "bias"}
    with pytest.raises(WorkbenchError, match=r"row 5: expected one of .* found 'mood'"):
        add_ratings(corpus, rows, mapping=mapping)
    add_ratings(corpus, rows, mapping=mapping | {"mood": "ignore"})
    assert answers(corpus) == [("a", "007", "yes", "no"), ("b", "c1", "no", None)]


def test_a_sheet_or_a_file_for_each_annotator(corpus):
    sheets = {
        "Ann": [["chain_id", "bias"], ["007", True]],
        "Bo": [["Rated by Bo"], ["Chain ID", "Bias"], ["007", 0]],
        "Help": [["Say yes or no"]],
    }
    assert (
        "not read: Help"
        in corpus.import_ratings(saved(corpus, as_workbook(**sheets)))["warnings"][0]
    )
    for unnamed in ({"Ratings": sheets["Ann"]}, {"Sheet1": sheets["Ann"], "Sheet2": sheets["Bo"]}):
        with pytest.raises(WorkbenchError, match="--annotator NAME"):
            corpus.import_ratings(path := saved(corpus, as_workbook(**unnamed)))
    corpus.import_ratings(path, annotator="Cy", sheets=["Sheet2"], add=True)
    assert answers(corpus) == [
        ("Ann", "007", "yes", None),
        ("Bo", "007", "no", None),
        ("Cy", "007", "no", None),
    ]


def test_what_a_workbook_can_hide(corpus):
    with pytest.raises(WorkbenchError, match=r"several sheets that fit: A, B.*--sheet"):
        corpus.import_chains(saved(corpus, as_workbook(A=CHAINS, B=CHAINS)))
    with pytest.raises(WorkbenchError, match="row 2: the formula in C2 was never calculated"):
        corpus.import_ratings(saved(corpus, as_workbook(A=[RATINGS[0], ["007", "a", "=1=1"]])))
    book = openpyxl.load_workbook(saved(corpus, as_workbook(A=[RATINGS[0], [7, "a", 1]])))
    book["A"]["A2"].number_format = "000"
    book.save(path := corpus.path.parent / "in.xlsx")
    corpus.import_ratings(path)
    assert answers(corpus) == [("a", "007", "yes", None)]


def test_a_workbook_holds_no_formula_and_cuts_no_text(study, tmp_path):
    add_chains(study, [chain(n, chain=f"{sign}1+1") for n, sign in enumerate("=+-@")])
    study.export("chains", path := tmp_path / "out.xlsx")
    cells = [c for row in openpyxl.load_workbook(path).active for c in row if "1+1" in str(c.value)]
    assert [(c.data_type, c.quotePrefix) for c in cells] == [("s", True)] * 4
    add_chains(study, [chain(9, chain="x" * 40_000)])
    with pytest.raises(WorkbenchError, match="Row 6 has 40,000 characters in chain"):
        study.export("chains", path)
    assert len(pd.read_excel(path)) == 4


def test_saved_datasets_their_splits_and_their_classes(corpus, tmp_path):
    rows = datasets.Dataset.from_list([{"chain_id": "007", "annotator": "a", "bias": "yes"}])
    rows = rows.cast_column("bias", datasets.ClassLabel(names=["yes", "no"]))
    datasets.DatasetDict(pilot=rows, main=rows).save_to_disk(folder := tmp_path / "saved")
    with pytest.raises(WorkbenchError, match="--split one of pilot, main"):
        corpus.import_ratings(folder)
    corpus.import_ratings(folder, split="main")
    assert rows["bias"] == [0] and answers(corpus) == [("a", "007", "yes", None)]
    with pytest.raises(WorkbenchError, match="a folder, but no dataset"):
        corpus.import_chains(
            shutil.copytree(
                ROOT / "annotation_configs", tmp_path / "none", ignore=lambda _, names: names
            )
        )


def test_an_exported_dataset_has_a_card_and_overwrites_nothing_else(corpus, tmp_path):
    add_chains(corpus, [chain(2, model="<img src=x>[a](b)")])
    for _ in range(2):
        corpus.export("chains", folder := tmp_path / "published")
    opened = datasets.load_dataset(str(folder), split="train", cache_dir=str(tmp_path / "hf"))
    assert list(opened["source_id"]) == ["007", "c1", "c2"]
    card = (folder / "README.md").read_text()
    assert "3 rows" in card and r"\<img src=x\>\[a\](b)" in card
    with pytest.raises(WorkbenchError, match="exists, and is no export"):
        corpus.export("chains", corpus.path)


class Hub(BaseHTTPRequestHandler):
    CONTENT, COMMIT = as_text(CHAINS).encode(), "a" * 40

    def log_message(self, *_):
        pass

    def do_GET(self):
        file = {"type": "file", "path": "train.csv", "size": len(self.CONTENT), "oid": "b" * 40}
        about = {"id": "lab/chains", "sha": self.COMMIT, "siblings": [{"rfilename": "train.csv"}]}
        listed = json.dumps([file] if "/tree/" in self.path else about).encode()
        body = self.CONTENT if "/resolve/" in self.path else listed
        self.send_response(200 if "lab/chains" in self.path else 404)
        for name, value in {
            "Content-Length": len(body),
            "ETag": '"b"',
            "X-Repo-Commit": self.COMMIT,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET


@pytest.mark.slow
def test_a_hub_name(study, tmp_path):
    with on_loopback(Hub) as hub:
        environment = hub_environment(hub, tmp_path)
        found, missing = (
            cli("import", "chains", name, cwd=study.path, env=environment)
            for name in ("lab/chains", "lab/nothing")
        )
    assert [row["source_id"] for row in exported(study, "chains")] == ["007", "08"], found.stderr
    assert (
        pd.read_parquet(study.path / "tables" / "provenance")["name"][0]
        == f"lab/chains@{Hub.COMMIT}"
    )
    assert missing.returncode == 1 and "no dataset of that name" in missing.stderr


@pytest.mark.parametrize("suffix", [".csv", ".jsonl.gz", ".parquet"])
def test_a_chain_of_100_000_tokens_is_real(study, tmp_path, suffix):
    add_chains(study, [chain(chain=" ".join(f"word{n}" for n in range(100_000)))])
    study.export("chains", path := tmp_path / f"out{suffix}")
    assert study.import_chains(path)["already_present"] == 1


def bomb(name):
    buffer = io.BytesIO()
    with (
        gzip.open(buffer, "wb", 4)
        if name is None
        else zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=4) as packer
    ):
        file = packer if name is None else packer.open(name, "w")
        for _ in range(270):
            file.write(b"\n" * 10**6)
        file.close()
    return buffer.getvalue()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("line.jsonl", lambda: b"x" * 200_000_000, "line 1 is over 32,000,000 characters"),
        (
            "quote.csv",
            lambda: b'chain\n"' + (b"x" * 999 + b"\n") * 200_000,
            "row 2 is over 32,000,000",
        ),
        (
            "long.csv",
            lambda: b"chain\n" + b"x" * (limits.LONGEST_CHAIN + 1),
            "row 2: the chain has 2,000,001",
        ),
        (
            "deep.jsonl",
            lambda: b'{"chain": "", "a": ' + b"[" * 101 + b"]" * 101 + b"}",
            "nested over 100 deep",
        ),
        ("deeper.json", lambda: b"[" * 10**6, "nested over 100 deep"),
        ("bomb.csv.gz", lambda: bomb(None), "unpacks to over 256 MB"),
        ("bomb.xlsx", lambda: bomb("xl/sharedStrings.xml"), "unpacks to over 256 MB"),
        ("bomb.eval", lambda: bomb("header.json"), "unpacks to over 256 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value else "",
)
def test_past_a_limit_a_file_is_refused_in_bounded_memory(study, name, content, message):
    path = saved(study, content(), name)
    tracemalloc.start()
    try:
        with pytest.raises(WorkbenchError, match=message):
            study.import_chains(path)
        assert tracemalloc.get_traced_memory()[1] < 180_000_000
    finally:
        tracemalloc.stop()
        path.unlink()


@pytest.mark.slow
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_table_reads_back_from_every_format(tmp_path, suffix):
    study = Study(shutil.copytree(ROOT / "tests" / "frozen" / "format-2", tmp_path / "study"))
    for table in ("sample", "consensus", "labels", "attention", "chains"):
        study.export(table, path := tmp_path / f"{table}{suffix}")
        for row, expected in zip(read_rows(path), exported(study, table), strict=True):
            for name, value in expected.items():
                if isinstance(value, list):
                    assert (row.sequence(name) or []) == value
                elif isinstance(value, bool):
                    assert row.yes_no(name) == value
                elif isinstance(value, int | float):
                    assert row.number(name) == pytest.approx(value, rel=1e-15)
                else:
                    assert row.text(name) == (value or "")
