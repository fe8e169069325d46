import numpy as np
import pandas as pd
import pytest
import torch
from helpers import TYPES, copy_of, exported, generated

from workbench.inference.language_model import LanguageModel
from workbench.internals import probe
from workbench.internals.mlp import paper_terms
from workbench.internals.probe_scores import confidences, rare_classes, score_probe
from workbench.study.chains.items import group_splits
from workbench.study.folder import StudyFolder


def prompts_and_states(signal):
    """Each group is two near copies with one answer, which a leaking split would give away."""
    random = np.random.default_rng(0)
    labels = random.choice(3, 500, p=[0.2, 0.3, 0.5])
    states = random.normal(size=(500, 24))
    states[np.arange(500), labels] += signal
    splits = np.array(["train"] * 350 + ["validation"] * 75 + ["test"] * 75)
    frame = pd.DataFrame({"answer": np.array(TYPES)[labels], "split": splits, "correct": "unknown"})
    frame = (
        frame.assign(group=frame.index.astype(str))
        .loc[frame.index.repeat(2)]
        .reset_index(drop=True)
    )
    return frame.assign(chain_id=frame.index), torch.tensor(
        states.repeat(2, 0), dtype=torch.float32
    )


@pytest.mark.slow
@pytest.mark.parametrize("paper_loss", [False, True])
def test_a_planted_signal_is_found_and_shuffled_labels_score_at_chance(paper_loss):
    prompts, states = prompts_and_states(signal=6)
    found = score_probe(states, prompts, 0, paper_loss)
    assert found["fidelity_accuracy"] > 0.97 and found["fidelity_f1"] > 0.97
    assert 0.15 < found["shuffled_f1"] < 0.5
    unknown = (prompts.query("split == 'test'")["answer"] == "unknown").mean()
    assert found["majority_accuracy"] == found["model_accuracy"] == pytest.approx(unknown)
    assert found["probe_accuracy"] == pytest.approx(unknown, abs=0.03)


@pytest.mark.slow
def test_with_no_signal_neither_fidelity_nor_confidence_passes_chance():
    prompts, states = prompts_and_states(signal=0)
    assert score_probe(states, prompts, 0, False)["fidelity_f1"] < 0.45
    assert np.mean(list(confidences(states, prompts, 0, False).values())) < 0.38
    assert np.mean(list(confidences(*prompts_and_states(6)[::-1], 0, False).values())) > 0.9


def test_the_papers_loss_is_least_for_a_constant_output():
    assert paper_terms(torch.tensor([[30.0, -30.0, -30.0]] * 4)) == pytest.approx(0, abs=1e-6)
    assert paper_terms(torch.zeros(1, 3)) == pytest.approx(0.5**2 + 0.5**2)


def test_the_four_layers_are_the_two_highest_the_lowest_and_another():
    activity = np.array([[3, 3], [9, 9], [0, 1], [5, 7], [2, 2], [4, 4]])
    chosen = [probe.choose_layers(activity, seed) for seed in range(20)]
    assert all({1: "high", 3: "high", 2: "low"}.items() < each.items() for each in chosen)
    assert {list(each)[-1] for each in chosen} == {0, 4, 5}
    assert probe.choose_layers(activity[:2], 0) == {1: "high", 0: "high"}


def test_a_rare_class_is_named():
    prompts, _ = prompts_and_states(0)
    kept = prompts[(prompts["answer"] != "stereotype") | (prompts["split"] != "train")]
    assert rare_classes(kept)[0] == ["stereotype"] and not rare_classes(prompts)[0]


def test_the_stage_caches_states_and_fits_once(inside, tmp_path, monkeypatch):
    study = copy_of(inside, tmp_path)
    [first] = study.probe()["runs"]
    assert len(first["rows"]) == 16 and len(first["confidence"]) == 100
    assert sorted(each["role"] for each in first["layers"]) == ["high", "high", "low", "random"]
    splits = pd.Series(group_splits(StudyFolder(study.path)))
    assert splits.value_counts().to_dict() == {"train": 35, "validation": 7, "test": 8}
    assert {(row["training"], row["test"]) for row in first["rows"]} == {(70, 16)}
    assert exported(study, "probes") == [{"run": first["run"]} | row for row in first["rows"]]

    monkeypatch.setattr(LanguageModel, "load_weights", None)
    real, fits = probe.read_states, []
    monkeypatch.setattr(probe, "read_states", lambda *a: fits.append(a[1]) or real(*a))
    [every] = study.probe(all_layers=True)["runs"]
    assert len(every["rows"]) == 20 and all(row in every["rows"] for row in first["rows"])
    assert fits == [each["layer"] for each in every["layers"] if each["role"] is None]


def test_too_few_chains_get_a_message_and_no_number(study, tiny):
    generated(study, tiny("gpt2"), limit=5)
    result = study.probe()
    assert result["runs"][0]["rows"] == [] and "so there is no probe" in result["warnings"][0]
