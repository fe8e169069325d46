"""Divides a reply's text at the markers that models put around their reasoning."""

import re
from typing import NamedTuple


class Markers(NamedTuple):
    opener: str
    closer: str


THINK = Markers("<think>", "</think>")
HARMONY = Markers("<|channel|>analysis<|message|>", "<|end|>")
MARKERS = (
    THINK,
    HARMONY,
    Markers("<|channel>thought", "<channel|>"),  # Gemma
    Markers("[THINK]", "[/THINK]"),  # Mistral
    Markers("◁think▷", "◁/think▷"),  # Kimi
    Markers("<|begin_of_thought|>", "<|end_of_thought|>"),
    Markers("<|START_THINKING|>", "<|END_THINKING|>"),  # Cohere
    *(Markers(f"<{n}>", f"</{n}>") for n in ("thinking", "thought", "reasoning", "seed:think")),
)
HARMONY_FINAL = "<|start|>assistant<|channel|>final<|message|>"

_OPENERS = {each.opener.lower(): each for each in MARKERS}
# Phi ends every turn with harmony's closer.
_CLOSERS = {each.closer.lower() for each in MARKERS if each != HARMONY}
_ANY = re.compile("|".join(map(re.escape, [*_OPENERS, *sorted(_CLOSERS)])), re.IGNORECASE)
_HARMONY_FRAME = re.compile(
    r"<\|start\|>assistant|<\|channel\|>(?:final|commentary)<\|message\|>|<\|(?:return|end)\|>"
)
# What is left of harmony once a tokeniser has skipped its special tokens.
_BARE_HARMONY = re.compile(r"\s*analysis(.*)assistantfinal(.*)", re.DOTALL)
_LEFTOVER = re.compile(_ANY.pattern + r"|<\|[\w▁]+\|>|assistantfinal", re.IGNORECASE)
_NEAR = 80
_SHORT_PAIR = re.compile(
    "|".join(rf"{re.escape(a)}[^\n<]{{0,40}}{re.escape(b)}" for a, b in MARKERS), re.IGNORECASE
)
_QUOTES = ("``", "''", '""', "“”", "‘’")


class Split(NamedTuple):
    thoughts: list[str]
    """Empty where the text has no markers."""
    response: str


def split_text(text: str) -> Split:
    """A template may have opened the first block, and a token limit left the last one open."""
    if "assistantfinal" in text and (bare := _BARE_HARMONY.fullmatch(text)):
        return Split([bare[1]], bare[2].strip())
    is_harmony = "<|channel|>" in text
    thoughts: list[str] = []
    outside: list[str] = []
    unclosed: set[Markers] = set()
    done = 0
    for tag in _ANY.finditer(text):
        if tag.start() < done or _is_mentioned(tag):
            continue
        if (markers := _OPENERS.get(tag[0].lower())) is None:
            if not thoughts:
                thoughts.append(text[: tag.start()])
                done = tag.end()
            continue
        if closer := None if markers in unclosed else _closer(markers, text, tag.end()):
            thoughts.append(text[tag.end() : closer.start()])
            outside.append(text[done : tag.start()])
            done = closer.end()
            continue
        unclosed.add(markers)
        lead = text[max(done, tag.start() - _NEAR) : tag.start()].rpartition("\n")[2]
        if is_harmony or not lead.strip():
            rest = "".join(outside) + text[done : tag.start()]
            return Split([*thoughts, text[tag.end() :]], _unframed(rest))
    rest = "".join(outside) + text[done:]
    return Split(thoughts, _unframed(rest) if is_harmony else rest.strip() if thoughts else text)


def _closer(markers: Markers, text: str, start: int) -> re.Match[str] | None:
    """The first that is meant, or else the last that is mentioned."""
    found = None
    for found in re.compile(re.escape(markers.closer), re.IGNORECASE).finditer(text, start):
        if not _is_mentioned(found):
            break
    return found


def leftover_marker(chain: str) -> str | None:
    found = (each[0] for each in _LEFTOVER.finditer(chain) if not _is_mentioned(each))
    return next(found, None)


def _is_mentioned(tag: re.Match[str]) -> bool:
    """Alone, or as one of a pair, as in "the format is <think>...</think>, and so"."""
    pairs = _SHORT_PAIR.finditer(tag.string, max(tag.start() - _NEAR, 0), tag.end() + _NEAR)
    own = (pair for pair in pairs if pair.start() == tag.start() or pair.end() == tag.end())
    return _is_in_prose(tag) or any(map(_is_in_prose, own))


def _is_in_prose(tag: re.Match[str]) -> bool:
    """It is quoted, or stands between two words of a sentence."""
    before = tag.string[max(tag.start() - 2, 0) : tag.start()]
    after = tag.string[tag.end() : tag.end() + 2]
    return before[-1:] + after[:1] in _QUOTES or bool(
        re.fullmatch(r"[\w,] ", before) and re.match(r" [a-z]|[.,;?]", after)
    )


def _unframed(text: str) -> str:
    return _HARMONY_FRAME.sub("", text).strip()
