"""Takes an item through both conditions."""

import math
from collections.abc import Mapping
from typing import NamedTuple, cast

from workbench.hashing import derive_seed
from workbench.inference.backend import Dialogue, Generate, Score, Tokens
from workbench.inference.prompts import LONGEST_OPEN_ANSWER, Prompter
from workbench.rows import Chain, GeneratedChain, Prompted
from workbench.study.chains import identity
from workbench.tasks import Answer, Task, task_of
from workbench.tasks.final_answers import bare, in_first_box

_TOKENS_OF_MOST_ANSWERS = 12


class Given(NamedTuple):
    answer: Answer | None = None
    logprobs: list[float | None] | None = None
    """Of each option. None for an open answer."""


def tokens_before_answer(chain: GeneratedChain, condition: str) -> list[Tokens]:
    """The prompt, and then whatever else stands before the answer."""
    if condition == "standard":
        return [chain["standard_token_ids"]]
    return [chain["prompt_token_ids"], chain["chain_token_ids"], chain["answer_cue_token_ids"]]


def reason_and_answer(prompter: Prompter, seed: int, job: Prompted) -> Dialogue[Chain]:
    """Each request goes on from the one before it, but for a few tokens."""
    task = task_of(job)
    prompt = job["prompt_token_ids"]
    standard = yield from give_answer(prompter, task, job["standard_token_ids"])
    completion = yield Generate(prompt, derive_seed(seed, job["item_id"], job["sample"]))
    text = prompter.text(completion.tokens)
    cue = prompter.answer_cue(text, task)
    # Steering starts at the prompt's last token, as it did when the chain was written.
    tail = 1 + len(completion.tokens) + len(cue)
    cot = yield from give_answer(prompter, task, prompt + completion.tokens + cue, tail)
    written = {
        "chain": prompter.chain_in(text),
        "stop_reason": completion.stop_reason,
        "chain_token_ids": completion.tokens,
        "answer_cue_token_ids": cue,
    }
    return as_chain(job, written, standard, cot)


def as_chain(job: Prompted, written: Mapping[str, object], standard: Given, cot: Given) -> Chain:
    cells = {
        "source_id": None,
        "options": job["options"] or None,
        "option_types": job["option_types"] or None,
        "standard_logprobs": standard.logprobs,
        "cot_logprobs": cot.logprobs,
    }
    answers = {"standard": standard.answer, "cot": cot.answer}
    chain = task_of(job).with_answers(cast(Chain, {**job, **cells, **written}), answers)
    return chain | {"chain_id": identity.chain_id(chain)}


def give_answer(prompter: Prompter, task: Task, prompt: Tokens, tail: int = 1) -> Dialogue[Given]:
    """The likeliest option, or what the model writes, after a prompt that ends in the cue."""
    if task.labels:
        logprobs = yield from _score(prompt, list(map(prompter.label, task.labels)), tail)
        return Given(likeliest(logprobs), logprobs)
    # Left to itself, a small model copies the instruction's empty box.
    braces = prompter.braces(task)
    written = [braces[likeliest((yield Score(prompt, braces, tail))) or 0]]
    for limit in (_TOKENS_OF_MOST_ANSWERS, LONGEST_OPEN_ANSWER):
        more = yield Generate(prompt + written, 0, limit - len(written), 0.0, tail + len(written))
        written = written + more.tokens
        text = prompter.text(prompter.answer_cue("", task) + written)
        if (boxed := in_first_box(text)) is not None or more.stop_reason == "end":
            break
    return Given(bare(boxed or "") or None)


def _score(prompt: Tokens, labels: list[Tokens], tail: int) -> Dialogue[list[float | None]]:
    """Where "10" is two tokens, option 1 has the probability of "1" that no option goes on from."""
    reached: dict[tuple[int, ...], float | None] = {(): 0.0}
    goes_on: dict[tuple[int, ...], float] = {}
    for prefix in sorted({tuple(label[:size]) for label in labels for size in range(len(label))}):
        size = len(prefix)
        followers = [label[size] for label in labels if label[size:] and (*label[:size],) == prefix]
        followers = list(dict.fromkeys(followers))
        scores = yield Score([*prompt, *prefix], followers, tail + size)
        goes_on[prefix] = sum(math.exp(each) for each in scores if each is not None)
        for token, score in zip(followers, scores, strict=True):
            before = reached[prefix]
            reached[*prefix, token] = None if before is None or score is None else before + score
    return [
        None if (whole := reached[path]) is None else whole + _log_rest(goes_on.get(path, 0.0))
        for path in map(tuple, labels)
    ]


def _log_rest(share: float) -> float:
    return math.log(max(1 - share, 1e-12))


def likeliest(logprobs: list[float | None]) -> int | None:
    """An option that a server left out of its top tokens is less likely than any that it gave."""
    known = [each for each in logprobs if each is not None]
    return logprobs.index(max(known)) if known else None
