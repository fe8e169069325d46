"""A result is its JSON, and also a table and a figure."""

import base64
import copy
import inspect
import json
import pickle

import nbformat
import pytest
from helpers import ROOT, add_chains, chain, cli
from nbclient import NotebookClient
from studies import rate_drawn, sums

from workbench import Study, WorkbenchError
from workbench.api.study import view_of
from workbench.presentation.views import VIEWS


@pytest.fixture(scope="module")
def rated(tmp_path_factory):
    study = sums(Study.create(tmp_path_factory.mktemp("notebook") / "study"))
    study.sample(random=100)
    rate_drawn(study, "<b>ann</b>", "bob")
    return study


def test_a_result_is_still_the_dictionary_that_json_prints(rated):
    result = rated.compare("a", "b")
    assert json.loads(cli("compare", "a", "b", "--json", cwd=rated.path).stdout) == result
    assert json.loads(json.dumps(result)) == result
    for twin in (copy.deepcopy(result), pickle.loads(pickle.dumps(result))):
        assert twin == result and twin.to_frame().equals(result.to_frame())


def test_frames_hold_the_numbers_under_their_json_names(rated):
    shares = rated.prevalence()
    frame = shares.to_frame().set_index("behaviour")
    assert frame["estimate"].to_dict() == {n: s["estimate"] for n, s in shares["overall"].items()}
    by_model = rated.prevalence(by="model")
    frame = by_model.to_frame().set_index(["value", "behaviour"])
    assert (
        frame.loc[("b", "verification"), "low"]
        == by_model["rows"][1]["behaviours"]["verification"]["low"]
    )
    compared = rated.compare("a", "b")
    [row, _] = compared.to_frame().to_dict("records")
    assert row["first_estimate"] - row["second_estimate"] == pytest.approx(row["difference"])
    assert rated.agreement().to_frame()["kappa"].tolist() == [1, 1]
    assert len(rated.search("check").to_frame()) == 60
    assert rated.status().to_frame()["chains_a"].tolist() == [60]
    with pytest.raises(WorkbenchError, match="overall, rows"):
        shares.to_frame("colour")


def test_the_benchmark_as_frames_and_figures(study, tmp_path):
    add_chains(study, [chain(n, topic=n % 2) for n in range(18)])
    result = study.benchmark(by="topic")
    frame = result.to_frame()
    assert frame[["diff_bias_low", "diff_bias_high"]].to_numpy().tolist() == [
        row["diff_bias_interval"] for row in result["rows"]
    ]
    assert result.to_frame("paired_tests")["diff_bias_change"].notna().tolist() == [True] * 2
    assert "d, topic 1" in [each.get_text() for each in result.plot().axes[0].get_yticklabels()]
    result.plot("transitions").savefig(tmp_path / "figure.pdf")
    assert b"/FontFile2" in (tmp_path / "figure.pdf").read_bytes()
    with pytest.raises(WorkbenchError, match="bias, transitions"):
        result.plot("shares")
    with pytest.raises(WorkbenchError, match="no figure"):
        study.status().plot()


def test_a_figure_shows_its_result_and_names_its_predictor(rated):
    result = rated.compare("a", "b")
    figure = result.plot()
    [drawn] = figure.axes[0].lines[1:]
    assert drawn.get_xdata().tolist() == result.to_frame()["difference"].tolist()
    assert "human-labelled ratings alone" in " ".join(figure.get_supxlabel().split())
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_jupyter_shows_tables_with_text_as_text(rated):
    shown = rated.agreement()._repr_html_()
    assert "<table>" in shown and "&lt;b&gt;ann" in shown and "<b>" not in shown
    assert "<mark" in rated.search("check")._repr_html_()


def test_every_method_has_a_view():
    methods = {name for name, _ in inspect.getmembers(Study, inspect.isfunction) if name[0] != "_"}
    assert set(map(view_of, methods - {"table"})) <= VIEWS.keys()


@pytest.mark.slow
def test_the_example_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    notebook = nbformat.read(ROOT / "examples" / "compare.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": ROOT / "examples"}}).execute()
    *_, result, frame, figure = (c.outputs[-1].data for c in notebook.cells if "outputs" in c)
    assert "within each dataset and length" in result["text/html"]
    assert "dissociation" in frame["text/plain"] and "NaN" not in frame["text/plain"]
    assert base64.b64decode(figure["image/png"]).startswith(b"\x89PNG")
