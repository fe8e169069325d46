"""A saved classifier away from its study, and versions that keep another's behaviours."""

import shutil

import datasets
import pandas as pd
import pytest
from helpers import (
    ROOT,
    add_chains,
    add_ratings,
    chain,
    cli,
    copy_of,
    exported,
    planted,
    read_jsonl,
    write_jsonl,
)
from huggingface_hub import ModelCard

from workbench import Study, WorkbenchError, load_classifier
from workbench.classifiers.lexical import features
from workbench.classifiers.lexical.answer_model import AnswerModel

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = [chain(n, chain="studies " * 4 * (n % 2), question="Who?") for n in range(5)]
ROWS[3]["cot_answer"] = None


@pytest.fixture(scope="module")
def _trained(tmp_path_factory, tiny):
    study = Study.create(tmp_path_factory.mktemp("portable") / "study")
    planted(study, tiny("bert"))
    study.train()
    study.label()
    return study


@pytest.fixture
def trained(_trained, tmp_path):
    return copy_of(_trained, tmp_path)


@pytest.mark.parametrize(
    "given",
    [
        list,
        pd.DataFrame,
        datasets.Dataset.from_list,
        lambda rows: datasets.Dataset.from_list(rows).to_pandas().convert_dtypes(),
    ],
)
def test_predict_gives_what_label_gives(_trained, tmp_path, given):
    _trained.label(write_jsonl(tmp_path / "in.jsonl", ROWS), output=tmp_path / "out.jsonl")
    found = load_classifier(_trained.path / "classifiers" / "v1").predict(given(ROWS))
    assert found.to_dict("records") == read_jsonl(tmp_path / "out.jsonl")


def test_predict_takes_texts_keeps_an_index_and_warns(_trained):
    classifier = load_classifier(_trained.path)
    with pytest.warns(UserWarning, match="lack a question"):
        assert classifier.predict(["studies " * 4, "", ""])["cites"].tolist() == [1, 0, 0]
    assert list(classifier.predict(pd.DataFrame(ROWS, list("edcba"))).index) == list("edcba")
    assert "cites_prob" in classifier.predict([])
    for bad, message in [("text", "in a list"), ([1], "Row 0"), ([{"a": 1}], "missing column")]:
        with pytest.raises(WorkbenchError, match=message):
            classifier.predict(bad)


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
def test_a_file_keeps_its_own_columns_and_none_passes_for_a_label(_trained, tmp_path, suffix):
    rows = [row | {"cites": "mine", "seed": n or None} for n, row in enumerate(ROWS)]
    source, output = write_jsonl(tmp_path / "in.jsonl", rows), tmp_path / f"out{suffix}"
    _trained.label(source, output=output, keep_columns=True)
    found = pd.read_parquet(output) if suffix == ".parquet" else pd.DataFrame(read_jsonl(output))
    assert found["cites"].tolist() == [0, 1, 0, 1, 0] and set(found["input_cites"]) == {"mine"}
    assert found["chain"].tolist() == [row["chain"] for row in ROWS]
    assert found["seed"].fillna(0).tolist() == [0, 1, 2, 3, 4]


def test_the_model_card_is_in_the_hubs_form(_trained):
    card = ModelCard.load(_trained.path / "classifiers" / "v1" / "README.md")
    assert card.data.pipeline_tag == "text-classification"
    assert "| cites | Shows cites. |" in card.text and "48 model-labelled chains" in card.text


def test_reading_on_several_cores_changes_nothing(_trained, monkeypatch):
    answers = AnswerModel.load(_trained.path / "classifiers" / "v1" / "answer-model.safetensors")
    chains = exported(_trained, "chains")
    alone = features.describe(chains, answers)
    monkeypatch.setattr(features, "_CHARACTERS_A_PROCESS", 100)
    monkeypatch.setattr(features, "ParsedChain", None)  # In this process only.
    spread = features._describe_on_cores(chains, answers, 2)
    assert all((spread.terms[name] != block).nnz == 0 for name, block in alone.terms.items())
    assert all((spread.numbers[name] == block).all() for name, block in alone.numbers.items())


def column(study, name):
    return [row[name] for row in exported(study, "labels")]


def test_only_retrains_some_and_keeps_the_others_as_they_were(trained):
    cites, hedges = column(trained, "cites_prob"), column(trained, "hedges_prob")
    scores = trained.classifier()["behaviours"]["cites"]["macro_f1"]
    add_ratings(trained, [{"chain_id": "c1", "annotator": "a", "hedges": 1, "cites": 1}])
    done = cli("train", "--only", "hedges", "--shared", "--study", trained.path)
    assert "Kept as they were, with their own scores: cites" in done.stdout, done.stderr
    shutil.rmtree(trained.path / "classifiers" / "v1")
    trained.label()
    assert column(trained, "cites_prob") == pytest.approx(cites, abs=1e-6)
    assert column(trained, "hedges_prob") != hedges
    assert trained.classifier()["behaviours"]["cites"]["macro_f1"] == scores
    assert "train --only" in trained.run()["skipped"]["train"]

    hedges = column(trained, "hedges_prob")
    card = trained.train(only=["cites"], folds=0)
    trained.label()
    assert column(trained, "hedges_prob") == pytest.approx(hedges, abs=1e-6)
    assert list(card["behaviours"]) == ["cites", "hedges"] and trained.report()["figures"]
    with pytest.raises(WorkbenchError, match="no behaviour 'other'"):
        trained.train(only=["other"])


@pytest.mark.parametrize("frozen", ["format-1", "format-3"])
def test_only_keeps_borrowed_behaviours_of_any_format(study, tiny, frozen):
    planted(study, tiny("deberta"), size=90)
    add_chains(study, [chain(200, chain="studies")])
    study.sample(random=80)
    study.use_classifier(ROOT / "tests" / "frozen" / frozen)
    study.label()
    cites = column(study, "cites_prob")
    study.train(only=["hedges"])
    shares = study.prevalence()["overall"]
    assert column(study, "cites_prob") == pytest.approx(cites, abs=1e-5)
    assert shares["hedges"]["estimate"] is not None and study.report()["figures"]
    assert cli("classifiers", "show", "--study", study.path).returncode == 0
