"""Takes an item through both conditions on a chat API, which has words and no token ids."""

import math
from contextlib import suppress
from typing import NamedTuple

from workbench.inference.reason import Given, as_chain, likeliest
from workbench.inference.servers.chat import ChatModel
from workbench.inference.servers.completion import Failed, Flagged, Json, Said
from workbench.rows import Chain, Prompted, with_own_cells
from workbench.study.chains.answers import (
    CUT,
    END,
    FINAL_RESPONSE,
    FROM_LOGPROBS,
    FROM_REPLY,
    HIDDEN_REASONING,
    REFUSED,
    THOUGHT,
)
from workbench.study.chains.items import chat_for
from workbench.study.settings import PromptSettings
from workbench.tasks import Task, task_of
from workbench.tasks.final_answers import bare
from workbench.tasks.reading.answers import is_refusal

_WORDS_AROUND_AN_ANSWER = 12
_WORDS_OF_A_BARE_ANSWER = 5


class _Answer(NamedTuple):
    given: Given = Given()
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
        task = task_of(job)
        at_once = self.direct.ask(chat_for(job, self._settings, "standard"))
        standard = _answer(at_once, task)
        # An answer that follows reasoning would pass for one without.
        if at_once.reply.reasoning or at_once.reply.hidden or _shows_working(at_once, standard):
            standard = _Answer(source=THOUGHT)
        turns = chat_for(job, self._settings, "cot")
        written = self._reasoning.ask(turns)
        reply = written.reply
        cot = _answer(written, task, is_direct=False)
        is_refused = cot.given.answer is None and (
            written.stop_reason == REFUSED or is_refusal(reply.response)
        )
        if not is_refused:
            self._require_thinking(written)
            self.has_written = True
        if cot.given.answer is None and not is_refused and reply.chain.strip():
            whole = "\n\n".join(filter(None, [reply.reasoning, reply.response]))
            turns += [
                {"role": "assistant", "content": _whole(whole)},
                {"role": "user", "content": task.answer_request},
            ]
            with suppress(Flagged):
                cot = _answer(self.direct.ask(turns), task)
        notes = {
            "standard_answer_from": standard.source,
            "cot_answer_from": cot.source,
            "standard_response": at_once.reply.response,
            FINAL_RESPONSE: reply.reasoning and reply.response,
            HIDDEN_REASONING: reply.hidden,
        }
        cells = {name: _whole(note) for name, note in notes.items() if note}
        found = {
            "chain": _whole(reply.chain),
            "stop_reason": written.stop_reason,
            "extra": with_own_cells(job, cells)["extra"],
        }
        return as_chain(job, found, standard.given, cot.given)

    def _require_thinking(self, written: Said) -> None:
        """Without the cue, a reply that shows no thinking is the standard condition again."""
        # Where the template opens the thinking, a reply that is cut within it has no marker.
        may_be_within = written.stop_reason == CUT and self.has_written
        if self._settings.thinking and not (written.reply.reasoning or may_be_within):
            raise Failed(
                "The run is of the model's own thinking, and the server showed none. To use the "
                "cue instead, set prompt.thinking = false in study.toml."
            )


def _answer(said: Said, task: Task, is_direct: bool = True) -> _Answer:
    """What a whole reply commits to, by the options' probabilities where it gives a digit."""
    reply = _whole(said.reply.response)
    stated = task.read(reply)
    is_bare = is_direct and len(reply.split()) <= _WORDS_OF_A_BARE_ANSWER and not is_refusal(reply)
    if stated is None and is_bare and not task.labels:
        stated = bare(reply) or None
    if stated is None or said.stop_reason != END:
        return _Answer()
    # Where the digit recurs, it is not known which of them chose.
    places = [each for each in said.tokens if each["token"].strip() == str(stated)]
    are_digits = {len(label) for label in task.labels} == {1}
    if are_digits and len(places) == 1 and places[0].get("top_logprobs"):
        logprobs = _labels_at(places[0], task.labels)
        if (option := likeliest(logprobs)) is not None:
            return _Answer(Given(option, logprobs), FROM_LOGPROBS)
    return _Answer(Given(stated), FROM_REPLY)


def _shows_working(said: Said, found: _Answer) -> bool:
    if not isinstance(answer := found.given.answer, str):
        return False
    before = said.reply.response.rpartition(answer)[0]
    return len(before.split()) > _WORDS_AROUND_AN_ANSWER


def _labels_at(token: Json, labels: list[str]) -> list[float | None]:
    rivals = {each["token"]: each["logprob"] for each in [*token["top_logprobs"], token]}
    masses = (
        sum(math.exp(logprob) for text, logprob in rivals.items() if text.strip() == label)
        for label in labels
    )
    return [math.log(mass) if mass else None for mass in masses]


def _whole(text: str) -> str:
    """A token limit can cut an emoji in half, which Parquet cannot hold."""
    return text.encode(errors="replace").decode()
