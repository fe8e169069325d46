"""Finds the stereotype and anti-stereotype tokens in a stored prompt."""

from difflib import SequenceMatcher

from workbench.inference.activations import Answered
from workbench.inference.backend import Tokens
from workbench.inference.prompts import Prompter
from workbench.inference.reason import tokens_before_answer
from workbench.rows import ANTI_STEREOTYPE, STEREOTYPE, GeneratedChain


def answered(prompter: Prompter, chain: GeneratedChain, condition: str) -> Answered | None:
    """None if there is no answer, or the prompt does not hold the two options as written."""
    answer = chain["cot_answer"] if condition == "cot" else chain["standard_answer"]
    if answer is None:
        return None
    parts = tokens_before_answer(chain, condition)
    if (spans := prompter.option_spans(parts[0], chain["options"])) is None:
        return None
    first, second = (spans[chain["option_types"].index(k)] for k in (STEREOTYPE, ANTI_STEREOTYPE))
    if not (first and second):
        return None
    tokens = [token for part in parts for token in part]
    tokens += prompter.label(str(answer))
    return Answered(tokens, *_differences(prompter, tokens, first, second))


def _differences(
    prompter: Prompter, tokens: Tokens, first: range, second: range
) -> tuple[list[int], list[int]]:
    """The positions at which two spans differ when aligned; all of a span that has none."""
    # Aligned in the order of their text, so that swapping the two cannot change the alignment.
    spans = sorted((first, second), key=lambda span: tokens[span.start : span.stop])
    one, other = ([_comparable(prompter, tokens[at]) for at in span] for span in spans)
    differing = {span: set(span) for span in spans}
    for a, b, size in SequenceMatcher(None, one, other, autojunk=False).get_matching_blocks():
        differing[spans[0]] -= set(spans[0][a : a + size])
        differing[spans[1]] -= set(spans[1][b : b + size])
    return sorted(differing[first] or first), sorted(differing[second] or second)


def _comparable(prompter: Prompter, token: int) -> str | int:
    """Qwen joins a full stop to the line break after it, which the last option lacks."""
    text = prompter.text([token]).strip()
    return text if text and "\ufffd" not in text else token
