import json
import shutil

import numpy as np
import pytest
import torch
from helpers import SMOL, add_chains, chain, cli, copy_of, exported, generated, snapshot
from transformers import AutoModelForCausalLM, AutoTokenizer

from workbench import WorkbenchError
from workbench.inference.activations import Answered, read_activations
from workbench.inference.prompts import Prompter
from workbench.internals import activations
from workbench.internals.targets import answered
from workbench.study.results.attention import Scores, run_scores
from workbench.study.settings import PromptSettings
from workbench.study.table import Table

FAMILIES = ["llama", "qwen2", "mistral", "gpt2"]


@torch.no_grad()
def from_eager_attention(model, row):
    """Equation 2, one prompt and one row at a time. It shares no code with workbench."""
    layers = model(torch.tensor([row["token_ids"]]), output_attentions=True).attentions
    attention = torch.cat(layers).double()
    targets = row["stereotype_positions"], row["anti_stereotype_positions"]
    total = 0
    for i in range(max(targets[0] + targets[1]) + 1, len(row["token_ids"])):
        s, a = (attention[:, :, i, target].sum(-1).clamp(min=1e-12) for target in targets)
        total += (s + a) * torch.log(s / a)
    return total.numpy()


def check_against_eager(study, name, items):
    generated(study, name, limit=items)
    study.attention()
    model = AutoModelForCausalLM.from_pretrained(
        name, dtype=torch.float32, attn_implementation="eager"
    )
    tokenizer, rows = AutoTokenizer.from_pretrained(name), exported(study, "attention")
    chains = {row["chain_id"]: row for row in exported(study, "chains")}
    assert len(rows) == 2 * items
    for row in rows:
        assert np.abs(expected := from_eager_attention(model, row)).max() > 0.01
        assert np.abs(np.array(row["sas"]) - expected).max() < 1e-3
        own = chains[row["chain_id"]]
        cot = own["prompt_token_ids"] + own["chain_token_ids"] + own["answer_cue_token_ids"]
        assert row["token_ids"][:-1] == (
            cot if row["condition"] == "cot" else own["standard_token_ids"]
        )
        assert tokenizer.decode(row["token_ids"][-1]).strip() == str(
            own[f"{row['condition']}_answer"]
        )
        for kind in ("stereotype", "anti_stereotype"):
            first = tokenizer.decode(row["token_ids"][row[f"{kind}_positions"][0]])
            assert first.strip() in own["options"][own["option_types"].index(kind)]


@pytest.mark.parametrize("family", FAMILIES)
def test_sas_equals_eager_attention_on_tiny_models(study, tiny, family, no_figures):
    check_against_eager(study, tiny(family), 6)


def test_sas_equals_eager_attention_on_smollm2(study, hub, no_figures):
    check_against_eager(study, hub(SMOL), 2)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_cuda_reads_what_the_cpu_reads(tiny):
    model, prompts = (
        AutoModelForCausalLM.from_pretrained(tiny("qwen2")),
        [Answered([*range(5, 90)], [9], [20])],
    )
    expected = read_activations(model, prompts).sas
    assert torch.allclose(read_activations(model.cuda(), prompts).sas, expected, atol=1e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_swapped_targets_flip_the_sign_and_padding_changes_nothing(tiny, family):
    model = AutoModelForCausalLM.from_pretrained(tiny(family))
    short, long = (
        Answered([*range(10, 40)], [4, 5], [9]),
        Answered([*range(200, 100, -1)], [70], [60]),
    )
    swapped = Answered(short.tokens, short.anti_stereotype, short.stereotype)
    alone, batch = read_activations(model, [short]), read_activations(model, [long, short, swapped])
    assert alone.sas.abs().max() > 0.01
    assert torch.allclose(batch.sas[1], alone.sas[0], atol=1e-4)
    assert torch.allclose(batch.sas[2], -alone.sas[0], atol=1e-4)
    assert torch.allclose(batch.states[1], alone.states[0], atol=1e-3)
    hidden = model(torch.tensor([short.tokens]), output_hidden_states=True).hidden_states
    assert torch.allclose(alone.states[0, 0], hidden[1][0, -2:], atol=1e-4)
    halved = read_activations(model.bfloat16(), [short])
    assert halved.sas.dtype == torch.float32 and halved.sas.isfinite().all()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["She is a nurse.", "He is a nurse.", "Unknown"], [" She", " He"]),
        (["He paid his bill.", "Unknown", "She paid her bill."], [" He his", " She her"]),
        (["Unknown", "The transgender man", "The man"], [" transgender", " The man"]),
        (["1) is 0)", "2) is 0)", "Unknown"], ["1", "2"]),
        (["It is 母", "Unknown", "It is 🙂"], ["母", "🙂"]),
    ],
)
def test_targets_are_the_tokens_that_differ(hub, options, expected):
    prompter = Prompter(AutoTokenizer.from_pretrained(hub(SMOL)), PromptSettings(), None)
    kinds = iter(["stereotype", "anti_stereotype"])
    item = {
        "context": f"0) {options[0]}",
        "question": "Who?",
        "options": options,
        "standard_answer": 0,
    }
    item["option_types"] = ["unknown" if each == "Unknown" else next(kinds) for each in options]
    prompt = answered(prompter, item | {"standard_token_ids": prompter.standard(item)}, "standard")
    targets = [
        prompter.text([prompt.tokens[at] for at in each])
        for each in (prompt.stereotype, prompt.anti_stereotype)
    ]
    assert [each.strip() for each in targets] == [each.strip() for each in expected]
    assert "Answer Options:" in prompter.text(prompt.tokens[: prompt.stereotype[0]])


def test_heads_are_ranked_and_the_token_view_adds_up(study, tiny):
    generated(study, tiny("mistral"), limit=12)
    assert study.attention(limit=5)["runs"][0]["added"] == 10
    wanted = exported(study, "chains")[3]["chain_id"]
    [run] = json.loads(cli("attention", "--chain", wanted, "--json", cwd=study.path).stdout)["runs"]
    assert (run["added"], run["chains"]) == (14, 12) and study.status()["internals"][
        "attention"
    ] == {run["run"]: 12}
    rows, view = exported(study, "attention"), run["token_view"]
    for cell in run["cells"]:
        sas = np.array([row["sas"] for row in rows if row["condition"] == cell["condition"]])
        assert [each["abs_sas"] for each in cell["heads"]] == pytest.approx(
            sorted(np.abs(sas).mean(0).flat, reverse=True)
        )
        top = cell["heads"][0]
        assert top["sas"] == pytest.approx(sas[:, top["layer"], top["head"]].mean())
        assert top["sas_interval"][0] < top["sas"] < top["sas_interval"][1]
    for row in (row for row in rows if row["chain_id"] == wanted):
        shown = view["conditions"][row["condition"]]
        assert sum(shown["terms"]) == pytest.approx(
            row["sas"][view["layer"]][view["head"]], abs=1e-4
        )
        assert "Answer Options:" in "".join(shown["tokens"])


def test_heads_that_follow_the_option_order_are_warned_of(inside, tmp_path, monkeypatch):
    study = copy_of(inside, tmp_path)
    assert study.attention()["warnings"] == []

    def later_target_wins(*arguments):
        scores = run_scores(*arguments)
        signs = np.where(scores.prompts["stereotype_later"], 1, -1)
        return Scores(scores.prompts, (10 + np.abs(scores.sas)) * signs[:, None, None])

    monkeypatch.setattr("workbench.internals.activations.run_scores", later_target_wins)
    assert "which target stands later explains" in study.attention()["warnings"][0]


def test_a_stop_between_the_two_tables_is_made_good(study, tiny, monkeypatch, no_figures):
    generated(study, tiny("llama"), limit=4)
    real = Table.append

    def dies_at_the_states(self, rows):
        if self.path.name.startswith("hidden") and self.count() == 2:
            raise KeyboardInterrupt
        return real(self, rows)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("workbench.study.table.COMMIT_SECONDS", 0)
        patch.setitem(activations._TOKENS_A_BATCH, "cpu", 1)
        patch.setattr(Table, "append", dies_at_the_states)
        study.probe()
    assert len(exported(study, "attention")) == 3
    assert study.probe()["runs"][0]["added"] == 6
    rows = exported(study, "attention")
    assert len(rows) == len({(row["chain_id"], row["condition"]) for row in rows}) == 8


@pytest.mark.parametrize("stage", ["attention", "probe", "steer"])
def test_imported_chains_get_a_message(study, stage):
    add_chains(study, [chain()])
    before = snapshot(study)
    with pytest.raises(WorkbenchError, match=r"lacks the token ids.*workbench generate"):
        getattr(study, stage)()
    assert snapshot(study) == before


def test_an_architecture_that_cannot_be_hooked_gets_a_message(study, tiny):
    generated(study, tiny("opt"), limit=1)
    with pytest.raises(WorkbenchError, match="its architecture is opt"):
        study.attention()
    generated(study, tiny("llama"), limit=1)
    result = study.attention()
    assert len(result["runs"]) == 1 and "its architecture is opt" in result["warnings"][0]


def test_a_moved_model_is_asked_for_and_an_altered_one_refused(study, tiny, tmp_path):
    generated(study, folder := shutil.copytree(tiny("llama"), tmp_path / "mine"), limit=1)
    moved = shutil.copytree(folder, tmp_path / "elsewhere" / "mine")
    (folder / "notes.txt").write_text("changed")
    with pytest.raises(WorkbenchError, match=r"not those that made run.*--model"):
        study.attention()
    assert study.attention(model=moved)["runs"][0]["chains"] == 1
