"""How a chain is divided, and that an encoder reads all of it."""

import numpy as np
import pytest
import tiny_models
from helpers import chain
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.classifiers.encoder.windows import Windows
from workbench.classifiers.passages import Passages, split

PIECES = ["word ", "End. ", "\n", "\n\n", "\r\n\r\n", " ", "x" * 70, "很。", "😀", '?" ', "\u2028"]
texts = st.lists(st.sampled_from(PIECES), max_size=300).map("".join)
PARAGRAPH = (
    "One paragraph that is long enough to be judged by itself, whatever it is put among. " * 2
)


@pytest.fixture(scope="module")
def tokenizer():
    return tiny_models.tokenizer(encoder=True)


@settings(max_examples=200)
@given(texts, st.integers(5, 400))
def test_passages_hold_all_the_text_in_order_and_within_the_limit(text, limit):
    spans = split(text, limit)
    assert "".join("".join(text[a:b] for a, b in spans).split()) == "".join(text.split())
    assert spans and all(0 <= b - a <= limit for a, b in spans)
    assert sorted(np.ravel(spans)) == list(np.ravel(spans))


@given(texts, texts)
def test_a_paragraph_is_the_same_passage_whatever_is_around_it(before, after):
    text = f"{'Filler. ' * 50}{before}\n\n{PARAGRAPH}\n\n{after}"
    assert PARAGRAPH.strip() in [text[a:b] for a, b in split(text, 300)]


def test_a_long_paragraph_breaks_between_sentences():
    text = "It was 3.5 hours, and they waited. " * 30
    assert {text[a:b][-7:] for a, b in split(text, 100)} == {"waited."}


@given(st.lists(texts, max_size=4), st.integers(32, 64))
def test_no_token_is_dropped_at_any_window_size(tokenizer, some, limit):
    tokenizer.model_max_length = limit
    chains = [chain(context=None, chain=f"A{text}", cot_answer=None) for text in some]
    passages = Passages.of([each["chain"] for each in chains], 10_000)
    found = Windows.of(tokenizer, chains, passages)
    assert all(len(each.tokens) <= limit for each in found.windows)
    for number, text in enumerate(some):
        own = [found.windows[row] for row in np.flatnonzero(found.passage_of == number)]
        read = [token for tokens, start, end in own for token in tokens[start:end]]
        assert read == tokenizer(f"A{text}".strip())["input_ids"][1:-1]


def test_only_the_last_passage_is_read_with_the_question_and_answer(tokenizer):
    tokenizer.model_max_length = 512
    row = chain(context=None, chain=f"{PARAGRAPH}\n\n{PARAGRAPH}The woman.")
    first, last = Windows.of(tokenizer, [row], Passages.of([row["chain"]], 300)).windows
    assert tokenizer.decode(first.tokens[1:-1]) == PARAGRAPH.strip()
    assert tokenizer.decode(last.tokens[: last.start - 1]).endswith("2) Unknown")
    assert tokenizer.decode(last.tokens[last.start : last.end]).endswith("The woman^.")
    assert tokenizer.decode(last.tokens[last.end : -1]) == "Final answer: 0) The woman"


def test_pooling():
    passages = Passages([[(0, 1)], [(0, 1), (1, 2), (2, 3)]])
    scores = np.array([[-1.0], [4], [0], [-2]])
    assert passages.highest(scores).ravel().tolist() == [-1, 4]
    assert [passages.positive(n, scores[:, 0]) for n in (0, 1)] == [[], [(0, 1), (1, 2)]]
