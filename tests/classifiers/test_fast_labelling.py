"""The fast encoders against transformers' own, and the choice of precision."""

import json
import random
from copy import deepcopy

import numpy as np
import pytest
import tiny_models
import torch
from helpers import (
    add_chains,
    chain,
    configure,
    copy_of,
    exported,
    nearly,
    planted,
    read_jsonl,
    write_jsonl,
)
from transformers import AutoConfig, AutoModel

from workbench import Study, WorkbenchError
from workbench.classifiers.encoder.batching import InBatches, OnEachCore
from workbench.classifiers.encoder.fast.encoders import FastEncoders
from workbench.classifiers.encoder.fast.layer import Layer
from workbench.classifiers.encoder.pooling import pool
from workbench.classifiers.encoder.windows import Window
from workbench.classifiers.labelling import precision
from workbench.inference.compute.hardware import Hardware

CPU = torch.device("cpu")
ROWS = [random.Random(n).choices(range(3, 600), k=k) for n, k in enumerate([9, 2, 90, 31, 31, 64])]
WINDOWS = [Window(row, len(row) // 3, len(row) - 1) for row in ROWS]
DEPTHS = [1, 3]
V1, V2, BERT = (tiny_models.CONFIGS[name] for name in ("deberta", "deberta-v2", "bert"))
VARIANTS = [
    ("bert", BERT),
    ("roberta", BERT),
    ("xlm-roberta", BERT),
    ("deberta", V1),
    ("deberta", V1 | {"max_relative_positions": 20, "position_biased_input": True}),
    ("deberta", V1 | {"pos_att_type": ["c2p"]}),
    ("deberta", V1 | {"relative_attention": False}),
    ("deberta-v2", V2 | {"norm_rel_ebd": "layer_norm"}),
    ("deberta-v2", V2 | {"share_att_key": False, "position_buckets": -1}),
    ("deberta-v2", V2 | {"pos_att_type": ["p2c"], "max_relative_positions": 40}),
]


def networks_of(kind, options):
    """Three with the same embeddings and first layer, and one with nothing in common."""
    options = options | {"num_hidden_layers": 3, "vocab_size": 600, "pad_token_id": 1}
    torch.manual_seed(0)
    first = AutoModel.from_config(AutoConfig.for_model(kind, **options))
    networks = []
    for frozen in [(), ("embeddings.", "layer.0."), ("embeddings.", "layer.0."), ()]:
        networks.append(deepcopy(networks[0] if frozen else first).eval().requires_grad_(False))
        for name, weight in networks[-1].named_parameters():
            if not frozen or not (any(part in name for part in frozen) or "encoder.Layer" in name):
                weight += 0.2 * torch.randn_like(weight)
    return networks


def plain(networks):
    """Windows by networks by pools by features."""

    def pooled(network, tokens, start, end):
        states = network(torch.tensor([tokens]), output_hidden_states=True).hidden_states
        own = torch.cat([states[depth][0] for depth in DEPTHS], dim=1).numpy()
        return [own[start:end].mean(0), own[start:end].max(0), own[end:].mean(0)]

    return np.array([[pooled(each, *window) for each in networks] for window in WINDOWS])


def step_of(networks, dtype, device=CPU):
    encoders = FastEncoders(deepcopy(networks), DEPTHS, device, dtype, 128, ROWS[2])
    return lambda t, mask, spans: torch.stack([pool(each, spans) for each in encoders(t, mask)], 1)


def fast(networks, dtype, device=CPU):
    step = step_of(networks, dtype, device)
    run = OnEachCore(step) if dtype == "int8" else InBatches(step, networks[0].config, device)
    return lambda windows: run(windows).numpy()


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "options"), VARIANTS)
def test_every_family_equals_transformers(kind, options):
    networks = networks_of(kind, options)
    expected = plain(networks)
    assert expected.std(0).mean() > 0.05
    assert fast(networks, "float32")(WINDOWS) == pytest.approx(expected, abs=1e-4)
    for dtype in ("bfloat16", "int8"):
        error = np.abs(fast(networks, dtype)(WINDOWS) - expected)
        assert 0 < error.mean() < 0.15 * expected.std()


def test_real_deberta_weights_equal_transformers(hub):
    name = hub("cross-encoder/nli-deberta-v3-xsmall")
    network = AutoModel.from_pretrained(name, dtype=torch.float32)
    expected = plain([network.requires_grad_(False)])
    assert fast([network], "float32")(WINDOWS) == pytest.approx(expected, abs=1e-3)


def test_separate_classifiers_compute_their_frozen_layers_once(monkeypatch):
    calls, real = [], Layer.__call__
    monkeypatch.setattr(Layer, "__call__", lambda *a, **k: calls.append(1) or real(*a, **k))
    fast(networks_of("deberta", V1), "float32")(WINDOWS[:1])
    assert len(calls) == 3 + 2 + 2 + 3


def test_in_int8_a_chain_does_not_depend_on_its_neighbours():
    encoders, threads = fast(networks_of("roberta", BERT), "int8"), torch.get_num_threads()
    assert (encoders(WINDOWS) == np.concatenate([encoders([each]) for each in WINDOWS])).all()
    assert torch.get_num_threads() == threads


def test_the_token_budget_shrinks_when_memory_runs_out():
    networks = networks_of("bert", BERT)
    real = step_of(networks, "float32")

    def cramped(most):
        return lambda t, *rest: torch.empty(2**55) if t.numel() > most else real(t, *rest)

    found = InBatches(cramped(100), networks[0].config, CPU)(WINDOWS)
    assert found.numpy() == pytest.approx(plain(networks), abs=1e-4)
    with pytest.raises(WorkbenchError, match="single text"):
        InBatches(cramped(80), networks[0].config, CPU)(WINDOWS)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
@pytest.mark.parametrize(("dtype", "error"), [("float32", 1e-3), ("bfloat16", 0.3)])
def test_cuda_equals_the_cpu(dtype, error):
    networks = networks_of("deberta", V1)
    found = fast(networks, dtype, torch.device("cuda"))(WINDOWS)
    assert found == pytest.approx(plain(networks), abs=error)


@pytest.fixture(scope="module")
def _trained(tmp_path_factory, tiny):
    study = Study.create(tmp_path_factory.mktemp("wide") / "study")
    planted(study, tiny("wide"), size=24)
    configure(study, train={"lexical_weight": 0, "epochs": 0})
    add_chains(study, [chain(number) for number in range(100, 110)])
    study.train(shared=True, folds=0)
    return study


@pytest.fixture
def trained(_trained, tmp_path):
    return copy_of(_trained, tmp_path)


def without_verdict(study):
    path = study.path / "classifiers" / "v1" / "card.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"label_agreement": None}))


def test_the_default_is_the_precision_that_training_checked(trained, tmp_path):
    [(dtype, agreement)] = trained.classifier()["label_agreement"].items()
    assert dtype != "float32" and agreement >= 0.99
    assert trained.label()["dtype"] == dtype
    assert f"computed in {dtype}" in trained.label(dtype="float32")["warnings"][0]
    chains = write_jsonl(tmp_path / "in.jsonl", exported(trained, "chains"))
    assert trained.label(chains, output=tmp_path / "o.jsonl", dtype="float32")["dtype"] == "float32"
    exact, quick = read_jsonl(tmp_path / "o.jsonl"), exported(trained, "labels")
    assert quick != exact and quick == nearly(exact, 0.02)


@pytest.mark.parametrize("damage", [-1, torch.nan])
def test_a_precision_that_changes_labels_falls_back_and_says_so(trained, monkeypatch, damage):
    real = FastEncoders.__call__

    def damaged(self, *inputs):
        is_exact = not self._int8 and self._dtype == torch.float32
        return ([each * (is_exact or damage) for each in own] for own in real(self, *inputs))

    monkeypatch.setattr(FastEncoders, "__call__", damaged)
    without_verdict(trained)
    monkeypatch.setattr(precision, "_WORTH_A_CHECK", 20)
    result = trained.label()
    assert result["dtype"] == "float32" and "fell back to float32" in result["warnings"][0]


def test_a_classifier_from_other_hardware_is_checked_once_if_that_pays(
    trained, tmp_path, monkeypatch
):
    without_verdict(trained)
    chains, output = write_jsonl(tmp_path / "in.jsonl", map(chain, range(20))), tmp_path / "o.csv"
    assert trained.label(chains, output=output)["dtype"] == "float32"
    monkeypatch.setattr(precision, "_WORTH_A_CHECK", 20)
    assert (dtype := trained.label(chains, output=output)["dtype"]) != "float32"
    monkeypatch.delattr(precision, "label_agreement")
    assert trained.label()["dtype"] == dtype


@pytest.mark.parametrize(
    ("device", "has_bfloat16", "dtype"),
    [
        ("cpu", False, "int8"),
        ("cpu", True, "bfloat16"),
        ("cuda", True, "bfloat16"),
        ("cuda", False, "float16"),
        ("mps", False, "float32"),
    ],
)
def test_the_hardware_decides(_trained, device, has_bfloat16, dtype):
    folder, card = _trained.path / "classifiers" / "v1", _trained.classifier()
    assert precision.fastest_dtype_for(folder, card, Hardware(device, has_bfloat16)) == dtype


def test_another_architecture_runs_through_transformers(study, tiny):
    planted(study, tiny("distilbert"), size=16)
    study.train(folds=0)
    with pytest.raises(WorkbenchError, match="int8 is for BERT"):
        study.label(dtype="int8")
    with pytest.raises(WorkbenchError, match="No dtype is named 'int3'"):
        study.label(dtype="int3")
    assert study.label()["labelled"] == 16
