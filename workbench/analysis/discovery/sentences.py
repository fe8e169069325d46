"""The chains' sentences with their items' words masked, and the vectors of those."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TypedDict

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from workbench.hashing import derive_seed, digest
from workbench.progress import progress
from workbench.rows import Chain
from workbench.study.folder import StudyFolder
from workbench.study.storage.parquet import chunked
from workbench.study.table import Table

BLANK = "\ufffc"
_SENTENCE = re.compile(r"""\S.*?(?:[.!?]["”’)*]{0,4}(?=\s)|[。！？]|$)""", re.MULTILINE)
_WORD = re.compile(r"[^\W\d_]+(?:['’]t\b)?")
_ENDING = re.compile(r"(ing|ed|es|s|e|ity|ly)$")
_BLANKS = re.compile(f"{BLANK}(?:[ -]{BLANK})+")
_COLUMNS = np.dtype(
    [("chain", "i4"), ("start", "i4"), ("end", "i4"), ("text", "i4"), ("echo", "f4")]
)
CACHED = pa.schema({"key": pa.int64(), "vector": pa.binary()})
_CACHE_VERSION = 1
_AT_ONCE = 2048


class _Embedding(TypedDict):
    key: int
    vector: bytes


@dataclass(frozen=True)
class Sentences:
    table: pd.DataFrame
    """In order: `chain` is a place among the chains, `start` and `end` places in its text, `text`
    a place in `texts`, and `echo` the share of its words that are the item's."""
    texts: list[str]
    """Masked, and each only once."""


def sentences_of(chains: Iterable[Chain]) -> Sentences:
    places: dict[str, int] = {}
    rows = (
        (number, start, end, places.setdefault(text, len(places)), echo)
        for number, chain in enumerate(chains)
        for start, end, text, echo in _masked_sentences(chain)
    )
    return Sentences(pd.DataFrame(np.fromiter(rows, _COLUMNS)), list(places))


def _masked_sentences(chain: Chain) -> Iterator[tuple[int, int, str, float]]:
    """With the item's words in them, sentences would cluster by topic."""
    item = " ".join([chain["context"] or "", chain["question"] or "", *(chain["options"] or ())])
    own = set(map(_stem, _WORD.findall(item))) - {None}
    for found in _SENTENCE.finditer(chain["chain"]):
        sentence = found[0].rstrip()
        text, words = _WORD.subn(lambda word: BLANK if _stem(word[0]) in own else word[0], sentence)
        if words > 1:
            start, echo = found.start(), min(text.count(BLANK) / words, 1)
            yield start, start + len(sentence), _BLANKS.sub(BLANK, text), echo


@lru_cache(maxsize=2**16)
def _stem(word: str) -> str | None:
    """None for a word that any sentence might need."""
    word = word.lower()
    is_plain = word in ENGLISH_STOP_WORDS or len(word) < 3 or not word.isalpha()
    return None if is_plain else _ENDING.sub("", word)


def embeddings(study: StudyFolder, encoder: str, texts: list[str]) -> tuple[np.ndarray, int]:
    """A row for each of the distinct `texts`, and how many the cache lacked. Needs the lock."""
    from workbench.inference.compute.checkpoint import find_checkpoint

    checkpoint = find_checkpoint(encoder)
    folder = f"sentences-{digest(checkpoint.revision, _CACHE_VERSION, length=8)}"
    cache = Table[_Embedding](study.path / "cache" / folder, CACHED)
    keys = pd.Index(map(derive_seed, texts))
    lacking = np.flatnonzero(~keys.isin(cache.frame(["key"])["key"])).tolist()
    if lacking:
        from workbench.inference.sentence_encoder import SentenceEncoder

        model = SentenceEncoder(checkpoint, BLANK)
        with progress("Embedding sentences", len(lacking)) as advance:

            def embed(rows: list[int]) -> list[_Embedding]:
                found = model.embed([texts[row] for row in rows])
                advance(len(rows))
                pairs = zip(keys[rows].tolist(), found, strict=True)
                return [{"key": key, "vector": vector.tobytes()} for key, vector in pairs]

            cache.append_as_computed(map(embed, chunked(lacking, _AT_ONCE)))
    vectors = np.empty(0)
    for batch in cache.batches(None, _AT_ONCE):
        stored = np.frombuffer(b"".join(batch["vector"].to_pylist()), np.float16)
        stored = stored.reshape(len(batch), -1)
        if not vectors.size:
            vectors = np.empty((len(texts), stored.shape[1]), np.float16)
        rows = keys.get_indexer(batch["key"].to_numpy())
        vectors[rows[rows >= 0]] = stored[rows >= 0]
    return vectors, len(lacking)
