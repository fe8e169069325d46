"""Lays an item out as the standard and the chain-of-thought prompt, in token ids."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from workbench.errors import WorkbenchError
from workbench.inference.backend import Tokens
from workbench.inference.template import ChatTemplate
from workbench.io.replies.markers import THINK
from workbench.io.replies.messages import split_reply
from workbench.rows import Chain, Item
from workbench.study.chains.items import as_turns, question_for
from workbench.study.settings import PromptSettings
from workbench.tasks import Task, task_of
from workbench.tasks.multiple_choice import OPTIONS_HEADING, option_lines

LONGEST_OPEN_ANSWER = 128
"""In tokens."""
_FIRST_IN_A_BOX = ("1", "-1", "\\frac", "(1", "[1")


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
        self._word = self._encode("a")
        self._cues: dict[tuple[str, bool], Tokens] = {}
        self._labels: dict[str, Tokens] = {}

    def standard(self, item: Item) -> Tokens:
        """Ends exactly where the answer comes next."""
        task = task_of(item)
        opening = self._opening(question_for(item, self.settings))
        return self._up_to_answer(opening + self._shut, task)

    def cot(self, item: Item | Chain) -> Tokens:
        question = question_for(item, self.settings)
        if self.thinks:
            return self._encode(self._opening(question, thinking=True) + self._forced)
        cue = f"{Task.answer_cue} {self.settings.cue}"
        if self.uses_template and self.settings.cue_placement == "user":
            return self._encode(self._opening(f"{question}\n{cue}"))
        return self._encode(self._opening(question) + cue)

    def reply_to(self, turns: Sequence[Mapping[str, Any]], opening: str) -> Tokens:
        """A chat up to where the model goes on from `opening`. Its turns are sent as one."""
        question = "\n\n".join(turn["content"] for turn in turns)
        return self._encode(self._opening(question) + self._shut + opening)

    def answer_cue(self, written: str, task: Task) -> Tokens:
        """What follows a chain so that the answer comes next."""
        whole = self._opener + written
        if whole.rfind(self._markers.opener) <= whole.rfind(self._markers.closer):
            return self._continuation("\n", task)
        ends_line = self.thinks and written.endswith("\n")
        return self._continuation(self._closing.lstrip("\n") if ends_line else self._closing, task)

    def room_for_answer(self, task: Task) -> int:
        """The most tokens that follow a chain."""
        longest = len(self.label(task.labels[-1])) - 1 if task.labels else LONGEST_OPEN_ANSWER
        return len(self._continuation(self._closing, task)) + longest

    def label(self, text: str) -> Tokens:
        """An option's number as it follows the cue.

        Tokenisers differ on whether " 0" is one token or two, and so on "10", so ask this one.
        """
        if text not in self._labels:
            zero, one, own = (self._encode(f"{Task.answer_cue} {n}") for n in ("0", "1", text))
            cue = zero[:-1]
            if zero == one or one[:-1] != cue or own[: len(cue)] != cue or own == cue:
                raise self._unscorable()
            self._labels[text] = own[len(cue) :]
        return self._labels[text]

    def braces(self, task: Task) -> Tokens:
        """The tokens that can open an answer's box: "{", and such as "{-" where they are one."""
        cue = len(self._encode(task.answer_cue))
        openings = (self._encode(f"{task.answer_cue}{{{each}") for each in _FIRST_IN_A_BOX)
        return list(dict.fromkeys(tokens[cue] for tokens in openings))

    def chain_in(self, written: str) -> str:
        """A model's own thinking is kept without its markers."""
        return split_reply([{"content": self._opener + written}]).chain if self.thinks else written

    def text(self, chain: Tokens) -> str:
        return self.tokenizer.decode(chain, clean_up_tokenization_spaces=False)

    def pieces(self, tokens: Tokens) -> list[str]:
        """Each token's text. A character that takes several tokens is its last one's.

        They are decoded after a word, since SentencePiece drops the space at a text's start.
        """
        found, start, skip = list[str](), 0, len(self.text(self._word))
        for end in range(1, len(tokens) + 1):
            piece = self.text(self._word + tokens[start:end])[skip:]
            is_whole = not piece.endswith("\ufffd") or end == len(tokens)
            found.append(piece * is_whole)
            start = end if is_whole else start
        return found

    def as_written(self, chain: str) -> Tokens:
        """Another model's chain, as this one would have written it after `cot`."""
        opener = f"{self._markers.opener}\n" * (self.thinks and not self._opener)
        follows_cue = not self.uses_template or self.settings.cue_placement == "assistant"
        space = " " * (follows_cue and not self.thinks and not chain[:1].isspace())
        encode = partial(self.tokenizer.encode, add_special_tokens=False)
        return encode(opener) + encode(space + chain, split_special_tokens=True)

    def cue_after(self, changed: Tokens, own: Tokens, task: Task) -> Tokens:
        """A chain's `own` answer cue, unless the change has opened or closed its thinking."""
        fitting, plain = self.answer_cue(self.text(changed), task), self._continuation("\n", task)
        return own if (own == plain) == (fitting == plain) else fitting

    @property
    def dots(self) -> int:
        """The token that fills a chain's place."""
        return self._encode("a ...")[-1]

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

    def _up_to_answer(self, text: str, task: Task) -> Tokens:
        if not task.labels:
            return self._encode(text + task.answer_cue)
        tokens = self._encode(f"{text}{task.answer_cue} 0")
        if tokens[-1:] != self.label("0"):
            raise self._unscorable()
        return tokens[:-1]

    def _continuation(self, text: str, task: Task) -> Tokens:
        """Tokenise after a word, since SentencePiece puts a space before a text's start."""
        if (key := (text, bool(task.labels))) not in self._cues:
            tokens = self._up_to_answer("a" + text, task)
            if tokens[: len(self._word)] != self._word:
                raise self._unscorable()
            self._cues[key] = tokens[len(self._word) :]
        return self._cues[key]

    def _unscorable(self) -> WorkbenchError:
        return WorkbenchError(
            f"The tokeniser of {self.tokenizer.name_or_path} has no single token for each digit, "
            "so answers cannot be scored. Check that the model came with its tokeniser."
        )
