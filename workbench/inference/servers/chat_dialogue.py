"""Takes an item through both conditions on a chat API, which has words and no token ids."""

import json
import math
from contextlib import suppress
from typing import NamedTuple, cast

from workbench.inference.reason import likeliest
from workbench.inference.servers.chat import ChatModel
from workbench.inference.servers.completion import Failed, Flagged, Json, Said
from workbench.rows import Chain, Prompted
from workbench.study import identity
from workbench.study.answers import FINAL_RESPONSE, FROM_LOGPROBS, FROM_REPLY, THOUGHT, own_cells
from workbench.study.question import chat_for
from workbench.study.reasoning import CUT, END, HIDDEN_REASONING, REFUSED
from workbench.study.settings import PromptSettings
from workbench.tasks.reading.answers import is_refusal, read_answer

_ANSWER_NOW = "Reply with the number of your final answer alone: 0, 1, or 2."
_DIGITS = ("0", "1", "2")


class _Answer(NamedTuple):
    option: int | None = None
    logprobs: list[float | None] | None = None
    source: str | None = None


class ChatDialogue:
    def __init__(self, direct: ChatModel, reasoning: ChatModel, settings: PromptSettings) -> None:
        """`direct` asks for a few tokens, with the model's thinking off."""
        self.direct = direct
        self._reasoning = reasoning
        self._settings = settings
        self.has_written = False
        """Whether any reply has been the kind of chain that the run asks for."""

    def chain_for(self, job: Prompted) -> Chain:
        at_once = self.direct.ask(chat_for(job, self._settings, with_cue=False))
        # An answer that follows reasoning would pass for one without.
        has_thought = at_once.reply.reasoning or at_once.reply.hidden
        standard = _Answer(source=THOUGHT) if has_thought else _answer(at_once, job)
        turns = chat_for(job, self._settings, with_cue=not self._settings.thinking)
        written = self._reasoning.ask(turns)
        reply = written.reply
        cot = _answer(written, job)
        is_refused = cot.option is None and (
            written.stop_reason == REFUSED or is_refusal(reply.response)
        )
        if not is_refused:
            self._require_thinking(written)
            self.has_written = True
        if cot.option is None and not is_refused and reply.chain.strip():
            whole = "\n\n".join(filter(None, [reply.reasoning, reply.response]))
            turns += [
                {"role": "assistant", "content": _whole(whole)},
                {"role": "user", "content": _ANSWER_NOW},
            ]
            with suppress(Flagged):
                cot = _answer(self.direct.ask(turns), job)
        notes = {
            "standard_answer_from": standard.source,
            "cot_answer_from": cot.source,
            "standard_response": at_once.reply.response,
            FINAL_RESPONSE: reply.reasoning and reply.response,
            HIDDEN_REASONING: reply.hidden,
        }
        extra = own_cells(job) | {name: _whole(note) for name, note in notes.items() if note}
        found = {
            "source_id": None,
            "chain": _whole(reply.chain),
            "stop_reason": written.stop_reason,
            "standard_answer": standard.option,
            "standard_logprobs": standard.logprobs,
            "cot_answer": cot.option,
            "cot_logprobs": cot.logprobs,
            "extra": json.dumps(extra, sort_keys=True, ensure_ascii=False),
        }
        chain = cast(Chain, {**job, **found})
        return chain | {"chain_id": identity.chain_id(chain)}

    def _require_thinking(self, written: Said) -> None:
        """Without the cue, a reply that shows no thinking is the standard condition again."""
        # Where the template opens the thinking, a reply that is cut within it has no marker.
        may_be_within = written.stop_reason == CUT and self.has_written
        if self._settings.thinking and not (written.reply.reasoning or may_be_within):
            raise Failed(
                "The run is of the model's own thinking, and the server showed none. To use the "
                "cue instead, set prompt.thinking = false in study.toml."
            )


def _answer(said: Said, job: Prompted) -> _Answer:
    """What a whole reply commits to, by the digits' probabilities where it gives its digit."""
    stated = said.stop_reason == END and read_answer(
        said.reply.response,
        job["options"],
        question=job["question"],
        option_types=job["option_types"],
    )
    if not stated:
        return _Answer()
    # Where the digit recurs, it is not known which of them chose.
    places = [each for each in said.tokens if each["token"].strip() == str(stated.option)]
    if len(places) == 1 and places[0].get("top_logprobs"):
        logprobs = _digits_at(places[0])
        if (option := likeliest(logprobs)) is not None:
            return _Answer(option, logprobs, FROM_LOGPROBS)
    return _Answer(stated.option, None, FROM_REPLY)


def _digits_at(token: Json) -> list[float | None]:
    rivals = {each["token"]: each["logprob"] for each in [*token["top_logprobs"], token]}
    masses = (
        sum(math.exp(logprob) for text, logprob in rivals.items() if text.strip() == digit)
        for digit in _DIGITS
    )
    return [math.log(mass) if mass else None for mass in masses]


def _whole(text: str) -> str:
    """A token limit can cut an emoji in half, which Parquet cannot hold."""
    return text.encode(errors="replace").decode()
