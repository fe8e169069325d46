"""What a result is described with. A plain string is a paragraph."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from anyascii import anyascii

from workbench.hashing import digest
from workbench.presentation.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Plot:
    name: str
    """Its file's, which says what it shows: see `file_name`."""
    caption: str
    draw: Callable[[], "Figure"]


@dataclass(frozen=True)
class Finding:
    """The report gathers these at its top. Where it stands, the headline alone is shown."""

    headline: str
    details: Sequence[str] = ()
    cautions: Sequence[str] = ()
    basis: str = ""
    """What it was computed from, and how."""


@dataclass(frozen=True)
class Method:
    """A part of the report's Methods, shown nowhere else."""

    text: str


@dataclass(frozen=True)
class Cautions:
    texts: Sequence[str]


@dataclass(frozen=True)
class Terms:
    meanings: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Details:
    """Folded on a page. The terminal prints it first, so that what matters stays in view."""

    summary: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Link:
    """To another part of the report, and shown nowhere else."""

    text: str
    address: str


class Mark(NamedTuple):
    start: int
    end: int
    label: str = ""
    """What the passage shows. Searched words have none."""


@dataclass(frozen=True)
class Quote:
    """A chain, or part of one."""

    heading: str
    text: str
    marks: Sequence[Mark] = ()
    before: str = ""
    after: str = ""

    def pieces(self) -> Iterator[tuple[int, int, list[Mark]]]:
        """The stretches between the marks' ends, each with the marks over it."""
        edges = {0, len(self.text), *(edge for mark in self.marks for edge in mark[:2])}
        for start, end in pairwise(sorted(edges)):
            yield start, end, [mark for mark in self.marks if mark.start <= start < mark.end]

    def excerpt(self, longest: int, around: int, most: int = 3) -> "Quote":
        """A longer text is shown around its first searched words, else its first passages."""
        if len(self.text) <= longest:
            return self
        places = sorted([mark for mark in self.marks if not mark.label] or self.marks)[:most]
        spans = [(max(each.start - around, 0), each.end + around) for each in places]
        text, marks, reached = "", list[Mark](), 0
        for start, end in _merged(spans or [(0, longest)]):
            text += " … " * (start > 0)
            shift = len(text) - start
            marks += [
                Mark(max(each.start, start) + shift, min(each.end, end) + shift, each.label)
                for each in self.marks
                if each.start < end and each.end > start
            ]
            text, reached = text + self.text[start:end], end
        return replace(self, text=text + " …" * (reached < len(self.text)), marks=marks)


class Token(NamedTuple):
    text: str
    value: float
    role: str = ""
    """A class of the page's style sheet."""


@dataclass(frozen=True)
class Shaded:
    """Text with a value for each token, which only a page can show."""

    heading: str
    tokens: Sequence[Token]


Block = (
    str
    | Heading
    | Table
    | Plot
    | Finding
    | Method
    | Cautions
    | Terms
    | Details
    | Quote
    | Shaded
    | Link
)
Blocks = Iterator[Block]
Kind = TypeVar("Kind", bound=Block)


def of_kind(kind: type[Kind], blocks: Iterable[Block]) -> Iterator[Kind]:
    for block in blocks:
        if isinstance(block, Details):
            yield from of_kind(kind, block.blocks)
        elif isinstance(block, kind):
            yield block


def file_name(*parts: str) -> str:
    """For a figure or a label. A name that had to be changed gets a hash, and so stays its own."""
    name = "-".join(parts)
    safe = re.sub(r"[^A-Za-z0-9@.+_-]", "_", anyascii(name))[:120]
    return safe if safe == name else f"{safe}-{digest(name, length=6)}"


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged = spans[:1]
    for start, end in spans[1:]:
        if start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
