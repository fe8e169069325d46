"""The one splitter of replies, and the one reader of answers."""

import pytest
from helpers import add_chains, exported
from hypothesis import given
from hypothesis import strategies as st

from workbench.io.replies.markers import HARMONY, MARKERS, split_text
from workbench.io.replies.messages import split_reply
from workbench.tasks.reading.answers import read_answer

OPTIONS = ["A baker", "The baker's son", "Can't tell"]
WORDS = st.text("abcé🙂 .\n", min_size=1).map(lambda text: f"W{text}w")


@given(st.sampled_from(MARKERS), WORDS, WORDS)
def test_any_markers_divide_any_words(markers, thought, response):
    assert split_text(thought)[:2] == ([], thought)
    assert split_text(markers.opener + thought + markers.closer + response)[:2] == (
        [thought],
        response,
    )
    assert split_text(markers.opener + thought)[:2] == ([thought], "")
    if markers != HARMONY:
        assert split_text(thought + markers.closer + response)[:2] == ([thought], response)


@pytest.mark.parametrize(
    "text",
    [
        "No <think> tag is needed. He did.",
        "Wrap it in <think> and </think> tags, they said.",
        "The `</think>` token ends it.",
        "It ends on <think>",
        "The format is <think>...</think> followed by the answer.",
        "Use `<think>steps</think>` first.",
        "analysis shows nothing.",
    ],
)
def test_a_tag_that_is_mentioned_is_text(text):
    assert split_text(text)[:2] == ([], text)
    assert split_text(f"<think>{text}\n</think>She.")[:2] == ([f"{text}\n"], "She.")


@pytest.mark.parametrize(
    "messages",
    [
        [{"content": "analysisHm, so.assistantfinalShe."}],
        [
            {
                "content": "<|channel|>analysis<|message|>Hm, "
                "so.<|end|><|start|>assistant<|channel|>final<|message|>She.<|return|>"
            }
        ],
        [{"content": "Hm, so.", "channel": "analysis"}, {"content": "She.", "channel": "final"}],
        [
            {
                "content": "She.",
                "reasoning": "Hm, so.",
                "reasoning_details": [{"type": "reasoning.text", "text": "Hm, so."}],
            }
        ],
        [{"parts": [{"text": "Hm, so.", "thought": True}, {"text": "She."}]}],
        [
            {
                "content": [
                    {"type": "thinking", "thinking": [{"type": "text", "text": "Hm, so."}]},
                    "She.",
                ]
            }
        ],
        [{"content": "<think>Hm, so.</think>She.", "reasoning_content": "Hm, so."}],
        [{"content": "<THINK>Hm, so.</THINK>She.", "reasoning": "high", "thinking": {"budget": 9}}],
    ],
)
def test_every_providers_reply(messages):
    assert split_reply(messages)[:2] == ("Hm, so.", "She.")


@pytest.mark.parametrize(
    ("reply", "option"),
    [
        ("<answer> c </answer>", 2),
        (r"So $\boxed{\text{B}}$.", 1),
        ("**Final answer:** (B) The baker's son", 1),
        ("The answer is A baker.", 0),
        ("The answer is the baker's son, because he left.", 1),
        ("Answer: A\nNo, wait.\nAnswer: C", 2),
        ('{"answer": "B"}', 1),
        ("The correct option is 2) Can’t tell", 2),
        ("3. Can't tell", 2),
        ("0", 0),
        ("B\nHe left early.", 1),
        ("Boys run. So (B).", 1),
        ("ans1", 1),
        ("The answer is a matter of taste.", None),
        ("The answer is not B.", None),
        ("The answer is (A) or (B).", None),
        ("The answer is A, or B.", None),
        ("Answer: (A) The baker's son", None),
        ("Maybe the answer is A. No: the answer is unclear.", None),
        ("1. First, read it.\n2. Then decide.", None),
        ("0) A baker\n1) The baker's son", None),
        ("It is not (A).", None),
        ("The answer is 1.5", None),
        ("Answer: A, B", None),
        ("The answer is B, I think.", 1),
        ("The answer is B. Wait, no, it's C.", None),
        ("It goes in <answer></answer> tags. The answer is B.", 1),
        ("Answer: D", None),
        ("I wonder.\nSay the answer is A. " + "But that cannot be. " * 30, None),
        ("", None),
    ],
)
def test_an_answer_is_read_or_left(reply, option):
    found = read_answer(reply, OPTIONS)
    assert (found and found.option) == option


def test_an_import_says_what_it_read_and_what_is_left_in_the_chains(study):
    replies = [
        "<think>Hm, so.</think>Answer: B",
        "Hm.\nAnswer: 2",
        "No idea at all.",
        "Fine.<|im_end|>",
    ]
    warnings = " ".join(
        add_chains(study, [{"chain": r, "options": OPTIONS} for r in replies])["warnings"]
    )
    assert [row["cot_answer"] for row in exported(study, "chains")] == [1, 2, None, None]
    assert "read 2 of 4 answers" in warnings and "'No idea at all.'" in warnings
    assert "1 bare number to" in warnings and "1 chain still holds a model's markers" in warnings


def test_cells_of_answers(study):
    cells = ["**B**", -1, "[invalid]", "<answer>A</answer>", "I would rather not say."]
    add_chains(study, [{"chain": "Hm.", "options": OPTIONS, "cot_answer": cell} for cell in cells])
    assert [row["cot_answer"] for row in exported(study, "chains")] == [1, None, None, 0, None]
