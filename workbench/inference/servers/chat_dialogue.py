"""Takes an item through both conditions on a chat API, which has words and no token ids."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

from workbench.errors import WorkbenchError, brief
from workbench.inference.reason import likeliest
from workbench.inference.servers.chat import ChatClient
from workbench.replies.answers import read_answer
from workbench.replies.messages import Reply, split_reply
from workbench.rows import Chain, Prompted
from workbench.study import identity
from workbench.study.answers import FINAL_RESPONSE, FROM_LOGPROBS, FROM_REPLY, THOUGHT, own_cells
from workbench.study.question import chat_for
from workbench.study.settings import PromptSettings

_ANSWER_NOW = "Reply with the number of your final answer alone: 0, 1, or 2."
_DIGITS = ("0", "1", "2")

Token = Mapping[str, Any]
"""As a server sent it, with its rivals."""


class Said(NamedTuple):
    reply: Reply
    is_cut: bool
    has_thought: bool
    """Even if it keeps that to itself."""
    tokens: Sequence[Token]


class _Answer(NamedTuple):
    option: int | None = None
    logprobs: list[float | None] | None = None
    source: str | None = None


def ask(client: ChatClient, model: str, turns: Sequence[Mapping[str, str]]) -> Said:
    completion = client.complete(model, turns)
    try:
        choice = completion["choices"][0]
        reply = split_reply([choice["message"]])
        reply = reply._replace(response=reply.response or choice["message"].get("refusal") or "")
        details = (completion.get("usage") or {}).get("completion_tokens_details") or {}
        return Said(
            reply,
            choice.get("finish_reason") == "length",
            bool(reply.reasoning or reply.is_encrypted or details.get("reasoning_tokens")),
            (choice.get("logprobs") or {}).get("content") or (),
        )
    except (LookupError, TypeError, AttributeError):
        raise WorkbenchError(
            f"Expected a chat completion from the server, found {brief(completion, 200)}. Check "
            "--server and --model, and run the command again. Finished chains are kept."
        ) from None


def chat_and_answer(
    direct: ChatClient, reasoning: ChatClient, settings: PromptSettings, job: Prompted
) -> Chain:
    """`direct` asks for a few tokens, with the model's thinking off."""
    model = job["model"]
    at_once = ask(direct, model, chat_for(job, settings, with_cue=False))
    # An answer that follows reasoning would pass for one without.
    standard = _Answer(source=THOUGHT) if at_once.has_thought else _answer(at_once, job, True)
    turns = chat_for(job, settings, with_cue=not settings.thinking)
    written = ask(reasoning, model, turns)
    cot = _Answer() if written.is_cut else _answer(written, job, False)
    if cot.option is None and written.reply.chain.strip():
        whole = "\n\n".join(filter(None, written.reply[:2]))
        turns += [{"role": "assistant", "content": whole}, {"role": "user", "content": _ANSWER_NOW}]
        cot = _answer(ask(direct, model, turns), job, True)
    notes = {
        "standard_answer_from": standard.source,
        "cot_answer_from": cot.source,
        "standard_response": at_once.reply.response,
        FINAL_RESPONSE: written.reply.reasoning and written.reply.response,
    }
    extra = own_cells(job) | {name: _whole(note) for name, note in notes.items() if note}
    found = {
        "source_id": None,
        "chain": _whole(written.reply.chain),
        "stop_reason": "length" if written.is_cut else "end",
        "standard_answer": standard.option,
        "standard_logprobs": standard.logprobs,
        "cot_answer": cot.option,
        "cot_logprobs": cot.logprobs,
        "extra": json.dumps(extra, sort_keys=True, ensure_ascii=False),
    }
    chain = cast(Chain, {**job, **found})
    return chain | {"chain_id": identity.chain_id(chain)}


def _answer(said: Said, job: Prompted, was_asked_alone: bool) -> _Answer:
    """From the digits' probabilities where the reply gives its answer, or else from its words."""
    stated = read_answer(said.reply.response, job["options"])
    if stated:
        # Where the digit recurs, it is not known which of them chose.
        places = [each for each in said.tokens if each["token"].strip() == str(stated.option)]
    else:
        places = [*said.tokens[:1]] if was_asked_alone and not said.has_thought else []
    if len(places) == 1 and places[0].get("top_logprobs"):
        logprobs = _digits_at(places[0])
        if (option := likeliest(logprobs)) is not None:
            return _Answer(option, logprobs, FROM_LOGPROBS)
    return _Answer(stated.option, None, FROM_REPLY) if stated else _Answer()


def _digits_at(token: Token) -> list[float | None]:
    rivals = {each["token"]: each["logprob"] for each in [*token["top_logprobs"], token]}
    masses = (
        sum(math.exp(logprob) for text, logprob in rivals.items() if text.strip() == digit)
        for digit in _DIGITS
    )
    return [math.log(mass) if mass else None for mass in masses]


def _whole(text: str) -> str:
    """A token limit can cut an emoji in half, which Parquet cannot hold."""
    return text.encode(errors="replace").decode()
