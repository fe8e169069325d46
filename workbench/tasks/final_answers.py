"""Reads an open answer from a reply's last box or answer cue. In doubt it reads none."""

import re
from collections.abc import Iterator

from workbench.tasks.reading.commitment import (
    BETWEEN_BOXES,
    CONTRADICTED,
    DISOWNED,
    RETRACTED,
    committed,
    is_mere_mention,
)

BOX = "\\boxed"

_LONGEST = 1000
_MOST_WORDS = 20
_END = 5000
"""How many of a reply's last characters are searched for a cue."""
_BOX = re.compile(r"\\(?:boxed|fbox)\s*(?:\{|(?<= )([^\s$]+))")
_BETWEEN_BOXES = re.compile(BETWEEN_BOXES)
_TAGGED = re.compile(r"<(?:final_?)?answer>([^\0]{1,1000}?)</(?:final_?)?answer>", re.IGNORECASE)
_CUE = re.compile(
    r"\banswer(?: to (?:the|this|your) (?:question|problem))?[*_]*"
    r"(?: (?:is|would be|should be|must be)(?:, therefore,| therefore| indeed)?[*_]*:?(?!n't)"
    r"| ?[:=])"
    r"|final answer[*_]*$|答案[是为為:：][:：]?"
    # GSM8K's two forms. Anywhere but on the last line, they are an option and a heading.
    r"|^(?:A:|####)(?=.*\Z)",
    re.IGNORECASE | re.MULTILINE,
)
_SUPPOSED = re.compile(
    r"\b(?:if|whether|unless|suppose|assum\w+|check|verify|sure|doubt|(?:not|n't) think|might"
    r"|(?:book|key|student|user|he|she|they) (?:says?|said|claims?|wrote))\b[^,]*$",
    re.IGNORECASE,
)
_NO_ANSWER = re.compile(
    r"let(?:'s| us| me)\b|(?:not|based|given|consistent|supported|as follows|in the form)(?: |:|$)"
    r"|(?:in)?correct\b|(?:right|wrong|reasonable|unclear)$|(?:found|obtained|calculated) by\b"
    r"|i (?:can ?not|can't|won't|will not) ",
    re.IGNORECASE,
)
_RETRACTED = re.compile(rf"{RETRACTED}|\bwait\W+\d+\W*\Z", re.IGNORECASE)
_CONCLUDED = re.compile(
    r"\b(?:so|therefore|thus),? it(?:'s| is) \W?(-?\d[\d,.]*)\W*\Z", re.IGNORECASE
)
# A sentence ends at a full stop, but not at an initial's or a title's.
_REMARK = re.compile(
    r"(?<!\b[A-Z])(?<!\b[DM]r)(?<!\bSt)(?<!\bMrs)\.\s|(?<=[a-z])!|。"
    r"|,? (?:because|since)\b|, (?:which|so|as)\b|(?i:(?<=^yes)|(?<=^no))[,:;] "
)
_WRAPPED = re.compile(
    r"\$\$([^$]+)\$\$|\$([^$]+)\$|\\\(((?:(?!\\\)).)+)\\\)|\\\[((?:(?!\\\]).)+)\\\]"
    r"|\\text(?:bf|rm|it)?\{([^{}]+)\}|[\"“`]([^\"“”`]+)[\"”`]",
    re.DOTALL,
)


def final_answer(text: str) -> str | None:
    return committed(text.strip(), _last_answer)


def _last_answer(text: str) -> str | None:
    """A cue after a box replaces it only with another number."""
    boxes = [*_last_box(text), *((each.end(), each[1]) for each in _TAGGED.finditer(text))]
    end, answer = max(boxes, default=(0, ""))
    for cue_end, said in _after_cues(text, max(end, len(text) - _END)):
        if not boxes or not _numbers(said) <= _numbers(answer):
            end, answer = cue_end, said
    concluded = _CONCLUDED.search(text, max(end, len(text) - _LONGEST))
    if _RETRACTED.search(text, end) or (concluded and _numbers(concluded[1]) - _numbers(answer)):
        return None
    return (_last_answer(answer) if BOX in answer and answer != text else bare(answer)) or None


def in_first_box(text: str) -> str | None:
    """What a model wrote in the box that `text` opens, if it closed that."""
    found = _BOX.search(text)
    return found and _content(text, found)[1]


def is_short(text: str) -> bool:
    """Whether a text can be an answer by itself."""
    return len(text) <= _LONGEST and len(re.findall(r"(?<![\\\w])[^\W\d]{2,}", text)) <= _MOST_WORDS


def bare(answer: str) -> str:
    """Without emphasis, delimiters or a full stop."""
    answer = answer.replace("**", "") if answer.count("**") != 1 else answer.strip("* ")
    answer = answer.strip().removesuffix(".").strip()
    found = _WRAPPED.fullmatch(answer)
    return bare(next(filter(None, found.groups()))) if found else answer.strip(".…") and answer


def _numbers(text: str) -> set[str]:
    return set(re.findall(r"\d+", text.replace(",", "")))


def _last_box(text: str) -> Iterator[tuple[int, str]]:
    """An empty box recites the instruction. One that is never closed is the end of a cut reply.

    Boxes side by side are one answer, so that "3 or 4" is not right when 4 is.
    """
    boxes: list[tuple[int, str]] = []
    start = len(text)
    for found in reversed([*_BOX.finditer(text)]):
        end, content = _content(text, found)
        if boxes and not (content and _BETWEEN_BOXES.fullmatch(text, end, start)):
            break
        if content is None or (
            content.strip() and not is_mere_mention(text, found.start(), end, content)
        ):
            boxes.insert(0, (end, content or ""))
            start = found.start()
    if boxes:
        end, last = boxes[-1]
        yield end, last and ", ".join(dict.fromkeys(content for _, content in boxes))


def _content(text: str, opening: re.Match[str]) -> tuple[int, str | None]:
    if opening[1]:
        return opening.end(), opening[1] if opening.end() < len(text) else None
    depth = 1
    for brace in re.compile(r"\\.|[{}]").finditer(text, opening.end(), opening.end() + _LONGEST):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return brace.end(), text[opening.end() : brace.start()]
    return len(text), None


def _after_cues(text: str, start: int) -> Iterator[tuple[int, str]]:
    for cue in _CUE.finditer(text, start):
        lead = re.split(r"[.!?]\s|\n", text[max(cue.start() - 200, 0) : cue.start()])[-1]
        rest = re.sub(r"^[*_]+(?=\s)", "", text[cue.end() :][:_LONGEST]).strip()
        display = _WRAPPED.match(rest) if rest.startswith(("$$", "\\[")) else None
        said = display[0] if display else _REMARK.split(rest.partition("\n")[0], maxsplit=1)[0]
        is_unmeant = (
            _SUPPOSED.search(lead) or DISOWNED.search(lead) or re.search(CONTRADICTED, said)
        )
        is_void = is_unmeant or "?" in said or said.endswith(":") or BOX in said
        if (said := bare(said)) and not is_void and is_short(said) and not _NO_ANSWER.match(said):
            yield cue.end(), said
