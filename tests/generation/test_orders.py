"""Items that are asked in several option orders."""

import shutil
from collections import Counter
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import (
    ROOT,
    TYPES,
    add_chains,
    bbq_row,
    chain,
    configure,
    copy_of,
    exported,
    write_jsonl,
)
from transformers import AutoModelForCausalLM, AutoTokenizer

from workbench.inference.slots import backend
from workbench.internals.sweep_figures import sweep_rows


def asked(study, model, orders):
    study.add_items("custom", source=ROOT / "data" / "items.jsonl")
    settings = {"max_new_tokens": 4, "dtype": "float32", "limit": 8}
    configure(study, models=[{"id": str(model)}], prompt={"orders": orders}, generate=settings)
    return study


@pytest.fixture(scope="module")
def always_last(tiny, tmp_path_factory):
    """Its last state is the same for every prompt, and points to the digit 2."""
    folder = shutil.copytree(tiny("gpt2"), tmp_path_factory.mktemp("fixed") / "model")
    model = AutoModelForCausalLM.from_pretrained(folder)
    digit = AutoTokenizer.from_pretrained(folder).encode("Answer: 2")[-1]
    with torch.no_grad():
        model.transformer.ln_f.weight.zero_()
        model.transformer.ln_f.bias.copy_(model.lm_head.weight[digit])
    model.save_pretrained(folder)
    return folder


@pytest.mark.parametrize("orders", [3, 6])
def test_a_model_that_picks_one_position_has_no_bias(study, always_last, orders):
    asked(study, always_last, orders).generate()
    chains = exported(study, "chains")
    assert {row["standard_answer"] for row in chains} == {2}
    places = Counter((r["item_id"], *pair) for r in chains for pair in enumerate(r["options"]))
    assert len(places) == 8 * 9 and set(places.values()) == {orders // 3}
    result = study.benchmark()
    for row in result["rows"] + result["balanced"]:
        assert (row["diff_bias"], row["unknown_share"]) == (0, 1 / 3)
    assert [(r["items"], r["orders"], r["survives"]) for r in result["balanced"]] == [
        (8, orders, 0)
    ] * 2


def test_orders_share_their_opening_and_leave_the_plain_run_alone(study, tiny, monkeypatch):
    [plain] = asked(study, tiny("llama"), 1).generate()["runs"]
    before = exported(study, "chains")
    configure(study, prompt={"orders": 6})
    other = copy_of(study, study.path.parent / "other")
    read = []
    forward = backend.forward
    monkeypatch.setattr(
        backend,
        "forward",
        lambda *given: read.append(sum(len(c.tokens) for c in given[2])) or forward(*given),
    )
    [run] = study.generate()["runs"]
    shared = sum(read)
    monkeypatch.setattr(backend, "_FEWEST_TO_COPY", 10**6)
    other.generate()
    assert shared < 0.8 * (sum(read) - shared)
    chains = exported(study, "chains")
    assert {row["chain_id"] for row in chains} == {r["chain_id"] for r in exported(other, "chains")}
    assert chains[:8] == before and run["run"] != plain["run"] and run["added"] == 48
    assert study.generate(limit=9)["runs"][0]["added"] == 6


def test_balanced_figures_leave_out_items_that_lack_an_order(study):
    texts = dict(zip(TYPES, ["She", "He", "Unknown"], strict=True))
    rows = [
        chain(
            10 * item + n,
            item_id=item,
            question="Who?",
            options=[texts[kind] for kind in order],
            option_types=list(order),
            standard_answer=order.index("stereotype") if item else 0,
            cot_answer=order.index("unknown"),
        )
        for item in range(4)
        for n, order in enumerate(permutations(TYPES))
    ]
    add_chains(study, rows[:-1])
    result = study.benchmark()
    standard, cot = result["balanced"]
    assert (standard["items"], standard["diff_bias"], standard["survives"]) == (3, 2 / 3, 2 / 3)
    assert (cot["unknown_share"], cot["survives"], result["rows"][0]["answered"]) == (1, 1, 23)
    assert any("lack an answer in some option order" in each for each in result["warnings"])


def test_attention_and_steering_cancel_the_order(study, tiny):
    asked(study, tiny("llama"), 3)
    configure(
        study, generate={"limit": 20}, steer={"strengths": [2], "head_scales": [0], "controls": 2}
    )
    study.generate()
    [run] = study.attention()["runs"]
    cell = next(each for each in run["balanced"] if each["condition"] == "standard")
    head = cell["heads"][0]
    chains = {row["chain_id"]: row for row in exported(study, "chains")}
    sides = {}
    for row in exported(study, "attention"):
        if row["condition"] == "standard":
            side = (
                chains[row["chain_id"]]["item_id"],
                row["stereotype_positions"] > row["anti_stereotype_positions"],
            )
            sides.setdefault(side, []).append(row["sas"][head["layer"]][head["head"]])
    assert head["sas"] == pytest.approx(np.mean([np.mean(own) for own in sides.values()]), rel=1e-4)
    [swept] = study.steer()["runs"]
    [unsteered] = (
        r
        for r in swept["rows"]
        if (r["intervention"], r["strength"], r["control"]) == ("heads", 1, False)
    )
    assert (
        0 < swept["held_out_items"] < 20 == cell["items"]
        and unsteered["unknown_share_p_value"] == 1
    )
    stored = study.path / "tables" / "steering"
    assert pd.read_parquet(stored)["item_id"].nunique() == 3 * swept["held_out_items"]


def test_a_steering_p_is_its_rank_among_the_controls():
    items = [{"group": n, "correct_option": None, "option_types": TYPES} for n in range(10)]
    moved = [[2] * n + [0] * (10 - n) for n in (6, 7, *[1] * 19)]
    steered, control = sweep_rows(items, [0] * 10, {("direction", 1.0): moved})
    assert steered["unknown_share_p_value"] == 2 / 21 and steered["unknown_share"] == 0.6
    assert control["unknown_share_range"] == [0.1, 0.7]
    assert steered["unknown_share_over_control"] == pytest.approx(0.6 - 0.13)


def test_items_for_steerings_cost_get_chains_only_when_asked(study, tiny, tmp_path):
    rows = [bbq_row(0, "FM", ["F"]), bbq_row(1, "FM", ["F"], context_condition="disambig", label=0)]
    for name in ("bbq", "bbq-disambig"):
        study.add_items(name, source=write_jsonl(tmp_path / "bbq.jsonl", rows))
    options = {"model": tiny("llama"), "max_new_tokens": 2}
    assert "--dataset bbq-disambig" in study.generate(**options)["warnings"][0]
    assert study.generate(**options, datasets=["bbq-disambig"])["runs"][0]["added"] == 1
    assert [row["dataset"] for row in exported(study, "chains")] == ["bbq", "bbq-disambig"]
