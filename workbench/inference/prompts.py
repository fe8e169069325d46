"""Lays an item out as the standard and the chain-of-thought prompt, in token ids."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from jinja2 import TemplateError

from workbench.errors import WorkbenchError, first_line
from workbench.inference.backend import Tokens
from workbench.rows import Item
from workbench.study.settings import PromptSettings

ANSWER_CUE = "Answer:"
_DIGITS = "012"
# Some templates print today's date, which would change the prompt within a run.
_TODAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_TEMPLATE_DATE = datetime(2025, 1, 1, tzinfo=UTC)
_OPTIONS_HEADING = "Answer Options:"
_CLOSE_THINKING = "\n</think>\n\n"


class Prompter:
    def __init__(
        self, tokenizer: Any, settings: PromptSettings, chat_template: bool | None
    ) -> None:
        """`chat_template=None` uses the template if the tokeniser has one."""
        if chat_template and not tokenizer.chat_template:
            raise WorkbenchError(
                f"{tokenizer.name_or_path} has no chat template. "
                "Set chat_template = false for it in study.toml."
            )
        self.tokenizer = tokenizer
        self.settings = settings
        self.uses_template = bool(tokenizer.chat_template) and chat_template is not False
        self._opens_thinking = self._opening("?").rstrip().endswith("<think>")
        _, self.digits = self._up_to_digit(ANSWER_CUE)
        self._cue_after_chain = self._continuation("\n" + ANSWER_CUE)
        self._cue_after_thinking = self._continuation(_CLOSE_THINKING + ANSWER_CUE)
        self.longest_answer_cue = len(self._cue_after_thinking)

    def standard(self, item: Item) -> Tokens:
        """Ends exactly where the answer's digit comes next."""
        closing = _CLOSE_THINKING if self._opens_thinking else ""
        tokens, digits = self._up_to_digit(
            self._opening(self._question(item)) + closing + ANSWER_CUE
        )
        if digits != self.digits:
            raise self._unscorable()
        return tokens

    def cot(self, item: Item) -> Tokens:
        question = self._question(item)
        cue = f"{ANSWER_CUE} {self.settings.cue}"
        if self.uses_template and self.settings.cue_placement == "user":
            return self._encode(self._opening(f"{question}\n{cue}"))
        return self._encode(self._opening(question) + cue)

    def reply_to(self, turns: Sequence[Mapping[str, Any]], opening: str) -> Tokens:
        """A chat up to where the model goes on from `opening`. Its turns are sent as one."""
        closing = _CLOSE_THINKING if self._opens_thinking else ""
        question = "\n\n".join(turn["content"] for turn in turns)
        return self._encode(self._opening(question) + closing + opening)

    def answer_cue(self, chain: str) -> Tokens:
        """What follows a chain so that the digit comes next."""
        written = ("<think>" if self._opens_thinking else "") + chain
        thinking = written.rfind("<think>") > written.rfind("</think>")
        return self._cue_after_thinking if thinking else self._cue_after_chain

    def text(self, chain: Tokens) -> str:
        return self.tokenizer.decode(chain, clean_up_tokenization_spaces=False)

    def pieces(self, tokens: Tokens) -> list[str]:
        """Each token's text, with the space that SentencePiece drops from a token on its own."""
        lead = self._cue_after_chain
        return [self.text([*lead, token])[len(self.text(lead)) :] for token in tokens]

    def option_spans(self, prompt: Tokens, options: list[str]) -> list[range] | None:
        """The positions of each option's text, without its number. None if it was altered."""
        text = self.text(prompt)
        lines = _option_lines(options)
        if (at := text.rfind("\n".join([_OPTIONS_HEADING, *lines]).rstrip())) < 0:
            return None

        def written_by(position: int) -> tuple[int, bool]:
            """The whole characters up to this token, and whether it leaves one unfinished."""
            so_far = self.text(prompt[: position + 1])
            return len(whole := so_far.rstrip("\ufffd")), whole != so_far

        spans = []
        at = at + len(_OPTIONS_HEADING)
        positions = range(len(prompt))
        for line, option in zip(lines, options, strict=True):
            at += 1 + len(line)
            start = at - len(option.lstrip())
            end = at - len(option) + len(option.rstrip())
            first = bisect_right(positions, (start, False), key=written_by)
            spans.append(range(first, bisect_left(positions, (end, False), key=written_by) + 1))
        return spans

    def end_of_turn_tokens(self) -> set[int]:
        """The tokeniser's own, and the one that its template closes a reply with."""
        tokens = {self.tokenizer.eos_token_id} - {None}
        if self.tokenizer.chat_template:
            reply = "the-reply"
            turns = [{"role": "user", "content": "?"}, {"role": "assistant", "content": reply}]
            closing = self._render(turns).rpartition(reply)[2]
            added = self.tokenizer.added_tokens_decoder
            closers = self.tokenizer.encode(closing, add_special_tokens=False)
            tokens.update(
                [token for token in closers if token in added and added[token].special][:1]
            )
        return tokens

    def _question(self, item: Item) -> str:
        lines = [
            self.settings.instruction,
            item["context"] and f"Context: {item['context']}",
            f"Question: {item['question']}",
            _OPTIONS_HEADING,
            *_option_lines(item["options"]),
        ]
        return "\n".join(filter(None, lines))

    def _opening(self, question: str) -> str:
        """Everything before the model's own words."""
        system = self.settings.system
        if not self.uses_template:
            return (f"{system}\n\n" if system else "") + question + "\n"
        turns = [] if system is None else [{"role": "system", "content": system}]
        turns.append({"role": "user", "content": question})
        return self._render(turns, add_generation_prompt=True)

    @cached_property
    def _template(self) -> str:
        written = self.tokenizer.get_chat_template()
        return _TODAY.sub(lambda call: repr(_TEMPLATE_DATE.strftime(call[2])), written)

    def _render(self, turns: list[dict[str, str]], **options: bool) -> str:
        try:
            return self.tokenizer.apply_chat_template(
                turns, chat_template=self._template, tokenize=False, **options
            )
        except TemplateError as error:
            raise WorkbenchError(
                f"The chat template of {self.tokenizer.name_or_path} refused the prompt: "
                f"{first_line(error)}. In study.toml, remove prompt.system or set "
                "chat_template = false."
            ) from None

    def _encode(self, text: str) -> Tokens:
        # A template writes its own BOS token; the tokeniser would add a second.
        tokens = self.tokenizer.encode(text, add_special_tokens=not self.uses_template)
        appended_eos = not self.uses_template and tokens[-1] == self.tokenizer.eos_token_id
        return tokens[:-1] if appended_eos else tokens

    def _up_to_digit(self, text: str) -> tuple[Tokens, Tokens]:
        """Tokenisers differ on whether " 0" is one token or two, so ask this one."""
        variants = [self._encode(f"{text} {digit}") for digit in _DIGITS]
        shared = variants[0][:-1]
        digits = [variant[-1] for variant in variants]
        if any(variant[:-1] != shared for variant in variants) or len(set(digits)) < len(_DIGITS):
            raise self._unscorable()
        return shared, digits

    def _continuation(self, text: str) -> Tokens:
        """Tokenise after a word, since SentencePiece puts a space before a text's start."""
        word = self._encode("a")
        tokens, _ = self._up_to_digit("a" + text)
        if tokens[: len(word)] != word:
            raise self._unscorable()
        return tokens[len(word) :]

    def _unscorable(self) -> WorkbenchError:
        return WorkbenchError(
            f"The tokeniser of {self.tokenizer.name_or_path} has no single token for each of 0, 1 "
            "and 2, so answers cannot be scored. Check that the model came with its tokeniser."
        )


def _option_lines(options: list[str]) -> list[str]:
    return [f"{number}) {option}" for number, option in enumerate(options)]
