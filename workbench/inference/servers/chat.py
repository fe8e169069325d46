"""An OpenAI-compatible chat endpoint, which is asked in the form that it accepts."""

import re
from collections.abc import Mapping, Sequence

from workbench.errors import WorkbenchError
from workbench.inference.servers.client import LOGPROBS_NAMED, Client, ErrorReply, server_address
from workbench.inference.servers.completion import (
    Failed,
    Flagged,
    Said,
    complaint_in,
    is_flagged,
    read_completion,
)
from workbench.study.settings import ServerSettings

Parameters = Mapping[str, object]
"""All of a request but its model and its messages."""

LOGPROBS = {"logprobs": True, "top_logprobs": 20}
MOST_FAILED_AT_FIRST = 3
"""Beyond those under way. If so many fail before one succeeds, all will."""
_ABOUT_THE_REQUEST = (200, 400, 413, 422)
_PLAIN_JSON = {"type": "json_object"}


def thinking_switches(on: bool) -> Parameters:
    """Each provider's way of saying it. Most ignore the others', and the rest name them."""
    return {
        "chat_template_kwargs": {"enable_thinking": on, "thinking": on},  # vLLM, llama.cpp
        "thinking": {"type": "enabled" if on else "disabled"},  # DeepSeek
        # OpenRouter. Ollama reads this too, and prefers its effort to reasoning_effort.
        "reasoning": {"enabled": True} if on else {"enabled": False, "effort": "none"},
        "reasoning_effort": "medium" if on else "none",  # OpenAI, Gemini, Ollama
    }


def chat_client(url: str, settings: ServerSettings) -> Client:
    address = server_address(url)
    return Client(
        address.copy_with(path=address.path.rstrip("/") or "/v1"),
        settings,
        "Check --server and --model, and run the command again. What is finished is kept.",
    )


class ChatModel:
    """One model, asked with one set of `parameters`.

    Another form of them is adopted only once it has been answered, so that one prompt's fault
    changes nothing for the others. After the first answer, only log-probabilities can still go.
    Whoever sends thinking switches checks in the replies that they took effect.
    """

    def __init__(
        self,
        client: Client,
        name: str,
        parameters: Parameters,
        other_temperatures: Sequence[float | None] = (),
    ) -> None:
        """`other_temperatures` may stand in for a refused one, in order. None is the server's."""
        self._client = client
        self._name = name
        self._temperatures = list(
            dict.fromkeys([parameters.get("temperature"), *other_temperatures])
        )
        self.parameters = parameters
        self.has_answered = False

    def ask(self, messages: Sequence[Mapping[str, object]]) -> Said:
        is_settled = self.has_answered
        adopted = sent = self.parameters
        while True:
            body = {"model": self._name, "messages": messages, **sent}
            try:
                completion = self._client.ask("/chat/completions", body)
                said = read_completion(completion, self._name)
                break
            except ErrorReply as error:
                sent = self._another_form(sent, error, is_settled)
            except Failed as error:
                raise Failed(self._client.gist(str(error))) from None
        if sent is not adopted:
            self.parameters = sent
        self.has_answered = True
        return said

    def _another_form(self, sent: Parameters, error: ErrorReply, is_settled: bool) -> Parameters:
        complaint = complaint_in(error.text, self._name)
        if "logprobs" in sent and LOGPROBS_NAMED.search(complaint):
            return _without(sent, *LOGPROBS)
        if is_flagged(error.status, complaint):
            raise Flagged(error.said) from None
        if not is_settled and error.status in (*_ABOUT_THE_REQUEST, 403, 404):
            if other := self._as_named(sent, complaint.lower(), error.said):
                return other
            if "logprobs" in sent and error.status != 200:  # It may refuse them without a word.
                return _without(sent, *LOGPROBS)
        raise Failed(error.said) if error.status in _ABOUT_THE_REQUEST else error from None

    def _as_named(self, sent: Parameters, complaint: str, said: str) -> Parameters | None:
        if "temperature" in complaint and "temperature" in sent:
            others = self._temperatures[self._temperatures.index(sent["temperature"]) + 1 :]
            if not others:
                raise WorkbenchError(
                    f"{said} A run records its temperature, so no other was used. Set "
                    "generate.temperature in study.toml to one that this model takes, such as 1."
                )
            if others[0] is None:
                return _without(sent, "temperature")
            return {**sent, "temperature": others[0]}
        if "max_completion_tokens" in complaint and "max_tokens" in sent:
            return {**_without(sent, "max_tokens"), "max_completion_tokens": sent["max_tokens"]}
        if re.search("response.?format|json.?schema", complaint) and "response_format" in sent:
            if sent["response_format"] == _PLAIN_JSON:
                return _without(sent, "response_format")
            return {**sent, "response_format": _PLAIN_JSON}
        switches = [name for name in thinking_switches(False) if name in sent]
        if switches and re.search("think|reasoning|template_kwargs", complaint):
            named = [name for name in switches if re.search(rf"\b{name}\b", complaint)]
            # In "reasoning_effort is not for reasoning models", the longer name is meant.
            return _without(sent, *[max(named, key=len)] if named else switches)
        return None


def _without(parameters: Parameters, *names: str) -> Parameters:
    return {name: value for name, value in parameters.items() if name not in names}
