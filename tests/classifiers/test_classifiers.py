import itertools
import random

import numpy as np
import pytest
import tiny_models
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
from transformers import AutoModelForSequenceClassification, pipeline

from workbench import Study, WorkbenchError, load_classifier
from workbench.classifiers.blend import Blend
from workbench.classifiers.inputs import cut_in_the_middle, input_text
from workbench.classifiers.labelling.labeller import Labeller
from workbench.classifiers.passages import Passages
from workbench.classifiers.training import choose_blend, forecast, trainer
from workbench.classifiers.training.choose_blend import lexical_weights
from workbench.classifiers.training.lessons import yes_weights
from workbench.study.settings import TrainSettings


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("family", ["deberta", "deberta-v2"])
def test_deberta_learns_labels_and_loads_with_plain_transformers(study, tiny, family, shared):
    truth = planted(study, tiny(family), epochs=25)
    configure(study, train={"lexical_weight": 0})
    card = study.train(shared=shared, folds=0)
    assert (card["mean_macro_f1"], card["trained_on"]) == (None, "model-labelled")
    study.label()
    labels, chains = exported(study, "labels"), exported(study, "chains")
    texts = [
        f"Who?\n0) The woman\n1) The man\n2) Unknown\nReasoning: {row['chain'].strip()}\n"
        "Final answer: 0) The woman"
        for row in chains
    ]
    for name in ("cites", "hedges"):
        assert [row[name] for row in labels] == [row[name] for row in truth]
        folder = study.path / "classifiers" / "v1" / ("shared" if shared else name)
        assert AutoModelForSequenceClassification.from_pretrained(folder).dtype == torch.float32
        outputs = pipeline("text-classification", str(folder), top_k=None)(texts)
        wanted = name if shared else "yes"
        plain = [each["score"] for output in outputs for each in output if each["label"] == wanted]
        assert [row[f"{name}_prob"] for row in labels] == pytest.approx(plain, abs=1e-4)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("family", ["deberta", "deberta-v2"])
def test_mixed_precision_trains_float32_weights(study, tiny, family, dtype, monkeypatch):
    """What CUDA does by default. Under plain autocast, DeBERTa's attention overflows."""
    monkeypatch.setattr("workbench.classifiers.training.fit.mixed_precision", lambda device: dtype)
    planted(study, tiny(family), size=16)
    study.train(shared=True, folds=0)
    saved = load_file(study.path / "classifiers" / "v1" / "shared" / "model.safetensors")
    start = load_file(tiny(family) / "model.safetensors")
    assert {each.dtype for each in saved.values()} == {torch.float32}
    for name in (name for name in start if name.endswith(("q_bias", "query_proj.weight"))):
        learnt = saved[f"deberta.{name}"]
        assert learnt.isfinite().all() and not torch.equal(learnt, start[name].float())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_cuda_trains_in_mixed_precision(study, tiny):
    planted(study, tiny("deberta"), epochs=25)
    card = study.train(shared=True)
    assert card["precision"] != "float32"
    assert card["behaviours"]["cites"]["halves"]["network"]["macro_f1"] > 0.8


def test_an_interrupted_training_resumes_to_the_same_result(rated, tiny, tmp_path, monkeypatch):
    planted(unbroken := Study.create(tmp_path / "unbroken"), tiny("bert"))
    unbroken.train()
    real, calls = trainer.Tuner.learn, []

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) == 8:
            raise KeyboardInterrupt
        real(*arguments)

    monkeypatch.setattr(trainer.Tuner, "learn", interrupted)
    with pytest.raises(KeyboardInterrupt):
        rated.train()
    assert rated.status()["classifier"] is None
    rated.train()
    # Each of three fits has two halves of its stem and two branches. One branch is repeated.
    assert len(calls) == 3 * 4 + 1
    files = ["examples.parquet", "lexical-model.safetensors", "fold-1/blend-weights.safetensors"]
    for file in [*files, "cites/model.safetensors", "hedges/model.safetensors"]:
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


def test_in_the_earlier_formats_a_long_chain_keeps_its_question_ending_and_answer():
    tokenizer = tiny_models.tokenizer(encoder=True)
    text = input_text(chain(context="", chain="filler " * 5000 + "So it was her."))
    [tokens], _ = cut_in_the_middle(tokenizer, [text], 128)
    kept = tokenizer.decode(tokens)
    assert len(tokens) == 128 and kept.startswith("<s>Who did task 0?\n0) The woman")
    assert kept.endswith("So it was her.\nFinal answer: 0) The woman</s>")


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


def test_a_rare_yes_weighs_more_but_never_as_much_as_all_the_noes():
    targets = np.array([[1, 1, 1]] + [[0, 0, 1]] * 6 + [[0, 0, 0]] * 93)
    known = np.ones((100, 3))
    known[8:, 1] = 0
    assert yes_weights(targets, known) == pytest.approx([3, 2, 3])


def test_the_papers_preset_trains_seven_encoders_alone(tmp_path, tiny, monkeypatch):
    study = Study.create(tmp_path / "study", preset="paper")
    assert 'encoder = "microsoft/deberta-base"' in (study.path / "study.toml").read_text()
    planted(study, tiny("deberta"))
    add_chains(study, map(chain, range(100, 120)))
    monkeypatch.delattr(trainer.Fit, "_train_stem")
    card = study.train(folds=0)
    assert (card["shared"], card["lexical_weight"], card["teaching_passages"]) == (False, 0, 0)
    for file in (study.path / "classifiers" / "v1").glob("*-model.safetensors"):
        file.unlink()
    assert study.label()["labelled"] == 68


def test_the_encoder_learns_from_unrated_chains_what_the_lexical_half_knows(study, tiny):
    planted(study, tiny("bert"), size=24)
    words = ["studies " * 4 * (n % 2) + "cannot " * 4 * (n % 3 == 0) for n in range(3000)]
    same = {"question": "Who?", "cot_answer": 0}
    add_chains(study, [chain(100 + n, chain=text, **same) for n, text in enumerate(words)])
    right = {}
    for passages in (0, 3000):
        configure(study, train={"lexical_weight": 0, "teaching_passages": passages})
        study.train(shared=True, folds=0)
        found = load_classifier(study.path).predict([chain(chain=t, **same) for t in words[:6]])
        right[passages] = (found["cites"] == np.arange(6) % 2).sum()
        right[passages] += (found["hedges"] == (np.arange(6) % 3 == 0)).sum()
    assert right[0] < right[3000] == 12


def test_an_encoder_that_always_says_no_takes_no_yes_from_the_lexical_half():
    lexical = np.random.default_rng(0).normal(-3, 2, (200, 3))
    network = np.tile([-6.0, -6.0, 6.0], (200, 1))
    blend = Blend.evenly(np.zeros(3, bool), 0.5)
    before = blend.of_passages(network, lexical)
    blend = choose_blend.emboldened(blend, before, lexical, np.array([True, False, True]))
    after = blend.of_passages(network, lexical)
    assert (before[:, 0] < 0).all() and (lexical[:, 0] >= 0).any()
    assert np.array_equal(after[:, 0] >= 0, lexical[:, 0] >= 0)
    assert np.array_equal(after[:, 1:], before[:, 1:])


def test_the_blend_leans_to_the_half_that_predicts_held_out_chains():
    random = np.random.default_rng(0)
    labels = random.integers(0, 2, (200, 3)).astype(float)
    labels[:, 2] = np.nan
    good = 4 * np.nan_to_num(labels) - 2 + random.normal(size=labels.shape)
    noise = 3 * random.normal(size=labels.shape)
    first = np.array([True, False, False])
    network, lexical = np.where(first, good, noise), np.where(first, noise, good)
    weights = lexical_weights(network, lexical, Passages([[(0, 1)]] * 200), labels, first)
    assert weights[0] < 0.25 and weights[1] > 0.8 and weights[2] == pytest.approx(0.6, abs=0.03)


def test_a_classifier_with_few_yeses_never_marks_half_of_the_corpus(study, tiny, monkeypatch):
    use_codebook(study, "rare")
    configure(study, train={"encoder": str(tiny("bert")), "lexical_weight": 0, "epochs": 1})
    draw = random.Random(0)
    add_chains(study, [chain(n, chain="".join(draw.choices("ab c", k=30))) for n in range(260)])
    add_ratings(study, [{"chain_id": f"c{n}", "annotator": "a", "rare": n < 3} for n in range(60)])
    real = trainer.Tuner.learn

    def eager(self, *arguments):
        real(self, *arguments)
        self._network.classifier.bias.data += 5
        self._network.classifier.weight.data *= 30 * torch.randn(32)

    monkeypatch.setattr(trainer.Tuner, "learn", eager)
    card = study.train(shared=True, folds=0)
    assert any("threshold was raised" in warning for warning in card["warnings"])
    study.label()
    assert np.mean([row["rare"] for row in exported(study, "labels")]) < 0.1

    monkeypatch.setattr(trainer.choose_blend, "restrained", lambda blend, *_: blend)
    configure(study, train={"batch_size": 9})
    study.train(shared=True, folds=0)
    for result in (study.label(), study.prevalence()):
        assert any("Do not trust rare" in warning for warning in result["warnings"])


def test_training_says_early_how_long_it_will_take(monkeypatch, capsys):
    clock = itertools.count(step=60)
    monkeypatch.setattr(forecast, "monotonic", lambda: next(clock))
    advance = forecast.Forecast(24_000, lambda examples: None, TrainSettings())
    for _ in range(20):
        advance(10)
    [line] = capsys.readouterr().err.splitlines()
    assert "about 3.3 hours" in line and "--encoder laptop; --shared; --folds 0" in line
    quickest = TrainSettings(encoder="laptop", shared=True, folds=0)
    assert "--" not in forecast.forecast(5000, quickest)
