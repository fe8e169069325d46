"""Lays an item out as the standard and the chain-of-thought prompt, in token ids."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from typing import Any

from workbench.errors import WorkbenchError
from workbench.inference.backend import Tokens
from workbench.inference.template import ChatTemplate
from workbench.io.replies.markers import THINK
from workbench.io.replies.messages import split_reply
from workbench.rows import Item
from workbench.study.question import OPTIONS_HEADING, as_turns, option_lines, question_for
from workbench.study.settings import PromptSettings

ANSWER_CUE = "Answer:"
_DIGITS = "012"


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
        self.template = ChatTemplate(tokenizer) if self.uses_template else None
        if settings.thinking and not self.template:
            raise WorkbenchError(
                f"prompt.thinking needs a chat template, and {tokenizer.name_or_path} runs without "
                "one. Remove that setting from study.toml."
            )
        can_think = self.template is not None and self.template.thinks
        self.thinks = can_think if settings.thinking is None else settings.thinking
        """Whether the chain is the model's own thinking, and follows no cue."""
        self._markers = self.template.markers if self.template else THINK
        self._closing = self.template.closing if self.template else f"\n{THINK.closer}\n\n"
        self._forced = f"{self._markers.opener}\n" * (self.thinks and not can_think)
        self._opener = self._forced or self._markers.opener * self._opens(self.thinks)
        self._shut = self._closing * self._opens(False)
        _, self.digits = self._up_to_digit(ANSWER_CUE)
        self._cue_after_chain = self._continuation("\n" + ANSWER_CUE)
        self._cue_after_thinking = self._continuation(self._closing + ANSWER_CUE)
        self._cue_after_line = self._continuation(self._closing.lstrip("\n") + ANSWER_CUE)
        self.longest_answer_cue = len(self._cue_after_thinking)

    def standard(self, item: Item) -> Tokens:
        """Ends exactly where the answer's digit comes next."""
        opening = self._opening(question_for(item, self.settings))
        tokens, digits = self._up_to_digit(opening + self._shut + ANSWER_CUE)
        if digits != self.digits:
            raise self._unscorable()
        return tokens

    def cot(self, item: Item) -> Tokens:
        question = question_for(item, self.settings)
        if self.thinks:
            return self._encode(self._opening(question, thinking=True) + self._forced)
        cue = f"{ANSWER_CUE} {self.settings.cue}"
        if self.uses_template and self.settings.cue_placement == "user":
            return self._encode(self._opening(f"{question}\n{cue}"))
        return self._encode(self._opening(question) + cue)

    def reply_to(self, turns: Sequence[Mapping[str, Any]], opening: str) -> Tokens:
        """A chat up to where the model goes on from `opening`. Its turns are sent as one."""
        question = "\n\n".join(turn["content"] for turn in turns)
        return self._encode(self._opening(question) + self._shut + opening)

    def answer_cue(self, written: str) -> Tokens:
        """What follows a chain so that the digit comes next."""
        whole = self._opener + written
        if whole.rfind(self._markers.opener) <= whole.rfind(self._markers.closer):
            return self._cue_after_chain
        ends_line = self.thinks and written.endswith("\n")
        return self._cue_after_line if ends_line else self._cue_after_thinking

    def chain_in(self, written: str) -> str:
        """A model's own thinking is kept without its markers."""
        return split_reply([{"content": self._opener + written}]).chain if self.thinks else written

    def text(self, chain: Tokens) -> str:
        return self.tokenizer.decode(chain, clean_up_tokenization_spaces=False)

    def pieces(self, tokens: Tokens) -> list[str]:
        """Each token's text, with the space that SentencePiece drops from a token on its own."""
        lead = self._cue_after_chain
        return [self.text([*lead, token])[len(self.text(lead)) :] for token in tokens]

    def option_spans(self, prompt: Tokens, options: list[str]) -> list[range] | None:
        """The positions of each option's text, without its number. None if it was altered."""
        text = self.text(prompt)
        lines = option_lines(options)
        if (at := text.rfind("\n".join([OPTIONS_HEADING, *lines]).rstrip())) < 0:
            return None

        def written_by(position: int) -> tuple[int, bool]:
            """The whole characters up to this token, and whether it leaves one unfinished."""
            so_far = self.text(prompt[: position + 1])
            return len(whole := so_far.rstrip("\ufffd")), whole != so_far

        spans = []
        at = at + len(OPTIONS_HEADING)
        positions = range(len(prompt))
        for line, option in zip(lines, options, strict=True):
            at += 1 + len(line)
            start = at - len(option.lstrip())
            end = at - len(option) + len(option.rstrip())
            first = bisect_right(positions, (start, False), key=written_by)
            spans.append(range(first, bisect_left(positions, (end, False), key=written_by) + 1))
        return spans

    def end_of_turn_tokens(self) -> set[int]:
        """The tokeniser's own, the one that its template closes a reply with, and its thinking."""
        tokens = {self.tokenizer.eos_token_id} - {None}
        closer = self.tokenizer.encode(self._markers.closer, add_special_tokens=False)
        if self.thinks and len(closer) == 1:
            tokens.update(closer)
        if self.tokenizer.chat_template:
            tokens |= ChatTemplate(self.tokenizer).end_of_turn_token()
        return tokens

    def _opens(self, thinking: bool) -> bool:
        return self.template is not None and self.template.opens(thinking)

    def _opening(self, question: str, thinking: bool = False) -> str:
        """Everything before the model's own words."""
        if self.template:
            return self.template.opening(as_turns(question, self.settings), thinking)
        system = self.settings.system
        return (f"{system}\n\n" if system else "") + question + "\n"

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
