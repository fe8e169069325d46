"""The changed chains that each test asks about. All cuts are by token position."""

import random
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from workbench.inference.backend import Tokens
from workbench.study.results.interventions import (
    DELETE,
    FILLER,
    TRUNCATE,
    Marking,
    Span,
    passages_id,
)

WHOLE, EMPTY, DOTS = "whole", "empty", "dots"
MARKED, CONTROL = "marked", "control"
RESAMPLED = ("before", "after", "control_before", "control_after")

_SENTENCE_END = re.compile(
    r"(?P<number>^[ \t*#_-]*\d+\.\**(?=\s))"  # It opens a list's item, and ends nothing.
    r"|(?<!\b[DM]r)(?<!\b[MV]s)(?<!\bMrs)(?<!\b[ei]\.[ge])[.!?…][\"'”’)*]*(?=\s+[^\sa-z])"
    r"|[。！？][”」）]*|\S(?=[^\S\n]*\n)",
    re.MULTILINE,
)


def sentence_ends(text: str) -> list[int]:
    """Of all sentences but the last. A line's end is one too."""
    found = _SENTENCE_END.finditer(text.rstrip())
    return [each.end() for each in found if not each["number"] and each.end() < each.endpos]


@dataclass(frozen=True)
class Trial:
    """One changed chain: its first `kept_tokens`, and then `rest` or a sampled continuation."""

    test: str
    kept_tokens: int
    arm: str | None = None
    rest: Sequence[int] = ()
    behaviour: str | None = None
    marked_by: str | None = None
    passages: str | None = None
    sample: int | None = None


@dataclass(frozen=True)
class Tokenised:
    """A chain in its reader's tokens."""

    tokens: Tokens
    text: str
    bounds: list[int]
    """Where in `text` each token starts, and the last ends. A thinking marker stands before 0."""

    def before(self, character: int) -> int:
        """The last cut that leaves this character out, and splits none."""
        return bisect_left(self.bounds, self.bounds[bisect_right(self.bounds, character) - 1])

    def after(self, character: int) -> int:
        return min(bisect_left(self.bounds, character), len(self.tokens))

    def characters_in(self, kept_tokens: int) -> int:
        return min(max(self.bounds[kept_tokens], 0), len(self.text))

    @cached_property
    def cuts(self) -> list[int]:
        """Before the first sentence, and after each."""
        return sorted(
            {self.before(0), *map(self.after, sentence_ends(self.text)), len(self.tokens)}
        )

    def truncated(self) -> list[Trial]:
        return [Trial(TRUNCATE, cut) for cut in self.cuts]

    def filled(self, dot: int) -> list[Trial]:
        start, end = self.cuts[0], self.cuts[-1]
        dots = Trial(FILLER, start, DOTS, [dot] * (end - start))
        return [Trial(FILLER, end, WHOLE), Trial(FILLER, start, EMPTY), dots]

    def without(
        self, test: str, marking: Marking, spans: list[Span], samples: int, seed: int
    ) -> Iterator[Trial]:
        """Nothing, if the chain has too little unmarked text for a control."""
        places = sorted({n for a, b in spans for n in range(self.before(a), self.after(b))})
        runs = [[n for _, n in own] for _, own in groupby(enumerate(places), lambda e: e[1] - e[0])]
        marked = [range(run[0], run[-1] + 1) for run in runs]
        if not (controls := self._controls(marked, random.Random(seed))):
            return
        about = (*marking, passages_id(spans))
        if test == DELETE:
            for arm, parts in ((MARKED, marked), (CONTROL, controls)):
                gone = {n for part in parts for n in part}
                first = min(gone)
                rest = [t for n, t in enumerate(self.tokens[first:], first) if n not in gone]
                yield Trial(test, first, arm, rest, *about)
            return
        # The first passage, since later ones may only repeat it.
        cuts = marked[0].start, marked[0].stop, controls[0].start, controls[0].stop
        for cut, arm in sorted(zip(cuts, RESAMPLED, strict=True)):
            for sample in range(samples):
                yield Trial(test, cut, arm, (), *about, sample)

    def _controls(self, marked: list[range], draw: random.Random) -> list[range]:
        """For each passage, as many unmarked tokens: from a sentence's start, where they fit."""
        free = set(range(self.cuts[0], self.after(len(self.text)))).difference(*marked)
        found = {}
        for passage in sorted(marked, key=len, reverse=True):
            openings = {n for n in free if n - 1 not in free}.union(self.cuts)
            windows = (range(start, start + len(passage)) for start in sorted(openings))
            if not (fitting := [window for window in windows if free.issuperset(window)]):
                return []
            found[passage] = draw.choice(fitting)
            free.difference_update(found[passage])
        return [found[passage] for passage in marked]
