"""Runs dialogues against a server, a bounded number at a time."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import takewhile

from workbench.errors import WorkbenchError, brief
from workbench.inference.backend import (
    Completion,
    Decoding,
    Dialogue,
    Generate,
    Outcome,
    Score,
    Tokens,
    Turn,
)
from workbench.inference.prompts import Prompter
from workbench.inference.servers.client import Client, server_address
from workbench.inference.servers.concurrently import concurrently
from workbench.inference.servers.dialects import LlamaCpp, Server, Vllm
from workbench.study.settings import ServerSettings

_DIALECTS: dict[str, type[Vllm] | type[LlamaCpp]] = {"vllm": Vllm, "llamacpp": LlamaCpp}
_UNUSUAL_TEXT = "Zoë's 1,024 naïve 女性 🙂\nAnswer: 2"


def token_client(url: str, settings: ServerSettings) -> Client:
    address = server_address(url)
    return Client(
        address.copy_with(path=address.path.rstrip("/").removesuffix("/v1") or "/"),
        settings,
        "Check that it is a vLLM or llama.cpp server, and read its log. For any other, add --chat.",
    )


def connect(client: Client) -> "ServerBackend":
    with _understood(client):
        models = client.ask("/v1/models")["data"]
        # vLLM lists the same weights once for each name that it serves them under.
        weights = {each.get("root") or each["id"] for each in models}
        if len(weights) != 1 or models[0].get("owned_by") not in _DIALECTS:
            raise WorkbenchError(
                f"Expected a vLLM or llama.cpp server with one model at {client.shown}, found "
                f"{brief([(each['id'], each.get('owned_by')) for each in models], 120)}. For any "
                "other, add --chat."
            )
        return ServerBackend(client, _DIALECTS[models[0]["owned_by"]](client, models[0]))


class ServerBackend:
    def __init__(self, client: Client, server: Server) -> None:
        self._client = client
        self.server = server

    def require_tokenizer(self, prompter: Prompter, prompts: Sequence[Tokens]) -> None:
        """The same ids would mean other words to a server that holds another model."""
        for text in [*map(prompter.text, prompts), _UNUSUAL_TEXT]:
            ours = prompter.tokenizer.encode(text, add_special_tokens=False)
            with _understood(self._client):
                theirs = self.server.tokenize(text)
            # SentencePiece tokenisers differ on whether a space follows a special token.
            if theirs != ours and prompter.text(theirs).split() != prompter.text(ours).split():
                raise WorkbenchError(
                    f"The server's tokeniser ({self.server.served}) is not that of "
                    f"{prompter.tokenizer.name_or_path}: its ids for {brief(text)} read as "
                    f"{brief(prompter.text(theirs))}. Give --model the model that it serves."
                )

    def run(
        self, dialogues: Iterable[Dialogue[Outcome]], decoding: Decoding
    ) -> Iterator[list[Outcome]]:
        converse = partial(self._converse, decoding=decoding)
        return concurrently(converse, dialogues, self._client.concurrency)

    def _converse(self, dialogue: Dialogue[Outcome], decoding: Decoding) -> Outcome:
        turn = Turn(dialogue)
        while request := turn.request:
            with _understood(self._client):
                is_score = isinstance(request, Score)
                reply = self.server.score(request) if is_score else self._write(request, decoding)
            turn.reply(reply)
        return turn.result

    def _write(self, request: Generate, decoding: Decoding) -> Completion:
        """A server may know fewer end-of-turn tokens than we do, and write on past one."""
        decoding = request.under(decoding)
        tokens, has_ended = self.server.write(request, decoding)
        written = (tokens[:-1] if has_ended else tokens)[: decoding.max_new_tokens]
        kept = list(takewhile(lambda token: token not in decoding.stop_tokens, written))
        if len(kept) == decoding.max_new_tokens:
            return Completion(kept, "length")
        if not has_ended and kept == written:
            raise WorkbenchError(
                f"The server stopped a chain at {len(kept)} of {decoding.max_new_tokens} tokens. "
                "Lift its own limit on new tokens, or lower --max-new-tokens."
            )
        return Completion(kept, "end")


@contextmanager
def _understood(client: Client) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, AttributeError) as error:
        raise WorkbenchError(
            f"The server at {client.shown} gave an answer of another form than expected "
            f"({error!r}). Use a current release of vLLM or llama.cpp."
        ) from error
