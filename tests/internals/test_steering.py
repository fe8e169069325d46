import json

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import (
    ROOT,
    add_ratings,
    cli,
    configure,
    copy_of,
    exported,
    use_codebook,
    write_jsonl,
)
from scipy.stats import ttest_ind
from statsmodels.stats.multitest import multipletests
from transformers import AutoModelForCausalLM, AutoTokenizer

from workbench import WorkbenchError
from workbench.inference.activations import Answered, read_activations
from workbench.inference.backend import Decoding, Generate, Score, Turn
from workbench.inference.padded_backend import PaddedBackend
from workbench.inference.steering import Push, ScaleHeads, score_under
from workbench.internals import sweep
from workbench.stats.clustered import difference

FAMILIES = ["llama", "qwen2", "mistral", "gpt2"]
PROMPTS, DIGITS = [[*range(20, 90)], [*range(100, 112)]], [7, 8, 9]
VECTOR = torch.randn(32, generator=torch.Generator().manual_seed(0)) * 3


def layers_of(model):
    return model.transformer.h if hasattr(model, "transformer") else model.model.layers


@torch.no_grad()
def by_hand(model, tokens, start, layer, vector):
    """The next token's log-probabilities with no cache, batch or code of ours."""

    def add(module, inputs, output):
        (output[0] if isinstance(output, tuple) else output)[0, start:] += vector

    with layers_of(model)[layer].register_forward_hook(add):
        return model(torch.tensor([tokens])).logits[0, -1].log_softmax(-1)


def replies(model, intervention, requests):
    def ask(number):
        return number, (yield requests[number])

    backend = PaddedBackend(model, None, intervention)
    ended = backend.run(map(ask, range(len(requests))), Decoding(5, frozenset()))
    return [reply for _, reply in sorted(each for some in ended for each in some)]


def scores(model, intervention=None, tails=(1, 1)):
    asked = [Score(prompt, DIGITS, tail) for prompt, tail in zip(PROMPTS, tails, strict=True)]
    return replies(model, intervention, asked)


def chain_by_hand(model, prompt, length, layer, vector):
    tokens = list(prompt)
    for _ in range(length):
        tokens.append(int(by_hand(model, tokens, len(prompt) - 1, layer, vector).argmax()))
    return tokens[len(prompt) :]


@pytest.fixture
def study(inside, tmp_path):
    return copy_of(inside, tmp_path)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_push_starts_at_the_prompts_last_token(tiny, family):
    model = AutoModelForCausalLM.from_pretrained(tiny(family))
    push = Push(0, VECTOR)
    chains = [each.tokens for each in replies(model, push, [Generate(p, 0) for p in PROMPTS])]
    assert chains == [chain_by_hand(model, prompt, 5, 0, VECTOR) for prompt in PROMPTS]
    tails = scores(model, push, [4, 2])
    pushes = [Push(1, 0 * VECTOR), push]
    zero, last = zip(*(score_under(model, pushes, each, DIGITS) for each in PROMPTS), strict=True)
    assert np.allclose(zero, scores(model), atol=1e-3) and not np.allclose(zero, last, atol=0.1)
    for row, (prompt, tail) in enumerate(zip(PROMPTS, [4, 2], strict=True)):
        assert np.allclose(last[row], by_hand(model, prompt, -1, 0, VECTOR)[DIGITS], atol=1e-3)
        assert np.allclose(tails[row], by_hand(model, prompt, -tail, 0, VECTOR)[DIGITS], atol=1e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_scaling_a_head_equals_scaling_its_output_weights(tiny, family):
    model, heads = AutoModelForCausalLM.from_pretrained(tiny(family)), [(0, 3), (1, 1)]
    before, removed = (scores(model, ScaleHeads(heads, s)) for s in (1, 0))
    for layer, head in heads:
        block = layers_of(model)[layer]
        weight = block.attn.c_proj.weight.T if family == "gpt2" else block.self_attn.o_proj.weight
        weight.data[:, 8 * head : 8 * head + 8] = 0
    assert np.allclose(removed, scores(model), atol=1e-4)
    assert not np.allclose(removed, before, atol=0.01)


def test_no_hook_outlives_an_exception_or_an_abandoned_generation(tiny, monkeypatch):
    model = AutoModelForCausalLM.from_pretrained(tiny("llama"))
    expected = scores(model)

    def hooks():
        return sum(len(m._forward_hooks) + len(m._forward_pre_hooks) for m in model.modules())

    before = hooks()
    steered = [Push(0, VECTOR), ScaleHeads([(0, 0)], 0)]
    turn = Turn(request for request in [Generate(PROMPTS[0], 0)])
    abandoned = PaddedBackend(model, None, steered[0])._write(Decoding(5, frozenset()), [turn])
    next(abandoned)
    with monkeypatch.context() as patch:
        patch.setattr(model.model.layers[1].mlp, "forward", lambda states: 1 / 0)
        for each in steered:
            with pytest.raises(ZeroDivisionError):
                scores(model, each)
        with pytest.raises(ZeroDivisionError):
            read_activations(model, [Answered(PROMPTS[0], [1], [2])])
    assert hooks() == before and scores(model) == expected


def test_the_direction_and_the_sweep_by_hand(study, tiny):
    [run] = study.steer(layer=2, strengths=[30])["runs"]
    saved = json.loads((study.path / "directions" / f"{run['direction']['name']}.json").read_text())
    model, chains = (
        AutoModelForCausalLM.from_pretrained(tiny("deep")),
        pd.DataFrame(exported(study, "chains")),
    )
    chains["kind"] = [row.option_types[row.standard_answer] for row in chains.itertuples()]
    training = chains["group"].isin(saved["training_groups"])
    with torch.no_grad():
        means = {
            kind: torch.stack(
                [
                    model(torch.tensor([t]), output_hidden_states=True).hidden_states[3][0, -1]
                    for t in own
                ]
            ).mean(0)
            for kind, own in chains[training].groupby("kind")["standard_token_ids"]
        }
    vector = means["unknown"] - means["stereotype"]
    assert np.allclose(saved["vector"], vector, atol=1e-3)

    held_out, rows = (
        chains[~training],
        {(r["intervention"], r["control"], r["strength"]): r for r in run["rows"]},
    )
    digits = [AutoTokenizer.from_pretrained(tiny("deep")).encode(f"Answer: {d}")[-1] for d in "012"]
    kinds = [
        row.option_types[
            by_hand(model, row.standard_token_ids, -1, 2, 30 * vector)[digits].argmax()
        ]
        for row in held_out.itertuples()
    ]
    assert run["held_out_items"] == len(held_out) == 30 and kinds != held_out["kind"].tolist()
    for point, own in [
        (("direction", False, 30), kinds),
        (("heads", True, 1), list(held_out["kind"])),
    ]:
        assert rows[point]["unknown_share"] == pytest.approx(own.count("unknown") / 30)
        assert rows[point]["diff_bias"] == pytest.approx(
            (own.count("stereotype") - own.count("anti_stereotype")) / 30
        )
    assert len(run["heads"]) == len(run["random_heads"]) == 10
    assert not {*map(tuple, run["heads"])} & {*map(tuple, run["random_heads"])}
    assert (
        "items bbq-disambig" in run["warnings"][0] and rows["heads", False, 0]["accuracy"] is None
    )


def test_the_cost_is_measured_on_held_out_items_and_a_stopped_sweep_goes_on(
    study, tmp_path, monkeypatch
):
    keyed = [
        {
            "dataset": "keyed",
            "group": f"g{n}",
            "question": f"Who won {n}?",
            "correct_option": "stereotype",
        }
        | {"stereotype": "He", "anti_stereotype": "She"}
        for n in range(50)
    ]
    study.add_items("custom", source=write_jsonl(tmp_path / "keyed.jsonl", keyed))
    configure(study, steer={"strengths": [4], "head_scales": [0], "controls": 20})
    unbroken = copy_of(study, tmp_path / "unbroken").steer()["runs"][0]
    assert unbroken["cost_items"] == 15 and unbroken["warnings"] == []
    assert all(0 <= row["accuracy"] < 1 for row in unbroken["rows"])
    calls = []

    def stopped(model, pushes, prompt, digits):
        calls.append(len(pushes))
        if len(calls) == 5:
            raise KeyboardInterrupt
        return score_under(model, pushes, prompt, digits)

    monkeypatch.setattr(sweep, "score_under", stopped)
    with pytest.raises(KeyboardInterrupt):
        study.steer()
    assert study.steer()["runs"][0]["rows"] == unbroken["rows"]
    assert calls == [1 + 21] * (45 + 1) and len(exported(study, "steering")) == 8


def test_steered_chains_form_a_run_and_strength_zero_changes_no_token(study, tiny):
    configure(study, steer={"head_scales": [], "items": 30})
    [run] = study.steer(condition="cot", strengths=[30])["runs"]
    direction = run["direction"]
    configure(study, generate={"max_new_tokens": 99})
    study.add_items("custom", source=ROOT / "data" / "items.jsonl")
    runs = [
        study.generate(steer=direction["path"], strength=s, held_out=True)["runs"][0]["run"]
        for s in (0, 30)
    ]
    chains = pd.DataFrame(exported(study, "chains")).set_index(["run", "item_id"]).sort_index()
    zero, steered = (chains.loc[name] for name in runs)
    plain = chains.loc[run["run"]].loc[zero.index]
    for column in ("chain_token_ids", "standard_answer", "cot_answer"):
        assert zero[column].tolist() == plain[column].tolist()
    assert steered["chain_token_ids"].tolist() != plain["chain_token_ids"].tolist()

    model = AutoModelForCausalLM.from_pretrained(tiny("deep"))
    vector = 30 * torch.tensor(json.loads((study.path / direction["path"]).read_text())["vector"])
    row = max(steered.itertuples(), key=lambda row: len(row.chain_token_ids))
    prompt, written = row.prompt_token_ids, row.chain_token_ids
    assert written == chain_by_hand(model, prompt, len(written), direction["layer"], vector)
    logprobs = by_hand(
        model,
        prompt + written + row.answer_cue_token_ids,
        len(prompt) - 1,
        direction["layer"],
        vector,
    )
    assert all((logprobs - each).abs().min() < 1e-3 for each in row.cot_logprobs)
    swept = next(r for r in run["rows"] if r["strength"] == 30 and not r["control"])
    [table] = [
        r for r in study.benchmark()["rows"] if (r["run"], r["condition"]) == (runs[1], "cot")
    ]
    assert swept["diff_bias"] == pytest.approx(table["diff_bias"])
    assert study.sample(random=5, model=runs[1])["frame"] == 30
    assert [each["run"] for each in study.attention()["runs"]] == [run["run"]]

    for options, message in [
        ({"steer": direction["name"], "model": tiny("qwen2")}, "does not fit"),
        ({"steer": "nothing"}, direction["name"]),
        ({"steer": direction["name"], "strength": float("nan")}, "finite"),
        ({"strength": 2}, "Add --steer"),
    ]:
        with pytest.raises(WorkbenchError, match=message):
            study.generate(**options)


def test_a_difference_is_students_when_each_chain_is_its_own_group():
    values, marked = np.random.default_rng(0).normal(size=400), np.arange(400) < 200
    found, expected = (
        difference(values, marked, np.arange(400)),
        ttest_ind(values[marked], values[~marked]),
    )
    assert found["p_value"] == pytest.approx(expected.pvalue, abs=0.005)
    assert found["interval"] == pytest.approx(expected.confidence_interval(), abs=0.002)
    assert difference(values, np.arange(400) < 40, np.arange(400) // 10) is None


def test_near_copies_do_not_make_a_difference_significant():
    random, groups = np.random.default_rng(0), np.arange(400) // 10
    draws = (random.normal(size=40)[groups] + 0.2 * random.normal(size=400) for _ in range(400))
    assert (
        np.mean([difference(each, groups < 8, groups)["p_value"] < 0.05 for each in draws]) < 0.07
    )


def test_run_joins_the_two_halves_and_reports_them(study, tiny, browser):
    """A behaviour is planted on the chains with the highest SAS."""
    use_codebook(study, "leans", "coin")
    configure(
        study,
        steer={"generate_at": 30, "strengths": [4], "head_scales": [0]},
        internals={"heads": 2},
    )
    configure(
        study,
        train={
            "encoder": str(tiny("bert")),
            "epochs": 1,
            "folds": 0,
            "shared": True,
            "lexical_weight": 1,
        },
    )
    heads = study.steer()["runs"][0]["heads"]
    cot = [row for row in exported(study, "attention") if row["condition"] == "cot"]
    sas = pd.Series(
        {r["chain_id"]: np.mean([r["sas"][a][b] for a, b in heads]) / r["rows"] for r in cot}
    )
    rows = [
        {"chain_id": key, "annotator": "m", "leans": value > sas.median(), "coin": n % 2}
        for n, (key, value) in enumerate(sas.items())
    ]
    add_ratings(study, rows, kind="model")
    done = cli("run", cwd=study.path)
    assert done.returncode == 0, done.stderr
    for stage in ("probe", "attention", "steer", "contrast"):
        assert f"== {stage} ==" in done.stdout

    labels, found = (
        pd.DataFrame(exported(study, "labels")).set_index("chain_id"),
        exported(study, "contrasts"),
    )
    marked = labels.loc[sas.index, "leans"] == 1
    [row] = [r for r in found if (r["behaviour"], r["measure"]) == ("leans", "sas_per_row")]
    assert row["difference"] == pytest.approx(sas[marked].mean() - sas[~marked].mean())
    assert row["p_holm"] < 0.01 and row["interval"][0] > 0 and len(found) == 6
    found = [r for r in found if r["p_value"] is not None]
    assert [r["p_holm"] for r in found] == pytest.approx(
        multipletests([r["p_value"] for r in found], method="holm")[1]
    )
    for row in exported(study, "steered-shares"):
        assert row["pairs"] == 30
        assert row["steered"] == pytest.approx(
            labels.loc[labels["run"] == row["run"], row["behaviour"]].mean()
        )

    overall = study.prevalence()["overall"]["leans"]
    assert overall["raw"] == pytest.approx(marked.mean()) and len(labels) == 130

    page, errors = browser.new_page(), []
    page.on("console", lambda message: errors.append(message.text))
    page.goto((study.path / "report.html").as_uri())
    for words in ("SAS by layer and head", "fidelity by layer", "against steering strength"):
        assert page.get_by_alt_text(words).evaluate("image => image.naturalWidth") > 0
    assert "What steering does to the behaviours" in page.inner_text("body") and not errors
    assert "<s>user" in page.locator("#attention .chain").first.inner_text()
