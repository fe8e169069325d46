"""Nothing that a user made is removed or written over."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import add_chains, add_ratings, chain, use_codebook

from workbench import WorkbenchError


@pytest.fixture
def small(study):
    use_codebook(study, "cites")
    add_chains(study, map(chain, range(4)))
    return study


def rate(study):
    rows = [{"chain_id": f"c{n}", "annotator": a, "cites": n % 2} for n in range(4) for a in "ab"]
    add_ratings(study, rows)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


@pytest.mark.slow
def test_the_report_removes_and_replaces_only_its_own_figures(small):
    rate(small)
    folder = small.path / "figures"
    small.report()
    kappa = {path.suffix: path for path in folder.glob("kappa-*")}
    shutil.copy(kappa[".png"], folder / "kappa-pilot.png")
    for edited in (kappa[".pdf"], folder / "bias.png", folder / "differences-for-paper.pdf"):
        edited.write_bytes(b"Matplotlib, and then retouched")
    names = ["kappa-pilot.png", kappa[".pdf"].name, "bias.png", "differences-for-paper.pdf"]
    mine = {name: (folder / name).read_bytes() for name in names}
    small.undo(force=True)

    result = small.report()
    assert mine.items() <= contents(folder).items()
    assert contents(folder).keys() - mine.keys() == {Path(each).name for each in result["figures"]}
    assert not kappa[".png"].exists() and "bias~2.png" in result["warnings"][-1]
    assert 'href="figures/bias~2.png"' in (small.path / "report.html").read_text()

    (folder / "bias.png").unlink()
    small.report()
    assert (folder / "bias.png").exists() and not (folder / "bias~2.png").exists()


@pytest.mark.slow
def test_an_earlier_releases_figures_are_known_by_its_page(small):
    small.report()
    folder = small.path / "figures"
    (folder / ".written").unlink()
    shutil.copy(folder / "bias.png", folder / "kappa-pilot.png")
    (folder / "transitions.pdf").write_text("mine")
    before = contents(folder)
    add_chains(small, [chain(9, model="another")])
    small.report()
    after = contents(folder)
    assert after.keys() - before.keys() == {"transitions~2.pdf"}
    assert after["bias.png"] != before["bias.png"] == after["kappa-pilot.png"]
    assert after["transitions.pdf"] == b"mine"


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("report.html", lambda study, path: study.report()),
        ("paper.tex", lambda study, path: study.export("paper", path)),
        ("run-names.json", lambda study, path: study.export("chains", path)),
        ("set/data/train-00000-of-00001.parquet", lambda s, p: s.export("chains", p.parents[1])),
    ],
)
def test_a_file_of_another_kind_is_refused(small, name, write):
    (path := small.path / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{}")
    with pytest.raises(WorkbenchError, match=r"another name|somewhere else|a new one"):
        write(small, path)
    assert path.read_text() == "{}"


def test_an_edited_dataset_card_is_kept(small, tmp_path):
    for _ in range(2):
        small.export("chains", tmp_path / "set")
    with (tmp_path / "set" / "README.md").open("a") as card:
        card.write("Licence: CC BY\n")
    with pytest.raises(WorkbenchError, match="was edited"):
        small.export("chains", tmp_path / "set")


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.xlsx"])
def test_a_sheet_that_was_filled_in_is_not_exported_over(small, tmp_path, name):
    rate(small)
    small.sample(random=3)
    path = tmp_path / name
    for table in ("ratings", "consensus", "chains", "sample", "sample"):
        small.export(table, path)
    sheet = small.table("sample").assign(Cites=[None, None, "no"])
    (pd.DataFrame.to_csv if path.suffix == ".csv" else pd.DataFrame.to_excel)(
        sheet, path, index=False
    )
    filled = path.read_bytes()
    with pytest.raises(WorkbenchError, match="holds ratings"):
        small.export("sample", path)
    assert path.read_bytes() == filled
