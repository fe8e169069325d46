import itertools
import random
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import (
    add_chains,
    add_ratings,
    chain,
    configure,
    exported,
    nearly,
    planted,
    read_jsonl,
    reword,
    snapshot,
    use_codebook,
    write_jsonl,
)
from safetensors.torch import load_file
from sklearn.metrics import log_loss

from workbench import Study, WorkbenchError
from workbench.classifiers.encoder import fine_tuning
from workbench.classifiers.encoder.running import SavedEncoder
from workbench.classifiers.labelling.labeller import Labeller
from workbench.classifiers.training import fitting, forecast
from workbench.study.folder import StudyFolder
from workbench.study.settings import TrainSettings


@pytest.mark.parametrize(("family", "shared"), [("deberta", False), ("deberta-v2", True)])
def test_deberta_learns_frozen_and_fine_tuning_lowers_its_loss(study, tiny, family, shared):
    truth = pd.DataFrame(planted(study, tiny(family)))
    # A few wrong ratings leave the loss room to fall.
    wrong = [{"chain_id": f"c{n}", "annotator": "m", **1 - truth.loc[n]} for n in (3, 10, 17)]
    add_ratings(study, wrong, kind="model")
    rated = truth ^ truth.index.isin([3, 10, 17])[:, None]
    losses = []
    for epochs in (0, 3):
        configure(study, train={"lexical_weight": 0, "epochs": epochs, "learning_rate": 1e-4})
        card = study.train(shared=shared, folds=0)
        study.label()
        labels = study.table("labels")
        assert (labels[list(truth)] == truth).mean().min() > 0.7
        losses.append([log_loss(rated[name], labels[f"{name}_prob"]) for name in truth])
    assert np.less(losses[1], losses[0]).all()
    assert (card["mean_macro_f1"], card["trained_on"]) == (None, "model-labelled")
    tuned = {path.stem for path in Path(card["path"]).glob("*.safetensors") if "-" not in path.stem}
    assert tuned == ({"shared"} if shared else {"cites", "hedges"})


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("family", ["deberta", "deberta-v2"])
def test_mixed_precision_trains_float32_weights(study, tiny, family, dtype, monkeypatch):
    """What CUDA does by default. Under plain autocast, DeBERTa's attention overflows."""
    monkeypatch.setattr(fine_tuning, "mixed_precision", lambda device: dtype)
    planted(study, tiny(family), size=16)
    study.train(shared=True, folds=0)
    saved = load_file(study.path / "classifiers" / "v1" / "shared.safetensors")
    start = load_file(tiny(family) / "model.safetensors")
    assert {each.dtype for each in saved.values()} == {torch.float32}
    [name] = [name for name in saved if name.endswith(("q_bias", "query_proj.weight"))]
    assert saved[name].isfinite().all() and not torch.equal(saved[name], start[name].float())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_cuda_trains_in_mixed_precision(study, tiny):
    planted(study, tiny("deberta"), epochs=25)
    card = study.train(shared=True)
    assert card["precision"] != "float32"
    assert card["behaviours"]["cites"]["halves"]["network"]["macro_f1"] > 0.8


def test_an_interrupted_training_resumes_to_the_same_result(rated, tiny, tmp_path, monkeypatch):
    planted(unbroken := Study.create(tmp_path / "unbroken"), tiny("bert"))
    unbroken.train()
    real, calls = fitting.fine_tune, []

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(fitting, "fine_tune", interrupted)
    with pytest.raises(KeyboardInterrupt):
        rated.train()
    assert rated.status()["classifier"] is None
    rated.train()
    # Each of three fits tunes two networks. One is repeated.
    assert len(calls) == 3 * 2 + 1
    files = ["examples.parquet", "lexical-model.safetensors", "fold-1/ensemble-model.safetensors"]
    for file in [*files, "cites.safetensors", "hedges.safetensors"]:
        ours, theirs = (each.path / "classifiers" / "v1" / file for each in (rated, unbroken))
        assert ours.read_bytes() == theirs.read_bytes()


def test_versions_and_the_labels_that_belong_to_them(rated):
    assert rated.train(folds=0)["version"] == "v1"
    assert [rated.label()["labelled"] for _ in range(2)] == [48, 0]
    add_chains(rated, [chain(100)])
    assert rated.label()["labelled"] == 1
    assert rated.train(folds=0, shared=True)["version"] == "v2"
    assert exported(rated, "labels") == []
    rated.label(dtype="bfloat16")
    assert [row["classifier"] for row in exported(rated, "labels")] == ["v2"] * 49
    again = rated.train(folds=0)
    assert (again["version"], again["reused"], rated.label()["labelled"]) == ("v1", True, 0)
    reword(rated, "Shows cites.", "Cites a lot.")
    assert "definition of cites" in rated.label()["warnings"][0]


def test_interrupted_labelling_keeps_what_it_finished(rated, monkeypatch):
    rated.train(folds=0)
    real, calls = Labeller._label, []

    def interrupted(self, batch, tokenised):
        calls.append(len(batch))
        if len(calls) == 2:
            raise KeyboardInterrupt
        return real(self, batch, tokenised)

    monkeypatch.setattr(Labeller, "_label", interrupted)
    with pytest.raises(KeyboardInterrupt):
        rated.label()
    assert rated.label()["already_present"] == calls[0]
    assert (
        len({row["chain_id"] for row in exported(rated, "labels")})
        == len(exported(rated, "labels"))
        == 48
    )


def test_a_file_is_labelled_like_the_corpus_and_leaves_the_study_alone(rated, tmp_path):
    rated.train(folds=0)
    rated.label()
    before = snapshot(rated)
    rows = [*exported(rated, "chains")[::-1], {"chain": "word " * 3000}]
    source, output = write_jsonl(tmp_path / "in.jsonl", rows), tmp_path / "out.jsonl"
    assert rated.label(source, output=output)["unfamiliar"] == 1
    *labels, long = read_jsonl(output)
    assert labels == nearly(exported(rated, "labels")[::-1], 1e-5)
    assert long["unfamiliar"] and not long["truncated"] and snapshot(rated) == before
    with pytest.raises(WorkbenchError, match="would overwrite"):
        rated.label(source, output=source)
    with pytest.raises(WorkbenchError, match="line 2"):
        rated.label(write_jsonl(source, [chain(), {}]), output=output)
    assert len(read_jsonl(output)) == 49


def test_a_behaviour_with_one_class_is_named_with_the_fix(rated):
    def say_no(name):
        add_ratings(rated, [{"chain_id": f"c{n}", "annotator": "a", name: "no"} for n in range(48)])

    say_no("cites")
    card = rated.train(folds=0)
    assert list(card["behaviours"]) == ["hedges"]
    assert "cites has 0 yes and 48 no labels" in " ".join(card["warnings"])
    say_no("hedges")
    before = snapshot(rated)
    with pytest.raises(WorkbenchError, match=r"hedges has 0 yes.*workbench sample"):
        rated.train()
    assert snapshot(rated) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "2 or more"),
        ({"folds": 30}, "Lower --folds"),
        ({"encoder": "/no/such/model"}, "Could not load"),
    ],
)
def test_bad_training_options_change_nothing(rated, options, message):
    before = snapshot(rated)
    with pytest.raises(WorkbenchError, match=message):
        rated.train(**options)
    assert snapshot(rated) == before


def test_the_papers_preset_fine_tunes_seven_encoders_alone(tmp_path, tiny):
    study = Study.create(tmp_path / "study", preset="paper")
    settings = StudyFolder(study.path).settings.train
    assert settings.encoder == "microsoft/deberta-base" and settings.epochs
    planted(study, tiny("deberta"), size=16)
    card = study.train(folds=0)
    assert (card["shared"], card["lexical_weight"]) == (False, 0)
    assert not any(
        Path(card["path"], f"{n}-model.safetensors").exists() for n in ("lexical", "answer")
    )
    assert study.label()["labelled"] == 16


def test_the_lexical_model_alone_loads_no_encoder(study):
    truth = planted(study, "/no/such/model")
    configure(study, train={"lexical_weight": 1})
    assert study.train()["encoder"] == "none"
    study.label()
    assert study.table("labels")["cites"].tolist() == [row["cites"] for row in truth]


@pytest.fixture
def encoded(monkeypatch):
    """The windows that any encoder has read."""
    windows, real = [], SavedEncoder.run

    def watched(*arguments):
        run = real(*arguments)
        return lambda some: windows.extend(some) or run(some)

    monkeypatch.setattr(SavedEncoder, "run", watched)
    return windows


def test_a_frozen_encoder_reads_each_chain_once_for_all_folds(study, tiny, encoded):
    planted(study, tiny("bert"), epochs=0)
    study.train()
    add_chains(study, [chain(100), chain(101)])
    add_ratings(study, [{"chain_id": "c100", "annotator": "m", "cites": 0}], kind="model")
    encoded.clear()
    study.train()
    assert len(encoded) == 1
    study.sample(random=49)
    study.label()
    assert len(encoded) == 1 + 50
    assert study.prevalence()["overall"]["cites"]["estimate"] and len(encoded) == 1 + 50


def test_a_damaged_cache_is_made_again(study, tiny):
    planted(study, tiny("bert"), epochs=0)
    before = study.train()["behaviours"]
    for path in (study.path / "classifiers").glob(".cache/*/*"):
        path.write_bytes(b"cut")
    shutil.rmtree(study.path / "classifiers" / "v1")
    assert study.train()["behaviours"] == before


def test_three_positives_in_noise_never_mark_much_of_the_corpus(study, tiny):
    use_codebook(study, "rare")
    configure(study, train={"encoder": str(tiny("bert")), "lexical_weight": 0})
    draw = random.Random(0)
    add_chains(study, [chain(n, chain="".join(draw.choices("ab c", k=30))) for n in range(260)])
    add_ratings(study, [{"chain_id": f"c{n}", "annotator": "a", "rare": n < 3} for n in range(60)])
    study.train(folds=0)
    study.label()
    assert study.table("labels")["rare"].mean() < 0.15


def test_training_says_early_how_long_it_will_take(monkeypatch, capsys):
    clock = itertools.count(step=60)
    monkeypatch.setattr(forecast, "monotonic", lambda: next(clock))
    advance = forecast.Forecast(24_000, lambda examples: None, TrainSettings())
    for _ in range(20):
        advance(10)
    [line] = capsys.readouterr().err.splitlines()
    assert (
        "about 3.3 hours" in line and "--shared; --folds 0" in line and "train.epochs = 0" in line
    )
    quickest = TrainSettings(encoder="laptop", shared=True, folds=0)
    assert "--" not in forecast.forecast(5000, quickest)
