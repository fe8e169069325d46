"""An OpenAI-compatible chat endpoint, which is asked for no more than it accepts."""

import os
import re
from collections.abc import Mapping, Sequence
from threading import Lock
from typing import Any, Self

import openai

from workbench.errors import WorkbenchError, first_line, listing
from workbench.inference.servers.client import KEY_VARIABLE, server_address, shown_address
from workbench.study.settings import ServerSettings

_RETRIES = 8
_ABOUT_THE_REQUEST = (400, 413, 422)


def thinking_switches(on: bool) -> dict[str, object]:
    """Each provider's way of saying it. Most ignore the others', and the rest name them."""
    switches = {
        "chat_template_kwargs": {"enable_thinking": on, "thinking": on},  # vLLM, llama.cpp
        "thinking": {"type": "enabled" if on else "disabled"},  # DeepSeek
        # OpenRouter. Ollama reads this too, and prefers its effort to reasoning_effort.
        "reasoning": {"enabled": True} if on else {"enabled": False, "effort": "none"},
    }
    return {**switches} if on else {**switches, "reasoning_effort": "none"}  # OpenAI, Ollama


class Rejected(WorkbenchError):
    """The server will not take this request, such as one past its context, but may take others."""


class ChatClient:
    def __init__(self, url: str, settings: ServerSettings, options: Mapping[str, object]) -> None:
        address = server_address(url)
        self._shown = shown_address(address)
        self._key = (os.environ.get(KEY_VARIABLE) or os.environ.get("OPENAI_API_KEY") or "").strip()
        if (
            address.userinfo
            or address.query
            or not (self._key.isascii() and self._key.isprintable())
        ):
            raise WorkbenchError(
                "Expected a --server without a password or query, and a plain key in "
                f"{KEY_VARIABLE} or OPENAI_API_KEY."
            )
        self._asked = options
        self._options = dict(options)
        self._changing = Lock()
        self.has_answered = False
        self._client = openai.OpenAI(
            base_url=str(address.copy_with(path=address.path.rstrip("/") or "/v1")),
            api_key=self._key or "none",
            timeout=openai.Timeout(settings.timeout, connect=10),
            max_retries=_RETRIES,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def complete(self, model: str, messages: Sequence[Mapping[str, object]]) -> Mapping[str, Any]:
        """The package retries a 429, a 5xx or a lost connection, as `Retry-After` says."""
        while True:
            options = self._options
            turns: Any = messages
            try:
                response = self._client.chat.completions.with_raw_response.create(
                    model=model, messages=turns, extra_body=options
                )
                completion = response.http_response.json()
            except openai.APIStatusError as error:
                if error.status_code in _ABOUT_THE_REQUEST and self._give_way(
                    options, error.response.text
                ):
                    continue
                raise self._refusal(error) from None
            except (openai.APIError, ValueError) as error:
                raise WorkbenchError(
                    f"The server at {self._shown} gave no usable answer "
                    f"({self._safe(first_line(error))}). Check that it is running, and run the "
                    "command again. What is finished is kept."
                ) from None
            self.has_answered = True
            return completion

    def warnings(self) -> list[str]:
        changed = [name for name, value in self._asked.items() if self._options.get(name) != value]
        unimportant = ("max_tokens", "top_logprobs", *thinking_switches(False))
        changed = [name for name in changed if name not in unimportant]
        return (
            [f"The server does not take {listing(changed)} as asked, so it ran without."]
            if changed
            else []
        )

    def _give_way(self, sent: dict[str, object], complaint: str) -> bool:
        """Drops or replaces the option that the server names, for every later request too."""
        plain_json = {"type": "json_object"}
        options = dict(sent)
        if "logprobs" in complaint and "logprobs" in sent:
            del options["logprobs"], options["top_logprobs"]
        elif "temperature" in complaint and "temperature" in sent:
            del options["temperature"]
        elif (
            "max_completion_tokens" in complaint
            and "context" not in complaint
            and "max_tokens" in sent
        ):
            options["max_completion_tokens"] = options.pop("max_tokens")
        elif ("response_format" in complaint or "json_schema" in complaint) and options.pop(
            "response_format", plain_json
        ) != plain_json:
            options["response_format"] = plain_json
        elif re.search("think|reasoning|template_kwargs", complaint, re.IGNORECASE):
            switches = [name for name in thinking_switches(False) if name in sent]
            named = [name for name in switches if re.search(rf"\b{name}\b", complaint)]
            for name in named or switches:
                del options[name]
        with self._changing:
            if self._options is sent:
                self._options = sent if options == sent else options
            return self._options is not sent

    def _refusal(self, error: openai.APIStatusError) -> WorkbenchError:
        if error.status_code in (401, 403):
            return WorkbenchError(
                f"The server at {self._shown} refused access. Put its API key in {KEY_VARIABLE} or "
                "OPENAI_API_KEY."
            )
        gist = " ".join(self._safe(error.response.text).split())[:200]
        said = f"The server at {self._shown} answered {error.status_code} ({gist})."
        if error.status_code in _ABOUT_THE_REQUEST:
            return Rejected(said)
        return WorkbenchError(
            f"{said} Check --server and --model, and run the command again. What is finished is "
            "kept."
        )

    def _safe(self, text: str) -> str:
        return text.replace(self._key, "…") if self._key else text
