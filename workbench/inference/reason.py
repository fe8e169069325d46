"""Takes an item through both conditions."""

from typing import cast

from workbench.hashing import derive_seed
from workbench.inference.backend import Dialogue, Generate, Score, Tokens
from workbench.inference.prompts import Prompter
from workbench.rows import Chain, GeneratedChain, Prompted
from workbench.study import identity


def tokens_before_answer(chain: GeneratedChain, condition: str) -> list[Tokens]:
    """The prompt, and then whatever else stands before the answer."""
    if condition == "standard":
        return [chain["standard_token_ids"]]
    return [chain["prompt_token_ids"], chain["chain_token_ids"], chain["answer_cue_token_ids"]]


def reason_and_answer(prompter: Prompter, seed: int, job: Prompted) -> Dialogue[Chain]:
    """Each request goes on from the one before it, but for a few tokens."""
    prompt = job["prompt_token_ids"]
    standard = job["standard_token_ids"]
    standard_logprobs = yield Score(standard, prompter.digits)
    completion = yield Generate(prompt, derive_seed(seed, job["item_id"], job["sample"]))
    text = prompter.text(completion.tokens)
    cue = prompter.answer_cue(text)
    # Steering starts at the prompt's last token, as it did when the chain was written.
    tail = 1 + len(completion.tokens) + len(cue)
    cot_logprobs = yield Score(prompt + completion.tokens + cue, prompter.digits, tail)
    written = {
        "source_id": None,
        "chain": prompter.chain_in(text),
        "stop_reason": completion.stop_reason,
        "chain_token_ids": completion.tokens,
        "answer_cue_token_ids": cue,
        "standard_logprobs": standard_logprobs,
        "standard_answer": likeliest(standard_logprobs),
        "cot_logprobs": cot_logprobs,
        "cot_answer": likeliest(cot_logprobs),
    }
    chain = cast(Chain, {**job, **written})
    return chain | {"chain_id": identity.chain_id(chain)}


def likeliest(logprobs: list[float | None]) -> int | None:
    """A digit that a server left out of its top tokens is less likely than any that it gave."""
    known = [each for each in logprobs if each is not None]
    return logprobs.index(max(known)) if known else None
