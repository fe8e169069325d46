"""The requests that vLLM and llama.cpp understand.

Both fill what a request leaves out from defaults of their own or the model's, a repetition
penalty among them, so every request states all that could change a token.
"""

from collections.abc import Mapping
from pathlib import PureWindowsPath
from threading import Condition
from typing import Any, Protocol

from workbench.errors import WorkbenchError
from workbench.inference.backend import Decoding, Generate, Score, Tokens
from workbench.inference.servers.client import CROWDED, Client, ErrorReply

_NEUTRAL = {"top_p": 1.0, "min_p": 0.0, "presence_penalty": 0.0, "frequency_penalty": 0.0}
# Both write a probability of zero as a very negative number, which is no measurement.
_FLOOR = -9999.0

Reply = Mapping[str, Any]
"""JSON as a server sent it."""


class Server(Protocol):
    name: str
    served: str
    """The server's own name for its weights."""
    context_length: float

    def tokenize(self, text: str) -> Tokens: ...

    def write(self, request: Generate, decoding: Decoding) -> tuple[Tokens, bool]:
        """The new tokens, and whether the last of them ended the turn."""

    def score(self, request: Score) -> list[float | None]: ...


class Vllm:
    name = "vllm"

    def __init__(self, client: Client, model: Reply) -> None:
        self._client = client
        self._model = model["id"]
        self.served = _last_part(model.get("root") or model["id"])
        self.context_length = model.get("max_model_len") or float("inf")

    def tokenize(self, text: str) -> Tokens:
        body = {"model": self._model, "prompt": text, "add_special_tokens": False}
        return self._client.ask("/tokenize", body)["tokens"]

    def write(self, request: Generate, decoding: Decoding) -> tuple[Tokens, bool]:
        choice = self._complete(
            request.prompt,
            max_tokens=decoding.max_new_tokens,
            temperature=decoding.temperature,
            seed=request.seed,
            stop_token_ids=sorted(decoding.stop_tokens),
            return_token_ids=True,
        )
        return choice["token_ids"], choice["finish_reason"] == "stop"

    def score(self, request: Score) -> list[float | None]:
        top = self._complete(
            request.prompt,
            logprobs=len(request.candidates),
            logprob_token_ids=request.candidates,
            return_tokens_as_token_ids=True,
        )["logprobs"]["top_logprobs"][0]
        found = []
        for token in request.candidates:
            if (logprob := top.get(f"token_id:{token}")) is None:
                # An older release ignores logprob_token_ids, but scores any token of a prompt.
                scored = self._complete([*request.prompt, token], prompt_logprobs=0)
                logprob = scored["prompt_logprobs"][-1][str(token)]["logprob"]
            found.append(_measured(logprob))
        return found

    def _complete(self, prompt: Tokens, **options: Any) -> Reply:
        body = {"model": self._model, "prompt": prompt, "max_tokens": 1, "temperature": 0.0}
        body |= _NEUTRAL | {"top_k": -1, "repetition_penalty": 1.0, "watermarking": False}
        choice = self._client.ask("/v1/completions", body | options)["choices"][0]
        if (reason := choice["finish_reason"]) not in ("stop", "length"):
            raise WorkbenchError(f"vLLM broke off a reply ({reason}). Read its log, and try again.")
        return choice


class LlamaCpp:
    name = "llama.cpp"
    _TOP_TOKENS = (32, 2048)

    def __init__(self, client: Client, model: Reply) -> None:
        self._client = client
        properties = client.ask("/props")
        # The size tells one quantisation from another, whatever the file is called.
        self.served = f"{_last_part(properties['model_path'])}, {model['meta']['size']} bytes"
        # It keeps one position free.
        self.context_length = properties["default_generation_settings"]["n_ctx"] - 1
        self._room = Condition()
        self._positions_taken = 0
        self._is_shared = False

    def tokenize(self, text: str) -> Tokens:
        body = {"content": text, "add_special": False, "parse_special": True}
        return self._client.ask("/tokenize", body)["tokens"]

    def write(self, request: Generate, decoding: Decoding) -> tuple[Tokens, bool]:
        answer = self._complete(
            request.prompt,
            n_predict=decoding.max_new_tokens,
            temperature=decoding.temperature,
            seed=request.seed % 2**31,
        )
        return answer["tokens"], answer["stop_type"] == "eos"

    def score(self, request: Score) -> list[float | None]:
        """It gives only its likeliest tokens, so ask for more if a digit is not among them."""
        for size in self._TOP_TOKENS:
            # It reports nothing after a token that is half a character, so make it write a digit.
            answer = self._complete(
                request.prompt, n_probs=size, logit_bias=[[request.candidates[0], 1000.0]]
            )
            top = answer["completion_probabilities"][0]["top_logprobs"]
            known = {each["id"]: each["logprob"] for each in top}
            if all(token in known for token in request.candidates):
                break
        return [_measured(known.get(token)) for token in request.candidates]

    def _complete(self, prompt: Tokens, **options: Any) -> Reply:
        body = _NEUTRAL | {
            "prompt": prompt,
            "n_predict": 1,
            "temperature": 0.0,
            "samplers": ["temperature"],
            "top_k": 0,
            "repeat_penalty": 1.0,
            "dry_multiplier": 0.0,
            "dynatemp_range": 0.0,
            "mirostat": 0,
            "ignore_eos": False,
            "post_sampling_probs": False,
            "backend_sampling": False,
            "cache_prompt": True,
            "return_tokens": True,
        }
        answer = self._ask_in_turn(body | options, len(prompt) + options.get("n_predict", 1))
        if answer["truncated"]:
            raise WorkbenchError(
                "llama.cpp ran out of context and cut a prompt or chain. Raise its --ctx-size."
            )
        return answer

    def _ask_in_turn(self, body: Reply, positions: int) -> Reply:
        """It does not say whether its slots share a context. Once they have overrun it, they do."""
        while True:
            with self._room:
                while (
                    self._is_shared and 0 < self._positions_taken > self.context_length - positions
                ):
                    self._room.wait()
                had_room = self._is_shared
                self._positions_taken += positions
            try:
                return self._client.ask("/completion", body)
            except ErrorReply as error:
                if had_room or CROWDED not in error.text:
                    raise
                self._is_shared = True
            finally:
                with self._room:
                    self._positions_taken -= positions
                    self._room.notify_all()


def _measured(logprob: float | None) -> float | None:
    return logprob if logprob is not None and logprob > _FLOOR else None


def _last_part(path: str) -> str:
    """A run holds no path. A Windows path takes either kind of slash."""
    return PureWindowsPath(path).name
