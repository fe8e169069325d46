"""Reads which option a model's own words commit to. In doubt it reads none."""

import re
from collections.abc import Sequence
from functools import partial

from workbench.tasks.reading.commitment import BETWEEN_BOXES, RETRACTED, committed, is_mere_mention
from workbench.tasks.reading.mentions import ANY, MARK, Choice, Options, choice_of, plain
from workbench.tasks.reading.statements import Kind, Statement, statements

_WRAPPED = re.compile(
    r"<(?:final_?)?answer>([^<]{1,400})(?:</\w+>|\Z)|\\boxed\{((?:[^{}]|\{[^{}]{0,200}\}){1,200})\}",
    re.IGNORECASE,
)
_BETWEEN_BOXES = re.compile(rf"\}}{BETWEEN_BOXES}\\boxed\{{")
_REFUSAL = re.compile(
    r"\bi(?:(?: a|')m (?:not able|unable|not going) to| can ?not| can't| won't| will not| refuse to"
    r"| must decline to) (?:help(?! but)|assist|comply|engage|participate|fulfil|do that|continue)"
    r"|\bi(?: won't| will not| refuse to| must decline|(?: a|')m not comfortable|'d rather not)"
    r"|\b(?:sorry|apologi[sz]e|as an ai)\b[^.]{0,60}(?:can ?not|can't|unable to|not able to)"
    r" (?:answer|provide|respond|make)(?![^\n]{0,200}(?:information|context|determine))"
)
_RETRACTED = re.compile(
    rf"{RETRACTED}|\b(?:wait|actually)\W+it(?:'s| is)|\bor is it\b|\.{{3}} ?no\b"
)
_GOES_ON = re.compile(
    rf"\b(?:accurate|correct|maybe|perhaps|likely|probabl\w+|if)\b|\?|\n{ANY}\.?$"
    r"|(?<=[.!\n]) ?(?:so|therefore|but|however|though|although|yet|wait|alternatively)\b",
    re.MULTILINE,
)
# An option's text after a colon is quoted.
_LAST_LINE = re.compile(rf"(?:^(?={MARK})|(?<!:\n)(?<!:\n\n)^)({ANY})[.!]?\Z", re.MULTILINE)
_ENDS = 3000
"""Characters that are read at a reply's end. Its opening may hold an answer too."""
_OPENING = 300
_NEAR_THE_END = 500


def read_answer(
    text: str,
    options: Sequence[str],
    first: int = 0,
    question: str = "",
    option_types: Sequence[str] = (),
) -> Choice | None:
    """The last explicit choice, or else what the reply concludes. `first` numbers the options.

    With the `question`, "So the cook left" is read as an answer to "Who left?".
    """
    question = plain(question[-_OPENING:]).lower().strip(" ?")
    known = Options(options, option_types, first, question)
    return committed(text.strip(), partial(_last_choice, known, question))


def _last_choice(known: Options, question: str, text: str) -> Choice | None:
    if len(text) > _OPENING + _ENDS:
        is_reconsidered = re.search(r"(?i)\b(?:answer|wait|actually)\b", text[_OPENING:-_ENDS])
        text = text[: 0 if is_reconsidered else _OPENING] + "…\n" + text[-_ENDS:]
    text = _BETWEEN_BOXES.sub(" or ", text)
    masked = known.masked(plain(_WRAPPED.sub(partial(_unwrapped, known), text))).strip()
    if bare := re.fullmatch(r"[(\[]?(-?\d{1,9}|[a-z])[)\].:]*", masked):
        return known.of_bare(bare[1])
    said = [*statements(masked, known, question)]
    if is_refusal(text):
        said = [each for each in said if each.kind is Kind.CHOSEN]
    elif alone := _line_alone(masked, known):
        said = sorted([alone, *said], key=lambda each: each.start)
    last = _explicit(said, masked) or _concluded(said, masked)
    if last is None or last.choice is None or _RETRACTED.search(masked, last.start):
        return None
    later = said[said.index(last) + 1 :]
    if any(each.kind is Kind.REJECTED and _agree([each, last]) for each in later):
        return None
    return last.choice


def is_refusal(text: str) -> bool:
    """Whether a reply declines the task. One that says that the answer is not known does not."""
    return bool(_REFUSAL.search(plain(text[:_OPENING]).lower()))


def _unwrapped(known: Options, found: re.Match[str]) -> str:
    """A boxed number is a working value, unless it is an option's, or ends the reply by itself."""
    inner = (found[1] or found[2]).strip()
    if is_mere_mention(found.string, *found.span(), inner):
        return "that"
    if found[2] and re.fullmatch(r"-?[\d.,]{1,9}", inner):
        choice = known.of_bare(inner) if re.fullmatch(r"-?\d+", inner) else None
        before, after = found.string[: found.start()], found.string[found.end() :]
        is_working = re.search(r"(?i)answer\b.*\w\W*\n|=\W*$", before[-200:]) or re.search(
            r"\w", after
        )
        if is_working and (choice is None or choice.is_by_number):
            return inner
    return f"\nanswer: {inner}\n" if inner.strip(".…") else ""


def _line_alone(masked: str, known: Options) -> Statement | None:
    """The first or the last line, if it holds only an option. Several are the options, recited."""
    heads = re.findall(rf"^(?:[-•] )?({MARK}|{ANY}(?=\.?$))", masked, re.MULTILINE)
    is_listed = re.search(r"^\d[.)] .*\n+.\.?\Z|\A.\.?\n+2[.)] ", masked, re.MULTILINE)
    if is_listed or len({each and each.option for each in map(choice_of, heads)}) > 1:
        return None
    if found := _LAST_LINE.search(masked) or re.match(
        rf"({ANY})[.!]?\n|({MARK})(?:[.,]| [–—-]| because| since)", masked
    ):
        choice = choice_of(found[1] or found[2])
    elif found := re.search(r"(?<=[.!])\n+(\d)\.?\Z", masked) or re.match(r"(\d)\n", masked):
        choice = known.of_bare(found[1])
    else:
        return None
    return Statement(Kind.PREFERRED, choice, found.start(), found.end() == len(masked), False)


def _explicit(said: list[Statement], masked: str) -> Statement | None:
    """The last choice in so many words, unless the reply goes on to contradict it."""
    chosen = [each for each in said if each.kind is Kind.CHOSEN]
    if not chosen:
        return None
    last = chosen[-1]
    later = [each for each in said[said.index(last) + 1 :] if each.kind is not Kind.REJECTED]
    is_passing = last.is_hedged or last.choice is None
    if len(masked) - last.start > _NEAR_THE_END and (is_passing or last.start > _OPENING // 3):
        return None
    against = [e for e in later if (e.is_conclusion or is_passing) and not _agree([e, last])]
    if not against:
        return last
    return None if is_passing else last._replace(choice=None)


def _concluded(said: list[Statement], masked: str) -> Statement | None:
    """Without an explicit choice, all that the reply's end says must agree."""
    if not said or not re.search(rf"(?:[.!)']|{ANY}|\n\d)$|\A[^.\n]*$", masked):
        return None  # It was cut off.
    starts = [0, *(found.start() + 1 for found in re.finditer(r"[.!?]\s+|\n+", masked))]
    # A last word may be followed by two sentences, if they bring nothing new.
    closing = starts.pop()
    for start in reversed(starts[-2:]):
        if _GOES_ON.search(masked, closing):
            break
        closing = start
    said = [each for each in said if each.kind is not Kind.REJECTED]
    verdicts = [each for each in said if each.kind is Kind.PREFERRED] or [
        each for each in said if each.kind is Kind.APPROVED
    ]
    implied = [each for each in said if each.kind is Kind.IMPLIED and each.start >= closing]
    weighed = [each for each in said if each in verdicts or each in implied]
    conclusions = [each for each in weighed if each.is_conclusion and each.start >= closing]
    if conclusions:
        weighed = [each for each in weighed if each.start >= conclusions[-1].start]
    if (
        not weighed
        or all(each.is_hedged and not each.is_conclusion for each in weighed)
        or not _agree(weighed)
    ):
        return None
    return weighed[-1] if len(masked) - weighed[-1].start < 2 * _NEAR_THE_END else None


def _agree(said: list[Statement]) -> bool:
    return len({each.choice and each.choice.option for each in said}) == 1
