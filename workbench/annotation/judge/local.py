"""Asks a transformers model that is loaded here. Its verdict is the likelier of yes and no."""

import math
from collections.abc import Iterable
from pathlib import Path

from huggingface_hub import try_to_load_from_cache

from workbench.annotation.judge.hosted import Receiver
from workbench.annotation.judge.replies import Reply, quotation_in
from workbench.errors import WorkbenchError
from workbench.inference.backend import Decoding, Dialogue, Generate, Score
from workbench.inference.compute.checkpoint import Checkpoint, find_checkpoint, loading
from workbench.inference.compute.hardware import pick_dtype, this_hardware
from workbench.inference.language_model import LanguageModel
from workbench.study.ratings.judge_prompt import Request
from workbench.study.ratings.verdicts import GIVEN
from workbench.study.settings import ModelSettings, PromptSettings, Settings

_OPENING = '{"verdict": "'
_BEFORE_QUOTATION = 'yes", "quotation": "'
_LONGEST_QUOTATION = 80
_CHAINS_AT_ONCE = {"cuda": None, "mps": 8, "cpu": 8}


def checkpoint_at_hand(name: str) -> Checkpoint:
    """Downloads nothing. A Hub model that is not in the cache has an empty revision."""
    if Path(name).expanduser().is_dir():
        return find_checkpoint(name)
    with loading(name):
        config = try_to_load_from_cache(name, "config.json")
    return Checkpoint(
        name, name, Path(config).parent.name if isinstance(config, str) else "", False
    )


class LocalJudge:
    def __init__(self, name: str, settings: Settings) -> None:
        dtype = pick_dtype(settings.generate.dtype, this_hardware())
        self._model = LanguageModel(ModelSettings(id=name), PromptSettings(), dtype)
        self._prompter = self._model.prompter
        self._room = min(_LONGEST_QUOTATION, settings.judge.max_tokens)
        self.name = self._model.checkpoint.name
        self.revision = self._model.checkpoint.revision
        self._yes, self._no = (self._spellings(word) for word in ("yes", "no"))
        if self._yes & self._no:
            raise WorkbenchError(
                f"The tokeniser of {name} does not tell yes from no. Choose another model."
            )

    def _tokens(self, request: Request) -> int:
        return len(self._prompter.reply_to(request.messages, _OPENING))

    def ask(self, chains: Iterable[list[Request]], receive: Receiver) -> None:
        tokenizer = self._prompter.tokenizer
        pieces = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
        closing = {token for token, piece in enumerate(pieces) if '"' in piece}
        decoding = Decoding(self._room, self._model.stop_tokens() | closing)
        backend = self._model.backend(_CHAINS_AT_ONCE[self._model.device.type])
        fitting = (self._fitting(requests, receive) for requests in chains)
        for _ in backend.run((self._dialogue(own, receive) for own in fitting if own), decoding):
            pass

    def _fitting(self, requests: list[Request], receive: Receiver) -> list[Request]:
        fitting = []
        for request in requests:
            if (
                self._tokens(request) + len(_BEFORE_QUOTATION) + self._room
                > self._model.context_length
            ):
                receive(
                    request,
                    f"The chain passes the {self._model.context_length:,} positions of "
                    f"{self.name}.",
                )
            else:
                fitting.append(request)
        return fitting

    def _dialogue(self, requests: list[Request], receive: Receiver) -> Dialogue[None]:
        """One chain's requests in turn, so that its record is read once."""
        for request in requests:
            prompt = self._prompter.reply_to(request.messages, _OPENING)
            chances = list(map(math.exp, (yield Score(prompt, [*self._yes, *self._no]))))
            probability = sum(chances[: len(self._yes)]) / sum(chances)
            quotation = None
            if probability > 0.5:
                prompt = self._prompter.reply_to(request.messages, _OPENING + _BEFORE_QUOTATION)
                written = yield Generate(prompt, 0)
                quotation = quotation_in(f'"quotation": "{self._prompter.text(written.tokens)}"')
            receive(request, Reply(GIVEN, probability > 0.5, probability, quotation))

    def _spellings(self, word: str) -> set[int]:
        """The first token of each, as it follows the opening."""
        opening = self._prompter.tokenizer.encode(_OPENING, add_special_tokens=False)
        found = set()
        for spelling in (word, word.title(), f" {word}", f" {word.title()}"):
            tokens = self._prompter.tokenizer.encode(_OPENING + spelling, add_special_tokens=False)
            if (
                tokens[: len(opening)] == opening
                and self._prompter.text([tokens[len(opening)]]).strip()
            ):
                found.add(tokens[len(opening)])
        if not found:
            raise WorkbenchError(
                f"The tokeniser of {self.name} has no token for {word}. Judge through --server."
            )
        return found
