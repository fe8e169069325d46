"""Which texts hold a phrase or a regular expression, and where."""

from bisect import bisect_left, bisect_right
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, islice
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc

from workbench.study.corpus import patterns

# Typographic dashes, quotes and arrows are common, are no letters, and have no other form.
_UNUSUAL = r"[^\x00-\x7f–—‘’“”•×→]"
_MOST_STEPS = 10**8


class Pattern:
    """It matches in any case and Unicode form, and with any kind of quote, hyphen or space."""

    def __init__(self, words: str, is_regex: bool) -> None:
        self._is_regex = is_regex
        self._form = patterns.regex_form if is_regex else patterns.phrase_form
        regex = self._form(words) if is_regex else patterns.as_regex(words)
        patterns.require_usable(regex, words)
        self._is_framed = patterns.has_boundary(regex)
        self._for_usual = patterns.in_re2(regex)
        self._for_prepared = patterns.in_re2(regex, self._is_framed)
        self._width = 3 if self._is_framed else 1

    def found_in(self, texts: pa.Array) -> pa.Array:
        size = len(texts) // pa.cpu_count() + 1
        parts = (texts.slice(start, size) for start in range(0, len(texts) or 1, size))
        with ThreadPoolExecutor(pa.cpu_count()) as threads:
            return pa.concat_arrays(list(threads.map(self._found_in, parts)))

    def places(self, text: str) -> list[list[int]]:
        """The start and end of each match."""
        is_plain = text.isascii()
        width = 1 if is_plain else self._width
        source = self._for_usual if is_plain else self._for_prepared
        matches = patterns.compiled(source).finditer(text if is_plain else self._prepared(text))
        # To end each match of `a(.*z)?`, RE2 reads the rest of the text.
        most = _MOST_STEPS // (len(text) * width + 1) + 1 if self._is_regex else None
        spans = ([place // width for place in each.span()] for each in islice(matches, most))
        places = [[start, end] for start, end in spans if start < end]
        if (formed := self._form(text)) == text:
            return places
        given, searched = _decomposed_places(text), _decomposed_places(formed)
        return [
            [bisect_right(given, searched[start]) - 1, bisect_left(given, searched[end])]
            for start, end in places
        ]

    def _found_in(self, texts: pa.Array) -> pa.Array:
        not_ascii = pc.if_else(pc.string_is_ascii(texts), "", texts)
        is_unusual = pc.match_substring_regex(not_ascii, _UNUSUAL)
        prepared = pa.array(map(self._prepared, texts.filter(is_unusual).to_pylist()), pa.string())
        return pc.replace_with_mask(
            self._holding(texts, self._for_usual, 1),
            is_unusual,
            self._holding(prepared, self._for_prepared, self._width),
        )

    def _holding(self, texts: pa.Array, source: str, width: int) -> pa.Array:
        if self._is_framed:  # Or RE2 would look for a boundary inside a character.
            source = rf"\A(?s:.{{{width}}})*(?:{source})"
        return pc.match_substring_regex(texts, source)

    def _prepared(self, text: str) -> str:
        return patterns.framed(self._form(text)) if self._is_framed else self._form(text)


def _decomposed_places(text: str) -> list[int]:
    """Where each character starts once decomposed, which all forms of a text share."""
    sizes = {each: len(normalize("NFKD", patterns.phrase_form(each))) for each in set(text)}
    return list(accumulate(map(sizes.__getitem__, text), initial=0))
