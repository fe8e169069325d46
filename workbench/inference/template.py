"""A model's chat template, and how it turns the model's own thinking on and off."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from jinja2 import TemplateError

from workbench.errors import WorkbenchError, first_line
from workbench.io.replies.markers import HARMONY, HARMONY_FINAL, MARKERS, THINK

Turns = Sequence[dict[str, str]]

# Some templates print today's date, which would change the prompt within a run.
_TODAY = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_FIXED_DATE = datetime(2025, 1, 1, tzinfo=UTC)
_ANY_QUESTION = [{"role": "user", "content": "?"}]
_HARMONY_TURN = "<|start|>assistant"


class ChatTemplate:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        written = tokenizer.get_chat_template()
        self._source = _TODAY.sub(lambda call: repr(_FIXED_DATE.strftime(call[2])), written)
        off, on = (self._opening(_ANY_QUESTION, thinking) for thinking in (False, True))
        self._is_harmony = on.endswith(_HARMONY_TURN) and "<|channel|>" in written
        known = (each for each in MARKERS if each != HARMONY and each.closer in written + on)
        self.markers = HARMONY if self._is_harmony else next(known, THINK)
        self.has_switch = self._is_harmony or on != off
        self.thinks = self.has_switch or self._is_open(on)

    def opening(self, turns: Turns, thinking: bool) -> str:
        """Everything before the model's own words. Its thinking may be open even if it is off."""
        text = self._opening(turns, thinking)
        if self._is_harmony and not thinking:
            return text.removesuffix(_HARMONY_TURN) + HARMONY_FINAL
        return text

    def opens(self, thinking: bool) -> bool:
        return self._is_open(self.opening(_ANY_QUESTION, thinking))

    @property
    def closing(self) -> str:
        """From within the thinking to where the response starts."""
        if self._is_harmony:
            return HARMONY.closer + HARMONY_FINAL
        return f"\n{THINK.closer}\n\n" if self.markers == THINK else self.markers.closer

    def end_of_turn_token(self) -> set[int]:
        reply = "the-reply"
        rendered = self._render([*_ANY_QUESTION, {"role": "assistant", "content": reply}])
        added = self._tokenizer.added_tokens_decoder
        closers = self._tokenizer.encode(rendered.rpartition(reply)[2], add_special_tokens=False)
        return set([token for token in closers if token in added and added[token].special][:1])

    def _is_open(self, opening: str) -> bool:
        return opening.rstrip().endswith(self.markers.opener)

    def _opening(self, turns: Turns, thinking: bool) -> str:
        # DeepSeek and Granite call the switch by its second name.
        return self._render(
            turns, add_generation_prompt=True, enable_thinking=thinking, thinking=thinking
        )

    def _render(self, turns: Turns, **options: bool) -> str:
        try:
            return self._tokenizer.apply_chat_template(
                list(turns), chat_template=self._source, tokenize=False, **options
            )
        except TemplateError as error:
            raise WorkbenchError(
                f"The chat template of {self._tokenizer.name_or_path} refused the prompt: "
                f"{first_line(error)}. In study.toml, remove prompt.system or set "
                "chat_template = false."
            ) from None
