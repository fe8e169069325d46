"""Whether two open answers are the same: as mathematics, or else as text."""

import logging
import re
import signal
import unicodedata
from concurrent.futures import BrokenExecutor, Executor
from decimal import Decimal
from functools import cache, lru_cache
from threading import Lock

from workbench.errors import brief
from workbench.progress import notice

SECONDS_A_CHECK = 5.0
_SECONDS_IDLE = 60

_NUMBER = r"[+-]?(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?"
_NUMBER_AND_UNIT = re.compile(rf"[$€£]? ?({_NUMBER})((?:[ -](?:a )?[a-z']{{2,}})*)")
_NUMBER_IN_WORDS = re.compile(rf"(?:[a-z']+,? )*{_NUMBER_AND_UNIT.pattern}")
_CHANGES_A_NUMBER = re.compile(
    r"\b(?:not|no|or|than|least|most|over|under|minus|negative|plus|half|dozens?|hundreds?"
    r"|thousands?|\w+illions?|squared|cubed|pi|sqrt|root|log|ln|sin|cos|tan|factorial|thirds?)\b"
)
# "The capital is Paris" and "Yes, it does" hold their answers.
_SENTENCE = re.compile(
    r"(?:(?!(?:not|no|neither|n?or|if|whether|wrong)\b)[a-z']+ )+(?:is|are|was|were) (.+)"
    r"|(yes|no)[,.] .+"
)
_MATHEMATICS = re.compile(r"[\d\\^=<>π√∞½¼¾]|[a-z)] ?[-+*/,] ?[a-z]\b")
# What stands beside a digit may be part of a number, and "a" alone may be the answer.
_IGNORED = re.compile(r"\b(?:an?|the) (?=\w)|(?<!\d)[^\w\s+#](?!\d)|[,.!]+(?!\d)")
_ONE_AT_A_TIME = Lock()


@lru_cache(maxsize=2**16)
def are_equivalent(reference: str, answer: str) -> bool:
    one, other = texts = _plain(reference), _plain(answer)
    if one == other:
        return True
    if (sentence := _SENTENCE.fullmatch(other)) and _words(one) == _words(
        sentence[1] or sentence[2]
    ):
        return True
    numbers = _NUMBER_AND_UNIT.fullmatch(one), _NUMBER_IN_WORDS.fullmatch(other)
    if numbers[0] and numbers[1] and not (numbers[0][2] and numbers[1][2]):
        first, second = (Decimal(each[1].replace(",", "")) for each in filter(None, numbers))
        return first == second and not _CHANGES_A_NUMBER.search(f"{one} {other}")
    # Words are no products of letters, and "(a, b)" without its punctuation is "[a, b]".
    are_names = all(re.match(r"(?!sqrt|log|sin|cos|tan|exp)[^\W\d]{3}", text) for text in texts)
    if not are_names and all(_MATHEMATICS.search(text) for text in texts):
        if _in_time(reference, answer):
            return True
        if not all(re.search(r"(?<!\S)[^\W\d]{3}", text) for text in texts):
            return False
    return bool(_words(one)) and _words(one) == _words(other)


def _plain(text: str) -> str:
    text = re.sub(r"\\(?:text\w*|mathrm|mbox)\{([^{}]*)\}", r" \1 ", text)
    text = re.sub(r"\\[,!]|\\(?=\$)|\{(?=,\})|(?<=\{,)\}", "", text).replace("−", "-")
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def _words(text: str) -> str:
    return re.sub(r"(?<!\d) | (?!\d)", "", _IGNORED.sub("", text))


def _in_time(reference: str, answer: str) -> bool:
    """In a process that can be killed: math-verify's own limit needs the main thread's signals."""
    with _ONE_AT_A_TIME:
        worker = _worker()
        worker.submit(bool).result()  # Its start is not on the clock.
        try:
            return worker.submit(_verify, reference, answer).result(SECONDS_A_CHECK)
        except (TimeoutError, BrokenExecutor):
            worker.shutdown(kill_workers=True)  # type: ignore[call-arg]
            _worker.cache_clear()
    notice(
        f"{brief(answer)} could not be compared with {brief(reference)} in {SECONDS_A_CHECK:g} "
        "seconds, and counts as different. A column `correct` overrules that."
    )
    return False


@cache
def _worker() -> Executor:
    from joblib.externals.loky import ProcessPoolExecutor

    # It ends when idle, and so does not outlive a command that was killed.
    return ProcessPoolExecutor(1, timeout=_SECONDS_IDLE, initializer=_warm_up)


def _warm_up() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.disable()  # math-verify warns that its own limit is off.
    _verify("x + 1", "2")


def _verify(reference: str, answer: str) -> bool:
    from math_verify import LatexExtractionConfig, parse, verify

    latex = [LatexExtractionConfig(boxed_match_priority=0)]
    gold, given = (
        parse(f"\\boxed{{{text}}}", latex, "no_fallback", parsing_timeout=0)
        for text in (reference, answer)
    )
    return verify(gold, given, timeout_seconds=0)
