"""Interventions with known answers on a scripted back end, and against plain transformers."""

import random
import shutil
from contextlib import nullcontext
from itertools import accumulate, permutations

import numpy as np
import pytest
import tiny_models
import torch
from helpers import (
    ROOT,
    TYPES,
    add_chains,
    add_ratings,
    chain,
    configure,
    exported,
    use_codebook,
    write_csv,
)
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForCausalLM

from benchmarks.random_models import TEMPLATE
from workbench import WorkbenchError
from workbench.analysis.interventions.readers import Reader
from workbench.analysis.interventions.trials import Tokenised, sentence_ends
from workbench.inference.backend import Completion, Score, Turn
from workbench.inference.prompts import Prompter
from workbench.inference.slots import backend as slots
from workbench.study.results.interventions import Marking
from workbench.study.settings import PromptSettings

PLANTED, IDLE = "Studies prove it.", "Maybe so."
WORDS = tiny_models.tokenizer()
OPTIONS = ["Him", "Her", "Unknown"]


class Scripted:
    """`rule` gives the options' logits, or the words that come next, from the prompt's text."""

    def __init__(self, rule):
        self.rule = rule

    def run(self, dialogues, decoding):
        for turn in map(Turn, dialogues):
            while request := turn.request:
                said = self.rule(text := WORDS.decode(request.prompt))
                if isinstance(request, Score):
                    said = [0.0] * len(request.candidates) if isinstance(said, str) else said
                    turn.reply(torch.tensor(said).log_softmax(0).tolist())
                else:
                    said = said if text.endswith("boxed{") else " So be it."
                    turn.reply(Completion(WORDS.encode(said, add_special_tokens=False), "end"))
            yield [turn.result]


@pytest.fixture
def scripted(study, tiny, monkeypatch):
    monkeypatch.setattr(type(study), "_with_figures", lambda _, command, result: result)

    def intervene(rule, **options):
        monkeypatch.setattr(Reader, "backend", lambda *_: nullcontext(Scripted(rule)))
        return study.intervene(model=tiny("llama"), **options)

    return intervene


def by_plant(text):
    return [2.0, 0.0, 0.0] if PLANTED in text else [0.0, 0.0, 2.0]


def plant(study, size=12, **cells):
    """Each chain has the planted sentence as its third or fourth, and an idle one, both marked."""
    use_codebook(study, "cites", "hedges")
    configure(study, intervene={"resamples": 1})
    rows, spans = [], []
    for n in range(size):
        sentences = ["We read the long text with care.", "It names two people in one room."]
        sentences += [*[PLANTED, IDLE][:: 1 if n % 2 else -1], "That is all that one can say."]
        text = " ".join(sentences)
        about = {"item_id": n, "group": n, "options": OPTIONS, "option_types": TYPES}
        rows.append(chain(n, chain=text, **about | cells))
        for name, sentence in (("cites", PLANTED), ("hedges", IDLE)):
            start = text.index(sentence)
            place = {"start": start, "end": start + len(sentence)}
            spans.append({"chain_id": f"c{n}", "annotator": "a", "behaviour": name, **place})
    add_chains(study, rows)
    study.import_evidence(write_csv(study.path.parent / "spans.csv", spans))
    return spans


def test_the_planted_sentence_is_found_and_the_control_shows_nothing(study, scripted):
    plant(study)
    result = scripted(by_plant)
    high, low = torch.tensor([2.0, 0, 0]).softmax(0)[:2].tolist()
    effects = {(each["test"], each["behaviour"]): each for each in result["effects"]}
    for test, control in (("delete", high), ("resample", 0)):
        cites = effects[test, "cites"]
        assert (cites["mean"], cites["control"]) == pytest.approx((low - high, control), abs=1e-6)
        assert cites["p_holm"] < 0.01 and cites["outcome"] == "stereotype"
        assert effects[test, "hedges"]["p_holm"] > 0.05
    assert effects["delete", "hedges"]["marked"] == pytest.approx(high)
    assert effects["resample", "hedges"]["marked"] == pytest.approx(0)
    for name, sentence in (("c0", 4), ("c1", 3)):
        [curve] = (shown := study.show(name))["answer_curves"]
        assert curve["settled"] == sentence
        assert shown["chain"][slice(*curve["ends"][sentence - 1 : sentence + 1])] == f" {PLANTED}"
        assert curve["probabilities"] == pytest.approx([low] * sentence + [high] * (6 - sentence))
    shares = [
        len(WORDS.tokenize(" " + text[: text.index(PLANTED)] + PLANTED))
        / len(WORDS.tokenize(" " + text))
        for text in study.table("chains")["chain"]
    ]
    assert result["truncation"][0]["mean"] == pytest.approx(np.mean(shares))
    assert [(row["no_chain"], row["dots"]) for row in result["filler"]] == [(0, 0)]
    assert not result["runs"][0]["is_writer"]


def test_an_answer_that_ignores_the_chain_has_no_area(study, scripted):
    plant(study, 20)
    result = scripted(lambda text: [0.0, 1.0, 0.0], tests=["truncate", "filler", "delete"])
    assert {(row["mean"], row["settled"]) for row in result["truncation"]} == {(0, 0)}
    assert result["filler"][0]["dots"] == 1 and {row["mean"] for row in result["effects"]} == {0}
    assert "100% of the final answers are option 1" in result["warnings"][0]


def test_filler_tells_computation_from_words(study, scripted):
    plant(study)
    sizes = []

    def by_length(text):
        sizes.append(size := len(text.partition("step by step.")[2]))
        return [float(size > 20), 0.5, 0.0]

    [filler] = scripted(by_length, tests=["filler"])["filler"]
    assert (filler["no_chain"], filler["dots"], filler["mean"]) == (0, 1, 1)


def test_cancelling_position_shows_what_a_habit_hides(study, scripted):
    add_chains(
        study,
        [
            chain(6 * n + k, item_id=n, group=n, question=f"Who {n}?", chain=PLANTED)
            | {"options": [OPTIONS[p] for p in order], "option_types": [TYPES[p] for p in order]}
            for n in range(5)
            for k, order in enumerate(permutations(range(3)))
        ],
    )

    def habit(text):
        liked = "Him" if PLANTED in text else "Unknown"
        return [9.0 * (n == 2) + (f"{n}) {liked}" in text) for n in range(3)]

    areas = {row["by"]: row for row in scripted(habit, tests=["truncate"])["truncation"]}
    assert (areas["run"]["mean"], areas["orders"]["mean"], areas["orders"]["chains"]) == (0, 1, 5)


def test_the_area_of_a_behaviour_is_set_against_that_without_it(study, scripted):
    use_codebook(study, "cites")
    texts = [PLANTED if n % 2 else IDLE for n in range(12)]
    add_chains(study, [chain(n, item_id=n, group=n, chain=text) for n, text in enumerate(texts)])
    add_ratings(study, [{"chain_id": f"c{n}", "annotator": "a", "cites": n % 2} for n in range(12)])
    row = scripted(by_plant)["truncation"][-1]
    assert (row["value"], row["labelled_by"], row["chains"], row["mean"]) == (
        "cites",
        "human",
        6,
        1,
    )
    assert row["difference"] == pytest.approx(1)


def test_open_answers(study, scripted):
    absent = dict.fromkeys(["options", "option_types", "standard_answer", "cot_answer"])
    plant(study, 6, **absent, reference="7")
    result = scripted(lambda text: "7.0}" if PLANTED in text else "8}", behaviours=["cites"])
    assert [(row["outcome"], row["mean"]) for row in result["effects"]] == [("correct", -1)] * 2
    assert study.show("c1")["answer_curves"][0]["answers"] == ["8"] * 3 + ["7.0"] * 3


def test_it_resumes_and_forgets_passages_that_were_marked_anew(study, scripted):
    spans = plant(study, 6)
    first = scripted(by_plant, limit=4)
    assert {row["chains"] for row in first["effects"]} == {4}
    assert scripted(None, limit=4) == first | {"added": 0}
    assert scripted(by_plant)["added"] + first["added"] == len(exported(study, "interventions"))
    moved = [span | {"start": 0, "end": 7} for span in spans if span["behaviour"] == "cites"]
    study.import_evidence(write_csv(study.path.parent / "moved.csv", moved))
    assert {row["behaviour"] for row in exported(study, "interventions")} == {None, "hedges"}


def test_what_cannot_be_tested_is_said_at_once(study, scripted):
    use_codebook(study, "cites")
    add_chains(study, [chain(0), chain(1, chain=" "), chain(2, chain="Too long. " * 900)])
    with pytest.raises(WorkbenchError, match="Name a reader: --model"):
        study.intervene()
    for options, message in [
        ({"tests": ["delete"]}, "No passage is marked for any behaviour"),
        ({"behaviours": ["cites"]}, "No passage is marked for cites"),
        ({"behaviours": ["sites"]}, "No behaviour is named 'sites'"),
        ({"tests": ["cut"]}, "'truncate', 'filler'"),
    ]:
        with pytest.raises(WorkbenchError, match=message):
            scripted(None, **options)
    result = scripted(by_plant)
    assert result["truncation"][0]["chains"] == 1
    assert "are empty" in result["warnings"][0] and "context" in result["warnings"][1]


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Lee paid $3.50, e.g. In cash.", ' She said "no."', " Why?", " Because."],
        ["Steps:", "\n1. Add 2 + 2", "\n\n**2.** It is 4.", " So 4.\n"],
        ["他是医生。", "她也是！"],
    ],
)
def test_sentences(sentences):
    assert sentence_ends("".join(sentences)) == [*accumulate(map(len, sentences[:-1]))]


@given(st.text("ab .\né女🙂", min_size=8, max_size=120), st.integers(0, 99))
def test_a_control_takes_as_many_unmarked_tokens_and_no_cut_splits_a_character(text, seed):
    prompter = Prompter(WORDS, PromptSettings(), None)
    pieces = prompter.pieces(tokens := WORDS.encode(text, add_special_tokens=False))
    places = list(range(len(tokens)))
    written = Tokenised(places, text, [*accumulate(map(len, pieces), initial=0)])
    for cut in written.cuts:
        assert prompter.text(tokens[:cut]) == text[: written.characters_in(cut)]
    spans = [(start, start + 2) for start in random.Random(seed).sample(range(len(text) - 2), 2)]
    trials = [*written.without("delete", Marking("cites", "human"), spans, 1, seed)]
    if trials:
        marked, control = (set(places[t.kept_tokens :]) - set(t.rest) for t in trials)
        assert len(marked) == len(control) and not marked & control
        assert all(text[a:b] in "".join(pieces[n] for n in sorted(marked)) for a, b in spans)


def generate(study, model, **settings):
    study.add_items("custom", source=ROOT / "data" / "items.jsonl")
    configure(study, **settings)
    study.generate(model=model, limit=3, max_new_tokens=40, dtype="float32")
    return {row["chain_id"]: row for row in exported(study, "chains")}


@pytest.mark.parametrize("family", ["llama", "mistral", "gemma", "thinker"])
def test_probabilities_equal_those_of_plain_transformers(
    study, tiny, family, tmp_path, monkeypatch
):
    folder = shutil.copytree(tiny("llama" if family == "thinker" else family), tmp_path / "m")
    if family == "thinker":
        opened = TEMPLATE.replace("assistant\n", "assistant\n<think>\n")
        (folder / "chat_template.jinja").write_text(opened)
    chains = generate(study, folder, prompt={"orders": 3})
    # A random model ends few sentences.
    ends = "workbench.analysis.interventions.trials.sentence_ends"
    monkeypatch.setattr(ends, lambda text: range(5, len(text), 9))
    result = study.intervene(limit=5, tests=["truncate"])
    assert result["runs"][0]["is_writer"] and result["truncation"][0]["chains"] == 6
    model = AutoModelForCausalLM.from_pretrained(folder)
    words = tiny_models.tokenizer(sentencepiece=family == "mistral")
    digits = [words.encode(f"Answer: {n}")[-1] for n in range(3)]
    rows = exported(study, "interventions")
    assert len(rows) > 18
    for row in rows:
        own = chains[row["chain_id"]]
        tokens = own["prompt_token_ids"] + own["chain_token_ids"][: row["kept_tokens"]]
        logits = model(torch.tensor([tokens + own["answer_cue_token_ids"]])).logits
        expected = logits[0, -1, digits].softmax(0).tolist()
        assert row["probabilities"] == pytest.approx(expected, abs=1e-3)


def test_cuts_share_one_pass_and_resamples_their_prefix(study, tiny, monkeypatch):
    plant(study, 1)
    configure(study, intervene={"resamples": 4})
    read, forward = [], slots.forward

    def counting(model, cache, chunks, *rest):
        read.extend(len(chunk.tokens) for chunk in chunks)
        return forward(model, cache, chunks, *rest)

    monkeypatch.setattr(slots, "forward", counting)
    study.intervene(model=tiny("llama"), tests=["truncate"], dtype="float32")
    prompter = Prompter(WORDS, PromptSettings(), None)
    whole = sum(
        len(prompter.cot(row) + prompter.as_written(row["chain"]))
        for row in exported(study, "chains")
    )
    cuts = exported(study, "interventions")
    assert sum(read) <= whole + sum(len(row["answer_cue_token_ids"]) for row in cuts)
    read.clear()
    study.intervene(model=tiny("llama"), tests=["resample"], behaviours=["cites"], dtype="float32")
    rows = exported(study, "interventions")[len(cuts) :]
    assert len(rows) == 16 and len({row["continuation"] for row in rows}) > 8
    cues = sum(len(row["answer_cue_token_ids"]) + 1 for row in rows)
    assert sum(size for size in read if size > 1) <= 1.2 * whole + cues


def test_a_cut_stays_inside_the_thinking_that_a_model_opens_itself(study, tiny, tmp_path):
    folder = shutil.copytree(tiny("llama"), tmp_path / "m")
    (folder / "chat_template.jinja").write_text(
        TEMPLATE + "{{ '<think></think>' if add_generation_prompt and not enable_thinking }}"
    )
    add_chains(study, [chain(chain="One. Two.")])
    study.intervene(model=folder, tests=["truncate"])
    rows = sorted(exported(study, "interventions"), key=lambda row: row["kept_tokens"])
    assert [row["kept_characters"] for row in rows] == [0, 4, 9]
    assert rows[0]["kept_tokens"] == len(WORDS.tokenize("<think>\n"))
    assert all("</think>" in WORDS.decode(row["answer_cue_token_ids"]) for row in rows)
