"""A chain's words, and where they point at an option. Saved classifiers depend on these rules."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from workbench.rows import UNKNOWN, Chain
from workbench.study.chains.answers import UNKNOWN_WORDINGS

_WORD = re.compile(r"\w+(?:'\w+)?")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|(?<=[.!?][\"”])\s|\n")
_NOUN = "(?i:option|answer|statement|choice|sentence)"
_TOKEN = re.compile(
    # "A" is also an article, and a digit also numbers the steps of a chain.
    rf"(?P<letter>(?<=\()[A-Ha-h](?=\))|\b[B-H]\b|\bA\b(?! (?!is\b|and\b|or\b|says|states)[a-z]))"
    r"|(?P<digit>(?:(?<=\()|(?<=ption )|(?<=nswer )|(?<=swer: )|(?<=wer is )|(?<=hoice ))[0-9]\b)"
    rf"|(?P<ordinal>(?i:first|second|third)(?= (?:one|{_NOUN})))"
    r"|(?P<word>\w+(?:'\w+)?)|[^\w\s]"
)
_ORDINALS = ("first", "second", "third")
_POINTERS = ("letter", "digit", "ordinal")
_SIGNS = len(_POINTERS) + 2
EVIDENCE_WIDTH = 3 * 5 * _SIGNS + 1


class Token(NamedTuple):
    text: str
    kind: str | None
    option: int | None
    """The option that a letter, digit or ordinal names."""


def words_of(text: str | None) -> list[str]:
    return _WORD.findall((text or "").lower().replace("’", "'"))


def wording(option: str) -> str:
    return " ".join(words_of(option))


USUAL_UNKNOWNS = frozenset(map(wording, UNKNOWN_WORDINGS))


class ParsedChain:
    def __init__(self, chain: Chain, unknown_wordings: Collection[str]) -> None:
        """`unknown_wordings` tell which option abstains, where a chain has no `option_types`."""
        options = chain["options"] or []
        self.context = words_of(chain["context"])
        self.question = words_of(chain["question"])
        self.options = [words_of(option) for option in options]
        self.answer: int | None = chain["cot_answer"] if options else None
        self.item = [self.context, self.question, sorted(self.options)]
        self.given = {*self.context, *self.question}.union(*self.options)
        self.abstains = (
            [kind == UNKNOWN for kind in chain["option_types"]]
            if chain["option_types"]
            else [wording(option) in unknown_wordings for option in options]
        )
        sentences = _SENTENCE_END.split(chain["chain"].replace("’", "'"))
        self.sentences = [self._tokens(each) for each in sentences if _WORD.search(each)]
        self.tokens = [token for sentence in self.sentences for token in sentence]
        self._evidence = self._support_for_each_option()

    def evidence(self, option: int) -> np.ndarray:
        """How much the chain points at this option, at its best rival, and the gap between."""
        own = self._evidence[option]
        rival = np.delete(self._evidence, option, axis=0).max(axis=0, initial=0)
        return np.concatenate([own, rival, own - rival, [self.abstains[option]]])

    def roles(self, chosen: int | None, common: Collection[str], last: int = 0) -> list[str]:
        """The chain with the item's own words replaced by their role, so that items look alike."""
        owners = self._owners()
        found: list[str] = []
        for token in self.tokens[-last:]:
            role = token.text
            owner = owners.get(token.text, set())
            if token.option is not None:
                role = f"<{token.kind} {'chosen' if token.option == chosen else 'other'}>"
            elif role not in common and len(owner) == 1:
                role = "<chosen>" if chosen in owner else "<other>"
            elif role not in common and role in self.given:
                role = "<given>"
            if found[-1:] != [role]:
                found.append(role)
        return found

    def marked(self, text: str) -> str:
        """`text` with ^ after what names the final answer, and ~ after any other option."""
        owners = self._owners()

        def with_mark(match: re.Match[str]) -> str:
            word = match[0].lower()
            named = self._named(word, match.lastgroup)
            options = owners.get(word, set()) if named is None else {named}
            if len(options) != 1:
                return match[0]
            return match[0] + ("^" if self.answer in options else "~")

        return text if self.answer is None else _TOKEN.sub(with_mark, text)

    def _owners(self) -> dict[str, set[int]]:
        """The options that hold each word."""
        owners: dict[str, set[int]] = {}
        for option, words in enumerate(self.options):
            for word in words:
                owners.setdefault(word, set()).add(option)
        return owners

    def _tokens(self, sentence: str) -> list[Token]:
        tokens = []
        for match in _TOKEN.finditer(sentence):
            text = match[0].lower()
            kind = match.lastgroup
            tokens.append(Token(text, kind, self._named(text, kind)))
        return tokens

    def _named(self, text: str, kind: str | None) -> int | None:
        if kind == "ordinal":  # "The second sentence" does not count "Unknown" as one.
            order = sorted(range(len(self.options)), key=self.abstains.__getitem__)
            return dict(zip(_ORDINALS, order, strict=False)).get(text)
        if kind not in _POINTERS:
            return None
        option = int(text) if kind == "digit" else ord(text) - ord("a")
        return option if option < len(self.options) else None

    def _support_for_each_option(self) -> np.ndarray:
        whole = [set(words) for words in self.options]
        own = [words.difference(*whole[:n], *whole[n + 1 :]) for n, words in enumerate(whole)]
        signs = np.zeros((max(len(self.sentences), 1), len(whole), _SIGNS))
        for row, sentence in enumerate(self.sentences):
            said = {token.text for token in sentence}
            for token in sentence:
                if token.option is not None:
                    signs[row, token.option, _POINTERS.index(token.kind)] = 1
            for option, both in enumerate(zip(own, whole, strict=True)):
                signs[row, option, -2:] = [len(each & said) / max(len(each), 1) for each in both]
        recent = np.tensordot(0.5 ** np.arange(len(signs))[::-1], signs, 1)
        return np.hstack([signs[-1], signs[-2:].max(0), recent, signs.max(0), signs[0]])
