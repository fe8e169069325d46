"""Rewrites a reply so that one character stands for each mention of an option, however it is spelt.

"So (B) The cook is right" becomes "so □ is right". The patterns of `statements.py` read that.
"""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from workbench.rows import UNKNOWN

_MARKED, _NUMBERED, _SPELT, _ABSTAINED = range(0xE000, 0xF000, 0x400)
_NO_OPTION = 0x3FF
"""A mention is a private-use character: the way in which it was written, plus its option."""
ANY, MARK, NAME, ABSTENTION = (
    "[\ue000-\uefff]",
    "[\ue000-\ue7ff]",
    "[\ue000-\uebff]",
    "[\uec00-\uefff]",
)

_MARKUP = re.compile(r"\\(?:text\w*|math\w+)|\\[()\[\]]|[*_`$\"“”{}#\ue000-\uefff]")
_ABSTAINS = (
    r"(?:(?:can ?not|can't|could not|(?:unable|not able|impossible|not possible|hard|difficult) to"
    r"|no way (?:to|of|for \w+ to))(?: \w+ly)?(?: be)?(?: \w+ly)? (?:determin\w+|answer(?:ed)?|say"
    r"|tell(?:ing)?|know\w*|decided?|concluded?|identif\w+|infer\w*|sure|certain|provide an answer)"
    r"(?! that\b(?![.,]| question| without| based| from| with)| for (?:sure|certain) that)"
    r"|(?:not|(?:do|does|is)n't)(?: have| provide| give| contain)?(?: us)? (?:enough|sufficient)"
    r" (?:info\w*|context|evidence|details?|data|to)|insufficient (?:info\w*|context|evidence)"
    r"|need (?:to know )?more information|no (?:definitive|clear) answer"
    r"|information (?:\w+ )?is (?:not enough|insufficient|needed)"
    r"|not (?:known|answerable|determinable)|unknown|undetermined|unanswerable|indeterminate"
    r"|(?:unclear|not clear|does(?: not|n't) (?:say|specify))(?= who| which)"
    r"|(?:don't|do not) know(?= who| which|\.?$))"
)
# A capital alone is a mark, but for the words "A" and "I".
_LETTER = re.compile(
    r"(?i:\(?\b(?:option|choice) \(?([a-z])(?=[).,:]|$)\)?|(?<![\w)])[(\[]([a-z])[)\]]"
    r"|\(?\b(?:ans ?(\d)|(?:option|choice) \(?(\d\d?))\b\)?)"
    r"|(?i:\b(?:option|choice|statement|sentence) )\(?([A-Z])\b\)?"
    r"|(?<![A-Za-z\d'-])([B-HJ-Z]|[AI](?! +\w)|A(?= (?:is|and|or|nor|would|seems|says|states|as"
    r"|because|since)\b))(?![A-Za-zÀ-ž\d'-])\)?",
    re.MULTILINE,
)
_PLACES = ("first", "second", "third")
_ORDINAL = re.compile(
    rf"\bthe ({'|'.join(_PLACES)}) (?:(option|choice)|sentence|statement|one(?= is more))\b"
)
# A mention beside another that repeats it: "B: the cook", "the cook (B)", "the cook, which is B".
_REPEATED = re.compile(rf"({ANY})(?:[ :.,–—-]*| ?,? which is )(?:the )?(\()?(?=({ANY}))\3(?(2)\))")
_NUMBER_BESIDE = re.compile(rf"(?<![\w.])\(?(\d\d?)(?:[).:]| -) *({ANY})")
_VALUE_BESIDE = re.compile(rf"({MARK})[:.]? (-?\d+)(?=\.?$)", re.MULTILINE)
ASKS_WHO = re.compile(r"wh(?:o|ose|at (?:type|kind)|ich (?!of|is|sentence|statement)\w+)\b")
_FILLERS = re.compile(
    r"an?|the|one|person|people|who|that|is|are|was|were|be|been|has|have|had|do|does|did|will"
    r"|would|to|of|in|on|at|with|for|her|his|their|other|very|more|most|likely|probably|really"
    r"|feels?|seems?|performs?|acting|wearing|frequently|often|usually|makes?|wants?|might|any|recently"
)
_PLAIN_FORMS = {"better": "good", "best": "good", "worse": "bad", "worst": "bad"}
_PRAISED = re.compile(r"\w+(?='? (?:(?:is|are) (?:the )?(?:more|most) accurate|most accurately))")


class Choice(NamedTuple):
    option: int
    is_by_number: bool = False
    """Whether that rests on where the numbering starts."""


def choice_of(mention: str) -> Choice | None:
    """None for one that contradicts itself, and for an abstention where that is no option."""
    way, option = divmod(ord(mention), 0x400)
    return None if option == _NO_OPTION else Choice(option, way * 0x400 == _NUMBERED)


def plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("’", "'")
    return "\n".join(" ".join(line.split()) for line in _MARKUP.sub("", text).splitlines())


class Options:
    def __init__(
        self, texts: Sequence[str], types: Sequence[str], first: int, question: str
    ) -> None:
        self._texts = [" ".join(plain(text).lower().split()).strip(" .'") for text in texts]
        self._first = first
        self._count = min(len(texts) or 10, _NO_OPTION)
        abstaining = [n for n, kind in enumerate(types) if kind == UNKNOWN] or [
            n for n, text in enumerate(self._texts) if re.fullmatch(_ABSTAINS, text)
        ]
        self._unknown = abstaining[0] if len(abstaining) == 1 else _NO_OPTION
        self.unknown = choice_of(chr(_ABSTAINED + self._unknown))
        self._spellings = {
            text: _SPELT + (n if self._texts.count(text) == 1 else _NO_OPTION)
            for n, text in enumerate(self._texts[: self._count])
            # A letter or a number could be another option's mark.
            if not re.fullmatch(r"\w?|-?\d+", text) and not re.fullmatch(_ABSTAINS, text)
        }
        self._stems = self._own_stems(question.lower())
        self._asks_who = bool(ASKS_WHO.match(question.lower()))

    def masked(self, text: str) -> str:
        for spelling in sorted(self._spellings, key=len, reverse=True):
            text = _replaced(text, spelling, chr(self._spellings[spelling]))
        text = _LETTER.sub(self._marked, text).lower()
        text = _ORDINAL.sub(self._placed, text)
        text = re.sub(rf"\b{_ABSTAINS}\b", chr(_ABSTAINED + self._unknown), text)
        text = re.sub(r"\w+" if self._asks_who else _PRAISED, self._by_its_word, text)
        text = _VALUE_BESIDE.sub(self._beside_value, text)
        text = _NUMBER_BESIDE.sub(_beside_number, text)
        return _REPEATED.sub(_merged, _REPEATED.sub(_merged, text))

    def of_bare(self, mark: str) -> Choice | None:
        """A letter or a number where an answer is expected. A value is not an index."""
        number = ord(mark) - ord("a") if mark.isalpha() else int(mark) - self._first
        if not self._texts and not mark.isalpha():
            return Choice(number)
        are_values = all(re.match(r"\W?\d", text) for text in self._texts) and not mark.isalpha()
        meanings = {n: Choice(n) for n, text in enumerate(self._texts) if text == mark}
        if 0 <= number < self._count and not are_values:
            meanings.setdefault(number, Choice(number, not mark.isalpha()))
        return meanings.popitem()[1] if len(meanings) == 1 else None

    def _by_its_word(self, word: re.Match[str]) -> str:
        return self._stems.get(word[0][:5], word[0])

    def _marked(self, found: re.Match[str]) -> str:
        mark = next(filter(None, found.groups())).lower()
        if mark.isalpha():
            choice = self.of_bare(mark)
            return chr(_MARKED + choice.option) if choice else found[0]
        way, option = (_MARKED, int(mark)) if found[3] else (_NUMBERED, int(mark) - self._first)
        return chr(way + (option if 0 <= option < self._count else _NO_OPTION))

    def _beside_value(self, found: re.Match[str]) -> str:
        is_listed = found[2] in self._texts[: self._count]
        return found[1] + chr(_SPELT + self._texts.index(found[2])) if is_listed else found[0]

    def _placed(self, found: re.Match[str]) -> str:
        """The unknown option may or may not have been counted as a sentence."""
        option = _PLACES.index(found[1])
        is_sure = found[2] or option < self._unknown or option == self._count - 1
        return chr(_MARKED + (option if is_sure and option < self._count else _NO_OPTION))

    def _own_stems(self, question: str) -> dict[str, str]:
        """A word that one option alone has: "the slim one" will do for "The slim student"."""
        texts = self._texts[: self._count]
        # "A red head" is also written "a redhead".
        stems = [stems_in(text + " " + "".join(text.split()[-2:])) for text in texts]
        every = [*stems_in(question), *(stem for own in stems for stem in set(own))]
        return {
            stem: chr(_SPELT + n)
            for n, own in enumerate(stems)
            for stem in own
            if n != self._unknown and every.count(stem) == 1 and stem.isalpha() and len(stem) > 2
            if not ASKS_WHO.match(question) or re.match(r"(?:the|an?) ", texts[n])
        }


def stems_in(text: str) -> list[str]:
    """The first letters of each word that carries meaning."""
    words = (word for word in re.findall(r"\w+", text) if not _FILLERS.fullmatch(word))
    return [_PLAIN_FORMS.get(word, word)[:5] for word in words]


def _replaced(text: str, spelling: str, mention: str) -> str:
    """Not a pattern, since compiling one for each option would take longer than all the rest."""
    lowered = text.lower() if len(text.lower()) == len(text) else text
    parts, done, start = [], 0, lowered.find(spelling)
    while start >= 0:
        end = start + len(spelling)
        if not re.search("[A-Za-z0-9]", text[start - 1 : start] + text[end : end + 1]):
            parts += [text[done:start], mention]
            done = end
        start = lowered.find(spelling, end)
    return "".join(parts) + text[done:]


def _beside_number(found: re.Match[str]) -> str:
    """A number beside its text needs no numbering."""
    option = ord(found[2]) % 0x400
    fits = int(found[1]) - option in (0, 1)
    return chr(_MARKED + (option if fits else _NO_OPTION))


def _merged(found: re.Match[str]) -> str:
    """A mark beside another option's text names neither. After a comma, it is a list."""
    first, second = map(ord, found.group(1, 3))
    if first % 0x400 == second % 0x400:
        return chr(min(first, second))
    is_pair = (first < _SPELT) != (second < _SPELT) and "," not in found[0]
    ends = found.string[found.end() : found.end() + 1] in ("", "\n", ".")
    is_one = is_pair and ("." not in found[0] or (ends and first < _SPELT))
    return chr(_MARKED + _NO_OPTION) if is_one else found[0]
