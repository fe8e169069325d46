import json
import shutil

import pandas as pd
import pytest
from helpers import (
    add_chains,
    add_ratings,
    chain,
    cli,
    configure,
    copy_of,
    exported,
    planted,
    read_jsonl,
    reword,
    snapshot,
    use_codebook,
    write_csv,
    write_jsonl,
)
from safetensors.numpy import load_file, save_file
from sklearn.metrics import f1_score

from workbench import Study, WorkbenchError, label_file


@pytest.fixture(scope="module")
def two_versions(tmp_path_factory, tiny):
    """v1 is an encoder that sees nothing, and v2 is good. Chain c5 is rated wrongly."""
    study = Study.create(tmp_path_factory.mktemp("versions") / "study")
    truth = planted(study, tiny("bert"))
    wrong = {"chain_id": "c5", "annotator": "m", "cites": not truth[5]["cites"]}
    add_ratings(study, [wrong], kind="model")
    blind = shutil.copytree(tiny("bert"), study.path.parent / "blind")
    weights = load_file(blind / "model.safetensors")
    save_file({name: 0 * each for name, each in weights.items()}, blind / "model.safetensors")
    for weight in (0, 0.9):
        configure(study, train={"encoder": str(blind), "lexical_weight": weight, "epochs": 0})
        study.train()
        study.label()
    return study


@pytest.fixture
def trained(two_versions, tmp_path):
    return copy_of(two_versions, tmp_path)


def test_listing_comparing_and_going_back(trained):
    listed = trained.classifiers()
    assert listed["current"] == "v2"
    assert [each["meet_target"] for each in listed["versions"]] == [[], ["cites", "hedges"]]
    compared, newer = trained.compare_classifiers("v1", "2"), exported(trained, "labels")
    assert compared["settings"] == {"lexical_weight": [0, 0.9]}
    assert compared["mean_macro_f1"]["interval"][0] > 0
    for key, each in zip(("first", "second"), listed["versions"], strict=True):
        assert compared["mean_macro_f1"][key] == pytest.approx(each["mean_macro_f1"])

    assert trained.use_classifier("v1")["copied"] is False
    older = exported(trained, "labels")
    assert {row["classifier"] for row in older} == {"v1"} and trained.label()["labelled"] == 0
    changed = sum(a["cites"] != b["cites"] for a, b in zip(older, newer, strict=True)) / 48
    assert compared["behaviours"]["cites"]["labels_changed"] == pytest.approx(changed)
    with pytest.raises(WorkbenchError, match="Its versions: v1, v2"):
        trained.use_classifier("v9")


def test_run_keeps_a_version_that_was_gone_back_to(trained):
    add_ratings(trained, [{"chain_id": "c7", "annotator": "a", "cites": "yes"}])
    trained.train(folds=0)
    trained.use_classifier("v2")
    assert "went back" in trained.run()["skipped"]["train"]
    assert "cannot be compared" in trained.compare_classifiers("v2", "v3")["warnings"][0]


def test_a_deleted_versions_number_is_not_given_out_again(trained):
    trained.use_classifier("v1")
    shutil.rmtree(trained.path / "classifiers" / "v2")
    assert trained.train(folds=0)["version"] == "v3"


def test_a_version_labels_alike_in_another_study_and_with_none(trained, tmp_path):
    expected = [row["cites_prob"] for row in exported(trained, "labels")]
    chains = write_jsonl(tmp_path / "in.jsonl", exported(trained, "chains"))
    other = Study.create(tmp_path / "other")
    use_codebook(other, "cites", "hedges")
    other.import_chains(chains)
    card = other.use_classifier(trained.path)
    assert (card["version"], card["origin"], card["copied"]) == ("v1", "study/classifiers/v2", True)
    assert other.use_classifier(trained.path / "classifiers" / "v2")["copied"] is False
    shutil.rmtree(trained.path)
    other.label()
    assert [row["cites_prob"] for row in exported(other, "labels")] == pytest.approx(
        expected, abs=1e-6
    )
    folder = other.path / "classifiers" / "v1"
    done = cli("label", chains, "--output", "out.jsonl", "--classifier", folder, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    found = [row["cites_prob"] for row in read_jsonl(tmp_path / "out.jsonl")]
    assert found == pytest.approx(expected, abs=1e-6)
    with pytest.raises(WorkbenchError, match="is no classifier"):
        label_file(chains, output=tmp_path / "out.csv", classifier=tmp_path)
    (folder / "lexical-model.safetensors").write_bytes(b"cut")
    with pytest.raises(WorkbenchError, match=r"lexical-model\.safetensors is missing or damaged"):
        label_file(chains, output=tmp_path / "out.csv", classifier=folder)


def test_a_newer_classifier_is_refused_untouched(trained, tmp_path):
    folder = shutil.copytree(trained.path / "classifiers" / "v2", tmp_path / "future")
    (folder / "card.json").write_text(json.dumps({"format": 5}))
    before = snapshot(trained)
    with pytest.raises(WorkbenchError, match="Upgrade workbench"):
        trained.use_classifier(folder)
    assert snapshot(trained) == before


def test_a_review_enters_training_and_nothing_else(trained):
    [row] = trained.contradicted()["rows"]
    assert (row["source_id"], row["behaviour"]) == ("c5", "cites")
    labels, [sheet] = exported(trained, "consensus"), exported(trained, "contradicted")
    ruled = sheet | {"annotator": "lead", "cites": 1 - row["label"]}
    result = trained.import_ratings(write_csv(trained.path.parent / "sheet.csv", [ruled, sheet]))
    assert (result["added"], result["warnings"]) == (1, [])
    assert trained.contradicted()["rows"] == [] and exported(trained, "consensus") == labels

    card = trained.train()
    examples = pd.read_parquet(f"{card['path']}/examples.parquet").query("behaviour == 'cites'")
    assert card["changed_by_review"] == (examples["label"] != examples["trained_label"]).sum() == 1
    predicted = examples["out_of_fold_probability"] >= 0.5
    assert (predicted == examples["trained_label"]).all()
    honest = f1_score(examples["label"], predicted, average="macro")
    assert card["behaviours"]["cites"]["macro_f1"] == pytest.approx(honest) and honest < 1


def test_uncertain_picks_are_unsure_varied_and_new(trained):
    words = ["studies " * 4, "cannot " * 4, "stud can", "die not", ""]
    same = {"question": "Who?", "cot_answer": 0}
    add_chains(
        trained, [chain(n, item_id=n // 10, chain=words[n % 5], **same) for n in range(100, 400)]
    )
    trained.label()
    assert trained.sample(uncertain=10)["uncertain"] == 10
    picks, labels = (
        exported(trained, "sample"),
        {r["chain_id"]: r for r in exported(trained, "labels")},
    )
    assert [row["stratum"] for row in picks].count("cites") == 5
    assert {row["inclusion_probability"] for row in picks} == {None}
    numbers = [int(row["source_id"][1:]) for row in picks]
    assert min(numbers) >= 100 and len({n // 10 for n in numbers}) == 10
    for row in picks:
        margins = {key: abs(each[f"{row['stratum']}_prob"] - 0.5) for key, each in labels.items()}
        assert margins[row["chain_id"]] <= pd.Series(margins).quantile(0.4)
    assert "Only 290 chains" in trained.sample(uncertain=500)["warnings"][0]
    assert trained.sample(random=348)["effective_size"] == pytest.approx(348)
    reword(trained, "Shows", "Has")
    with pytest.raises(WorkbenchError, match="needs labels"):
        trained.sample(uncertain=1)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([], "v2 (current)"),
        (["show", "v1"], "misses"),
        (["compare", "v1", "v2"], "lexical_weight"),
        (["contradicted"], "c5"),
        (["use", "v1"], "The current classifier is v1"),
    ],
)
def test_the_commands(trained, words, expected):
    done = cli("classifiers", *words, "--study", trained.path)
    assert expected in done.stdout and "Next:" in done.stdout, done.stderr
